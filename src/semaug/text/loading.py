"""Reading a saved codec, of either kind."""

from pathlib import Path

from semaug.files import read_json
from semaug.text.codec import Codec
from semaug.text.conventions import Conventions
from semaug.text.rules import implied_rules
from semaug.text.sentencepieces import SentencePieceCodec, TokenizersCodec


def load_codec(folder: Path, language: str) -> Codec:
    pieces = read_json(folder / f"vocabulary.{language}.json")
    stated = dict(read_json(file)) if (file := folder / f"conventions.{language}.json").exists() else {}
    rules = stated.pop("rules", implied_rules(language))
    conventions = Conventions(**stated)
    for kind in (SentencePieceCodec, TokenizersCodec):
        if (model := folder / kind.file.format(language)).exists():
            options = read_json(folder / f"sentencepiece.{language}.json")
            return kind(language, model.read_bytes(), pieces, conventions, rules, **options)
    return Codec(language, (folder / f"codes.{language}.txt").read_bytes().decode(), pieces, conventions, rules)
