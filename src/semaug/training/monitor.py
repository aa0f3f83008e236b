"""Showing how training goes: a bar on a terminal, log lines, and TensorBoard."""

import logging
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from torch.utils.tensorboard.writer import SummaryWriter

from semaug.settings.section import METRIC_NAMES

log = logging.getLogger(__name__)


class Monitor(AbstractContextManager["Monitor"]):
    def __init__(self, title: str, done: int, total: int, tensorboard: Path) -> None:
        self._title, self._first, self._total = title, done, total
        self._began = time.monotonic()
        self._writer = SummaryWriter(str(tensorboard), purge_step=done + 1)
        console = Console(stderr=True)
        columns = (TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
        self._bar = Progress(
            *columns, console=console, disable=not console.is_terminal, refresh_per_second=2, speed_estimate_period=600
        )
        self._task = self._bar.add_task(title, total=total, completed=done)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.live.stop()
        self._writer.close()

    def advance(self) -> None:
        self._bar.advance(self._task)

    def validated(self, entry: Mapping[str, float]) -> None:
        update = int(entry["update"])
        for name, value in entry.items():
            if name != "update":
                self._writer.add_scalar(name, value, update)
        self._writer.flush()
        left = (time.monotonic() - self._began) / (update - self._first) * (self._total - update)
        scores = [f"{name} {entry[key]:.1f}" for key, name in METRIC_NAMES.items() if key in entry]
        scores += [f"loss {entry['valid_nll']:.2f}"] if "valid_nll" in entry else []
        log.info(
            f"{self._title}: update {update:,} of {self._total:,}, loss {entry['nll']:.2f}, "
            f"validation {', '.join(scores)}, {entry['tokens_per_second']:,.0f} tokens/s, "
            f"{timedelta(seconds=round(left))} left"
        )
