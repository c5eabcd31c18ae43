PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Most of what is installed is never imported, so Python compiles what it needs and keeps that.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-firefox lint pytest test-windows model benchmark

demo: .venv/.product
	$(BIN)/skinoct demo

test: lint pytest

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@# The page's code is checked through its JSDoc. CI always has Node.js; elsewhere it is used if it is installed.
	if [ -n "$$CI" ] || command -v npm >/dev/null; then npm install --silent --no-package-lock && npm run check; fi

# Beside another busy process, torch's threads spend their time waiting for each other.
pytest: .venv/.development
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# TESTS narrows it, as in make test-windows TESTS=tests/study
test-windows:
	PYTHON=$(PYTHON) scripts/windows-python -m pytest -rs $(TESTS)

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
