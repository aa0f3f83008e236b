"""A pretrained model as a folder in the store, so that later jobs need neither its path nor the network."""

import shutil
from collections.abc import Iterator
from functools import partial
from typing import cast

import torch

from semaug.errors import SemaugError
from semaug.files import write_json
from semaug.inputs import model_files
from semaug.inputs.cards import DIRECTION
from semaug.inputs.origins import file_names
from semaug.jobs.importing import Fitting, Import
from semaug.jobs.workspace import Results, Workspace
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.pretrained.opening import read_model
from semaug.pretrained.vocabulary import extended, trimmed

LONGEST_LINE = 5_000  # characters. Cleaning will drop a longer one


def import_model(job: Import, space: Workspace) -> Results:
    torch.set_num_threads(space.threads)
    folder, place = job.origin.fetch(), space.out / "model"
    origin = job.origin.checked(job.source, job.target, job.to_train)
    model, direction = read_model(origin, folder, **origin.languages(job.source, job.target))
    own_engine, changed = isinstance(model.network, EncoderDecoder), job.to_train or job.fitting
    if changed and not own_engine:
        raise SemaugError(f"{origin.model} cannot be fine-tuned or trimmed: only transformers can run it")
    if not own_engine or (direction.source_code and not changed):  # its own files keep all its languages
        place.mkdir()
        for name in model_files.needed(file_names(folder)):
            shutil.copyfile(folder / name, place / name)
        write_json(place / DIRECTION, direction.model_dump())
    else:
        if job.fitting:
            model = _fitted(cast(Model[EncoderDecoder], model), job, job.fitting)
        model.source.language, model.target.language = job.source, job.target  # as the experiment spells them
        model.save(place)  # type: ignore[misc]
    return {
        "family": origin.family,
        "own_engine": own_engine,
        "parameters": sum(weight.numel() for weight in model.network.parameters()),
        **direction.model_dump(exclude_none=True),
        "source": job.source,
        "target": job.target,
    }


def _fitted(model: Model[EncoderDecoder], job: Import, fitting: Fitting) -> Model[EncoderDecoder]:
    texts = [partial(_lines, fitting, side) for side in ((0, 1) if job.to_train else (1, 0))]
    if job.origin.extend:
        model = extended(model, (job.source, job.target), texts, fitting.merges)
    return trimmed(model, texts) if job.origin.trim else model


def _lines(fitting: Fitting, side: int) -> Iterator[str]:
    for datasets, column in ((fitting.pairs, side), (fitting.mono[side], 1)):
        yield from (pair[column] for one in datasets for pair in one.pairs() if len(pair[column]) <= LONGEST_LINE)
