# The tests under the real ArgoCD. They need its binary, so they are no part of `make test`.

.PHONY: test-argocd

test-argocd: need-cluster ## Test under the real ArgoCD: see docs/argocd.md
	@$(SUBMAKE) programs
	TRIMTAB_BUILD=$(BUILD) tests/numaflow/isolate.sh $(PYTHON) -m pytest tests/argocd \
		-n 3 --dist worksteal $(PYTEST_ARGS)
