"""Training one model."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from semaug.data.batches import Batches
from semaug.data.mixture import parts
from semaug.data.modifying import Modifying
from semaug.data.packing import row_width
from semaug.data.pairs import Pairs, Selection
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ints
from semaug.errors import SemaugError
from semaug.jobs.importing import Import
from semaug.jobs.train import Train, Trained
from semaug.jobs.workspace import Workspace
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model, Seen
from semaug.models.kinds import build
from semaug.ops.devices import choose_dtype
from semaug.settings.modifiers import NONE
from semaug.settings.shapes import Shape
from semaug.settings.training import Muon, Training
from semaug.stages.runtime import engine_for, model_folder, set_up
from semaug.stages.validation import validation
from semaug.store.paths import beside
from semaug.store.records import results
from semaug.text import placeholders
from semaug.text.parallel import pool_of
from semaug.training.checkpoints import Checkpoints
from semaug.training.loop import Trainer
from semaug.training.objective import Loss
from semaug.training.step import Setup
from semaug.training.terms import adapted

MOST_MODIFYING = 4  # processes


def train(job: Train, space: Workspace) -> Trained:
    device, prepared = set_up(job, space), Prepared(job.prepared, job.weights)
    side = int(job.directions == "reverse")  # that is read in validation
    model, before = _initial(job, prepared, side)
    earlier = before.earlier + before.kept[-1] if before else 0  # a pretrained model's schedule is unknown
    validate = validation(job, model, prepared, side, device)
    ranks, dtype = space.ranks, choose_dtype(job.precision, device, training=True)
    if device.type == "cuda":
        ranks = space.cost.gpus = min(ranks, torch.cuda.device_count())
    training, batches = job.training, _batches(job, prepared, [0, 1] if job.directions == "both" else [side])
    epoch = _tokens(job, prepared) / (batches.rows * batches.width)  # updates, in one direction
    if job.most_epochs:
        training = _shortened(training, math.ceil(job.most_epochs * epoch * (1 + (job.directions == "both"))))
    if isinstance(training.optimizer, Muon):
        optimizer = training.optimizer.for_corpus(training.lr, epoch)
        training = training.model_copy(update={"optimizer": optimizer})
    loss = Loss.of(job.objective, training, model.network.architecture, earlier)
    with pool_of(min(MOST_MODIFYING, space.threads - 1) if device.type == "cuda" else 0) as mapping:
        if training.modifiers != NONE:
            limits = model.network.placeholders, batches.width - 1
            batches = replace(batches, modify=Modifying(job.prepared.resolve(), training.modifiers, *limits, mapping))
        real = replace(batches, parts=parts(prepared, side, [], None, 1, False, _kept(job)), seed=(*batches.seed, 1))
        outcome, earlier_cost = Trainer(
            title=job.label,
            network=model.network.to(device),
            setup=Setup(loss, training, dtype, engine_for(job), ranks),
            batches=batches,
            validate=validate,
            checkpoints=Checkpoints(space.scratch),
            tensorboard=beside("tensorboard", job.path),
            earlier_updates=earlier,
            deadline=space.deadline,
            ending=(round(training.updates * (1 - job.ending)), real),
        ).run()
    space.cost.add(**earlier_cost)
    model.save(space.out / "model")
    if job.directions == "both":
        _turned(model, prepared, 1).save(space.out / "reverse")
    return Trained(
        **outcome,
        precision=str(dtype).removeprefix("torch."),
        earlier=earlier,
        all_updates=(before.all_updates if before else 0)
        + outcome["updates"] * ((1 + job.ending) / 2 if job.directions == "both" else 1),
        label=job.label,
        patience=training.patience,
        weight_decay=getattr(training.optimizer, "weight_decay", 0),
    )


def _shortened(training: Training, most: int) -> Training:
    """With at most so many updates, and its warm-up and validations in proportion."""
    lengths = {key: getattr(training, key) for key in ("updates", "warmup", "validate_every")}
    most = min(most, training.updates)
    return training.model_copy(update={key: -(-value * most // training.updates) for key, value in lengths.items()})


def _initial(job: Train, prepared: Prepared, side: int) -> tuple[Model[EncoderDecoder], Trained | None]:
    """The model that training begins with, and how that was trained here. What it lacks starts from random weights."""
    torch.manual_seed(job.seed)
    if isinstance(job.init, Shape):
        source, target = prepared.codec(side), prepared.codec(1 - side)
        extra = placeholders.COUNT if job.training.modifiers.spans else 0
        sizes: dict[str, Any] = {
            "source_types": len(source) + extra,
            "target_types": len(target) + extra,
            "placeholders": extra,
        }
        architecture = Architecture(**job.init.model_dump() | sizes, shared_embeddings=source.pieces == target.pieces)
        network = build(adapted(architecture, job.objective, job.training)).initialise()
        return Model(network, source, target, row_width(prepared.longest) - 1, _seen(prepared, side)), None
    model = Model.load(model_folder(job.init, side))
    architecture = model.network.architecture.model_copy(update={} if job.dropout is None else {"dropout": job.dropout})
    network = build(adapted(architecture, job.objective, job.training)).initialise()
    network.load_state_dict(network.state_dict() | model.network.state_dict())
    model = replace(model, network=network)
    if job.directions == "both" and not architecture.shared_embeddings:
        raise SemaugError(
            f"{job.label}: its starting point has a vocabulary for each language, so it has one direction"
        )
    if model.source.language != prepared.languages[side]:  # a reverse model goes on in both directions
        model = _turned(model, prepared, side)
    (longest, characters), new = model.seen, _seen(prepared, side)
    characters = characters and dict(Counter(characters) | Counter(new.characters))
    model = replace(model, seen=Seen(longest and max(longest, new.longest or 0), characters))
    return model, results(job.init, Trained) if job.init.parent.name != Import.stage else None


def _seen(prepared: Prepared, side: int) -> Seen:
    return Seen(int(prepared.train(side).lengths.max()), dict(prepared.characters(side)))


def _turned(model: Model[EncoderDecoder], prepared: Prepared, side: int) -> Model[EncoderDecoder]:
    """The model as it reads the other language, which is this `side`."""
    seen = _seen(prepared, side) if model.seen.characters else Seen()
    return replace(model, source=model.target, target=model.source, seen=seen)


def _tokens(job: Train, prepared: Prepared) -> int:
    """The size of an epoch, in which each distinct line counts once, however many samples it has."""
    texts = [(prepared.train(1), 0)]
    texts += [(pairs.given, len(np.unique(pairs.matches[pairs.matches >= 0]))) for pairs in map(Pairs, job.data.pairs)]
    return sum((len(text.ids) + len(text)) * (len(text) - real) // max(1, len(text)) for text, real in texts)


def _kept(job: Train) -> Ints | None:
    return Selection(job.data.real).indices if job.data.real else None


def _batches(job: Train, prepared: Prepared, sides: list[int]) -> Batches:
    data, scn = job.data, job.objective.scn
    synthetic = list(map(Pairs, data.pairs))
    mixing = synthetic, data.shares, data.real_share, scn, _kept(job)
    found = [part for side in sides for part in parts(prepared, side, *mixing)]
    if scn and not any(part.has_paraphrases for part in found):
        raise SemaugError(
            f"{job.label}: the SCN needs a second source for some target, and no synthetic pair has a training target"
        )
    width = row_width(max([prepared.longest, *(pairs.longest for pairs in synthetic)]))
    rows = max(1, round(job.training.batch_tokens / width))
    return Batches(found, rows, width, (job.seed, job.phase), "pair" if scn else "mix", data.tag)
