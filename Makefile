PYTHON ?= python3
BIN := .venv/bin
CORE_TESTS := $(patsubst %,tests/test_%.py,datasets exports normalising reading records scale workbooks)

.PHONY: demo test test-lowest lint

demo: .venv/plain
	$(BIN)/dedup index examples/corpus.txt --db .venv/demo.db --source corpus.txt
	$(BIN)/dedup query "怎么改密码" -k 5 --db .venv/demo.db
	$(BIN)/dedup find-duplicates --threshold 0.85 --limit 5 --db .venv/demo.db

test: .venv/dev
	$(BIN)/pytest -q -rfEs -n 2

# The core, on the oldest libraries that it claims to work with.
test-lowest: .venv/lowest/ready
	.venv/lowest/bin/pytest -q -rfEs -n 2 -k "not postgres and not server and not http and not kind_of_data" $(CORE_TESTS)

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

.venv/lowest/ready: pyproject.toml
	$(PYTHON) -m venv .venv/lowest
	$(PYTHON) .ci/lowest.py > .venv/lowest/pins.txt
	.venv/lowest/bin/pip install -q -r .venv/lowest/pins.txt -e . \
		httpx hypothesis odfpy openpyxl pillow "psycopg[binary]" pytest pytest-xdist xlwt
	touch $@
