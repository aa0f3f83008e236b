"""Carrying a sentence's spans through a model.

In each attempt a span has a stand-in: its own text, a placeholder, a short number, or nothing. An attempt succeeds if
every stand-in comes through. After the last, a span that has no place yet goes where it stood in the source.
"""

from dataclasses import dataclass
from itertools import count

import regex

from semaug.text.casing import upper
from semaug.text.codec import Codec
from semaug.text.languages import as_recorded
from semaug.text.placeholders import FIRST, MARK, mark
from semaug.text.reading import SLOT, Sentence
from semaug.text.spans import UNSPACED, Kind, Span, numbers

IN_MYRIADS = ("zh", "yue", "ja", "ko")

# A number up to 12 may rightly become a word or a month, and such an hour another.
_SMALL = regex.compile(r"(?i)(?:1[0-2]|0?\d)(?::\d\d)?(?:[ap]m)?")
_UNIT = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]++")  # a span may be put before or after one
_ENDING = regex.compile(r"(?r)[\s\p{P}]*+$")


@dataclass(frozen=True)
class Carrier:
    """The way to carry spans through a model that has learnt to copy so many `placeholders`."""

    source: Codec
    target: Codec
    placeholders: int

    def attempts(self, sentence: Sentence) -> list[list[str]]:
        """The stand-ins of each attempt. A number goes first as itself, so that the model can localise it."""
        spans = sentence.spans
        if self.placeholders:
            marks = [mark(i) if i < self.placeholders else "" for i in range(len(spans))]
            own = [self._own(span) if span.kind == Kind.NUMBER else "" for span in spans]
            ways = [[text or other for text, other in zip(own, marks, strict=True)], marks]
        else:
            taken = " ".join(span.text for span in spans)
            free = (str(number) for number in count(23, 11) if str(number) not in taken)
            short = ["" if span.kind == Kind.TRIM else next(free) for span in spans]
            ways = [list(map(self._own, spans)), short, [""] * len(spans)]
            ways = ways[any(not own and other for own, other in zip(ways[0], short, strict=True)) :]
        ways = [[s.text if self._may_change(s) else one for s, one in zip(spans, way, strict=True)] for way in ways]
        return [way for i, way in enumerate(ways) if way not in ways[:i]]

    def dressed(self, sentence: Sentence, stand_ins: list[str]) -> str:
        """The text that the model reads."""
        waiting = iter(zip(sentence.spans, stand_ins, strict=True))

        def stand_in(match: regex.Match[str]) -> str:
            span, one = next(waiting)
            left, right = (side.isalnum() and one != span.text for side in _neighbours(match))
            return " " * (left and self._spaced) + one + " " * (right and self._spaced)

        text = SLOT.sub(stand_in, sentence.text)
        return text if all(stand_ins) else regex.sub(r" +(?=[,.!?;:])", " " * self.source.conventions.tokenized, text)

    def restored(
        self, sentence: Sentence, stand_ins: list[str], output: str, last: bool
    ) -> tuple[str, int, int] | None:
        """The translation with its spans, how many were guessed, and how many lost. None calls for a later attempt."""
        output, missing, lost = self._located(sentence, stand_ins, output)
        if not last and any(stand_ins[i] for i in missing):
            return None
        output = upper(output, self.target.rules) if sentence.capitals else output
        slots = list(SLOT.finditer(sentence.text))
        for i in missing:
            output = self._inserted(output, mark(i), slots[i])
        trims = iter(i for i, span in enumerate(sentence.spans) if span.kind == Kind.TRIM)  # they keep their order

        def restore(match: regex.Match[str]) -> str:
            i = ord(match[2]) - FIRST
            i = next(trims) if sentence.spans[i].kind == Kind.TRIM else i
            left, right = self._attached(sentence.spans[i], slots[i])
            opened = match.string[: match.start()].endswith(("(", "[", "„", "¿", "¡"))
            return match[1] * (not left and not opened) + sentence.spans[i].text + match[3] * (not right)

        return regex.sub(f"( ?){MARK.pattern}( ?)", restore, output).strip(), len(missing), lost

    def _located(self, sentence: Sentence, stand_ins: list[str], output: str) -> tuple[str, list[int], int]:
        """The output with one mark for each span that has come through, those that have not, and the numbers lost."""
        unplaced = set(filter(MARK.fullmatch, stand_ins))

        def once(match: regex.Match[str]) -> str:
            wanted = match[2] in unplaced
            unplaced.discard(match[2])
            return match[0] if wanted else ""

        output, missing, lost = regex.sub(f"( ?){MARK.pattern}", once, output), [], 0
        ordered = sorted(enumerate(zip(sentence.spans, stand_ins, strict=True)), key=lambda one: -len(one[1][1]))
        kept = [(i, span) for i, (span, one) in ordered if span.kind == Kind.NUMBER and one == span.text]
        for i, (span, one) in ordered:
            if one and not MARK.fullmatch(one) and (i, span) not in kept:
                output = regex.sub(rf"(?<!\d[.,:]?){regex.escape(one)}(?![.,:]?\d)", mark(i), output, count=1)
            missing += [i] * (mark(i) not in output and (i, span) not in kept)
        written = numbers(output, self._myriads)
        for i, span in kept:
            if (needed := numbers(span.text, self._myriads)) <= written:
                written -= needed
            elif self._may_change(span):
                lost += 1
            else:
                missing.append(i)
        return output, sorted(missing), lost

    def _inserted(self, output: str, new: str, slot: regex.Match[str]) -> str:
        """`new`, as far into the output as the slot is into its sentence."""
        before, after = (_words(part) for part in (slot.string[: slot.start()], slot.string[slot.end() :]))
        ending = _ENDING.search(output)
        end = ending.start() if ending else len(output)
        starts = [*(unit.start() for unit in _UNIT.finditer(output, endpos=end) if _words(unit[0])), end]
        at = starts[round(before / max(1, before + after) * (len(starts) - 1))]
        if _neighbours(slot)[0].isalnum() and self._spaced and (ending := _ENDING.search(output, endpos=at)):
            return output[: ending.start()] + new + output[ending.start() :]  # as a closing tag follows its word
        space = " " * as_recorded(self.target.language).spaced
        return output[:at] + (space + new if at == end else new + space) + output[at:]

    def _attached(self, span: Span, slot: regex.Match[str]) -> tuple[bool, bool]:
        """Whether it is written together with the word before it, and with that after it."""
        if span.kind != Kind.TRIM:
            left, right = (self._spaced and side.isalnum() for side in _neighbours(slot))
        elif self._spaced:
            before, after = _neighbours(slot)
            left = bool(before.strip()) and not (after.isalnum() and not before.isalnum())
            right = after.isalnum()
        else:
            left, right = span.text.startswith("</"), bool(regex.match(r"<\w", span.text))
        return left, right

    def _own(self, span: Span) -> str:
        return (
            ""
            if self.source.unknown in self.source.encode(span.text) or regex.search(r"\p{Co}", span.text)
            else span.text
        )

    def _may_change(self, span: Span) -> bool:
        small = bool(_SMALL.fullmatch(span.text))
        return small and (not self.placeholders or self._counts_in_myriads(self.source)) and bool(self._own(span))

    @property
    def _spaced(self) -> bool:
        return as_recorded(self.source.language).spaced

    @property
    def _myriads(self) -> bool:
        return self._counts_in_myriads(self.source) or self._counts_in_myriads(self.target)

    @staticmethod
    def _counts_in_myriads(codec: Codec) -> bool:
        return as_recorded(codec.language).subtag in IN_MYRIADS


def _neighbours(slot: regex.Match[str]) -> tuple[str, str]:
    return slot.string[max(0, slot.start() - 1) : slot.start()], slot.string[slot.end() : slot.end() + 1]


def _words(text: str) -> int:
    return sum(any(map(str.isalpha, unit)) for unit in _UNIT.findall(text))
