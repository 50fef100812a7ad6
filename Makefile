PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo install test test-quick lint proto benchmarks gpu-check

demo: install
	$(BIN)/phrasemill demo

install: .venv/installed

test: .venv/installed-test
	$(PYTEST)

test-quick: .venv/installed-test
	$(PYTEST) -m "not slow"

lint: .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	cd proto && ../$(BIN)/buf lint
	proto/check.sh

benchmarks: .venv/installed-test .venv/installed-bench
	@test -n "$(DATA)" || { echo "name the folder of public corpora: make benchmarks DATA=FOLDER" >&2; exit 2; }
	$(BIN)/python benchmarks/all.py "$(DATA)" $(FLAGS)

# It installs nothing, so that it runs without a network: in .venv if there is one, and otherwise with PYTHON.
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) benchmarks/gpu_check.py $(FLAGS)

# After changing a .proto file.
proto: .venv/installed
	proto/generate.sh
	$(BIN)/python docs/make_reference.py > docs/options.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13) and "Phrasemill needs Python 3.11 to 3.13; name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PIP) --editable .
	@touch $@

.venv/installed-%: .venv/installed
	$(PIP) --editable ".[$*]"
	@touch $@
