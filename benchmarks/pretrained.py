"""CPU time for a sampled token of pretrained models, on one thread: python -m benchmarks.pretrained

Each model draws 3 multinomial samples of the demo's English test lines, from text to ids. `generate` is transformers'
own sampling, on lines sorted by length. OPUS-MT and NLLB have their published shapes and random weights, so their
outputs run to the length limit.
"""

import io
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sentencepiece
import torch
import transformers

from benchmarks.options import ROOT
from semaug.decoding.stepper import EXTRA_LENGTH
from semaug.decoding.translator import Translator
from semaug.inputs import hub
from semaug.inputs.steering import Direction
from semaug.models.folder import Model
from semaug.models.network import Network
from semaug.ops.devices import keep_freed_memory
from semaug.pretrained import marian, seq2seq
from semaug.pretrained.checkpoint import Checkpoint
from semaug.settings.decoding import Sample
from semaug.text.lines import blocks, read_lines

SAMPLES, BATCH = 3, 64
DEMO = ROOT / "resources/demo"
T5 = "google-t5/t5-small"


def stacks(layers: int, width: int, heads: int) -> dict[str, int]:
    shape = {"layers": layers, "ffn_dim": 4 * width, "attention_heads": heads}
    return {"d_model": width} | {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in shape.items()}


def made_up(config: transformers.PretrainedConfig, folder: Path) -> Checkpoint:
    """Random weights, and the demo's subwords filled up to the size of the vocabulary."""
    spm = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        input=DEMO / "more.en", model_writer=spm, vocab_size=4000, hard_vocab_limit=False, minloglevel=2
    )
    (folder / "spm").write_bytes(spm.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=spm.getvalue())
    pieces = ["</s>", "<unk>", "<pad>", *map(processor.id_to_piece, range(3, len(processor)))]
    pieces += [f"[{i}]" for i in range(len(pieces), config.vocab_size)]
    (folder / "vocab.json").write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
    tokenizer = transformers.MarianTokenizer(*(str(folder / name) for name in ("spm", "spm", "vocab.json")))
    config.eos_token_id, config.pad_token_id, config.decoder_start_token_id = 0, 2, 0
    return Checkpoint("", transformers.AutoModelForSeq2SeqLM.from_config(config).eval(), tokenizer)


def ours(model: Model[Network], lines: list[str]) -> int:
    model.network.eval()
    return sum(
        one.steps for group in Translator(model).generate(lines, Sample(hbar=0, samples=SAMPLES)) for one in group
    )


def generate(checkpoint: Checkpoint, prefix: str, lines: list[str]) -> int:
    tokenizer, tokens = checkpoint.tokenizer, 0
    for batch in blocks(sorted(lines, key=len), BATCH):
        ids = checkpoint.model.generate(
            **tokenizer([prefix + line for line in batch], padding=True, return_tensors="pt"),
            do_sample=True,
            top_k=0,
            num_return_sequences=SAMPLES,
            max_new_tokens=max(len(tokenizer.tokenize(line)) for line in batch) + EXTRA_LENGTH,
        )
        tokens += int((ids[:, 1:] != tokenizer.pad_token_id).sum())
    return tokens


def compare(name: str, checkpoint: Checkpoint, count: int, prefix: str = "") -> None:
    lines, direction = list(read_lines(DEMO / "test.en"))[:count], Direction(prefix=prefix)

    def measure(way: str, run: Callable[[list[str]], int]) -> None:
        began = time.process_time()
        tokens = run(lines)
        cost = (time.process_time() - began) / tokens * 1000
        print(f"{name}, {count} lines, {way}: {cost:.2f} ms a token, {tokens:,} tokens", flush=True)

    measure("generate", partial(generate, checkpoint, prefix))  # first, since wrapping changes the model's layers
    measure("through transformers", partial(ours, seq2seq.wrap(checkpoint, direction)))
    if marian.fits(checkpoint):
        measure("semaug's engine", partial(ours, marian.convert(checkpoint, direction)))


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        opus = transformers.MarianConfig(**stacks(6, 512, 8), activation_function="swish", scale_embedding=True)
        compare("OPUS-MT", made_up(opus, Path(scratch)), 32)
        compare(T5, Checkpoint.read(T5, hub.download(T5, None)), 128, "translate English to German: ")
        nllb = transformers.M2M100Config(**stacks(12, 1024, 16), vocab_size=256_206)
        compare("NLLB 600M", made_up(nllb, Path(scratch)), 8)


if __name__ == "__main__":
    main()
