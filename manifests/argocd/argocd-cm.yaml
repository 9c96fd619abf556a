# A merge patch for ArgoCD's ConfigMap argocd-cm. docs/argocd.md says how to apply it.
data:
  resource.customizations.actions.numaplane.numaproj.io_PipelineRollout: &actions |
    mergeBuiltinActions: true
    discovery.lua: |
      local status = obj.status or {}
      local holds = {}
      for _, condition in ipairs(status.conditions or {}) do
        holds[condition.type] = condition.status
      end
      -- A request names a spec by status, so that must speak of the present one.
      local stale = status.observedGeneration ~= obj.metadata.generation
      local takenBack = holds.RolledBack == "True"
      local failed = takenBack or holds.UpgradeBlocked == "True" or
        holds.ProgressiveUpgradeSucceeded == "False"
      local changed = status.history ~= nil or status.substitute ~= nil
      return {
        approve = {disabled = stale or holds.AwaitingApproval ~= "True", displayName = "Approve"},
        abort = {disabled = stale or takenBack or not changed, displayName = "Abort"},
        retry = {disabled = stale or not failed, displayName = "Retry"},
        restart = {disabled = false, displayName = "Restart"},
      }
    definitions:
    - name: approve
      action.lua: |
        local os = require("os")
        local hash = (obj.status.substitute or {}).declaredHash or obj.status.specHash
        obj.metadata.annotations = obj.metadata.annotations or {}
        obj.metadata.annotations["numaplane.numaproj.io/approve"] = hash .. "." .. os.time()
        return obj
    - name: abort
      action.lua: |
        local os = require("os")
        local hash = (obj.status.substitute or {}).declaredHash or obj.status.specHash
        obj.metadata.annotations = obj.metadata.annotations or {}
        obj.metadata.annotations["numaplane.numaproj.io/abort"] = hash .. "." .. os.time()
        return obj
    - name: retry
      action.lua: |
        local os = require("os")
        obj.metadata.annotations = obj.metadata.annotations or {}
        obj.metadata.annotations["numaplane.numaproj.io/retry"] = "at " .. os.time()
        return obj
    - name: restart
      action.lua: |
        local os = require("os")
        obj.metadata.annotations = obj.metadata.annotations or {}
        obj.metadata.annotations["numaplane.numaproj.io/restart"] = os.date("!%Y-%m-%dT%XZ")
        return obj
  resource.customizations.actions.numaplane.numaproj.io_MonoVertexRollout: *actions
  resource.customizations.actions.numaplane.numaproj.io_ISBServiceRollout: *actions

  # ArgoCD has this button, but until 3.4 does not know the label by which it should offer it.
  resource.customizations.actions.numaflow.numaproj.io_Pipeline: &promote |
    mergeBuiltinActions: true
    discovery.lua: |
      local labels = obj.metadata.labels or {}
      if labels["numaplane.numaproj.io/upgrade-state"] ~= "trial" then
        return {}
      end
      local forced = labels["numaplane.numaproj.io/force-promote"] == "true"
      return {["force-promote"] = {disabled = forced, displayName = "Force Promote"}}
  resource.customizations.actions.numaflow.numaproj.io_MonoVertex: *promote
  resource.customizations.actions.numaflow.numaproj.io_InterStepBufferService: *promote

  # In place of ArgoCD's own checks, whose messages do not tell these states apart. The triggers in
  # argocd-notifications-cm.yaml go by the first word of the message.
  resource.customizations.health.numaplane.numaproj.io_PipelineRollout: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function is(type, truth)
      return conditions[type] ~= nil and conditions[type].status == truth
    end
    local function say(health, word, type)
      local message = type and conditions[type].message or status.message or ""
      return {status = health, message = word .. message}
    end
    local reason = (conditions.ChildResourcesHealthy or {}).reason
    local waiting = (status.waiting or {}).reason
    local changing = status.phase == "Pending" or (status.upgradeInProgress or "") ~= ""

    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Trimtab has not yet seen this spec"}
    elseif is("UpgradeBlocked", "True") then
      return say("Progressing", "Blocked: ", "UpgradeBlocked")
    elseif is("RolledBack", "True") then
      return say("Degraded", "RolledBack: ", "RolledBack")
    elseif is("AwaitingApproval", "True") then
      return say("Suspended", "AwaitingApproval: ", "AwaitingApproval")
    elseif is("ProgressiveUpgradeSucceeded", "False") or status.phase == "Failed" then
      return say("Degraded", "Failed: ")
    elseif waiting == "PolicyStopped" or waiting == "PolicyInvalid" then
      return say("Progressing", "Blocked: ")
    elseif waiting == "PolicyPaused" or waiting == "PolicyWindow" then
      return say("Suspended", "Held: ")
    elseif changing or reason == "Progressing" then
      return say("Progressing", "")
    elseif is("ChildResourcesHealthy", "False") then
      return say("Degraded", "Failed: ")
    end
    return say("Healthy", "")
  resource.customizations.health.numaplane.numaproj.io_MonoVertexRollout: *health
  resource.customizations.health.numaplane.numaproj.io_ISBServiceRollout: *health
  resource.customizations.health.numaplane.numaproj.io_RolloutPolicy: |
    local status = obj.status or {}
    local healths = {
      Idle = "Healthy",
      Progressing = "Progressing",
      Paused = "Suspended",
      Stopped = "Degraded",
      Invalid = "Degraded",
    }
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Trimtab has not yet seen this spec"}
    end
    local health = healths[status.phase] or "Unknown"
    local word = health == "Degraded" and "Failed: " or ""
    return {status = health, message = word .. (status.message or "")}
