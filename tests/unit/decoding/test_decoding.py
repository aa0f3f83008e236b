import math
import threading

import numpy as np
import pytest
import torch
from latent_toys import network as latent_network
from toys import NO_TEXT, learn_codec, network, sentences

from semaug import SemaugError, load
from semaug.data.ragged import Ragged
from semaug.decoding import batching
from semaug.decoding import stepper as stepper_module
from semaug.decoding.batching import decode, one_a_row
from semaug.decoding.beam import BeamSearch, length_penalty
from semaug.decoding.stepper import BANNED
from semaug.decoding.translator import Translator
from semaug.models.ensemble import Ensemble
from semaug.models.folder import Model
from semaug.ops import linear as products
from semaug.ops import noise as counters
from semaug.ops.gate import choose
from semaug.settings.decoding import Sample
from semaug.text.codec import BOS, EOS, PAD, SPECIALS, UNK

CPU = torch.device("cpu")
EXTRA = 6
SOURCES = sentences([1, 7, 2, 3, 12, 4, 1, 5])
LINES = np.arange(len(SOURCES))


@pytest.fixture(autouse=True)
def short_outputs(monkeypatch):
    monkeypatch.setattr(stepper_module, "EXTRA_LENGTH", EXTRA)


@pytest.fixture(params=["plain", "scn", "ensemble", "looped", "looped ensemble"])
def model(request, monkeypatch):
    """Random, but with sharp enough choices and frequent enough ends to exercise every branch."""
    monkeypatch.setattr(batching, "WORTH_LOOPS", 0 if "looped" in request.param else math.inf)
    model = network(request.param == "scn", seed=1).requires_grad_(False)
    model.decoder_norm.weight *= 1.5
    model.decoder_norm.bias += 2.5 * model.target_embedding[EOS] / model.target_embedding[EOS].square().sum()
    if "ensemble" not in request.param:
        return model
    other = latent_network("lstm", "sdec", types=100).requires_grad_(False)
    other.output_layer.weight *= 40
    return Ensemble([model, other])


def uniforms(seed, lines, samples, steps):
    return counters.uniforms(counters.branch(counters.keys_of(seed, torch.tensor(lines)), samples), steps).numpy()


def translator(model):
    return Translator(Model(model, NO_TEXT, NO_TEXT, 63))


def next_log_probabilities(model, source, prefix):
    """The plain way: one sentence, no cache."""
    if isinstance(model, Ensemble):
        return torch.stack([next_log_probabilities(one, source, prefix).exp() for one in model.members]).mean(0).log()
    rows, target = one_a_row(Ragged.of([source]), CPU), one_a_row(Ragged.of([prefix]), CPU)
    logits = model.output.logits(model(model.read(rows, 2), rows, target).states[0, -1], torch.zeros(128))
    logits[[PAD, BOS, UNK] + ([] if prefix else [EOS])] = -math.inf
    return logits[: model.architecture.target_types].double().log_softmax(-1)


def plain_decode(model, source, pick):
    ids, total = [], 0.0
    while len(ids) < len(source) + EXTRA:
        log_p = next_log_probabilities(model, source, ids)
        token = int(pick(log_p, len(ids)))
        total += float(log_p[token])
        if token == EOS:
            break
        ids.append(token)
    return ids, pytest.approx(total, abs=1e-3)


def test_infinite_hbar_is_greedy_search(model):
    groups = translator(model).generate_ids(SOURCES, LINES, Sample(hbar=math.inf, samples=2))
    for source, group in zip(SOURCES.tolist(), groups, strict=True):
        expected = plain_decode(model, source, lambda log_p, _: log_p.argmax())
        assert [(one.ids, one.log_probability) for one in group] == [expected] * 2
        assert not any(one.drawn for one in group)


@pytest.mark.parametrize("hbar", [0, 3.3])
def test_sampling_follows_equation_12_and_at_zero_is_multinomial(model, hbar):
    groups = translator(model).generate_ids(SOURCES, LINES, Sample(hbar=hbar, samples=3, seed=7))
    for source, group, noise in zip(SOURCES.tolist(), groups, uniforms(7, LINES, 3, 40), strict=True):
        for one, draws in zip(group, noise, strict=True):

            def pick(log_p, step, draws=draws):
                entropy = torch.special.entr(log_p.exp()).sum()
                return (log_p.exp().cumsum(0) <= draws[step]).sum() if entropy >= hbar else log_p.argmax()

            assert (one.ids, one.log_probability) == plain_decode(model, source, pick)
    share = sum(one.drawn for g in groups for one in g) / sum(one.steps for g in groups for one in g)
    assert share == 1 if hbar == 0 else 0.05 < share < 0.95


