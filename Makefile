# `make figures` and the test targets install what they need. ARGS goes to Snakemake or pytest,
# and CONFIG joins the preset in Snakemake's --config.
PYTHON ?= python3
PRESET ?= demo
CORES ?= all
BIN := .venv/bin

.PHONY: figures reproduce redraw reference test test-fast compiled lint benchmarks setup

figures: compiled
	$(if $(filter --config -C,$(ARGS)),$(error Snakemake keeps one --config only: use CONFIG="..."))
	$(BIN)/snakemake figures --cores $(CORES) --rerun-incomplete $(ARGS) --scheduler greedy \
		--quiet rules progress --config preset=$(PRESET) $(CONFIG)

STUDIES ?= quosr srne quosr_extras srne_extras srne_full_size online engine srbench
reproduce: compiled
	$(BIN)/snakemake $(STUDIES) --cores $(CORES) --rerun-incomplete $(ARGS) --scheduler greedy \
		--quiet rules progress --config preset=published
	$(BIN)/python -m askfit.pipeline.reproduction

# It needs only a few small packages, so it has an environment of its own.
redraw: .envs/redraw/installed
	PYTHONPATH=src .envs/redraw/bin/python -m askfit.pipeline.publishing results/published
	PYTHONPATH=src:docs .envs/redraw/bin/python -m tables

# Four processes on two cores, since some wait for a cluster or for the run that they share.
test: setup
	$(BIN)/pytest --numprocesses 4 --dist loadgroup $(ARGS)

test-fast: compiled
	$(BIN)/pytest --numprocesses auto tests/unit $(ARGS)

reference: .venv/installed
	$(BIN)/python docs/reference.py
	$(BIN)/python docs/stages.py

# Now, so that no first fit has to wait, and jobs need not all compile the same kernels at once.
compiled: .venv/installed
	$(BIN)/python -m compileall -q src
	$(BIN)/askfit fit examples/pendulum.csv --effort 0.01 >/dev/null
	$(BIN)/python tests/support/kernels.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS ?= commands evolution constants query_step training scaling
benchmarks: .venv/installed
	for name in $(BENCHMARKS); do PYTHONPATH=tests $(BIN)/python benchmarks/$$name.py || exit; done

setup: compiled .envs/installed .envs/redraw/installed

CHECK_PYTHON = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	"askfit needs Python 3.11 or later. Name one with: make PYTHON=python3.11 ...")'

.envs/redraw/installed: envs/requirements.txt
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv .envs/redraw
	.envs/redraw/bin/pip install --quiet --no-compile --constraint $< \
		matplotlib pandas psutil pydantic pyyaml
	touch $@

.venv/installed: envs/requirements.txt pyproject.toml
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt --editable .
	touch $@

.envs/installed: envs/pysr.yaml | .venv/installed
	$(BIN)/snakemake install_pysr --cores 1 --rerun-incomplete --quiet all
	touch $@
