PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-firefox lint pytest test-windows test-lowest model benchmark

demo: .venv/.product
	$(BIN)/skinoct demo

test: lint pytest

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@# The page's code is checked through its JSDoc. CI always has TypeScript; elsewhere it is used if it is installed.
	if [ -n "$$CI" ] || command -v tsc >/dev/null; then tsc --project jsconfig.json; fi

# Beside another busy process, torch's threads spend their time waiting for each other.
pytest: .venv/.development
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# TESTS narrows either of these, as in make test-windows TESTS=tests/study
test-windows:
	PYTHON=$(PYTHON) scripts/windows-python -m pytest -rs $(TESTS)

test-lowest:
	PYTHON=$(PYTHON) scripts/lowest-python -m pytest $(or $(TESTS),tests/test_docs.py -k "examples_run and tutorial")

# Needs Firefox: on Debian, the package firefox-esr.
test-firefox: .venv/.development
	CI=1 SKINOCT_BROWSER=firefox $(BIN)/pytest tests/app/test_browser.py tests/app/test_whole_study.py \
		tests/app/test_analysis.py tests/app/test_flow.py

model: .venv/.development
	$(BIN)/skinoct pretrain --out src/skinoct/segmentation/models/bundled

benchmark: .venv/.development
	$(BIN)/python benchmarks/speed.py

.PHONY: docs pictures

docs: .venv/.docs
	$(BIN)/mkdocs build
	@echo "Open build/manual/index.html"

pictures: .venv/.development
	$(BIN)/python scripts/manual/diagram.py
	$(BIN)/python scripts/manual/screens.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.docs: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[docs]"
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	touch $@
