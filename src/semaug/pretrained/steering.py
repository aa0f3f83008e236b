"""Finding the prefix and language codes that make a model translate in one direction."""

import difflib
import logging
from collections.abc import Collection
from typing import Any

from semaug.errors import SemaugError
from semaug.experiment.origins import Steering
from semaug.pretrained.checkpoint import Checkpoint
from semaug.text.languages import primary

log = logging.getLogger(__name__)

UNKNOWN = "src", "tgt"


class Direction(Steering):
    source: str = UNKNOWN[0]  # the language that the model is to read
    target: str = UNKNOWN[1]

    @property
    def known(self) -> bool:
        return (self.source, self.target) != UNKNOWN


def language_ids(tokenizer: Any) -> dict[str, int]:
    """The language codes of NLLB, M2M100 and mBART. Other tokenisers have none."""
    if not hasattr(tokenizer, "set_src_lang_special_tokens"):
        return {}
    if hasattr(tokenizer, "lang_code_to_id"):
        return dict(tokenizer.lang_code_to_id)
    return {token: i for token, i in tokenizer.get_added_vocab().items() if not token.startswith("<")}


def complete(checkpoint: Checkpoint, given: Direction) -> Direction:
    """Fill in what follows from the languages, and refuse what the model would silently get wrong.

    The result is the same when it is completed again. A Marian model's tag is its prefix.
    """
    name, tokenizer = checkpoint.name, checkpoint.tokenizer
    if codes := language_ids(tokenizer):
        return given.model_copy(
            update={
                "source_code": _code(name, "source_code", given.source_code, given.source, codes),
                "target_code": _code(name, "target_code", given.target_code, given.target, codes),
            }
        )
    if checkpoint.model.config.model_type == "marian":
        return _for_marian(checkpoint, given)
    if given.source_code or given.target_code:
        raise SemaugError(f"{name} has no language codes. It may take a prefix.")
    return given if given.prefix is not None else given.model_copy(update={"prefix": _task_prefix(checkpoint, given)})


def _code(name: str, key: str, given: str | None, language: str, codes: Collection[str]) -> str:
    if given is None:
        fitting = [code for code in codes if primary(code) == primary(language)]
        if len(fitting) == 1:
            return fitting[0]
    elif given in codes:
        return given
    problem = f"needs a {key}" if given is None else f"has no {key} '{given}'"
    wanted = given or language
    near = [code for code in sorted(codes) if code.startswith(wanted[:2])]
    near = near or difflib.get_close_matches(wanted, codes, n=5, cutoff=0)
    raise SemaugError(f"{name} {problem}. Among its {len(codes)} language codes are {', '.join(near[:8])}.")


def _task_prefix(checkpoint: Checkpoint, given: Direction) -> str:
    """T5's config lists the prefixes that it was trained with."""
    tasks = getattr(checkpoint.model.config, "task_specific_params", None) or {}
    prefixes = {task: s["prefix"] for task, s in tasks.items() if task.startswith("translation") and "prefix" in s}
    if prefix := prefixes.get(f"translation_{primary(given.source)}_to_{primary(given.target)}"):
        return str(prefix)
    known = f"{checkpoint.name} translates after a prefix ({', '.join(map(repr, prefixes.values()))})"
    if prefixes and given.known:
        raise SemaugError(f"{known}, and has none for {given.source} to {given.target}. Give a prefix, or ''.")
    if prefixes:
        log.warning(f"{known}, and none was given")
    return ""


def _for_marian(checkpoint: Checkpoint, given: Direction) -> Direction:
    name, tokenizer = checkpoint.name, checkpoint.tokenizer
    stated = tokenizer.source_lang, tokenizer.target_lang
    for verb, its, wanted in zip(("reads", "writes"), stated, (given.source, given.target), strict=True):
        # Longer names may be groups of languages, or the same language in another standard.
        if its and len(its) == len(primary(wanted)) == 2 and its != primary(wanted):
            raise SemaugError(f"{name} {verb} {its}, but here a model that {verb} {wanted} is needed")
    tags = [piece[2:-2] for piece in tokenizer.encoder if piece.startswith(">>") and piece.endswith("<<")]
    code = given.target_code if given.prefix is None else given.prefix.strip("<> ")
    if given.source_code or (code and not tags) or (given.prefix and given.target_code):
        raise SemaugError(f"{name} takes {'only a target_code' if tags else 'no prefix or language code'}")
    tag = f">>{_code(name, 'target_code', code, given.target, tags)}<<" if tags and code != "" else ""
    languages = {"source": given.source, "target": given.target}
    if not given.known and all(its and its.isalpha() for its in stated) and len(set(stated)) == 2:
        languages = dict(zip(languages, stated, strict=True))
    return Direction(prefix=tag, **languages)
