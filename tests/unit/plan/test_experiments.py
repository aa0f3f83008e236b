"""The bundled configs, each in miniature on stand-in files."""

import gzip
import lzma
from pathlib import Path

import pytest
from toys import ROOT, make, number_pairs, write_lines

from semaug.plan.plan import Plan
from semaug.settings.config import parse_config
from semaug.settings.loading import read_config
from semaug.settings.section import merged

MINIATURE = {
    "model": {"width": 16, "feed_forward": 16, "encoder_layers": 1, "decoder_layers": 1, "heads": 1},
    "subwords": {"merges": 60},
    "train": {"updates": 1, "batch_tokens": 64, "validate_every": 1},
    "finetune": {"updates": 1, "validate_every": 1},
    "decode": {"beam": 1},
    "seeds": 1,
    "device": "cpu",
    "precision": "float32",
}
PAPER = [
    *(["nist-zh-en"], ["wmt18-zh-en"], ["wmt14-en-fr", "tables/big"]),
    ["wmt16-en-de", "tables/mono", "tables/wmt16-mono"],
]
OTHERS = [
    *([path.stem] for path in (ROOT / "experiments").glob("*.yaml")),
    *(["multi30k", f"tables/{path.stem}"] for path in (ROOT / "experiments/tables").glob("*.yaml")),
    ["wmt16-en-de", "tables/big"],
]


def with_stand_ins(names):
    """The config of these files, with a few lines wherever it expects a corpus."""
    config = {}
    for name in names:
        config = merged(config, read_config(ROOT / f"experiments/{name}.yaml"))
    parsed, pairs = parse_config(config), iter(number_pairs(400))
    data = parsed.data
    for place in (*data.train, *data.valid, *data.test.values(), *data.extra_test.values()):
        files = (
            [place.source, *place.target]
            if place.source
            else [f"{place.path}.{parsed.source}", f"{place.path}.{parsed.target}"]
        )
        Path(files[0]).parent.mkdir(parents=True, exist_ok=True)
        corpus = [next(pairs) for _ in range(12 if place in data.train else 2)]
        for i, file in enumerate(files):
            write_lines(file, [pair[min(i, 1)] for pair in corpus])
    for file in data.mono:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        compress = lzma.compress if file.endswith(".xz") else gzip.compress
        Path(file).write_bytes(compress("".join(f"{next(pairs)[1]}\n" for _ in range(9)).encode()))
    return config


@pytest.mark.parametrize("names", sorted(OTHERS), ids="+".join)
def test_each_bundled_config_can_be_planned(here, names):
    config = with_stand_ins(names)
    config.pop("reverse", None)  # it would be looked up on the hub
    assert Plan(parse_config(config)).targets["all"]


@pytest.mark.parametrize("names", PAPER, ids="+".join)
def test_each_task_of_the_paper_runs_in_miniature(here, names):
    config = with_stand_ins(names)
    plan = make(merged(config, MINIATURE), "report")
    header, *rows = (plan.view["tables"] / "systems.tsv").read_text().splitlines()
    assert len(rows) == len(config["systems"])
    assert all(f"test.{test}.{config['metrics'][0]}" in header for test in config["data"]["test"])
