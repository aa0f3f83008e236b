"""Training the reverse model, the forward starting point, and each system."""

from copy import deepcopy
from dataclasses import replace

import torch

from semaug.data.batches import Batches, Part, Use
from semaug.data.monolingual import Mono
from semaug.data.packing import row_width
from semaug.data.prepared import Prepared
from semaug.data.ragged import Ragged
from semaug.decoding.translator import Translator
from semaug.evaluation.scores import corpus_bleu
from semaug.jobs.train import Finetune, MonoUse, Reverse, Start, Training
from semaug.jobs.workspace import Results, Workspace
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.ops.devices import choose_dtype
from semaug.runner.slurm import deadline
from semaug.stages.recipes import continued, fresh
from semaug.stages.runtime import engine_for, set_up
from semaug.store.paths import beside
from semaug.store.records import record
from semaug.training.checkpoints import Checkpoints
from semaug.training.loop import Trainer
from semaug.training.objective import Loss
from semaug.training.step import Setup


def from_scratch(job: Start, space: Workspace) -> Results:
    prepared = Prepared(job.prepared, job.weights)
    side = 1 if isinstance(job, Reverse) else 0
    model, loss = fresh(job, prepared.codec(side), prepared.codec(1 - side), row_width(prepared.longest) - 1)
    parts = real_parts(prepared, side) + (real_parts(prepared, 1) if job.both else [])
    results = _train(job, space, model, loss, _batches(job, parts, prepared.longest, 0), side)
    if job.both:
        replace(model, source=model.target, target=model.source).save(space.out / "reverse")
    return results


def finetune(job: Finetune, space: Workspace) -> Results:
    prepared, started = Prepared(job.prepared, job.weights), record(job.start)["results"]
    earlier = started["kept"][-1] if "kept" in started else 0  # a pretrained model's schedule is unknown
    model, loss = continued(job, earlier)
    parts = real_parts(prepared, 0, Ragged.open(job.synthetic / "sources") if job.synthetic else None)
    longest = prepared.longest
    if job.mono:
        parts.append(_mono_part(job.mono, sum(part.visits for part in parts)))
        longest = max(longest, record(job.mono.targets)["results"]["longest"])
    use: Use = "pair" if job.objective.base == "scn" else "mix"
    return _train(
        job, space, model, loss, replace(_batches(job, parts, longest, 1), use=use, tag=job.objective.tag), 0, earlier
    )


def _mono_part(use: MonoUse, real_visits: int) -> Part:
    """Section 4.4: the most probable sample stands in for the real source. Back-translation has only that one."""
    targets, sources = Mono(use.targets).ids, Ragged.open(use.synthetic / "sources")
    weight = real_visits * (1 - use.real_share) / use.real_share / len(targets)
    if record(use.synthetic)["settings"]["rank"]:
        return Part(Ragged.open(use.synthetic / "best"), targets, sources, weight, real=False)
    return Part(sources, targets, None, weight, real=False)


def real_parts(prepared: Prepared, side: int, synthetic: Ragged | None = None) -> list[Part]:
    """A part for each training corpus, read from `side`."""
    source, target = prepared.train(side), prepared.train(1 - side)
    n = len(synthetic) // len(target) if synthetic else 0
    return [
        Part(
            source.span(start, stop),
            target.span(start, stop),
            synthetic and synthetic.span(n * start, n * stop),
            weight,
        )
        for start, stop, weight in prepared.spans
    ]


def _batches(job: Training, parts: list[Part], longest: int, phase: int) -> Batches:
    width = row_width(longest)
    return Batches(parts, max(1, round(job.schedule.batch_tokens / width)), width, (job.seed, phase))


def _train(
    job: Training,
    space: Workspace,
    model: Model[EncoderDecoder],
    loss: Loss,
    batches: Batches,
    side: int,
    earlier: int = 0,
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
        setup=Setup(loss, job.schedule, dtype, engine_for(job), ranks),
        batches=batches,
        validate=validate,
        checkpoints=Checkpoints(space.scratch),
        tensorboard=beside("tensorboard", job.path),
        earlier_updates=earlier,
        deadline=deadline(),
    ).run()
    space.cost.add(earlier_cost)
    model.save(space.out / "model")
    return results | {"precision": str(dtype).removeprefix("torch.")}
