# Every target does its own set-up. Pass options with ARGS, as in: make run ARGS="--port 9000"

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
BENCHMARKS = $(basename $(notdir $(shell grep -l __main__ tests/benchmarks/*.py)))

.PHONY: run test lint bench kernels browser

run: $(INSTALLED)
	$(BIN)/voltleaf serve $(ARGS)

test: kernels browser
	$(ONE_THREAD) $(BIN)/pytest -n 2 $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: kernels browser
	$(BIN)/pip install --disable-pip-version-check --quiet --constraint requirements.txt --editable ".[bench]"
	@status=0; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(ONE_THREAD) $(BIN)/python -m tests.benchmarks.$$name || status=1; \
	done; exit $$status

# Compiled once here, so that parallel workers do not each compile them.
kernels: $(INSTALLED)
	$(BIN)/python -c "from core.tree.warmup import warm_up; warm_up()"

# Debian's Chromium where it can be installed without a password; otherwise Playwright's own.
browser: $(INSTALLED)
	@command -v chromium >/dev/null || { \
		as_root=$$([ "$$(id -u)" = 0 ] || echo "sudo -n"); \
		grep -qs '^ID=debian' /etc/os-release && $$as_root apt-get update -qq && \
		$$as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq --no-install-recommends chromium fonts-dejavu-core; \
	} || $(BIN)/playwright install chromium

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Voltleaf needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --progress-bar off -r requirements.txt
	$(BIN)/pip install --disable-pip-version-check --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q core dashboard
	touch $@
