PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint bench chaos lock

demo: $(READY)
	$(BIN)/meterline demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(READY)
	$(BIN)/python -m tests.chaos.run $(ARGS)

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra server --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock --editable .
	touch $@
