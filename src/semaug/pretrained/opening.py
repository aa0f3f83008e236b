"""From a folder or a name on the hub to a model."""

from collections.abc import Sequence
from pathlib import Path

from semaug.decoding.translator import Translator
from semaug.errors import SemaugError
from semaug.inputs import hub, model_files
from semaug.inputs.cards import read_card
from semaug.inputs.origins import file_names, local_folder
from semaug.inputs.steering import Direction, steer
from semaug.models.ensemble import Ensemble
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.ops.devices import choose_device, choose_dtype
from semaug.pretrained import language_model, m2m100, marian, seq2seq
from semaug.pretrained.checkpoint import Checkpoint, blaming
from semaug.settings.pretrained import Pretrained
from semaug.settings.section import Device, Precision, validated


def open_translator(
    models: str | Path | Sequence[str | Path],
    device: Device,
    precision: Precision,
    graphs: bool = True,
    as_is: bool = False,
    **options: str | None,
) -> Translator:
    """A translator of one model, or of the ensemble of several. `options` go to each."""
    if not (names := [models] if isinstance(models, str | Path) else list(models)):
        raise SemaugError("the list of models is empty")
    place = choose_device(device)
    dtype = choose_dtype(precision, place, training=False)
    members = [open_model(name, **options) for name in names]
    opened = Ensemble.of(members, names) if members[1:] else members[0]
    opened.network.to(place, dtype).eval()
    return Translator(opened, graphs, as_is)


def open_model(model: str | Path, **options: str | None) -> Model[Network]:
    """`options` are those of `Pretrained`. A `Path` is never a name on the hub."""
    given = validated(Pretrained, {"model": str(model), **options})
    on_hub = isinstance(model, str) and hub.is_hub_name(model)
    folder = hub.download(given.model, given.revision) if on_hub else local_folder(given)
    return read_model(given, folder)[0]


def read_model(given: Pretrained, folder: Path, **languages: str) -> tuple[Model[Network], Direction]:
    """The model in `folder`, and how it is steered. `languages` are the `source` and `target` that are needed."""
    name = given.model
    if (family := model_files.family(name, file_names(folder), folder.joinpath)) == model_files.OURS:
        return Model.load(folder), steer(name, read_card(name, family, folder), given, **languages)
    card = read_card(name, family, folder)
    with blaming(name):
        checkpoint = Checkpoint.read(name, folder, card.causal)
        direction = steer(name, card._replace(codes=list(checkpoint.language_ids)), given, **languages)
        if card.causal:
            return language_model.wrap(checkpoint, direction), direction
        if m2m100.fits(checkpoint):
            return m2m100.convert(checkpoint, direction), direction
        if marian.fits(checkpoint):
            return marian.convert(checkpoint, direction), direction
        return seq2seq.wrap(checkpoint, direction, map(card.tag.format, card.tags)), direction
