"""`semaug init`: a first config, sized to its corpus."""

import math
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from semaug.cli.fetching import fetched
from semaug.errors import SemaugError
from semaug.plan.inventory import Inventory
from semaug.plan.plan import Plan
from semaug.runner.status import left_to_do
from semaug.settings.config import parse_config
from semaug.settings.corpora import Cleaning, Location
from semaug.settings.loading import CONFIG, read_config
from semaug.settings.presets import PRESETS
from semaug.settings.section import validated
from semaug.text.cleaning import Screen
from semaug.text.conventions import Conventions
from semaug.text.corpus import Corpus, Monolingual, Pair
from semaug.text.identification import mostly_swapped
from semaug.text.languages import language
from semaug.text.noise import CAUSES, SAMPLE, Noise
from semaug.text.survey import Survey, apart

HELD_OUT = Path("held-out")
MOST_HELD_OUT = 2_000  # pairs in each set, which is otherwise a twentieth of the corpus
MOSES_SCRIPTS = {"Latn", "Cyrl", "Grek"}


class Size(NamedTuple):
    """A model for corpora up to a size. Its training grows with the square root of the corpus."""

    words: float  # on a side, at most
    preset: str
    updates: int  # for a million words


ON_A_CPU = (Size(math.inf, "demo", 5_000),)
ON_A_GPU = (
    Size(100_000, "demo", 8_000),
    Size(5_000_000, "compact", 5_000),
    Size(20_000_000, "small", 20_000),
    Size(math.inf, "base", 15_000),
)
FEWEST_UPDATES, MOST_UPDATES = 600, 300_000
WORDS_TO_JUDGE = 20_000  # on a side; from fewer, a model learns too little to find misaligned pairs
MONO_WORTH = 1 / 3  # of a monolingual word, against a parallel one

TEMPLATE = """\
# For {pairs:,} pairs, with about {words:,} words a side, on a {hardware}. docs/configuration.md lists every key.
source: {source}
target: {target}
data:
{data}
clean:  # beside the usual rules. cleaning/dropped.tsv.gz will list what they drop
{clean}

subwords: {{method: {method}, merges: {merges}}}
model: {{preset: {preset}}}
train: {{updates: {updates}}}  # every step of a recipe is a multiple of this
finetune: {{updates: {further}}}  # the baseline's further updates

hbar: 2.5  # draw a word where the entropy reaches this many nats; or a list
samples: 3  # synthetic sentences for each line; or a list
systems: [baseline, {recipe}]  # docs/method.md has more, such as the paper's scn
seeds: [1]  # three tell a gain from noise
"""

Given = dict[str, list[dict[str, Any]]]  # the corpora of train, valid and test, as a config has them


def sized(words: int, mono_words: int, gpu: bool) -> dict[str, Any]:
    size = next(size for size in (ON_A_GPU if gpu else ON_A_CPU) if words <= size.words)
    updates = size.updates * math.sqrt((words + MONO_WORTH * mono_words) / 1e6)
    updates = _rounded(min(max(updates, FEWEST_UPDATES), MOST_UPDATES))
    merges = _rounded(min(12 * math.sqrt(words), PRESETS[size.preset].merges * (1 if gpu else 2)))
    # A student's consistency doubles the time of an update, and pays once there is time to fit the data.
    patient = "{name: semaug, steps: {student: {train: {consistency: 2.5}}}}"
    return {
        "hardware": "GPU" if gpu else "CPU",
        "preset": size.preset,
        "merges": merges,
        "updates": updates,
        "further": updates // 4,
        "recipe": patient if gpu else "semaug",
    }


def _rounded(number: float) -> int:
    return int(float(f"{number:.2g}"))


def method(*codes: str) -> str:
    served = (one.chinese or set(one.scripts) <= MOSES_SCRIPTS for one in map(language, codes))
    return "bpe" if all(served) else "sentencepiece"


