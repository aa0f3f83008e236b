"""Training the reverse model, the forward starting point, and each system."""

from copy import deepcopy
from dataclasses import replace

import torch

from semaug.data.batches import Batches
from semaug.data.packing import row_width
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.decoding.translator import Translator
from semaug.evaluation.scores import corpus_bleu
from semaug.experiment.jobs import Finetune, Reverse, Start, Training
from semaug.experiment.store import beside, record
from semaug.models.devices import choose_dtype
from semaug.models.folder import Model
from semaug.models.transformer import Architecture, Transformer
from semaug.stages.artefact import Results, Workspace
from semaug.stages.runtime import engine_for, set_up
from semaug.stages.slurm import deadline
from semaug.training.checkpoints import Checkpoints
from semaug.training.loop import Trainer
from semaug.training.objectives import Likelihood, Loss, SemanticAgreement
from semaug.training.step import Recipe

MAX_ANNEAL = 10_000  # updates


def from_scratch(job: Start, space: Workspace) -> Results:
    prepared = Prepared(job.prepared)
    side = 1 if isinstance(job, Reverse) else 0
    source, target = prepared.codec(side), prepared.codec(1 - side)
    architecture = Architecture(
        **job.shape.model_dump(),
        source_types=len(source),
        target_types=len(target),
        shared_embeddings=source.pieces == target.pieces,
    )
    torch.manual_seed(job.seed)
    model = Model(Transformer(architecture).initialise(), source, target, row_width(prepared.longest) - 1)
    return _train(job, space, model, Likelihood(job.schedule.label_smoothing), _batches(job, side), side)


def finetune(job: Finetune, space: Workspace) -> Results:
    model = Model.load(job.start / "model")
    objective, schedule = job.objective, job.schedule
    earlier = record(job.start)["results"]["kept"][-1]
    batches = replace(_batches(job, 0), seed=(job.seed, 1))
    if job.synthetic:
        batches = replace(batches, synthetic=Ragged.open(job.synthetic / "sources"))
    loss: Loss = Likelihood(schedule.label_smoothing)
    if objective.base == "scn":
        torch.manual_seed(job.seed)
        network = Transformer(model.network.architecture.model_copy(update={"scn": True})).initialise()
        network.load_state_dict(network.state_dict() | model.network.state_dict())
        model, batches = replace(model, network=network), replace(batches, use="pair")
        anneal = objective.anneal or max(1, min(MAX_ANNEAL, schedule.updates // 4))
        loss = SemanticAgreement(
            schedule.label_smoothing, objective.lambda1, objective.lambda2, objective.gamma, anneal
        )
    return _train(job, space, model, loss, batches, 0, earlier)


def _batches(job: Training, side: int) -> Batches:
    prepared = Prepared(job.prepared)
    width = row_width(prepared.longest)
    rows = max(1, round(job.schedule.batch_tokens / width))
    return Batches(prepared.train(side), prepared.train(1 - side), rows, width, (job.seed, 0))


def _train(
    job: Training, space: Workspace, model: Model, loss: Loss, batches: Batches, side: int, earlier: int = 0
) -> Results:
    """`side` is that of the corpus which the model reads."""
    device = set_up(job, space)
    prepared = Prepared(job.prepared)
    judged = deepcopy(model.network).to(device, choose_dtype(job.precision, device, training=False)).eval()
    translator = Translator(replace(model, network=judged))

    def validate() -> float:
        judged.load_state_dict(model.network.state_dict())
        translations = translator.translate(prepared.valid(side), beam=1)
        return corpus_bleu(translations, prepared.valid(1 - side), model.target.language)

    ranks = space.ranks
    if device.type == "cuda":
        ranks = space.cost.gpus = min(ranks, torch.cuda.device_count())
    dtype = choose_dtype(job.precision, device, training=True)
    results, earlier_cost = Trainer(
        title=job.label if isinstance(job, Finetune) else f"{job.stage} {job.label}",
        network=model.network.to(device),
        recipe=Recipe(loss, batches.shape, job.schedule.clip_norm, dtype, engine_for(job), ranks),
        batches=batches,
        schedule=job.schedule,
        validate=validate,
        checkpoints=Checkpoints(space.scratch),
        tensorboard=beside("tensorboard", job.path),
        earlier_updates=earlier,
        deadline=deadline(),
    ).run()
    space.cost.add(earlier_cost)
    model.save(space.out / "model")
    return results | {"precision": str(dtype).removeprefix("torch.")}
