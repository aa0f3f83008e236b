"""JSON Lines: `{"translation": {"en": ..., "de": ...}}` as Hugging Face has it, or the inner object alone."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.headers import Languages
from semaug.text.lines import File, read_lines

_SURROGATE = re.compile("[\ud800-\udfff]")


def read_records(path: File, languages: Languages) -> Iterator[Segment]:
    find = lru_cache(64)(lambda keys: languages.find(keys, str(path)))
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise SemaugError(
                f"{where}: not JSON ({getattr(error, 'msg', error)}). Put one object on a line."
            ) from None
        if not isinstance(record, dict):
            raise SemaugError(f"{where}: not a JSON object. Put one object on a line.")
        if isinstance(record.get("translation"), dict):
            record = record["translation"]
        if not (places := find(tuple(record))):
            raise SemaugError(
                f"{where}: its keys ({', '.join(record)}) do not name '{languages.source}' and '{languages.target}'"
            )
        values = list(record.values())
        source, *targets = (values[i] for i in places)
        references = [text for target in targets for text in (target if isinstance(target, list) else [target])]
        yield _text(source, where), present([_text(text, where) for text in references])


def _text(value: object, where: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise SemaugError(f"{where}: expected a sentence in quotes, not {json.dumps(value)[:40]}")
    if _SURROGATE.search(value):
        raise SemaugError(f"{where}: a \\u escape is half of a character")
    return value.replace("\r\n", " ").replace("\n", " ")
