"""Lists of ids of uneven length, as two flat arrays that can be mapped from disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Ints = NDArray[np.integer[Any]]


def append_array(path: Path, array: NDArray[Any]) -> None:
    with path.open("ab") as file:
        file.write(np.ascontiguousarray(array).data)


def map_array(path: Path, dtype: DTypeLike) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.empty(0, dtype)


def ranks(lengths: Ints) -> Ints:
    """0, 1, ..., n - 1 for each n in `lengths`, end to end."""
    starts: Ints = np.repeat(lengths.cumsum() - lengths, lengths)
    return np.arange(len(starts)) - starts


@dataclass(frozen=True)
class Ragged:
    """Sentence i is `ids[offsets[i]:offsets[i + 1]]`, without EOS."""

    ids: Ints  # int32, the bytes of text, or a number for each step
    offsets: Ints  # int64

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]], dtype: DTypeLike = np.int32) -> Self:
        offsets = np.cumsum([0, *map(len, sentences)], dtype=np.int64)
        return cls(np.fromiter(chain.from_iterable(sentences), dtype, offsets[-1]), offsets)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        offsets = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
        return cls(np.concatenate([part.ids for part in parts]), offsets)

    @classmethod
    def open(cls, prefix: Path, dtype: DTypeLike = "<i4") -> Self:
        return cls(map_array(Path(f"{prefix}.ids"), dtype), map_array(Path(f"{prefix}.offsets"), "<i8"))

    def append_to(self, prefix: Path) -> None:
        ids, offsets = Path(f"{prefix}.ids"), Path(f"{prefix}.offsets")
        if ids.exists():
            append_array(offsets, self.offsets[1:] + ids.stat().st_size // self.ids.itemsize)
        else:
            append_array(offsets, self.offsets)
        append_array(ids, self.ids)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, indices: Ints, limit: int | None = None) -> Self:
        """These sentences, each cut to `limit` ids."""
        starts = self.offsets[indices]
        lengths = self.offsets[indices + 1] - starts
        if limit is not None:
            lengths = lengths.clip(max=limit)
        ids = self.ids[np.repeat(starts, lengths) + ranks(lengths)]
        return type(self)(ids, np.concatenate([[0], lengths.cumsum()]))

    def span(self, start: int, stop: int) -> Self:
        """These sentences, without a copy of their ids."""
        offsets = self.offsets[start : stop + 1]
        return (
            self if stop - start == len(self) else type(self)(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
        )

    def prefixed(self, token: int) -> Self:
        return type(self)(np.insert(self.ids, self.offsets[:-1], token), self.offsets + np.arange(len(self.offsets)))

    def equals(self, other: Self) -> NDArray[np.bool_]:
        """Whether each sentence is the same as the other's in its place."""
        same: NDArray[np.bool_] = self.lengths == other.lengths
        ours, theirs = (one.take(np.flatnonzero(same)) for one in (self, other))
        same[same] = np.diff(np.append(0, np.cumsum(ours.ids != theirs.ids))[ours.offsets]) == 0
        return same

    def joined(self, counts: Ints) -> Self:
        """One sentence for each run of so many."""
        return type(self)(self.ids, self.offsets[np.append(0, counts.cumsum())])

    def __add__(self, other: Self) -> Self:
        return self.concatenate([self, other])

    def tolist(self) -> list[list[Any]]:
        ids, offsets = self.ids.tolist(), self.offsets.tolist()
        return [ids[start:end] for start, end in pairwise(offsets)]


@dataclass(frozen=True)
class Groups:
    """Runs of sentences: group i is `sizes[i]` of them from `starts[i]` on."""

    sentences: Ragged
    starts: Ints
    sizes: Ints

    def take(self, indices: Ints) -> "Groups":
        """These groups, without a copy of their ids. An index of -1 gives an empty one."""
        return Groups(self.sentences, self.starts[indices], self.sizes[indices] * (indices >= 0))

    def __add__(self, other: "Groups") -> "Groups":
        """Each group with the members of the other's."""
        sizes = np.stack([self.sizes, other.sizes], 1)
        starts = np.stack([self.starts, other.starts + len(self.sentences)], 1)
        members = np.repeat(starts, sizes.ravel()) + ranks(sizes.ravel())
        return Groups(
            (self.sentences + other.sentences).take(members), sizes.sum(1).cumsum() - sizes.sum(1), sizes.sum(1)
        )
