"""The data that the rows read."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.experiments import Experiment
from benchmarks.options import Options
from benchmarks.processes import once, turn, work
from benchmarks.table import Skipped
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints, Ragged
from semaug.settings.presets import PRESETS
from semaug.text.codec import SPECIALS
from semaug.text.corpus import Corpus, Pair
from semaug.text.lines import normalise, read_lines

TYPES = 32_000
MEAN_LENGTH = 28
EUROPARL, MULTI30K = ("it", "en"), ("en", "de")
EUROPARL_PAIRS, QUICK_PAIRS = 250_000, 300
MAX_WORDS = 250
VALID_PAIRS = 100
VALIDATIONS = 5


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


@once
def news_like(options: Options) -> Ids:
    """Random pairs, each with a second source. As in news, lengths have a long tail and differ between sides."""
    random, pairs = np.random.default_rng(1), options.size(500, 50_000, 100_000)
    typical = random.gamma(3, MEAN_LENGTH / 3, pairs)
    sides = {}
    for name in ("source", "target", "synthetic"):
        lengths = (typical * random.lognormal(0, 0.1, pairs)).round().clip(1, MAX_WORDS).astype(np.int64)
        sides[name] = random_sentences(lengths, random)
    with turn(options):
        return Ids.write(options.scratch / "news-like", TYPES, **sides)


@once
def multi30k(options: Options) -> Experiment:
    """A prepared experiment with the tiny model. Its text to sample from is its German side, in numbered copies."""
    if options.multi30k is None:
        raise Skipped("give --multi30k or --data")
    train, mono = options.multi30k / "train", options.scratch / "mono.de"
    with turn(options):
        lines = islice(cycle(_german(options)), options.size(200, 16_384, 32 * 16_384))
        mono.write_bytes("".join(f"{number // 1_000} {line}\n" for number, line in enumerate(lines)).encode())
    updates = options.size(10, 80, PRESETS["tiny"].updates)
    training = {"updates": updates, "validate_every": updates // options.size(2, VALIDATIONS)}
    settings = {
        "model": {"preset": "tiny"},
        "systems": ["syn"],
        "data": {"mono": str(mono)},
        "shards": {"synthesize": 1},
    }
    settings |= {"train": training | {"batch_tokens": options.size(256, PRESETS["tiny"].batch_tokens)}}
    settings |= {"subwords": {"merges": options.size(200, PRESETS["tiny"].merges)}}
    valid = options.multi30k / "valid"
    if options.quick:
        for name, count in (("train", QUICK_PAIRS), ("valid", 8)):
            pairs = islice(Corpus(str(options.multi30k / name), *MULTI30K).pairs(), count)
            write_pairs(options.scratch / name, pairs, MULTI30K)
        train, valid = options.scratch / "train", options.scratch / "valid"
    experiment = Experiment(options, MULTI30K, train, valid, settings)
    experiment.run("prepare")
    return experiment


@once
def multi30k_ids(options: Options) -> Ids:
    prepared = Prepared(multi30k(options).artefact("prepared"))
    with turn(options):
        sides = {"source": prepared.train(0), "target": prepared.train(1)}
        return Ids.write(options.scratch / "multi30k", len(prepared.codec(0)), **sides)


@once
def reverse_training(options: Options) -> tuple[Path, dict[str, float]]:
    """Train that experiment's reverse model, alone. Gives its folder, and the job's times."""
    experiment = multi30k(options)
    artefact = experiment.planned("trained", "reverse")
    task = {"folder": experiment.folder, "artefact": artefact, **experiment.config["train"]}
    return experiment.folder / artefact / "model", work(options, "job_train", task, alone=True)


def _german(options: Options) -> Iterator[str]:
    return (target for _, target in Corpus(f"{options.multi30k}/train", *MULTI30K).pairs())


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


def write_pairs(prefix: Path, pairs: Iterable[Pair], languages: tuple[str, str] = EUROPARL) -> Path:
    with ExitStack() as stack:
        files = [stack.enter_context(Path(f"{prefix}.{language}").open("wb")) for language in languages]
        for pair in pairs:
            for file, side in zip(files, pair, strict=True):
                file.write(f"{side}\n".encode())
    return prefix


def model_and_lines(options: Options, count: int) -> tuple[Path, list[str]]:
    """A trained model, and up to `count` lines for it, unless --lines says otherwise."""
    if options.model and options.text:
        model, text = options.model, read_lines(options.text)
    elif options.multi30k and (options.gpu or options.quick) and not (options.model or options.text):
        model, text = reverse_training(options)[0], _german(options)
    else:
        raise Skipped("give --model and --text, or on a GPU --data")
    with turn(options):
        lines = list(islice(filter(normalise, text), options.lines or count))
    if not lines:
        raise Skipped(f"{options.text} has no text")
    return model, lines
