/* Finds the upgrades that ask a Pipeline to pause: its ISB's, and its controller's. */
#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/upgrade/steps.h"

/* A pause that would drop windows takes consent, and is left out where it can be. The upgrade
 * learns that for itself: see survey.c. */
static bool declines(struct planner *p, const json_t *rollout)
{
    const char *reduce = windows_lost_by_pause(p->child);
    if (!reduce)
        return false;
    if (consent_to_upgrade(p, p->rollout, rollout) < CONSENT_PROCEED ||
        (json_true_at(rollout, "status", "upgrade", "sparesPods") &&
         windows_outlast_restart(p->child)))
        return true;
    if (p->role == ROLE_PROMOTED && !p->suspended)
        windows_record_loss(p, "Pausing", reduce);
    return false;
}

static void add_request(struct planner *p, const struct rollout_kind *kind, const json_t *rollout)
{
    struct pause_request *request = &p->request;
    const json_t *status = json_at(rollout, "status");
    const char *id = upgrade_request_of(status);
    if (upgrade_step_of(status) != STEP_NONE)
        json_array_append(request->upgrading, (json_t *)rollout);
    if (!id || declines(p, rollout))
        return;
    const char *title = planner_text(p, "%s %s", kind->resource.kind, k8s_name(rollout));
    request->requesters =
        request->ids ? planner_text(p, "%s and %s", request->requesters, title) : title;
    request->ids = request->ids ? planner_text(p, "%s,%s", request->ids, id) : id;
    request->attempt = MAX(request->attempt, upgrade_attempt(status));
}

/* Whether it is upgrading the controller that serves this Pipeline. */
static bool upgrades_own_controller(struct planner *p, const char *name)
{
    if (!scan_at(planner_peek(p, STORE_CONTROLLER_ROLLOUTS, name), "status", "upgradeInProgress")
             .start)
        return false;
    const json_t *installed = json_at(planner_get(p, STORE_CONTROLLERS, name), "spec");
    return streq(controller_instance(installed), p->child ? p->home.instance : p->target.instance);
}

void plan_requests(struct planner *p)
{
    if (!p->kind->uses_isb)
        return;
    const json_t *controllers = planner_names(p, STORE_CONTROLLER_ROLLOUTS, NULL);
    p->request.upgrading = planner_keep(p, json_array());
    add_request(p, ISB_ROLLOUT, p->isb.requester);
    JSON_EACH (name, controllers)
        if (upgrades_own_controller(p, json_string_value(name)))
            add_request(p, CONTROLLER_ROLLOUT,
                        planner_get(p, STORE_CONTROLLER_ROLLOUTS, json_string_value(name)));

    /* They rely on the promise to stay paused, so it is not withdrawn on a stale view. */
    if (!k8s_annotation(p->child, ANNOTATION_PAUSED_FOR) || p->request.ids || p->suspended ||
        p->input->preview)
        return;
    if (p->isb.requester)
        planner_confirm(p, &ISB_ROLLOUT->resource, k8s_name(p->isb.requester), NULL);
    JSON_EACH (name, controllers)
        planner_confirm(p, &CONTROLLER_ROLLOUT->resource, json_string_value(name), NULL);
}
