"""The folders of synthetic pairs and of filtered real ones: their file names, in one place."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from semaug.data.ragged import Groups, Ints, Ragged, append_array, map_array
from semaug.files import read_json, write_json


@dataclass(frozen=True)
class Selection:
    """The real pairs that a filter has kept."""

    folder: Path

    @property
    def indices(self) -> Ints:
        """Their places in the prepared corpus, in order."""
        return map_array(self.folder / "kept", "<i8")

    def append(self, indices: Ints) -> None:
        append_array(self.folder / "kept", indices.astype("<i8"))


@dataclass(frozen=True)
class Pairs:
    """Synthetic pairs, as ids of a prepared corpus. Each `given` sentence has a group of `written` ones."""

    folder: Path

    @property
    def side(self) -> int:
        """The side that was written: 0 for sources."""
        return int(read_json(self.folder / "pairs.json")["side"])

    @property
    def longest(self) -> int:
        """The most ids that a row of a batch must hold. A sample that runs on beyond it is cut."""
        return int(read_json(self.folder / "pairs.json")["longest"])

    @property
    def given(self) -> Ragged:
        return Ragged.open(self.folder / "given")

    @property
    def lines(self) -> Ints:
        """For each pair, the input line of its given sentence. Equal lines are neighbours, and make a group."""
        return map_array(self.folder / "lines", "<i8")

    @cached_property
    def written(self) -> Groups:
        starts = np.flatnonzero(np.insert(self.lines[1:] != self.lines[:-1], 0, True))
        return Groups(Ragged.open(self.folder / "written"), starts, np.diff(starts, append=len(self.lines)))

    @property
    def matches(self) -> Ints:
        """For each training pair, the group whose given sentence is its own, or -1. Empty if none can be."""
        return map_array(self.folder / "matches", "<i8")

    def append(self, given: Ragged, written: Ragged, lines: Ints) -> None:
        given.append_to(self.folder / "given")
        written.append_to(self.folder / "written")
        append_array(self.folder / "lines", lines.astype("<i8"))

    def finish(self, side: int, matches: Ints, longest: int = 0) -> None:
        append_array(self.folder / "matches", matches.astype("<i8"))
        write_json(self.folder / "pairs.json", {"side": side, "longest": max(longest, int(self.given.lengths.max()))})
