# Leaves some fields to another writer, such as an autoscaler or whoever is on call. Trimtab neither
# heals them nor overwrites them in an update. The values below are only where they start.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: tuned
spec:
  heal:
    ignore:
    - vertices[in].source.generator.rpu
    - vertices[*].scale.max
  pipeline:
    spec:
      vertices:
      - name: in
        source:
          generator: {rpu: 5, duration: 1s}
      - name: out
        scale: {min: 1, max: 4}
        sink:
          log: {}
      edges:
      - {from: in, to: out}
