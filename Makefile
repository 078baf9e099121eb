# Every target sets up what it needs: .venv here, and the simulators in the user's cache.
#
#   make sim [SIM=icarus|verilator] [TEST=name|list] [SEED=n] [WAVES=1]
#   make test | bitstream | lint | format | generate | figures | clean

PYTHON ?= python3
# Plain assignments, so that only make's command line sets these and the shell's variables do not.
SIM = verilator
TEST =
SEED = 1
WAVES =

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint pins.txt

.PHONY: sim test bitstream lint format generate figures clean

sim: .venv/.bench
	@$(BIN)/python -m qloom_tb --sim '$(SIM)' --seed '$(SEED)' \
		$(if $(TEST),--test '$(TEST)') $(if $(filter-out 0,$(WAVES)),--waves)

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

bitstream: .venv/.bench
	$(BIN)/qloom bitstream --out build/ulx3s --force

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m qloom.hw.lint

format: .venv/.dev
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

generate: .venv/.dev
	$(BIN)/python -m qloom.hw.generate

figures: .venv/.dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/learning.py
	$(BIN)/python benchmarks/files.py
	$(BIN)/python benchmarks/hardware.py
	$(BIN)/python benchmarks/networks.py
	$(BIN)/python benchmarks/policies.py

clean:
	rm -rf build

.venv/.bench: pyproject.toml pins.txt
	@$(PYTHON) -c 'import sys; sys.exit("qloom needs Python 3.11 or later; set PYTHON" if sys.version_info < (3, 11) else 0)'
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(PIP) --editable '.[bench]'
	@touch $@

.venv/.dev: .venv/.bench
	@$(PIP) --editable '.[bench,deep,dev]'
	@touch $@
