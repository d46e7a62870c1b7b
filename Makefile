PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint kafka chaos fuzz bench constraints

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

chaos: .venv/installed-dev  ## random faults against three workers, compared with an unbroken run
	$(BIN)/python -m tests.chaos $(ARGS)

fuzz: .venv/installed-dev  ## coverage-guided fuzzing of the decoders and the checkpoint reader
	$(BIN)/pip install -q atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

bench: .venv/installed-dev .venv-peers/installed  ## shoal beside its peers, as ratios per CPU-second
	$(BIN)/python -m tests.benchmarks --peers .venv-peers/bin/python $(ARGS)

constraints:  ## pin the newest versions that resolve
	$(PYTHON) -m venv --clear .cache/resolve
	.cache/resolve/bin/pip install -q -e '.[dev]'
	.cache/resolve/bin/pip freeze --exclude-editable > constraints.txt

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
