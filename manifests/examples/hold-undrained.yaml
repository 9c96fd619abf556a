# Never lets new code meet old messages. If the pipeline does not drain in three tries, it keeps
# running on its old spec and the rollout reports UpgradeBlocked. To go ahead all the same:
#
#   kubectl annotate pipelinerollout careful numaplane.numaproj.io/allow-data-loss=true
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: careful
spec:
  strategy:
    ppnd:
      onUndrained: Hold
  pipeline:
    spec:
      lifecycle:
        pauseGracePeriodSeconds: 120 # for the first try; it doubles with each further one
      vertices:
      - name: in
        source:
          http: {}
      - name: out
        sink:
          log: {}
      edges:
      - {from: in, to: out}
