# Tries each new image beside the old one. The trial is promoted once its pods have stayed ready
# and the analysis has passed. Analysis needs Argo Rollouts; leave it out to go by readiness alone.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: MonoVertexRollout
metadata:
  name: proven
spec:
  strategy:
    upgradeStrategy: progressive
    progressive:
      # In seconds: start after 10, give up 300 later, ask for 60 healthy in a row, look every 10.
      assessmentSchedule: 10,300,60,10
    analysis:
      templates:
      - templateName: trial-delivers
  monoVertex:
    spec:
      scale: {min: 2, max: 4}
      source:
        generator: {rpu: 5, duration: 1s}
      sink:
        udsink:
          container:
            image: quay.io/numaio/numaflow-go/sink-log:stable
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: trial-delivers
spec:
  args: # Trimtab fills these in.
  - name: upgrading-monovertex-name
  - name: monovertex-namespace
  metrics:
  - name: acks-a-second
    count: 3
    interval: 20s
    successCondition: result[0] > 0
    provider:
      prometheus:
        address: http://prometheus.monitoring:9090
        query: >-
          sum(rate(numaflow_monovtx_ack_total{namespace="{{args.monovertex-namespace}}",
          mvtx_name="{{args.upgrading-monovertex-name}}"}[1m])) or vector(0)
