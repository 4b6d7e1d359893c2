PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-core lint bench

run: $(VENV)/has-core
	$(BIN)/python -m pipeline +sweep=onemax

# By default xdist starts files with few tests last. Those of Slurm would then wait beside idle cores.
test: $(VENV)/has-test
	$(BIN)/python -m pytest -n auto --dist loadfile --no-loadscope-reorder

# The main job and the store, with few further packages, so that it runs on the newest Python.
test-core: $(VENV)/has-test-core
	$(BIN)/python -m pytest -n auto --dist loadfile tests/pipeline/commands/test_pipeline.py tests/pipeline/store

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
