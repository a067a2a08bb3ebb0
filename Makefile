PYTHON ?= python3
BIN := .venv/bin
TORCH := torch==2.13.0

SYSTEM_PACKAGES := python3-venv libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fontconfig \
	fonts-nanum fonts-unfonts-core fonts-noto-cjk fonts-liberation fonts-dejavu-core fonts-symbola
OPTIONAL_PACKAGES := poppler-utils tesseract-ocr tesseract-ocr-kor
TRAINING_FONTS := fonts-nanum-extra fonts-unfonts-extra fonts-baekmuk fonts-lexi-gulim fonts-lexi-saebom

.PHONY: install setup system-packages optional-packages training-fonts demo test lint bench lock weights

# What the default path needs.
install: .venv/base

# That, the extras and the tools for development.
setup: .venv/installed

demo: install
	$(BIN)/hwpgt run samples -o out/demo

test: setup
	$(BIN)/pytest -n auto --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# CORPUS names folders of real documents to compare on; without it, generated ones stand in.
bench: setup
	$(BIN)/python -m benchmarks.speed $(CORPUS) $(BENCH_OPTIONS)

# Trains the shipped models from nothing, on the documents and PDFs in the folder CORPUS. After an
# interruption, it goes on where it stopped.
weights: install training-fonts
	$(if $(CORPUS),,$(error Name a folder of documents: make weights CORPUS=FOLDER))
	$(BIN)/hwpgt build "$(CORPUS)" -o out/training --empty-page-share 0.2
	[ -e out/glyphs.parquet ] || $(BIN)/hwpgt train glyphs "$(CORPUS)" -o out/glyphs.parquet
	$(BIN)/hwpgt train parser out/training -o out/parser --recipe recipes/parser.toml --glyphs out/glyphs.parquet
	$(BIN)/hwpgt train bros out/training -o out/bros --recipe recipes/bros.toml
	cp out/parser/parser.safetensors hwpgt/parsers/neural/
	cp out/bros/bros.safetensors hwpgt/extraction/bros/

# Pins what .venv now holds. torch is pinned above, since its build depends on the machine.
lock: setup
	$(BIN)/pip freeze --exclude-editable --exclude torch > constraints.txt

system-packages: PACKAGES = $(SYSTEM_PACKAGES)
optional-packages: PACKAGES = $(OPTIONAL_PACKAGES) $(MORE_PACKAGES)
training-fonts: PACKAGES = $(TRAINING_FONTS)
# apt runs one at a time, also under -j.
optional-packages training-fonts: | system-packages
system-packages optional-packages training-fonts:
	@if command -v dpkg-query >/dev/null; then \
	    missing=$$(for package in $(PACKAGES); do \
	        dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; \
	    done); \
	    if [ -n "$$missing" ]; then \
	        [ "$$(id -u)" = 0 ] || sudo=sudo; \
	        $$sudo apt-get update -q && $$sudo env DEBIAN_FRONTEND=noninteractive \
	            apt-get install -y -q --no-install-recommends $$missing; \
	    fi; \
	else echo "This is not Debian or Ubuntu: docs/install.md lists the system packages."; fi

# With no GPU, torch's CPU build saves several GB. pip takes it if its own settings offer it, and
# uv knows where PyTorch publishes it.
.venv/base: pyproject.toml constraints.txt | system-packages
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("hwpgt needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt 'pip>=25.1' uv
	if [ "$$(uname)" != Linux ] || nvidia-smi >/dev/null 2>&1; then $(BIN)/pip install -q $(TORCH); \
	else $(BIN)/pip install -q -c constraints.txt $(TORCH)+cpu 2>/dev/null || \
	    $(BIN)/uv pip install -q --python $(BIN)/python -c constraints.txt --torch-backend cpu $(TORCH); fi
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

# These two come without their dependencies, which hold a second OpenCV and an older typer.
.venv/installed: .venv/base | optional-packages
	$(BIN)/pip install -q -c constraints.txt -e '.[cluster,img2table,pandas,poppler,transformers]' --group dev
	$(BIN)/pip install -q -c constraints.txt --no-deps img2table docling-core
	touch $@
