"""Whether the SCN's latent is alive: what z knows of a sentence, and whether the decoder uses it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semaug.data.ragged import Ragged
from semaug.decoding.batching import one_a_row
from semaug.evaluation.paraphrases import Group
from semaug.models.folder import Model
from semaug.text.lines import blocks

CANDIDATES = 1_000  # among which a paraphrase must find its source
BATCH = 64


class Latents(NamedTuple):
    mean: Tensor  # [sentences, width]
    sigma: Tensor
    gate: Tensor  # [sentences]: its mean over tokens and dimensions


@torch.inference_mode()
def latents(model: Model[Any], lines: Sequence[str]) -> Latents:
    network, parts = model.network, []
    for block in blocks(lines, BATCH):
        source = one_a_row(Ragged.of([model.source.encode(line)[: model.max_length] for line in block]), network.device)
        states = network.encode(source)
        z = network.scn.distribution(states, source, 2)
        gate, real = network.scn.augment(states, source, z.mean)[1].float().mean(-1), source.segments > 0
        parts.append((z.mean[:, 1], z.sigma[:, 1], (gate * real).sum(1) / real.sum(1)))
    return Latents(*(torch.cat(column).cpu() for column in zip(*parts, strict=True)))


def diagnose(model: Model[Any], samples: Mapping[str, Sequence[str]]) -> dict[str, float | None]:
    """`samples` has synthetic sources for each real one. A copy is no paraphrase, so it is not retrieved."""
    real = list(samples)[:CANDIDATES]
    z = latents(model, real)
    others = {i: other for i, line in enumerate(real) for other in reversed(samples[line]) if other != line}
    retrieval = None
    if others:
        nearest = torch.cdist(latents(model, list(others.values())).mean.double(), z.mean.double()).argmin(1)
        retrieval = float((nearest == torch.tensor(list(others))).float().mean())
    return {
        "gate": float(z.gate.mean()),
        "sigma": float(z.sigma.mean()),
        "spread": float(z.mean.std(0, correction=0).mean()),
        "retrieval": retrieval,
        "candidates": len(real),
    }


@contextmanager
def wrong_z(model: Model[Any]) -> Iterator[None]:
    """Give each sentence the z of another in its batch."""
    with model.network.scn.mean.register_forward_hook(lambda _, __, mean: mean.roll(len(mean) // 2, 0)):
        yield


def projection(model: Model[Any], groups: Sequence[Group]) -> list[dict[str, Any]]:
    """Figure 2: each source on the first two principal components of z (Eq. 9), and of μ alone."""
    points: list[dict[str, Any]] = [
        {"target": group.target, "source": line} for group in groups for line in group.sources
    ]
    z = latents(model, [point["source"] for point in points])
    noise = torch.randn(z.mean.shape, generator=torch.Generator().manual_seed(0))
    for name, values in {"z": z.mean + z.sigma * noise, "mu": z.mean}.items():
        centred = values - values.mean(0)
        for point, (x, y) in zip(
            points, (centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:2].T).tolist(), strict=True
        ):
            point |= {f"{name}_1": x, f"{name}_2": y}
    return points
