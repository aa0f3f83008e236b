import multiprocessing
import os
import shutil
import signal
import threading
from dataclasses import replace

import pytest
import torch
from latent_toys import OWN_TERM
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import groups, network, sentences

from semaug import SemaugError
from semaug.data.batches import Batches, Part
from semaug.errors import OutOfTime
from semaug.settings.config import parse_config
from semaug.settings.objective import Objective
from semaug.settings.training import Engine, Training
from semaug.training import checkpoints as checkpoints_module
from semaug.training.checkpoints import Checkpoints, Progress
from semaug.training.loop import Trainer
from semaug.training.objective import Loss
from semaug.training.step import Setup, Step
from semaug.training.terms import Imported, SemanticKL

MUON = {"optimizer": {"name": "muon", "weight_decay": 0.5}, "schedule": "linear"}


def trainer(folder, bleus=None, minutes=10, ranks=1, dropout=0.1, terms=(), **schedule):
    """The SCN with dropout, which has the most state. `bleus` scripts the validations."""
    model = network(scn=True, dropout=dropout)
    sides = [sentences([3, 5, 2, 7] * count, seed=i) for i, count in enumerate((10, 10, 20))]
    settings = {"updates": 40, "batch_tokens": 32, "lr": 0.01, "warmup": 5, "validate_every": 5, "average": 2}
    loss = Loss(0.1, (0.5, 0.5), [SemanticKL(1, 25), *terms])
    batches = Batches([Part(*sides[:2], groups(sides[2], 2))], 3, 16, (1,), "pair")
    scripted = iter(bleus or [])
    return Trainer(
        title="toy",
        network=model,
        setup=Setup(loss, Training(**settings | schedule), torch.float32, Engine(checkpoint_minutes=minutes), ranks),
        batches=batches,
        validate=lambda: {"bleu": next(scripted) if bleus else float(model.target_embedding.detach().abs().sum())},
        checkpoints=Checkpoints(folder / "checkpoints"),
        tensorboard=folder / "tensorboard",
    )


def before_update(monkeypatch, action):
    """Call `action(number, step)` after each update's backward pass."""
    accumulate, numbers = Step.accumulate, iter(range(1, 1000))

    def hooked(step, *arguments):
        accumulate(step, *arguments)
        action(next(numbers), step)

    monkeypatch.setattr(Step, "accumulate", hooked)


def lasting(results):
    return [{k: v for k, v in entry.items() if "second" not in k} for entry in results[0]["history"]]


def test_the_base_preset_has_the_papers_schedule():
    data = {"train": "a", "valid": "b", "test": "c"}
    training = parse_config({"source": "en", "target": "de", "data": data}).train
    for t in (1, 4000, 8000, 100_000):
        assert training.schedule.rate(training, t) == pytest.approx(512**-0.5 * min(t**-0.5, t * 8000**-1.5))
    assert training.schedule.rate(training, 500, earlier=50_000) == training.schedule.rate(training, 50_500)


@pytest.mark.parametrize("interruption", ["sigterm", "crash", "crash after a timed checkpoint", "full disk"])
def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, interruption):
    straight = trainer(tmp_path / "straight")
    expected = straight.run()

    def half_write(tensors, path, metadata=None):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    def interrupt(number, _):
        if number == 17 and interruption == "sigterm":
            os.kill(os.getpid(), signal.SIGTERM)
        elif number == 17 and interruption == "full disk":
            patch.setattr(checkpoints_module, "save_file", half_write)
        elif number == 17:
            raise OSError("crash")

    with monkeypatch.context() as patch:
        before_update(patch, interrupt)
        with pytest.raises((SemaugError, OSError), match=r"after update 17|crash|No space"):
            trainer(tmp_path, minutes=0 if "timed" in interruption else 10).run()
    redone = []
    before_update(monkeypatch, lambda number, _: redone.append(number))
    resumed = trainer(tmp_path)
    assert lasting(resumed.run()) == lasting(expected)
    assert len(redone) == {"sigterm": 23, "crash after a timed checkpoint": 24}.get(interruption, 25)
    torch.testing.assert_close(resumed.network.state_dict(), straight.network.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("stop", [3, 6, 8], ids=["before the ending", "at its start", "within it"])
def test_muon_resumes_exactly_and_the_ending_has_its_own_data(tmp_path, monkeypatch, stop):
    def ending_run(folder):
        run = trainer(tmp_path / folder, updates=10, **MUON)
        same = sentences([2] * 30, seed=9)
        return replace(run, ending=(6, replace(run.batches, parts=[Part(same, same)])))

    copies, accumulate = [], Step.accumulate
    with monkeypatch.context() as patch:
        patch.setattr(
            Step,
            "accumulate",
            lambda step, update: (
                copies.append((update.batch[:, 0] == update.batch[:, -1]).all()) or accumulate(step, update)
            ),
        )
        (straight := ending_run("straight")).run()
    assert copies == [False] * 6 + [True] * 4
    with monkeypatch.context() as patch:
        before_update(patch, lambda number, _: number == stop and os.kill(os.getpid(), signal.SIGTERM))
        with pytest.raises(SemaugError, match=f"after update {stop}"):
            ending_run("broken").run()
    (resumed := ending_run("broken")).run()
    torch.testing.assert_close(resumed.network.state_dict(), straight.network.state_dict(), atol=0, rtol=0)


def test_two_ranks_of_muon_match_one(tmp_path):
    one, two = (trainer(tmp_path / str(n), ranks=n, dropout=0, updates=5, **MUON).run()[0]["history"] for n in (1, 2))
    assert two[0]["nll"] == pytest.approx(one[0]["nll"], rel=1e-3)


DAMAGE = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[:-100],
    "zeroed in part": lambda data: data[:-4000] + bytes(4000),
    "zeroed": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["checkpoint", "weights-1"])
