# Teaches Argo CD the health of Drover's kinds:
#   kubectl patch configmap argocd-cm -n argocd --type merge --patch-file integrations/argocd-health.yaml
data:
  resource.customizations.health.drover.dev_RedisCluster: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    local ready, available = conditions.Ready, conditions.Available
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "no operator has looked at the present spec yet"}
    end

    -- An Operation has no condition Available, and a cluster that has yet to form has no outage.
    local expected = {Forming = true, Restoring = true, Paused = true, Stopping = true, Stopped = true}
    local outage = available ~= nil and not holds("Available") and not expected[available.reason]
    local health = "Progressing"
    if ready.reason == "Expired" then
      health = "Healthy" -- Retention has removed a backup, as it was told to.
    elseif holds("Stalled") or outage then
      health = "Degraded"
    elseif obj.spec.paused or ready.reason == "Stopped" then
      health = "Suspended"
    elseif holds("Ready") then
      health = "Healthy"
    end
    return {status = health, message = ready.reason .. ": " .. (ready.message or "")}
  resource.customizations.health.drover.dev_Redis: *health
  resource.customizations.health.drover.dev_ZooKeeper: *health
  resource.customizations.health.drover.dev_SearchCluster: *health
  resource.customizations.health.drover.dev_GlusterPool: *health
  resource.customizations.health.drover.dev_Operation: *health
  resource.customizations.health.drover.dev_DataBackup: *health
