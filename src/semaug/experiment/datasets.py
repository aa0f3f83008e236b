"""Corpora, known by their content."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer
from xxhash import xxh3_128, xxh3_128_hexdigest

from semaug.errors import SemaugError
from semaug.experiment.settings import Section
from semaug.experiment.store import STORE, whole_record
from semaug.files import read_json, write_json
from semaug.text.corpus import Corpus, Monolingual, Pair, Segment, first_reference

READER_VERSION = 2  # raise it when the same files would be read as other pairs
SETTLED_SECONDS = 2  # a younger file could change again without its times showing it
GUESS = {"size": 100_000, "bytes": 20_000_000}  # for a file that is not downloaded yet


class Dataset(Section):
    corpus: Corpus | Monolingual
    digest: str
    size: int  # pairs. Of a download it may be a guess, good only for estimates: see `counted`
    bytes: int
    downloads: list[Path] = Field(default=[])  # the artefacts that hold its files

    @classmethod
    def scan(cls, corpus: Corpus | Monolingual) -> Self:
        """Read and check a corpus, unless it is unchanged since that was last done."""
        stats = [file.stat() for file in corpus.files()]
        identity = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in stats]
        memo: Path = STORE / "corpora" / f"{_hash(corpus, identity)}.json"
        if memo.exists():
            return cls(corpus=corpus, **read_json(memo))
        settled = all(time.time() - s.st_ctime > SETTLED_SECONDS for s in stats)
        content = _Content()
        for segment in corpus.segments():
            content.add(segment)
        if not content.size:
            raise SemaugError(f"{corpus.files()[0]} has no sentences")
        dataset = cls(corpus=corpus, digest=content.digest, size=content.size, bytes=content.bytes)
        if settled:
            write_json(memo, dataset.model_dump(exclude={"corpus", "downloads"}))
        return dataset

    @classmethod
    def downloaded(cls, corpus: Corpus | Monolingual, downloads: list[Path]) -> Self:
        """It is known by its checksums, which name the `downloads`, so its key is the same before they exist."""
        sizes = cls.scan(corpus).model_dump(include=set(GUESS)) if all(map(whole_record, downloads)) else GUESS
        return cls.model_validate(
            {"corpus": corpus, "digest": _hash(corpus, [path.name for path in downloads]), "downloads": downloads}
            | sizes
        )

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


def _hash(corpus: Corpus | Monolingual, files: object) -> str:
    how = (corpus.source, corpus.target, corpus.columns) if isinstance(corpus, Corpus) else None
    return xxh3_128_hexdigest(json.dumps([READER_VERSION, how, files]).encode())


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