def test_a_sample_carries_the_entropy_of_each_of_its_steps(model):
    groups = translator(model).generate_ids(SOURCES, LINES, Sample(hbar=3.3, samples=2))
    for source, [_, one] in zip(SOURCES.tolist(), groups, strict=True):
        steps = [next_log_probabilities(model, source, one.ids[:step]) for step in range(one.steps)]
        assert one.entropies == pytest.approx(torch.special.entr(torch.stack(steps).exp()).sum(1).numpy(), abs=1e-3)


def test_an_entropy_equal_to_hbar_is_sampled():
    logits, uniform = torch.linspace(1, 0, 128), torch.tensor(0.9)
    entropy = choose(logits, uniform, 0).entropy
    torch.testing.assert_close(entropy, torch.distributions.Categorical(logits=logits).entropy())
    assert choose(logits, uniform, float(entropy)).token > 0
    assert choose(logits, uniform, float(entropy.nextafter(entropy + 1))).token == 0


def test_draws_follow_the_distribution_and_never_take_a_banned_word():
    torch.manual_seed(0)
    logits = torch.randn(256).index_fill(0, torch.tensor([0, 1, 63, 64, *range(128, 192), 255]), BANNED)
    grid = torch.cat([torch.arange(20_000) / 20_000, torch.tensor([1 - 2**-24])])
    tokens = choose(logits.expand(len(grid), -1), grid, 0).token
    torch.testing.assert_close(tokens.bincount(minlength=256) / len(grid), logits.softmax(0), atol=2e-4, rtol=0)
    assert logits[tokens].min() > BANNED


def test_a_uniform_depends_on_its_seed_line_sample_and_step_alone():
    wide = uniforms(1, np.arange(200), 5, 30)
    assert np.array_equal(uniforms(1, np.array([17, 3]), 2, 10), wide[[17, 3], :2, :10])
    assert len(np.unique([wide, uniforms(2, np.arange(200), 5, 30)])) > 0.99 * 2 * wide.size
    assert np.histogram(wide, 10, (0, 1))[0] == pytest.approx(3000, rel=0.06)


def plain_beam(model, source, beam, alpha):
    live, ended, limit = [(0.0, [])], [], len(source) + EXTRA
    for step in range(1, limit + 1):
        extensions = [
            (total + log_p, [*ids, token])
            for total, ids in live
            for token, log_p in enumerate(next_log_probabilities(model, source, ids).tolist())
        ]
        best = sorted(extensions, reverse=True)[: 2 * beam]
        ended += [(total / ((5 + step) / 6) ** alpha, ids[:-1]) for total, ids in best if ids[-1] == EOS]
        live = [(total, ids) for total, ids in best if ids[-1] != EOS][:beam]
    return [ids for _, ids in sorted(ended, reverse=True) + live]


@pytest.mark.parametrize(("beam", "alpha", "keep"), [(4, 0.6, 1), (3, 2.0, 3)])
def test_beam_search_equals_a_plain_one_that_never_stops_early(model, beam, alpha, keep):
    groups = decode(model, SOURCES, BeamSearch(beam, alpha, keep))
    expected = [plain_beam(model, source, beam, alpha)[:keep] for source in SOURCES.tolist()]
    assert [[one.ids for one in group] for group in groups] == expected


@pytest.mark.parametrize("model", ["plain", "scn", "looped"], indirect=True)
def test_beam_search_returns_a_live_hypothesis_if_none_ends(model):
    model.decoder_norm.bias -= 50 * model.target_embedding[EOS]
    groups = decode(model, SOURCES, BeamSearch(2, 0.6))
    assert [len(best.ids) for [best] in groups] == list(SOURCES.lengths + EXTRA)


