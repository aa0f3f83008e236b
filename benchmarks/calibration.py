"""How often the verdict's test calls runs different, over every way to choose them from many seeds.

    snakemake --cores all --configfile benchmarks/calibration-trained.yaml
    python -m benchmarks.calibration results/calibration-trained --ref resources/demo/test.de --lang de

Each system is compared with itself, and with each other system, which must share its starting points.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev

from semaug.evaluation.metrics import METRICS
from semaug.evaluation.scores import scored
from semaug.evaluation.significance import Bootstrap, bootstrap, compare
from semaug.text.lines import read_lines

Seeds = tuple[int, ...]
Runs = dict[int, Bootstrap]  # by seed


def read(folder: Path, test: str, reference: Path, language: str, metric: str) -> dict[str, Runs]:
    """By system. The first seed has no number in its folder's name, and is 0 here."""
    references, systems = [list(read_lines(reference))], defaultdict[str, Runs](dict)
    for path in sorted(folder.glob(f"translations/*/{test}.txt")):
        name, seed = re.fullmatch(r"(.+?)(?:-seed(\d+))?", path.parent.name).groups("0")
        statistics = scored(list(read_lines(path)), references, language, [metric]).statistics[metric]
        systems[name][int(seed)] = bootstrap(statistics, metric)
    return systems


def choices(seeds: list[int], count: int, paired: bool) -> Iterator[tuple[Seeds, Seeds]]:
    """The same seeds for both systems, or else none in common."""
    for ours in combinations(seeds, count):
        others = [seed for seed in seeds if seed not in ours]
        yield from ((ours, theirs) for theirs in ([ours] if paired else combinations(others, count)))


def called(system: Runs, rival: Runs, count: int, paired: bool) -> str:
    found = [
        compare([system[seed] for seed in ours], [rival[seed] for seed in theirs], paired).significant
        for ours, theirs in choices(sorted(system.keys() & rival.keys()), count, paired)
        if system is not rival or ours < theirs
    ]
    return f"{fmean(found):.1%} of {len(found):,}" if found else "too few seeds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the results of an experiment with six seeds or more")
    parser.add_argument("--ref", type=Path, required=True, help="the test set's reference")
    parser.add_argument("--lang", required=True)
    parser.add_argument("--test", default="test", help="the test set's name")
    parser.add_argument("--metric", default="bleu", choices=METRICS)
    parser.add_argument("--gain", type=float, help="shift the scores of each pair of systems to this mean gain")
    options = parser.parse_args()
    systems = read(options.folder, options.test, options.ref, options.lang, options.metric)
    if min(map(len, systems.values()), default=0) < 2:
        parser.error(f"{options.folder} has no translations of '{options.test}' by several seeds of each system")

    scores = {name: [run.score for run in runs.values()] for name, runs in systems.items()}
    for name, values in scores.items():
        print(f"{name}: {fmean(values):.2f} ± {stdev(values):.2f} over {len(values)} seeds")
    print("\n| System | Rival | Gain | Starting points | Different, 2 seeds | 3 seeds |\n|---|---|---|---|---|---|")
    cases = [(name, name, False) for name in systems if options.gain is None]
    cases += [(name, rival, paired) for name, rival in combinations(systems, 2) for paired in (True, False)]
    for name, rival, paired in cases:
        gain = fmean(scores[name]) - fmean(scores[rival])
        system = systems[name]
        if options.gain is not None:
            system = {seed: run._replace(score=run.score + options.gain - gain) for seed, run in system.items()}
            gain = options.gain
        rates = " | ".join(called(system, systems[rival], count, paired) for count in (2, 3))
        print(f"| {name} | {rival} | {gain:+.2f} | {'shared' if paired else 'separate'} | {rates} |")


if __name__ == "__main__":
    main()
