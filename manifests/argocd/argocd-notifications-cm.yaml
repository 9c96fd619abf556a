# A merge patch for ArgoCD's ConfigMap argocd-notifications-cm. It needs the health checks of
# argocd-cm.yaml. docs/argocd.md says how to apply both, and how to subscribe.
data:
  trigger.on-trimtab-failed: |
    - send: [trimtab-rollouts]
      when: >-
        any(app.status.resources ?? [], {.group == 'numaplane.numaproj.io' &&
        (.health?.message ?? '') startsWith 'Failed: '})
  trigger.on-trimtab-blocked: |
    - send: [trimtab-rollouts]
      when: >-
        any(app.status.resources ?? [], {.group == 'numaplane.numaproj.io' &&
        (.health?.message ?? '') startsWith 'Blocked: '})
  trigger.on-trimtab-rolled-back: |
    - send: [trimtab-rollouts]
      when: >-
        any(app.status.resources ?? [], {.group == 'numaplane.numaproj.io' &&
        (.health?.message ?? '') startsWith 'RolledBack: '})
  trigger.on-trimtab-awaiting-approval: |
    - send: [trimtab-rollouts]
      when: >-
        any(app.status.resources ?? [], {.group == 'numaplane.numaproj.io' &&
        (.health?.message ?? '') startsWith 'AwaitingApproval: '})
  template.trimtab-rollouts: |
    message: |
      Application {{.app.metadata.name}} needs attention:
      {{- range .app.status.resources}}
      {{- if and .group .health .health.message}}
      {{- if and (eq .group "numaplane.numaproj.io") (ne .health.status "Healthy")}}
      {{.kind}} {{.namespace}}/{{.name}}: {{.health.message}}
      {{- end}}
      {{- end}}
      {{- end}}
