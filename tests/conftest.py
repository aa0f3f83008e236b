import shutil

import pytest
import torch
from hypothesis import settings
from toys import semaug, toy_config, write_config

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the networks are too small to share


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture share a process, so that it is made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("finished" if "finished" in item.fixturenames else item.path.stem))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A working folder after one run of the whole workflow, long enough to learn the toy task. Read only."""
    folder = tmp_path_factory.mktemp("finished run")
    model = {"preset": "demo", "width": 48, "feed_forward": 96, "dropout": 0}
    train = {"updates": 500, "batch_tokens": 384, "validate_every": 50, "average": 3, "lr": 0.005, "warmup": 80}
    finetune = {"updates": 120, "validate_every": 20, "lr": 0.002}
    config = toy_config(
        folder, 2000, model=model, train=train, finetune=finetune, synthesis={"block": 512}, shards={"synthesize": 2}
    )
    write_config(folder, config)
    done = semaug(folder, "run", "--cores", "2", "--max-threads", "1")
    (folder / "output.txt").write_text(done.out + done.err)
    return folder


@pytest.fixture
def again(finished, tmp_path):
    """A copy of that folder, to change."""
    return shutil.copytree(finished, tmp_path / "again")