def write_starter(source: str, target: str, given: Given, mono: list[str], gpu: bool) -> str:
    """Write the config, and the sets that it holds out. Returns what to tell the user."""
    parse_config({"source": source, "target": target, "data": {"train": given["train"], "valid": "-", "test": "-"}})
    missing = [key for key in ("valid", "test") if not given[key]]
    files = {key: [HELD_OUT / f"{key}.{code}" for code in (source, target)] for key in missing}
    if taken := [path for path in chain([CONFIG], *files.values()) if path.exists() or path.is_symlink()]:
        raise SemaugError(f"{taken[0]} exists already, and is left as it is")

    def read(key: str) -> list[Corpus]:
        return [fetched(validated(Location, place).corpus(source, target)) for place in given[key]]

    segments = chain.from_iterable(corpus.segments() for corpus in read("valid") + read("test"))
    others = [(text, reference) for text, references in segments for reference in references or [""]]
    survey = Survey.of(chain.from_iterable(corpus.pairs() for corpus in read("train")))
    if not survey.pairs:
        raise SemaugError("--train has no pair with text on both sides")
    misfiled = [code for side, code in enumerate((source, target)) if survey.is_misfiled(side, code)]
    if mostly_swapped(survey.sample[:SAMPLE], source, target):
        raise SemaugError(
            f"the sides of --train are swapped: its '{source}' side reads as '{target}', and the other way round. "
            "Exchange its files, or give --columns in the other order."
        )
    switches, screen, findings = _cleaning(survey, source, target, not misfiled)
    held_out = _hold_out(survey, screen, others, missing)

    texts = chain.from_iterable(fetched(Monolingual(path, target)).segments() for path in mono)
    mono_words = sum(len(line.split()) if language(target).spaced else len(line) // 2 for _, [line] in texts)
    choices = sized(survey.words, mono_words, gpu) | {
        "method": method(source, target),
        "clean": "\n".join(f"  {cause}: {_yaml(on)}" for cause, on in switches.items()),
    }
    choices |= {"source": _yaml(source), "target": _yaml(target)}
    text = TEMPLATE.format(pairs=survey.pairs, words=_rounded(survey.words), data=_data(given, mono, survey), **choices)
    for key, pairs in held_out.items():
        HELD_OUT.mkdir(exist_ok=True)
        for file, lines in zip(files[key], zip(*pairs, strict=True), strict=True):
            file.write_bytes("".join(f"{line}\n" for line in lines).encode())
    with CONFIG.open("x", encoding="utf-8") as config:
        config.write(text)

    example = min(survey.sample[:5], key=lambda pair: abs(len(pair[0]) - 40))
    notes = [
        f"Read {survey.pairs:,} pairs, such as",
        f"  {source}: {example[0]!r:.200}",
        f"  {target}: {example[1]!r:.200}",
    ]
    notes += [f"Much of the '{code}' side is in another script. Are the sides swapped?" for code in misfiled]
    notes += findings
    notes += [f"Held out {len(pairs):,} as {HELD_OUT / key}." for key, pairs in held_out.items()]
    if choices["method"] == "sentencepiece" and not find_spec("sentencepiece"):
        notes.append("These languages need SentencePiece: pip install 'semaug[sentencepiece]'")
    if not mono:
        notes.append(f"More text in '{target}', given with --mono, is what helps most where pairs are few.")
    plan = Plan(parse_config(read_config(CONFIG)))
    work = left_to_do(plan, Inventory(plan), gpu)
    return "\n".join([*notes, f"Wrote {CONFIG}. {work}", "`semaug run --cores all` does them."])


def _cleaning(survey: Survey, source: str, target: str, scripts: bool) -> tuple[dict[str, bool], Screen, list[str]]:
    """The switches that suit the corpus, a screen for the pairs to hold out, and what to tell of them."""
    sample, codes, tokenized = survey.sample[:SAMPLE], (source, target), survey.is_tokenized()
    noise = Noise.fitted(CAUSES, codes, sample, len(sample), tokenized)
    # What most pairs have is the corpus's nature, unless it is damage.
    natures = {"markup": "have markup", "wrong_language": "read as other languages", "numbers": "differ in numbers"}
    usual = [
        cause
        for cause in natures
        for alone in [replace(noise, causes=[cause])]
        if 2 * sum(bool(alone.in_form(pair) or alone.in_content(pair)) for pair in sample) > len(sample)
    ]
    switches = {cause: cause not in usual for cause in CAUSES} | {"untranslated": True, "wrong_script": scripts}
    clean = validated(Cleaning, switches)
    noise = replace(noise, causes=clean.causes)
    screen = Screen(*codes, clean.limit // 2, clean.max_ratio, clean.causes, Conventions(tokenized=True), noise=noise)
    notes = [f"Most pairs {natures[cause]}, so clean.{cause} is off. Is that meant?" for cause in usual]
    found = Counter(cause for cause in screen(sample).causes if cause in switches)
    if found:
        shares = ", ".join(f"{count / len(sample):.1%} {cause}" for cause, count in found.most_common())
        notes.append(f"Noise in a sample, which cleaning will drop: {shares}.")
    return switches | {"misaligned": survey.words >= WORDS_TO_JUDGE}, screen, notes


def _hold_out(survey: Survey, screen: Screen, others: list[Pair], keys: list[str]) -> dict[str, list[Pair]]:
    size = min(MOST_HELD_OUT, survey.pairs // 20)
    sound = [pair for pair, line in zip(survey.sample, screen(survey.sample).lines, strict=True) if line[:1] == b"\t"]
    candidates = list(apart(sound, others))
    size = min(size, len(candidates) // 4)
    if keys and not size:
        raise SemaugError("--train has too few distinct, sound pairs to hold any out. Give --valid and --test.")
    rest = iter(candidates)
    return {key: list(islice(rest, size)) for key in keys}


def _data(given: Given, mono: list[str], survey: Survey) -> str:
    lines = []
    for key, places in given.items():
        short = [place if len(place) > 1 else place["path"] for place in places] or [str(HELD_OUT / key)]
        note = "" if places else "  # taken from train, where cleaning removes it"
        lines.append(f"{key}: {_yaml(short if len(short) > 1 else short[0])}{note}")
    if mono:
        lines.append(f"mono: {_yaml(mono if len(mono) > 1 else mono[0])}")
    if survey.is_tokenized():
        lines.append("tokenized: true  # its full stops stand apart, so its words are left as they are")
    return "\n".join(f"  {line}" for line in lines)


def _yaml(value: object) -> str:
    """On one line, and quoted where YAML would read something else, as it does `no`."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=math.inf).strip()[1:-1]
