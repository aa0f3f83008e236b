"""The data that the rows read."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.experiments import Experiment
from benchmarks.options import Options
from benchmarks.table import Skipped
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints, Ragged
from semaug.text.codec import SPECIALS
from semaug.text.corpus import Corpus, Pair
from semaug.text.lines import normalise, read_lines

TYPES = 32_000
MEAN_LENGTH = 28
EUROPARL = ("it", "en")
EUROPARL_PAIRS, QUICK_PAIRS = 250_000, 300
MAX_WORDS = 250
VALID_PAIRS = 100


@dataclass(frozen=True)
class Ids:
    """A corpus with a joint vocabulary: arrays for semaug, and the same ids as words for the peers."""

    folder: Path
    types: int
    longest: int
    source_share: float  # source tokens for each target token

    @classmethod
    def write(cls, folder: Path, types: int, **sides: Ragged) -> "Ids":
        folder.mkdir()
        for name, sentences in sides.items():
            sentences.append_to(folder / name)
            lines = [" ".join(map(str, ids)) + "\n" for ids in sentences.tolist()]
            (folder / f"{name}.txt").write_text("".join(lines))
            (folder / f"{name}.valid.txt").write_text("".join(lines[:VALID_PAIRS]))
        source, target = (int((sides[name].lengths + 1).sum()) for name in ("source", "target"))
        return cls(folder, types, max(int(side.lengths.max()) for side in sides.values()), source / target)


def random_sentences(lengths: Ints, random: np.random.Generator) -> Ragged:
    """Ids whose frequencies follow Zipf's law."""
    weights = 1 / np.arange(1, TYPES - SPECIALS + 1)
    ids = SPECIALS + random.choice(len(weights), lengths.sum(), p=weights / weights.sum())
    return Ragged(ids.astype(np.int32), np.concatenate([[0], lengths.cumsum()]))


@cache
def news_like(scratch: Path, pairs: int) -> Ids:
    """Random pairs, each with a second source. As in news, lengths have a long tail and differ between sides."""
    random = np.random.default_rng(1)
    typical = random.gamma(3, MEAN_LENGTH / 3, pairs)
    sides = {}
    for name in ("source", "target", "synthetic"):
        lengths = (typical * random.lognormal(0, 0.1, pairs)).round().clip(1, MAX_WORDS).astype(np.int64)
        sides[name] = random_sentences(lengths, random)
    return Ids.write(scratch / "news-like", TYPES, **sides)


def multi30k(options: Options) -> Ids:
    if options.multi30k is None:
        raise Skipped("give --multi30k or --data")
    train, valid = options.multi30k / "train", options.multi30k / "valid"
    experiment = Experiment(options, ("en", "de"), train, valid, {"model": {"preset": "tiny"}})
    experiment.run("prepare")
    prepared = Prepared(experiment.artefact("prepared"))
    types = len(prepared.codec(0))
    return Ids.write(experiment.folder / "ids", types, source=prepared.train(0), target=prepared.train(1))


def europarl(options: Options, pairs: int = EUROPARL_PAIRS) -> tuple[list[Pair], list[Pair]]:
    """Training and validation pairs. None is empty, very long, repeated or in both, so cleaning can keep all."""
    if options.europarl is None:
        raise Skipped("give --europarl or --data")
    valid = list(islice(_sound(options.europarl / "valid"), VALID_PAIRS))
    held_out = {side.replace(" ", "") for pair in valid for side in pair}
    wanted = options.pairs or options.size(QUICK_PAIRS, pairs)
    train: dict[tuple[str, ...], Pair] = {}
    for pair in _sound(options.europarl / "train"):
        if held_out.isdisjoint(key := tuple(side.replace(" ", "") for side in pair)):
            train.setdefault(key, pair)
        if len(train) == wanted:
            break
    return list(train.values()), valid


def _sound(prefix: Path) -> Iterator[Pair]:
    for source, target in Corpus(str(prefix), *EUROPARL).pairs():
        pair = normalise(source), normalise(target)
        if all(0 < len(side.split()) <= MAX_WORDS for side in pair):
            yield pair


def write_pairs(prefix: Path, pairs: Iterable[Pair]) -> Path:
    with ExitStack() as stack:
        files = [stack.enter_context(Path(f"{prefix}.{language}").open("wb")) for language in EUROPARL]
        for pair in pairs:
            for file, side in zip(files, pair, strict=True):
                file.write(f"{side}\n".encode())
    return prefix


def model_and_lines(options: Options, count: int) -> tuple[Path, list[str]]:
    """The trained model, and up to `count` lines for it, unless --lines says otherwise."""
    if options.model is None or options.text is None:
        raise Skipped("give --model and --text")
    lines = list(islice(filter(normalise, read_lines(options.text)), options.lines or count))
    if not lines:
        raise Skipped(f"{options.text} has no text")
    return options.model, lines
