#include "rollout/plan/preview/platform.h"

#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/plan/preview/parts.h"
#include "rollout/upgrade/survey.h"

/* A pipeline that holds the change is found only once the others have been asked to pause. */
static void preview_request(struct round *r, const struct child *child,
                            const struct platform_users *users, struct route *route)
{
    const struct platform_kind *platform = r->kind->platform;
    struct survey survey =
        survey_foresee(r, child, users, route->reduce ? CONSENT_PROCEED : CONSENT_AT_ONCE);
    if (route->way == ROUTE_DRAIN)
        json_put_at(r->preview, json_incref(survey.awaited), "pausedPipelines");
    json_put_at(r->preview, json_boolean(platform->spares_pods && platform->spares_pods(r, child)),
                "sparesPods");
    if (survey.blocker) {
        preview_step(r, "Blocked", "Wait for consent, as %s", survey.cause);
        route->way = ROUTE_BLOCKED;
    }
    if (route->consent == CONSENT_AT_ONCE)
        preview_step(r, "Pausing", "Ask its pipelines to pause, without waiting for them");
    else
        preview_step(r, "Pausing",
                     "Pause its pipelines, the slowest first, and wait for each to drain. If one "
                     "does not, and has no "
                     "policy of its own, %s%s",
                     preview_if_undrained(child, route->consent),
                     route->consent == CONSENT_AUTO && isb_serves_reduce(r, child)
                         ? ", or block if it has a reduce"
                         : "");
}

static void preview_running_on(struct round *r, const struct route *route)
{
    if (route->way == ROUTE_BLOCKED && route->unpaused)
        preview_step(r, "Blocked",
                     "Wait for Pipeline %s to be paused or adopted, or for consent to losing "
                     "messages that come late to its reduce vertex %s, by %s",
                     route->unpaused, route->spared, consent_instruction(r));
    else if (route->way == ROUTE_BLOCKED)
        preview_step(
            r, "Blocked",
            "Wait for consent to losing messages that come late to reduce vertex %s, by %s",
            route->spared, consent_instruction(r));
    else
        preview_step(r, "Undrained",
                     "Leave reduce vertex %s running, with a Warning. It keeps its open windows, "
                     "and drops what the restart makes late",
                     route->spared);
}

void preview_platform(struct round *r, const struct child *child, struct route *route)
{
    struct platform_users users = platform_users_of(r, child->object);
    bool replaces = child->change.class == CHANGE_REPLACE && r->kind->hosts_buffers;
    bool drains = route->way == ROUTE_DRAIN || (route->way == ROUTE_BLOCKED && !route->undrained);
    if (route->spared)
        preview_running_on(r, route);
    else if (route->reduce)
        preview_windows(r, route->reduce, route->way == ROUTE_BLOCKED);
    if (drains)
        preview_request(r, child, &users, route);
    else if (child->change.class > CHANGE_DIRECT && !replaces)
        preview_step(r, "Undrained", "Skip the drain of its pipelines");
    if (child->change.class > CHANGE_DIRECT)
        json_put_at(r->preview, json_incref(users.unmanaged), "unmanagedPipelines");
    preview_write(r, child);
    if (drains || replaces)
        preview_step(r, "Deploying", "Wait for it to be healthy%s",
                     replaces ? "" : ", then let the pipelines resume");
    if (!replaces)
        return;
    preview_successor(r, child, "successor");
    preview_step(r, "Moving",
                 "Move each pipeline to the new ISB by its own strategy, then delete %s",
                 child->name);
    JSON_EACH (name, users.managed)
        preview_buffers(r, round_get(r, STORE_PIPELINES, json_string_value(name)), NULL);
}
