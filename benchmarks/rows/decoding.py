"""Decoding speed, in output tokens a second from ids to ids. Both sides run the same weights."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.corpora import MEAN_LENGTH, TYPES, model_and_lines, random_sentences
from benchmarks.options import Options
from benchmarks.peers import ctranslate2
from benchmarks.processes import together, turn, work
from benchmarks.rows.training import shape_of
from benchmarks.table import Failed, Result, Skipped, Target
from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.models.architecture import Architecture
from semaug.models.folder import Model
from semaug.models.transformer import Transformer
from semaug.text.codec import EOS, SPECIALS, Codec
from semaug.text.subwords import HEADER

SAMPLES, BEAM, ALPHA = 3, 4, 0.6
PASSES = 5  # of each side on a CPU
AGREEMENT = 0.95  # of greedy outputs; rounding may turn a near tie


def fixed(options: Options) -> Iterator[Result]:
    """sampling and beam 4 against CTranslate2: base, random weights, 28 tokens in and out"""
    folder = Path(tempfile.mkdtemp(dir=options.scratch))
    with turn(options):
        _endless_model().save(folder)
    lengths = np.full(options.lines or options.size(4, 128, 4_096), MEAN_LENGTH)
    sentences = random_sentences(lengths, np.random.default_rng(1)).tolist()
    task = {"model": folder, "sentences": sentences, "fixed": True, "max_steps": MEAN_LENGTH}
    yield from _compare(options, "base, fixed length", task, (32, 64, 128), checked=4, gpu_targets=(4.5, 3.5))


def trained(options: Options) -> Iterator[Result]:
    """the same with a trained model on text, so with real, uneven lengths"""
    folder, lines = model_and_lines(options, options.size(16, 4_096, 16_384))
    with turn(options):
        model = Model.load(folder)
        sentences = [model.source.encode(line)[: model.max_length] for line in lines]
    if model.network.architecture.scn:
        raise Skipped("CTranslate2 cannot run an SCN: give a reverse or baseline model")
    max_steps = max(map(len, sentences)) + EXTRA_LENGTH
    task = {"model": folder, "sentences": sentences, "fixed": False, "max_steps": max_steps}
    yield from _compare(
        options,
        f"trained, width {model.network.architecture.width}",
        task,
        (16, 32, 64, 128, 512),
        checked=200,
        gpu_targets=(3, 3),
    )


def one_line(options: Options) -> Iterator[Result]:
    """one line from text to text with that model, beam 4"""
    folder, lines = model_and_lines(options, options.size(4, 200))
    seconds = work(options, "one_line", {"model": folder, "lines": lines})
    target, note = (
        Target(most=8) if options.gpu else None,
        f"the median of {len(lines) // 2} lines, after as many others",
    )
    yield Result("One line, from text to text", 1e3 * seconds, "ms", target=target, note=note)


def _endless_model() -> Model:
    """The last norm's bias points away from EOS, so no search ends before its limit."""
    torch.manual_seed(1)
    architecture = Architecture(**shape_of("base"), source_types=TYPES, target_types=TYPES, shared_embeddings=True)
    network = Transformer(architecture).initialise().requires_grad_(False)
    network.decoder_norm.bias[0] = 10
    network.target_embedding[EOS, 0] = -3
    source, target = (Codec(language, HEADER, list(map(str, range(SPECIALS, TYPES)))) for language in ("de", "en"))
    return Model(network, source, target, MEAN_LENGTH)


