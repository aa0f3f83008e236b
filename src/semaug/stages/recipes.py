"""The network and the loss that each kind of training begins with."""

from dataclasses import replace

import torch

from semaug.jobs.train import Finetune, Start
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.models.kinds import build
from semaug.text.codec import Codec
from semaug.training.objective import Elbo, Loss

MAX_ANNEAL = 10_000  # updates
MAX_KL_ANNEAL = 20_000


def fresh(job: Start, source: Codec, target: Codec, max_length: int) -> tuple[Model[EncoderDecoder], Loss]:
    shape = job.shape.model_dump()
    if job.shape.latent:  # kept with the model, so that further training goes on with the same schedule
        shape["kl_anneal"] = job.shape.kl_anneal or max(1, min(MAX_KL_ANNEAL, job.schedule.updates // 2))
    architecture = Architecture(
        **shape,
        source_types=len(source),
        target_types=len(target),
        shared_embeddings=source.pieces == target.pieces,
    )
    torch.manual_seed(job.seed)
    loss = Loss(job.schedule.label_smoothing, elbo=_elbo(architecture, 0))
    return Model(build(architecture).initialise(), source, target, max_length), loss


def continued(job: Finetune, earlier_updates: int) -> tuple[Model[EncoderDecoder], Loss]:
    model, objective = Model.load(job.start / "model"), job.objective
    elbo = _elbo(model.network.architecture, earlier_updates)
    loss = Loss(job.schedule.label_smoothing, agreement=objective.agreement, elbo=elbo)
    if objective.base != "scn":
        return model, replace(loss, weights=(0.5, 0.5)) if objective.agreement else loss
    torch.manual_seed(job.seed)
    network = build(model.network.architecture.model_copy(update={"scn": True})).initialise()
    network.load_state_dict(network.state_dict() | model.network.state_dict())
    anneal = objective.anneal or max(1, min(MAX_ANNEAL, job.schedule.updates // 4))
    weights = (objective.lambda1, objective.lambda2)
    return replace(model, network=network), replace(
        loss, weights=weights, scn=True, final_gamma=objective.gamma, anneal=anneal
    )


def _elbo(a: Architecture, earlier_updates: int) -> Elbo | None:
    return Elbo(a.kl_anneal or 1, earlier_updates, a.free_nats) if a.latent else None
