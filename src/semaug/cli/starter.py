"""`semaug init`: a first config, sized to its corpus."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from semaug.errors import SemaugError
from semaug.settings.config import parse_config
from semaug.settings.corpora import Cleaning, Location
from semaug.settings.loading import CONFIG
from semaug.settings.presets import PRESETS
from semaug.settings.section import validated
from semaug.text.cleaning import Screen
from semaug.text.conventions import Conventions
from semaug.text.corpus import Corpus, Pair
from semaug.text.languages import language
from semaug.text.survey import Survey, apart

HELD_OUT = Path("held-out")
MOST_HELD_OUT = 2_000  # pairs in each set, which is otherwise a twentieth of the corpus
SUBWORDS_A_WORD = 1.4  # with punctuation
MOSES_SCRIPTS = {"Latn", "Cyrl", "Grek"}


class Size(NamedTuple):
    words: float  # on a side, at most
    preset: str
    dropout: float
    epochs: int


SIZES = (
    Size(70_000, "demo", 0.15, 60),
    Size(250_000, "demo", 0.15, 30),
    Size(700_000, "tiny", 0.3, 90),
    Size(2_500_000, "tiny", 0.15, 50),
    Size(20_000_000, "small", 0.3, 45),
    Size(math.inf, "base", 0.1, 20),
)
FEWEST_UPDATES, MOST_UPDATES = 1_500, 300_000

TEMPLATE = """\
# For {pairs:,} pairs, with about {words:,} words a side. docs/configuration.md and docs/data.md list every key.
source: {source}
target: {target}
data:
{data}
clean: {{untranslated: true, wrong_script: {wrong_script}}}  # beside the usual filters

subwords: {{method: {method}, merges: {merges}}}
model: {{preset: {preset}, dropout: {dropout}}}
train: {{updates: {updates}}}  # from scratch; it stops sooner if validation BLEU stops rising
finetune: {{updates: {further}}}  # the further updates that each system gets
# start: {{model: owner/name}}  # fine-tune this instead, at a lower rate than the preset's: docs/pretrained.md

hbar: 2.5  # draw a word where the entropy reaches this many nats; or a list
samples: 3  # synthetic sources for each target; or a list
systems: [baseline, syn, scn]
seeds: [1]
"""

Given = dict[str, list[dict[str, Any]]]  # the corpora of train, valid and test, as a config has them


def sized(words: int) -> dict[str, Any]:
    size = next(size for size in SIZES if words <= size.words)
    updates = size.epochs * words * SUBWORDS_A_WORD / PRESETS[size.preset].batch_tokens
    updates = _rounded(min(max(updates, FEWEST_UPDATES), MOST_UPDATES))
    merges = _rounded(min(6 * math.sqrt(words), PRESETS["base"].merges))
    return {
        "preset": size.preset,
        "dropout": size.dropout,
        "merges": merges,
        "updates": updates,
        "further": updates // 2,
    }


def _rounded(number: float) -> int:
    return int(float(f"{number:.2g}"))


def method(*codes: str) -> str:
    served = (one.chinese or set(one.scripts) <= MOSES_SCRIPTS for one in map(language, codes))
    return "bpe" if all(served) else "sentencepiece"


def write_starter(source: str, target: str, given: Given, fetched: Callable[[Corpus], Corpus]) -> str:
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
    clean = Cleaning(untranslated=True, wrong_script=not misfiled)
    screen = Screen(source, target, clean.limit // 2, clean.max_ratio, clean.causes, Conventions(tokenized=True))
    held_out = _hold_out(survey, screen, others, missing)

    choices = sized(survey.words) | {"method": method(source, target), "wrong_script": _yaml(not misfiled)}
    choices |= {"source": _yaml(source), "target": _yaml(target)}
    text = TEMPLATE.format(pairs=survey.pairs, words=_rounded(survey.words), data=_data(given, survey), **choices)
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
    notes += [f"Held out {len(pairs):,} as {HELD_OUT / key}." for key, pairs in held_out.items()]
    if choices["method"] == "sentencepiece" and not find_spec("sentencepiece"):
        notes.append("These languages need SentencePiece: pip install 'semaug[sentencepiece]'")
    return "\n".join([*notes, f"Wrote {CONFIG}. `semaug status` estimates the work; `semaug run --cores all` does it."])


def _hold_out(survey: Survey, screen: Screen, others: list[Pair], keys: list[str]) -> dict[str, list[Pair]]:
    size = min(MOST_HELD_OUT, survey.pairs // 20)
    sound = [pair for pair, line in zip(survey.sample, screen(survey.sample).lines, strict=True) if line[:1] == b"\t"]
    candidates = list(apart(sound, others))
    size = min(size, len(candidates) // 4)
    if keys and not size:
        raise SemaugError("--train has too few distinct, sound pairs to hold any out. Give --valid and --test.")
    rest = iter(candidates)
    return {key: list(islice(rest, size)) for key in keys}


def _data(given: Given, survey: Survey) -> str:
    lines = []
    for key, places in given.items():
        short = [place if len(place) > 1 else place["path"] for place in places] or [str(HELD_OUT / key)]
        note = "" if places else "  # taken from train, where cleaning removes it"
        lines.append(f"{key}: {_yaml(short if len(short) > 1 else short[0])}{note}")
    if survey.is_tokenized():
        lines.append("tokenized: true  # its full stops stand apart, so its words are left as they are")
    return "\n".join(f"  {line}" for line in lines)


def _yaml(value: object) -> str:
    """On one line, and quoted where YAML would read something else, as it does `no`."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=math.inf).strip()[1:-1]
