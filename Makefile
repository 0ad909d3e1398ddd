# Every target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
NPM := npm install --no-package-lock --no-audit --no-fund --prefix
NEWEST := $(CURDIR)/tests/javascript/newest
NODE_BIN := tests/javascript/node_modules/.bin
BIOME := $(NODE_BIN)/biome check --config-path tests/javascript --error-on-warnings app/flakeboard/probe/javascript
QUICK := tests/analysis tests/domain tests/junit --ignore tests/analysis/test_incremental.py
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo serve test quick bench accuracy lint format javascript check-action check-wheel cli-reference constraints

demo: .venv/has-app ## Serve a simulated project from a throw-away database
	@$(BIN)/flakeboard demo $(ARGS)

serve: .venv/has-app ## Serve your own data
	@$(BIN)/flakeboard serve $(ARGS)

test: .venv/has-dev ## Run the tests; ARGS goes to pytest
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile --maxprocesses 6 -q $(ARGS)

quick: .venv/has-dev ## Run the tests of the rules and the report reader, in under a minute
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile --maxprocesses 6 -q -k "not postgres" $(QUICK) $(ARGS)

bench: .venv/has-dev ## Measure a server on simulated projects; ARGS chooses scenarios and databases
	@$(BIN)/python -m benchmarks.scale $(ARGS)

accuracy: .venv/has-app ## Score verdicts and rates on simulated teams; ARGS may name a folder of real histories
	@$(BIN)/python -m benchmarks.accuracy $(ARGS)

lint: .venv/has-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
ifneq ($(wildcard $(NODE_BIN)/tsc)$(TESTS_MUST_NOT_SKIP),)
	$(BIOME)
	$(NODE_BIN)/tsc --project tests/javascript
else
	@echo "NOT CHECKED: the JavaScript probe. Install Node, and run: make javascript"
endif

format: .venv/has-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(if $(wildcard $(NODE_BIN)/biome),$(BIOME) --write)

javascript: ## Install the runners and linters that the JavaScript probe is checked with; needs npm and micromamba
	$(NPM) tests/javascript
	test -x $(NEWEST)/.node/bin/node || micromamba create --quiet --yes --prefix $(NEWEST)/.node --channel conda-forge nodejs=24
	PATH="$(NEWEST)/.node/bin:$$PATH" $(NPM) $(NEWEST)

check-action: .venv/has-dev .venv/actionlint ## Lint action.yml and the manual's workflows; needs micromamba
	PATH="$(CURDIR)/.venv/actionlint/bin:$$PATH" $(BIN)/python .ci/check_action.py

.venv/actionlint: | $(BIN)/python
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge actionlint shellcheck

check-wheel: .venv/has-dev ## Build the wheel, install it elsewhere and use it
	$(BIN)/python .ci/check_wheel.py

cli-reference: .venv/has-dev ## Write docs/cli.md from the commands' help
	WRITE_CLI_REFERENCE=1 $(BIN)/python -m pytest -q tests/docs -k command_reference

constraints: .venv/has-dev ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flakeboard needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/has-app: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Flakeboard into .venv ..."
	@$(PIP) --editable .
	@touch $@

.venv/has-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Flakeboard and its test tools into .venv ..."
	@$(PIP) --editable '.[dev]'
	@touch $@ .venv/has-app
