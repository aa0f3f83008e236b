"""The optimisers. Each one's settings are in settings/training.py, under the same name."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from semaug.ops.devices import has_bfloat16
from semaug.settings import training

Parameters = dict[str, nn.Parameter]

MOMENTS = ("exp_avg", "exp_avg_sq")
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. (2024)
NEWTON_SCHULZ_STEPS = 5
FUSED = {"query_key_value": 3, "key_value": 2}  # layers that hold several matrices
# The rows of the first two are words. The SCN must move its gate in one direction, which orthogonalising slows.
FOR_ADAM = ("embedding", "output_layer", "scn.")


class Optimizer(ABC):
    """A rule that turns gradients into new weights, and can be replayed as a CUDA graph.

    So it makes all its state at the start, changes tensors only in place, and never reads one on the host.
    """

    @abstractmethod
    def step(self, divisor: Tensor, skip: Tensor) -> None:
        """Apply the gradients, divided by `divisor`, which clips them.

        If `skip` is 1, they and `divisor` are not finite, and neither weights nor state may change.
        """

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds."""


class Adam(Optimizer):
    """torch's fused Adam. `rate` is filled anew before each step, and a decay spares norms and biases."""

    def __init__(
        self, settings: training.Adam, parameters: Parameters, rate: Tensor, capturable: bool, weight_decay: float = 0
    ) -> None:
        self._settings, self._rate, self._capturable = settings, rate, capturable
        self._parameters, self._decay = parameters, weight_decay
        self._state = {f"step.{name}": torch.zeros_like(rate) for name in parameters} | {
            f"{kind}.{name}": torch.zeros_like(parameter) for name, parameter in parameters.items() for kind in MOMENTS
        }

    @torch.no_grad()
    def step(self, divisor: Tensor, skip: Tensor) -> None:
        for decays in (True, False):
            group = {name: one for name, one in self._parameters.items() if (one.ndim > 1) == decays}
            firsts, seconds, steps = ([self._state[f"{kind}.{name}"] for name in group] for kind in (*MOMENTS, "step"))
            adamw(  # not the class, which takes seconds to import the compiler
                list(group.values()),
                [cast(Tensor, parameter.grad) for parameter in group.values()],
                firsts,
                seconds,
                [],
                steps,
                fused=True,
                capturable=self._capturable,
                grad_scale=divisor,
                found_inf=skip,
                amsgrad=False,
                beta1=self._settings.betas[0],
                beta2=self._settings.betas[1],
                lr=self._rate,
                weight_decay=self._decay * decays,
                eps=self._settings.eps,
                maximize=False,
            )

    def state(self) -> dict[str, Tensor]:
        return self._state


class Muon(Optimizer):
    """Muon with decoupled weight decay: Nesterov's momentum, orthogonalised. Vectors and `FOR_ADAM` get Adam.

    Matrices of one shape are stacked, so a step is a few batched products. An update is scaled to the size of
    Adam's, so that one rate serves both (Liu et al., 2025).
    """

    def __init__(self, settings: training.Muon, parameters: Parameters, rate: Tensor, capturable: bool) -> None:
        assert settings.weight_decay is not None
        self._rate, self._beta, self._decay = rate, settings.momentum, settings.weight_decay
        self._weights: dict[torch.Size, list[Tensor]] = defaultdict(list)
        self._gradients: dict[torch.Size, list[Tensor]] = defaultdict(list)
        self._dtype = torch.bfloat16 if has_bfloat16(rate.device) else torch.float32
        others = {}
        for name, parameter in parameters.items():
            if parameter.ndim != 2 or len(parameter) == 1 or any(part in name for part in FOR_ADAM):
                others[name] = parameter
                continue
            assert parameter.grad is not None
            count = FUSED.get(name.split(".")[-2], 1)
            for weight, gradient in zip(parameter.detach().chunk(count), parameter.grad.chunk(count), strict=True):
                self._weights[weight.shape].append(weight)
                self._gradients[weight.shape].append(gradient)
        self._momenta = {shape: rate.new_zeros(len(weights), *shape) for shape, weights in self._weights.items()}
        self._adam = Adam(training.Adam(betas=(0.9, 0.98), eps=1e-8), others, rate, capturable, self._decay)

    def step(self, divisor: Tensor, skip: Tensor) -> None:
        self._adam.step(divisor, skip)
        going, skipped = 1 - skip, skip.bool()
        rate, share = self._rate * going, (1 - self._beta) * going
        kept, size = 1 - rate * self._decay, rate * 0.2
        for shape, momentum in self._momenta.items():
            gradient = torch.stack(self._gradients[shape]).div_(divisor).masked_fill_(skipped, 0)
            momentum.lerp_(gradient, share)
            update = orthogonalised(gradient.lerp_(momentum, self._beta), self._dtype) * (size * max(shape) ** 0.5)
            torch._foreach_mul_(self._weights[shape], kept)
            torch._foreach_sub_(self._weights[shape], update.contiguous().unbind())

    def state(self) -> dict[str, Tensor]:
        return self._adam.state() | {f"momentum.{m}x{n}": momentum for (m, n), momentum in self._momenta.items()}


def orthogonalised(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """[count, m, n], with each matrix's singular values brought near 1 by Newton-Schulz iteration."""
    a, b, c = NEWTON_SCHULZ
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = (x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).to(dtype)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    result: Tensor = (x.mT if tall else x).float()
    return result


OPTIMIZERS: dict[str, Callable[[Any, Parameters, Tensor, bool], Optimizer]] = {"adam": Adam, "muon": Muon}
