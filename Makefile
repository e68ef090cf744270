PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo test lint reference dist deb lock

demo: $(VENV)/.core
	$(BIN)/natron demo

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.dev
	$(BIN)/python tools/reference.py

dist: $(VENV)/.dev
	$(BIN)/python -m build

deb: $(BIN)/pip
	PYTHON=$(BIN)/python packaging/deb/build dist

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: $(BIN)/pip pyproject.toml requirements.lock
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(BIN)/pip pyproject.toml requirements.lock
	$(INSTALL) --editable '.[dev]'
	touch $@
