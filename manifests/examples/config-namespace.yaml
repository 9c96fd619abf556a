# The strategy for one namespace, found there by its label. It overrides the cluster's choice, and
# a rollout's spec.strategy.upgradeStrategy overrides it. With no-strategy nothing is paused, so
# changes land sooner and may lose messages: it suits a namespace for experiments.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rollout-strategy
  labels:
    numaplane.numaproj.io/config: namespace-level-config
data:
  upgradeStrategy: no-strategy
