"""semaug's updates, fed by its own stream of packed batches."""

from pathlib import Path

import numpy as np
import torch

from benchmarks.workers.meter import Meter
from benchmarks.workers.task import Task, serve
from semaug.data.batches import Batches, Part
from semaug.data.buckets import by_length
from semaug.data.packing import row_width
from semaug.data.ragged import Groups, Ragged
from semaug.models.architecture import Architecture
from semaug.models.kinds import build
from semaug.ops.devices import choose_device, keep_freed_memory
from semaug.settings.objective import Objective
from semaug.settings.training import Adam, Engine, Muon, Training
from semaug.training.objective import Loss
from semaug.training.step import Setup, Step, Update


def train(task: Task) -> dict[str, float]:
    keep_freed_memory()
    torch.set_num_threads(task.threads)
    torch.manual_seed(1)
    types = {"source_types": task.types, "target_types": task.types}
    architecture = Architecture(**task.shape, **types, shared_embeddings=True, scn=task.scn)
    network = build(architecture).initialise().to(choose_device(task.device)).train()

    source, target = (Ragged.open(Path(task.corpus, side)) for side in ("source", "target"))
    synthetic = Ragged.open(Path(task.corpus, "synthetic")) if task.scn else None
    width = row_width(task.longest)
    batches = Batches(
        [Part(source, target, synthetic and Groups(synthetic, np.arange(len(target)), np.ones(len(target), int)))],
        max(1, round(task.batch_tokens / width)),
        width,
        (1, 0),
        "pair" if task.scn else "mix",
    )
    unused = {"updates": 1, "warmup": 1, "validate_every": 1}  # after one update, every term has its full weight
    optimizer = Muon(weight_decay=0.1) if task.recipe else Adam()
    training = Training(
        **unused,
        optimizer=optimizer,
        batch_tokens=task.batch_tokens,
        lr=task.lr,
        label_smoothing=task.smoothing,
        clip_norm=task.clip_norm,
    )
    loss = Loss.of(Objective(scn=task.scn, consistency=2.5 * task.recipe), training, architecture, 0)
    dtype = getattr(torch, task.precision)
    step = Step(network, Setup(loss, training, dtype, Engine(**task.engine)))
    meter = Meter(task)

    def loop() -> None:
        for number, (batch, _) in enumerate(by_length(batches) if network.recurrent else batches.stream()):
            step(Update(batch, task.lr, (1, number), loss.weights(1)))
            meter.tick(int(np.count_nonzero(batch[:, -1, 1])), network.parameters)

    measured = meter.measure(loop)
    if step.skipped:
        raise RuntimeError(f"{step.skipped} updates were skipped, as their gradients were not finite")
    return measured


if __name__ == "__main__":
    serve(train)
