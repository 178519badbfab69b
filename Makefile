PYTHON ?= python3
BIN := .venv/bin
SUPPORTED := import sys; assert (3, 11) <= sys.version_info[:2] <= (3, 14)

.PHONY: run test test-gpu test-lowest lint bench screenshot new-venv

run: .venv/requirements.txt
	$(BIN)/floatviz $(FLAGS)

test: .venv/requirements-dev.txt
	$(BIN)/pytest -n 2 --dist loadfile $(FLAGS)

test-gpu: .venv/requirements-dev.txt
	$(BIN)/pytest -m gpu tests/device/test_gpu.py $(FLAGS)

# Each range in pyproject.toml is held to its lower end, in a second environment.
test-lowest: .venv/requirements-dev.txt
	$(BIN)/python -m venv .venv/lowest
	sed -nE 's/^    "([a-z0-9_-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv/lowest/pins.txt
	grep -v '^-r' requirements-dev.txt > .venv/lowest/tools.txt
	.venv/lowest/bin/pip install -c .venv/lowest/pins.txt -r .venv/lowest/tools.txt -e .
	.venv/lowest/bin/pytest -n 2 --dist loadfile $(FLAGS)

lint: .venv/requirements-dev.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/requirements-dev.txt
	$(BIN)/python -m benchmarks $(ONLY)

screenshot: .venv/requirements-dev.txt
	$(BIN)/python scripts/screenshot.py

# A .venv that is missing, broken or made by the wrong Python is made anew.
VENV := $(shell $(BIN)/python -c '$(SUPPORTED); import pip' 2>/dev/null || echo new-venv)

new-venv:
	@$(PYTHON) -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "floatviz needs Python 3.11 to 3.14, and $(PYTHON) is not one."; \
		echo "Name one that is, as in: make $(MAKECMDGOALS) PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv --clear .venv

# A copy of each list marks it as installed.
.venv/%.txt: %.txt requirements.txt pyproject.toml $(VENV)
ifeq ($(TORCH),cpu)
	$(BIN)/python -m pip install --no-deps --index-url https://download.pytorch.org/whl/cpu \
		$$(grep '^torch==' requirements.txt)
endif
	$(BIN)/python -m pip install -r $< -e .
	cp $< $@
