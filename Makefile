PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/.app
	$(BIN)/thresholdlab $(ARGS)

# Each worker takes a run of neighbouring tests, which share fixtures, and helps another when done.
# The workers fill the cores, so more threads would only spin. Bytecode is kept whatever the shell
# says, or each server and command that a test starts would compile the package again.
test: .venv/.test browser
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
		$(BIN)/pytest -n logical --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.test .venv/.peers browser
	$(BIN)/python -m benchmarks $(ARGS)

# Chromium from the PATH or $CHROMIUM if there is one, or else from apt or from Playwright.
.PHONY: browser
browser: .venv/.test
	@command -v "$${CHROMIUM:-chromium}" || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release \
			&& apt-get update -qq && apt-get install -y -qq chromium; } \
		|| $(BIN)/playwright install chromium

.venv/.app: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"ThresholdLab needs Python 3.11 or later, and this is %d.%d. Name another, as in: make run PYTHON=python3.12" \
		% sys.version_info[:2])'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.test .venv/.lint .venv/.peers .venv/.versions: .venv/.%: .venv/.app
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
