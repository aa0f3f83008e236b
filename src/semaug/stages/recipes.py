"""The network and the loss that each kind of training begins with."""

from dataclasses import replace

import torch

from semaug.experiment.jobs import Finetune, Start
from semaug.models.folder import Model
from semaug.models.transformer import Architecture, Transformer
from semaug.text.codec import Codec
from semaug.training.objectives import Loss

MAX_ANNEAL = 10_000  # updates


def fresh(job: Start, source: Codec, target: Codec, max_length: int) -> tuple[Model, Loss]:
    architecture = Architecture(
        **job.shape.model_dump(),
        source_types=len(source),
        target_types=len(target),
        shared_embeddings=source.pieces == target.pieces,
    )
    torch.manual_seed(job.seed)
    return Model(Transformer(architecture).initialise(), source, target, max_length), Loss(job.schedule.label_smoothing)


def continued(job: Finetune, earlier_updates: int) -> tuple[Model, Loss]:
    model, objective = Model.load(job.start / "model"), job.objective
    loss = Loss(job.schedule.label_smoothing, agreement=objective.agreement, cutoff=objective.cutoff)
    if objective.base != "scn":
        return model, replace(loss, weights=(0.5, 0.5)) if objective.agreement else loss
    torch.manual_seed(job.seed)
    network = Transformer(model.network.architecture.model_copy(update={"scn": True})).initialise()
    network.load_state_dict(network.state_dict() | model.network.state_dict())
    anneal = objective.anneal or max(1, min(MAX_ANNEAL, job.schedule.updates // 4))
    weights = (objective.lambda1, objective.lambda2)
    return replace(model, network=network), replace(
        loss, weights=weights, scn=True, final_gamma=objective.gamma, anneal=anneal
    )
