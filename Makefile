PYTHON ?= $(shell command -v python3.11 || command -v python3)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
BIN := "$(CURDIR)/.venv/bin"
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
REQUIREMENTS := settings.ini setup.py pyproject.toml constraints.txt

.PHONY: reproduce test lint fresh notebooks pytest export refit llama bench

# Every table and figure, from the bundled records. Needs no model, so torch is not installed.
reproduce: .venv/core
	$(BIN)/aebench reproduce

test: lint fresh notebooks pytest

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Fails if the package is not what the notebooks export.
fresh: .venv/dev
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R nbs pyproject.toml "$$copy" && \
	(cd "$$copy" && $(BIN)/nbdev-export) && diff -r -x __pycache__ "$$copy/aebench" aebench || \
	{ echo "The package is stale: run 'make export'." >&2; exit 1; }

# The library notebooks and the guides. pytest runs the paper notebooks, through papermill.
notebooks: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/nbdev-test

# The tests of --base-url start a llama.cpp server, and are skipped without conda to install it.
pytest: .venv/dev $(if $(CONDA),.tools/llama/ready)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Fits the coefficients that ship in data/, and scores them, on the public study.
refit: .venv/core
	$(BIN)/aebench reproduce --study public --only beyond holdout
	cp figures/public/beyond_rules.json data/accuracy_rules.json
	cp figures/public/holdout_prior.json data/unseen_prior.json

# Side by side with other tools, for about half an hour. ONLY="estimate unseen" runs some of it.
bench: .venv/dev $(foreach tool,llama r ppi nannyml lm-eval,.tools/$(tool)/ready)
	$(BIN)/python benchmarks/run.py $(ONLY)

# After editing a notebook.
export: .venv/dev
	$(BIN)/ruff format
	$(BIN)/nbdev-export

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "aebench needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/core: $(REQUIREMENTS) | .venv/bin/python
	$(INSTALL) .
	@touch $@

.venv/dev: $(REQUIREMENTS) | .venv/bin/python
	$(INSTALL) '.[models,api,ray,dev]'
	@touch .venv/core $@

# Other people's programs, each in an environment of its own under .tools/.
conda_create = @test -n "$(CONDA)" || { echo "$(1) comes from conda-forge: install micromamba or conda." >&2; exit 1; }; \
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge $(1) && touch $@
pip_create = $(PYTHON) -m venv $(@D) && $(@D)/bin/python -m pip install --quiet $(1) && touch $@

llama: .tools/llama/ready

.tools/llama/ready:
	$(call conda_create,'llama.cpp=*=cpu*')

.tools/quarto/ready:
	$(call conda_create,quarto)

.tools/r/ready:
	$(call conda_create,r-inext r-preseqr)

.tools/ppi/ready:
	$(call pip_create,ppi-python==0.2.3)

.tools/nannyml/ready:
	$(call pip_create,nannyml==0.13.1 statsmodels)

.tools/lm-eval/ready:
	$(call pip_create,--constraint constraints.txt 'lm-eval[hf]==0.4.13')
