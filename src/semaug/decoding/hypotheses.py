"""What a search returns: arrays, with no Python object for a hypothesis or a token."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from semaug.data.ragged import Ints, Ragged, ranks
from semaug.text.codec import EOS, PAD

MISHAPS = ("capped", "guessed", "lost")  # text.tally says what they count
FACTS = np.dtype([("log_probability", "<f8"), *((name, "<i4") for name in ("steps", "drawn", *MISHAPS))])


class Hypothesis(NamedTuple):
    """One of them, to look at."""

    ids: list[int]  # without EOS
    entropies: list[float]  # of each step of a sample; none from beam search
    log_probability: float  # of all steps
    steps: int  # EOS included
    drawn: int  # steps at which the entropy reached ħ


@dataclass(frozen=True)
class Hypotheses:
    """N hypotheses for each sentence, end to end."""

    ids: Ragged
    entropies: Ragged
    facts: NDArray[np.void]  # [sentences, N] of FACTS

    @classmethod
    def of(cls, tokens: Tensor, totals: Tensor, entropies: Tensor | None = None, hbar: float = 0) -> Self:
        """From `tokens` and `entropies` [sentences, N, steps]. The tokens are PAD after their end."""
        taken = tokens != PAD
        words, measured = taken & (tokens != EOS), taken & (entropies is not None)
        values = tokens.float() if entropies is None else entropies
        facts = np.zeros(totals.shape, FACTS)
        columns = (totals, taken.sum(-1), (measured & (values >= hbar)).sum(-1))
        facts["log_probability"], facts["steps"], facts["drawn"] = (column.cpu().numpy() for column in columns)
        ids = _ragged(tokens.int(), words)
        facts["capped"] = (facts["steps"] > 0) & (
            facts["steps"] == ids.lengths.reshape(facts.shape)
        )  # so it has no EOS
        return cls(ids, _ragged(values, measured), facts)

    @classmethod
    def concatenate(cls, parts: Sequence[Self], size: int) -> Self:
        return cls(
            Ragged.concatenate([Ragged.of([]), *(part.ids for part in parts)]),
            Ragged.concatenate([Ragged.of([], np.float32), *(part.entropies for part in parts)]),
            np.concatenate([np.zeros((0, size), FACTS), *(part.facts for part in parts)]),
        )

    def __len__(self) -> int:
        return len(self.facts)

    def __iter__(self) -> Iterator[list[Hypothesis]]:
        """Each sentence's group, as objects."""
        sequences = zip(self.ids.tolist(), self.entropies.tolist(), strict=True)
        return ([Hypothesis(*next(sequences), *facts[:3]) for facts in group] for group in self.facts.tolist())

    def take(self, sentences: Ints) -> Self:
        members = self._members[sentences].ravel()
        return type(self)(self.ids.take(members), self.entropies.take(members), self.facts[sentences])

    def joined(self, counts: Ints) -> Self:
        """The hypotheses of lines, each of which is so many sentences in a row. The nth ones of them are joined."""
        size = self.facts.shape[1]
        lengths, firsts = counts.repeat(size), size * (counts.cumsum() - counts)
        order = (firsts[:, None] + np.arange(size)).repeat(lengths) + size * ranks(lengths)
        facts = summed(self.facts, counts)
        return type(self)(self.ids.take(order).joined(lengths), self.entropies.take(order).joined(lengths), facts)

    @property
    def _members(self) -> Ints:
        return np.arange(self.facts.size).reshape(self.facts.shape)


def summed(facts: NDArray[np.void], counts: Ints) -> NDArray[np.void]:
    """The facts of lines, each of which is so many sentences in a row."""
    sums = np.zeros((len(counts), facts.shape[1]), FACTS)
    for name in FACTS.names or ():
        np.add.at(sums[name], np.arange(len(counts)).repeat(counts), facts[name])
    return sums


def mishaps(facts: NDArray[np.void]) -> Counter[str]:
    return Counter({name: int(facts[name].sum()) for name in MISHAPS})


def _ragged(values: Tensor, where: Tensor) -> Ragged:
    return Ragged(values[where].cpu().numpy(), np.append(0, where.sum(-1).cpu().numpy().cumsum()))
