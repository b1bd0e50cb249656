PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PINS ?= .ci/constraints.txt
EXTRAS ?= test,analysis,dicom
INSTALL := $(BIN)/python -m pip install --quiet --constraint $(PINS)

.PHONY: install demo test test-external lint

install: $(VENV)/.core

demo: $(VENV)/.core
	$(BIN)/vtbundle demo -o demo

test: $(VENV)/.test
	$(BIN)/python -m pytest $(TESTS)

# Needs what .ci/run installs, a package index, and the public data in $VTBUNDLE_DATA.
test-external: $(VENV)/.dev
	$(BIN)/python -m pytest -m external $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# torch goes in first, or pip would take whichever build another package asks for.
$(VENV)/.core: pyproject.toml $(PINS)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) torch
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test: $(VENV)/.core
	$(INSTALL) --editable ".[$(EXTRAS)]"
	touch $@

$(VENV)/.dev: $(VENV)/.test
	$(INSTALL) --editable ".[$(EXTRAS),cluster,editor,dev]"
	touch $@
