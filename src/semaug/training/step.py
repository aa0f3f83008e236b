"""One update of the weights. Its shapes are few, and nothing in it waits for the host."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from semaug.data.ragged import Ints
from semaug.errors import SemaugError
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.ops.compiling import accelerated, without_compiling, without_graphs
from semaug.ops.graphs import CaptureError, Graphs
from semaug.ops.kernels.trust import trusted, use_kernels
from semaug.settings.training import Engine, Training
from semaug.training.objective import Loss
from semaug.training.optimizers import OPTIMIZERS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """What all updates of a run have in common."""

    loss: Loss
    training: Training
    dtype: torch.dtype
    engine: Engine
    ranks: int = 1


class Update(NamedTuple):
    """What changes from one update to the next."""

    batch: Ints
    rate: float
    seed: tuple[int, ...]  # of its dropout and noise
    weights: Sequence[float] = ()  # of the loss's terms


class Pass(NamedTuple):
    """The inputs of a micro-batch, and the function that adds its gradients."""

    batch: Tensor
    noise: Tensor
    run: Callable[[], None]


class Step:
    """One rank's update: it adds up its micro-batches' gradients, then clips and applies them if they are finite.

    Inputs are copied into buffers that never move, so that both halves can be replayed as CUDA graphs.
    Where memory runs out, or compiling or capturing fails, the update starts again in a way that needs less.
    """

    def __init__(self, network: EncoderDecoder, setup: Setup, rank: int = 0) -> None:
        self.network, self.setup, self.rank = network, setup, rank
        self.device = device = network.device
        use_kernels(setup.engine.kernels)  # a further rank is a process of its own
        self._graphed = setup.engine.cuda_graphs and accelerated(device)
        # A recurrent network's loops would be unrolled anew for each length.
        self._compiled = setup.engine.compile and accelerated(device) and not network.recurrent
        self._rate, self._tokens, self._skipped = (torch.zeros((), device=device) for _ in range(3))
        self._weights = torch.zeros(len(setup.loss.terms), device=device)
        self._totals = torch.zeros(len(setup.loss.statistics) + 1, dtype=torch.float64, device=device)  # tokens last

        # All that ranks add up lies in one buffer. Fused kernels want each gradient aligned in it.
        parameters = dict(network.named_parameters())
        sizes = [math.ceil(parameter.numel() / 8) * 8 for parameter in parameters.values()]
        self._buffer = torch.zeros(sum(sizes) + len(self._totals), device=device)
        self.gradients, self._sums = self._buffer.split([sum(sizes), len(self._totals)])
        for parameter, part in zip(parameters.values(), self.gradients.split(sizes), strict=True):
            parameter.grad = part[: parameter.numel()].view_as(parameter)
        settings = setup.training.optimizer
        self._optimizer = OPTIMIZERS[settings.name](settings, parameters, self._rate, self._graphed)

        self._forward: Callable[..., tuple[Tensor, Tensor]] = setup.loss.__call__
        if self._compiled:
            torch.compiler.assume_constant_result(trusted)  # so a trial is run while tracing, and is not traced
            self._forward = torch.compile(self._forward, fullgraph=True, dynamic=False)
        self._run_optimizer = (
            Graphs().of(self._apply, [self._buffer, *self.state().values()]) if self._graphed else self._apply
        )
        self._divide(setup.engine.micro_tokens)

    def __call__(self, update: Update) -> None:
        while not self._attempt(update):
            self._buffer.zero_()
        if self.setup.ranks > 1:
            dist.all_reduce(self._buffer)
        self._rate.fill_(update.rate)
        try:
            self._run_optimizer()
        except CaptureError as error:
            self._stop_replaying(error)
            self._apply()

    def accumulate(self, update: Update) -> None:
        """Add this rank's part of the gradient of the loss for each target token."""
        for i, weight in enumerate(update.weights):
            self._weights[i].fill_(weight)
        self._tokens.fill_(int(np.count_nonzero(update.batch[:, -1, 1])))
        micro, share = self._pass_for(update.batch.shape), math.ceil(len(update.batch) / self.setup.ranks)
        mine, size = slice(self.rank * share, (self.rank + 1) * share), len(micro.batch)
        rows = torch.from_numpy(update.batch[mine]).to(self.device, non_blocking=True)
        # Drawn for the whole update, so that it does not depend on how the update is divided.
        self._seed(*update.seed)
        noise = torch.randn(len(update.batch), micro.noise.shape[1], device=self.device)[mine]
        self._seed(*update.seed, 1 + self.rank)
        for start in range(0, len(rows), size):
            count = min(size, len(rows) - start)
            if count < size:
                micro.batch.zero_()
            micro.batch[:count], micro.noise[:count] = rows[start : start + size], noise[start : start + size]
            micro.run()

    def _attempt(self, update: Update) -> bool:
        """Whether the gradients were accumulated. If not, what stood in the way has been given up."""
        try:
            self.accumulate(update)
        except torch.OutOfMemoryError:
            self._halve(update.batch.shape)
        except CaptureError as error:
            self._stop_replaying(error)
        except Exception as error:  # the compiler has many kinds. One that is not its own comes again without it
            if not self._compiled:
                raise
            self._stop_compiling(error)
        else:
            return True
        return False

    def _halve(self, shape: tuple[int, ...]) -> None:
        if (rows := self._micro_rows(shape)) == 1:
            raise SemaugError(
                "one row of a batch does not fit in memory. Lower clean.max_length or the model."
            ) from None
        self._divide(rows // 2 * shape[-1])
        log.warning(f"out of memory: going on with {self._micro_tokens:,} tokens at a time")

    def _stop_compiling(self, error: Exception) -> None:
        self._compiled, self._forward = False, self.setup.loss.__call__
        self._start_over(without_compiling(error))

    def _stop_replaying(self, error: Exception) -> None:
        self._graphed, self._run_optimizer = False, self._apply
        self._start_over(without_graphs(error))

    def _start_over(self, reason: str) -> None:
        self._divide(self._micro_tokens)
        if self.rank == 0:  # the others share its node, and so its fault
            log.warning(reason)

    def _divide(self, micro_tokens: int) -> None:
        self._micro_tokens = micro_tokens
        self._passes: dict[tuple[int, ...], Pass] = {}  # by the shape of a batch
        self._graphs = Graphs() if self._graphed else None

    def _micro_rows(self, shape: tuple[int, ...]) -> int:
        """The rows of a micro-batch, such that this rank's are divided equally."""
        share = math.ceil(shape[0] / self.setup.ranks)
        return math.ceil(share / math.ceil(share / max(1, self._micro_tokens // shape[-1])))

    def _pass_for(self, shape: tuple[int, ...]) -> Pass:
        if shape not in self._passes:
            batch = torch.zeros(self._micro_rows(shape), *shape[1:], dtype=torch.int32, device=self.device)
            size = sum(self.setup.loss.noise_sizes(self.network, shape[-1]))
            noise = torch.zeros(len(batch), size, device=self.device)
            run = partial(self._pass, batch, noise)
            self._passes[shape] = Pass(batch, noise, self._graphs.of(run) if self._graphs else run)
        return self._passes[shape]

    def _seed(self, *parts: int) -> None:
        cuda = self.device.type == "cuda"
        generator = torch.cuda.default_generators[self.device.index] if cuda else torch.default_generator
        generator.manual_seed(int(np.random.SeedSequence(parts).generate_state(1)[0]))

    def _pass(self, batch: Tensor, noise: Tensor) -> None:
        half = self.setup.dtype != torch.float32
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            total, means = self._forward(self.network, batch, noise, self._weights)
        self._add_gradients(total / self._tokens)
        tokens = batch[:, -1, 1].count_nonzero() * total.detach().isfinite()
        self._sums += torch.cat([means.detach().nan_to_num() * tokens, tokens[None]])

    def _add_gradients(self, loss: Tensor) -> None:
        if not accelerated(self.device):
            loss.backward()
            return
        parameters = list(self.network.parameters())  # `backward` would launch an addition for each
        grads = torch.autograd.grad(loss, parameters, materialize_grads=True)
        torch._foreach_add_([cast(Tensor, one.grad) for one in parameters], [grad.contiguous() for grad in grads])

    def _apply(self) -> None:
        norm = torch.linalg.vector_norm(self.gradients)
        failed = (~norm.isfinite()).float()
        self._optimizer.step((norm / self.setup.training.clip_norm).clamp(min=1), failed)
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
        means = {name: total / max(1, tokens) for name, total in zip(self.setup.loss.statistics, totals, strict=True)}
        return means | {"tokens": tokens}

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds."""
        weights = {f"weights.{name}": parameter.detach() for name, parameter in self.network.named_parameters()}
        return {"totals": self._totals, "skipped": self._skipped} | weights | self._optimizer.state()
