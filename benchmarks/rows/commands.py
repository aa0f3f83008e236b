"""The wall time of the commands that users type, start-up included."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.corpora import model_and_lines
from benchmarks.experiments import Experiment
from benchmarks.options import ROOT, Options
from benchmarks.processes import NOWHERE, run, script
from benchmarks.table import Failed, Result, Skipped, Target
from semaug.files import read_json
from semaug.store.paths import STORE

SAMPLES = 3


def wall_times(options: Options) -> Iterator[Result]:
    """--help, a dry run, and with --model and --text: translate, sample and score"""
    folder, semaug = Path(tempfile.mkdtemp(dir=options.scratch)), script("semaug")

    def typical(*command: object, stdin: Path = NOWHERE) -> float:
        return median(run(options, command, folder, stdin) for _ in range(options.size(1, 5)))

    yield Result("`semaug --help`", typical(semaug, "--help"), "s", target=Target(most=0.3))
    yield Result("`semaug run -n`, the demo", typical(semaug, "run", "-n"), "s", target=Target(most=3))
    yield Result("`semaug status`, the demo", typical(semaug, "status"), "s")
    importing = typical(sys.executable, "-c", "import torch")
    yield Result("`import torch`", importing, "s")

    model, lines = model_and_lines(options, options.size(100, 20_000))
    using = ["--model", model, "--device", options.device]
    one, many = _write(folder / "one", lines[:1]), _write(folder / "many", lines)
    seconds = typical(semaug, "translate", *using, stdin=one)
    title = "`semaug translate`, one line, beyond `import torch`"
    yield Result(title, seconds - importing, "s", target=Target(most=1), note=f"{seconds:.2f} s in all")

    def large(name: str, *arguments: object) -> Result:
        seconds = run(options, [semaug, name, *arguments], folder, many, folder / name)
        return Result(
            f"`semaug {name}`, {len(lines):,} lines", seconds, "s", note=f"{len(lines) / seconds:,.0f} lines/s"
        )

    yield large("translate", *using)
    yield large("sample", *using, "--samples", SAMPLES)
    samples = (folder / "sample").read_bytes().decode().split("\n")[:-1]
    if len(samples) != SAMPLES * len(lines):
        raise Failed(f"{len(lines):,} lines gave {len(samples):,} samples")
    reference = _write(folder / "reference", samples[::SAMPLES])  # only the time matters
    yield large("score", "--hyp", "translate", "--ref", reference, "--lang", read_json(model / "model.json")["target"])


def neighbour(options: Options) -> Iterator[Result]:
    """a training job of the demo, and `semaug sample`, beside one busy process and alone (CPU only)"""
    if options.gpu:
        raise Skipped("needs --device cpu")
    demo, updates = ROOT / "resources/demo", options.size(2, 150)
    settings = {
        "model": {"preset": "demo"},
        "train": {"updates": updates, "validate_every": updates},
        "systems": ["syn"],
    }
    experiment = Experiment(options, ("en", "de"), demo / "train", demo / "valid", settings)
    experiment.run("prepare")
    artefact, folder, semaug = experiment.planned("trained", "reverse"), experiment.folder, script("semaug")
    text = _write(folder / "text", (demo / "more.de").read_text("utf-8").splitlines()[: options.size(8, 4_000)])

    def times() -> list[float]:
        for made in (folder / artefact, folder / STORE / "spares"):
            shutil.rmtree(made, ignore_errors=True)
        train = [semaug, "build", artefact, "--threads", options.threads, "--log", "log"]
        sample = [semaug, "sample", "--model", artefact / "model", "--device", "cpu"]
        return [run(options, command, folder, text) for command in (train, sample)]

    alone = times()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside = times()
        finally:
            busy.kill()
    for name, slow, quick in zip(("A training job", "`semaug sample`"), beside, alone, strict=True):
        yield Result(f"{name}, beside a busy process", slow, "s", "alone", quick, Target(most=2.5))


def _write(file: Path, lines: list[str]) -> Path:
    file.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return file
