"""The program that runs in COMET's environment, without semaug: a request in JSON in, and an answer out.

The answer has the model's identity and, if the request has samples, a score for each.
"""

import hashlib
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

TRIED = 8  # samples, on which a GPU must agree with the CPU
TOLERANCE = 0.005


def identify(request: dict[str, Any]) -> str:
    if not request["files"]:
        from huggingface_hub import model_info

        return request.get("identity") or str(model_info(request["model"]).sha)
    digest = hashlib.sha256()
    for name in request["files"]:
        with Path(name).open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    if request.get("identity") not in (None, digest.hexdigest()):
        sys.exit("The model has changed since this run was planned. Start the run again.")
    return digest.hexdigest()


def score(request: dict[str, Any], identity: str) -> dict[str, Any]:
    import torch
    from comet import load_from_checkpoint  # type: ignore[import-not-found]
    from huggingface_hub import snapshot_download

    def predict(samples: list[dict[str, str]], gpus: int) -> list[float]:
        return list(model.predict(samples, gpus=gpus, num_workers=0, progress_bar=False).scores)

    torch.set_num_threads(request.get("threads") or torch.get_num_threads())
    files = request["files"] or [f"{snapshot_download(request['model'], revision=identity)}/checkpoints/model.ckpt"]
    model, samples = load_from_checkpoint(files[0]), request["samples"]
    if request["device"] == "cuda" and not torch.cuda.is_available():
        sys.exit("device is cuda, but the torch of this environment sees no GPU.")
    gpus = int(request["device"] != "cpu" and torch.cuda.is_available())
    if gpus:
        pairs = zip(predict(samples[:TRIED], 0), predict(samples[:TRIED], 1), strict=True)
        gpus = int(all(abs(plain - fast) < TOLERANCE for plain, fast in pairs))
    return {"scores": predict(samples, gpus), "gpu": torch.cuda.get_device_name() if gpus else None}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    answer = {"version": version("unbabel-comet"), "identity": (found := identify(asked))}
    print(json.dumps(answer | (score(asked, found) if asked["samples"] else {})))
