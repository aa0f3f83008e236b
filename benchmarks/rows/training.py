"""Training speed, in real target tokens a second after a warm-up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import torch

from benchmarks import peers
from benchmarks.corpora import Ids, multi30k_ids, news_like
from benchmarks.options import Options
from benchmarks.processes import once, together, work
from benchmarks.table import Failed, Result, Skipped, Target
from semaug.ops.devices import choose_dtype
from semaug.settings.presets import PRESETS
from semaug.text.codec import SPECIALS

UNIT = "tokens/s"
BATCH_TOKENS = 4_096
LARGE_BATCH = 32_768
PEERS_BATCHES = (16_384, 32_768, 65_536)
WEIGHTS_TOLERANCE = 0.02  # the toolkits differ in their biases, and in how they round the vocabulary up
LSTM_TOLERANCE = 0.05  # and Eole has no layer from a BiLSTM's last state to the decoder's first


class Speed(NamedTuple):
    tokens: int
    updates: int
    seconds: float
    weights: int

    @property
    def rate(self) -> float:
        return self.tokens / self.seconds

    def __str__(self) -> str:
        return f"{self.updates:,} updates of {self.tokens / self.updates:,.0f} tokens"


def shape_of(preset: str) -> dict[str, Any]:
    sizes = PRESETS[preset]
    shared = {name: getattr(sizes, name) for name in ("width", "feed_forward", "heads", "dropout")}
    # Eole's attention can only be as wide as its LSTM, so semaug's is widened to match.
    lstm = {"kind": "lstm", "embedding_width": 256, "feed_forward": sizes.width} if sizes.lstm else {}
    return {"encoder_layers": sizes.layers, "decoder_layers": sizes.layers, **shared, **lstm}


@dataclass(frozen=True)
class Trial:
    options: Options
    preset: str
    corpus: Ids
    batch_tokens: int
    precision: str

    def semaug(self, scn: bool = False, recipe: bool = False, **shape: object) -> Speed:
        engine = {"micro_tokens": self.batch_tokens} if self.options.gpu else {}
        task = self._task() | {"scn": scn, "recipe": recipe, "engine": engine}
        task["shape"] |= shape
        return Speed(**work(self.options, "train_semaug", task))

    def peer(self, name: str) -> Speed:
        return Speed(**peers.trainer(self.options, name, self._task()))

    @property
    def peers(self) -> list[str]:
        """Sockeye's mixed precision is for GPUs only."""
        return ["Eole", "Sockeye"] if self.options.gpu or self.precision == "float32" else ["Eole"]

    @property
    def title(self) -> str:
        return f"Train {self.preset}, {self.batch_tokens:,}-token batches, {self.precision}"

    @property
    def operations(self) -> float:
        """For each target token: six for each weight that it, or its share of the source, is multiplied by."""
        sizes = PRESETS[self.preset]
        square, feed_forward = sizes.width**2, 2 * sizes.width * sizes.feed_forward
        # On each side: self-attention's four matrices, and two of cross-attention's.
        side = sizes.layers * (6 * square + feed_forward)
        return 6 * (side * (1 + self.corpus.source_share) + sizes.width * self.corpus.types)

    def _task(self) -> dict[str, Any]:
        options = self.options
        return {
            "corpus": self.corpus.folder,
            "types": self.corpus.types,
            "specials": SPECIALS,
            "longest": self.corpus.longest,
            "shape": shape_of(self.preset),
            "batch_tokens": self.batch_tokens,
            "precision": self.precision,
            "smoothing": 0.1,
            "clip_norm": 1.0,
            "lr": 1e-4,
            "warm_up": options.size(1, 2, 20),  # updates
            "seconds": options.size(0, 10, 3) if options.seconds is None else options.seconds,
        }


def base(options: Options) -> Iterator[Result]:
    """base, 32k words, 4,096-token batches, against Eole and Sockeye"""
    for precision in _precisions(options):
        trial = _news_trial(options, "base", precision)
        yield from _compare(trial, [trial], 5 if options.gpu else 1.2)


