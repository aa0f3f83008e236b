"""Decoding many sentences: sorted by length, in batches that fit the device."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from semaug.data.packing import lay_out
from semaug.data.ragged import Ints, Ragged
from semaug.decoding.hypothesis import Hypothesis
from semaug.decoding.stepper import EXTRA_LENGTH, Stepper
from semaug.errors import SemaugError
from semaug.models.network import Network, aligned
from semaug.models.rows import Rows
from semaug.ops.devices import return_freed_memory

CPU_BYTES = 1 << 29
CPU_HYPOTHESES = 768  # more no longer fit the processor's caches
GPU_SHARE = 0.3  # of its memory
GPU_HYPOTHESES = 16_384

Searcher = Callable[[Stepper, Ints], list[list[Hypothesis]]]


def one_a_row(sentences: Ragged, device: torch.device) -> Rows:
    count = len(sentences)
    planes = np.zeros((count, 3, sentences.lengths.max() + 1), np.int32)
    lay_out(planes, sentences, np.arange(count), np.ones(count, int), np.zeros(count, int))
    return Rows.of(torch.from_numpy(planes).to(device))


# Not cuDNN's attention, which prepares a plan for each new shape, and here every step has one.
@sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
@torch.inference_mode()
def decode(network: Network, sentences: Ragged, group: int, search: Searcher) -> list[list[Hypothesis]]:
    """Run `search` on each batch, given with its sentences' indices. Results are in the order of `sentences`."""
    lengths = sentences.lengths
    waiting = np.argsort(-lengths, kind="stable")
    results: list[list[Hypothesis]] = [[] for _ in waiting]
    shrink = 1
    while len(waiting):
        batch = waiting[: max(1, _capacity(network, int(lengths[waiting[0]]), group) // shrink)]
        try:
            source = one_a_row(sentences.take(batch), network.device)
            found = search(Stepper(network, source, group), batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise SemaugError("one sentence does not fit in the device's memory") from None
            shrink *= 2
            continue
        for index, hypotheses in zip(batch, found, strict=True):
            results[index] = hypotheses
        waiting = waiting[len(batch) :]
        if len(waiting) and source.tokens.is_cpu:
            return_freed_memory()
    return results


def _capacity(network: Network, length: int, group: int) -> int:
    """How many sentences of this length make a batch. It depends on the hardware, never on what is free."""
    if network.device.type == "cuda":
        budget, most = torch.cuda.get_device_properties(network.device).total_memory * GPU_SHARE, GPU_HYPOTHESES
    else:
        budget, most = CPU_BYTES, CPU_HYPOTHESES
    needed = network.sentence_bytes(length, group, length + EXTRA_LENGTH) + group * aligned(network.target_types) * 16
    return max(1, min(int(budget / needed), most // group))
