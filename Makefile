# `make help` lists the targets. docs/development.md says more.

VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

LIBRARIES := libuv libcurl jansson yaml-0.1 libxxhash libmicrohttpd
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wno-missing-field-initializers
# Recursive, so that pkg-config runs after the libraries have been installed.
COMPILE_FLAGS = -std=c11 -I. -D_GNU_SOURCE -DTRIMTAB_VERSION='"$(VERSION)"' $(WARNINGS) \
	$(shell pkg-config --cflags $(LIBRARIES)) $(CPPFLAGS)
LINK_FLAGS = $(LDFLAGS) -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES))

# System packages are installed only when one of these is asked for by name. Every other goal says
# what it lacks, and stops.
INSTALLING_GOALS := deps demo up test test-unit test-model test-e2e test-numaflow
NEED_PACKAGES := tests/cluster/install-packages.sh \
	$(if $(filter $(INSTALLING_GOALS),$(MAKECMDGOALS)),,--check)
FOR := build

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

BASE_SOURCES := $(wildcard core/*.c k8s/*.c)
ROLLOUT_SOURCES := $(filter-out rollout/cli/main.c,$(wildcard heal/*.c rollout/*/*.c rollout/*/*/*.c))
BASE := $(BUILD)/libbase.a
ROLLOUT := $(BUILD)/librollout.a

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all schemas deps install uninstall clean help need-build

all: $(BUILD)/trimtab ## Build build/trimtab

schemas: $(BUILD)/trimtab ## Write manifests/schemas anew, and the kustomize fields that follow from them
	for kind in pipeline monovertex isbservice numaflowcontroller; do \
		$< schema $$kind >manifests/schemas/$${kind}rollout_v1alpha1.json || exit; done
	$< schema policy >manifests/schemas/rolloutpolicy_v1alpha1.json
	packaging/kustomize_fields.py manifests/schemas >manifests/examples/kustomize/rollout-fields.yaml

deps: ## Install the packages that the build needs; FOR=packaging, test, fuzz or lint adds theirs
	@$(NEED_PACKAGES) $(FOR)

install: $(BUILD)/trimtab ## Install under DESTDIR and PREFIX
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/trimtab"
	ln -sf trimtab "$(DESTDIR)$(PREFIX)/bin/kubectl-trimtab"
	ln -sf trimtab "$(DESTDIR)$(PREFIX)/bin/kubectl_complete-trimtab"
	find -L LICENSE README.md CHANGELOG.md docs manifests -type f \
		-exec install -D -m 644 {} "$(DESTDIR)$(PREFIX)/share/trimtab/{}" \;

uninstall: ## Undo install
	rm -f "$(DESTDIR)$(PREFIX)/bin/trimtab" "$(DESTDIR)$(PREFIX)/bin/kubectl-trimtab" \
		"$(DESTDIR)$(PREFIX)/bin/kubectl_complete-trimtab"
	rm -rf "$(DESTDIR)$(PREFIX)/share/trimtab"

clean: ## Remove everything that was built or downloaded
	if [ -d build/cluster ]; then $(MAKE) down; fi
	rm -rf build

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile */*.mk tests/*/*.mk | expand -t 16

need-build:
	@$(NEED_PACKAGES) build

$(BUILD)/obj/%.o: %.c Makefile | need-build
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BASE): $(call objects,$(BASE_SOURCES))
$(ROLLOUT): $(call objects,$(ROLLOUT_SOURCES))
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

define link
@mkdir -p $(@D)
@echo "  LD  $@"
@$(CC) $(CFLAGS) $^ $(LINK_FLAGS) $(1) -o $@
endef

$(BUILD)/trimtab: $(call objects,rollout/cli/main.c) $(ROLLOUT) $(BASE)
	$(link)

include packaging/packaging.mk
include tests/tests.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
