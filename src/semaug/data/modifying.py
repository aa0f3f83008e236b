"""Applying modifiers to some of the examples of a chunk. Which ones, and how, follows from the chunk's seed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from random import Random

import numpy as np

from semaug.data.prepared import Prepared, worker_codecs
from semaug.data.ragged import Ints, Ragged
from semaug.settings.modifiers import Modifiers
from semaug.text.codec import BOS, UNK
from semaug.text.lexicon import lexicon
from semaug.text.modifiers import MODIFIERS, Context
from semaug.text.placeholders import Placeholders

BLOCK = 256  # examples that a worker takes at once
LEXICON_PAIRS = 10_000

Block = tuple[list[Ragged], list[str], Ints]  # the sides of some examples, and each one's modifier and seed


@dataclass(frozen=True)
class Modifying:
    """The modifiers of one training. With the `map` of a pool of processes, a GPU does not wait for them."""

    prepared: Path
    shares: Modifiers
    placeholders: int  # that the model has
    longest: int  # ids. An example that would grow past it stays as it was
    map: Callable[..., Iterable[list[Ragged]]] = map

    def __call__(self, sides: list[Ragged], reads: int, random: np.random.Generator) -> list[Ragged]:
        """The sources and targets of a part whose sources are the side `reads` of the corpus."""
        shares, count = self.shares.model_dump(), len(sides[0])
        kinds = np.cumsum(list(shares.values())).searchsorted(random.random(count), side="right")
        chosen, seeds = np.flatnonzero(kinds < len(shares)), random.integers(1 << 62, size=count)
        if not len(chosen):
            return sides
        blocks = [
            ([side.take(block) for side in sides], np.array(list(shares))[kinds[block]].tolist(), seeds[block])
            for block in np.split(chosen, range(BLOCK, len(chosen), BLOCK))
        ]
        work = partial(_modify, self.prepared, reads, self.placeholders, self.longest)
        places = np.arange(count)
        places[chosen] = count + np.arange(len(chosen))
        return [Ragged.concatenate(parts).take(places) for parts in zip(sides, *self.map(work, blocks), strict=True)]


def _modify(prepared: Path, reads: int, placeholders: int, longest: int, block: Block) -> list[Ragged]:
    sides, kinds, seeds = block
    source, target, context = _tools(prepared, reads, placeholders)
    codecs, examples = [source] * (len(sides) - 1) + [target], []
    for kind, seed, *example in zip(kinds, seeds.tolist(), *(side.tolist() for side in sides), strict=True):
        texts = [codec.decode(ids) for codec, ids in zip(codecs, example, strict=True)]
        changed = [
            [BOS] * (ids[:1] == [BOS]) + codec.encode(text)  # a tag stays
            for codec, ids, text in zip(codecs, example, MODIFIERS[kind](texts, context, Random(seed)), strict=True)
        ]
        sound = all(0 < len(ids) <= longest for ids in changed) and not any(UNK in ids for ids in changed + example)
        examples.append(changed if sound else example)
    return [Ragged.of(side) for side in zip(*examples, strict=True)]


@lru_cache(2)
def _tools(folder: Path, reads: int, placeholders: int) -> tuple[Placeholders, Placeholders, Context]:
    prepared, order = Prepared(folder), (reads, 1 - reads)
    source, target = (worker_codecs(folder)[side] for side in order)
    sample = np.random.default_rng(0).choice(
        len(prepared.lines), min(LEXICON_PAIRS, len(prepared.lines)), replace=False
    )
    lefts, rights = (prepared.train(side).take(sample).tolist() for side in order)
    words = lexicon(zip(map(source.decode, lefts), map(target.decode, rights), strict=True)) if placeholders else {}
    return Placeholders(source), Placeholders(target), Context((source.rules, target.rules), words, placeholders)
