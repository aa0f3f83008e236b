"""A set of lines with references, on which translations are judged."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Self

from pydantic import BaseModel

from semaug.evaluation.scores import Scored, scored
from semaug.text.codec import Codec
from semaug.text.formats.aligned import Segment


class HeldOut(BaseModel):
    """A test or validation set as it is scored. A line without a reference is translated, but not scored."""

    language: str
    sources: list[str] | None
    references: list[list[str]]  # of each line
    form: str = ""  # the end of its signatures, if the references are not as they were given

    @classmethod
    def of(cls, segments: Sequence[Segment], target: Codec) -> Self:
        """With the references in the case and the punctuation that a model writes."""
        return cls(
            language=target.language,
            sources=[source for source, _ in segments],
            references=[list(map(target.reference, references)) for _, references in segments],
            form="|data:lc" * target.conventions.lowercase + "|data:norm" * target.conventions.normalize_punctuation,
        )

    @property
    def judged(self) -> list[int]:
        """The places of the lines that are scored, and so have statistics."""
        return [i for i, references in enumerate(self.references) if references]

    def scored(self, translations: Sequence[str], metrics: Iterable[str]) -> Scored:
        streams = list(zip_longest(*filter(None, self.references)))
        scores, statistics = scored([translations[i] for i in self.judged], streams, self.language, metrics)
        scores |= {key: value + self.form for key, value in scores.items() if key.endswith("_signature")}
        return Scored(scores, statistics)
