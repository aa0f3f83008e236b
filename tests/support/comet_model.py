"""A program for COMET's environment. It saves a small random model, and that model's scores of a translation."""

import json
import sys
from pathlib import Path

import pytorch_lightning
import torch
import yaml
from comet.models import RegressionMetric
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import XLMRobertaConfig, XLMRobertaTokenizerFast

folder, *files = map(Path, sys.argv[1:])
texts = [file.read_text(encoding="utf-8").splitlines() for file in files]
pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *sorted({c for text in texts for line in text for c in line})]
tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
XLMRobertaTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder / "encoder")
shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
XLMRobertaConfig(vocab_size=len(pieces) + 1, max_position_embeddings=514, **shape).save_pretrained(folder / "encoder")

torch.manual_seed(0)
model = RegressionMetric(pretrained_model=str(folder / "encoder"), hidden_sizes=[8], load_pretrained_weights=False)
(folder / "checkpoints").mkdir()
saved = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams)}
torch.save(saved | {"pytorch-lightning_version": pytorch_lightning.__version__}, folder / "checkpoints/model.ckpt")
(folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))

samples = [{"src": source, "mt": line, "ref": reference} for source, line, reference in zip(*texts, strict=True)]
(folder / "expected.json").write_text(json.dumps(model.predict(samples, gpus=0, progress_bar=False).scores))
