PYTHON ?= python3
VENV ?= .venv
# More than the cores of a small machine, since the end-to-end tests spend most of their time waiting for ticks.
WORKERS ?= 6
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# Many containers set this. The tests start hundreds of processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

# Unpacks the distribution's pip wheel in a temporary folder: it needs no root and installs nothing on the system.
SEED_PIP_FROM_APT = ( tmp=$$(mktemp -d) && trap 'rm -rf "$$tmp"' EXIT \
	&& (cd "$$tmp" && apt-get download python3-pip-whl && dpkg-deb --extract ./*.deb .) >/dev/null 2>&1 \
	&& wheel=$$(echo "$$tmp"/usr/share/python-wheels/pip-*.whl) \
	&& $(BIN)/python "$$wheel/pip" install --quiet --no-index "$$wheel" )

.PHONY: help test demo bench chaos lab generate
.NOTPARALLEL:

help:
	@echo "make demo      Play faults on a simulated cluster, through real Kafka and PostgreSQL (ARGS=--headless)"
	@echo "make test      Run the linters, the type checker and the tests (ARGS go to pytest)"
	@echo "make bench     Measure speed, memory and detection against their targets (hours)"
	@echo "make chaos     Inject 200 faults into the running stack, and check that nothing is lost (slow; ARGS=--short)"
	@echo "make lab       Break real routing, Slurm and PyTorch jobs, and check each page (needs root; ARGS=--help lists the parts)"
	@echo "make generate  Rebuild the generated files"
	@echo
	@echo "Each does its own set-up and needs Python 3.11 or later (choose one with PYTHON=python3.12)."

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# mypy uses one core. The other compiles what the tests import, which each worker would do again.
	$(BIN)/pytest --collect-only -q >/dev/null & $(BIN)/mypy; status=$$?; wait; exit $$status
	$(BIN)/lint-imports
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup --no-loadscope-reorder -m "not long" $(ARGS)

demo: $(INSTALLED)
	@$(BIN)/grayline demo $(ARGS)

# A part that misses a target or fails does not stop the rest. Those that are timed run alone. The others use one core
# each, so the longest of them runs beside the rest.
bench: $(INSTALLED)
	@failed=; day=$$(mktemp); \
	run() { for part; do echo "== benchmarks.$$part"; $(BIN)/python -m benchmarks.$$part || failed="$$failed [$$part]"; done; }; \
	run "scale $(ARGS)" gateway acceptance "acceptance --source saved" job_log prolog; \
	$(BIN)/python -m benchmarks.healthy_day >$$day 2>&1 & trap "kill $$! 2>/dev/null; rm -f $$day; exit 130" INT TERM; \
	run detection answers confirmation; \
	echo "== benchmarks.healthy_day"; wait $$! || failed="$$failed [healthy_day]"; cat $$day; rm $$day; \
	[ -z "$$failed" ] || { echo "Missed a target or failed:$$failed" >&2; exit 1; }

chaos: $(INSTALLED)
	$(if $(ARGS),,$(BIN)/pytest -n 2 --dist loadfile -m long)
	$(BIN)/python -m chaos $(ARGS)

lab: $(INSTALLED)
	$(BIN)/python -m lab $(ARGS)

generate: $(INSTALLED)
	$(BIN)/python -m tools.generate

# Debian and Ubuntu ship Python without ensurepip; another pip, installed or from apt, then seeds the environment.
$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null || { echo "grayline needs Python 3.11 or later, and $(PYTHON) was not found." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "grayline needs Python 3.11 or later, but $(PYTHON) is $$($(PYTHON) -V 2>&1). Choose another: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 1; }
	@echo "Creating $(VENV)" >&2
	@$(PYTHON) -m venv --without-pip $(VENV)
	@$(BIN)/python -m ensurepip --default-pip >/dev/null 2>&1 \
		|| $(PYTHON) -m pip --python $(BIN)/python install --quiet pip 2>/dev/null \
		|| $(SEED_PIP_FROM_APT) \
		|| { echo "$(PYTHON) has neither ensurepip nor pip. Install one (Debian, Ubuntu: apt install python3-venv) and try again." >&2; exit 1; }

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing grayline and its dependencies into $(VENV)" >&2
	@$(BIN)/python -m pip install --disable-pip-version-check --no-compile -c constraints.txt -e '.[dev]' >&2
	@touch $@
