"""What the command line asks for."""

import argparse
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Options:
    rows: tuple[str, ...]
    device: str
    threads: int
    precision: str | None
    multi30k: Path | None
    europarl: Path | None
    model: Path | None
    text: Path | None
    seconds: float | None
    lines: int | None
    pairs: int | None
    quick: bool
    peers: Path
    json: Path
    scratch: Path

    @property
    def gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def at_once(self) -> bool:
        """Whether sides warm up together. A CPU has too few cores for that to save time."""
        return self.gpu or self.quick

    def size(self, quick: int, cpu: int, gpu: int | None = None) -> int:
        return quick if self.quick else gpu if self.gpu and gpu else cpu


def parse(rows: Collection[str], gpu_rows: Collection[str], description: str, scratch: Path) -> Options:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="the rows to run (default: all; on a GPU, those marked *)")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--threads", type=_count, default=len(os.sched_getaffinity(0)), help="for every side (default: all cores)")
    add("--precision", choices=["float32", "bfloat16"], help="of training (default: each that the device is good at)")
    add("--data", type=_path, metavar="DIR", help="holds the folders multi30k and europarl-it-en-tok")
    add("--multi30k", type=_path, metavar="DIR", help="holds the corpora train and valid, in en and de")
    add("--europarl", type=_path, metavar="DIR", help="holds the corpora train and valid, in it and en")
    add(
        "--model",
        type=_path,
        metavar="DIR",
        help="a model folder without an SCN (on a GPU, one is trained if none is given)",
    )
    add("--text", type=_path, metavar="FILE", help="raw lines in that model's source language")
    add("--seconds", type=float, help="the least time for which each trainer is measured, after its warm-up")
    add("--lines", type=_count, help="how many lines the decoding and commands rows read")
    add("--pairs", type=_count, help="the size of the text row's corpus, and of the scale rows' smaller one")
    add("--quick", action="store_true", help="tiny sizes, which show that a row works and measure nothing")
    add(
        "--peers",
        type=_path,
        metavar="DIR",
        default=ROOT / "results/peers",
        help="Eole and Sockeye, installed if missing",
    )
    add("--json", type=_path, metavar="FILE", default=ROOT / "results/benchmarks.json", help="where results are saved")
    given = vars(parser.parse_args())
    if unknown := [row for row in given["rows"] if row not in rows]:
        parser.error(f"there is no row '{unknown[0]}'. Choose from {', '.join(rows)}.")
    if data := given.pop("data"):
        if not data.is_dir():
            parser.error(f"--data: {data} is not a folder")
        for key, name in (("multi30k", "multi30k"), ("europarl", "europarl-it-en-tok")):
            if given[key] is None and (data / name).is_dir():
                given[key] = data / name
    return Options(
        **given
        | {"rows": tuple(given["rows"] or (gpu_rows if given["device"] == "cuda" else rows)), "scratch": scratch}
    )


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
