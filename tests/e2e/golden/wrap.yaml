apiVersion: numaplane.numaproj.io/v1alpha1
kind: ISBServiceRollout
metadata:
  name: plain
  annotations:
    numaplane.numaproj.io/adopt: plain
spec:
  interStepBufferService:
    spec:
      jetstream:
        version: 2.10.3
---
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: plain
  namespace: shop
  annotations:
    numaplane.numaproj.io/adopt: plain
    argocd.argoproj.io/sync-options: Prune=false
    argocd.argoproj.io/sync-wave: "2"
    helm.sh/resource-policy: keep
  labels:
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  pipeline:
    metadata:
      labels:
        team: a
      annotations:
        note: "on"
    spec:
      vertices:
      - name: in
        source:
          generator:
            rpu: 5
            duration: 1s
      - name: cat
        udf:
          container:
            image: cat:v1
      - name: out
        sink:
          log: {}
      edges:
      - from: in
        to: cat
      - from: cat
        to: out
---
apiVersion: numaplane.numaproj.io/v1alpha1
kind: MonoVertexRollout
metadata:
  name: plain
  annotations:
    numaplane.numaproj.io/adopt: plain
spec:
  monoVertex:
    spec:
      source:
        generator:
          rpu: 5
          duration: 1s
      sink:
        udsink:
          container:
            image: sink:v1
