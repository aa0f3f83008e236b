"""Where a prepared corpus gets its codecs: learnt from its words, from given codes, or from a model."""

import gc
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from semaug.errors import SemaugError
from semaug.jobs.prepare import Prepare
from semaug.text.codec import Codec, count_pieces, vocabulary
from semaug.text.loading import load_codec
from semaug.text.sentencepieces import SentencePieceCodec, learn_model
from semaug.text.subwords import learn_codes, parse_codes

Words = list[Counter[str]]  # of each side


def given_codecs(job: Prepare, model: Path) -> list[Codec]:
    codecs = [load_codec(model, language) for language in (job.source, job.target)]
    for key, wanted in asdict(job.conventions).items():
        if any(getattr(codec.conventions, key) != wanted for codec in codecs):
            needed = "false" if wanted else "true"
            raise SemaugError(f"data.{key} must be {needed}, as it was for the model that training starts from")
    return codecs


def learn_codecs(job: Prepare, words: Words) -> list[Codec]:
    gc.disable()  # learning makes millions of small objects and no cycles; collecting took a third of its time
    try:
        return _sentencepiece(job, words) if job.subwords.method == "sentencepiece" else _bpe(job, words)
    finally:
        gc.enable()


def _learnt_from(job: Prepare, words: Words) -> Words:
    return [words[0] + words[1]] if job.subwords.codes == "joint" else words


def _bpe(job: Prepare, words: Words) -> list[Codec]:
    codes = [parse_codes((line for _, line in file.pairs()), file.corpus.path) for file in job.reuse]
    codes = codes or [learn_codes(counts, job.subwords.merges) for counts in _learnt_from(job, words)]
    pieces = [count_pieces(words[0], codes[0]), count_pieces(words[1], codes[-1])]
    if job.subwords.vocabulary == "joint":
        pieces = [pieces[0] + pieces[1]] * 2
    return [
        Codec(language, codes[side], vocabulary(pieces[side]), job.conventions)
        for side, language in ((0, job.source), (-1, job.target))
    ]


def _sentencepiece(job: Prepare, words: Words) -> list[Codec]:
    models, pieces = zip(
        *(learn_model(counts, job.subwords.merges) for counts in _learnt_from(job, words)), strict=True
    )
    if job.subwords.vocabulary == "joint":
        pieces = (list(dict.fromkeys(pieces[0] + pieces[-1])),)
    return [
        SentencePieceCodec(language, models[side], pieces[side], job.conventions)
        for side, language in ((0, job.source), (-1, job.target))
    ]
