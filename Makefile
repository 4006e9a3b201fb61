PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/.app
	$(BIN)/thresholdlab $(ARGS)

test: .venv/.test browser
	$(BIN)/pytest $(ARGS)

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
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.test .venv/.lint .venv/.peers: .venv/.%: .venv/.app
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
