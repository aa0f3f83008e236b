"""One update of the weights. Its shapes are fixed, and nothing in it waits for the host."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.experiment.settings import Engine
from semaug.models.transformer import Transformer
from semaug.training.graphs import Graphed
from semaug.training.objectives import Loss


class Step:
    """Accumulates the gradients of micro-batches, then applies Adam unless they are not finite.

    `shape` is that of the packed batches. Inputs are copied into buffers that never move, so that both
    halves can be replayed as CUDA graphs.
    """

    def __init__(
        self,
        network: Transformer,
        loss: Loss,
        shape: tuple[int, ...],
        clip_norm: float,
        dtype: torch.dtype,
        engine: Engine,
    ) -> None:
        self.network, self.loss = network, loss
        self._clip_norm, self._dtype = clip_norm, dtype
        self._device = device = network.target_embedding.device
        rows, width = shape[0], shape[-1]
        self._passes = math.ceil(rows / max(1, engine.micro_tokens // width))
        self._micro_rows = math.ceil(rows / self._passes)
        self._batch = torch.zeros(self._micro_rows, *shape[1:], dtype=torch.int32, device=device)
        self._noise = torch.zeros(self._micro_rows, *loss.noise_shape(network, width), device=device)
        self._rate, self._gamma, self._tokens, self._skipped = (torch.zeros((), device=device) for _ in range(4))
        self._sums = torch.zeros(len(loss.statistics) + 1, dtype=torch.float64, device=device)  # and tokens last

        parameters = list(network.parameters())
        # Fused kernels want each gradient aligned, so each takes a multiple of 8 places.
        sizes = [math.ceil(parameter.numel() / 8) * 8 for parameter in parameters]
        self.gradients = torch.zeros(sum(sizes), device=device)
        for parameter, part in zip(parameters, self.gradients.split(sizes), strict=True):
            parameter.grad = part[: parameter.numel()].view_as(parameter)
        graphed = engine.cuda_graphs and device.type == "cuda"
        self._adam = torch.optim.Adam(parameters, self._rate, (0.9, 0.998), 1e-9, fused=True, capturable=graphed)
        for parameter in parameters:
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[parameter] = {"step": torch.zeros((), device=device), **moments}

        self._forward: Callable[..., tuple[Tensor, Tensor]] = loss.__call__
        if engine.compile:
            self._forward = torch.compile(self._forward, fullgraph=True, dynamic=False)
        self._run_pass = Graphed(self._pass) if graphed else self._pass
        self._run_adam = Graphed(self._apply) if graphed else self._apply

    def __call__(self, batch: Ints, rate: float, gamma: float) -> None:
        self.accumulate(batch, gamma)
        self._rate.fill_(rate)
        self._run_adam()

    def accumulate(self, batch: Ints, gamma: float) -> None:
        """Add the gradients of the batch's loss for each target token."""
        self._gamma.fill_(gamma)
        self._tokens.fill_(int(np.count_nonzero(batch[:, -1, 1])))
        rows = torch.from_numpy(batch).to(self._device, non_blocking=True)
        # Drawn for the whole update, so that it does not depend on how the update is divided.
        noise = torch.randn(len(rows), *self._noise.shape[1:], device=self._device)
        for part, part_noise in zip(rows.split(self._micro_rows), noise.split(self._micro_rows), strict=True):
            if len(part) < self._micro_rows:
                self._batch.zero_()
            self._batch[: len(part)], self._noise[: len(part)] = part, part_noise
            self._run_pass()

    def _pass(self) -> None:
        half = self._dtype != torch.float32
        with torch.autocast(self._device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            total, means = self._forward(self.network, self._batch, self._noise, self._gamma)
        (total / self._tokens).backward()
        tokens = self._batch[:, -1, 1].count_nonzero() * total.detach().isfinite()
        self._sums += torch.cat([means.detach().nan_to_num() * tokens, tokens[None]])

    def _apply(self) -> None:
        norm = torch.linalg.vector_norm(self.gradients)
        failed = (~norm.isfinite()).float()
        # Fused Adam divides by `grad_scale`, and does nothing if `found_inf`: its protocol for mixed precision.
        vars(self._adam).update(grad_scale=(norm / self._clip_norm).clamp(min=1), found_inf=failed)
        self._adam.step()
        self.gradients.zero_()
        self._skipped += failed

    @property
    def skipped(self) -> int:
        """Updates so far whose gradients were not finite. Reading it waits for the device."""
        return int(self._skipped)

    def take_statistics(self) -> dict[str, float]:
        """Means, and the number of target tokens, since the last call."""
        *sums, tokens = self._sums.tolist()
        self._sums.zero_()
        means = {name: total / max(1, tokens) for name, total in zip(self.loss.statistics, sums, strict=True)}
        return means | {"tokens": tokens}

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds."""
        tensors = {"sums": self._sums, "skipped": self._skipped}
        for name, parameter in self.network.named_parameters():
            tensors[f"weights.{name}"] = parameter.detach()
            tensors |= {f"{kind}.{name}": tensor for kind, tensor in self._adam.state[parameter].items()}
        return tensors
