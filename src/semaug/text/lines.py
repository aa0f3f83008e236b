"""Lines of UTF-8 text. Only LF ends a line."""

import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, TypeVar

from xopen import xopen

from semaug.errors import SemaugError

T = TypeVar("T")
File = Path | zipfile.Path

MAX_LINE_BYTES = 1_000_000
MAX_UNIT_BYTES = 10_000_000  # of JSON or XML, which a parser holds until a record, unit or document ends
INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufeff]")


def decode_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Each line as it was written, less its line ending and any byte order mark."""
    lines = _decoded(stream, name)
    head = list(islice(lines, 1))
    if head and "\r" in head[0]:
        head += islice(lines, 1)
        if len(head) == 1:
            raise SemaugError(f"{name}: its lines end in CR alone, as on old Macs. Save it with LF or CRLF.")
    yield from chain(head, lines)


def _decoded(stream: IO[bytes], name: str) -> Iterator[str]:
    for number in count(1):
        try:
            raw = stream.readline(MAX_LINE_BYTES + 1)
        except Exception as error:  # each decompressor raises its own kinds
            raise SemaugError(f"{name}, line {number}: the file is damaged ({error})") from None
        if not raw:
            return
        if len(raw) > MAX_LINE_BYTES:
            raise SemaugError(
                f"{name}, line {number}: longer than {MAX_LINE_BYTES:,} bytes. "
                "Put one sentence on a line, ended by LF or CRLF."
            )
        try:
            line = raw.decode()
        except UnicodeDecodeError as error:
            raise SemaugError(
                f"{name}, line {number}: byte 0x{raw[error.start]:02x} is not UTF-8. Save the file as UTF-8."
            ) from None
        if "\0" in line:
            raise SemaugError(
                f"{name}, line {number}: a NUL byte, as in UTF-16 or binary data. Save the file as UTF-8."
            )
        yield line.rstrip("\r\n").removeprefix("\ufeff")


def open_bytes(path: File) -> IO[bytes]:
    """The bytes of a file, which may be compressed, or of a member of a zip."""
    try:
        return xopen(path, "rb", threads=0) if isinstance(path, Path) else path.open("rb")
    except (OSError, RuntimeError, zipfile.BadZipFile) as error:
        raise SemaugError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_lines(path: File) -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from decode_lines(stream, str(path))


def read_chunks(path: File, end: bytes) -> Iterator[bytes]:
    """A file in pieces that are cut after an `end`, so that no escape is split."""
    with open_bytes(path) as stream:
        try:
            held = b""
            while more := stream.read(1 << 16):
                held += more
                if cut := len(held) if len(held) > MAX_UNIT_BYTES else held.rfind(end) + 1:
                    yield held[:cut]
                    held = held[cut:]
            yield from filter(None, [held])
        except Exception as error:  # each decompressor raises its own kinds
            raise SemaugError(f"{path}: the file is damaged ({error})") from None


def check_length(text: str, where: str) -> None:
    if len(text) > MAX_LINE_BYTES:
        raise SemaugError(f"{where}: a segment is longer than {MAX_LINE_BYTES:,} characters")


def mismatch(one: File, lines: int, other: File, other_lines: int) -> SemaugError:
    return SemaugError(f"{one} has {lines:,} lines but {other} has {other_lines:,}. They must match line for line.")


def normalise(line: str) -> str:
    """The form in which models see text: NFC, single spaces, no control characters."""
    if not line.isprintable():
        line = INVISIBLE.sub("", line)
    return " ".join(unicodedata.normalize("NFC", line).split())


def blocks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while block := list(islice(iterator, size)):
        yield block
