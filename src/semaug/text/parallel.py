"""Mapping a function over a stream on several cores."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")

WORTH_A_POOL = 8  # items; a shorter stream is done before workers would have started


def parallel_map(function: Callable[[A], B], items: Iterable[A], workers: int) -> Iterator[B]:
    """Like `map`, in order, on several cores if the stream is long enough."""
    rest = iter(items)
    head = list(islice(rest, WORTH_A_POOL if workers > 1 else 0))
    yield from pooled_map(function, chain(head, rest), workers if len(head) == WORTH_A_POOL else 0)


def pooled_map(function: Callable[[A], B], items: Iterable[A], workers: int) -> Iterator[B]:
    """Like `map`, in order, in so many other processes, reading only a little ahead."""
    if not workers:
        yield from map(function, items)
        return
    with _pool(workers) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        for future in running:
            yield future.result()


@contextmanager
def pool_of(workers: int) -> Iterator[Callable[..., Iterable[Any]]]:
    """A `map` that runs in so many other processes, or in this one."""
    with _pool(workers) if workers else nullcontext() as pool:
        yield pool.map if pool else map


def _pool(workers: int) -> ProcessPoolExecutor:
    # Spawned, since a forked worker would inherit the job's lock and could outlive it.
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
