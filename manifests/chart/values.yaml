# With these defaults the chart installs what `kubectl apply -k manifests` does. See docs/helm.md.

image:
  # What `make image` builds. It is published nowhere: load it onto the nodes, or name your own.
  repository: localhost/trimtab
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:4f2a...; it then decides what is pulled.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry-login}].
imagePullSecrets: []

# One leads, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}

# Serve only these namespaces; all if empty.
watchNamespaces: []
# Flags of `trimtab run`, as in docs/operations.md. One that is empty keeps its default.
flags:
  # direct, proxy or a URL. proxy needs `get` on services/proxy in extraRules.
  daemonAccess: ""
  leaseName: ""
  leaseDuration: ""
  watchSilence: ""
# For the container, such as [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}].
env: []

# The global settings of docs/configuration.md, such as {logLevel: debug}. If there are any, the
# release owns the ConfigMap numaplane-controller-config. Leave this empty where Numaplane or
# anything else keeps that ConfigMap.
settings: {}

# Grants what NumaflowControllerRollouts need, which includes Secrets and Roles in every namespace.
# Read docs/controllers.md first.
controllerRollouts: false
# More rules for the operator's ClusterRole, as for further kinds of riders.
extraRules: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # The labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard: false

# Added to `kubernetes.io/os: linux`.
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, the replicas are spread over nodes where that is possible.
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# Makes this release a further instance beside the first, in the same namespace: only the
# Deployment trimtab-<instance> with its budget and its Service. It needs watchNamespaces.
# Never set it on the first release, which would lose its roles and its settings.
instance: ""
