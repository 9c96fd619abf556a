# For `promtool test rules`, beside a file rules.yaml that holds the `spec` of alerts.yaml.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: an operator that vanishes
  interval: 1m
  input_series:
  - {series: 'trimtab_leader{job="east", pod="a"}', values: 1x4 stale}
  promql_expr_test:
  - &quiet
    expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
    eval_time: 9m
    exp_samples: []
  - <<: *quiet
    eval_time: 11m
    exp_samples:
    - {labels: '{alertname="TrimtabDown"}', value: 1}

- name: a leader hides no other instance's lack of one, and a takeover is quiet
  interval: 1m
  input_series:
  - {series: 'trimtab_leader{job="east", pod="a"}', values: 1x2 0x7}
  - {series: 'trimtab_leader{job="east", pod="b"}', values: 0x3 1x6}
  - {series: 'trimtab_leader{job="west", pod="c"}', values: 0x10}
  promql_expr_test:
  - {<<: *quiet, eval_time: 4m}
  - <<: *quiet
    exp_samples:
    - {labels: '{alertname="TrimtabHasNoLeader", job="west"}', value: 1}

- name: half of the passes fail, a few do, or there are none
  interval: 1m
  input_series:
  - {series: 'pipeline_rollout_syncs_total{job="half"}', values: 0+6x30}
  - {series: 'pipeline_rollout_sync_errors_total{job="half"}', values: 0+1x30}
  - {series: 'isb_service_rollout_syncs_total{job="half"}', values: 0+4x30}
  - {series: 'isb_service_rollout_sync_errors_total{job="half"}', values: 0+4x30}
  - {series: 'monovertex_rollout_syncs_total{job="half"}', values: 0x30}
  - {series: 'monovertex_rollout_sync_errors_total{job="half"}', values: 0x30}
  - {series: 'numaflow_controller_rollout_syncs_total{job="half"}', values: 0x30}
  - {series: 'numaflow_controller_rollout_sync_errors_total{job="half"}', values: 0x30}
  - {series: 'numaflow_controller_syncs_total{job="half"}', values: 0x30}
  - {series: 'numaflow_controller_sync_errors_total{job="half"}', values: 0x30}
  - {series: 'pipeline_rollout_syncs_total{job="few"}', values: 0+10x30}
  - {series: 'pipeline_rollout_sync_errors_total{job="few"}', values: 0+1x30}
  - {series: 'isb_service_rollout_syncs_total{job="few"}', values: 0x30}
  - {series: 'isb_service_rollout_sync_errors_total{job="few"}', values: 0x30}
  - {series: 'monovertex_rollout_syncs_total{job="few"}', values: 0x30}
  - {series: 'monovertex_rollout_sync_errors_total{job="few"}', values: 0x30}
  - {series: 'numaflow_controller_rollout_syncs_total{job="few"}', values: 0x30}
  - {series: 'numaflow_controller_rollout_sync_errors_total{job="few"}', values: 0x30}
  - {series: 'numaflow_controller_syncs_total{job="few"}', values: 0x30}
  - {series: 'numaflow_controller_sync_errors_total{job="few"}', values: 0x30}
  - {series: 'pipeline_rollout_syncs_total{job="idle"}', values: 7x30}
  - {series: 'pipeline_rollout_sync_errors_total{job="idle"}', values: 7x30}
  - {series: 'isb_service_rollout_syncs_total{job="idle"}', values: 0x30}
  - {series: 'isb_service_rollout_sync_errors_total{job="idle"}', values: 0x30}
  - {series: 'monovertex_rollout_syncs_total{job="idle"}', values: 0x30}
  - {series: 'monovertex_rollout_sync_errors_total{job="idle"}', values: 0x30}
  - {series: 'numaflow_controller_rollout_syncs_total{job="idle"}', values: 0x30}
  - {series: 'numaflow_controller_rollout_sync_errors_total{job="idle"}', values: 0x30}
  - {series: 'numaflow_controller_syncs_total{job="idle"}', values: 0x30}
  - {series: 'numaflow_controller_sync_errors_total{job="idle"}', values: 0x30}
  alert_rule_test:
  - {alertname: TrimtabPassesFail, eval_time: 10m, exp_alerts: []}
  - alertname: TrimtabPassesFail
    eval_time: 20m
    exp_alerts:
    - exp_labels: {job: half, severity: warning}
      exp_annotations:
        summary: 50% of the passes of half fail.
        description: Its log names the rollouts and the requests.

