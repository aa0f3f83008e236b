"""Products with packed weights on one thread. Unlike oneDNN, this has nothing to prepare for a new number of rows."""

from functools import cache

import numpy as np
from torch import Tensor

from semaug.ops.loops.compiler import LOWEST, PROCESSOR, Floats, Loop, compiled
from semaug.ops.loops.vectors import LINE, full, load, maximum, prefetch, store

# Six rows of so many sums, and as many weights, fill the processor's registers.
PANEL = 64 if "+avx512f" in PROCESSOR else 16
ROWS = 6
BLOCK = 1 << 15  # inputs that stay in the cache while the weights go by
FEWEST_TILES = 16  # of rows in a block, to be worth reading the weights again


def pack(weight: Tensor) -> Tensor:
    """[outputs, inputs] -> [panels, inputs, outputs of a panel]"""
    return weight.detach().reshape(-1, PANEL, weight.shape[1]).mT.contiguous()


def product(x: Tensor, panels: Tensor, bias: Tensor | None, rectify: bool) -> Tensor:
    outputs = len(panels) * PANEL
    result = x.new_empty(*x.shape[:-1], outputs)
    _loop()(
        x.contiguous().numpy().reshape(-1, panels.shape[1]),
        panels.numpy(),
        np.zeros(outputs, np.float32) if bias is None else bias.detach().contiguous().numpy(),
        0 if rectify else LOWEST,
        result.numpy().reshape(-1, outputs),
    )
    return result


@cache
def _loop() -> Loop:
    @compiled("(f4[:, ::1], f4[:, :, ::1], f4[::1], f4, f4[:, ::1])")
    def multiply(x: Floats, panels: Floats, bias: Floats, floor: float, result: Floats) -> None:
        (rows, inputs), outputs = x.shape, result.shape[1]
        block = ROWS * max(FEWEST_TILES, BLOCK // inputs // ROWS)
        for start in range(0, rows, block):
            for panel in range(len(panels)):
                weights = panel * inputs * PANEL
                for i in range(start, min(start + block, rows), ROWS):
                    last, ahead = rows - 1, weights + inputs * (PANEL + i // ROWS * LINE % PANEL)
                    x0, x1, x2 = x[i], x[min(i + 1, last)], x[min(i + 2, last)]
                    x3, x4, x5 = x[min(i + 3, last)], x[min(i + 4, last)], x[min(i + 5, last)]
                    y0 = y1 = y2 = y3 = y4 = y5 = load(bias, panel * PANEL, PANEL)
                    for k in range(inputs):
                        w = load(panels, weights + k * PANEL, PANEL)
                        y0, y1, y2 = y0 + w * x0[k], y1 + w * x1[k], y2 + w * x2[k]
                        y3, y4, y5 = y3 + w * x3[k], y4 + w * x4[k], y5 + w * x5[k]
                        prefetch(panels, ahead + k * LINE)  # a part of the next panel
                    for j, y in enumerate((y0, y1, y2, y3, y4, y5)):
                        if i + j < rows:
                            store(result, (i + j) * outputs + panel * PANEL, maximum(full(PANEL, floor), y))

    return multiply
