# The ISB's wave comes first, so ArgoCD creates it first and deletes it last.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: ISBServiceRollout
metadata:
  name: default
  annotations:
    argocd.argoproj.io/sync-wave: "0"
    # An ISB stays while a pipeline names it, so pruning it before their wave would wait for ever.
    argocd.argoproj.io/sync-options: PruneLast=true
spec:
  interStepBufferService:
    spec:
      jetstream:
        version: 2.10.3
        persistence:
          volumeSize: 1Gi
---
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: hello
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  pipeline:
    spec:
      lifecycle:
        deletionGracePeriodSeconds: 30 # for draining, when it is pruned
      vertices:
      - name: in
        source:
          generator: {rpu: 5, duration: 1s}
      - name: cat
        udf:
          container:
            image: map-cat
      - name: out
        sink:
          log: {}
      edges:
      - {from: in, to: cat}
      - {from: cat, to: out}
