"""Plain text, one file a side, line for line."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from semaug.text.lines import File, mismatch, read_lines

Segment = tuple[str, list[str]]  # a source and its references

_IWSLT_TAG = re.compile(r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)\b")


def present(references: list[str]) -> list[str]:
    """The references that are not blank, or else the first."""
    return references if len(references) < 2 else [line for line in references if line.strip()] or references[:1]


def read_aligned(files: Sequence[File]) -> Iterator[Segment]:
    """The lines of a source file with those of its references, less what IWSLT's `train.tags` say about talks."""
    streams = list(map(read_lines, files))
    tagged = files[0].name.startswith("train.tags.")
    for done, row in enumerate(zip_longest(*streams)):
        if None in row:
            counts = [done + (line is not None) + sum(1 for _ in rest) for line, rest in zip(row, streams, strict=True)]
            odd = next(i for i, count in enumerate(counts) if count != counts[0])
            raise mismatch(files[0], counts[0], files[odd], counts[odd])
        if not (tagged and all(map(_IWSLT_TAG.match, row))):
            yield row[0], present(list(row[1:]))
