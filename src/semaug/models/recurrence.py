"""The LSTM cell, and its runs over rows that hold one sentence each.

torch's own LSTM has no dropout on its state, and cannot be traced.
"""

import torch
from torch import Tensor, nn

from semaug.models.looping import looping
from semaug.models.rows import Rows
from semaug.ops.dropout import Dropout
from semaug.ops.linear import Linear

FORGET_BIAS = 1.0


class Cell(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.gates = Linear(inputs + width, 4 * width)
        self.dropout = Dropout(dropout)

    def mask(self, rows: Tensor) -> Tensor | None:
        """The dropout of input and state, which is the same at every position of a row."""
        if not (self.training and self.dropout.rate):
            return None
        return self.dropout.forward(rows.new_ones(len(rows), 1, self.gates.in_features))

    def forward(self, x: Tensor, h: Tensor, c: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """The next hidden state and cell. `c` sums many steps, so it is kept in float32."""
        both = torch.cat([x, h], -1)
        write, forget, show, new = self.gates(both if mask is None else both * mask).float().chunk(4, -1)
        c = torch.addcmul((forget + FORGET_BIAS).sigmoid_() * c, write.sigmoid(), new.contiguous().tanh())
        return (show.sigmoid() * c.tanh()).to(x.dtype), c

    def forwards(self, x: Tensor) -> Tensor:
        h = c = x.new_zeros(len(x), 1, self.width)
        mask, states = self.mask(x), []
        with looping(self):
            for column in x.split(1, 1):
                h, c = self(column, h, c, mask)
                states.append(h)
        return torch.cat(states, 1)

    def backwards(self, x: Tensor, rows: Rows) -> Tensor:
        """The states from right to left. Each sentence is mirrored in place, so that no run starts in the padding."""
        columns = torch.arange(x.shape[1], device=x.device)
        mirror = torch.where(rows.segments > 0, rows.positions.amax(1, keepdim=True) - columns, columns)[..., None]
        states = self.forwards(x.gather(1, mirror.expand_as(x)))
        return states.gather(1, mirror.expand_as(states))


class BiLSTM(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.left_to_right = Cell(inputs, width // 2, dropout)
        self.right_to_left = Cell(inputs, width // 2, dropout)

    def forward(self, x: Tensor, rows: Rows) -> Tensor:
        return torch.cat([self.left_to_right.forwards(x), self.right_to_left.backwards(x, rows)], -1)
