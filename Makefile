# Every target does its own set-up. An active QIIME 2 environment is used as it is; with none,
# one is built in .venv. ARGS goes to pytest or the benchmark: make test ARGS="-k npfs".
ACTIVE := $(shell command -v qiime)
BIN := $(if $(ACTIVE),$(shell dirname "$(ACTIVE)"),$(CURDIR)/.venv/bin)
PYTHON := "$(BIN)/python"
export PATH := $(BIN):$(PATH)
ifeq ($(ACTIVE),)
# Tests call the CLI in their own process, and it keeps its list of actions under this prefix.
export CONDA_PREFIX := $(CURDIR)/.venv
endif

.PHONY: demo test test-newest lint validate bench papers peers check-install install environment

demo: install
	scripts/demo demo-output

test: install-test
	-@scripts/get-browsers
	$(PYTHON) -m pytest $(ARGS)

# The Python classes, on libraries newer than QIIME 2's. Delete .venv-newest to get newer ones.
test-newest:
	@test -x .venv-newest/bin/pytest || scripts/newest-env .venv-newest
	.venv-newest/bin/python -m pytest -m "not browser" -W error::DeprecationWarning \
	  -W error::PendingDeprecationWarning -W error::FutureWarning $(ARGS)

lint: install-lint
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

validate: install-test
	$(PYTHON) -m pytest -s validation $(ARGS)

bench: install install-test
	$(PYTHON) -m benchmarks $(ARGS)

papers: install-test
	$(PYTHON) -m papers $(if $(DATA),--data "$(DATA)") $(ARGS)

peers:
	scripts/get-peers .peers

check-install:
	scripts/check-install

# The CLI keeps a list of actions, which goes stale when an editable plugin changes.
install: environment
	@scripts/install-plugin $(PYTHON)
	@"$(BIN)/qiime" dev refresh-cache

install-%: environment
	@scripts/install-plugin $(PYTHON) $*

environment:
	@$(if $(ACTIVE),:,scripts/qiime2-env .venv current)