def _compare(
    options: Options,
    title: str,
    task: dict[str, Any],
    sizes: tuple[int, ...],
    checked: int,
    gpu_targets: tuple[float, float],
) -> Iterator[Result]:
    lines = len(task["sentences"])
    task = task | {"samples": SAMPLES, "beam": BEAM, "alpha": ALPHA, "precision": "float32"}
    task |= {"converted": tempfile.mkdtemp(dir=options.scratch), "layouts": _layouts(options, lines, sizes)}
    task |= {"warm_up": lines if options.gpu else max(1, lines // 4), "passes": 2, "in_turns": False}
    work(options, "convert_ctranslate2", task)
    precisions = ("bfloat16", "float16") if options.gpu else ("float32", "float32")

    def compare(search: str, name: str, outputs: int, gpu_target: float) -> Result:
        our_task, their_task = (task | {"search": search, "precision": precision} for precision in precisions)
        ours, theirs = (_each_at_its_best if options.gpu else _in_turns)(options, our_task, their_task)
        lengths = [trial["tokens"] / (lines * outputs) for trial in (ours, theirs)]
        if task["fixed"] and lengths != [task["max_steps"]] * 2:
            raise Failed(f"outputs should have {task['max_steps']} tokens, but have {lengths[0]} and {lengths[1]}")
        label, target = f"{name}, {title}, {precisions[0]}", Target(least=gpu_target if options.gpu else 1)
        note = (
            f"{lines:,} lines; {lengths[0]:.1f} against {lengths[1]:.1f} tokens an output; "
            f"CTranslate2 in {precisions[1]}, {theirs['workers']} × batches of {theirs['size']}"
        )
        return Result(label, _rate(ours), "tokens/s", "CTranslate2", _rate(theirs), target, note)

    agreement, *results = together(
        options,
        partial(_check_greedy, options, task | {"search": "greedy", "sentences": task["sentences"][:checked]}),
        partial(compare, "sample", f"Sample {SAMPLES}", SAMPLES, gpu_targets[0]),
        partial(compare, "beam", f"Beam {BEAM}", 1, gpu_targets[1]),
    )
    yield from (replace(result, note=f"{result.note}; {agreement}") for result in results)


def _each_at_its_best(options: Options, ours: dict[str, Any], theirs: dict[str, Any]) -> list[dict[str, Any]]:
    sides = partial(work, options, "decode_semaug", ours), partial(ctranslate2, options, theirs)
    return list(map(_best, together(options, *sides)))


def _in_turns(options: Options, ours: dict[str, Any], theirs: dict[str, Any]) -> list[dict[str, Any]]:
    """A pass of each side, with CTranslate2 at its best setting. Of several such pairs, that with the median ratio.

    A shared host's cores change their speed by half from one minute to the next, but seldom within a pair.
    """

    def pairs(layouts: list[tuple[int, list[int]]]) -> list[tuple[dict[str, Any], ...]]:
        turns = {"in_turns": True, "passes": sum(len(sizes) for _, sizes in layouts), "layouts": layouts}
        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(work, options, "decode_semaug", ours | turns)
            second = pool.submit(ctranslate2, options, theirs | turns)
        found = zip(first.result(), second.result(), strict=True)
        return sorted(found, key=lambda pair: _rate(pair[0]) / _rate(pair[1]))

    [(_, best), *_], passes = pairs(theirs["layouts"]), options.size(1, PASSES)
    return list(pairs([(best["workers"], [best["size"]] * passes)])[passes // 2])


def _layouts(options: Options, lines: int, cpu_sizes: tuple[int, ...]) -> list[tuple[int, list[int]]]:
    """Numbers of CTranslate2's workers, which share the threads, each with the batch sizes to try."""
    sizes = (256, 1_024, 4_096) if options.gpu else cpu_sizes
    counts = {1, min(2, options.threads) if options.gpu else options.threads}
    return [(count, sorted({min(size, max(1, lines // count)) for size in sizes})) for count in sorted(counts)]


def _check_greedy(options: Options, task: dict[str, Any]) -> str:
    ours, theirs = together(options, partial(work, options, "decode_semaug", task), partial(ctranslate2, options, task))
    # CTranslate2 has one length limit for all lines, and semaug one for each.
    limits = [len(sentence) + EXTRA_LENGTH for sentence in task["sentences"]]
    same = sum(one == other[:limit] for one, other, limit in zip(ours, theirs, limits, strict=True))
    summary = f"{same} of {len(ours)} greedy outputs agree"
    if same < AGREEMENT * len(ours):
        raise Failed(f"the converted model is another model: only {summary}")
    return summary


def _rate(trial: dict[str, Any]) -> float:
    return float(trial["tokens"] / trial["seconds"])


def _best(trials: list[dict[str, Any]]) -> dict[str, Any]:
    return max(trials, key=_rate)
