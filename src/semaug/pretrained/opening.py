"""From a folder or a name on the hub to a model."""

from pathlib import Path

from semaug.decoding.translator import Translator
from semaug.errors import SemaugError
from semaug.experiment import formats, hub
from semaug.experiment.origins import Pretrained, Steering, file_names, local_folder
from semaug.experiment.settings import Device, Precision, validated
from semaug.files import read_json
from semaug.models.devices import choose_device, choose_dtype
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.pretrained import marian, seq2seq
from semaug.pretrained.checkpoint import Checkpoint, blaming
from semaug.pretrained.steering import Direction, complete

DIRECTION = "semaug.json"  # beside the files of an imported Hugging Face model


def open_translator(
    model: str | Path, device: Device, precision: Precision, compiled: bool = False, **options: str | None
) -> Translator:
    place = choose_device(device)
    dtype = choose_dtype(precision, place, training=False)
    opened = open_model(model, **options)
    opened.network.to(place, dtype).eval()
    return Translator(opened, compiled)


def open_model(model: str | Path, **options: str | None) -> Model[Network]:
    """`options` are those of `Pretrained`. A `Path` is never a name on the hub."""
    given = validated(Pretrained, {"model": str(model), **options})
    on_hub = isinstance(model, str) and hub.is_hub_name(model)
    folder = hub.download(given.model, given.revision) if on_hub else local_folder(given)
    return read_model(given, folder)[0]


def read_model(given: Pretrained, folder: Path, **languages: str) -> tuple[Model[Network], Direction]:
    """The model in `folder`, and how it is steered. `languages` are the `source` and `target` that are needed."""
    name, steering = given.model, given.model_dump(include=set(Steering.model_fields), exclude_none=True)
    if formats.family(name, file_names(folder), folder.joinpath) == formats.OURS:
        if steering:
            raise SemaugError(f"{name} is a semaug model, which takes no {next(iter(steering))}")
        model = Model.load(folder)
        return model, _expect(name, Direction(source=model.source.language, target=model.target.language), languages)
    with blaming(name):
        saved = read_json(folder / DIRECTION) if (folder / DIRECTION).exists() else {}
        if saved and not steering:
            _expect(name, Direction(**saved), languages)
        checkpoint = Checkpoint.read(name, folder)
        direction = complete(checkpoint, Direction(**saved | languages | steering))
        return (marian.convert if marian.fits(checkpoint) else seq2seq.wrap)(checkpoint, direction), direction


def _expect(name: str, direction: Direction, languages: dict[str, str]) -> Direction:
    if languages and languages != {"source": direction.source, "target": direction.target}:
        raise SemaugError(
            f"{name} translates {direction.source} to {direction.target}, "
            f"but here a model from {languages['source']} to {languages['target']} is needed"
        )
    return direction
