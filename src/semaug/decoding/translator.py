"""A model on a device, from raw text to raw text."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from semaug.data.ragged import Ints, Ragged, ranks
from semaug.decoding import search
from semaug.decoding.batching import decode
from semaug.decoding.beam import BeamSearch
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.replays import Replays
from semaug.decoding.sampling import Sampling
from semaug.errors import SemaugError
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.ops.compiling import accelerated
from semaug.settings.decoding import BLOCK, HBAR, Beam, Method, Sample, Search
from semaug.settings.section import Samples, Section, Seed, validated
from semaug.text.lines import blocks

DEFAULT = Sample()
PART = 1 << 40  # added to a line's number for each further part of it, so that parts draw independently


class Variants(Section):
    variants: Samples
    seed: Seed


class Translator:
    """A model that is ready to translate and sample lines of text. `semaug.load` returns one."""

    def __init__(self, model: Model[Network], graphs: bool = True) -> None:
        self.model = model
        replayed = graphs and accelerated(model.network.device) and model.network.replayable
        self._replays = Replays() if replayed else None

    @property
    def has_latents(self) -> bool:
        return isinstance(self.model.network, EncoderDecoder) and self.model.network.sentence_latent is not None

    def translate(
        self, lines: Iterable[str], beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """The best translation of each line. The defaults are the paper's for the source language."""
        given = {"beam": beam, "length_penalty": length_penalty}
        chosen = {key: value for key, value in given.items() if value is not None}
        method = validated(Beam, Search.defaults(self.model.source.language) | chosen)
        return [best for [best] in self.texts(self.generate(lines, method))]

    def sample(
        self,
        lines: Iterable[str],
        hbar: float = HBAR,
        samples: int = DEFAULT.samples,
        seed: int = DEFAULT.seed,
        first_line: int = 1,
        min_p: float = DEFAULT.min_p,
    ) -> list[list[str]]:
        """`samples` translations of each line. The draws depend on the seed and on the line's number."""
        sampling = validated(Sample, {"hbar": hbar, "samples": samples, "seed": seed, "min_p": min_p})
        if sampling.hbar is None:
            raise SemaugError("hbar must be a number here: only the workflow has the validation data to choose it by")
        return self.texts(self.generate(lines, sampling, first_line))

    def variants(
        self, lines: Iterable[str], variants: int = DEFAULT.samples, seed: int = DEFAULT.seed, first_line: int = 1
    ) -> list[list[str]]:
        """`variants` translations of each line, with latents drawn from their priors and words chosen greedily."""
        chosen = validated(Variants, {"variants": variants, "seed": seed})
        if not self.has_latents:
            raise SemaugError(
                "variants need a model with latents, such as the systems sent and sdec. This one has none; "
                "`sample` gives varied translations from any model."
            )
        sampling = Sample(hbar=math.inf, samples=chosen.variants, seed=chosen.seed)
        return self.texts(self.generate(lines, sampling, first_line, draw_latents=True))

    def texts(self, found: Hypotheses) -> list[list[str]]:
        return list(blocks(map(self.model.target.decode, found.ids.tolist()), found.facts.shape[1]))

    def generate(
        self, lines: Iterable[str], method: Method, first_line: int = 1, draw_latents: bool = False
    ) -> Hypotheses:
        """The N hypotheses of each line. An overlong line is decoded in parts, which are joined."""
        if isinstance(lines, str):
            raise TypeError("expected a list of lines, not one string")
        codec, results = self.model.source, []
        for block in blocks(enumerate(lines, first_line), BLOCK):
            for number, given in block:
                if not isinstance(given, str):  # pandas gives NaN for an empty cell
                    raise SemaugError(f"line {number} is {given!r:.40}, not text. Give '' for an empty line.")
            parts = [codec.cut(codec.encode(line), self.model.max_length) for _, line in block]
            counts = np.array(list(map(len, parts)))
            numbers = np.repeat([number for number, _ in block], counts) + PART * ranks(counts)
            sentences = Ragged.of([part for line in parts for part in line])
            results.append(self.generate_ids(sentences, numbers, method, draw_latents).joined(counts))
        return Hypotheses.concatenate(results, method.samples)

    def generate_ids(self, sentences: Ragged, lines: Ints, method: Method, draw_latents: bool = False) -> Hypotheses:
        """The N hypotheses of each sentence, whose draws follow from its number in `lines`."""
        seed = method.seed if isinstance(method, Sample) else 0
        return decode(self.model.network, sentences, _search(method, draw_latents), lines, seed, self._replays)


def _search(method: Method, draw_latents: bool) -> search.Search[Any]:
    if isinstance(method, Sample):
        assert method.hbar is not None
        return Sampling(method.samples, method.hbar, method.min_p, draw_latents)
    if method.beam == 1:  # greedy, which is what users mean by a beam of one
        return Sampling(1, math.inf)
    return BeamSearch(method.beam, method.length_penalty, method.samples)
