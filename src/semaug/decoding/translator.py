"""A model on a device, from raw text to raw text."""

import logging
import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from semaug.data.ragged import Ints, Ragged
from semaug.decoding.batching import decode
from semaug.decoding.beam import beam_search
from semaug.decoding.hypothesis import Hypothesis
from semaug.decoding.sampling import sample
from semaug.decoding.stepper import Stepper
from semaug.errors import SemaugError
from semaug.models.encoder_decoder import EncoderDecoder, LatentDecoding
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.ops.compiling import without_compiling
from semaug.ops.gate import Choice, Chooser, choose
from semaug.ops.noise import keys_of, uniforms
from semaug.settings.decoding import BLOCK, HBAR, Beam, Method, Sample, Search
from semaug.settings.section import Samples, Section, Seed, validated
from semaug.text.lines import blocks

log = logging.getLogger(__name__)

DEFAULT = Sample()
PART = 1 << 40  # added to a line's number for each further part of it, so that parts draw independently


class Variants(Section):
    variants: Samples
    seed: Seed


class Translator:
    """A model that is ready to translate and sample lines of text. `semaug.load` returns one."""

    def __init__(self, model: Model[Network], compiled: bool = False) -> None:
        self.model = model
        self._compiled: Chooser | None = torch.compile(choose, dynamic=True) if compiled else None

    @property
    def has_latents(self) -> bool:
        return isinstance(self.model.network, EncoderDecoder) and self.model.network.sentence_latent is not None

    def translate(
        self, lines: Iterable[str], beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """The best translation of each line. The defaults are the paper's for the source language."""
        given = {"beam": beam, "length_penalty": length_penalty}
        chosen = {key: value for key, value in given.items() if value is not None}
        search = validated(Beam, Search.defaults(self.model.source.language) | chosen)
        return [self.text(best) for [best] in self.generate(lines, search)]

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
        return [[self.text(one) for one in group] for group in self.generate(lines, sampling, first_line)]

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
        run = partial(self.sample_ids, sampling=sampling, draw_latents=True)
        groups = self._by_parts(lines, run, sampling.samples, first_line)
        return [[self.text(one) for one in group] for group in groups]

    def text(self, hypothesis: Hypothesis) -> str:
        return self.model.target.decode(hypothesis.ids)

    def generate(self, lines: Iterable[str], method: Method, first_line: int = 1) -> list[list[Hypothesis]]:
        """The N hypotheses of each line."""
        if isinstance(method, Sample):
            return self._by_parts(lines, partial(self.sample_ids, sampling=method), method.samples, first_line)
        if method.beam == 1:  # greedy, which is what users mean by a beam of one
            return self.generate(lines, Sample(hbar=math.inf, samples=1))

        def run(sentences: Ragged, _: Ints) -> list[list[Hypothesis]]:
            search = partial(beam_search, alpha=method.length_penalty, keep=method.samples)
            return decode(self.model.network, sentences, method.beam, lambda stepper, _: search(stepper))

        return self._by_parts(lines, run, method.samples, first_line)

    def sample_ids(
        self, sentences: Ragged, lines: Ints, sampling: Sample, draw_latents: bool = False
    ) -> list[list[Hypothesis]]:
        def run(stepper: Stepper, batch: Ints) -> list[list[Hypothesis]]:
            if draw_latents and isinstance(stepper.decoding, LatentDecoding):
                keys = keys_of(sampling.seed, lines[batch], sampling.samples)
                stepper.decoding.keys = torch.from_numpy(keys).to(stepper.sentences.device)
            noise = uniforms(sampling.seed, lines[batch], sampling.samples, stepper.max_steps)
            assert sampling.hbar is not None
            return sample(
                stepper,
                torch.from_numpy(noise).to(stepper.sentences.device),
                sampling.hbar,
                sampling.min_p,
                self._choose,
            )

        return decode(self.model.network, sentences, sampling.samples, run)

    def _choose(self, logits: Tensor, uniform: Tensor, hbar: float, min_p: float) -> Choice:
        """The gate: compiled, until that fails."""
        if self._compiled:
            try:
                return self._compiled(logits, uniform, hbar, min_p)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # the compiler has many kinds. One that is not its own comes again below
                log.warning(without_compiling(error))
                self._compiled = None
        return choose(logits, uniform, hbar, min_p)

    def _by_parts(
        self,
        lines: Iterable[str],
        run: Callable[[Ragged, Ints], list[list[Hypothesis]]],
        group: int,
        first_line: int,
    ) -> list[list[Hypothesis]]:
        """Each line's hypotheses. An overlong line is decoded in parts, which are joined. An empty one has no parts."""
        if isinstance(lines, str):
            raise TypeError("expected a list of lines, not one string")
        codec, results = self.model.source, []
        for block in blocks(enumerate(lines, first_line), BLOCK):
            for number, given in block:
                if not isinstance(given, str):  # pandas gives NaN for an empty cell
                    raise SemaugError(f"line {number} is {given!r:.40}, not text. Give '' for an empty line.")
            parts = {number: codec.cut(codec.encode(line), self.model.max_length) for number, line in block}
            numbers = np.array([number + i * PART for number in parts for i in range(len(parts[number]))], int)
            decoded = iter(run(Ragged.of([part for line in parts.values() for part in line]), numbers))
            for line in parts.values():
                groups = list(islice(decoded, len(line)))
                joined = (_join([part[i] for part in groups]) for i in range(group))
                results.append(groups[0] if len(groups) == 1 else list(joined))
        return results


def _join(parts: list[Hypothesis]) -> Hypothesis:
    if not parts:
        return Hypothesis([], 0.0, 0, 0)
    ids, log_probabilities, steps, drawn, entropies = zip(*parts, strict=True)
    return Hypothesis(list(chain(*ids)), sum(log_probabilities), sum(steps), sum(drawn), np.concatenate(entropies))
