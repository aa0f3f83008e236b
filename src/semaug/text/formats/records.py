"""JSON and Parquet: `{"translation": {"en": ..., "de": ...}}` as Hugging Face has it, or the inner object alone."""

import codecs
import json
import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from semaug.errors import SemaugError
from semaug.text.formats.aligned import Segment, present
from semaug.text.formats.headers import Layout, find_layout
from semaug.text.formats.rows import HEAD
from semaug.text.formats.sides import Sides, report_left_out
from semaug.text.formats.tables import Column
from semaug.text.lines import MAX_UNIT_BYTES, File, check_length, open_bytes, read_chunks, read_lines

Record = tuple[str, object]  # where it stands, and its value

_SURROGATE = re.compile("[\ud800-\udfff]")


def json_records(path: File) -> Iterator[Record]:
    is_array = next(read_chunks(path), b"").removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    return _array(path) if is_array else _lines(path)


def _lines(path: File) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path), 1):
        try:
            if line.strip():
                yield f"{path}, line {number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            raise SemaugError(
                f"{path}, line {number}: not JSON ({getattr(error, 'msg', error)}). "
                "Put one object on a line, or all of them in one array."
            ) from None


def _array(path: File) -> Iterator[Record]:
    import ijson

    values = ijson.sendable_list()
    parser, number, held = ijson.items_coro(values, "item"), 0, 0
    try:
        for count, chunk in enumerate(read_chunks(path)):
            parser.send(chunk if count else chunk.removeprefix(codecs.BOM_UTF8))
            if (held := 0 if values else held + len(chunk)) > MAX_UNIT_BYTES:
                raise SemaugError(f"{path}, record {number + 1}: longer than {MAX_UNIT_BYTES:,} bytes")
            for value in values:
                yield f"{path}, record {(number := number + 1)}", value
            values.clear()
        parser.close()
    except (ijson.JSONError, ValueError) as error:
        cause = re.split(r"\n|\\n", str(error))[0].removeprefix("b'")
        raise SemaugError(f"{path}, record {number + len(values) + 1}: not JSON in UTF-8 ({cause})") from None


def parquet_records(path: File) -> Iterator[Record]:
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


def read_records(path: File, records: Iterator[Record], sides: Sides, columns: Sequence[Column]) -> Iterator[Segment]:
    objects = ((where, _fields(value, sides, where)) for where, value in records)
    head = list(islice(objects, HEAD))

    @lru_cache(64)
    def layout_of(keys: tuple[str, ...]) -> Layout | None:
        if columns:
            return _chosen(keys, columns)
        rows = [[record[key] for key in keys] for _, record in head if record.keys() == set(keys)]
        layout = find_layout(sides, keys, str(path), rows) or _only_text(keys, rows, sides)
        if layout and layout.presumed:
            sides.check_order(path, [[str(row[i] or "") for i in layout.places[:2]] for row in rows])
        return layout

    left_out: Counter[str] = Counter()
    any_read = False
    for where, record in chain(head, objects):
        if not (layout := layout_of(tuple(record))):
            lack = f"include {', '.join(map(str, columns))}" if columns else f"name {sides}. {sides.advice}"
            raise SemaugError(f"{where}: its keys ({', '.join(record)}) do not {lack}")
        values = list(record.values())
        if places := layout.arrange(values, sides, left_out):
            any_read = True
            source, *targets = (values[i] if isinstance(values[i], list) else [values[i]] for i in places)
            if len(source) != 1:
                raise SemaugError(f"{where}: expected one sentence in '{list(record)[places[0]]}', not {len(source)}")
            yield _text(source[0], where), present([_text(text, where) for text in chain(*targets)])
    report_left_out(path, sides, left_out, any_read)


def _fields(value: object, sides: Sides, where: str) -> dict[str, Any]:
    if isinstance(value, str) and not sides.source:
        return {"text": value}
    if not isinstance(value, dict):
        raise SemaugError(f"{where}: not a JSON object. Put one object on a line, or all of them in one array.")
    return value["translation"] if isinstance(value.get("translation"), dict) else value


def _chosen(keys: Sequence[str], columns: Sequence[Column]) -> Layout | None:
    places: dict[Column, int] = {name: i for i, key in enumerate(keys) for name in (i + 1, key.casefold())}
    wanted = [column.casefold() if isinstance(column, str) else column for column in columns]
    return Layout([places[column] for column in wanted]) if places.keys() >= set(wanted) else None


def _only_text(keys: Sequence[str], rows: list[list[object]], sides: Sides) -> Layout | None:
    """Of monolingual data: the one field that holds text, whatever its name, unless that is another language."""
    texts = [i for i in range(len(keys)) if any(isinstance(row[i], str) for row in rows)]
    if sides.source or len(texts) != 1 or ((other := sides.label(keys[texts[0]])) and other.name):
        return None
    return Layout(texts * 2)


def _text(value: object, where: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise SemaugError(f"{where}: expected a sentence in quotes, not {reprlib.repr(value)[:40]}")
    check_length(value, where)
    if _SURROGATE.search(value):
        raise SemaugError(f"{where}: a \\u escape is half of a character")
    return value.replace("\r\n", " ").replace("\n", " ")
