"""From raw text to the tokens of an exported model, and back. No torch."""

from collections.abc import Iterable
from pathlib import Path

from semaug.errors import SemaugError
from semaug.files import read_json, write_json
from semaug.text.codec import SPECIALS, UNK, Codec
from semaug.text.loading import load_codec

CONTROLS = ["<blank>", "<s>", "</s>", "<unk>"]  # CTranslate2's usual names
TEXT = Path("semaug", "languages.json")  # with both codecs beside it


def names(codec: Codec) -> list[str]:
    """A name for each id. No piece has a space, so one sets apart a piece that spells a control token."""
    return CONTROLS + [f" {piece}" if piece in CONTROLS else piece for piece in codec.pieces[SPECIALS:]]


class Tokens:
    """The tokenisers of a folder that `semaug export` wrote."""

    def __init__(self, folder: str | Path) -> None:
        if not (file := Path(folder).expanduser() / TEXT).is_file():
            raise SemaugError(f"{folder} was not written by `semaug export`: it has no {TEXT}")
        description = read_json(file)
        self._source, self._target = (load_codec(file.parent, description[side]) for side in ("source", "target"))
        self._max_length: int = description["max_length"]
        self._names = names(self._source)
        self._ids = {name: i for i, name in enumerate(names(self._target))}

    def split(self, line: str) -> list[list[str]]:
        """The tokens of each part of a line: one part, or several if it is overlong, or none if it is empty."""
        return [
            [self._names[i] for i in part] for part in self._source.cut(self._source.encode(line), self._max_length)
        ]

    def join(self, parts: Iterable[Iterable[str]]) -> str:
        """The line that the translations of those parts make."""
        return self._target.decode(self._ids.get(token, UNK) for part in parts for token in part)

    @staticmethod
    def save(folder: Path, source: Codec, target: Codec, max_length: int) -> None:
        file = folder / TEXT
        write_json(file, {"source": source.language, "target": target.language, "max_length": max_length})
        source.save(file.parent)
        target.save(file.parent)
