"""Models on the Hugging Face hub. Its client keeps the cache, the token and the offline mode."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from semaug.errors import SemaugError
from semaug.experiment import formats
from semaug.experiment.memos import Facts
from semaug.extras import extra

TIMEOUT_SECONDS = 30


def is_hub_name(model: str) -> bool:
    """`owner/name`, unless `owner` is a folder here: then it is a path, perhaps a mistyped one."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model)) and not Path(model).parent.exists()


def describe(name: str, revision: str | None) -> Facts:
    """A model's commit, family and size. No weights are downloaded."""
    with _asking(name):
        from huggingface_hub import HfApi, hf_hub_download

        info = HfApi().model_info(name, revision=revision, files_metadata=True, timeout=TIMEOUT_SECONDS)
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
        family = formats.family(name, sizes, lambda file: Path(hf_hub_download(name, file, revision=info.sha)))
        parameters = info.safetensors.total if info.safetensors else formats.parameters(sizes)
        return {"identity": info.sha, "family": family, "parameters": parameters}


def download(name: str, revision: str | None) -> Path:
    """The folder of a model in the client's cache. Without a network, it is what the cache holds."""
    with _asking(name):
        from huggingface_hub import snapshot_download

        fetch = partial(snapshot_download, name, revision=revision, ignore_patterns="*/*")
        folder = Path(str(fetch(allow_patterns=formats.DESCRIPTIONS)))
        # A model that would be refused is refused before its weights are downloaded.
        formats.family(name, [file.name for file in folder.glob("*")] + ["model.safetensors"], folder.joinpath)
        for weights in (formats.SAFE_WEIGHTS, formats.PICKLED_WEIGHTS):
            fetch(allow_patterns=weights)
            if any(folder.glob(weights)):
                break
        return folder


@contextmanager
def _asking(name: str) -> Iterator[None]:
    with extra("pretrained", f"{name} is not a folder, and a model from the Hugging Face hub"):
        try:
            yield
        except (SemaugError, ModuleNotFoundError):
            raise
        except Exception as error:  # the client lets its HTTP library's own kinds through
            reason = " ".join(str(error).split()) or type(error).__name__
            raise SemaugError(f"{name} is not a folder, and the Hugging Face hub did not give it: {reason}") from None