def test_forced_decoding_gives_a_sample_the_probability_with_which_it_was_drawn(model):
    sources = sentences([3, 7, 12] * 20)
    drawn = translator(model).generate_ids(sources, np.arange(60), Sample(hbar=0, samples=1))
    ended = drawn.facts["capped"] == 0
    forced = translator(model).force(sources, drawn.ids).facts
    assert ended.sum() > 2
    assert forced["log_probability"][ended] == pytest.approx(drawn.facts["log_probability"][ended], abs=1e-3)
    assert list(forced["steps"][:, 0]) == list(drawn.ids.lengths + 1)


def test_forced_decoding_follows_a_target_past_the_length_limit_and_an_unknown_word(model):
    source, target = sentences([1]), sentences([30])
    [ids], [words] = source.tolist(), target.tolist()
    steps = [float(next_log_probabilities(model, ids, words[:i])[token]) for i, token in enumerate([*words, EOS])]
    assert translator(model).force(source, target).facts["log_probability"] == pytest.approx(sum(steps), abs=1e-2)
    assert -100 < translator(model).force(source, Ragged.of([[UNK]])).facts["log_probability"] < 0


def test_the_length_penalty():
    assert length_penalty(1, 0.6) == 1
    assert length_penalty(7, 0.6) == 2**0.6


def test_a_short_sentence_decodes_alike_alone_and_beside_a_long_one(model):
    both = sentences([1, 2, 3, 4, 60])

    def run(indices):
        part = both.take(indices)
        sampled = translator(model).generate_ids(part, indices, Sample(hbar=1))
        searched = decode(model, part, BeamSearch(4, 0.6))
        return [[one.ids for one in a + b] for a, b in zip(sampled, searched, strict=True)]

    assert [run(np.array([i]))[0] for i in range(4)] == run(np.arange(5))[:4]


def test_running_out_of_memory_shrinks_the_batch_and_changes_nothing(model, monkeypatch):
    expected, begin = list(decode(model, SOURCES, BeamSearch(2, 0.6))), model.begin

    def small(source, *rest):
        if len(source.tokens) > 3:
            raise torch.OutOfMemoryError
        return begin(source, *rest)

    monkeypatch.setattr(model, "begin", small)
    assert [best.ids for [best] in decode(model, SOURCES, BeamSearch(2, 0.6))] == [best.ids for [best] in expected]


def test_several_workers_find_what_one_does_and_leave_the_threads_as_they_were(model, monkeypatch):
    many, threads, begin = sentences([1, 7, 2, 3] * 20), set(), model.begin
    expected = translator(model).generate_ids(many, np.arange(80), Sample(hbar=1))
    meeting = threading.Barrier(2, timeout=60)

    def watched(*given):
        threads.add((meeting.wait(), torch.get_num_threads()))
        return begin(*given)

    monkeypatch.setattr(model, "begin", watched)
    torch.set_num_threads(2)
    try:
        found = translator(model).generate_ids(many, np.arange(80), Sample(hbar=1))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert (found.ids.tolist(), threads) == (expected.ids.tolist(), {(0, 1), (1, 1)})


@pytest.mark.parametrize(("workers", "sizes"), [(1, [43, 43, 42]), (2, [32] * 4), (3, [43, 43, 42]), (8, [16] * 8)])
def test_workers_get_equal_shares_of_the_sentences(monkeypatch, workers, sizes):
    monkeypatch.setattr(batching, "CPU_HYPOTHESES", 48 * 4)
    batches = list(batching._batches(network(), np.full(128, 5), np.arange(128), 4, workers))
    assert (list(map(len, batches)), np.concatenate(batches).tolist()) == (sizes, list(range(128)))


@pytest.mark.skipif(not products.PACKS, reason="this processor's products do not pack weights")
@pytest.mark.parametrize("model", ["plain", "scn", "ensemble"], indirect=True)
def test_packed_weights_find_what_plain_ones_do_and_follow_a_change(model, monkeypatch):
    def found(threshold):
        monkeypatch.setattr(products, "WORTH_ONEDNN", threshold)
        return decode(model, SOURCES, BeamSearch(3, 0.6))

    seen, product = [], products._by_onednn
    monkeypatch.setattr(products, "_by_onednn", lambda *given: seen.append(given[1].is_mkldnn) or product(*given))
    before = found(0)
    for weight in model.parameters():
        weight.data *= 1.1
    packed, plain = found(0), found(math.inf)
    assert set(seen) == {True}
    assert packed.ids.tolist() == plain.ids.tolist()
    np.testing.assert_allclose(packed.facts["log_probability"], plain.facts["log_probability"], atol=1e-3)
    assert not np.allclose(packed.facts["log_probability"], before.facts["log_probability"], atol=1e-3)


