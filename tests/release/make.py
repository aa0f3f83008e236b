"""The script that wrote 0.2.0.tar.xz. It runs against that release only:

PYTHONPATH=OLD/src:OLD/tests python tests/release/make.py      (OLD is a checkout of 1974669)
"""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from unittest.mock import patch

from toys import make, number_pairs, semaug, toy_config, write_config, write_lines

ARCHIVE = Path(__file__).resolve().with_name("0.2.0.tar.xz")
SYSTEMS = [
    "baseline",
    "syn",
    "scn",
    "tagged",
    "rdrop",
    {"name": "both", "base": "syn", "directions": "both", "data": {"mono": []}},
    "sdec",
    {"name": "lstm", "base": "sent", "model": {"kind": "lstm", "heads": 1, "embedding_width": 8}},
]

with tempfile.TemporaryDirectory() as name:
    os.chdir(folder := Path(name))
    config = toy_config(folder, 300, systems=SYSTEMS, synthesis={"block": 128}, decode={"beam": 2}, hbar=1.5)
    config["data"]["mono"] = "mono.de"
    config["model"] |= {"width": 16, "feed_forward": 16, "heads": 2, "latent_size": 4}
    config["train"] = {"updates": 60, "batch_tokens": 256, "validate_every": 20, "lr": 0.02, "average": 2}
    config["finetune"] = {"updates": 10, "validate_every": 5}
    write_lines("mono.de", [target for _, target in number_pairs(100, seed=7)])
    write_config(folder, config)
    semaug(folder, "run", "--cores", "1")

    # A training that was stopped after its first update, and how it ends when it goes on.
    stopped = config | {"name": "stopped", "systems": [{"name": "agreeing", "base": "syn", "agreement": 2}]}
    write_config(folder, stopped, "stopped.yaml")
    with patch("semaug.stages.train.deadline", lambda: 0), patch("semaug.stages.build.requeue", lambda: None):
        [model] = make(stopped, "train").targets["train"]
    shutil.copytree("results/store/work", "work")
    make(stopped, "train")
    shutil.move(model, "resumed")
    shutil.rmtree("results/store/work")
    shutil.move("work", "results/store/work")

    for part in ("cache", "corpora", "locks", "logs", "spares", "tensorboard"):
        shutil.rmtree(Path("results/store", part), ignore_errors=True)
    for part in Path(".snakemake").iterdir():
        if part.name != "metadata":
            shutil.rmtree(part)
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        archive.add(".")