def test_a_damaged_checkpoint_or_snapshot_is_named_and_the_advice_works(tmp_path, name, damage):
    schedule = {"updates": 2, "validate_every": 1}
    with pytest.raises(OutOfTime):
        replace(trainer(tmp_path, **schedule), deadline=0).run()
    file = tmp_path / f"checkpoints/{name}.safetensors"
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    with pytest.raises(SemaugError, match=f"{file} is damaged .* delete {file.parent} "):
        trainer(tmp_path, **schedule).run()
    shutil.rmtree(file.parent)
    assert trainer(tmp_path, **schedule).run()[0]["updates"] == 2


def test_a_checkpoint_and_snapshots_without_digests_resume(tmp_path):
    schedule = {"updates": 2, "validate_every": 1}
    with pytest.raises(OutOfTime):
        replace(trainer(tmp_path, **schedule), deadline=0).run()
    for file in (tmp_path / "checkpoints").iterdir():
        with safe_open(file, "pt") as opened:
            metadata = {key: value for key, value in opened.metadata().items() if key != "digest"}
        save_file({name: tensor.clone() for name, tensor in load_file(file).items()}, file, metadata)
    resumed = trainer(tmp_path, **schedule).run()
    assert resumed[1]["seconds"] > 0
    assert lasting(resumed) == lasting(trainer(tmp_path / "unbroken", **schedule).run())


def test_a_deadline_stops_training_only_after_it_has_made_progress(tmp_path):
    for update in (1, 2):
        with pytest.raises(OutOfTime, match=f"after update {update}"):
            replace(trainer(tmp_path), deadline=0).run()
    assert trainer(tmp_path).run()[1]["seconds"] > 0


def test_two_ranks_match_one_and_a_run_resumes_on_another_number(tmp_path):
    def run(folder, ranks):
        one = trainer(tmp_path / folder, ranks=ranks, dropout=0, updates=10, lr=0.001)
        history = one.run()[0]["history"]
        weights = {name: value for name, value in one.network.state_dict().items() if "key_value.bias" not in name}
        return weights, torch.tensor([entry["nll"] for entry in history])

    with pytest.raises(OutOfTime):
        replace(trainer(tmp_path / "mixed", dropout=0, updates=10, lr=0.001), deadline=0).run()
    torch.testing.assert_close(run("mixed", 2), run("single", 1), atol=2e-5, rtol=1e-4)


def test_a_users_term_is_in_the_history_and_trains_alike_on_two_ranks(here):
    (here / "my_terms.py").write_text(OWN_TERM)

    def history(name, ranks, weight):
        terms = map(Imported, Objective(terms={"my_terms:Norm": weight}).terms)
        run = trainer(here / name, ranks=ranks, dropout=0, terms=terms, updates=10)
        return lasting(run.run())[-1]

    one, two, without = history("one", 1, 5), history("two", 2, 5), history("without", 1, 0)
    assert one["my_terms:Norm/weight"] == 5
    assert two["my_terms:Norm/value"] == pytest.approx(one["my_terms:Norm/value"], rel=1e-4)
    assert one["my_terms:Norm/value"] < 0.95 * without["my_terms:Norm/value"]


def test_the_death_of_a_rank_fails_the_run(tmp_path, monkeypatch):
    before_update(monkeypatch, lambda number, _: number == 3 and multiprocessing.active_children()[0].kill())
    with pytest.raises((SemaugError, RuntimeError), match=r"another rank|Connection"):
        trainer(tmp_path, ranks=2).run()


