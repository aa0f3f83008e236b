"""Records in JSON or Parquet: Hugging Face's `{"translation": {"en": ..., "de": ...}}`, or the inner object alone."""

import codecs
import json
import re
import reprlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.fields import HEAD, Layout, Sides
from semaug.text.lines import MAX_UNIT_BYTES, File, check_length, open_bytes, read_chunks, read_lines

Record = tuple[str, object]  # where it stands, and its value

_SHAPE = "Put one object on a line, or all of them in one array."
# ijson would make a `?` of half a surrogate pair, so it is given the noncharacter U+FDD0 instead.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.I)
_HALF = re.compile("[\ud800-\udfff\ufdd0]")


def read_records(path: File, is_parquet: bool, sides: Sides) -> Iterator[Segment]:
    is_array = next(read_chunks(path, b'"'), b"").removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    reader = _parquet if is_parquet else _array if is_array else _lines
    records = ((where, _fields(value, sides, where)) for where, value in reader(path))
    head = list(islice(records, HEAD))

    @lru_cache(64)
    def layout_of(keys: tuple[str, ...]) -> Layout | None:
        rows = [[record[key] for key in keys] for _, record in head if record.keys() == set(keys)]
        if layout := sides.by_columns(keys) if sides.columns else sides.by_names(keys, str(path), rows):
            sides.check_order(path, layout, rows)
        return layout

    for where, record in chain(head, records):
        if not (layout := layout_of(tuple(record))):
            wanted = ", ".join(map(str, sides.columns)) or sides
            raise SemaugError(f"{where}: its keys ({', '.join(record)}) do not name {wanted}. {sides.advice}")
        if values := sides.pick(layout, list(record.values())):
            source, *targets = (value if isinstance(value, list) else [value] for value in values)
            source = source[0] if len(source) == 1 else source
            yield _text(source, where), present([_text(text, where) for text in chain(*targets)])


def _lines(path: File) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path), 1):
        try:
            if line.strip():
                yield f"{path}, line {number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            raise SemaugError(f"{path}, line {number}: not JSON ({getattr(error, 'msg', error)}). {_SHAPE}") from None


def _array(path: File) -> Iterator[Record]:
    import ijson

    values = ijson.sendable_list()
    parser, number, held = ijson.items_coro(values, "item"), 0, 0
    try:
        for chunk in read_chunks(path, b'"'):
            parser.send(_ESCAPE.sub(lambda e: rb"\ufdd0" if e[1] else e[0], chunk.removeprefix(codecs.BOM_UTF8)))
            if (held := 0 if values else held + len(chunk)) > MAX_UNIT_BYTES:
                raise SemaugError(f"{path}, record {number + 1}: longer than {MAX_UNIT_BYTES:,} bytes")
            for value in values:
                yield f"{path}, record {(number := number + 1)}", value
            values.clear()
        parser.close()
    except (ijson.JSONError, ValueError) as error:
        cause = re.split(r"\n|\\n", str(error))[0].removeprefix("b'")
        raise SemaugError(f"{path}, record {number + len(values) + 1}: not JSON in UTF-8 ({cause})") from None


def _parquet(path: File) -> Iterator[Record]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise SemaugError(f"{path}: Parquet needs `pip install 'semaug[parquet]'`") from None
    with open_bytes(path) as stream:
        try:
            batches = pyarrow.parquet.ParquetFile(stream).iter_batches(1024, use_threads=False)
            rows = chain.from_iterable(batch.to_pylist(maps_as_pydicts="strict") for batch in batches)
            yield from ((f"{path}, row {number}", row) for number, row in enumerate(rows, 1))
        except (pyarrow.ArrowException, OSError, KeyError, ValueError) as error:
            raise SemaugError(f"{path}: cannot be read as Parquet ({error})") from None


def _fields(value: object, sides: Sides, where: str) -> dict[str, Any]:
    if isinstance(value, str) and not sides.source:
        return {"text": value}
    if not isinstance(value, dict):
        raise SemaugError(f"{where}: not a JSON object. {_SHAPE}")
    return value["translation"] if isinstance(value.get("translation"), dict) else value


def _text(value: object, where: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise SemaugError(f"{where}: expected a sentence in quotes, not {reprlib.repr(value)[:40]}")
    if _HALF.search(value):
        raise SemaugError(f"{where}: a \\u escape is half of a character")
    check_length(value, where)
    return value.replace("\r\n", " ").replace("\n", " ")
