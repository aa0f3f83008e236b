"""Sockeye's own training command, with the meter after each update."""

import json
import sys
from pathlib import Path
from typing import Any

import sockeye.train
import torch
from sockeye import constants
from sockeye.training import EarlyStoppingTrainer

from benchmarks.workers.meter import Meter
from benchmarks.workers.task import Task, serve, wait_until_alone

NEVER = 10**9


def arguments(task: Task) -> list[str]:
    shape, gpu = task.shape, task.device == "cuda"
    words = [*constants.VOCAB_SYMBOLS, *map(str, range(task.specials, task.types))]
    Path("vocabulary.json").write_text(json.dumps({word: i for i, word in enumerate(words)}))
    settings = {
        "source": f"{task.corpus}/source.txt",
        "target": f"{task.corpus}/target.txt",
        "validation-source": f"{task.corpus}/source.valid.txt",
        "validation-target": f"{task.corpus}/target.valid.txt",
        "source-vocab": "vocabulary.json",
        "target-vocab": "vocabulary.json",
        "output": "model",
        "num-layers": f"{shape['encoder_layers']}:{shape['decoder_layers']}",
        "transformer-model-size": shape["width"],
        "transformer-feed-forward-num-hidden": shape["feed_forward"],
        "transformer-attention-heads": shape["heads"],
        "transformer-preprocess": "n",
        "transformer-postprocess": "dr",
        "weight-tying-type": "src_trg_softmax",
        "embed-dropout": 0,  # the encoder and decoder already drop their inputs at the next rate
        "transformer-dropout-prepost": shape["dropout"],
        "transformer-dropout-attention": 0,
        "transformer-dropout-act": 0,
        "max-seq-len": task.longest,
        "batch-type": "max-word",
        "batch-size": task.batch_tokens,
        "batch-sentences-multiple-of": 8 if gpu else 1,
        "bucket-width": 8 if gpu else 2,  # narrow buckets waste less on padding
        "label-smoothing": task.smoothing,
        "initial-learning-rate": task.lr,
        "gradient-clipping-type": "norm",
        "gradient-clipping-threshold": task.clip_norm,
        "decode-and-evaluate": 0,
        "checkpoint-interval": NEVER,
        "max-updates": NEVER,
    }
    flags = ["--shared-vocab", "--quiet"]
    flags += [] if gpu else ["--use-cpu"]
    flags += [] if task.precision == "float32" else ["--amp"]
    return flags + [word for key, value in settings.items() for word in (f"--{key}", str(value))]


def train(task: Task) -> dict[str, float]:
    torch.set_num_threads(task.threads)
    meter, update = Meter(task), EarlyStoppingTrainer._step

    def metered(trainer: EarlyStoppingTrainer, batch: Any) -> Any:
        wait_until_alone()  # before its activations take their memory
        real = int(batch.labels[constants.TARGET_LABEL_NAME].ne(constants.PAD_ID).sum())
        updated = update(trainer, batch)
        meter.tick(real, trainer.sockeye_model.parameters)
        return updated

    EarlyStoppingTrainer._step = metered
    sys.argv[1:] = arguments(task)
    return meter.measure(sockeye.train.main)


if __name__ == "__main__":
    serve(train)
