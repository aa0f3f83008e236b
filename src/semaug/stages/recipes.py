"""The network and the loss that each kind of training begins with."""

from dataclasses import replace

import torch

from semaug.jobs.train import Finetune, Start
from semaug.models.architecture import Architecture
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.models.kinds import build
from semaug.settings.objective import SCN_ONLY, Objective
from semaug.text.codec import Codec
from semaug.training.objective import Loss
from semaug.training.terms import adapted


def fresh(job: Start, source: Codec, target: Codec, max_length: int) -> tuple[Model[EncoderDecoder], Loss]:
    architecture = Architecture(
        **job.shape.model_dump(),
        source_types=len(source),
        target_types=len(target),
        shared_embeddings=source.pieces == target.pieces,
    )
    architecture = adapted(architecture, Objective(), job.schedule)
    torch.manual_seed(job.seed)
    loss = Loss.of(Objective(), job.schedule, architecture, 0)
    return Model(build(architecture).initialise(), source, target, max_length), loss


def continued(job: Finetune, earlier_updates: int) -> tuple[Model[EncoderDecoder], Loss]:
    model, given = Model.load(job.start / "model"), job.objective
    objective = Objective(scn=given.base == "scn", consistency=given.agreement, **given.model_dump(include={*SCN_ONLY}))
    architecture = adapted(model.network.architecture, objective, job.schedule)
    if objective.scn:
        torch.manual_seed(job.seed)
        network = build(architecture).initialise()
        network.load_state_dict(network.state_dict() | model.network.state_dict())
        model = replace(model, network=network)
    return model, Loss.of(objective, job.schedule, architecture, earlier_updates)
