"""Small corpora, networks and runs that tests share."""

import json
import os
import random
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml

from semaug.data.packing import pack
from semaug.data.ragged import Groups, Ragged
from semaug.models.architecture import Architecture
from semaug.models.transformer import Transformer
from semaug.plan.plan import Plan
from semaug.runner.build import build
from semaug.runner.migration import migrated
from semaug.settings.config import parse_config
from semaug.store.spares import drop_spare
from semaug.text.codec import SPECIALS, Codec, count_pieces, vocabulary
from semaug.text.lines import normalise
from semaug.text.subwords import learn_codes
from semaug.text.tokenizers import tokenizer

ROOT = Path(__file__).parents[2]
ENGLISH = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
GERMAN = "eins zwei drei vier fünf sechs sieben acht neun zehn".split()  # noqa: SIM905
NO_TEXT = Codec("en", "", [])  # for a model that is given only ids


def real_data(name):
    """A corpus that may not be bundled, from the folder in SEMAUG_DATA."""
    if "SEMAUG_DATA" not in os.environ:
        pytest.skip(f"needs {name} in the folder SEMAUG_DATA")
    return Path(os.environ["SEMAUG_DATA"]) / name


def write_lines(path, lines):
    Path(path).write_bytes("".join(f"{line}\n" for line in lines).encode())


def write_corpus(prefix, pairs, languages=("en", "de")):
    for side, language in enumerate(languages):
        write_lines(f"{prefix}.{language}", [pair[side] for pair in pairs])


def number_pairs(count, seed=0):
    """The toy task: translate each number word, and reverse their order."""
    rng = random.Random(seed)
    rows = dict.fromkeys(tuple(rng.sample(range(10), rng.randint(3, 6))) for _ in range(2 * count))
    return [
        (" ".join(ENGLISH[i] for i in row) + ".", " ".join(GERMAN[i] for i in reversed(row)) + ".")
        for row in list(rows)[:count]
    ]


def toy_config(folder, pairs=400, **overrides):
    """Write the toy corpus into `folder`, and return a config that trains on it for an instant."""
    corpus = number_pairs(pairs + 60)
    for name, part in {"valid": corpus[:30], "test": corpus[30:60], "train": corpus[60:]}.items():
        write_corpus(folder / name, part)
    return {
        "name": "toy",
        "source": "en",
        "target": "de",
        "data": {"train": "train", "valid": "valid", "test": {"held": "test"}},
        "subwords": {"merges": 200},
        "model": {"preset": "demo", "width": 32, "feed_forward": 64, "encoder_layers": 1, "decoder_layers": 1},
        "train": {"updates": 8, "batch_tokens": 256, "validate_every": 4},
        "finetune": {"updates": 4, "validate_every": 2},
        "device": "cpu",
        "precision": "float32",
    } | overrides


def write_config(folder, config, name="config.yaml"):
    (folder / name).write_text(yaml.safe_dump(config))


def plan_of(config):
    return migrated(Plan(parse_config(config)))


def build_artefact(plan, path, gpus=0):
    """Build an artefact and what it lacks, in this process and the current folder, without Snakemake."""
    if not path.exists():
        for parent in plan.jobs[path].inputs:
            build_artefact(plan, parent, gpus)
        plan.jobs[path].save()
        if (script := ROOT / f"workflow/scripts/{path.parent.name}.py").exists():
            params = SimpleNamespace(command=["snakemake", "--cores", "1"])
            runpy.run_path(script, {"snakemake": SimpleNamespace(output=[path], params=params)})
        else:
            build(path, torch.get_num_threads(), gpus)


def make(config, target, gpus=0):
    plan = plan_of(config)
    for path in plan.targets[target]:
        build_artefact(plan, path, gpus)
    return plan


def forget(artefact):
    shutil.rmtree(artefact)
    drop_spare(artefact)


def semaug(folder, *arguments, stdin=b"", check=True, program=(sys.executable, "-m", "semaug"), env=None):
    command = [*map(str, program), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, env=os.environ | (env or {}))
    done.out, done.err = done.stdout.decode(), done.stderr.decode()
    if check:
        assert done.returncode == 0, done.out + done.err
    return done


def jobs_of(folder, *arguments):
    """How many jobs of each rule a run would start, leaving out the target that only refreshes the view."""
    done = semaug(folder, "run", "--dry-run", "--cores", "1", *arguments)
    rules = Counter(re.findall(r"^(?:local)?rule (\w+):", done.out + done.err, re.MULTILINE))
    assert rules.pop("all") == 1
    return dict(rules)


def results(artefact):
    return json.loads((artefact / "artefact.json").read_text())["results"]


def learn_codec(language, lines, merges=30):
    words = Counter(word for line in lines for word in tokenizer(language).split(normalise(line)))
    codes = learn_codes(words, merges)
    return Codec(language, codes, vocabulary(count_pieces(words, codes)))


def network(scn=False, types=100, dropout=0.0, seed=0):
    torch.manual_seed(seed)
    shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 16, "feed_forward": 32, "heads": 2, "dropout": dropout}
    architecture = Architecture(**shape, source_types=types, target_types=types, shared_embeddings=True, scn=scn)
    return Transformer(architecture).initialise().eval()


def sentences(lengths, types=100, seed=0):
    rng = np.random.default_rng(seed)
    return Ragged.of([rng.integers(SPECIALS, types, length).tolist() for length in lengths])


def packed(count, sides, seed=0, width=32):
    lengths = np.random.default_rng(seed).integers(1, 12, (sides, count))
    return pack([sentences(side, seed=seed + i) for i, side in enumerate(lengths)], width)


def documented(heading, language):
    """The first example in this language under a heading of docs/extending.md."""
    section = (ROOT / "docs/extending.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(f"```{language}\n(.*?)```", section, re.DOTALL)[1]


def groups(sentences, size):
    return Groups(sentences, np.arange(0, len(sentences), size), np.full(len(sentences) // size, size))


def stored(folder, pattern):
    """The artefacts of a working folder whose paths in the store match."""
    return sorted((folder / "results/store").glob(pattern))
