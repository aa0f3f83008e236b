"""Corpora, known by their content."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import SerializationInfo, SerializerFunctionWrapHandler, model_serializer
from xxhash import xxh3_128, xxh3_128_hexdigest

from semaug.errors import SemaugError
from semaug.experiment.settings import Section
from semaug.experiment.store import STORE
from semaug.files import read_json, write_json
from semaug.text.corpus import Corpus, Pair

READER_VERSION = 1  # raise it when the same files would be read as other pairs
SETTLED_SECONDS = 2  # a younger file could change again without its times showing it


class Dataset(Section):
    corpus: Corpus
    digest: str
    size: int  # pairs
    bytes: int

    @classmethod
    def scan(cls, corpus: Corpus) -> Self:
        """Read and check a corpus, unless it is unchanged since that was last done."""
        stats = [file.stat() for file in corpus.files()]
        identity = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in stats]
        name = xxh3_128_hexdigest(json.dumps([READER_VERSION, corpus.source, corpus.target, identity]).encode())
        memo: Path = STORE / "corpora" / f"{name}.json"
        if memo.exists():
            return cls(corpus=corpus, **read_json(memo))
        settled = all(time.time() - s.st_ctime > SETTLED_SECONDS for s in stats)
        content = _Content()
        for pair in corpus.pairs():
            content.add(pair)
        if not content.size:
            raise SemaugError(f"{corpus.files()[0]} has no sentences")
        dataset = cls(corpus=corpus, digest=content.digest, size=content.size, bytes=content.bytes)
        if settled:
            write_json(memo, dataset.model_dump(exclude={"corpus"}))
        return dataset

    def pairs(self) -> Iterator[Pair]:
        """The pairs that were scanned. If the files now hold others, the stream ends in an error."""
        content = _Content()
        for pair in self.corpus.pairs():
            content.add(pair)
            yield pair
        if content.digest != self.digest:
            raise SemaugError(f"{self.corpus.path} has changed since this run was planned. Start the run again.")

    @model_serializer(mode="wrap")
    def _keyed(self, whole: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return self.digest if info.context == "key" else whole(self)


class _Content:
    def __init__(self) -> None:
        self.size = self.bytes = 0
        self._hash = xxh3_128()

    def add(self, pair: Pair) -> None:
        text = f"{pair[0]}\n{pair[1]}\n".encode()
        self.size += 1
        self.bytes += len(text)
        self._hash.update(text)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()