def test_an_infinite_gradient_is_skipped_and_counted(tmp_path, monkeypatch):
    weights = {}

    def spoil(number, step):
        weights[number] = step.network.target_embedding.detach().clone()
        if number == 7:
            step.gradients[0] = torch.inf

    before_update(monkeypatch, spoil)
    assert trainer(tmp_path, updates=10).run()[0]["skipped"] == 1
    assert torch.equal(weights[7], weights[8])
    assert not torch.equal(weights[8], weights[9])
    assert weights[10].isfinite().all()


@pytest.mark.parametrize("validate_every", [1, 5])
def test_gradients_that_stay_infinite_fail_and_leave_a_good_checkpoint(tmp_path, monkeypatch, validate_every):
    with monkeypatch.context() as patch:
        before_update(patch, lambda number, step: step.gradients.add_(torch.nan if number > 10 else 0))
        with pytest.raises(SemaugError, match="diverged"):
            trainer(tmp_path, validate_every=validate_every, patience=None).run()
    weights = {"weights.target_embedding": torch.empty(128, 16)}
    assert Checkpoints(tmp_path / "checkpoints").resume(weights).update >= 10
    assert weights["weights.target_embedding"].isfinite().all()


def test_training_stops_early_and_keeps_the_best_weights(tmp_path):
    results, _ = trainer(tmp_path, bleus=[0, 0, 0, 9, 8, 9, 7], patience=2).run()
    assert (results["updates"], results["stopped_early"], results["kept"], results["bleu"]) == (30, True, [20], 9)


@pytest.mark.parametrize(("patience", "updates"), [(2, 20), (None, 40)])
def test_an_error_rate_stops_training_and_keeps_the_weights_where_it_was_lowest(tmp_path, patience, updates):
    scripted = ({"bleu": bleu, "ter": 40 if bleu == 2 else 60} for bleu in range(1, 20))
    run = replace(trainer(tmp_path, metric="ter", patience=patience), validate=lambda: next(scripted))
    results, _ = run.run()
    assert (results["updates"], results["kept"], results["bleu"]) == (updates, [10], 2)


def test_a_latent_model_does_not_stall_before_its_kl_has_full_weight():
    history = [{"bleu": bleu, "beta": beta} for bleu, beta in ((5, 0.2), (1, 0.5), (2, 0.8), (4, 1), (4, 1))]
    assert Progress(history=history).stalls("bleu") == 2


def test_without_patience_all_updates_are_made_and_the_last_are_averaged(tmp_path):
    run = trainer(tmp_path, patience=None)
    seen = []
    run = replace(
        run, validate=lambda: seen.append(run.network.target_embedding.detach().clone()) or {"bleu": 9 / len(seen)}
    )
    assert run.run()[0]["kept"] == [35, 40]
    torch.testing.assert_close(run.network.target_embedding.detach(), (seen[6] + seen[7]) / 2)
    assert len(list((tmp_path / "checkpoints").iterdir())) == 4  # the checkpoint, the last two and the best


def test_the_last_validation_is_repeated_only_for_an_average(tmp_path):
    assert trainer(tmp_path / "last", bleus=[1, 2], updates=10, average=1).run()[0]["bleu"] == 2
    assert trainer(tmp_path / "mean", bleus=[1, 2, 3], updates=10, average=2).run()[0]["bleu"] == 3


def test_a_checkpoint_holds_the_tensors_as_they_were_when_it_was_asked_for(tmp_path, monkeypatch):
    changed, weights, checkpoints = threading.Event(), {"w": torch.ones(3)}, Checkpoints(tmp_path)
    write = checkpoints_module._write
    monkeypatch.setattr(checkpoints_module, "_write", lambda *given: changed.wait(10) and write(*given))
    checkpoints.snapshot(1, weights)
    checkpoints.save(weights, Progress(update=1), [1])
    weights["w"].zero_()
    changed.set()
    assert checkpoints.average([1])["w"].tolist() == [1, 1, 1]
    assert (checkpoints.resume(weights).update, weights["w"].tolist()) == (1, [1, 1, 1])


def test_no_checkpoint_follows_a_snapshot_that_could_not_be_written(tmp_path):
    weights, checkpoints = {"w": torch.ones(3)}, Checkpoints(tmp_path)
    (tmp_path / "weights-1.safetensors").mkdir()
    checkpoints.snapshot(1, weights)
    checkpoints.save(weights, Progress(update=1), [1])
    with pytest.raises(IsADirectoryError):
        checkpoints.wait()
    assert not (tmp_path / "checkpoint.safetensors").exists()


def test_tensorboard_gets_every_validation(tmp_path):
    history = trainer(tmp_path, updates=12).run()[0]["history"]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("kl")
    assert [event.step for event in events] == [5, 10, 12]
    assert [event.value for event in events] == pytest.approx([entry["kl"] for entry in history])
