PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Under root, Cyrus runs as `nobody`, who must be able to read this.
CYRUS ?= /var/tmp/mailpane-cyrus-$(shell id -u)
QUICK := tests/ingest tests/index/search tests/index/triage tests/api/tools/change \
	tests/api/tools/read tests/releases tests/test_docs.py

.PHONY: demo test quick test-cyrus lint bench faults check-outside check-infra docs constraints programs

demo: $(INSTALLED)
	$(BIN)/mailpane demo $(ARGS)

test: $(INSTALLED) programs
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

# Parsing, sync, search, ranking, and the tools that read and change mail.
quick: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --dist worksteal -k 'not postgres and not imap' $(QUICK) $(ARGS)

# The provider contract on a second IMAP server. It needs Debian 12's apt, and installs nothing.
test-cyrus: $(INSTALLED)
	bash infra/unpack-cyrus.sh $(CYRUS)
	MAILPANE_TEST_CYRUS=$(CYRUS) $(BIN)/python -m pytest tests/ingest/imap -k cyrus $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ARGS names some, such as ARGS="reads nodes". docs/internals/performance.md lists them.
bench: $(INSTALLED) programs
	$(BIN)/python -m benchmarks $(ARGS)

# The long fault run on three nodes, damage to every block of an inbox's files, and long IMAP runs.
faults: $(INSTALLED) programs
	MAILPANE_FAULT_ROUNDS=$${MAILPANE_FAULT_ROUNDS:-20} $(BIN)/python -m pytest -s tests/cluster/test_fault_run.py
	MAILPANE_DAMAGE_STRIDE=1 $(BIN)/python -m pytest -n auto tests/index/store/test_damage.py
	MAILPANE_IMAP_ROUNDS=10 $(BIN)/python -m pytest -n auto tests/ingest/imap -k 'kill or random'

# Outside checkers; they need Node 22.19. ARGS names some: conformance inspector emulator schemathesis.
check-outside: $(INSTALLED)
	bash infra/checkers/run.sh $(ARGS)

check-infra: $(INSTALLED)
	bash infra/check.sh

# Rewrites the generated pages in docs/reference.
docs: $(INSTALLED)
	$(BIN)/python -m mailpane.reference docs/reference

# Pins what pyproject.toml needs, on every platform. ARGS=--upgrade also moves existing pins.
constraints: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" -o constraints.txt $(ARGS)

programs:
	@bash infra/install-test-programs.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Mailpane needs Python 3.11 or newer. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@
