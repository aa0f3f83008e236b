"""Reading a line as people write it: what to give a model, and what to keep from it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import regex

from semaug.text.casing import Truecaser, in_capitals, unusual
from semaug.text.codec import Codec
from semaug.text.languages import as_recorded
from semaug.text.lines import normalise
from semaug.text.sentences import divided, may_divide
from semaug.text.spans import KINDS, LETTER, Kind, Span, masked
from semaug.text.typography import Typography

SLOT = regex.compile(f"[{KINDS}]")
_TOKEN = regex.compile(rf"{LETTER}++|[{KINDS}]|\p{{GCB=Prepend}}|\X", regex.V1)
_APOSTROPHE = regex.compile(r"&(?<=\p{L}.)(?:apos|rsquo|#0?39|#x27|#8217);(?=\p{L})")
_JOINERS = str.maketrans("", "", "\u200c\u200d")
# Spans that touch are one, and so are those in a row if none is a number.
_RUN = regex.compile(f"[{KINDS}](?:[{KINDS}]|(?<={Kind.WORD}) {Kind.WORD}|(?<={Kind.TRIM}) {Kind.TRIM})*+")
_LETTER = regex.compile(r"\p{L}")


class Sentence(NamedTuple):
    text: str  # masked, and in the form that the model is used to
    spans: list[Span]
    capitals: bool  # it was written in them
    folded: bool
    ids: list[int]  # of its text, if it has no spans


def is_plain(line: str, folded: frozenset[str]) -> bool:
    """Whether it is one sentence that any model reads as it is, unless it has a character that the model never saw."""
    simple = line.isprintable() and not (may_divide(line) or unusual(line) or masked(line)[1])
    return simple and bool(_LETTER.search(line)) and folded.isdisjoint(line)


class Reader:
    """The source side of a model. `counts` are those of the characters that training saw, if they were recorded."""

    def __init__(self, codec: Codec, counts: Mapping[str, int] | None) -> None:
        self._codec, self._language = codec, as_recorded(codec.language).subtag
        self.typography, self._truecase = Typography(codec, counts), Truecaser(codec)
        self._known = set(KINDS)

    def read(self, line: str) -> list[Sentence | str]:
        """Its sentences, and the text around them, which is copied."""
        clean = _APOSTROPHE.sub("'", normalise(line)) if not self._codec.conventions.tokenized else normalise(line)
        visible = self.typography.visible(clean)
        text, spans = masked(clean if visible == clean else normalise(visible), self._codec.conventions.tokenized)
        waiting, pieces = iter(spans), list[Sentence | str]()
        for piece, translated in divided(text, self._language):
            own = list(islice(waiting, len(SLOT.findall(piece)))) if spans else []
            sentence = self._sentence(piece, own, visible != clean) if translated else None
            pieces += [sentence or filled(piece, own)] * bool(piece)
        has_words = any(isinstance(piece, Sentence) for piece in pieces)
        return pieces if has_words else [line.replace("\n", " ")] * bool(line.strip())

    def _sentence(self, piece: str, spans: list[Span], folded: bool) -> Sentence | None:
        conventions, text = self._codec.conventions, self.typography.fold(piece)
        folded, capitals = folded or text != piece, not conventions.lowercase and in_capitals(text)
        text = conventions.apply(text, self._codec.rules) if conventions.lowercase else self._truecase(text)
        ids = self._codec.encode(SLOT.sub(" ", text) if spans else text)
        if self._codec.unknown in ids or not self._all_known(text):
            text, spans = self._without_unseen(text, iter(spans), piece)
            ids = [] if spans else self._codec.encode(text)
        if spans:
            text, spans = _merged(text, iter(spans))
        return Sentence(text, spans, capitals, folded, ids) if _LETTER.search(text) else None

    def _all_known(self, text: str) -> bool:
        if not self._known.issuperset(text):
            self._known.update(filter(self.typography.knows, set(text) - self._known))
        return self._known.issuperset(text)

    def _without_unseen(self, text: str, waiting: Iterator[Span], written: str) -> tuple[str, list[Span]]:
        """A word with a character that the model cannot read becomes a span, in the case that it was `written` in."""
        spans, cases = [], {token.casefold(): token for token in _TOKEN.findall(written)}

        def readable(token: str) -> bool:
            form = self._codec.reference(token)
            return self._all_known(form) and self._codec.unknown not in self._codec.encode(form)

        def mask(match: regex.Match[str]) -> str:
            if (token := match[0]) in KINDS:
                spans.append(next(waiting))
            elif found := next(filter(readable, (token, token.translate(_JOINERS))), None):
                return found
            elif readable(token.lower()) and len(self._codec.encode(token.lower())) == 1:  # only its capital is new
                return token.lower()
            else:
                spans.append(Span(cases.get(token.casefold(), token), Kind.WORD))
            return spans[-1].kind

        return _TOKEN.sub(mask, text), spans


def filled(text: str, spans: list[Span]) -> str:
    """Masked text with its spans back in place."""
    waiting = iter(spans)
    return SLOT.sub(lambda _: next(waiting).text, text) if spans else text


def _merged(text: str, waiting: Iterator[Span]) -> tuple[str, list[Span]]:
    spans = []

    def merge(match: regex.Match[str]) -> str:
        members = list(islice(waiting, len(match[0].replace(" ", ""))))
        kind, *others = {span.kind for span in members}
        spans.append(Span(filled(match[0], members), Kind.WORD if others else kind))
        return spans[-1].kind

    return _RUN.sub(merge, text), spans
