#include "rollout/observe/pause_request.h"

#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/standby.h"
#include "rollout/observe/windows.h"
#include "rollout/record/peek.h"

/* A pause that would drop windows takes consent, and is left out where it can be. The upgrade
 * learns that for itself: see upgrade/survey.c. */
static bool declines(struct round *r, const struct child *child, const struct rollout *platform)
{
    const char *reduce = windows_lost_by_pause(child->object);
    if (!reduce)
        return false;
    if (consent_to_upgrade(r, r->rollout, platform) < CONSENT_PROCEED ||
        (platform->status.upgrade.spares_pods && windows_outlast_restart(child->object)))
        return true;
    if (child->role == ROLE_PROMOTED && !r->rollout->suspended)
        windows_record_loss(r, child, "Pausing", reduce);
    return false;
}

static void add_request(struct round *r, struct child *child, const struct rollout_kind *kind,
                        const json_t *rollout)
{
    struct pause_request *request = &child->request;
    struct rollout platform = round_peer(r, kind, rollout);
    const struct upgrade_record *upgrade = &platform.status.upgrade;
    const char *id = upgrade->request;
    if (upgrade->step != UPGRADE_NONE)
        json_array_append(request->upgrading, (json_t *)rollout);
    if (!id || standby_take(r, child, upgrade) || declines(r, child, &platform))
        return;
    const char *title = round_text(r, "%s %s", kind->resource.kind, k8s_name(rollout));
    request->requesters =
        request->ids ? round_text(r, "%s and %s", request->requesters, title) : title;
    request->ids = request->ids ? round_text(r, "%s,%s", request->ids, id) : id;
}

/* Whether it is upgrading the controller that serves this Pipeline. */
static bool upgrades_own_controller(struct round *r, const struct child *child, const char *name)
{
    if (!peek(peek_status(round_peek(r, STORE_CONTROLLER_ROLLOUTS, name)), PEEK_IN_PROGRESS).start)
        return false;
    const json_t *installed = json_at(round_get(r, STORE_CONTROLLERS, name), "spec");
    return streq(controller_instance(installed),
                 child->object ? child->home.instance : child->target.instance);
}

void pause_request_find(struct round *r, struct child *child)
{
    const json_t *controllers = round_names(r, STORE_CONTROLLER_ROLLOUTS, NULL);
    child->request.upgrading = round_keep(r, json_array());
    if (child->role == ROLE_PROMOTED)
        r->status->standby = (struct standby_record){0};
    add_request(r, child, ISB_ROLLOUT, child->isb.requester);
    JSON_EACH (name, controllers)
        if (upgrades_own_controller(r, child, json_string_value(name)))
            add_request(r, child, CONTROLLER_ROLLOUT,
                        round_get(r, STORE_CONTROLLER_ROLLOUTS, json_string_value(name)));

    /* They rely on the promise to stay paused, so it is not withdrawn on a stale view. */
    if (!k8s_annotation(child->object, ANNOTATION_PAUSED_FOR) || child->request.ids ||
        r->rollout->suspended || r->input->preview)
        return;
    if (child->isb.requester)
        round_confirm(r, &ISB_ROLLOUT->resource, k8s_name(child->isb.requester), NULL);
    JSON_EACH (name, controllers)
        round_confirm(r, &CONTROLLER_ROLLOUT->resource, json_string_value(name), NULL);
}
