# Every target sets up .venv for itself. It needs only Python 3.14 or later, and make.
# The version in .python-version is used where it is installed, or else python3.
PINNED := python$(shell cat .python-version)
PYTHON ?= $(shell $(PINNED) -c "" 2>/dev/null && echo $(PINNED) || echo python3)
BIN := .venv/bin
# Further arguments for `hdpower run`, as in: make figure1 ARGS="--set trials=200"
ARGS ?=

figure1 := gauss_mean
figure2 := laplace_mean
figure3 := gauss_dependence
figure4 := gauss_variance
figure5 := mmd_gauss_mean
figure6 := mmd_laplace_mean
figure7 := mmd_gauss_variance
figure8 := mmd_approximations
figure9 := biased_mmd
FIGURES := $(addprefix figure,1 2 3 4 5 6 7 8 9)
fair := fair_unfair oracle root_d
compare := compare

.PHONY: figures $(FIGURES) fair compare sample-size results test test-slow lint bench missing

define draw
	$(BIN)/hdpower run $(patsubst %,configs/%.yaml,$(1)) $(ARGS)
	@stale=$$($(MAKE) -s --no-print-directory $(patsubst %,results/%/.store/drawn,$(1))) && \
		if [ -n "$$stale" ]; then $(BIN)/hdpower plot $$stale && \
		for each in $$stale; do mkdir -p $$each/.store && touch $$each/.store/drawn; done; fi
endef

figures: .venv/installed
	$(call draw,$(foreach figure,$(FIGURES),$($(figure))))

$(FIGURES) fair compare: .venv/installed
	$(call draw,$($@))

# A figure is drawn again only if it is missing, or its table or the drawing code has changed.
# This rule only names such folders, so that one command draws them all and loads matplotlib once.
.SECONDEXPANSION:
results/%/.store/drawn: $$(wildcard results/$$*/*.csv results/$$*/*.json hdpower/report/*.py) \
		$$(if $$(word 2,$$(wildcard results/$$*/*.png results/$$*/*.pdf)),,missing)
	echo results/$*

sample-size: .venv/installed
	$(BIN)/hdpower solve configs/sample_size.yaml --for n $(ARGS)
	$(BIN)/hdpower plot results/sample_size

results: figures fair compare sample-size

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@ .venv/installed
