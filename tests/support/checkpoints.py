"""Small Hugging Face checkpoints with random weights, built without a network."""

import io
import json
from functools import cache
from string import ascii_lowercase, ascii_uppercase, printable

import sentencepiece
import tokenizers
import torch
import transformers
from safetensors.torch import save_file
from toys import number_pairs

PAIRS = number_pairs(200)
LINES = [source for source, _ in PAIRS[:10]] + ["two", "nine one " * 6 + "ten."]
SHAPE = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 2, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}
SHAPE |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4, "max_position_embeddings": 128}
CHAT = "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|stop|>\n{% endfor %}"
CHAT += "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"


@cache
def subwords(*sides):
    """A SentencePiece model of these sides of the toy corpus, and its pieces."""
    lines, model = [pair[side] for pair in PAIRS for side in sides] + ["</s> a"] * 20, io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=36, hard_vocab_limit=False, minloglevel=2
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [processor.id_to_piece(i) for i in range(3, len(processor))]


def numbered(tokens):
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def save(folder, config, tokenizer, seed=0, kind=transformers.AutoModelForSeq2SeqLM):
    """Weights large enough for the output to depend on the source, with no bias or norm left at its default."""
    torch.manual_seed(seed)
    model = kind.from_config(config)
    with torch.no_grad():
        for name, weight in model.state_dict(keep_vars=True).items():
            if "embed_positions" in name:
                continue
            if weight.ndim == 1 or "bias" in name:
                weight.add_(torch.randn_like(weight) * 0.1)
            else:
                weight.normal_(std=0.05 if len(weight) >= len(tokenizer) and "fc" not in name else 0.3)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def marian(folder, tags=(), separate=False, languages=("en", "de"), **settings):
    """Laid out as OPUS-MT is: `</s>` first, `<pad>` last, and the decoder starts from `<pad>`."""
    folder.mkdir()
    (source_model, source), (target_model, target) = subwords(0), subwords(1)
    vocabulary = numbered(["</s>", "<unk>", *(["<pad>"] if separate else target), *tags, *source, "<pad>"])
    target_vocabulary = numbered(["</s>", "<unk>", "<pad>", *target]) if separate else vocabulary
    files = {"source.spm": source_model, "target.spm": target_model, "vocab.json": json.dumps(vocabulary).encode()}
    files |= {"target_vocab.json": json.dumps(target_vocabulary).encode()} if separate else {}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    tokenizer = transformers.MarianTokenizer(
        *(str(folder / name) for name in files),
        source_lang=languages[0],
        target_lang=languages[1],
        separate_vocabs=separate,
    )
    pad = target_vocabulary["<pad>"]
    sizes = {"vocab_size": len(vocabulary), "decoder_vocab_size": len(target_vocabulary)}
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "forced_eos_token_id": None}
    opus = {"activation_function": "swish", "scale_embedding": True, "share_encoder_decoder_embeddings": not separate}
    return save(folder, transformers.MarianConfig(**SHAPE | sizes | ids | opus | settings), tokenizer)


def resave(folder, layout="safetensors", random_head=True, without=()):
    """Store a model's embeddings under each of their names, as Marian's converter did."""
    weights = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).state_dict()
    weights = {name: weight for name, weight in weights.items() if not name.startswith(without)}
    if random_head:
        weights["lm_head.weight"] = torch.randn_like(weights["lm_head.weight"])
    if layout == "safetensors":
        save_file({name: weight.clone() for name, weight in weights.items()}, folder / "new", {"format": "pt"})
        (folder / "new").replace(folder / "model.safetensors")
    else:
        torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=layout == "archive")
        (folder / "model.safetensors").unlink()
    return folder


def madlad(folder):
    """Its tags are ordinary pieces, its head is its own, and its embeddings are stored only as the decoder's."""
    pieces = ["<pad>", "</s>", "<unk>", *(f"<2{code}>" for code in ("de", "en", "zh", "zh_Hant")), *subwords(0, 1)[1]]
    tokenizer = transformers.T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0)
    shape = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0}
    save(folder, transformers.T5Config(**shape, vocab_size=len(tokenizer), tie_word_embeddings=False), tokenizer)
    return resave(folder, without=("shared", "encoder.embed_tokens"))


