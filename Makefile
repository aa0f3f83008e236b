PYTHON ?= python3
BIN := .venv/bin

.PHONY: comet demo test test-cluster test-gpu lint install

# Two small jobs side by side are faster than one on all cores, if the longest chain starts first.
demo: install
	$(BIN)/snakemake --cores all --max-threads $$(( ($$(nproc) + 1) / 2 )) --prioritize results/demo/models/semaug --quiet rules host

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Needs root, and Debian's slurm-wlm, munge and iproute2. The cluster lives in namespaces of its own.
test-cluster: install
	unshare --net --mount --pid --fork --kill-child --mount-proc bash tests/cluster/slurm.sh $(BIN)/pytest tests/cluster/test_slurm.py

# Fails, rather than skips, where torch sees no GPU.
test-gpu: install
	$(BIN)/python -c "import torch; torch.cuda.init()"
	$(BIN)/pytest -m gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy

# The environment of the metric COMET. Its test skips without it.
comet:
	$(PYTHON) -m venv .venv-comet
	.venv-comet/bin/pip install --quiet --requirement envs/comet.txt

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
