PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/plain
	$(BIN)/dedup index examples/corpus.txt --db .venv/demo.db --source corpus.txt
	$(BIN)/dedup query "怎么改密码" -k 5 --db .venv/demo.db
	$(BIN)/dedup find-duplicates --threshold 0.85 --limit 5 --db .venv/demo.db

test: .venv/dev
	$(BIN)/pytest -q -rfEs -n 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