- name: a bad spec and a failed child
  interval: 1m
  input_series:
  - &leader {series: trimtab_leader, values: 1x1500}
  - series: numaplane_pipeline_rollout_health{namespace="n", pipeline="bad", phase="Failed"}
    values: 1x20
  - series: numaplane_pipeline_rollout_health{namespace="n", pipeline="good", phase="Deployed"}
    values: 1x20
  - series: numaplane_pipeline_rollout_health{pipeline="sick", promoted_child_failure="true"}
    values: 1x20
  - series: numaplane_isb_services_rollout_health{isbservice="bad", phase="Failed"}
    values: 1x20
  - series: numaplane_isb_services_rollout_health{isbservice="good", phase="Pending"}
    values: 1x20
  - series: numaplane_isb_services_rollout_health{isbservice="sick", promoted_child_failure="true"}
    values: 1x20
  - {series: 'numaplane_monovertex_rollout_health{monovertex="bad", phase="Failed"}', values: 1x20}
  - series: numaplane_monovertex_rollout_health{monovertex="sick", promoted_child_failure="true"}
    values: 1x20
  - {series: 'numaflow_controller_rollout_health{numaflowcontroller="bad", phase="Failed"}', values: 1x20}
  - {series: 'numaflow_controller_health{numaflowcontroller="good", child_healthy="true"}', values: 1x20}
  - {series: 'numaflow_controller_health{numaflowcontroller="sick", child_healthy="false"}', values: 1x20}
  promql_expr_test:
  - *quiet
  - <<: *quiet
    eval_time: 11m
    exp_samples:
    - {labels: '{alertname="TrimtabMonoVertexFailed", monovertex="bad"}', value: 1}
    - {labels: '{alertname="TrimtabMonoVertexFailed", monovertex="sick"}', value: 1}
    - {labels: '{alertname="TrimtabControllerFailed", numaflowcontroller="bad"}', value: 1}
    - {labels: '{alertname="TrimtabControllerFailed", numaflowcontroller="sick"}', value: 1}
    - {labels: '{alertname="TrimtabPipelineFailed", namespace="n", pipeline="bad"}', value: 1}
    - {labels: '{alertname="TrimtabPipelineFailed", pipeline="sick"}', value: 1}
    - {labels: '{alertname="TrimtabISBServiceFailed", isbservice="bad"}', value: 1}
    - {labels: '{alertname="TrimtabISBServiceFailed", isbservice="sick"}', value: 1}

- name: a failed trial and a kept Pipeline, but no trial that is under way or soon replaced
  interval: 1m
  input_series:
  - *leader
  - {series: 'trimtab_rollout_on_trial{name="failed", reason="Failed"}', values: 1x20}
  - {series: 'trimtab_rollout_on_trial{name="slow", reason="Assessing"}', values: 1x20}
  - {series: 'trimtab_rollout_on_trial{name="mended", reason="Failed"}', values: 1x2 stale}
  - {series: 'trimtab_rollout_keeps_undrained{name="kept"}', values: 1x20}
  promql_expr_test:
  - {<<: *quiet, eval_time: 4m}
  - <<: *quiet
    exp_samples:
    - {labels: '{alertname="TrimtabTrialFailed", name="failed"}', value: 1}
    - {labels: '{alertname="TrimtabPipelineKeptUndrained", name="kept"}', value: 1}

- name: a backlog that expires within two days, but not one that has most of its three
  interval: 1m
  input_series:
  - *leader
  - {series: 'trimtab_rollout_backlog_expiry_timestamp_seconds{name="soon"}', values: 169200x20}
  - {series: 'trimtab_rollout_backlog_expiry_timestamp_seconds{name="later"}', values: 259200x20}
  promql_expr_test:
  - {<<: *quiet, eval_time: 9m}
  - <<: *quiet
    eval_time: 11m
    exp_samples:
    - {labels: '{alertname="TrimtabBacklogExpires", name="soon"}', value: 1}

