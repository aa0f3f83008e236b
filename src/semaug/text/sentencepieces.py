"""SentencePiece in place of words and BPE: it needs no rules about a language."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError
from semaug.extras import extra
from semaug.files import write_json
from semaug.text.codec import SPECIALS, UNK, Codec
from semaug.text.conventions import RAW, Conventions
from semaug.text.lines import MAX_LINE_BYTES
from semaug.text.rules import Rules
from semaug.text.tokenizers import JOIN, SPACE

BLANK = "\u2581"  # SentencePiece's sign for a space. Where text has this very character, SPACE stands in.
LONGEST_PIECE = 64  # characters. SentencePiece's default is 16


def _library() -> Any:
    with extra("sentencepiece", "SentencePiece"):
        import sentencepiece
    return sentencepiece


def learn_model(counts: Mapping[str, int], merges: int) -> tuple[bytes, list[str]]:
    """A unigram model of these words, and its pieces: every character, and up to `merges` longer ones."""
    words = sorted((word.replace(BLANK, SPACE), count) for word, count in counts.items()) or [(".", 1)]
    characters = sorted({character for word, _ in words for character in word})
    model = io.BytesIO()
    _library().SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in words),
        input_format="tsv",
        model_writer=model,
        vocab_size=merges + len(characters) + 2,  # with BLANK and the unknown piece
        unk_piece=JOIN,  # which no text has. It would not learn from the text "<unk>", "<s>" or "</s>"
        bos_id=-1,
        eos_id=-1,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",  # its default deletes the joiners of Indic scripts and Persian
        max_sentence_length=MAX_LINE_BYTES,
        num_threads=4,  # their number changes the result
        minloglevel=2,
    )
    learnt = _library().SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [learnt.id_to_piece(i) for i in range(len(learnt)) if not learnt.is_unknown(i)]
    return model.getvalue(), list(dict.fromkeys([*pieces, *characters]))


class SentencePieceCodec(Codec):
    """`model` splits text, and `pieces` gives the ids from 4 on: it may be in any order and hold others.

    `prefix` is a piece that begins every encoded line, such as Marian's `>>deu<<`. Text never becomes it.
    `languages` are M2M100's tokens for the two sides, of which the prefix is one. With `respell`, a piece that
    `pieces` lacks is spelt with those that it has.
    """

    file = "sentencepiece.{}.model"  # of a language's `model`

    def __init__(
        self,
        language: str,
        model: bytes,
        pieces: Sequence[str],
        conventions: Conventions = RAW,
        rules: Rules = "",
        prefix: str = "",
        languages: Sequence[str] = (),
        respell: bool = False,
    ) -> None:
        super().__init__(language, "", pieces, conventions, rules)
        self.model = model
        self.prefix = prefix
        self._prefix = [self._ids[prefix]] if prefix else []
        self.languages, self.respell = list(languages), respell
        self.language_ids = [self._ids[one] for one in sorted(languages, key=lambda one: one != prefix)]

    @property
    def merges(self) -> int:
        return sum(len(piece) > 1 for piece in self.pieces)

    def encode(self, line: str) -> list[int]:
        return self.encode_words([self.conventions.apply(line, self.rules)])

    def encode_words(self, words: Iterable[str]) -> list[int]:
        pieces = self._split(" ".join(words).replace(BLANK, SPACE))
        ids = [self._ids.get(piece, UNK) for piece in (self._spelt(pieces) if self.respell else pieces)]
        return self._prefix + ids if ids else []

    def with_pieces(self, pieces: Sequence[str]) -> "SentencePieceCodec":
        respell = self.respell or not set(pieces).issuperset(self._ids)
        return type(self)(
            self.language, self.model, pieces, self.conventions, self.rules, self.prefix, self.languages, respell
        )

    def missing(self, line: str) -> list[str]:
        pieces = self._split(self.conventions.apply(line, self.rules).replace(BLANK, SPACE))
        unknown = (piece for piece in pieces if piece not in self._ids)
        return [character for piece in unknown for character in piece]

    def _split(self, text: str) -> list[str]:
        """Its pieces. A run of unknown characters is one."""
        return list(self._processor.encode(text, out_type=str))

    def _spelt(self, pieces: list[str]) -> Iterator[str]:
        """Each as the longest known pieces that it begins with."""
        for rest in pieces:
            while rest:
                size = next((n for n in range(min(len(rest), LONGEST_PIECE), 1, -1) if rest[:n] in self._ids), 1)
                yield rest[:size]
                rest = rest[size:]

    def decode(self, ids: Iterable[int]) -> str:
        text = "".join([self.pieces[i] for i in ids if i >= SPECIALS and i not in self._prefix])
        return " ".join(text.replace(BLANK, " ").split()).replace(SPACE, BLANK)

    def cut(self, ids: list[int], limit: int) -> list[list[int]]:
        skip = len(self._prefix)
        return [self._prefix + part for part in super().cut(ids[skip:], max(1, limit - skip))]

    def _between_words(self, before: str, after: str) -> bool:
        return after.startswith(BLANK)

    def _identity(self) -> tuple[object, ...]:
        return *super()._identity(), self.model, self.prefix, self.languages, self.respell

    @property
    def _steps(self) -> Conventions:
        return replace(self.conventions, tokenized=True)

    @cached_property
    def _processor(self) -> Any:
        try:
            return _library().SentencePieceProcessor(model_proto=self.model)
        except RuntimeError:
            raise SemaugError(f"the SentencePiece model for '{self.language}' is damaged") from None

    def _save_subwords(self, folder: Path) -> None:
        (folder / self.file.format(self.language)).write_bytes(self.model)
        later = {key: value for key in ("languages", "respell") if (value := getattr(self, key))}
        write_json(folder / f"sentencepiece.{self.language}.json", {"prefix": self.prefix} | later)


class TokenizersCodec(SentencePieceCodec):
    """The same with a `model` in the JSON of Hugging Face's tokenizers, which is how NLLB's comes."""

    file = "tokenizer.{}.json"

    def _split(self, text: str) -> list[str]:
        found, unknown = self._processor.encode(text, add_special_tokens=False), self._processor.model.unk_token
        pieces = zip(map(self._processor.id_to_token, found.ids), found.offsets, strict=True)
        return [text[start:end] if piece == unknown else piece for piece, (start, end) in pieces]

    @cached_property
    def _processor(self) -> Any:
        with extra("pretrained", "NLLB's tokeniser"):
            from tokenizers import Tokenizer
        try:
            return Tokenizer.from_buffer(self.model)
        except ValueError:
            raise SemaugError(f"the tokeniser for '{self.language}' is damaged") from None
