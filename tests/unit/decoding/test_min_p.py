"""The gate with min_p."""

import pytest
import torch

from semaug.ops.gate import choose

P = torch.zeros(128)
P[[3, 70, 5, 100, 101]] = torch.tensor([0.4, 0.3, 0.2, 0.06, 0.04])
LOGITS = P.clamp(min=1e-30).log().expand(1000, -1)
UNIFORM = (torch.arange(1000) + 0.5) / 1000


@pytest.mark.parametrize(("min_p", "floor"), [(0, 0), (0.05, 0.05), (0.25, 0.25), (0.9, 0.39)])
def test_a_draw_is_from_the_words_that_reach_min_p_or_else_the_best(min_p, floor):
    choice, kept = choose(LOGITS, UNIFORM, 1.0, min_p), P * (floor <= P)
    torch.testing.assert_close(choice.token.bincount(minlength=128) / 1000, kept / kept.sum(), atol=0.002, rtol=0)
    torch.testing.assert_close(choice.log_probability, P[choice.token].log())


def test_the_entropy_that_opens_the_gate_is_that_of_all_words():
    whole, cut = (choose(LOGITS, UNIFORM, 1.3, min_p) for min_p in (0, 0.25))
    assert torch.equal(whole.entropy, cut.entropy)
    assert len(cut.token.unique()) == 2