- name: a blocked upgrade, across a change of leader
  interval: 1m
  input_series:
  - series: trimtab_rollout_upgrade_blocked{kind="PipelineRollout", namespace="n", name="p", pod="a"}
    values: 1x2 stale
  - series: trimtab_rollout_upgrade_blocked{kind="PipelineRollout", namespace="n", name="p", pod="b"}
    values: _ _ _ 1x4 stale
  alert_rule_test:
  - {alertname: TrimtabUpgradeBlocked, eval_time: 4m, exp_alerts: []}
  - alertname: TrimtabUpgradeBlocked
    eval_time: 6m
    exp_alerts:
    - exp_labels: {kind: PipelineRollout, namespace: "n", name: p, severity: warning}
      exp_annotations:
        summary: The upgrade of PipelineRollout n/p is blocked.
        description: The old spec stays in force. The condition UpgradeBlocked gives the ways out.
  - {alertname: TrimtabUpgradeBlocked, eval_time: 9m, exp_alerts: []}

- name: an undrained change is reported for an hour
  interval: 1m
  input_series:
  - *leader
  - {series: 'trimtab_rollout_last_undrained_timestamp_seconds{name="p"}', values: _ 60x70}
  promql_expr_test:
  - <<: *quiet
    eval_time: 1m
    exp_samples:
    - {labels: '{alertname="TrimtabUpgradedUndrained", name="p"}', value: 1}
  - {<<: *quiet, eval_time: 62m}

- name: a long pause, in either phase
  interval: 1m
  input_series:
  - *leader
  - {series: 'numaflow_pipeline_system_pausing_seconds{name="pausing"}', values: 0+60x40}
  - {series: 'numaflow_pipeline_system_paused_seconds{name="pausing"}', values: 0x40}
  - {series: 'numaflow_pipeline_system_pausing_seconds{name="paused"}', values: 0x40}
  - {series: 'numaflow_pipeline_system_paused_seconds{name="paused"}', values: 0+60x40}
  promql_expr_test:
  - {<<: *quiet, eval_time: 29m}
  - <<: *quiet
    eval_time: 31m
    exp_samples:
    - {labels: '{alertname="TrimtabPipelinePausedLong", name="pausing"}', value: 1}
    - {labels: '{alertname="TrimtabPipelinePausedLong", name="paused"}', value: 1}

- name: a fight is drift whatever its reason, and a suspension gets a day
  interval: 1m
  input_series:
  - *leader
  - {series: 'trimtab_rollout_drifted{name="fought", reason="Healing"}', values: 1x9 stale}
  - {series: 'trimtab_rollout_drifted{name="fought", reason="BackingOff"}', values: _x9 1x15}
  - {series: 'trimtab_rollout_drifted{name="held", reason="Suspended"}', values: 1x1500}
  - {series: 'trimtab_rollout_suspended{name="held"}', values: 1x1500}
  promql_expr_test:
  - *quiet
  - <<: *quiet
    eval_time: 16m
    exp_samples:
    - {labels: '{alertname="TrimtabDriftStands", name="fought"}', value: 1}
  - <<: *quiet
    eval_time: 24h1m
    exp_samples:
    - {labels: '{alertname="TrimtabSuspendedLong", name="held"}', value: 1}

- name: a policy that has stopped is named, and one that is paused on purpose is not
  interval: 1m
  input_series:
  - *leader
  - {series: 'trimtab_policy_phase{name="stopped", phase="Stopped"}', values: 1x10}
  - {series: 'trimtab_policy_phase{name="frozen", phase="Paused"}', values: 1x10}
  promql_expr_test:
  - {<<: *quiet, eval_time: 4m}
  - <<: *quiet
    eval_time: 6m
    exp_samples:
    - {labels: '{alertname="TrimtabFleetStopped", name="stopped", phase="Stopped"}', value: 1}
