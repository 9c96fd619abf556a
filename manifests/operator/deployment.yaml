# A leader, and a standby that keeps its cache warm.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trimtab
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: trimtab
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trimtab
    spec:
      serviceAccountName: trimtab
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15 # Trimtab needs at most 10.
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: trimtab
      # The image names its own user, so a platform that assigns one is free to.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: trimtab
        # What `make image` builds. It is published nowhere: load it onto the nodes, or replace it.
        image: localhost/trimtab:0.2.0
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --leader-elect
        - --system-namespace=$(POD_NAMESPACE)
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          periodSeconds: 10
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 64Mi}
          limits: {memory: 256Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
