PYTHON ?= python3
BIN := .venv/bin
RESOLVE := $(BIN)/uv pip compile pyproject.toml -q --all-extras --only-binary :all: --no-header --no-annotate

.PHONY: demo test lint kafka chaos fuzz bench lowest wheels constraints

demo: .venv/installed  ## an embedded broker, a drifting stream, the worker and a live view
	$(BIN)/shoal demo $(ARGS)

test: .venv/installed-dev  ## every test; one that lacks a program (Java, Chromium, helm...) skips and says so
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/installed-dev  ## one Apache Kafka node on localhost:9092, until Ctrl-C
	$(BIN)/python -m tests.broker $(ARGS)

chaos: .venv/installed-dev  ## random faults against three workers and three brokers, compared with an unbroken run
	$(BIN)/python -m tests.chaos $(ARGS)
	$(BIN)/python -m tests.chaos --grouped $(ARGS)

fuzz: .venv/installed-dev  ## coverage-guided fuzzing of the decoders and the checkpoint reader
	$(BIN)/pip install -q atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

bench: .venv/installed-dev .venv-peers/installed  ## shoal beside its peers, as ratios per CPU-second
	$(BIN)/python -m tests.benchmarks --peers .venv-peers/bin/python $(ARGS)

lowest:  ## the tests, with each dependency at the lowest version that pyproject.toml allows
	$(PYTHON) -m venv --clear .cache/lowest
	sed -n 's/.*"\([a-z][a-z-]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .cache/lowest/pins.txt
	.cache/lowest/bin/pip install -q -c .cache/lowest/pins.txt -e '.[dev]'
	.cache/lowest/bin/pytest $(ARGS)

wheels: .venv/installed-dev  ## shoal and its extras need no compiler, on each Python that it claims
	for version in $$(sed -n 's/.*Python :: \(3\.[0-9]*\).*/\1/p' pyproject.toml); do \
	    $(RESOLVE) --python-version $$version -c constraints.txt > /dev/null || exit 1; \
	done

constraints: .venv/installed-dev  ## pin the newest versions that resolve, for each Python
	$(RESOLVE) --universal --python-version 3.11 --upgrade -o constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing shoal into .venv. This takes about a minute, once."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

.venv-peers/installed: tests/benchmarks/peers/requirements.txt
	$(PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/pip install -q -r $<
	touch $@
