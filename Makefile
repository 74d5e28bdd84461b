PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# More than four installations at once would use up a PostgreSQL's usual 100 connections.
PYTEST := $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

.PHONY: demo test test-all lint bench install pins

demo: $(VENV)/.installed
	TICKBOARD_HOME="$${TICKBOARD_HOME:-.demo}" exec $(BIN)/tickboard up --demo $(if $(PORT),--port $(PORT)) $(ARGS)

test: $(VENV)/.dev-installed
	$(PYTEST) -m "not slow" $(ARGS)

test-all: $(VENV)/.dev-installed
	$(PYTEST) $(ARGS)

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.dev-installed
	$(BIN)/python -m tests.benchmarks $(ARGS)

install: $(VENV)/.installed

# Needs uv.
pins:
	uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras pyproject.toml --output-file constraints.txt

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Tickboard needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable '.[mcp,sso]'
	@touch $@

$(VENV)/.dev-installed: $(VENV)/.installed
	$(PIP) --editable '.[dev]'
	@touch $@