def test_the_nth_hypotheses_of_a_lines_parts_are_joined(model):
    parts = translator(model).generate_ids(SOURCES, LINES, Sample(hbar=1, samples=2))
    groups, lines = list(parts), list(parts.joined(np.array([0, 3, 1, 0, 4])))
    for line, members in zip(lines, ([], groups[:3], groups[3:4], [], groups[4:]), strict=True):
        for n, one in enumerate(line):
            assert one.ids == [i for group in members for i in group[n].ids]
            assert one.steps == len(one.entropies) == sum(group[n].steps for group in members)


@pytest.fixture
def texts():
    codec = learn_codec("en", ["a b c ! d e f"])
    return Translator(Model(network(types=len(codec)), codec, codec, 15), as_is=True)


def test_blank_lines_stay_blank_and_others_never_do(texts):
    lines = ["a b", "", "☃", " \t"]
    assert [bool(line) for line in texts.translate(lines)] == [True, False, True, False]
    assert [[bool(one) for one in group] for group in texts.sample(lines, 0, 2)] == [[True] * 2, [False] * 2] * 2
    assert texts.translate([]) == []


def test_an_overlong_line_is_translated_in_parts_and_none_is_lost(texts):
    part = " ".join("!" * 15)
    short, long, _ = texts.translate([part, " ".join([part] * 134), "a"])
    assert long == " ".join([short] * 134)


def test_the_n_best_begin_with_the_translation(texts):
    groups = texts.nbest(["a b", "", "c"], 4)
    assert [group[0] for group in groups] == texts.translate(["a b", "", "c"])
    assert [len(set(group)) for group in groups] == [4, 1, 4]
    assert len(texts.nbest(["a"], 7)[0]) == 7
    with pytest.raises(SemaugError, match="beam of 2 cannot hold the 3"):
        texts.nbest(["a"], 3, beam=2)


def test_rescoring_refuses_what_is_no_pair_or_too_long(texts):
    assert [tokens for _, tokens in texts.rescore([("a", "b c"), ("", "")])] == [3, 1]
    for pair, message in (("ab", "line 2 is not a source"), (("a", "b " * 1025), "line 2 has a side of more")):
        with pytest.raises(SemaugError, match=message):
            texts.rescore([("a", "b"), pair])


def test_control_tokens_are_never_written(texts):
    groups = texts.generate(["a b c"] * 50, Sample(hbar=0))
    ids = {i for group in groups for one in group for i in one.ids}
    assert ids == set(range(SPECIALS, len(texts.model.target)))


def test_a_list_of_folders_opens_as_an_ensemble_if_their_codecs_are_equal(tmp_path):
    en, de, other = learn_codec("en", ["a b c"]), learn_codec("de", ["x y z"]), learn_codec("de", ["u v w"])
    sides = {"a": (en, de, 15), "b": (en, de, 7), "other": (en, other, 15), "back": (de, en, 15)}
    for seed, (name, rest) in enumerate(sides.items()):
        Model(network(types=len(en), seed=seed), *rest).save(tmp_path / name)

    def opened(*names):
        return load([tmp_path / name for name in names], "cpu")

    alone, twice, both = (opened(*names).sample(["a b c"], 0, 8) for names in ("a", "aa", "ab"))
    assert alone == twice != both
    assert opened("a", "b").model.max_length == 7
    faults = {("a", "other"): "other cannot .* vocabularies differ", ("a", "back"): "the other de to en", (): "empty"}
    for names, message in faults.items():
        with pytest.raises(SemaugError, match=message):
            opened(*names)


@pytest.mark.parametrize("cell", [None, math.nan, 7, b"one"])
@pytest.mark.parametrize("method", [Translator.translate, Translator.sample])
def test_a_line_that_is_not_text_is_refused_by_its_number(method, cell):
    codec = learn_codec("en", ["one"])
    with pytest.raises(SemaugError, match=r"line 2 is .*, not text"):
        method(Translator(Model(network(False), codec, codec, 10)), ["one", cell])
