"""The gate and the beam's candidates. Each row of logits is read from memory once, and nothing as large is written."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from semaug.ops.linear import ALIGNMENT
from semaug.ops.logits import Distinct, Logits
from semaug.ops.loops.compiler import LOWEST, ZERO, Floats, Integers, Loop, compiled, inlined
from semaug.ops.loops.vectors import LINE, at_least, exp, full, highest, load, maximum, prefetch, store, total

FINITE = -1e9  # for the lowest logit, so that 0 · log 0 is 0


def choose(logits: Logits, uniform: Tensor, hbar: float, min_p: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each hypothesis's word, its log-probability, and the entropy. They are 0 where it has no logits."""
    values, rows = _distinct(logits)
    words, measures = np.zeros(rows.size, np.int64), np.zeros((2, rows.size), np.float32)
    _gate()(values, rows.ravel(), uniform.float().expand(rows.shape).numpy().flatten(), hbar, min_p, words, *measures)
    log_probabilities, entropies = torch.from_numpy(measures).view(2, *rows.shape)
    return torch.from_numpy(words).view(rows.shape), log_probabilities, entropies


def best_extensions(logits: Logits, live: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The log-probabilities, parents and words [sentences, count] of the best extensions of `live`."""
    totals, places = np.full((len(live), count), LOWEST), np.zeros((len(live), count), np.int64)
    values, rows = _distinct(logits)
    _candidates()(values, rows, live.contiguous().numpy(), totals, places)
    parents, words = np.divmod(places, values.shape[1])
    return torch.from_numpy(totals), torch.from_numpy(parents), torch.from_numpy(words)


def _distinct(logits: Logits) -> tuple[Floats, Integers]:
    if isinstance(logits, Distinct):
        return logits.values.numpy(), logits.rows.numpy()
    values = logits.contiguous().numpy().reshape(-1, logits.shape[-1])
    return values, np.arange(len(values)).reshape(logits.shape[:-1])


@inlined
def _maxima(row: Floats, maxima: Floats) -> np.float32:
    """The highest logit, after that of each block of words."""
    top = LOWEST
    for block in range(len(maxima)):
        maxima[block] = highest(load(row, block * ALIGNMENT, ALIGNMENT))
        top = max(top, maxima[block])
    return top


@inlined
def _fetch(row: Floats, at: int) -> None:
    """A block of the next row is on its way from memory while this row's exponentials are taken."""
    for line in range(0, ALIGNMENT, LINE):
        prefetch(row, at + line)


@inlined
def _first(values: Floats, wanted: np.float32) -> int:
    for i in range(len(values)):
        if values[i] == wanted:
            return i
    return 0


@inlined
def _invert(masses: Floats, uniform: float) -> tuple[int, float]:
    """The index whose share of the total covers `uniform`, and how far into that share it lies."""
    whole = 0.0
    for mass in masses:
        whole += mass
    index, point, rest = 0, uniform * whole, 0.0
    for i in range(len(masses)):
        if masses[i] > 0 and point >= 0:  # rounding can never select an index without mass
            index, rest = i, point
            point -= masses[i]
    return index, rest / masses[index]


@cache
def _gate() -> Loop:
    @compiled("(f4[:, ::1], i8[::1], f4[::1], f4, f4, i8[::1], f4[::1], f4[::1])", ALIGNMENT)
    def gate(
        logits: Floats, rows: Integers, uniforms: Floats, hbar: float, min_p: float,
        words: Integers, log_probabilities: Floats, entropies: Floats,
    ) -> None:  # fmt: skip
        p, blocks = np.empty(logits.shape[1], np.float32), np.empty(logits.shape[1] // ALIGNMENT, np.float32)
        for n in range(len(rows)):
            if rows[n] < 0:
                continue
            row = logits[rows[n]]
            top, masses, moments = _maxima(row, blocks), full(ALIGNMENT, 0), full(ALIGNMENT, 0)
            for at in range(0, len(row), ALIGNMENT):
                x = maximum(load(row, at, ALIGNMENT) - top, FINITE)
                mass = exp(x)
                store(p, at, mass)
                _fetch(row, len(row) + at)
                masses, moments = masses + mass, moments + mass * x
            z, moment = total(masses), total(moments)
            entropies[n] = max(np.log(z) - moment / z, ZERO)
            if entropies[n] >= hbar:
                floor = min(min_p * z, np.float32(1))
                for block in range(len(blocks)):
                    mass = at_least(load(p, block * ALIGNMENT, ALIGNMENT), floor)
                    store(p, block * ALIGNMENT, mass)
                    blocks[block] = total(mass)
                block, rest = _invert(blocks, uniforms[n])
                words[n] = block * ALIGNMENT + _invert(p[block * ALIGNMENT : (block + 1) * ALIGNMENT], rest)[0]
            else:
                start = _first(blocks, top) * ALIGNMENT
                words[n] = start + _first(row[start : start + ALIGNMENT], top)
            log_probabilities[n] = row[words[n]] - top - np.log(z)

    return gate


@cache
def _candidates() -> Loop:
    @compiled("(f4[:, ::1], i8[:, :], f4[:, ::1], f4[:, ::1], i8[:, ::1])", ALIGNMENT)
    def candidates(logits: Floats, rows: Integers, live: Floats, totals: Floats, places: Integers) -> None:
        (sentences, beam), types = live.shape, logits.shape[1]
        maxima, last = np.empty(types // ALIGNMENT, np.float32), totals.shape[1] - 1
        for n in range(sentences):
            for parent in range(beam):
                if live[n, parent] <= totals[n, last]:  # no word can raise it
                    continue
                row = logits[rows[n, parent]]
                top, masses = _maxima(row, maxima), full(ALIGNMENT, 0)
                for at in range(0, types, ALIGNMENT):
                    masses = masses + exp(load(row, at, ALIGNMENT) - top)
                    _fetch(row, types + at)
                best = live[n, parent] - np.log(total(masses))
                for block in range(len(maxima)):
                    if best + (maxima[block] - top) > totals[n, last]:
                        for word in range(block * ALIGNMENT, (block + 1) * ALIGNMENT):
                            score, at = best + (row[word] - top), last
                            if score > totals[n, last]:
                                while at and score > totals[n, at - 1]:
                                    totals[n, at], places[n, at] = totals[n, at - 1], places[n, at - 1]
                                    at -= 1
                                totals[n, at], places[n, at] = score, parent * types + word

    return candidates
