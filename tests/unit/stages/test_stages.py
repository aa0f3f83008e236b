import gzip
import re
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from filelock import FileLock
from toys import forget, make, number_pairs, results, toy_config, write_corpus

import semaug
from semaug import SemaugError
from semaug.data.prepared import Prepared
from semaug.files import write_json
from semaug.jobs import workspace
from semaug.plan.plan import Plan
from semaug.runner.build import build
from semaug.settings.config import parse_config
from semaug.stages import tokenize
from semaug.store.paths import beside
from semaug.store.records import record


def lines(path):
    return gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]


def planned(config, target="prepare"):
    """The target's job, with its inputs made."""
    plan = make(config, target)
    forget(plan.targets[target][0])
    return plan.jobs[plan.targets[target][0]]


def test_preparing_gives_the_same_files_whatever_the_cores_and_shards(here, monkeypatch):
    monkeypatch.setattr(tokenize, "BLOCK", 20)
    config, made = toy_config(here), []
    write_corpus("train", number_pairs(200) * 2)
    for threads, shards in ((1, 1), (2, 1), (1, 3)):
        job = planned(config | {"shards": {"prepare": shards}})
        for path in (*job.shards, job.path):
            shutil.rmtree(path, ignore_errors=True)
            build(path, threads)
        made.append((record(job.path).digest, results(job.path)))
        forget(job.path)
    assert made[0] == made[1] == made[2]
    assert made[0][1]["dropped"]["duplicate"] == 140


@pytest.mark.parametrize(("codes", "vocabulary"), [("joint", "joint"), ("joint", "separate"), ("separate", "separate")])
def test_codes_and_vocabularies_are_joint_or_by_side(here, codes, vocabulary):
    config = toy_config(here, subwords={"merges": 20, "codes": codes, "vocabulary": vocabulary})
    prepared = Prepared(make(config, "prepare").targets["prepare"][0])
    source, target = prepared.codec(0), prepared.codec(1)
    assert (source.codes == target.codes, source.pieces == target.pieces) == (codes == "joint", vocabulary == "joint")
    assert list(map(target.decode, prepared.train(1).tolist())) == Path("train.de").read_text().splitlines()


def test_a_pair_that_is_overlong_only_in_subwords_is_counted(here):
    config = toy_config(here, clean={"max_length": 12}, subwords={"merges": 0})
    write_corpus("train", [("a b", "c d"), ("abcdefghijklm", "x"), ("e", "f")])
    path = make(config, "prepare").targets["prepare"][0]
    assert (results(path)["dropped"]["overlong"], list(Prepared(path).lines)) == (1, [1, 3])


def test_cleaning_everything_away_is_an_error_with_the_counts(here):
    config = toy_config(here)
    config["data"]["train"] = "valid"
    with pytest.raises(SemaugError, match=r"removed all 30 pairs: 0 empty, .*30 overlap"):
        make(config, "prepare")


def test_a_corpus_edited_after_planning_fails_the_job(here):
    [shard] = planned(toy_config(here)).shards
    shutil.rmtree(shard)
    write_corpus("train", number_pairs(400, seed=9))
    with pytest.raises(SemaugError, match="train has changed since"):
        build(shard, 1)
    assert not shard.exists()


def test_a_second_process_waits_and_does_not_touch_the_work_of_the_first(here):
    job = planned(toy_config(here))
    theirs = beside("work", job.path) / "theirs"
    theirs.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        with FileLock(beside("locks", job.path)):
            second = pool.submit(build, job.path, 1)
            assert wait([second], timeout=0.5).not_done
            assert theirs.exists()
        second.result()
    assert job.path.exists()


def test_unfinished_work_is_kept_unless_an_input_comes_out_otherwise(here, monkeypatch):
    config, found = toy_config(here, systems="baseline"), []
    job = planned(config, "train")

    def failing(_, space):
        found.append([file.name for file in (*space.scratch.iterdir(), *space.out.iterdir())])
        (space.scratch / "checkpoint").touch()
        (space.out / "half").touch()
        raise OSError("disk full")

    for digest in ("first", "first", "second"):
        write_json(job.init / "artefact.json", record(job.init).model_dump() | {"digest": digest})
        monkeypatch.setattr(workspace, "whole_record", lambda path: path == job.init or path == job.prepared or None)
        with pytest.raises(OSError, match="disk full"):
            workspace.make(job, failing, 1)
    assert found == [[], ["checkpoint"], []]
    assert not job.path.exists()


