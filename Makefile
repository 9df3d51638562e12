PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALLED := .venv/installed

PARALLEL ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder
TOOLS := .venv/tools
# A network with nothing but loopback.
ISOLATED := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - env HF_HUB_OFFLINE=1
TEST_FOLDERS := $(sort $(dir $(wildcard tests/*/test_*.py)))
LEDGER_TESTS := tests/core/test_ledger.py tests/console/test_cases.py tests/serving \
	$(addprefix tests/services/test_,labels.py metrics.py monitor.py retraining.py scheduler.py)

WHISPERX_PINS := features/tenuto_features/speech/requirements.txt

.PHONY: install demo test test-audio test-cluster tools lint lock

install: $(INSTALLED)

demo: $(INSTALLED)
	exec $(BIN)/tenuto demo

# The slowest go first. Those under load run alone, since they measure what the machine can take.
test: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) tests/sdk $(filter-out $(addprefix tests/,sdk/ audio/ cluster/ endurance/),$(TEST_FOLDERS))
	$(BIN)/pytest tests/endurance

# On real WhisperX, whose environment takes 7 GB.
test-audio: $(INSTALLED)
	$(BIN)/pytest tests/audio

# On real PostgreSQL, S3 and two Ray nodes. It needs Debian's postgresql, nginx-light and iproute2, and micromamba.
# The first run of pytest also fetches the encoder, while there is a network.
test-cluster: tools
	$(BIN)/pytest $(PARALLEL) --postgresql $(LEDGER_TESTS)
	$(ISOLATED) $(BIN)/pytest tests/cluster

tools: $(INSTALLED)
	test -x $(TOOLS)/bin/weed || micromamba create --yes --quiet --prefix $(abspath $(TOOLS)) --channel conda-forge \
		actionlint docker-compose etcd kubernetes-client kubernetes-server seaweedfs trivy

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins every dependency, for every platform. Existing pins stay where they still fit.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --extra dev --no-annotate \
		--custom-compile-command 'make lock' --output-file constraints.txt pyproject.toml
	echo 'whisperx==3.8.6' | $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --output-file $(WHISPERX_PINS) -

# The YAML files are copied in, as the templates of `tenuto init` and the named sweeps.
$(INSTALLED): .python-version pyproject.toml constraints.txt dvc.yaml params.yaml $(wildcard training/sweeps/*.yaml)
	@command -v $(PYTHON) >/dev/null || { echo "Tenuto needs $(PYTHON): install it, or give its path as PYTHON"; exit 1; }
	test -x $(BIN)/python$(PYTHON_VERSION) || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
