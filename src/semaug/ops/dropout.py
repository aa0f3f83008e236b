"""Dropout, with a faster form for a CPU."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        if x.device.type != "cpu" or torch.compiler.is_compiling():
            return dropout(x, self.rate)
        # A CPU draws random numbers one at a time, so cut each 64-bit draw into four.
        draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        keep = draws.view(torch.int16)[: x.numel()].view(x.shape) >= int((self.rate - 0.5) * 2**16)
        return torch.mul(x, keep.view(torch.uint8).to(x.dtype)).div_(1 - self.rate)
