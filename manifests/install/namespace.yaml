# Trimtab's pods meet the level "restricted". It is not enforced here, because Numaplane's do not,
# and they could then never start again in a namespace that the two share.
apiVersion: v1
kind: Namespace
metadata:
  name: numaplane-system
  labels:
    pod-security.kubernetes.io/audit: restricted
    pod-security.kubernetes.io/warn: restricted
