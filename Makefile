PYTHON ?= $(shell command -v python3.11 || command -v python3)
# Not called CONDA, which some machines set to a folder.
MAMBA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
BIN := "$(CURDIR)/.venv/bin"
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
REQUIREMENTS := settings.ini setup.py pyproject.toml constraints.txt
# Notebooks then find this environment's kernel and commands before any other.
JUPYTER := PATH="$(CURDIR)/.venv/bin:$$PATH" JUPYTER_PREFER_ENV_PATH=1 jupyter
# Once the site has an address, nbdev links each module to a Markdown copy of its page. The site has none.
EXPORT := $(BIN)/nbdev-export && perl -pi -e 's/^(Docs: \S+\.html)\.md/$$1/' $$(find aebench -name '*.py')

.PHONY: reproduce paper lab test lint fresh notebooks pytest installed export outputs refit bench
.PHONY: docs readme links pages workflows quarto llama

# Every table and figure, from the bundled records. Needs no model, so torch is not installed.
reproduce: .venv/core
	$(BIN)/aebench reproduce

# AEBench's tables in the paper profile, which the site shows. An interrupted run carries on.
STUDIES ?= bundled public
paper: .venv/core
	for study in $(STUDIES); do \
		$(BIN)/aebench reproduce --study $$study --profile paper --only datasets rq1 rq2 rq3 verdicts || exit; \
		[ $$study != bundled ] || $(BIN)/python website/keep_outputs.py || exit; \
	done

# FLAGS="--no-browser" passes flags on.
lab: .venv/dev
	PYTHONPATH="$(CURDIR)" $(JUPYTER) lab --LabApp.default_url=/lab/tree/nbs/index.ipynb \
		--ContentsManager.pre_save_hook=website.jupyter_lab.before_saving $(FLAGS)

## Checks

test: lint fresh notebooks pytest

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy website
	$(BIN)/lint-imports

# Fails if the package is not what the notebooks export.
fresh: .venv/dev
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R nbs pyproject.toml "$$copy" && \
	(cd "$$copy" && $(EXPORT)) && diff -r -x __pycache__ -x py.typed "$$copy/aebench" aebench || \
	{ echo "The package is stale: run 'make export'." >&2; exit 1; }

# The library's notebooks. pytest runs the others, and compares their results with the committed ones.
notebooks: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/nbdev-test nbs/api

# The tests of --base-url start a llama.cpp server, and are skipped without conda to install it.
pytest: .venv/dev $(if $(MAMBA),.tools/llama/ready)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Installs a wheel, an sdist and a git URL, each in a new environment. ONLY=wheel tries one.
installed: .venv/dev
	$(BIN)/pytest tests/built/test_installed.py -k "$(ONLY)"

workflows: .tools/actionlint/ready
	.tools/actionlint/bin/actionlint

## After an edit

export: .venv/dev
	$(BIN)/ruff format
	$(EXPORT)

# Runs notebooks in a real kernel, and stores the outputs that the site shows. ONLY=PATH runs some.
# AEBench's paper notebooks get theirs from `make paper`.
NOTEBOOKS = find $(or $(ONLY),nbs) -name '*.ipynb' -not -path '*/.*' -not -path '*/papers/aebench/*' | sort
outputs: .venv/dev
	$(NOTEBOOKS) | OMP_NUM_THREADS=1 HF_HUB_DISABLE_PROGRESS_BARS=1 xargs -P 2 -n 5 env $(JUPYTER) execute --inplace
	$(NOTEBOOKS) | xargs $(BIN)/nbstripout --keep-output --keep-id \
		--drop-output-type stream:stderr --extra-keys metadata.language_info

# Fits the coefficients that ship in data/, and scores them, on the public study.
refit: .venv/core
	$(BIN)/aebench reproduce --study public --only beyond holdout
	cp figures/public/extensions/beyond_rules.json data/accuracy_rules.json
	cp figures/public/extensions/holdout_prior.json data/unseen_prior.json

# Side by side with other tools, for about an hour. ONLY="estimate unseen" runs some of it.
# ONLY=scale installs no other tool.
PEERS = $(if $(filter-out scale,$(or $(ONLY),all)),llama r ppi nannyml lm-eval)
bench: .venv/dev $(foreach tool,$(PEERS),.tools/$(tool)/ready)
	$(BIN)/python benchmarks/run.py $(ONLY)

## The site

WITH_QUARTO := PYTHONPATH="$(CURDIR)" $(if $(MAMBA),"$(MAMBA)" run --prefix "$(CURDIR)/.tools/quarto")

# Writes the site to _docs/, from the outputs that the notebooks hold. It runs none of them.
docs: readme
	$(WITH_QUARTO) $(BIN)/nbdev-docs
	$(BIN)/python website/search.py
	cp -R figures LICENSE CITATION.cff _docs

# These two files lie above nbs/, so their links to notebooks gain that folder.
readme: .venv/docs quarto
	rm -rf _proc index_files
	$(WITH_QUARTO) $(BIN)/nbdev-readme
	$(WITH_QUARTO) $(BIN)/nbdev-contributing
	perl -pi -e 's{\]\((?:\./)?([\w/]+\.ipynb)}{](nbs/$$1}g; s/data-fig-alt=/alt=/' README.md CONTRIBUTING.md

# After `make docs`: every internal link and anchor; and every page, in Chromium.
links: .tools/lychee/ready
	.tools/lychee/bin/lychee --offline --include-fragments --no-progress --root-dir "$(CURDIR)/_docs" \
		--index-files index.html '_docs/**/*.html' README.md CONTRIBUTING.md data/README.md

pages: .venv/dev
	$(BIN)/pytest tests/built/test_site.py

quarto: $(if $(MAMBA),.tools/quarto/ready)
	@test -n "$(MAMBA)" || command -v quarto >/dev/null || { echo "The site needs Quarto. Install it from" \
		"https://quarto.org/docs/get-started/, or install micromamba or conda, and make will fetch it." >&2; exit 1; }

## Environments

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "aebench needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/core: $(REQUIREMENTS) | .venv/bin/python
	$(INSTALL) .
	@touch $@

.venv/docs: $(REQUIREMENTS) | .venv/bin/python
	$(INSTALL) '.[docs]'
	@touch .venv/core $@

.venv/dev: $(REQUIREMENTS) | .venv/bin/python
	$(INSTALL) '.[models,api,ray,dev]'
	@touch .venv/core .venv/docs $@

# Other people's programs, each in an environment of its own under .tools/.
conda_create = @test -n "$(MAMBA)" || { echo "$(1) comes from conda-forge: install micromamba or conda." >&2; exit 1; }; \
	"$(MAMBA)" create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge $(1) && touch $@
pip_create = $(PYTHON) -m venv $(@D) && $(@D)/bin/python -m pip install --quiet $(1) && touch $@

llama: .tools/llama/ready

.tools/llama/ready:
	$(call conda_create,'llama.cpp=*=cpu*')

.tools/quarto/ready:
	$(call conda_create,quarto=1.9)

.tools/actionlint/ready:
	$(call conda_create,actionlint)

.tools/lychee/ready:
	$(call conda_create,lychee=0.23)

.tools/r/ready:
	$(call conda_create,r-inext r-preseqr)

.tools/ppi/ready:
	$(call pip_create,ppi-python==0.2.3)

.tools/nannyml/ready:
	$(call pip_create,nannyml==0.13.1 statsmodels)

.tools/lm-eval/ready:
	$(call pip_create,--constraint constraints.txt 'lm-eval[hf]==0.4.13')
