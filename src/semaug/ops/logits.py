"""The logits of a decoding step."""

from typing import NamedTuple

from torch import Tensor


class Distinct(NamedTuple):
    """Logits that were computed once for hypotheses that are alike, and not at all for those that have ended."""

    values: Tensor  # [distinct hypotheses, types]
    rows: Tensor  # [sentences, group]: each one's place among them, or -1


Logits = Tensor | Distinct  # a tensor is [sentences, group, types]


def dense(logits: Logits) -> Tensor:
    """A row for each hypothesis. Those that have ended get another's."""
    return logits.values[logits.rows] if isinstance(logits, Distinct) else logits


def values(logits: Logits) -> Tensor:
    return logits.values if isinstance(logits, Distinct) else logits
