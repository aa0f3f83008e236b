"""Running the decoder one token at a time, for a group of hypotheses of each sentence."""

import torch
from torch import Tensor

from semaug.models.network import Network, aligned
from semaug.models.rows import Rows
from semaug.text.codec import BOS, EOS, PAD, UNK

EXTRA_LENGTH = 50  # an output may be this many tokens longer than its source
BANNED = -1e9  # as a logit: finite, so that 0 · log 0 is 0
RETIRE_SHARE = 0.15  # finished sentences leave together once they are this share of the batch


class Stepper:
    """The state of decoding a batch that has one sentence a row."""

    def __init__(self, network: Network, source: Rows, group: int) -> None:
        self.group = group
        self.steps = 0  # taken so far
        count, length = source.tokens.shape
        self.max_steps = length - 1 + EXTRA_LENGTH
        device = source.tokens.device

        self.sentences = torch.arange(count, device=device)  # those still in the batch
        self.limits = source.segments.sum(1) - 1 + EXTRA_LENGTH
        self.decoding = network.begin(source, group, self.max_steps)

        types = torch.arange(aligned(network.target_types), device=device)
        banned = (types == PAD) | (types == BOS) | (types == UNK) | (types >= network.target_types)
        self._bans = (banned * BANNED).to(network.dtype)
        self._first_bans = self._bans.masked_fill(types == EOS, BANNED)

    def step(self, tokens: Tensor) -> Tensor:
        """The logits [sentences, group, types] of what follows `tokens` [sentences, group]."""
        bans = self._bans if self.steps else self._first_bans
        self.steps += 1
        return self.decoding.step(tokens, bans)

    def reorder(self, parents: Tensor) -> None:
        self.decoding.reorder(parents)

    def retire(self, finished: Tensor) -> Tensor | None:
        """Drop the finished sentences if there are enough, and then say which stay. This waits for the device."""
        stay = (~finished).nonzero()[:, 0]
        if len(stay) > (1 - RETIRE_SHARE) * len(finished):
            return None
        # Those that stay from the back fill the gaps at the front, so most of a cache does not move.
        gaps = finished[: len(stay)].nonzero()[:, 0]
        stay = torch.arange(len(stay), device=stay.device).index_copy(0, gaps, stay[len(stay) - len(gaps) :])
        self.decoding.keep(stay, gaps)
        self.sentences, self.limits = self.sentences[stay], self.limits[stay]
        return stay