def best_batch(options: Options) -> Iterator[Result]:
    """the same with 32,768-token batches, against the peers at their best size (GPU only)"""
    trial = _large_trial(options, "base")
    yield from _compare(trial, [replace(trial, batch_tokens=size // options.size(128, 1)) for size in PEERS_BATCHES], 3)


def big(options: Options) -> Iterator[Result]:
    """the share of the matmul rate that big reaches (GPU only)"""
    trial = _large_trial(options, "big")
    yield _share(trial, trial.semaug(), Target(least=0.45))


def tiny(options: Options) -> Iterator[Result]:
    """tiny on Multi30k, against Eole and Sockeye"""
    for precision in _precisions(options):
        trial = _tiny_trial(options, precision)
        yield from _compare(trial, [trial], 10 if options.gpu else 1.5)


def recipe(options: Options) -> Iterator[Result]:
    """an update of tiny with consistency and Muon, against the plain one with Adam"""
    trial = _tiny_trial(options, _precisions(options)[-1])
    speeds = together(options, partial(trial.semaug, recipe=True), partial(_plain, trial))
    ours, plain = (1e3 * speed.seconds / speed.updates for speed in speeds)
    yield Result(f"{trial.title}: with consistency and Muon", ours, "ms", "plain", plain, note=str(speeds[0]))


def scn(options: Options) -> Iterator[Result]:
    """an update with two sources, against semaug's plain update"""
    trial = _news_trial(options, "base", _precisions(options)[-1])
    both, plain = trial.semaug(scn=True), trial.semaug()
    times = [speed.seconds / speed.updates for speed in (both, plain)]
    note = f"{plain.rate / both.rate:.2f} times for each target token; {both} against {plain}"
    yield Result(f"{trial.title}: an SCN update", times[0], "s", "plain", times[1], Target(most=2.1), note)


def lstm(options: Options) -> Iterator[Result]:
    """the LSTM against Eole's, and SDEC against the LSTM"""
    for precision in _precisions(options):
        trial = _news_trial(options, "lstm", precision)
        trial = replace(trial, batch_tokens=options.size(256, PRESETS["lstm"].batch_tokens))
        plain = trial.semaug()
        yield _against(trial.title, plain, {"Eole": trial.peer("Eole")}, 1, LSTM_TOLERANCE)
        sdec = trial.semaug(latent="sdec", latent_size=256)
        times, note = [1e3 / speed.rate for speed in (sdec, plain)], f"{sdec} against {plain}"
        yield Result(f"{trial.title}: SDEC", times[0], "ms a token", "plain", times[1], Target(most=2), note)


def _precisions(options: Options) -> list[str]:
    """Unless one is asked for, semaug's default comes last."""
    if options.precision:
        return [options.precision]
    default = str(choose_dtype("auto", torch.device(options.device), training=True)).removeprefix("torch.")
    return [default] if options.gpu or default == "float32" else ["float32", default]


def _news_trial(options: Options, preset: str, precision: str) -> Trial:
    return Trial(options, preset, news_like(options), options.size(256, BATCH_TOKENS), precision)


def _large_trial(options: Options, preset: str) -> Trial:
    if not (options.gpu or options.quick):
        raise Skipped("needs --device cuda")
    return replace(_news_trial(options, preset, _precisions(options)[-1]), batch_tokens=options.size(256, LARGE_BATCH))


def _tiny_trial(options: Options, precision: str) -> Trial:
    return Trial(options, "tiny", multi30k_ids(options), options.size(512, PRESETS["tiny"].batch_tokens), precision)


_plain = once(Trial.semaug)  # for a trial that two rows share


def _compare(trial: Trial, theirs: list[Trial], least: float) -> Iterator[Result]:
    """Against the faster peer, each at its best trial. One that fails, as a large batch may, is left out and named."""

    def attempt(name: str, one: Trial) -> Speed | Failed:
        try:
            return one.peer(name)
        except Failed as failure:
            return failure

    sides = [(name, one) for name in trial.peers for one in theirs]
    our_side = partial(_plain, trial) if trial.preset == "tiny" else trial.semaug
    if len(theirs) > 1:  # large batches: ours would hold memory that theirs need, so it goes first
        our_side = once(our_side)
        our_side()
    ours, *found = together(trial.options, our_side, *(partial(attempt, *side) for side in sides))
    best, failures = {}, []
    for (name, one), speed in zip(sides, found, strict=True):
        if isinstance(speed, Failed):
            failures.append(f"{name} with {one.batch_tokens:,} tokens: {speed}")
        elif name not in best or speed.rate > best[name].rate:
            best[name] = speed
    if len(best) < len(trial.peers):
        yield Result(trial.title, ours.rate, UNIT, note=str(ours))
        raise Failed("; ".join(failures))
    result = _against(trial.title, ours, best, least)
    yield replace(result, note="; ".join([result.note, *failures]))
    if trial.preset == "base":
        yield _share(trial, ours, None)


def _against(
    title: str, ours: Speed, speeds: dict[str, Speed], least: float, tolerance: float = WEIGHTS_TOLERANCE
) -> Result:
    for name, theirs in speeds.items():
        if abs(theirs.weights / ours.weights - 1) > tolerance:
            raise Failed(f"{name} built a model of {theirs.weights:,} weights, and semaug one of {ours.weights:,}")
        if not theirs.tokens:
            raise Failed(f"{name} trained on no tokens")
    faster = max(speeds, key=lambda name: speeds[name].rate)
    note = "; ".join([str(ours), *(f"{name}: {theirs.rate:,.0f} in {theirs}" for name, theirs in speeds.items())])
    return Result(title, ours.rate, UNIT, faster, speeds[faster].rate, Target(least=least), note)


@once
def _matmul_rate(options: Options, precision: str) -> float:
    return work(options, "matmul", {"precision": precision})


def _share(trial: Trial, ours: Speed, target: Target | None) -> Result:
    limit = _matmul_rate(trial.options, trial.precision)
    reached, note = ours.rate * trial.operations, f"{trial.operations / 1e6:.0f} MFLOP for each target token"
    return Result(f"{trial.title}: arithmetic", reached / 1e9, "GFLOP/s", "matmul", limit / 1e9, target, note)
