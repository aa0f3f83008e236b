"""The semantic constrained network of Wei et al. (2020), section 3.1, on packed rows."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from semaug.models.gaussian import Gaussian
from semaug.models.rows import Rows
from semaug.ops.linear import Linear

WINDOWS = (2, 3, 4, 5)
MAPS = 128
LOG_VARIANCE_RANGE = (-8, 4)


class SCN(nn.Module):
    """The SCN. Whatever belongs to a sentence has the shape [rows, slots, width], indexed by segment."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(Linear(window * width, MAPS) for window in WINDOWS)
        self.mean = Linear(len(WINDOWS) * MAPS, width)
        self.log_variance = Linear(len(WINDOWS) * MAPS, width)
        self.gate_z = Linear(width, width, bias=False)
        self.gate_x = Linear(width, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def features(self, states: Tensor, source: Rows, slots: int) -> Tensor:
        """Eq. 3 and 4, and the maximum over time.

        A window must lie within its sentence. A sentence shorter than the window has one, filled with zeros.
        """
        length, reach = states.shape[1], max(WINDOWS)
        later_states, later_segments = pad(states, (0, 0, 0, reach)), pad(source.segments, (0, reach))
        inside = [later_segments[:, i : i + length, None] == source.segments[..., None] for i in range(reach)]
        xi = torch.cat([later_states[:, i : i + length] * inside[i] for i in range(reach)], dim=-1)
        first = source.positions[..., None] == 0
        maps = [
            relu(kernel(xi[..., : window * states.shape[2]])) * (inside[window - 1] | first)
            for window, kernel in zip(WINDOWS, self.kernels, strict=True)
        ]
        c = torch.cat(maps, dim=-1)
        pooled = c.new_zeros(len(c), slots, c.shape[2])  # nothing is below zero after the ReLU
        return pooled.scatter_reduce(1, source.segments[..., None].expand_as(c), c, "amax")

    def distribution(self, states: Tensor, source: Rows, slots: int) -> Gaussian:
        """Eq. 7 and 8."""
        features = self.features(states, source, slots)
        return Gaussian(self.mean(features).float(), self.log_variance(features).float().clamp(*LOG_VARIANCE_RANGE))

    def gate(self, states: Tensor, z: Tensor) -> Tensor:
        return torch.sigmoid(self.gate_z(z) + self.gate_x(states))

    def augment(self, states: Tensor, source: Rows, z: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 10: the states that the decoder attends to, and the gate that mixed them."""
        z = source.spread(z.to(states.dtype))
        g = self.gate(states, z).to(states.dtype)
        return self.norm(g * z + (1 - g) * states), g
