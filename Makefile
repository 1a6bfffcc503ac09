PYTHON ?= python3
STACK ?= frank
BIN := .venv/bin
# More than the cores of a small machine, since tests on the engine spend much of their time waiting.
WORKERS ?= 3
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Where Python is told to write no bytecode, each of the many programs would compile it all again.
COMPILE := $(BIN)/python -m compileall -q agent_stack components policies stackctl
PACKAGES := --requirement requirements.txt --requirement requirements-dev.txt --editable .

.PHONY: help setup check test-quick test drill bench up down

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

setup: .venv/.installed ## Install the Python packages into .venv

check: setup ## Run the policies on a stack (STACK=frank), with no cluster
	$(BIN)/stackctl check --stack '$(STACK)'

test-quick: setup ## Run the tests that need no engine
	$(PYTEST) -m "not engine and not slow" --ignore tests/drill

test: setup ## Run the linters and every test but the drill
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@$(BIN)/python -m tests.support.install
	@$(COMPILE)
	$(PYTEST) --ignore tests/drill

bench: setup ## Measure speed and memory against their targets (ONLY=name)
	@$(BIN)/python -m bench $(ONLY)

drill: setup ## Rehearse the tutorial, restores, upgrades and rollbacks on real Paperclip
	@$(BIN)/python -m tests.support.install drill
	@$(COMPILE)
	$(PYTEST) --verbose tests/drill

up: setup ## Run a stack (STACK=frank) in a local sandbox, and print Paperclip's URL
	@$(BIN)/stackctl sandbox start --applications --stack '$(STACK)'
	@echo 'Deploying $(STACK) (under a minute)'
	@settings="$$($(BIN)/stackctl sandbox env)" && eval "$$settings" \
		&& pulumi stack select '$(STACK)' \
		&& pulumi up --yes --policy-pack policies \
		&& kubectl get pods --all-namespaces
	@if url="$$($(BIN)/stackctl sandbox url)"; then printf '%s\n' '' \
		"Paperclip is at $$url" \
		'Sign up there and claim the instance. Nothing here serves the URLs in the outputs above.' \
		"This is Paperclip's npm package, not its container image. Agents that you start there" \
		'run on this machine, as you, with no isolation.'; fi
	@printf '%s\n' '' 'To look around:' \
		'  eval "$$($(BIN)/stackctl sandbox env)"' \
		'  kubectl get pods,pvc,externalsecrets,services --all-namespaces' \
		'`make down` ends every process, and discards the data.'

down: setup ## Stop the sandbox and discard what it holds
	@$(BIN)/stackctl sandbox stop

# uv takes a fraction of pip's time, but does not know of a mirror set in pip's configuration.
.venv/.installed: pyproject.toml requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo 'Python 3.11 or later is needed: name one with PYTHON=...' >&2; exit 2; }
	@echo 'Installing the Python packages into .venv (under a minute)'
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) --constraint requirements-dev.txt uv
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python $(PACKAGES) \
		|| $(PIP) $(PACKAGES)
	@$(COMPILE)
	@touch $@
