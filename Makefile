# Needs only Python 3.11 or later, and make. HILBERTIAN_DATA names a folder of data archives.

PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.installed
PARALLEL := --numprocesses auto --dist loadfile --no-loadscope-reorder

.PHONY: demo install paper test test-slow test-cluster test-install test-pretrained
.PHONY: bench bench-accuracy bench-traps

demo: $(READY)
	$(BIN)/hilbertian run config.yaml --cores $(CORES)

install: $(READY)

paper: $(READY)
	test -f paper/config.yaml || $(BIN)/hilbertian init paper --preset paper
	$(BIN)/hilbertian run paper/config.yaml --cores $(CORES)

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/pytest $(PARALLEL) -m "not slow and not cluster and not install and not pretrained"

test-slow: $(READY)
	$(BIN)/pytest $(PARALLEL) -m "slow and not pretrained"

test-cluster: $(READY)
	$(BIN)/pytest -m cluster

test-install: $(READY)
	$(BIN)/pytest -m install

test-pretrained: $(READY)
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable ".[pretrained]"
	$(BIN)/pytest -m pretrained

bench: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

bench-accuracy: $(READY)
	$(BIN)/python -m benchmarks.accuracy $(ONLY)
	$(if $(ONLY),,$(BIN)/python -m benchmarks.intervals)

bench-traps: $(READY)
	$(BIN)/python -m benchmarks.guards
	$(BIN)/python -m benchmarks.traps $(ONLY)
	$(BIN)/python -m benchmarks.real_signal
	$(BIN)/python -m benchmarks.markers
	$(BIN)/python -m benchmarks.foreign

docs/rulegraph.svg: Snakefile $(wildcard workflow/rules/*.smk) $(READY)
	$(BIN)/snakemake --configfile workflow/presets/paper.yaml --config "baselines=[majority]" \
		importance=true association=true --rulegraph | dot -Tsvg > $@

# Bytecode is compiled on all cores, where pip would use one. Like pip, it passes over files for
# another version of Python, as PyTorch has.
$(READY): envs/requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"hilbertian needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --no-compile -r envs/requirements.txt --editable .
	$(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib src || true
	touch $@
