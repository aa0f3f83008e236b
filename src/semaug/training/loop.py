"""The training loop that every model and system goes through."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from semaug.data.batches import Batches, Position
from semaug.data.buckets import by_length
from semaug.data.ragged import Ints
from semaug.errors import OutOfTime, SemaugError
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.settings.section import merit
from semaug.training.checkpoints import Checkpoints, Progress
from semaug.training.distributed import distributed
from semaug.training.monitor import Monitor
from semaug.training.step import Setup, Step, Update

log = logging.getLogger(__name__)


@dataclass
class Trainer:
    """One run of training: it updates, validates and saves checkpoints, and stops when it is done or asked to."""

    title: str
    network: EncoderDecoder
    setup: Setup
    batches: Batches
    validate: Callable[[], dict[str, float]]  # the scores of the network as it is now
    checkpoints: Checkpoints
    tensorboard: Path
    earlier_updates: int = 0
    deadline: float = math.inf  # by time.monotonic
    ending: tuple[int, Batches] | None = None  # after so many updates, these take the place of `batches`

    def run(self) -> tuple[dict[str, Any], dict[str, float]]:
        """Train, from the checkpoint if there is one, and leave the final weights in the network.

        Returns how it went, and the time that earlier attempts had spent.
        """
        step = Step(self.network.train(), self.setup)
        progress = self.checkpoints.resume(step.state())
        earlier = progress.model_dump(include={"seconds", "gpu_seconds"})
        if progress.update:
            log.info(f"{self.title}: resuming after update {progress.update:,}")
        monitor = Monitor(self.title, progress.update, self.setup.training.updates, self.tensorboard)
        with _stop_requests() as stop, monitor, distributed(step) as apply:
            try:
                self._train(step, apply, progress, monitor, stop)
            finally:
                self.checkpoints.wait()
        kept, bleu = self._settle(progress)
        log.info(f"{self.title}: finished with validation BLEU {bleu:.1f} (greedy)")
        results = {
            "updates": progress.update,
            "stopped_early": progress.update < self.setup.training.updates,
            "kept": kept,
            "bleu": bleu,
            "skipped": step.skipped,
            "parameters": sum(parameter.numel() for parameter in self.network.parameters()),
            "history": progress.history,
        }
        return results, earlier

    def _train(
        self, step: Step, apply: Callable[[Update], None], progress: Progress, monitor: Monitor, stop: threading.Event
    ) -> None:
        training, loss = self.setup.training, self.setup.loss
        stream = self._stream(progress.update, progress.position)
        gpus = self.setup.ranks if step.device.type == "cuda" else 0
        saved = time.monotonic()
        began = saved - progress.seconds
        while progress.update < training.updates and progress.stalls(training.judged_by) < (
            training.patience or math.inf
        ):
            batch, progress.position = next(stream)
            rate = training.schedule.rate(training, progress.update + 1, self.earlier_updates)
            weights = loss.weights(progress.update)
            apply(Update(batch, rate, (*self.batches.seed, progress.update), weights))
            progress.update += 1
            monitor.advance()
            validating = progress.update % training.validate_every == 0 or progress.update == training.updates
            if validating:
                monitor.validated(self._record(step, progress, began, {"lr": rate} | loss.named(weights)))
            now = time.monotonic()
            stopped, late = stop.is_set(), now > self.deadline
            if validating or stopped or late or now - saved > 60 * self.setup.engine.checkpoint_minutes:
                progress.gpu_seconds += gpus * (now - began - progress.seconds)
                progress.seconds = now - began
                best = [int(progress.best(training.judged_by)["update"])] if progress.history else []
                self.checkpoints.save(step.state(), progress, progress.last_updates(training.average) + best)
                saved = time.monotonic()
            if stopped:
                raise SemaugError(f"{self.title} was stopped after update {progress.update:,}. Run again to resume.")
            if late:
                raise OutOfTime(f"{self.title} is near its job's time limit after update {progress.update:,}.")

    def _stream(self, done: int, position: Position) -> Iterator[tuple[Ints, Position]]:
        """The batches that follow so many updates, each with its position in its own stream."""
        stream = by_length if self.network.recurrent else Batches.stream
        switch, last = self.ending or (self.setup.training.updates, self.batches)
        yield from islice(stream(self.batches, position), max(0, switch - done))
        yield from stream(last, position if done > switch else (0, 0))

    def _record(self, step: Step, progress: Progress, began: float, extras: dict[str, float]) -> dict[str, float]:
        """Validate, and add the result to the history."""
        self._check_gradients(step, progress)
        since = progress.history[-1]["seconds"] if progress.history else 0
        statistics = step.take_statistics()
        speed = statistics.pop("tokens") / (time.monotonic() - began - since)
        entry = {"update": progress.update, **self.validate(), "skipped": step.skipped, **statistics, **extras}
        self.checkpoints.snapshot(progress.update, self.network.state_dict())
        entry |= {"tokens_per_second": speed, "seconds": time.monotonic() - began}
        progress.history.append(entry)
        return entry

    def _check_gradients(self, step: Step, progress: Progress) -> None:
        """Fail if most updates were skipped since a validation that lies at least ten updates back."""
        earlier = [entry for entry in progress.history if entry["update"] <= progress.update - 10]
        last = earlier[-1] if earlier else {"update": 0, "skipped": 0}
        failed, tried = step.skipped - last["skipped"], progress.update - last["update"]
        if failed > max(1, tried / 2):
            raise SemaugError(
                f"{self.title} has diverged: the gradients of {failed:.0f} of the last {tried:.0f} updates "
                "were not finite. Lower lr or lengthen warmup. The last good checkpoint is kept."
            )

    def _settle(self, progress: Progress) -> tuple[list[int], float]:
        """Load the average of the last snapshots, or the best one if it is better and `patience` or `metric` is set."""
        training, metric = self.setup.training, self.setup.training.judged_by
        kept, best = progress.last_updates(training.average), progress.best(metric)
        self.network.load_state_dict(self.checkpoints.average(kept))
        scores = self.validate() if len(kept) > 1 else progress.history[-1]
        if (training.patience or training.metric) and merit(best[metric] - scores[metric], metric) > 0:
            kept, scores = [int(best["update"])], best
            self.network.load_state_dict(self.checkpoints.average(kept))
        return kept, scores["bleu"]


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn SIGTERM and Ctrl-C into a flag, so that training stops between updates and saves first."""
    stop = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
