# The image and the packages. Included by the Makefile; docs/install.md says more.

IMAGE ?= localhost/trimtab:$(VERSION)
CONTAINER_ENGINE ?= $(if $(shell command -v docker),docker,podman)
DIST := $(BUILD)/dist

.PHONY: image rootfs dist source-archive deb need-packaging

image: ## Build the container image IMAGE, with Docker or Podman
	$(CONTAINER_ENGINE) build --tag "$(IMAGE)" .

rootfs: need-packaging $(BUILD)/trimtab ## Stage the image's files in build/rootfs
	rm -rf $(BUILD)/rootfs
	packaging/stage-rootfs.sh $(BUILD)/trimtab $(BUILD)/rootfs

dist: source-archive deb ## Build a source archive and a .deb in build/dist

source-archive:
	@git diff --quiet HEAD || echo "The source archive leaves out what is not committed." >&2
	@mkdir -p $(DIST)
	git archive --prefix=trimtab-$(VERSION)/ --output=$(DIST)/trimtab-$(VERSION).tar.gz HEAD

deb: need-packaging $(BUILD)/trimtab ## Only the .deb, which needs no Git history
	rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb PREFIX=/usr
	packaging/build-deb.sh $(BUILD)/deb $(VERSION) $(DIST)

need-packaging:
	@$(NEED_PACKAGES) packaging
