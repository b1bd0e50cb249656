PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS ?= test,analysis,dicom
INSTALL := $(BIN)/python -m pip install --quiet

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

$(BIN)/python$(PYTHON_VERSION):
	@$(PYTHON) -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))' 2>/dev/null || { \
	    echo "vtbundle needs Python $(PYTHON_VERSION), and $(PYTHON) is missing or is another version."; \
	    echo "Get it from python.org, or with: uv python install $(PYTHON_VERSION)"; \
	    echo "If it is not on the PATH, add PYTHON=/path/to/python$(PYTHON_VERSION) to this command."; \
	    exit 1; } >&2
	@test ! -e $(VENV)/pyvenv.cfg || { \
	    echo "$(VENV) was made with another Python than $(PYTHON_VERSION). Remove it, and run again."; \
	    exit 1; } >&2
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python$(PYTHON_VERSION)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test: $(VENV)/.core
	$(INSTALL) --editable ".[$(EXTRAS)]"
	touch $@

$(VENV)/.dev: $(VENV)/.test
	$(INSTALL) --editable ".[$(EXTRAS),cluster,editor,dev]"
	touch $@
