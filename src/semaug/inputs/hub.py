"""Models on the Hugging Face hub. Its client keeps the cache, the token and the offline mode."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from semaug.errors import SemaugError
from semaug.extras import extra
from semaug.inputs import model_files
from semaug.store.memos import Facts

TIMEOUT_SECONDS = 30
BLOCK_BYTES = 1 << 16  # of a file that is read in parts


def is_hub_name(model: str) -> bool:
    """`owner/name`, unless `owner` is a folder here: then it is a path, perhaps a mistyped one."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model)) and not Path(model).parent.exists()


def describe(name: str, revision: str | None) -> Facts:
    """A model's commit, family and size. No weights are downloaded."""
    with _asking(name):
        from huggingface_hub import HfApi, hf_hub_download

        info = HfApi().model_info(name, revision=revision, files_metadata=True, timeout=TIMEOUT_SECONDS)
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
        family = model_files.family(name, sizes, lambda file: Path(hf_hub_download(name, file, revision=info.sha)))
        parameters = info.safetensors.total if info.safetensors else model_files.parameters(sizes)
        return {"identity": info.sha, "family": family, "parameters": parameters}


def descriptions(name: str, revision: str | None) -> Path:
    """The folder of a model in the client's cache, with its settings and its tokeniser but perhaps no weights."""
    return _fetch(name, revision, model_files.DESCRIPTIONS)


def open_weights(name: str, commit: str) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file of weights with its name. Only the parts that are read are downloaded."""
    with _asking(name):
        from huggingface_hub import HfApi, HfFileSystem

        for file in model_files.weights(HfApi().list_repo_files(name, revision=commit)):
            with HfFileSystem().open(f"{name}/{file}", "rb", revision=commit, block_size=BLOCK_BYTES) as opened:
                yield file, opened


def download(name: str, revision: str | None) -> Path:
    """The folder of a whole model in the client's cache. Without a network, it is what the cache holds."""
    folder = descriptions(name, revision)
    # A model that would be refused is refused before its weights are downloaded.
    model_files.family(name, [file.name for file in folder.glob("*")] + ["model.safetensors"], folder.joinpath)
    for weights in (model_files.SAFE_WEIGHTS, model_files.PICKLED_WEIGHTS):
        _fetch(name, revision, [weights])
        if any(folder.glob(weights)):
            break
    return folder


def _fetch(name: str, revision: str | None, patterns: list[str]) -> Path:
    with _asking(name):
        from huggingface_hub import snapshot_download

        return Path(str(snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*")))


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
