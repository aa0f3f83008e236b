"""From lines as people write them to their translations: sentence by sentence, with their spans carried."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semaug.data.ragged import Ints, ranks
from semaug.decoding.hypotheses import FACTS, Hypotheses, summed
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.text.carrying import Carrier
from semaug.text.casing import upper
from semaug.text.languages import as_recorded
from semaug.text.placeholders import MARK, Placeholders
from semaug.text.reading import Reader, Sentence

SENTENCE = 1 << 32  # added to a line's number for each further sentence of it, so that they draw independently

# From each sentence's parts and number, and whether they hold placeholders.
Generate = Callable[[list[list[list[int]]], Ints, bool], Hypotheses]


class Written(NamedTuple):
    """The translations of some lines."""

    texts: list[list[str]]  # N for each line
    facts: NDArray[np.void]  # [lines, N], as `Hypotheses` has them
    tally: Counter[str]  # of lines and sentences. The counts of outputs are among the facts


class Handling:
    """What stands between people's text and one model."""

    def __init__(self, model: Model[Network]) -> None:
        self._model, self.longest = model, model.seen.longest or model.max_length
        self.reader = Reader(model.source, model.seen.characters)
        self._carrier = Carrier(model.source, model.target, model.network.placeholders)
        self._source, self._target = Placeholders(model.source), Placeholders(model.target)

    def write(self, lines: Sequence[str], numbers: Ints, size: int, generate: Generate) -> Written:
        read = list(map(self.reader.read, lines))
        sentences = [piece for pieces in read for piece in pieces if isinstance(piece, Sentence)]
        counts = np.array([sum(isinstance(piece, Sentence) for piece in pieces) for pieces in read], int)
        texts, facts, tally = self._translate(
            sentences, numbers.repeat(counts) + SENTENCE * ranks(counts), size, generate
        )
        tally.update(split=int((counts > 1).sum()), folded=sum(one.folded for one in sentences))
        tally.update(copied=sum(bool(pieces) for pieces, count in zip(read, counts, strict=True) if not count))
        tally.update(spans=sum(len(one.spans) for one in sentences))
        waiting = iter(texts)
        groups = [[next(waiting) if isinstance(one, Sentence) else one for one in pieces] for pieces in read]
        joined = [
            pieces[0]
            if len(pieces) == 1 and isinstance(pieces[0], list)
            else [self._joined(pieces, n) for n in range(size)]
            for pieces in groups
        ]
        return Written(joined, summed(facts, counts), +tally)

    def _translate(self, sentences: list[Sentence], numbers: Ints, size: int, generate: Generate) -> Written:
        """A hypothesis that loses a span is replaced by the same one of the sentence's next attempt."""
        done = Written([[""] * size for _ in sentences], np.zeros((len(sentences), size), FACTS), Counter())
        attempts = {i: self._carrier.attempts(one) if one.spans else [list[str]()] for i, one in enumerate(sentences)}
        settled = np.zeros((len(sentences), size), bool)
        while attempts:
            stand_ins = {i: ways.pop(0) for i, ways in attempts.items()}
            marked = {i for i, way in stand_ins.items() if any(map(MARK.fullmatch, way))}
            for chosen in filter(None, (sorted(stand_ins.keys() - marked), sorted(marked))):
                parts = [self._parts(sentences[i], stand_ins[i]) for i in chosen]
                found = generate(parts, numbers[chosen], chosen[0] in marked)
                open_ = ~settled[chosen]
                done.facts[chosen] = np.where(open_, found.facts, done.facts[chosen])
                outputs = iter(found.ids.tolist())
                for i, unsettled in zip(chosen, open_.tolist(), strict=True):
                    for n, ids in zip(range(size), outputs, strict=False):
                        if unsettled[n] and (result := self._output(sentences[i], stand_ins[i], ids, not attempts[i])):
                            done.texts[i][n], settled[i, n] = result[0], True
                            if stand_ins[i]:
                                done.facts["guessed"][i, n], done.facts["lost"][i, n] = result[1:]
                cut = np.array([len(each) > 1 for each in parts])
                done.tally["cut"] += int((cut & open_[:, 0] & settled[chosen, 0]).sum())
            attempts = {i: attempts[i] for i in np.flatnonzero(~settled.all(1)).tolist()}
        return done

    def _parts(self, sentence: Sentence, stand_ins: list[str]) -> list[list[int]]:
        ids = self._source.encode(self._carrier.dressed(sentence, stand_ins)) if stand_ins else sentence.ids
        return self._model.source.cut(ids, self.longest)

    def _output(
        self, sentence: Sentence, stand_ins: list[str], ids: list[int], last: bool
    ) -> tuple[str, int, int] | None:
        text = self._target.decode(ids)
        if stand_ins:
            return self._carrier.restored(sentence, stand_ins, text, last)
        return upper(text, self._model.target.rules) if sentence.capitals else text, 0, 0

    def _joined(self, pieces: list[list[str] | str], n: int) -> str:
        """What was copied keeps its spacing. Between two sentences it is the target language's."""
        texts, spaced = list[str](), as_recorded(self._model.target.language).spaced
        for i, piece in enumerate(pieces):
            follows = i > 0 and isinstance(pieces[i - 1], list)
            if follows and (isinstance(piece, list) or piece == " "):
                texts.append("" if not spaced and texts[-1].endswith(tuple("。！？”」")) else " ")
            elif follows and spaced and piece[:1] in ("“", "「") and texts[-1].endswith((":", ",")):
                texts.append(" ")  # before a quotation, where a source without spaces had none
            if not (follows and piece == " "):
                texts.append(piece if isinstance(piece, str) else piece[n])
        return "".join(texts)
