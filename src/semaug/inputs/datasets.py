"""Corpora, known by their content."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer
from xxhash import xxh3_128, xxh3_128_hexdigest

from semaug.errors import SemaugError
from semaug.settings.section import Section
from semaug.store.memos import Facts, remembered
from semaug.store.records import whole_record
from semaug.text.corpus import Corpus, Monolingual, Pair, first_reference, has_form
from semaug.text.formats.aligned import Segment

READER_VERSION = 4  # raise it when the same files would be read as other pairs
LINES_VERSION = 3  # the same for plain lines alone, so that a download of them keeps its key when other readers change
TEST_SET = "test"  # the prefix of a test set's files in its artefact
AWAITED = "awaited"  # the digest of a corpus that a rule has still to write
GUESS: dict[str, Any] = {"size": 100_000, "bytes": 20_000_000}  # for a file that is not downloaded yet


class Dataset(Section):
    corpus: Corpus | Monolingual
    digest: str
    size: int  # pairs. Of a download it may be a guess, good only for estimates: see `counted`
    bytes: int
    downloads: list[Path] = Field(default=[])  # the artefacts that hold its files

    @classmethod
    def scan(cls, corpus: Corpus | Monolingual) -> Self:
        """Read and check a corpus, unless it is unchanged since that was last done."""

        def read() -> Facts:
            content = _Content()
            for segment in corpus.segments():
                content.add(segment)
            if not content.size:
                raise SemaugError(f"{corpus.files()[0]} has no sentences")
            return {"digest": content.digest, "size": content.size, "bytes": content.bytes}

        return cls(corpus=corpus, **remembered("corpora", _reading(corpus, READER_VERSION), corpus.files(), read))

    @classmethod
    def downloaded(cls, corpus: Corpus | Monolingual, downloads: list[Path]) -> Self:
        """It is known by its checksums, which name the `downloads`, so its key is the same before they exist."""
        sizes = cls.scan(corpus).model_dump(include=set(GUESS)) if all(map(whole_record, downloads)) else GUESS
        reading = _reading(corpus, LINES_VERSION if _is_lines(corpus) else READER_VERSION)
        digest = xxh3_128_hexdigest(json.dumps([reading, [path.name for path in downloads]]).encode())
        return cls.model_validate({"corpus": corpus, "digest": digest, "downloads": downloads} | sizes)

    def counted(self) -> int:
        """The exact size. A stage may ask, since by then every download is there."""
        return self.scan(self.corpus).size if self.downloads else self.size

    def pairs(self) -> Iterator[Pair]:
        return map(first_reference, self.segments())

    def segments(self) -> Iterator[Segment]:
        """Each source with its references, as they were scanned. If the files now hold others, it ends in an error."""
        content = _Content()
        for segment in self.corpus.segments():
            content.add(segment)
            yield segment
        if content.digest != self.digest and not self.downloads:
            raise SemaugError(f"{self.corpus.path} has changed since this run was planned. Start the run again.")

    @model_serializer(mode="wrap")
    def _keyed(self, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return self.digest if info.context == "key" else whole(self)


def _reading(corpus: Corpus | Monolingual, version: int) -> object:
    """All that decides, beside the files, what is read from them."""
    if isinstance(corpus, Corpus):
        return version, (corpus.source, corpus.target, corpus.columns)
    return version, None if version == LINES_VERSION else corpus.language


def _is_lines(corpus: Corpus | Monolingual) -> bool:
    """Whether a download is plain lines, which must be told from its name before it is there."""
    name = Path(corpus.path).name
    if isinstance(corpus, Monolingual):
        return not (corpus.language and has_form(name))
    return name == TEST_SET or name.endswith(".txt.zip") or (bool(corpus.targets) and not has_form(name))


class _Content:
    def __init__(self) -> None:
        self.size = self.bytes = 0
        self._hash = xxh3_128()

    def add(self, segment: Segment) -> None:
        source, references = segment
        # No text has the byte 0xff, so it can say that there is not exactly one reference.
        count = b"" if len(references) == 1 else b"\xff%d\n" % len(references)
        text = count + "\n".join((source, *references, "")).encode()
        self.size += 1
        self.bytes += len(text)
        self._hash.update(text)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()
