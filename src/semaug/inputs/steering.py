"""Finding the prefix, language codes or prompt that make a model translate in one direction."""

import difflib
import logging
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from langcodes.data_dicts import MACROLANGUAGES
from langcodes.registry_parser import parse_registry

from semaug.errors import SemaugError
from semaug.inputs.cards import CODED, Card, tags_in
from semaug.inputs.model_files import OURS
from semaug.settings.pretrained import Steering
from semaug.text.languages import UNNAMED, Language, Match, from_code, from_name

log = logging.getLogger(__name__)

UNKNOWN = "src", "tgt"
CHAT_PROMPT = (  # the answer is begun for the model, or it may spend its one line on a preamble
    "Translate this {source} text into {target}. Reply with the translation only.\n\n"
    "{text}{answer}{target} translation:"
)
PLAIN_PROMPT = "A text in {source}, and its translation into {target}.\n{source}: {text}\n{target}:"


class Direction(Steering):
    source: str = UNKNOWN[0]  # the language that the model is to read
    target: str = UNKNOWN[1]

    @property
    def known(self) -> bool:
        return (self.source, self.target) != UNKNOWN


def steer(name: str, card: Card, given: Steering, advice: str = "", /, **languages: str) -> Direction:
    """Fill in what follows from the `source` and `target` that are needed, and refuse what would silently go wrong.

    A model's tag becomes its prefix. An imported model keeps its direction unless it is steered anew.
    `advice` ends the refusal of a model of other languages.
    """
    if card.family == OURS:
        if given.options:
            raise SemaugError(f"{name} is a semaug model, which takes no {next(iter(given.options))}")
        return _expect(name, Direction(source=card.languages[0], target=card.languages[1]), languages, advice)
    if card.imported and not given.options:
        return _expect(name, Direction(**card.imported), languages, advice)
    kept = _kept(card, given)
    wanted = Direction(**kept | languages | given.options)
    for verb, stated, needed in zip(("reads", "writes"), card.languages, (wanted.source, wanted.target), strict=False):
        if not _may_be(stated, needed):
            raise SemaugError(f"{name} {verb} {stated}, but here a model that {verb} {needed} is needed{advice}")
    if card.causal:
        return _for_language_model(name, card, wanted)
    if wanted.prompt:
        raise SemaugError(f"{name} is no decoder-only language model, so it takes no prompt")
    if card.codes:
        source = _code(name, "source_code", wanted.source_code, wanted.source, card.codes)
        target = _code(name, "target_code", wanted.target_code, wanted.target, card.codes)
        return wanted.model_copy(update={"source_code": source, "target_code": target})
    if card.family == "marian":
        return _for_marian(name, card, wanted)
    if card.tags:
        return _for_madlad(name, card, wanted)
    if wanted.source_code or wanted.target_code:
        raise SemaugError(f"{name} has no language codes. It may take a prefix.")
    return wanted.model_copy(update={"prefix": _task_prefix(name, card.tasks, wanted)})


def can_steer(card: Card) -> bool:
    """Whether the card is enough. Some tokenisers keep their language codes in transformers, and not in a file."""
    return card.family not in CODED or bool(card.codes)


def is_language(stated: str, needed: str) -> bool:
    return _fit(stated, needed) >= Match.RELATED


def is_opposite(card: Card, source: str, target: str) -> bool:
    """Whether it states the direction from `target` to `source`."""
    stated = [(one.subtag if (one := from_code(code)) else code) for code in (*card.languages, target, source)]
    return stated[:2] == stated[2:] and stated[0] != stated[1]


def own_languages(card: Card, source: str, target: str) -> list[str]:
    """Those that it states. Where it states a group or none, it may know the one that is needed."""
    sides = zip(card.languages or ["", ""], (source, target), strict=True)
    return [stated if card.family == OURS or _single(stated) else needed for stated, needed in sides]


def prompt_of(name: str, direction: Direction) -> str:
    """A language model's prompt, with the names of its languages filled in."""

    def named(match: re.Match[str]) -> str:
        given: str | None = getattr(direction, f"{match[1]}_code")
        if given and not _as_code(given):
            return given
        found = from_code(given or getattr(direction, match[1]))
        if not found or not found.name:
            raise SemaugError(f"{name} needs a {match[1]}_code for its prompt: a language's code or English name")
        return found.name if found.bare else f"{found.name} ({found.code})"

    return re.sub(r"\{(source|target)\}", named, direction.prompt or "")


def _as_code(given: str) -> Language | None:
    """A name has a capital: Ga is not the code of Irish."""
    return from_code(given) if given[:1].islower() else None


def _for_language_model(name: str, card: Card, given: Direction) -> Direction:
    if given.prefix is not None:
        raise SemaugError(f"{name} is a decoder-only language model, which takes a prompt and no prefix")
    update = {"prompt": given.prompt or (CHAT_PROMPT if card.chat else PLAIN_PROMPT)}
    for side, unknown in zip(("source", "target"), UNKNOWN, strict=True):
        code, needed = getattr(given, f"{side}_code") or "", getattr(given, side)
        if found := _as_code(code) or from_name(code):
            if not (_may_be(found.code, needed) or _may_be(needed, found.code)):
                raise SemaugError(f"the {side}_code of {name} is {code}, but here that language is {needed}")
            update[side] = found.code if needed == unknown else needed
    prompt_of(name, direction := given.model_copy(update=update))
    return direction


def _kept(card: Card, given: Steering) -> dict[str, Any]:
    """What still holds of an import's direction: a prefix may change either language, and a code its own."""
    changed = {side for side in ("source", "target") if given.options.keys() & {"prefix", f"{side}_code"}}
    return {key: value for key, value in card.imported.items() if key not in changed and not card.tags}


