# Syncs the directory app/ beside this file, once both are in a repository of yours.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hello
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example.com/you/pipelines.git
    targetRevision: main
    path: argocd/app
  destination:
    server: https://kubernetes.default.svc
    namespace: hello
  syncPolicy:
    automated:
      prune: true
      # With this, ArgoCD would undo its own pause button wherever Git sets desiredPhase.
      selfHeal: false
    retry:
      limit: 5
      refresh: true # so that a commit that mends a failed sync need not wait; from ArgoCD 3.2
    syncOptions:
    - CreateNamespace=true