def test_every_sample_is_tied_to_its_line_however_many_shards_there_are(here):
    config = toy_config(here, hbar=0, clean={"max_length": 30})
    corpus = number_pairs(9, seed=5)
    corpus[1], corpus[4] = ("", "leer"), ("! " * 2000, "! " * 2000)
    write_corpus("train", corpus)
    made = []
    for shards in (1, 3, 9):
        merged = make(config | {"synthesis": {"block": 2}, "shards": {"synthesize": shards}}, "synthesize").targets[
            "synthesize"
        ][1]
        made.append([lines(merged / "corpus" / name) for name in ("train.en.gz", "train.de.gz", "samples.tsv.gz")])
        made[-1].append((merged / "written.ids").read_bytes() + (merged / "written.offsets").read_bytes())
        forget(merged)
    assert made[0] == made[1] == made[2]
    sources, targets, (header, *table), _ = made[0]
    kept = [1, 3, 4, 6, 7, 8, 9]
    assert header == "line\tsample\tlog_probability"
    assert [row.split("\t")[:2] for row in table] == [[str(line), str(n)] for line in kept for n in (1, 2, 3)]
    assert targets == [corpus[line - 1][1] for line in kept for _ in range(3)]
    assert len(set(sources)) > 15
    reverse = semaug.load(Plan(parse_config(config)).view["models/reverse"], "cpu")
    again = reverse.sample([target if i in kept else "" for i, (_, target) in enumerate(corpus, 1)], hbar=0)
    assert [one for group in again for one in group if one] == sources


def test_samples_at_infinite_hbar_do_not_differ(here):
    [sweep] = make(toy_config(here, hbar=["inf", 0]), "sweep").targets["sweep"]
    _, greedy, free, beam = (row.split("\t") for row in (sweep / "synthesis.tsv").read_text().splitlines())
    assert (greedy[1], float(greedy[5]), float(greedy[6])) == ("inf", 0, 0)
    assert (float(free[5]) > 1, float(free[6]), beam[0]) == (True, 1, "beam")


def test_chinese_runs_through_and_corpus_text_stays_text_in_the_report(here):
    config = toy_config(here, source="zh", target="en", systems=["scn"], samples=1, precision="bfloat16")
    for name, count in (("train", 60), ("valid", 3), ("test", 3)):
        pairs = [(f"{name}我有{i}只猫。", f"<script>{name} {i}</script> {{{{ 1 }}}}") for i in range(count)]
        write_corpus(name, [*pairs, ("", "blank")], ("zh", "en"))
    config["data"]["extra_test"] = {"seen": "train"}
    plan = make(config, "report")
    page = plan.view["report.html"].read_text()
    assert "&lt;script&gt;valid 0&lt;/script&gt; {{ 1 }}" in page
    assert "valid我有0只猫。" in page
    assert not re.search(r"<script|<link|(src|href)=\"(?!data:|#)", page)
    assert "60 of these lines share a side with a training pair" in page
    assert [bool(line) for line in plan.view["translations/scn/held.txt"].read_text().splitlines()] == [1, 1, 1, 0]


def test_each_system_and_each_weight_of_the_objective_gives_other_weights(here):
    variations = [{"name": key, "base": "scn", key: 0} for key in ("gamma", "lambda1", "lambda2")]
    plan = make(toy_config(here, 50, samples=1, systems=["baseline", "syn", "scn", *variations]), "train")
    assert len({(system / "model/weights.safetensors").read_bytes() for system in plan.targets["train"]}) == 6


def test_a_report_without_systems_shows_synthesis(here):
    page = make(toy_config(here, systems=[]), "report").view["report.html"].read_text()
    assert ("SYN-REAL" in page, 'id="scores"' in page) == (True, False)
