"""A semaug model folder as a CTranslate2 model. Each token is named by its id."""

from pathlib import Path

from benchmarks.workers.task import Task, serve
from semaug.models.folder import Model
from semaug.pretrained.plain import expressible
from semaug.pretrained.to_ctranslate2 import write_network


def convert(task: Task) -> None:
    model = Model.load(Path(task.model))
    source, target = (list(map(str, range(len(codec)))) for codec in (model.source, model.target))
    write_network(expressible(model.network), source, target, Path(task.converted))


if __name__ == "__main__":
    serve(convert)
