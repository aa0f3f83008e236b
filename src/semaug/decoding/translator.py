"""A model on a device, from raw text to raw text."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch

from semaug.data.ragged import Ints, Ragged, ranks
from semaug.decoding import search
from semaug.decoding.batching import decode
from semaug.decoding.beam import BeamSearch
from semaug.decoding.forcing import Forcing
from semaug.decoding.handling import Handling, Written
from semaug.decoding.hypotheses import Hypotheses, mishaps
from semaug.decoding.replays import Replays
from semaug.decoding.sampling import Sampling
from semaug.errors import SemaugError
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.ops.compiling import accelerated
from semaug.ops.noise import keys_of
from semaug.settings.decoding import BLOCK, HBAR, Beam, Method, Sample, Search
from semaug.settings.section import Samples, Section, Seed, validated
from semaug.text.lines import blocks
from semaug.text.tally import AMISS, told

log = logging.getLogger(__name__)

T = TypeVar("T")

DEFAULT = Sample()
PART = 1 << 40  # added to a sentence's number for each further part of it, so that parts draw independently


class Variants(Section):
    variants: Samples
    seed: Seed


class Translator:
    """A model that is ready to translate and sample lines of text. `semaug.load` returns one.

    Lines are split into sentences, folded, and have their spans carried, unless they are to be read `as_is`.
    `tally` counts what was done, and a call in which something went amiss logs a warning, unless it is `quiet`.
    """

    def __init__(self, model: Model[Network], graphs: bool = True, as_is: bool = False) -> None:
        self.model, self.as_is, self.quiet = model, as_is, False
        self.tally: Counter[str] = Counter()
        replayed = graphs and accelerated(model.network.device) and model.network.replayable
        self._replays = Replays() if replayed else None

    @property
    def has_latents(self) -> bool:
        return isinstance(self.model.network, EncoderDecoder) and self.model.network.sentence_latent is not None

    @cached_property
    def handling(self) -> Handling:
        return Handling(self.model)

    def translate(
        self, lines: Iterable[str], beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """The best translation of each line. The defaults are the paper's for the source language."""
        return [best for [best] in self.nbest(lines, 1, beam, length_penalty)]

    def nbest(
        self, lines: Iterable[str], nbest: int, beam: int | None = None, length_penalty: float | None = None
    ) -> list[list[str]]:
        """The `nbest` best translations of each line, best first. The default beam grows to hold them."""
        given = {"beam": beam, "length_penalty": length_penalty, "samples": nbest}
        chosen = {key: value for key, value in given.items() if value is not None}
        method = validated(Beam, Search.defaults(self.model.source.language) | chosen)
        if beam is not None and beam < nbest:
            raise SemaugError(f"a beam of {beam} cannot hold the {nbest} best translations")
        return self._texts(lines, method.model_copy(update={"beam": max(method.beam, method.samples)}))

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
        return self._texts(lines, sampling, first_line)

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
        return self._texts(lines, sampling, first_line, draw_latents=True)

    def rescore(self, pairs: Iterable[tuple[str, str]], first_line: int = 1) -> list[tuple[float, int]]:
        """The natural log-probability of each target given its source, and its tokens with EOS. Both are read as is."""
        codecs, most, scores = (self.model.source, self.model.target), self.model.network.positions, []
        for numbers, block in _numbered(pairs, first_line):
            if unpaired := [
                n for n, pair in zip(numbers, block, strict=True) if isinstance(pair, str) or len(pair) != 2
            ]:
                raise SemaugError(f"line {unpaired[0]} is not a source and a target")
            sources, targets = (
                Ragged.of(list(map(codec.encode, _checked(numbers, [pair[side] for pair in block]))))
                for side, codec in enumerate(codecs)
            )
            for number in numbers[np.maximum(sources.lengths, targets.lengths) > most]:
                raise SemaugError(f"line {number} has a side of more than {most:,} subwords. Give a sentence a line.")
            scores += self.force(sources, targets).facts[["log_probability", "steps"]][:, 0].tolist()
        return scores

    def write(self, lines: list[str], numbers: Ints, method: Method, draw_latents: bool = False) -> Written:
        """The N translations of each line of one block."""

        def generate(parts: list[list[list[int]]], numbers: Ints, placeholders: bool) -> Hypotheses:
            return self._by_parts(parts, numbers, method, draw_latents, placeholders)

        if not self.as_is:
            return self.handling.write(lines, numbers, method.samples, generate)
        parts = self._cut(lines)
        found = generate(parts, numbers, False)
        return Written(self.texts(found), found.facts, Counter(cut=sum(len(each) > 1 for each in parts)))

    def texts(self, found: Hypotheses) -> list[list[str]]:
        return list(blocks(map(self.model.target.decode, found.ids.tolist()), found.facts.shape[1]))

    def generate(self, lines: list[str], method: Method) -> Hypotheses:
        """The N hypotheses of each line as it is. An overlong one is decoded in parts, which are joined."""
        return self._by_parts(self._cut(lines), np.arange(len(lines)) + 1, method)

    def generate_ids(self, sentences: Ragged, lines: Ints, method: Method, draw_latents: bool = False) -> Hypotheses:
        """The N hypotheses of each sentence, as the target's codec encodes text. Draws follow from `lines`."""
        found, languages = self._decode(sentences, _search(method, lines, draw_latents)), self.model.target.language_ids
        return replace(found, ids=found.ids.prefixed(languages[0])) if languages else found

    def force(self, sources: Ragged, targets: Ragged) -> Hypotheses:
        """Each target as the one hypothesis of its source."""
        if languages := self.model.target.language_ids:
            targets = Ragged.of([[i for i in ids if i not in languages] for ids in targets.tolist()])
        return self._decode(sources, Forcing(targets))

    def _decode(self, sentences: Ragged, how: search.Search[Any], placeholders: bool = False) -> Hypotheses:
        return decode(self.model.network, sentences, how, self._replays, placeholders, self.model.target.language_ids)

    def _texts(
        self, lines: Iterable[str], method: Method, first_line: int = 1, draw_latents: bool = False
    ) -> list[list[str]]:
        texts, tally = [], Counter[str]()
        for numbers, block in _numbered(lines, first_line):
            written = self.write(_checked(numbers, block), numbers, method, draw_latents)
            texts += written.texts
            tally += written.tally + mishaps(written.facts)
        self.tally += tally
        if (amiss := told(tally, AMISS)) and not self.quiet:
            log.warning("; ".join(amiss))
        return texts

    def _cut(self, lines: list[str]) -> list[list[list[int]]]:
        return [self.model.source.cut(self.model.source.encode(line), self.model.max_length) for line in lines]

    def _by_parts(
        self,
        parts: list[list[list[int]]],
        numbers: Ints,
        method: Method,
        draw_latents: bool = False,
        placeholders: bool = False,
    ) -> Hypotheses:
        counts, sentences = np.array(list(map(len, parts)), int), Ragged.of([one for each in parts for one in each])
        how = _search(method, numbers.repeat(counts) + PART * ranks(counts), draw_latents)
        return self._decode(sentences, how, placeholders).joined(counts)


def _numbered(lines: Iterable[T], first: int) -> Iterator[tuple[Ints, list[T]]]:
    if isinstance(lines, str):
        raise TypeError("expected a list of lines, not one string")
    for number, block in enumerate(blocks(lines, BLOCK)):
        yield np.arange(len(block)) + first + number * BLOCK, block


def _checked(numbers: Ints, lines: list[str]) -> list[str]:
    for number, given in zip(numbers, lines, strict=True):
        if not isinstance(given, str):  # pandas gives NaN for an empty cell
            raise SemaugError(f"line {number} is {given!r:.40}, not text. Give '' for an empty line.")
    return lines


def _search(method: Method, lines: Ints, draw_latents: bool) -> search.Search[Any]:
    if isinstance(method, Beam):
        if method.beam > 1:
            return BeamSearch(method.beam, method.length_penalty, method.samples)
        method = Sample(hbar=math.inf, samples=1)  # greedy, which is what users mean by a beam of one
    assert method.hbar is not None
    keys = keys_of(method.seed, torch.tensor(lines, dtype=torch.long))
    return Sampling(keys, method.samples, method.hbar, method.min_p, draw_latents)
