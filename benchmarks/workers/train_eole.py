"""Eole's own training loop, with the meter after each update."""

from pathlib import Path
from typing import Any

import torch
from eole import train_single
from eole.config.run import TrainConfig
from eole.trainer import Trainer

from benchmarks.workers.meter import Meter
from benchmarks.workers.task import Task, serve, wait_until_alone

NEVER = 10**9


def transformer(shape: dict[str, Any]) -> dict[str, Any]:
    return {
        "architecture": "transformer",
        "encoder": {"layers": shape["encoder_layers"]},
        "decoder": {"layers": shape["decoder_layers"]},
        "hidden_size": shape["width"],
        "transformer_ff": shape["feed_forward"],
        "heads": shape["heads"],
        "embeddings": {"word_vec_size": shape["width"], "position_encoding_type": "SinusoidalConcat"},
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "generator_bias": False,
    }


def lstm(shape: dict[str, Any]) -> dict[str, Any]:
    return {
        "encoder": {"encoder_type": "brnn", "layers": shape["encoder_layers"]},
        "decoder": {"decoder_type": "rnn", "layers": shape["decoder_layers"], "global_attention": "mlp"},
        "hidden_size": shape["width"],
        "input_feed": 1,
        "embeddings": {"word_vec_size": shape["embedding_width"], "position_encoding_type": None},
        "share_embeddings": True,
    }


def configure(task: Task) -> TrainConfig:
    shape, gpu = task.shape, task.device == "cuda"
    Path("vocabulary.txt").write_text("".join(f"{word}\t1\n" for word in range(task.specials, task.types)))
    return TrainConfig(
        data={"corpus": {"path_src": f"{task.corpus}/source.txt", "path_tgt": f"{task.corpus}/target.txt"}},
        src_vocab="vocabulary.txt",
        share_vocab=True,
        src_vocab_size=task.types,
        tgt_vocab_size=task.types,
        report_every=NEVER,
        seed=1,
        model=lstm(shape) if shape.get("kind") == "lstm" else transformer(shape),
        training={
            "world_size": 1,
            "gpu_ranks": [0] if gpu else [],
            "compute_dtype": "fp32" if task.precision == "float32" else "bf16",
            "use_amp": True,  # float32 weights under autocast, as in semaug
            "self_attn_backend": "pytorch",
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": task.batch_tokens,
            "batch_size_multiple": 8 if gpu else 1,
            # On a CPU, workers would only take cores from the model.
            "num_workers": min(4, task.threads - 1) if gpu else 0,
            "bucket_size": 65_536 if gpu else 32_768,
            "optim": "adam",
            "learning_rate": task.lr,
            "max_grad_norm": task.clip_norm,
            "param_init_method": "xavier_uniform",
            "label_smoothing": task.smoothing,
            "dropout": [shape["dropout"]],
            "attention_dropout": [0.0],
            "log_attention_entropy": False,
            "train_steps": NEVER,
            "valid_steps": NEVER,
            "save_checkpoint_steps": NEVER,
        },
    )


def train(task: Task) -> dict[str, float]:
    torch.set_num_threads(task.threads)
    meter, update = Meter(task), Trainer._train_step

    def metered(trainer: Trainer, batches: Any, normalization: int, totals: Any, *rest: Any, **named: Any) -> None:
        wait_until_alone()  # before its activations take their memory
        before = totals.n_tokens
        update(trainer, batches, normalization, totals, *rest, **named)
        meter.tick(int(totals.n_tokens - before), trainer.model.parameters)

    Trainer._train_step = metered
    return meter.measure(lambda: train_single.main(configure(task), 0 if task.device == "cuda" else -1))


if __name__ == "__main__":
    serve(train)
