"""A pretrained model as a folder in the store, so that later jobs need neither its path nor the network."""

import shutil

import torch

from semaug.files import write_json
from semaug.inputs import model_files
from semaug.inputs.cards import DIRECTION
from semaug.inputs.origins import file_names
from semaug.jobs.importing import Import
from semaug.jobs.workspace import Results, Workspace
from semaug.pretrained.opening import read_model
from semaug.pretrained.seq2seq import Seq2Seq


def import_model(job: Import, space: Workspace) -> Results:
    torch.set_num_threads(space.threads)
    folder, place = job.origin.fetch(), space.out / "model"
    origin = job.origin.checked(job.source, job.target, job.to_train)
    model, direction = read_model(origin, folder, source=job.source, target=job.target)
    if isinstance(model.network, Seq2Seq):
        place.mkdir()
        for name in model_files.needed(file_names(folder)):
            shutil.copyfile(folder / name, place / name)
        write_json(place / DIRECTION, direction.model_dump())
    else:
        model.source.language, model.target.language = job.source, job.target  # as the experiment spells them
        model.save(place)  # type: ignore[misc]
    return {
        "family": origin.family,
        "own_engine": not isinstance(model.network, Seq2Seq),
        "parameters": sum(weight.numel() for weight in model.network.parameters()),
        **direction.model_dump(exclude_none=True),
    }
