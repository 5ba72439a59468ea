# Each target sets up what it needs in .venv. Only Python 3.11+ and make are required.
PYTHON ?= python3
CONFIG ?= configs/resnet50.yaml
BIN := .venv/bin

.PHONY: run test test-quick lint bench-setup clean

run: .venv/installed-base
	$(BIN)/placesim run $(CONFIG)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow' tests

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench-setup: .venv/installed-bench

clean:
	rm -rf .venv .mypy_cache .pytest_cache .ruff_cache build dist

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# An editable install leaves our own code uncompiled, which costs every command a tenth of a second.
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	$(BIN)/python -m compileall -q simulator strategies
	touch $@
