PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-gpu lint install

demo: install
	$(BIN)/snakemake --cores all --quiet rules
	@echo "Open results/demo/report.html"

test: lint
	$(BIN)/pytest

# Fails, rather than skips, where torch sees no GPU.
test-gpu: install
	$(BIN)/python -c "import torch; torch.cuda.init()"
	$(BIN)/pytest -m gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
