# Tests, linters and the local cluster. Included by the Makefile.

SANITIZED := build/asan
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all \
	-DPOOL_SPARE_BYTES=0
VENV := build/venv
FUNCTIONS_VENV := build/venv-functions
PYTHON := $(VENV)/bin/python
SUBMAKE = $(MAKE) --no-print-directory -j$(JOBS)

SIM := $(BUILD)/libsim.a
UNIT_TESTS := $(patsubst tests/unit/%.c,%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
FUZZ_TARGETS := $(notdir $(wildcard tests/fuzz/corpus/*))
FUZZED = $(call objects,tests/fuzz/fuzz.c) $(ROLLOUT) $(BASE)
FUZZ_SECONDS ?= 600

C_FILES := $(wildcard $(addsuffix /*.[ch],core k8s heal rollout/* rollout/*/* tests/* tests/model/*))
SHELL_FILES := .ci/run $(wildcard packaging/*.sh tests/*/*.sh)

include tests/story/story.mk
include tests/argocd/argocd.mk

.PHONY: demo up down test test-unit test-stories test-model test-oracle soak bench test-e2e test-numaflow lint format need-test need-cluster \
	need-promtool need-helm need-lint programs test-programs sanitized fuzz

demo up: need-cluster
	@$(SUBMAKE) programs
	@$(PYTHON) -m tests.cluster $@
demo: ## Tell Trimtab's story on a local control plane
up: ## Start that cluster to play with
down: $(VENV)/ready ## Stop it
	@$(PYTHON) -m tests.cluster down

test: ## Run all tests, under ASan and UBSan
	@$(MAKE) --no-print-directory -j1 test-unit test-stories test-model test-e2e

test-unit: sanitized ## Only the unit tests
	@set -e; for test in $(UNIT_TESTS); do $(SANITIZED)/unit/$$test; done
	@set -e; for it in $(FUZZ_TARGETS); do $(SANITIZED)/replay/$$it tests/fuzz/corpus/$$it/*; done

test-stories: sanitized ## Only the stories
	@$(call run_stories,$(SANITIZED)/stories)

fuzz: ## Run libFuzzer on each parser for FUZZ_SECONDS; FUZZ_TARGETS picks among them
	@$(NEED_PACKAGES) fuzz
	@$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(addprefix $(BUILD)/fuzz/fuzzers/,$(FUZZ_TARGETS))
	@printf '%s\n' $(FUZZ_TARGETS) | xargs -P$(JOBS) -n1 tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS)

test-model: sanitized ## Only the model test
	@$(SUBMAKE) $(BUILD)/model
	@printf '%s\n' '$(BUILD)/model --count 500' '$(SANITIZED)/model --seed 501 --count 50' | \
		xargs -P$(JOBS) -I{} sh -c {}

test-oracle: need-build ## Check that the model test catches seeded bugs
	python3 -m tests.model.seeded_bugs

# In batches of 500, which is enough for each to check its own coverage.
FIRST_SEED ?= 1
soak: need-build ## The model test on 100,000 seeds, from FIRST_SEED on
	@$(SUBMAKE) $(BUILD)/model
	@seq $(FIRST_SEED) 500 $$(($(FIRST_SEED) + 99999)) | \
		xargs -P$(JOBS) -I{} $(BUILD)/model --seed {} --count 500

# The tests of the packages skip on a system without dpkg.
test-e2e: sanitized need-cluster need-promtool need-helm ## Only the end-to-end tests; PYTEST_ARGS picks among them
	@$(if $(shell command -v dpkg),$(NEED_PACKAGES) packaging)
	TRIMTAB_BUILD=$(SANITIZED) $(PYTHON) -m pytest tests/e2e -n 3 --dist worksteal $(PYTEST_ARGS)

test-numaflow: sanitized need-cluster ## Test against the real Numaflow: see docs/real-pods.md
	@$(if $(NUMAFLOW_RS_BIN),$(SUBMAKE) $(FUNCTIONS_VENV)/ready)
	TRIMTAB_BUILD=$(SANITIZED) tests/numaflow/isolate.sh $(PYTHON) -m pytest tests/numaflow $(PYTEST_ARGS)

# Numaflow's SDK, for the user's containers on real pods.
$(FUNCTIONS_VENV)/ready: tests/numaflow/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

bench: need-cluster ## Measure; NUMAPLANE_BIN adds Numaplane, BENCH_ARGS=--help says more
	@$(SUBMAKE) programs $(BUILD)/bare-client
	@$(if $(NUMAFLOW_RS_BIN),$(SUBMAKE) $(FUNCTIONS_VENV)/ready)
	@NUMAPLANE_BIN='$(NUMAPLANE_BIN)' TRIMTAB_BUILD=$(BUILD) \
		$(if $(NUMAPLANE_BIN)$(NUMAFLOW_RS_BIN),tests/numaflow/isolate.sh) $(PYTHON) -m tests.bench $(BENCH_ARGS)

.PHONY: picture
picture: need-cluster ## Take docs/status.svg afresh, from a run on a local control plane
	@$(SUBMAKE) programs
	@TRIMTAB_BUILD=$(BUILD) $(PYTHON) -m tests.picture

lint: need-lint $(VENV)/lint-ready ## Run the linters and the type checks
	clang-format --dry-run --Werror $(C_FILES)
	tests/lint/includes.sh
	$(SUBMAKE) BUILD=build/strict CFLAGS='-O2 -Werror' programs
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P$(JOBS) -I{} \
		clang-tidy --quiet {} -- $(COMPILE_FLAGS) -fno-caret-diagnostics
	shellcheck $(SHELL_FILES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

format: need-lint $(VENV)/lint-ready ## Format the C and the Python
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format

need-test:
	@$(NEED_PACKAGES) test

need-cluster: need-test $(VENV)/ready
	@tests/cluster/install-control-plane.sh build/tools

need-promtool: need-test
	@tests/cluster/install-promtool.sh build/tools

need-helm:
	@tests/cluster/install-helm.sh build/tools

need-lint:
	@$(NEED_PACKAGES) lint

$(VENV)/ready: tests/requirements.txt | need-test
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(VENV)/lint-ready: tests/requirements-lint.txt $(VENV)/ready
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

programs: $(BUILD)/trimtab $(BUILD)/numaflow-sim
	@:
test-programs: programs $(BUILD)/model $(BUILD)/stories $(addprefix $(BUILD)/unit/,$(UNIT_TESTS)) \
	$(addprefix $(BUILD)/replay/,$(FUZZ_TARGETS))
	@:
sanitized: need-test
	@$(SUBMAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' test-programs

$(SIM): $(call objects,$(filter-out tests/sim/main.c,$(wildcard tests/sim/*.c)))

$(BUILD)/numaflow-sim: $(call objects,tests/sim/main.c) $(SIM) $(BASE)
	$(link)

$(BUILD)/bare-client: $(call objects,tests/bench/bare.c) $(BASE)
	$(link)

$(BUILD)/model: $(call objects,$(wildcard tests/model/*.c tests/model/*/*.c)) $(SIM) $(ROLLOUT) $(BASE)
	$(link)

$(BUILD)/unit/%: $(call objects,tests/unit/%.c $(UNIT_SUPPORT)) $(SIM) $(ROLLOUT) $(BASE)
	$(call link,-lcmocka)

$(BUILD)/fuzzers/%: $(call objects,tests/fuzz/fuzz_%.c) $(FUZZED)
	$(call link,-fsanitize=fuzzer)

$(BUILD)/replay/%: $(call objects,tests/fuzz/fuzz_%.c tests/fuzz/replay.c) $(FUZZED)
	$(link)
