PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

WHISPERX_PINS := features/tenuto_features/speech/requirements.txt

.PHONY: install demo test test-audio lint lock

install: $(INSTALLED)

demo: $(INSTALLED)
	exec $(BIN)/tenuto demo

test: $(INSTALLED)
	$(BIN)/pytest --ignore tests/audio

# On real WhisperX, whose environment takes 7 GB.
test-audio: $(INSTALLED)
	$(BIN)/pytest tests/audio

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins every dependency, for every platform. Existing pins stay where they still fit.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command 'make lock' --output-file constraints.txt pyproject.toml
	echo 'whisperx==3.8.6' | $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --output-file $(WHISPERX_PINS) -

# The YAML files are copied in, as the templates of `tenuto init` and the named sweeps.
$(INSTALLED): pyproject.toml constraints.txt dvc.yaml params.yaml $(wildcard training/sweeps/*.yaml)
	@$(PYTHON) -c 'import sys; sys.exit("Tenuto needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
