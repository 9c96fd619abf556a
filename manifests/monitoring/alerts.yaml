# `spec` is also a rule file for a plain Prometheus. Each rule drops the labels of the pod, so that
# an alert keeps its identity when the leader changes. `job` tells instances apart.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: trimtab
spec:
  groups:
  - name: trimtab-operator
    rules:
    - alert: TrimtabDown
      expr: absent(trimtab_leader)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No Trimtab is being scraped.
        description: Pipelines keep running, but one that is paused for an upgrade stays paused.
    - alert: TrimtabHasNoLeader
      expr: max by (job) (trimtab_leader) == 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No replica of {{ $labels.job }} acts.
        description: See who holds its Lease, and whether it can reach the API server.
    - alert: TrimtabPassesFail
      expr: |
        sum by (job) (
          rate(pipeline_rollout_sync_errors_total[10m])
          + rate(isb_service_rollout_sync_errors_total[10m])
          + rate(monovertex_rollout_sync_errors_total[10m])
          + rate(numaflow_controller_rollout_sync_errors_total[10m])
          + rate(numaflow_controller_sync_errors_total[10m])
        ) / sum by (job) (
          rate(pipeline_rollout_syncs_total[10m])
          + rate(isb_service_rollout_syncs_total[10m])
          + rate(monovertex_rollout_syncs_total[10m])
          + rate(numaflow_controller_rollout_syncs_total[10m])
          + rate(numaflow_controller_syncs_total[10m])
        ) > 0.25
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "{{ $value | humanizePercentage }} of the passes of {{ $labels.job }} fail."
        description: Its log names the rollouts and the requests.
  - name: trimtab-rollouts
    rules:
    - alert: TrimtabPipelineFailed
      expr: |
        max by (namespace, pipeline) (
          numaplane_pipeline_rollout_health{phase="Failed"}
          or numaplane_pipeline_rollout_health{promoted_child_failure="true"}
        )
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: PipelineRollout {{ $labels.namespace }}/{{ $labels.pipeline }} has failed.
        description: Its spec cannot be applied, or its Pipeline is unhealthy. Its status says which.
    - alert: TrimtabISBServiceFailed
      expr: |
        max by (namespace, isbservice) (
          numaplane_isb_services_rollout_health{phase="Failed"}
          or numaplane_isb_services_rollout_health{promoted_child_failure="true"}
        )
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: ISBServiceRollout {{ $labels.namespace }}/{{ $labels.isbservice }} has failed.
        description: Its spec cannot be applied, or its ISB is unhealthy. Its status says which.
    - alert: TrimtabMonoVertexFailed
      expr: |
        max by (namespace, monovertex) (
          numaplane_monovertex_rollout_health{phase="Failed"}
          or numaplane_monovertex_rollout_health{promoted_child_failure="true"}
        )
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: MonoVertexRollout {{ $labels.namespace }}/{{ $labels.monovertex }} has failed.
        description: Its spec cannot be applied, or its MonoVertex is unhealthy. Its status says which.
    - alert: TrimtabControllerFailed
      expr: |
        max by (namespace, numaflowcontroller) (
          numaflow_controller_rollout_health{phase="Failed"}
          or numaflow_controller_health{child_healthy="false"}
        )
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: NumaflowControllerRollout {{ $labels.namespace }}/{{ $labels.numaflowcontroller }} has failed.
        description: Its version cannot be installed, or its Deployment is not ready. Its status says which.
    - alert: TrimtabFleetStopped
      expr: max by (namespace, name, phase) (trimtab_policy_phase{phase=~"Stopped|Invalid"})
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: RolloutPolicy {{ $labels.namespace }}/{{ $labels.name }} lets no change start.
        description: A change has failed, or the policy cannot be read. Its status says which.
    - alert: TrimtabTrialFailed
      expr: max by (kind, namespace, name) (trimtab_rollout_on_trial{reason="Failed"})
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The trial of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed.
        description: The old spec goes on running. Fix the new one, revert it, or run `trimtab promote`.
    - alert: TrimtabPipelineKeptUndrained
      expr: max by (namespace, name) (trimtab_rollout_keeps_undrained)
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: PipelineRollout {{ $labels.namespace }}/{{ $labels.name }} keeps an undrained Pipeline.
        description: Its messages wait with no pods. The condition UndrainedPipelines gives the ways out.
    - alert: TrimtabBacklogExpires
      expr: |
        min by (namespace, name) (trimtab_rollout_backlog_expiry_timestamp_seconds) - time()
        < 48 * 3600
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: PipelineRollout {{ $labels.namespace }}/{{ $labels.name }} will lose messages to their age.
        description: JetStream discards them within {{ $value | humanizeDuration }}. Resume or drain what status.backlog names.
    - alert: TrimtabUpgradeBlocked
      expr: max by (kind, namespace, name) (trimtab_rollout_upgrade_blocked)
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The upgrade of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is blocked.
        description: The old spec stays in force. The condition UpgradeBlocked gives the ways out.
    - alert: TrimtabUpgradedUndrained
      expr: |
        time() - max by (kind, namespace, name) (trimtab_rollout_last_undrained_timestamp_seconds)
        < 3600
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} changed undrained."
        description: Messages may have been lost, or met new code. See status.undrained.
    - alert: TrimtabPipelinePausedLong
      expr: |
        max by (namespace, name) (
          numaflow_pipeline_system_pausing_seconds + numaflow_pipeline_system_paused_seconds
        ) > 1800
      labels: {severity: warning}
      annotations:
        summary: PipelineRollout {{ $labels.namespace }}/{{ $labels.name }} has long been paused.
        description: Its spec does not ask for that. status.message says what it waits for.
    - alert: TrimtabDriftStands
      expr: max by (kind, namespace, name) (trimtab_rollout_drifted{reason!="Suspended"})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has drifted."
        description: The condition Drifted gives the paths, their writer and why they are not healed.
    - alert: TrimtabSuspendedLong
      expr: max by (kind, namespace, name) (trimtab_rollout_suspended)
      for: 24h
      labels: {severity: info}
      annotations:
        summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is still suspended."
        description: It has been neither updated nor healed for a day.
