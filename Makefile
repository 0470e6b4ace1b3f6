PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

.DELETE_ON_ERROR:
.PHONY: bench bench-gpu demo env release test test-deploy test-full test-gpu

# The demo's models are too small to keep the cores busy, so two run at once, each with a thread for every core.
demo: CORES = $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
demo: env
	OMP_WAIT_POLICY=passive $(BIN)/nlilab run --cores $$((2 * $(CORES))) --max-threads $(CORES) --resources gpu=2

# TORCH_BUILD=cu126 takes another build of torch: see docs/cluster.md.
env: .venv/installed$(TORCH_BUILD) config/schema.json

# torch goes first, at the tested version; pyproject.toml gives the range that the code supports.
.venv/installed$(TORCH_BUILD): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("nlilab needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0$(if $(TORCH_BUILD),+$(TORCH_BUILD) --extra-index-url https://download.pytorch.org/whl/$(TORCH_BUILD))
	$(BIN)/pip install --quiet --editable '.[dev]'
	rm -f .venv/installed*
	touch .venv/installed $@

# For an editor that checks a config as it is typed.
config/schema.json: src/nlilab/wiring/schema.py $(wildcard src/nlilab/options/*.py src/nlilab/*/options.py) .venv/installed$(TORCH_BUILD)
	$(BIN)/nlilab reference --schema > $@

# Makes the present code count as released, if it gives the stored project's numbers: see docs/extending.md.
release: env
	PYTHONPATH=benchmarks $(BIN)/python tests/release_gate.py $(REVIEWED)

# The linters, and the tests that are not marked `full`: see docs/layout.md.
test: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/snakemake --lint
	$(PYTEST) -m 'not full'

# All of `make test`, and then the slow tests.
test-full: test
	$(PYTEST) -m full

test-deploy: env
	sh tests/deploy/install.sh
	PATH="$(CURDIR)/.venv/conda/condabin:$$PATH" $(BIN)/pytest --override-ini addopts=-ra --verbose tests/deploy

bench: env
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/run.py

# These two need only torch and transformers: without a .venv, they use the Python on the path.
test-gpu:
	PYTHONPATH=src:tests $(PYTHON) -m unittest discover --verbose --start-directory tests/gpu

bench-gpu:
	PYTHONPATH=src $(PYTHON) benchmarks/gpu.py
