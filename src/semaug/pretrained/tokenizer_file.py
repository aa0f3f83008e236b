"""A model's two codecs as one Hugging Face `tokenizer.json`, which reads the source and writes the target."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from semaug.errors import SemaugError
from semaug.extras import extra
from semaug.pretrained import rewrites
from semaug.pretrained.rewrites import Rewrite
from semaug.pretrained.tokens import CONTROLS, names
from semaug.text.codec import UNK, Codec
from semaug.text.sentencepieces import BLANK, SentencePieceCodec
from semaug.text.tokenizers import JOIN, MARKS, SPACE, Jieba, Moses, Spaces

with extra("export", "exporting"):
    from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

FILE = "tokenizer.json"
TARGET = "\x05"  # begins the name of a target's piece that has another embedding than the source's
NEVER = -1e4  # the score of a piece that SentencePiece does not choose
SAMPLES, TOLERATED = 200, 2  # lines of the check, and how many may differ: equal scores are not broken alike


class Inexpressible(SemaugError):
    """The file cannot read text as the codec does."""


def build(source: Codec, target: Codec, more: Sequence[str] = (), ending: Sequence[str] = ()) -> Tokenizer:
    """Its first ids are the source's, and its last have the names `more`. Each line ends in the tokens `ending`."""
    steps = _conventions(source)
    if target.language_ids:
        raise Inexpressible(f"{FILE} cannot leave out the language tokens of M2M100 or NLLB")
    if isinstance(source, SentencePieceCodec):
        if source.respell:
            raise Inexpressible(f"{FILE} cannot spell words in a vocabulary that was trimmed or extended")
        tokenizer, readable = _unigram(source, steps, more)
        prefix = [source.prefix] if source.prefix else []
    else:
        tokenizer, readable, prefix = _bpe(source, steps, more), set(source.pieces), []
    _check(tokenizer, source, readable, prefix)
    added = [(name, tokenizer.token_to_id(name)) for name in (*prefix, *ending)]
    tokenizer.post_processor = processors.TemplateProcessing(single=[*prefix, "$A", *ending], special_tokens=added)
    tokenizer.decoder = _decoder(target)
    return tokenizer


def _replacing(changes: Iterable[Rewrite]) -> list[Any]:
    return [normalizers.Replace(Regex(pattern), text) for pattern, text in changes]


def _conventions(codec: Codec) -> list[Any]:
    """`Conventions.apply`, with a space before its result."""
    conventions, rules = codec.conventions, codec.rules
    return [
        normalizers.Prepend(" "),
        *_replacing([rewrites.CONTROLS]),
        normalizers.NFC(),
        *_replacing(rewrites.SPACES),
        *([*_replacing(rewrites.punctuation(rules)), normalizers.Prepend(" ")] * conventions.normalize_punctuation),
        *_replacing([("  ", " "), *rewrites.capitals(conventions, rules)]),
        *([normalizers.Lowercase(), normalizers.NFC()] * conventions.lowercase),
    ]


def _bpe(codec: Codec, steps: list[Any], more: Sequence[str]) -> Tokenizer:
    kind = type(codec.conventions.tokenizer(codec.rules))
    if kind not in (Moses, Spaces):
        raise Inexpressible(f"{FILE} cannot split '{codec.language}' into words as {kind.__name__.lower()} does")
    words = rewrites.moses(codec.rules) if kind is Moses else ()
    vocabulary = {name: i for i, name in enumerate([*names(codec), *more])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token=CONTROLS[UNK]))
    tokenizer.normalizer = normalizers.Sequence([*steps, *_replacing([*words, *rewrites.bpe(codec)])])
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def _unigram(codec: SentencePieceCodec, steps: list[Any], more: Sequence[str]) -> tuple[Tokenizer, set[str]]:
    """Also the pieces that it splits text into. A Marian vocabulary has the other language's too."""
    with extra("sentencepiece", "SentencePiece"):
        from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    model = ModelProto.FromString(codec.model)
    if model.trainer_spec.model_type != model.trainer_spec.UNIGRAM:
        raise Inexpressible(f"the SentencePiece model of '{codec.language}' is not a unigram model")
    scores = {piece.piece: piece.score for piece in model.pieces if piece.type == piece.NORMAL}
    vocabulary = dict.fromkeys([*names(codec), *scores, *more])  # a piece that the codec lacks is read as unknown
    tokenizer = Tokenizer(models.Unigram([(name, scores.get(name, NEVER)) for name in vocabulary], UNK, False))
    folding = model.normalizer_spec.precompiled_charsmap
    tokenizer.normalizer = normalizers.Sequence(
        [
            *steps,
            *_replacing([(BLANK, SPACE)]),
            *([normalizers.Precompiled(folding)] if folding else []),
            *_replacing([(r" +\z", ""), (" +", BLANK)]),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(BLANK, "merged_with_next")
    return tokenizer, set(scores)


def _decoder(codec: Codec) -> Any:
    """`Codec.decode`."""
    joining: list[Any] = []
    if isinstance(codec, SentencePieceCodec):
        changes = [(rf"[\s{BLANK}]+", " "), (r"\A | \z", ""), (SPACE, BLANK)]
    elif isinstance(codec.conventions.tokenizer(codec.rules), Jieba):
        changes = [(JOIN, ""), (SPACE, " "), (r"\A +", "")]
    else:
        joining = [decoders.WordPiece(prefix=rewrites.FLAG, cleanup=False)]  # puts a space between any two
        changes = [(SPACE, ""), (f" ?{JOIN}[{JOIN} ]*", "")]
    replacing = [decoders.Replace(Regex(pattern), text) for pattern, text in changes]
    return decoders.Sequence([decoders.Replace(Regex(rf"\A{TARGET}? ?"), ""), *joining, decoders.Fuse(), *replacing])


def _check(tokenizer: Tokenizer, codec: Codec, readable: set[str], prefix: list[str]) -> None:
    """Both must give the same ids for lines of random pieces, many of whose words training never saw."""
    draw = random.Random(0)
    letters = [i for i, piece in enumerate(codec.pieces) if piece in readable and piece.strip(MARKS + BLANK).isalpha()]
    marks = [" ", *(f"{mark} " for mark in ".,?!" if {mark, JOIN + mark} & readable)]
    differing = []
    for _ in range(SAMPLES if letters else 0):
        clauses = [codec.decode(draw.choices(letters, k=4)) for _ in range(2)]
        line = "".join(clause + draw.choice(marks) for clause in clauses)
        ids = [*map(codec.pieces.index, prefix), *tokenizer.encode(line).ids]
        if [i if i < len(codec) else UNK for i in ids] != codec.encode(line):
            differing.append(line)
    if len(differing) > TOLERATED:
        raise Inexpressible(
            f"{FILE} would split {len(differing)} of {SAMPLES} sample lines otherwise, such as {differing[0]!r}"
        )
