PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv-oldest

.PHONY: demo test test-oldest test-slow lint bench accuracy paper wheel-check

demo: .venv/installed
	$(BIN)/curator calibrate running-example --out out/demo
	$(BIN)/python examples/private_release.py out/demo-release

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest -q -n auto

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python -m benchmarks.speed

accuracy: .venv/installed-dev
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python -m benchmarks.accuracy

paper: .venv/installed-dev
	$(BIN)/python -m benchmarks.paper

wheel-check: .venv/installed-dev
	bash .ci/check-wheel

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

# Each "name>=version" of pyproject.toml becomes the constraint name==version.
$(OLDEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(OLDEST)
	grep -oE '"[[:alnum:]_.-]+>=[0-9.]+' $< | sed 's/"//; s/>=/==/' > $(OLDEST)/floors.txt
	$(OLDEST)/bin/pip install -q -c $(OLDEST)/floors.txt -e '.[test]'
	touch $@
