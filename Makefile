# Each target sets up what it needs in .venv. Only Python 3.11 or later and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: serve test quick lint generate constraints

serve: .venv/.installed
	$(BIN)/fitdoctor serve $(ARGS)

# A file's tests stay in one process, where they share their services.
test: .venv/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

quick: .venv/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not slow" $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The files that are made from the code. A test fails when one is stale.
generate: .venv/.installed
	$(BIN)/python scripts/write_codes.py
	$(BIN)/python -m fitdoctor.api.openapi

# Pins for every platform, kept as they are where they still fit. ARGS=--upgrade moves them.
constraints: | .venv/.installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate $(ARGS) \
		--output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing fitdoctor into .venv. The first time takes a minute or two."
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing fitdoctor and its test tools into .venv. The first time takes a minute or two."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed
