# Which changes need care, found by its label in Trimtab's own namespace. `dataLoss` replaces the
# built-in list of changes that need a pause, and `recreate` adds to those that need a new child.
# A kind without `dataLoss` keeps the built-in list. A change that would lose messages or make them
# unreadable always needs a pause, whatever is listed here.
#
# Paths pass through lists. Without includeSubfields, an object counts only if it comes or goes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: change-rules
  namespace: numaplane-system
  labels:
    numaplane.numaproj.io/config: usde-config
data:
  pipeline: |
    dataLoss:
    - path: spec.edges
      includeSubfields: true
    - path: spec.vertices.udf.container.image
    recreate:
    - path: spec.watermark.disabled
  interstepbufferservice: |
    dataLoss:
    - path: spec.jetstream.version
