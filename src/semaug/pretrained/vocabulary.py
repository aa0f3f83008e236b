"""Fitting a model's vocabulary to a corpus: extending it to other languages, and trimming what is not used."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import torch
from torch import Tensor

from semaug.inputs.steering import is_language
from semaug.models.encoder_decoder import EncoderDecoder
from semaug.models.folder import Model
from semaug.models.kinds import build
from semaug.models.network import padded
from semaug.pretrained.checkpoint import MAX_LENGTH
from semaug.text.codec import SPECIALS, UNK, Codec, count_pieces, vocabulary
from semaug.text.sentencepieces import BLANK, SentencePieceCodec, learn_model
from semaug.text.subwords import learn_codes
from semaug.text.tokenizers import MARKS

MERGES_A_ROOT = 4  # new merges, for each unit of the square root of a language's words

Text = Callable[[], Iterable[str]]  # the lines of one side, which are read more than once
Ours = Model[EncoderDecoder]


def extended(model: Ours, languages: Sequence[str], texts: Sequence[Text], merges: int | None = None) -> Ours:
    """The model for these `languages`. It keeps every piece, and gains those that the `texts` need."""
    old = model.source, model.target
    codecs, lacking = [], []
    for side, (language, text) in enumerate(zip(languages, texts, strict=True)):
        if is_language(old[side].language, language):
            codec, pieces = old[side], vocabulary(Counter(chain.from_iterable(map(old[side].missing, text()))))
        else:
            codec, pieces = _learnt(old[side], language, text, merges)
        codecs.append(codec)
        lacking.append(pieces)
    lacking = [lacking[0] + lacking[1]] * 2 if model.network.architecture.shared_embeddings else lacking
    source, target = (
        codec.with_pieces(list(dict.fromkeys(before.pieces[SPECIALS:] + pieces)))
        for codec, before, pieces in zip(codecs, old, lacking, strict=True)
    )
    for codec, text in zip((source, target), texts, strict=True):
        if isinstance(codec, SentencePieceCodec) and not codec.respell:  # new characters come as whole runs
            codec.respell = any(UNK in codec.encode(line) for line in text())
    longest, seen = max((len(source.encode(line)) for line in texts[0]()), default=0), model.seen
    if seen.characters and codecs[0] is not old[0]:
        seen = seen._replace(characters=dict(Counter(chain.from_iterable(map(source.reference, texts[0]())))))
    max_length = max(model.max_length, min(longest, MAX_LENGTH))
    return replace(_with_codecs(model, source, target), max_length=max_length, seen=seen)


def trimmed(model: Ours, texts: Sequence[Text]) -> Ours:
    """The model with the pieces that the `texts` use, and the single characters, with which it spells any other."""
    codecs = model.source, model.target
    used = [set(chain.from_iterable(map(codec.encode, text()))) for codec, text in zip(codecs, texts, strict=True)]
    used = [used[0] | used[1]] * 2 if model.network.architecture.shared_embeddings else used
    source, target = (
        codec.with_pieces(
            [
                piece
                for i, piece in enumerate(codec.pieces[SPECIALS:], SPECIALS)
                if i in ids or len(piece.strip(MARKS).lstrip(BLANK)) <= 1
            ]
        )
        for codec, ids in zip(codecs, used, strict=True)
    )
    return _with_codecs(model, source, target)


def _learnt(old: Codec, language: str, text: Text, merges: int | None) -> tuple[Codec, list[str]]:
    """A codec for a new language, of the same kind, and the pieces that it needs. BPE goes on from the old merges."""
    conventions, rules = old.conventions, Codec(language, "", []).rules
    splitting = replace(conventions, tokenized=True) if isinstance(old, SentencePieceCodec) else conventions
    words = Counter(word for line in text() for word in splitting.words(line, rules))
    merges = round(MERGES_A_ROOT * math.sqrt(words.total())) if merges is None else merges
    if isinstance(old, SentencePieceCodec):
        subwords, pieces = learn_model(words, merges)
        return SentencePieceCodec(language, subwords, old.pieces[SPECIALS:], conventions, prefix=old.prefix), pieces
    codes = learn_codes(words, merges, old.codes)
    return Codec(language, codes, [], conventions), vocabulary(count_pieces(words, codes))


@torch.no_grad()
def _with_codecs(model: Ours, source: Codec, target: Codec) -> Ours:
    """The model with a row for each piece of these codecs, and its placeholders after them."""
    before, generator = model.network.architecture, torch.Generator().manual_seed(0)
    weights, extra = model.network.state_dict(), before.placeholders
    tables = {"source_embedding": (model.source, source)}
    tables |= dict.fromkeys(("target_embedding", "output_bias"), (model.target, target))
    for name in filter(weights.__contains__, tables):
        old, new = tables[name]
        rows = _rows(weights[name][: len(old)], old, new, generator)
        weights[name] = padded(torch.cat([rows, weights[name][len(old) : len(old) + extra]]))
    with torch.device("meta"):
        sizes = {"source_types": len(source) + extra, "target_types": len(target) + extra}
        network = build(before.model_copy(update=sizes))
    network.load_state_dict(weights, assign=True)
    return replace(model, network=network, source=source, target=target)


def _rows(table: Tensor, old: Codec, new: Codec, generator: torch.Generator) -> Tensor:
    """A new piece starts as the mean of the old ones that spell it or, if none do, as a draw from among the old."""
    places = {piece: i for i, piece in enumerate(old.pieces[SPECIALS:], SPECIALS)}
    rows = table[[*range(SPECIALS), *(places.get(piece, UNK) for piece in new.pieces[SPECIALS:])]]
    mean, deviation = table.mean(0), table.std(0)
    tagged = isinstance(old, SentencePieceCodec) and bool(old.prefix)
    for i, piece in enumerate(new.pieces[SPECIALS:], SPECIALS):
        if piece not in places:
            ids = old.encode(new.decode([i]))[tagged:]
            spelt = ids and UNK not in ids
            rows[i] = table[ids].mean(0) if spelt else mean + deviation * torch.randn(mean.shape, generator=generator)
    return rows
