# Lets a commit reach the canaries first, and then two pipelines at a time. See docs/fleets.md.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: RolloutPolicy
metadata:
  name: payments
spec:
  selector:
    matchLabels: {team: payments}
  maxConcurrent: 2
  maxFailures: 1
  waves:
  - selector:
      matchLabels: {tier: canary}
    soak: 10m
  gather: 30s
  windows:
  - {days: [Mon, Tue, Wed, Thu], from: "09:00", to: "16:00", timeZone: Europe/Berlin}
