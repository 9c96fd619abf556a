"""Trimtab and the Numaflow simulator under the real ArgoCD. See docs/argocd.md."""
