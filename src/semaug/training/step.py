"""One update of the weights. Its shapes are fixed, and nothing in it waits for the host."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.errors import SemaugError
from semaug.experiment.settings import Engine
from semaug.models.transformer import Transformer
from semaug.training.graphs import Graphed
from semaug.training.objectives import Loss

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """What all updates of a run have in common."""

    loss: Loss
    shape: tuple[int, ...]  # of a packed batch
    clip_norm: float
    dtype: torch.dtype
    engine: Engine
    ranks: int = 1


class Update(NamedTuple):
    batch: Ints
    rate: float
    gamma: float
    seed: tuple[int, ...]  # of its dropout and noise


class Step:
    """Accumulates the gradients of this rank's micro-batches, then applies Adam unless they are not finite.

    Inputs are copied into buffers that never move, so that both halves can be replayed as CUDA graphs.
    """

    def __init__(self, network: Transformer, recipe: Recipe, rank: int = 0) -> None:
        self.network, self.recipe, self.rank = network, recipe, rank
        self.device = device = network.target_embedding.device
        self._graphed = recipe.engine.cuda_graphs and device.type == "cuda"
        self._rate, self._gamma, self._tokens, self._skipped = (torch.zeros((), device=device) for _ in range(4))
        self._totals = torch.zeros(len(recipe.loss.statistics) + 1, dtype=torch.float64, device=device)  # tokens last

        # All that ranks add up lies in one buffer. Fused kernels want each gradient aligned in it.
        parameters = list(network.parameters())
        sizes = [math.ceil(parameter.numel() / 8) * 8 for parameter in parameters]
        self._buffer = torch.zeros(sum(sizes) + len(self._totals), device=device)
        self.gradients, self._sums = self._buffer.split([sum(sizes), len(self._totals)])
        self._adam = torch.optim.Adam(parameters, self._rate, (0.9, 0.998), 1e-9, fused=True, capturable=self._graphed)
        for parameter, part in zip(parameters, self.gradients.split(sizes), strict=True):
            parameter.grad = part[: parameter.numel()].view_as(parameter)
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[parameter] = {"step": torch.zeros((), device=device), **moments}

        self._forward: Callable[..., tuple[Tensor, Tensor]] = recipe.loss.__call__
        if recipe.engine.compile:
            self._forward = torch.compile(self._forward, fullgraph=True, dynamic=False)
        self._run_adam = Graphed(self._apply) if self._graphed else self._apply
        self._share = math.ceil(recipe.shape[0] / recipe.ranks)  # rows
        self._divide(max(1, recipe.engine.micro_tokens // recipe.shape[-1]))

    def __call__(self, update: Update) -> None:
        while not self._fits(update):
            if len(self._batch) == 1:
                raise SemaugError("one row of a batch does not fit in memory. Lower clean.max_length or the model.")
            self._buffer.zero_()
            self._divide(len(self._batch) // 2)
            log.warning(f"out of memory: going on with {self._batch[:, 0, 0].numel():,} tokens at a time")
        if self.recipe.ranks > 1:
            dist.all_reduce(self._buffer)
        self._rate.fill_(update.rate)
        self._run_adam()

    def accumulate(self, update: Update) -> None:
        """Add this rank's part of the gradient of the loss for each target token."""
        self._gamma.fill_(update.gamma)
        self._tokens.fill_(int(np.count_nonzero(update.batch[:, -1, 1])))
        mine, size = slice(self.rank * self._share, (self.rank + 1) * self._share), len(self._batch)
        rows = torch.from_numpy(update.batch[mine]).to(self.device, non_blocking=True)
        # Drawn for the whole update, so that it does not depend on how the update is divided.
        self._seed(*update.seed)
        noise = torch.randn(len(update.batch), *self._noise.shape[1:], device=self.device)[mine]
        self._seed(*update.seed, 1 + self.rank)
        for start in range(0, len(rows), size):
            count = min(size, len(rows) - start)
            if count < size:
                self._batch.zero_()
            self._batch[:count], self._noise[:count] = rows[start : start + size], noise[start : start + size]
            self._run_pass()

    def _fits(self, update: Update) -> bool:
        try:
            self.accumulate(update)
        except torch.OutOfMemoryError:
            return False  # and only outside the handler are the failed pass's tensors freed
        return True

    def _divide(self, most_rows: int) -> None:
        """Make the buffers for equal micro-batches of at most so many rows."""
        rows, shape = math.ceil(self._share / math.ceil(self._share / most_rows)), self.recipe.shape
        self._batch = torch.zeros(rows, *shape[1:], dtype=torch.int32, device=self.device)
        self._noise = torch.zeros(rows, *self.recipe.loss.noise_shape(self.network, shape[-1]), device=self.device)
        self._run_pass = Graphed(self._pass) if self._graphed else self._pass

    def _seed(self, *parts: int) -> None:
        cuda = self.device.type == "cuda"
        generator = torch.cuda.default_generators[self.device.index] if cuda else torch.default_generator
        generator.manual_seed(int(np.random.SeedSequence(parts).generate_state(1)[0]))

    def _pass(self) -> None:
        half = self.recipe.dtype != torch.float32
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            total, means = self._forward(self.network, self._batch, self._noise, self._gamma)
        (total / self._tokens).backward()
        tokens = self._batch[:, -1, 1].count_nonzero() * total.detach().isfinite()
        self._sums += torch.cat([means.detach().nan_to_num() * tokens, tokens[None]])

    def _apply(self) -> None:
        norm = torch.linalg.vector_norm(self.gradients)
        failed = (~norm.isfinite()).float()
        # Fused Adam divides by `grad_scale`, and does nothing if `found_inf`: its protocol for mixed precision.
        vars(self._adam).update(grad_scale=(norm / self.recipe.clip_norm).clamp(min=1), found_inf=failed)
        self._adam.step()
        self._skipped += failed
        self._totals += self._sums
        self._buffer.zero_()

    @property
    def skipped(self) -> int:
        """Updates so far whose gradients were not finite. Reading it waits for the device."""
        return int(self._skipped)

    def take_statistics(self) -> dict[str, float]:
        """Means, and the number of target tokens, since the last call."""
        *totals, tokens = self._totals.tolist()
        self._totals.zero_()
        means = {name: total / max(1, tokens) for name, total in zip(self.recipe.loss.statistics, totals, strict=True)}
        return means | {"tokens": tokens}

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds."""
        tensors = {"totals": self._totals, "skipped": self._skipped}
        for name, parameter in self.network.named_parameters():
            tensors[f"weights.{name}"] = parameter.detach()
            tensors |= {f"{kind}.{name}": tensor for kind, tensor in self._adam.state[parameter].items()}
        return tensors