def _expect(name: str, direction: Direction, languages: dict[str, str], advice: str) -> Direction:
    """`direction`, in the spelling of `languages`."""
    for side, needed in languages.items():
        if not is_language(getattr(direction, side), needed):
            raise SemaugError(
                f"{name} translates {direction.source} to {direction.target}, "
                f"but here a model from {languages['source']} to {languages['target']} is needed{advice}"
            )
    return direction.model_copy(update=languages)


def _fit(code: str, language: str) -> Match:
    return wanted.match(code) if (wanted := from_code(language)) else Match(Match.EXACT * (code == language))


def _may_be(stated: str, needed: str) -> bool:
    """Whether a model for `stated` may know `needed`. A group, such as gmw or ROMANCE, may hold any language."""
    theirs, ours = _single(stated), _single(needed)
    return not theirs or not ours or theirs.subtag == ours.subtag or _holds(theirs, ours)


def _single(code: str) -> Language | None:
    found = from_code(code)
    return found if found and found.subtag != UNNAMED and found.subtag not in _groups() else None


@cache
def _groups() -> set[str]:
    entries = parse_registry()  # type: ignore[no-untyped-call]
    return {entry["Subtag"] for entry in entries if entry.get("Scope") in ("collection", "special")}


def _holds(whole: Language, part: Language) -> bool:
    """Whether `whole` is the macrolanguage of `part`, as Chinese is of Cantonese."""
    macro = from_code(MACROLANGUAGES.get(part.subtag, ""))
    return macro is not None and macro.subtag == whole.subtag != part.subtag


def _best(language: str, codes: Collection[str]) -> list[str]:
    """The codes that suit a language best. Of equals, those spelt as it is, and then those that state a script."""
    mbart = "en_XX" in codes  # whose regions mean nothing: its Arabic is ar_AR

    def rank(code: str) -> tuple[Match, bool, bool]:
        first, *rest = re.split("[-_]", code)
        return _fit(first if mbart else code, language), first == re.split("[-_]", language.lower())[0], bool(rest)

    top = max(map(rank, codes))
    return [code for code in codes if rank(code) == top and top[0]]


def _code(name: str, key: str, given: str | None, language: str, codes: Collection[str]) -> str:
    ours, best = _single(language), _best(language, codes)
    if given is None and len(best) == 1:
        return best[0]
    if given and given in codes:
        theirs = _single(given)
        if not ours or not theirs or given in best or ours.match(theirs) or _holds(ours, theirs):
            return given
        if best:
            raise SemaugError(f"{name} has {' or '.join(best)} for {language}, but its {key} is given as {given}")
        log.warning(f"{name} has no code for {language}, so {given} stands in for it")
        return given
    problem = f"needs a {key}" if given is None else f"has no {key} '{given}'"
    members = [code for code in codes if ours and (one := _single(code)) and _holds(ours, one)]
    if fitting := best or _best(given or "", codes) or members:
        raise SemaugError(f"{name} {problem}. Did you mean {' or '.join(fitting)}?")
    if ours:
        problem += f": none of its codes is for {language}"
    shown = difflib.get_close_matches(given, codes) if given else []
    listed = ", ".join(shown or sorted(codes)[:8])
    raise SemaugError(f"{name} {problem}. Among its {len(codes)} language codes are {listed}.")


def _task_prefix(name: str, tasks: dict[str, str], given: Direction) -> str:
    """T5's config lists the prefixes that it was trained with."""
    directions = {prefix: task.removeprefix("translation_").partition("_to_") for task, prefix in tasks.items()}
    fitting = [p for p, (s, _, t) in directions.items() if _fit(s, given.source) and _fit(t, given.target)]
    if given.prefix is not None:
        for prefix, (source, _, target) in directions.items():
            fits = _may_be(source, given.source) and _may_be(target, given.target)
            if given.prefix and prefix.strip() == given.prefix.strip() and not fits:
                raise SemaugError(
                    f"{name} translates {source} to {target} after {prefix!r}, "
                    f"but here a model from {given.source} to {given.target} is needed"
                )
        return given.prefix
    if fitting:
        return fitting[0]
    known = f"{name} translates after a prefix ({', '.join(map(repr, directions))})"
    if tasks and given.known:
        raise SemaugError(f"{known}, and has none for {given.source} to {given.target}. Give a prefix, or ''.")
    if tasks:
        log.warning(f"{known}, and none was given")
    return ""


def _for_madlad(name: str, card: Card, given: Direction) -> Direction:
    if given.source_code or (given.prefix is not None and given.target_code):
        raise SemaugError(f"{name} takes either a target_code or a prefix, and no source_code")
    prefix = given.prefix
    for code in tags_in(prefix or "", card.tag):
        _code(name, "tag", code, given.target, card.tags)
    if prefix is None:
        prefix = card.tag.format(_code(name, "target_code", given.target_code, given.target, card.tags)) + " "
    return Direction(source=given.source, target=given.target, prefix=prefix)


def _for_marian(name: str, card: Card, given: Direction) -> Direction:
    tags, stated = card.tags, card.languages
    code = given.target_code if given.prefix is None else given.prefix.strip("<> ")
    if given.source_code or (code and not tags) or (given.prefix and given.target_code):
        raise SemaugError(f"{name} takes {'only a target_code' if tags else 'no prefix or language code'}")
    tag = card.tag.format(_code(name, "target_code", code, given.target, tags)) if tags and code != "" else ""
    languages = {"source": given.source, "target": given.target}
    if not given.known and all(map(str.isalpha, stated)) and len(set(stated)) == 2:
        languages = dict(zip(languages, stated, strict=True))
    return Direction(prefix=tag, **languages)
