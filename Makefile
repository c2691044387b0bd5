# Every target does its own set-up. Pass options with ARGS, as in: make run ARGS="--port 9000"

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
ENGINE_INSTALLED := .venv/.engine-installed
INSTALL := $(BIN)/pip install --disable-pip-version-check --progress-bar off $(PIP_ARGS)
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
BENCHMARKS = $(basename $(notdir $(shell grep -l __main__ tests/benchmarks/*.py)))

.PHONY: run test lint bench kernels programs browser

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
	$(INSTALL) --constraint requirements.txt --editable ".[bench]"
	@status=0; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(ONE_THREAD) $(BIN)/python -m tests.benchmarks.$$name || status=1; \
	done; exit $$status

# Compiled here, beside the rest of the installation, so that no test waits for them.
kernels: $(ENGINE_INSTALLED)
	$(BIN)/python -m core.tree.warmup

# What the tests drive, from Debian where it can be installed without a password.
programs:
	@for program in chromium redis-server dot pdftoppm; do command -v $$program >/dev/null || { \
		as_root=$$([ "$$(id -u)" = 0 ] || echo "sudo -n"); \
		grep -qs '^ID=debian' /etc/os-release && $$as_root apt-get update -qq && \
		$$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
			chromium fonts-dejavu-core redis-server graphviz poppler-utils >/dev/null; \
		break; \
	}; done

browser: programs $(INSTALLED)
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium

$(ENGINE_INSTALLED): requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Voltleaf needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --constraint requirements.txt filelock numba platformdirs scipy
	touch $@

$(INSTALLED): $(ENGINE_INSTALLED) pyproject.toml
	$(INSTALL) -r requirements.txt
	$(INSTALL) --no-deps --editable .
	$(BIN)/python -m compileall -q core dashboard
	touch $@
