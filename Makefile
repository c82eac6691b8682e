PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# A file's tests stay together, so that each Ray and each fixture starts once.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-long test-guides test-cluster test-slow lint bench docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev,search,server]'
	touch $@

demo: install
	$(BIN)/raybench demo

test: install
	$(PYTEST) -m 'not long and not slow and not cluster'

test-long: install
	$(PYTEST) -m 'long and not slow and not cluster'

# Pass ONLY='submit or killed_worker' to choose some of the tests.
test-cluster: install .tools/bin/weed
	PATH="$(CURDIR)/.tools/bin:$$PATH" tests/cluster/isolated $(BIN)/pytest -m cluster -k '$(ONLY)' tests/cluster

test-guides: install
	$(BIN)/pytest --numprocesses 2 -m slow tests/test_guides.py

test-slow: install
	$(BIN)/pytest -m slow

.tools/bin/weed:
	micromamba create --quiet --yes --prefix ./.tools --channel conda-forge seaweedfs postgresql

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The speed figures. Needs RAYBENCH_TEST_DATA, and a machine that is doing nothing else.
bench: install
	$(PIP) lm-eval==0.4.13
	$(BIN)/python -m benchmarks

docs: install
	$(BIN)/python -m docs.generate
