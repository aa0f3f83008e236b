"""Decoding many sentences: sorted by length, in batches that fit the device, on a CPU by several workers."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from semaug.data.packing import lay_out
from semaug.data.ragged import Ints, Ragged
from semaug.decoding.hypotheses import Hypotheses
from semaug.decoding.replays import Replays
from semaug.decoding.search import PLAIN, SPARSE, Batch, Pace, Search, finish
from semaug.decoding.stepper import EXTRA_LENGTH, Stepper
from semaug.errors import SemaugError
from semaug.models.network import Network, aligned
from semaug.models.rows import Rows
from semaug.ops.devices import return_freed_memory
from semaug.ops.graphs import CaptureError
from semaug.ops.kernels.trust import use_loops
from semaug.ops.linear import packing

CPU_BYTES = 1 << 29  # for each worker
CPU_HYPOTHESES = 2_048  # more no longer fit the processor's caches
GPU_SHARE = 0.3  # of its memory
GPU_HYPOTHESES = 16_384
MOST_WORKERS = 8  # they take turns at the interpreter
WORTH_A_WORKER = 64  # hypotheses
WORTH_LOOPS = 1 << 26  # logits, if outputs are as long as their sources
REPLAYED_WIDTHS = 8  # a replayed batch is as wide as a multiple of this, so that more batches share a graph
PROBED = 2  # sentences


def one_a_row(sentences: Ragged, device: torch.device, multiple: int = 1) -> Rows:
    count = len(sentences)
    planes = np.zeros((count, 3, (sentences.lengths.max() // multiple + 1) * multiple), np.int32)
    lay_out(planes, sentences, np.arange(count), np.ones(count, int), np.zeros(count, int))
    return Rows.of(torch.from_numpy(planes).to(device))


# Not cuDNN's attention, which prepares a plan for each new shape.
@sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
def decode(
    network: Network,
    sentences: Ragged,
    search: Search[Any],
    replays: Replays | None = None,
    placeholders: bool = False,
    languages: Sequence[int] = (),
) -> Hypotheses:
    """The hypotheses of `sentences`, in their order. They may hold placeholders only if that is asked for."""
    fits = network.device.type == "cpu" and sum(weight.nbytes for weight in network.parameters()) <= CPU_BYTES
    packed: dict[Tensor, Tensor] | None = {} if fits else None
    loops = network.device.type == "cpu" and len(sentences.ids) * search.group * network.target_types >= WORTH_LOOPS

    @torch.inference_mode()
    def run(batch: Ints, pace: Pace) -> Hypotheses:
        source = one_a_row(sentences.take(batch), network.device, 1 if pace is PLAIN else REPLAYED_WIDTHS)
        with packing(packed), use_loops(loops):
            stepper = Stepper(network, source, search.group, search.most_steps(batch), placeholders, languages)
            return finish(Batch(search, stepper, batch), SPARSE if stepper.decoding.sparse else pace)

    def solve(batch: Ints) -> list[Hypotheses]:
        """In halves if memory runs out, and without graphs if one fails."""
        try:
            return [run(batch, replays.pace if replays else PLAIN)]
        except CaptureError as error:
            assert replays
            replays.give_up(error)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise SemaugError("one sentence does not fit in the device's memory") from None
        return [found for half in np.array_split(batch, min(2, len(batch))) for found in solve(half)]

    order = np.argsort(-sentences.lengths, kind="stable")
    workers = 1 if replays else _workers(network, len(order) * search.group)
    batches = list(_batches(network, sentences.lengths, order, search.group, workers))
    if replays and batches:
        replays.check(type(search), lambda pace, shift: run(np.roll(order[-PROBED:], shift), pace))
    parts = [found for solved in _on_workers(solve, batches, workers) for found in solved]
    if len(batches) > workers and network.device.type == "cpu":
        return_freed_memory()
    return Hypotheses.concatenate(parts, search.samples).take(np.argsort(order))


def _workers(network: Network, hypotheses: int) -> int:
    """Threads that each decode batches of their own never wait for each other, as those of one operation do."""
    threads = torch.get_num_threads() if network.device.type == "cpu" else 1
    most = max(1, min(MOST_WORKERS, hypotheses // WORTH_A_WORKER))
    return threads // math.ceil(threads / most)


def _on_workers(solve: Callable[[Ints], list[Hypotheses]], batches: list[Ints], count: int) -> list[list[Hypotheses]]:
    if count == 1:
        return list(map(solve, batches))
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(threads // count,)) as workers:
            return list(workers.map(solve, batches))
    finally:
        torch.set_num_threads(threads)  # which later threads start with


def _batches(network: Network, lengths: Ints, waiting: Ints, group: int, workers: int) -> Iterator[Ints]:
    """As many for each worker, and of about one size, so that none is left to finish alone."""
    made = 0
    while len(waiting):
        left = math.ceil(len(waiting) / _capacity(network, int(lengths[waiting[0]]), group))
        size = math.ceil(len(waiting) / (left + -(made + left) % workers))
        yield waiting[:size]
        waiting, made = waiting[size:], made + 1


def _capacity(network: Network, length: int, group: int) -> int:
    """How many sentences of this length make a batch. It depends on the hardware, never on what is free."""
    if network.device.type == "cuda":
        budget, most = torch.cuda.get_device_properties(network.device).total_memory * GPU_SHARE, GPU_HYPOTHESES
    else:
        budget, most = CPU_BYTES, CPU_HYPOTHESES
    steps = length * network.stretch + EXTRA_LENGTH
    needed = network.sentence_bytes(length, group, steps) + group * aligned(network.target_types) * 16
    return max(1, min(int(budget / needed), most // group))
