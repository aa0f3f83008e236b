"""How much noise cleaning finds, how many sound pairs it loses, and what that is worth in BLEU.

    python -m benchmarks.cleaning WORK --corpus multi30k/train --source en --target de --foreign italian.txt --bleu

A fifth of the pairs are replaced by six kinds of noise in equal parts. The validation and test sets are other pairs
of the corpus, and stay sound. With `--noise 0` it shows what a clean corpus loses, and with `--rules` it trains
nothing.
"""

import argparse
import csv
import gzip
import os
import random
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from semaug.plan.plan import Plan
from semaug.plan.recipe import Recipes
from semaug.runner.build import build
from semaug.settings.config import parse_config
from semaug.store.records import record
from semaug.text.corpus import Corpus, Pair
from semaug.text.dropped import TABLE
from semaug.text.lines import read_lines
from semaug.text.noise import CAUSES

KINDS = ("misaligned", "wrong_language", "swapped", "mojibake", "markup", "numbers")
RULES = dict.fromkeys((*CAUSES, "untranslated", "wrong_script"), True)
MARKUP = ("<p>{}</p>", "{}<br />", '<a href="/index.php?id=7">{}</a>', "{}&nbsp;&raquo;", '<span class="x"></span> {}')
HELD_OUT = {"valid": 200, "test": 1_000}


def spoilt(kind: str, pair: Pair, other: Pair, foreign: str, rng: random.Random) -> Pair:
    """The pair with noise of this kind, on a side that is drawn at random."""
    sides, side = list(pair), rng.randrange(2)
    match kind:
        case "misaligned":
            sides[side] = other[side]
        case "wrong_language":
            sides[side] = " ".join(foreign.split()[: max(len(line.split()) for line in pair)])
        case "swapped":
            sides.reverse()
        case "mojibake":  # which ASCII survives, so such a pair gets typographic quotes first
            sides = [f"“{line}”" for line in pair] if "".join(pair).isascii() else sides
            sides = [line.encode().decode("cp1252", "replace") for line in sides]
        case "markup":
            sides[side] = rng.choice(MARKUP).format(pair[side])
        case "numbers":
            sides = [f"{line} ({number})" for line, number in zip(pair, rng.sample(range(2, 2030), 2), strict=True)]
    return sides[0], sides[1]


def write_corpora(options: argparse.Namespace) -> list[str]:
    """Write the held-out sets and the corpus, sound and noisy. Returns each pair's kind."""
    rng, codes = random.Random(options.seed), (options.source, options.target)
    pairs = list(dict.fromkeys(Corpus(options.corpus, *codes).pairs()))
    rng.shuffle(pairs)
    rest, foreign = iter(pairs), [line for line in islice(read_lines(options.foreign), 20_000) if len(line) > 30]
    corpora = {name: list(islice(rest, size)) for name, size in (HELD_OUT | {"sound": options.pairs}).items()}
    kinds, noisy = ["sound"] * len(corpora["sound"]), list(corpora["sound"])
    for i, kind in zip(rng.sample(range(len(noisy)), round(options.noise * len(noisy))), cycle(KINDS)):
        kinds[i], noisy[i] = kind, spoilt(kind, noisy[i], rng.choice(corpora["sound"]), rng.choice(foreign), rng)
    options.work.mkdir(parents=True, exist_ok=True)
    for name, corpus in (corpora | {"noisy": noisy}).items():
        for side, code in enumerate(codes):
            (options.work / f"{name}.{code}").write_bytes("".join(f"{pair[side]}\n" for pair in corpus).encode())
    return kinds


def config_of(options: argparse.Namespace, train: str, clean: dict[str, bool]) -> dict[str, Any]:
    return {
        "source": options.source,
        "target": options.target,
        "data": {"train": train, "valid": "valid", "test": "test"},
        "clean": clean,
        "subwords": {"merges": 2_000},
        "model": {"preset": "demo"},
        "train": {"updates": options.updates, "validate_every": options.updates},
        "systems": [{"name": "plain", "steps": {"model": {"train": {}}}}],
    }


def make(plan: Plan, artefact: Path) -> Path:
    if not artefact.exists():
        for parent in plan.jobs[artefact].inputs:
            make(plan, parent)
        plan.jobs[artefact].save()
        build(artefact, threads=1)
    return artefact


def dropped_lines(config: dict[str, Any]) -> dict[int, str]:
    plan = Plan(parse_config(config))
    recipes = Recipes(plan.config, plan.jobs)
    branch = recipes.branch(plan.config.systems[0])
    with gzip.open(make(plan, branch.corpora.listing(recipes.aligned(branch))) / TABLE, "rt", encoding="utf-8") as file:
        return {int(row["line"]): row["cause"] for row in csv.DictReader(file, delimiter="\t")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a working folder, in which a second run trains nothing again")
    for name in ("corpus", "source", "target"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--foreign", type=Path, required=True, help="lines in a third language")
    parser.add_argument("--pairs", type=int, default=6_000)
    parser.add_argument("--noise", type=float, default=0.2)
    parser.add_argument("--updates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1, help="of the noise")
    parser.add_argument("--rules", action="store_true", help="leave clean.misaligned off")
    parser.add_argument("--bleu", action="store_true", help="train on the sound, the noisy and the cleaned corpus")
    options = parser.parse_args()
    kinds, clean = write_corpora(options), RULES | {"misaligned": not options.rules}
    os.chdir(options.work)

    dropped = dropped_lines(config_of(options, "noisy", clean))
    # Pairs that share a side with a held-out set go whatever they are, and count for neither.
    fates = [(kind, dropped.get(line)) for line, kind in enumerate(kinds, 1) if dropped.get(line) != "overlap"]
    print("| Kind | Pairs | Dropped | As |\n|---|---|---|---|")
    for title, members in {**{kind: [kind] for kind in KINDS}, "all noise": KINDS, "sound": ["sound"]}.items():
        if causes := Counter(cause for kind, cause in fates if kind in members):
            named = ", ".join(f"{count} {cause}" for cause, count in causes.most_common() if cause)
            print(f"| {title} | {causes.total():,} | {1 - causes[None] / causes.total():.1%} | {named} |", flush=True)
    runs = {"sound": ("sound", {}), "noisy": ("noisy", {}), "cleaned": ("noisy", clean)} if options.bleu else {}
    for title, settings in runs.items():
        plan = Plan(parse_config(config_of(options, *settings)))
        print(f"BLEU, {title}: {record(make(plan, plan.runs[0].evaluated['test'])).results['bleu']:.1f}", flush=True)


if __name__ == "__main__":
    main()
