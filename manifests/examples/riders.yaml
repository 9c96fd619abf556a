# Gives each vertex a disruption budget, which comes and goes with its Pipeline. The first ones are
# called spare-guarded-0-in and spare-guarded-0-out. No kind of rider is permitted by default, so
# this needs a line in the cluster's settings (config-global.yaml):
#
#   permittedRiders: group=policy,kind=PodDisruptionBudget
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: guarded
spec:
  riders:
  - perVertex: true
    definition:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata:
        name: spare
      spec:
        maxUnavailable: 1
        selector:
          matchLabels:
            numaflow.numaproj.io/pipeline-name: "{{.pipeline-name}}"
            numaflow.numaproj.io/vertex-name: "{{.vertex-name}}"
  pipeline:
    spec:
      vertices:
      - name: in
        source:
          http: {}
      - name: out
        sink:
          log: {}
      edges:
      - {from: in, to: out}
