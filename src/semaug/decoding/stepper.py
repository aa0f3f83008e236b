"""Running the decoder one token at a time, for a group of hypotheses of each sentence."""

from collections.abc import Sequence

import torch
from torch import Tensor

from semaug.models.network import Network, aligned
from semaug.models.rows import Rows
from semaug.ops.logits import Logits
from semaug.text.codec import BOS, EOS, PAD, UNK

EXTRA_LENGTH = 50  # an output may be this many tokens longer than its source
BANNED = -1e9  # as a logit: finite, so that 0 · log 0 is 0


class Stepper:
    """The decoder's side of a batch that has one sentence a row. It counts its steps on the device.

    `languages` are the target codec's `language_ids`. The first is forced before any step, and none is ever written.
    """

    def __init__(
        self,
        network: Network,
        source: Rows,
        group: int,
        steps: int = 0,
        placeholders: bool = False,
        languages: Sequence[int] = (),
    ) -> None:
        self.group, self.device, self._languages = group, source.tokens.device, languages
        forced = int(bool(languages))  # and then a source has its own, which is no more text than its EOS is
        self.max_steps = max(steps, (source.tokens.shape[1] - 1 - forced) * network.stretch + EXTRA_LENGTH)
        self.steps = source.tokens.new_zeros(1)  # taken so far
        self.limits = (source.segments.sum(1) - 1 - forced) * network.stretch + EXTRA_LENGTH
        self.decoding = network.begin(source, group, self.max_steps + forced)

        self._bans = torch.zeros(aligned(network.target_types), dtype=network.dtype, device=self.device)
        self._bans[network.target_types - network.placeholders * (not placeholders) :].fill_(BANNED)
        for banned in (PAD, BOS, EOS, UNK, *languages):
            self._bans[banned].fill_(BANNED)
        if forced:
            self.decoding.step(source.tokens.new_full((len(self), group), BOS), self._bans)

    def __len__(self) -> int:
        return len(self.limits)

    def step(self, tokens: Tensor) -> Logits:
        """The logits [sentences, group, types] of what follows `tokens` [sentences, group]."""
        if self._languages:
            tokens = tokens.masked_fill(tokens == BOS, self._languages[0])
        logits = self.decoding.step(tokens, self._bans)
        self._bans[EOS].zero_()  # only the first step may not end
        self.steps += 1
        return logits

    def fix(self) -> list[Tensor]:
        """Give all further steps one shape. Returns the tensors that they read and write, but for the weights."""
        return [self.steps, self.limits, self._bans, *self.decoding.fix()]

    def retire(self, finished: Tensor) -> Tensor:
        """Drop the finished sentences, and say which stay. This waits for the device."""
        stay = (~finished).nonzero()[:, 0]
        # Those that stay from the back fill the gaps at the front, so most of a cache does not move.
        gaps = finished[: len(stay)].nonzero()[:, 0]
        stay = torch.arange(len(stay), device=stay.device).index_copy(0, gaps, stay[len(stay) - len(gaps) :])
        self.decoding.keep(stay, gaps)
        self.limits = self.limits[stay]
        return stay
