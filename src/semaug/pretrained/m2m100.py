"""M2M100 and NLLB checkpoints as our own Transformer, for one pair of their languages."""

import json
from typing import Any

import torch

from semaug.inputs.cards import m2m100_obstacle
from semaug.inputs.steering import Direction
from semaug.models.folder import Model
from semaug.models.transformer import Transformer
from semaug.pretrained.checkpoint import Checkpoint
from semaug.pretrained.marian import transformer
from semaug.pretrained.seq2seq import control_ids
from semaug.text.sentencepieces import SentencePieceCodec, TokenizersCodec


def fits(checkpoint: Checkpoint) -> bool:
    """Whether we can express it: their shape, one table of embeddings, and a tokeniser of either of their kinds."""
    model, tokenizer, kind = checkpoint.model, checkpoint.tokenizer, type(checkpoint.tokenizer).__name__
    if model.config.model_type != "m2m_100" or not checkpoint.language_ids:
        return False
    added = tokenizer.added_tokens_decoder.keys() - control_ids(checkpoint)  # which SentencePiece would not find
    stacks = model.model.encoder, model.model.decoder
    return (
        (kind == "NllbTokenizer" or (kind == "M2M100Tokenizer" and not added))
        and not m2m100_obstacle(model.config.to_dict(), getattr(tokenizer, "legacy_behaviour", False))
        and all(torch.equal(model.lm_head.weight, stack.embed_tokens.weight) for stack in stacks)
    )


def convert(checkpoint: Checkpoint, direction: Direction) -> Model[Transformer]:
    """Its two language tokens follow our special ids. The other languages' tokens, never written, are left out."""
    model, tokenizer, controls = checkpoint.model, checkpoint.tokenizer, control_ids(checkpoint)
    codes = [checkpoint.language_ids[str(code)] for code in (direction.source_code, direction.target_code)]
    prefixes = tokenizer.convert_ids_to_tokens(codes)
    languages = dict(sorted(zip(codes, prefixes, strict=True)))
    names = {i: piece for piece, i in tokenizer.get_vocab().items() if i < len(model.lm_head.weight)}
    pieces = languages | {i: names[i] for i in sorted(names.keys() - controls)}
    start = model.generation_config.decoder_start_token_id
    ids = [tokenizer.pad_token_id, start, tokenizer.eos_token_id, tokenizer.unk_token_id, *pieces]
    network = transformer(model, ids, ids, shared_embeddings=True, sinusoids="fairseq")
    kind, subwords = _subwords(tokenizer, controls)
    source, target = (
        kind(language, subwords, list(pieces.values()), prefix=prefix, languages=list(languages.values()))
        for language, prefix in zip((direction.source, direction.target), prefixes, strict=True)
    )
    return Model(network, source, target, checkpoint.max_length + 1)  # with the language token


def _subwords(tokenizer: Any, controls: set[int]) -> tuple[type[SentencePieceCodec], bytes]:
    """Their tokeniser without its control tokens, so that no text becomes one."""
    if hasattr(tokenizer, "sp_model"):
        return SentencePieceCodec, tokenizer.sp_model.serialized_model_proto()
    described = json.loads(tokenizer.backend_tokenizer.to_str())
    described["added_tokens"] = [token for token in described["added_tokens"] if token["id"] not in controls]
    described |= dict.fromkeys(("post_processor", "truncation", "padding"))
    return TokenizersCodec, json.dumps(described, ensure_ascii=False).encode()
