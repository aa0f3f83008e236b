"""Training speed, in real target tokens a second after a warm-up."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from benchmarks.corpora import Ids, multi30k, news_like
from benchmarks.options import Options
from benchmarks.peers import peer_work
from benchmarks.processes import work
from benchmarks.table import Failed, Result, Skipped, Target
from semaug.ops.devices import choose_dtype
from semaug.settings.presets import PRESETS
from semaug.text.codec import SPECIALS

UNIT = "tokens/s"
BATCH_TOKENS = 4_096
LARGE_BATCHES = (16_384, 32_768, 65_536)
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

    def semaug(self, scn: bool = False, eager: bool = False, **shape: object) -> Speed:
        fast = {"compile": not eager, "cuda_graphs": not eager, "micro_tokens": self.batch_tokens}
        task = self._task() | {"scn": scn, "engine": fast if self.options.gpu else {}}
        task["shape"] |= shape
        return Speed(**work(self.options, "train_semaug", task))

    def peer(self, name: str) -> Speed:
        return Speed(**peer_work(self.options, f"train_{name.lower()}", self._task()))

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
            "warm_up": options.size(1, 2, 100),  # updates
            "seconds": options.size(0, 10, 20) if options.seconds is None else options.seconds,
        }


def base(options: Options) -> Iterator[Result]:
    """base, 32k words, 4,096-token batches, against Eole and Sockeye"""
    for precision in _precisions(options):
        trial = _news_trial(options, "base", precision)
        ours = trial.semaug()
        yield from _compare(trial, ours, {"Sockeye": 5, "Eole": 3} if options.gpu else {"Sockeye": 1.2, "Eole": 1.2})
        yield _share(trial, ours, None)


def best_batch(options: Options) -> Iterator[Result]:
    """the same, each at its best batch size (GPU only)"""
    trial, ours = _fastest(options, "base", "semaug")
    yield _share(trial, ours, Target(least=0.35))
    for name, least in (("Sockeye", 2.5), ("Eole", 2)):
        yield _against(
            f"Train base, best batch, {trial.precision}", ours, name, _fastest(options, "base", name)[1], least
        )


def big(options: Options) -> Iterator[Result]:
    """the share of the matmul rate that big reaches (GPU only)"""
    yield _share(*_fastest(options, "big", "semaug"), Target(least=0.45))


def tiny(options: Options) -> Iterator[Result]:
    """tiny on Multi30k, against Eole and Sockeye"""
    corpus = multi30k(options)
    for precision in _precisions(options):
        trial = Trial(options, "tiny", corpus, options.size(512, PRESETS["tiny"].batch_tokens), precision)
        targets = {"Sockeye": 12, "Eole": 4} if options.gpu else {"Sockeye": 1.5, "Eole": 1.5}
        yield from _compare(trial, trial.semaug(), targets)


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
        yield _against(trial.title, plain, "Eole", trial.peer("Eole"), 1, LSTM_TOLERANCE)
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
    corpus = news_like(options.scratch, options.size(500, 50_000, 400_000))
    return Trial(options, preset, corpus, options.size(256, BATCH_TOKENS), precision)


def _compare(trial: Trial, ours: Speed, targets: dict[str, float]) -> Iterator[Result]:
    if trial.options.gpu:
        yield Result(trial.title, ours.rate, UNIT, "semaug eager", trial.semaug(eager=True).rate)
    for name in trial.peers:
        yield _against(trial.title, ours, name, trial.peer(name), targets[name])


def _against(
    title: str, ours: Speed, name: str, theirs: Speed, least: float, tolerance: float = WEIGHTS_TOLERANCE
) -> Result:
    if abs(theirs.weights / ours.weights - 1) > tolerance:
        raise Failed(f"{name} built a model of {theirs.weights:,} weights, and semaug one of {ours.weights:,}")
    if not theirs.tokens:
        raise Failed(f"{name} trained on no tokens")
    return Result(title, ours.rate, UNIT, name, theirs.rate, Target(least=least), f"{ours} against {theirs}")


def _share(trial: Trial, ours: Speed, target: Target | None) -> Result:
    limit = work(trial.options, "matmul", {"precision": trial.precision})
    reached, note = ours.rate * trial.operations, f"{trial.operations / 1e6:.0f} MFLOP for each target token"
    return Result(f"{trial.title}: arithmetic", reached / 1e9, "GFLOP/s", "matmul", limit / 1e9, target, note)


def _fastest(options: Options, preset: str, name: str) -> tuple[Trial, Speed]:
    if not options.gpu:
        raise Skipped("needs --device cuda")
    measured: list[tuple[Trial, Speed]] = []
    with suppress(Failed):  # the batches grow until one no longer fits
        for batch_tokens in LARGE_BATCHES:
            trial = replace(_news_trial(options, preset, _precisions(options)[-1]), batch_tokens=batch_tokens)
            measured.append((trial, trial.semaug() if name == "semaug" else trial.peer(name)))
    if not measured:
        raise Failed(f"{name} could not train {preset} with {LARGE_BATCHES[0]:,}-token batches")
    return max(measured, key=lambda pair: pair[1].rate)
