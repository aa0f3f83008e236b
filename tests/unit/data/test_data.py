from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import groups, sentences

from semaug.data import batches as batches_module
from semaug.data.batches import Batches, Part
from semaug.data.packing import pack, row_width, slots
from semaug.data.ragged import Ragged
from semaug.text.codec import BOS, EOS


def unpack(rows):
    """Each example, as a tuple of its sides."""
    examples = []
    for row in rows:
        for segment in range(1, row[:, 1].max() + 1):
            sides = [(tokens[segments == segment], places[segments == segment]) for tokens, segments, places in row]
            assert all(ids[-1] == EOS and list(places) == list(range(len(ids))) for ids, places in sides)
            examples.append(tuple(tuple(ids[:-1].tolist()) for ids, _ in sides))
    return examples


def test_ids_come_back_from_disk_however_they_were_appended(tmp_path):
    for part in ([], [[4, 5], []], [[6]], []):
        Ragged.of(part).append_to(tmp_path / "a")
    assert Ragged.open(tmp_path / "a").tolist() == [[4, 5], [], [6]]


@given(st.lists(st.tuples(*[st.integers(1, 31)] * 3), min_size=1, max_size=60))
def test_packing_keeps_every_example_whole_and_its_sides_together(lengths):
    sides = [sentences(side, seed=i) for i, side in enumerate(zip(*lengths, strict=True))]
    rows = pack(sides, 32)
    assert Counter(unpack(rows)) == Counter(zip(*(map(tuple, side.tolist()) for side in sides), strict=True))
    assert rows[:, :, 1].max() < slots(32)


def test_packing_fills_rows():
    rng = np.random.default_rng(0)
    target = rng.gamma(4, 7, 20_000).clip(1, 127).astype(int)
    source = (target * rng.normal(1, 0.15, len(target))).clip(1, 127).astype(int)
    rows = pack([sentences(source), sentences(target)], 128)
    assert (rows[:, 1, 1] > 0).mean() > 0.93


def test_a_row_holds_the_longest_sentence_and_its_end():
    assert [row_width(n) for n in (1, 63, 64, 127, 250, 256)] == [64, 64, 128, 128, 256, 512]


@pytest.fixture
def numbered(monkeypatch):
    """Pair i is ([100 + i], [200 + i]), and its synthetic sources are [1000 * k + i]. An epoch is three chunks."""
    monkeypatch.setattr(batches_module, "CHUNK_PAIRS", 20)
    source, target = (Ragged.of([[base + i] for i in range(50)]) for base in (100, 200))
    return Batches(
        [Part(source, target, groups(Ragged.of([[1000 * k + i] for i in range(50) for k in (1, 2, 3)]), 3))], 2, 8, (1,)
    )


def varied(batches, **changes):
    return replace(batches, parts=[replace(batches.parts[0], **changes)])


def epochs(batches, count):
    return [example for number in range(count * batches.chunks) for example in unpack(batches.chunk(number))]


def test_an_epoch_visits_each_real_pair_once(numbered):
    assert sorted(epochs(varied(numbered, written=None), 1)) == [((100 + i,), (200 + i,)) for i in range(50)]


def test_syn_sees_every_real_and_synthetic_pair_once_in_n_plus_one_epochs(numbered):
    expected = [((base + i,), (200 + i,)) for base in (100, 1000, 2000, 3000) for i in range(50)]
    assert sorted(epochs(numbered, 4)) == expected


def test_scn_pairs_the_real_source_with_each_of_its_own_samples_equally_often(numbered):
    examples = epochs(replace(numbered, use="pair"), 30)
    assert all(real - 100 == drawn % 1000 == target - 200 for (real,), (drawn,), (target,) in examples)
    shares = Counter(drawn // 1000 for _, (drawn,), _ in examples)
    assert sorted(shares) == [1, 2, 3]
    assert min(shares.values()) > 440


def test_a_weight_is_how_often_an_epoch_visits_a_pair(numbered):
    whole = replace(numbered.parts[0], written=None)
    parts = [
        Part(whole.real.span(*span), whole.given.span(*span), weight=weight)
        for span, weight in [((0, 10), 3), ((10, 10), 1), ((10, 50), 0.25)]
    ]
    visits = Counter(source - 100 for (source,), _ in epochs(replace(numbered, parts=parts), 4))
    assert visits == {i: 12 if i < 10 else 1 for i in range(50)}


def test_a_share_of_a_part_comes_from_all_over_it(numbered):
    visited = [source - 100 for (source,), _ in epochs(varied(numbered, written=None, weight=0.2), 1)]
    assert {pair // 10 for pair in visited} == set(range(5))


def test_only_what_a_model_wrote_is_tagged(numbered):
    tagged = replace(numbered, tag=True)
    assert {(source[:-1], source[-1] >= 1000) for source, _ in epochs(tagged, 4)} == {((), False), ((BOS,), True)}
    assert {source[:-1] for source, _ in epochs(varied(tagged, real=None), 4)} == {(BOS,)}


def test_groups_of_any_size_take_turns_and_may_be_targets(numbered):
    written = numbered.parts[0].written
    uneven = varied(numbered, written=replace(written, sizes=np.arange(50) % 3), writes_targets=True)
    expected = {
        ((200 + i,), (base + i,)): 6 // (1 + i % 3) for i in range(50) for base in (100, 1000, 2000)[: 1 + i % 3]
    }
    assert Counter(epochs(uneven, 6)) == expected


def test_the_groups_of_two_corpora_join_member_by_member():
    first, second = groups(Ragged.of([[1], [2], [3], [4]]), 2), groups(Ragged.of([[5], [6]]), 1)
    joined = first.take(np.array([1, -1, 0])) + second.take(np.array([-1, 0, 1]))
    assert (joined.sentences.ids.tolist(), joined.starts.tolist(), joined.sizes.tolist()) == (
        [3, 4, 5, 1, 2, 6],
        [0, 2, 3],
        [2, 1, 3],
    )


def test_a_sample_that_ran_on_is_cut_to_the_row(numbered):
    endless = replace(varied(numbered, written=groups(Ragged.of([[7] * 30] * 50), 1)), use="pair")
    assert {drawn for _, drawn, _ in epochs(endless, 1)} == {(7,) * 7}


@pytest.mark.parametrize("rows", [2, 5, 40])
def test_the_stream_resumes_from_any_position(numbered, rows):
    batches = replace(numbered, rows=rows)
    whole = list(islice(batches.stream(), 12))
    assert {batch.shape for batch, _ in whole} == {(rows, 2, 3, 8)}
    flat = np.concatenate([batch for batch, _ in whole])
    assert np.array_equal(flat, np.concatenate([batches.chunk(i) for i in range(120)])[: len(flat)])
    for (_, position), (following, _) in zip(whole, whole[1:], strict=False):  # noqa: RUF007
        assert np.array_equal(next(batches.stream(position))[0], following)
