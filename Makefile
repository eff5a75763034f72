PYTHON ?= python3
BIN := .venv/bin

.PHONY: install install-gpu demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m cfgdb.warm_up
	touch $@

# faiss-cpu and faiss-gpu write the same files, so one must leave before the other comes.
install-gpu: install
	$(BIN)/pip uninstall --yes faiss-cpu torch triton
	$(BIN)/pip install --constraint constraints.txt torch faiss-gpu

demo: install
	$(BIN)/cfgdb demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
