# A source and a sink in one pod, with no buffer between them and so no ISB. Its first MonoVertex is
# called ticker-0. Numaflow's autoscaler sets spec.replicas there, which is never drift.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: MonoVertexRollout
metadata:
  name: ticker
spec:
  monoVertex:
    spec:
      scale: {min: 1, max: 4}
      source:
        generator: {rpu: 5, duration: 1s}
      sink:
        log: {}
