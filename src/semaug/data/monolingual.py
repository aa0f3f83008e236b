"""The folder of cleaned target-side text: its file names, in one place."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semaug.data.ragged import Ints, Ragged, append_array, map_array
from semaug.text.cleaning import Hashes
from semaug.text.codec import UNK
from semaug.text.reading import is_plain


@dataclass(frozen=True)
class Mono:
    """It keeps the text beside the ids, since a character that the parallel data lacks has no id."""

    folder: Path

    @property
    def ids(self) -> Ragged:
        return Ragged.open(self.folder / "mono")

    @property
    def lines(self) -> Ints:
        """Each sentence's line in the input, from 1, counting on through a list of files."""
        return map_array(self.folder / "lines", "<i8")

    @property
    def hashes(self) -> Hashes:
        return map_array(self.folder / "hashes", "<u8").reshape(-1, 2)

    def text(self, indices: Ints) -> list[str]:
        lines = Ragged.open(self.folder / "text", np.uint8).take(indices)
        text = lines.ids.tobytes()
        return [text[start:end].decode() for start, end in pairwise(lines.offsets.tolist())]

    def append(self, text: list[str], ids: Ragged, lines: Ints, hashes: Hashes) -> None:
        Ragged.of([line.encode() for line in text], np.uint8).append_to(self.folder / "text")
        ids.append_to(self.folder / "mono")
        append_array(self.folder / "lines", lines)
        append_array(self.folder / "hashes", hashes)


def plain_lines_of(folder: Path, folded: frozenset[str], longest: int, indices: Ints) -> NDArray[np.bool_]:
    """Which of these lines a model reads as their stored ids, if it folds these characters and saw no longer line."""
    ids = Mono(folder).ids.take(indices)
    unknown = np.diff(np.append(0, np.cumsum(ids.ids == UNK))[ids.offsets]) > 0
    plain: NDArray[np.bool_] = np.array([is_plain(line, folded) for line in Mono(folder).text(indices)])
    plain &= ~unknown & (ids.lengths <= longest)
    return plain