def t5(folder):
    pieces = [(piece, -1.0) for piece in subwords(0, 1)[1]]
    tokenizer = transformers.T5Tokenizer([("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *pieces], extra_ids=2)
    shape = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0}
    tasks = {"translation_en_to_de": {"prefix": "one to ten: "}}
    config = transformers.T5Config(**shape, vocab_size=len(tokenizer) + 5, task_specific_params=tasks)
    return save(folder, config, tokenizer)


def nllb(folder, letters=(), legacy=False, **settings):
    merges = [("e", "n"), ("e", "i"), ("▁", "t"), ("ei", "n"), ("e", "e"), ("t", "t")]
    vocabulary = numbered(["<s>", "<pad>", "</s>", "<unk>", *"".join(subwords(0, 1)[1]), *map("".join, merges)])
    codes = ["eng_Latn", "deu_Latn", "fra_Latn"]
    tokenizer = transformers.NllbTokenizer(vocabulary, merges, extra_special_tokens=codes, legacy_behaviour=legacy)
    tokenizer.add_tokens(list(letters))
    return save(folder, transformers.M2M100Config(**SHAPE | settings, vocab_size=len(tokenizer)), tokenizer)


def m2m100(folder):
    folder.mkdir()
    model, pieces = subwords(0, 1)
    (folder / "sentencepiece.bpe.model").write_bytes(model)
    (folder / "vocab.json").write_text(json.dumps(numbered(["<s>", "<pad>", "</s>", "<unk>", *pieces])))
    tokenizer = transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(folder / "sentencepiece.bpe.model"))
    return save(folder, transformers.M2M100Config(**SHAPE, vocab_size=len(pieces) + 112), tokenizer)


def mbart(folder, kind="MBart50Tokenizer"):
    pieces = [(piece, -1.0) for piece in ["<s>", "<pad>", "</s>", "<unk>", *subwords(0, 1)[1]]]
    tokenizer = getattr(transformers, kind)(pieces)
    config = transformers.MBartConfig(**SHAPE, vocab_size=len(tokenizer), decoder_start_token_id=2)
    return save(folder, config, tokenizer)


def language_model(folder, family="llama", chat=True, **settings):
    """Byte-level BPE with a token that is a full stop and a newline, as Llama 3 and Qwen have."""
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    lines = [printable[:-3] + "üß", *[".\n"] * 2000, *(f" {word}" for pair in PAIRS for word in " ".join(pair).split())]
    controls = ["<|end|>", "<|turn|>", "<|stop|>"]
    backend.train_from_iterator(lines, tokenizers.trainers.BpeTrainer(vocab_size=130, special_tokens=controls))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>")
    tokenizer.chat_template = CHAT if chat else None
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 512}
    shape |= {} if family in ("gpt2", "mpt") else {"intermediate_size": 48, "num_key_value_heads": 2}
    ids = {"vocab_size": len(tokenizer) + 3, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(family, **shape | ids | settings)
    return save(folder, config, tokenizer, kind=transformers.AutoModelForCausalLM)


def fsmt(folder):
    """Each language has its own vocabulary, and the tokeniser names no end of sentence."""
    folder.mkdir()
    files = {"src_vocab_file": ascii_lowercase + ".", "tgt_vocab_file": ascii_uppercase + ".,"}
    for name, letters in files.items():
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *letters, *(f"{letter}</w>" for letter in letters)]
        (folder / name).write_text(json.dumps(numbered(pieces)))
    (folder / "merges_file").touch()
    paths = {name: str(folder / name) for name in [*files, "merges_file"]}
    config = transformers.FSMTConfig(**SHAPE, langs=["en", "de"], src_vocab_size=58, tgt_vocab_size=60)
    return save(folder, config, transformers.FSMTTokenizer(langs=["en", "de"], **paths))
