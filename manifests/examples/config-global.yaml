# Settings for the whole cluster, found by this name in Trimtab's own namespace. The ConfigMap and
# each key are optional, and the values below are the defaults. Edits take effect at once.
apiVersion: v1
kind: ConfigMap
metadata:
  name: numaplane-controller-config
  namespace: numaplane-system
data:
  config.yaml: |
    logLevel: info
    defaultUpgradeStrategy: pause-and-drain
    deadlines:
      unready: 10m     # until a child that is not ready counts as failed
      failure: 30s     # until a failed Pipeline counts as undrained
      pauseMargin: 60s # past its grace period, until one that has not paused does
      deploy: 5m       # for Numaflow to deploy a new spec
      cleanup: 2m      # for Numaflow to clean up after a deleted Pipeline
      deletion: 5m     # until a deletion that stalls is reported
    heal:
      fightCount: 5    # this many heals
      fightWindow: 1m  # within this time are a fight,
      backoff: 5s      # so the next heal waits this long, doubling
      maxBackoff: 5m   # up to this
