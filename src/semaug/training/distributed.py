"""Sharing each update among the GPUs of a node.

The job's own process leads: it alone reads data, validates, saves and decides when to stop. Each other rank only
repeats the step on its share of the rows that the leader sends it. So there is one loop and one checkpoint, whatever
the number of ranks.
"""

import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

import torch
import torch.distributed as dist

from semaug.errors import SemaugError
from semaug.models.architecture import Architecture
from semaug.models.kinds import build
from semaug.ops.devices import choose_device, keep_freed_memory
from semaug.settings.section import Device
from semaug.training.step import Setup, Step, Update


@contextmanager
def distributed(step: Step) -> Iterator[Callable[[Update], None]]:
    """Give a function that makes an update on all ranks, which start from the state of `step`."""
    ranks = step.setup.ranks
    if ranks == 1:
        yield step
        return
    threads, context = torch.get_num_threads(), multiprocessing.get_context("spawn")
    torch.set_num_threads(share := max(1, threads // ranks))
    with tempfile.TemporaryDirectory() as folder:
        meeting, pipes, followers = Path(folder) / "meeting", [], []
        for rank in range(1, ranks):
            ours, theirs = context.Pipe()
            arguments = (theirs, rank, meeting, step.network.architecture, step.setup, step.device.type, share)
            followers.append(context.Process(target=_follow, args=arguments, daemon=True))
            followers[-1].start()
            theirs.close()
            pipes.append(ours)

        def update(work: Update) -> None:
            for pipe in pipes:
                pipe.send(work)
            step(work)

        try:
            for pipe in pipes:
                pipe.recv()
            _join(step, meeting)
            yield update
        except (EOFError, BrokenPipeError):
            raise SemaugError("another rank of this training has failed; its error is above") from None
        finally:
            for pipe in pipes:
                pipe.close()
            if dist.is_initialized():
                dist.destroy_process_group()
            for follower in followers:
                follower.join(timeout=30)
                follower.kill()
            torch.set_num_threads(threads)


def _follow(
    pipe: Connection, rank: int, meeting: Path, architecture: Architecture, setup: Setup, kind: Device, threads: int
) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):  # the leader needs this rank to finish the update before it saves
        signal.signal(number, signal.SIG_IGN)
    keep_freed_memory()
    torch.set_num_threads(threads)
    if kind == "cuda":
        torch.cuda.set_device(rank)
    step = Step(build(architecture).to(choose_device(kind)), setup, rank)
    pipe.send("ready")
    _join(step, meeting)
    with suppress(EOFError):
        while True:
            step(pipe.recv())
    dist.destroy_process_group()


def _join(step: Step, meeting: Path) -> None:
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):  # one node, so no port is opened to others
        os.environ.setdefault(variable, "lo")
    backend = "nccl" if step.device.type == "cuda" else "gloo"
    dist.init_process_group(backend, meeting.as_uri(), rank=step.rank, world_size=step.setup.ranks)
    for tensor in step.state().values():
        dist.broadcast(tensor, 0)
