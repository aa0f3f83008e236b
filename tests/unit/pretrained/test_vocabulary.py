"""Starting from a model of another pair, and trimming a vocabulary."""

from collections import Counter
from pathlib import Path

import checkpoints
import pytest
import torch
import toys
from checkpoints import LINES, PAIRS

from semaug import SemaugError
from semaug.models.folder import Model, Seen
from semaug.models.transformer import Transformer
from semaug.pretrained.export import export
from semaug.pretrained.opening import open_model
from semaug.pretrained.vocabulary import extended, trimmed
from semaug.text.codec import SPECIALS, UNK, Codec
from semaug.text.sentencepieces import SentencePieceCodec, learn_model

CYRILLIC = str.maketrans("einszwdr", "еинсзвдр")
NEW = [(f"{source} Oké", target.translate(CYRILLIC)) for source, target in PAIRS[:60]]


def texts(pairs):
    return [lambda side=side: [pair[side] for pair in pairs] for side in (0, 1)]


def ours(method):
    lines = [line for pair in PAIRS for line in pair]
    if method == "bpe":
        learnt = toys.learn_codec("en", lines)
        codecs = [Codec(language, learnt.codes, learnt.pieces[SPECIALS:]) for language in ("en", "de")]
    else:
        learnt = learn_model(Counter(" ".join(lines).split()), 30)
        codecs = [SentencePieceCodec(language, *learnt) for language in ("en", "de")]
    architecture = toys.network(types=len(codecs[0]) + 2).architecture.model_copy(update={"placeholders": 2})
    return Model(Transformer(architecture).initialise(), *codecs, 5, Seen(5, dict(Counter("".join(LINES)))))


@pytest.fixture(params=["bpe", "sentencepiece", "marian", "separate marian"])
def parent(request, tmp_path):
    if "marian" in request.param:
        return open_model(checkpoints.marian(tmp_path / "opus", separate="separate" in request.param))
    return ours(request.param)


def rows(model):
    """By side and name, the placeholders' too."""
    tables, extra = (model.network.source_table, model.network.target_embedding), range(model.network.placeholders)
    return {
        (side, name): row.tolist()
        for side, (codec, table) in enumerate(zip((model.source, model.target), tables, strict=True))
        for name, row in zip([*"0123", *codec.pieces[SPECIALS:], *extra], table, strict=False)
    }


def saved(model, folder):
    model.save(folder)
    return Model.load(folder)


@pytest.mark.parametrize("languages", [("en", "ru"), ("ru", "de"), ("fr", "ru"), ("en", "de")])
def test_an_extended_model_keeps_every_row_and_writes_the_new_corpus_without_loss(parent, languages, tmp_path):
    child = saved(extended(parent, languages, texts(NEW)), tmp_path)
    assert (child.source.language, child.target.language) == languages
    assert rows(parent).items() < rows(child).items()
    for codec, lines in zip((child.source, child.target), zip(*NEW, strict=True), strict=True):
        assert [codec.decode(codec.encode(line)) for line in lines] == list(lines)
    assert child.max_length >= max(len(child.source.encode(source)) for source, _ in NEW)
    if languages[0] == "en":
        assert child.source.encode(LINES[0]) == parent.source.encode(LINES[0])
    elif parent.seen.characters:
        assert "é" in child.seen.characters


def test_a_new_piece_starts_as_the_mean_of_those_that_spelt_it():
    parent = ours("bpe")
    child = extended(parent, ("en", "nl"), texts([("one", "zweizwei")] * 3))
    [new], old = child.target.encode("zweizwei"), parent.target.encode("zweizwei")
    torch.testing.assert_close(child.network.target_embedding[new], parent.network.target_embedding[old].mean(0))


def test_a_trimmed_model_keeps_the_pieces_of_its_corpus_and_spells_the_rest(parent, tmp_path):
    child = saved(trimmed(parent, texts([("one two.", "zwei eins.")])), tmp_path)
    assert rows(child).items() < rows(parent).items()
    before, after = ([m.source.pieces[i] for i in m.source.encode("one two.")] for m in (parent, child))
    assert before == after
    if isinstance(parent.source, SentencePieceCodec):
        assert UNK not in child.source.encode(LINES[0])
        with pytest.raises(SemaugError, match="trimmed or extended"):
            export(child, tmp_path / "export", "transformers")


def config(here, source, target, **start):
    base = toys.toy_config(here, 1)
    for name, pairs in {"train": NEW[10:], "valid": NEW[:5], "test": NEW[5:10]}.items():
        toys.write_corpus(here / name, pairs, (source, target))
    return base | {"source": source, "target": target, "systems": ["baseline"], "start": {"model": "parent", **start}}


def test_a_run_starts_from_another_pair_only_when_asked_and_never_from_the_reverse(here):
    ours("bpe").save(Path("parent"))
    with pytest.raises(SemaugError, match=r"translates en to de.*set extend: true"):
        toys.plan_of(config(here, "en", "ru"))
    for extend in (False, True):
        with pytest.raises(SemaugError, match=r"a model from de to en is needed$"):
            toys.plan_of(config(here, "de", "en", extend=extend))
    plan = toys.make(config(here, "en", "ru", extend=True, trim=True), "train")
    tuned = Model.load(plan.view["models/baseline"])
    assert tuned.target.decode(tuned.target.encode(NEW[20][1])) == NEW[20][1]
    assert "train_start" not in {job.rule for job in plan.jobs.values()}


def test_the_corpus_is_in_the_key_of_an_extended_marian_model(here):
    checkpoints.marian(here / "parent")
    settings = config(here, "en", "ru", extend=True)
    [before] = [job for job in toys.plan_of(settings).jobs.values() if job.stage == "imported"]
    toys.build_artefact(toys.plan_of(settings), before.path)
    assert Model.load(before.path / "model").target.language == "ru"
    toys.write_corpus(here / "train", NEW[11:], ("en", "ru"))
    assert before.path not in toys.plan_of(settings).jobs
