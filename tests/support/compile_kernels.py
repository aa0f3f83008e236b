"""Compile every kernel, as its trial launches it, for cards that are not there. Prints what was compiled."""

import json
from types import SimpleNamespace
from unittest.mock import Mock, patch

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from semaug.ops import attention, candidates, cross_entropy, fused, gate

CARDS = (80, 90)
TRIALS = [
    (attention._packed_attention, 8, 64, attention.EARLIER, False, True),
    (attention._step_attention, 8, 64),
    (gate._entropy_gate, 32_000, True),
    (candidates._beam_candidates, 32_000),
    (cross_entropy._cross_entropy, 32_000, 2),
    (fused._sum_and_norm, 512),
]


def compiled(trials, dtype=torch.bfloat16, cards=CARDS):
    """Each kernel's name, card and binary."""
    found, run = [], JITFunction.run

    def only_compile(kernel, *arguments, warmup, **options):
        for card in cards:
            answers = {
                "get_current_device": card,
                "get_current_stream": 0,
                "get_current_target": GPUTarget("cuda", card, 32),
            }
            triton.runtime.driver.set_active(
                SimpleNamespace(**{name: Mock(return_value=one) for name, one in answers.items()})
            )
            found.append(
                (f"{kernel.fn.__module__}.{kernel.__name__}", card, run(kernel, *arguments, warmup=True, **options))
            )

    with patch.object(JITFunction, "run", only_compile):
        for trial, *sizes in trials:
            trial(lambda *shape: torch.randn(shape).to(dtype), *sizes)
    return found


if __name__ == "__main__":
    print(
        json.dumps([(name, card, len(one.asm["cubin"]), one.metadata.shared) for name, card, one in compiled(TRIALS)])
    )
