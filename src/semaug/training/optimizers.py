"""The optimisers. Each one's settings are in settings/training.py, under the same name."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from semaug.settings import training

Parameters = dict[str, nn.Parameter]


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
    """torch's fused Adam. `rate` is filled anew before each step."""

    def __init__(self, settings: training.Adam, parameters: Parameters, rate: Tensor, capturable: bool) -> None:
        self._parameters = parameters
        self._adam = torch.optim.Adam(
            parameters.values(), rate, settings.betas, settings.eps, fused=True, capturable=capturable
        )
        for parameter in parameters.values():
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[parameter] = {"step": torch.zeros_like(rate), **moments}

    def step(self, divisor: Tensor, skip: Tensor) -> None:
        vars(self._adam).update(grad_scale=divisor, found_inf=skip)  # its protocol for mixed precision
        self._adam.step()

    def state(self) -> dict[str, Tensor]:
        states = {name: self._adam.state[parameter] for name, parameter in self._parameters.items()}
        return {f"{kind}.{name}": tensor for name, state in states.items() for kind, tensor in state.items()}


OPTIMIZERS: dict[str, Callable[[Any, Parameters, Tensor, bool], Optimizer]] = {"adam": Adam}
