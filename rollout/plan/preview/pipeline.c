#include "rollout/plan/preview/pipeline.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/child.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/preview/backlog.h"
#include "rollout/plan/preview/parts.h"

static void preview_no_drain(struct round *r, const struct route *route)
{
    if (route->spared)
        preview_step(r, "Undrained",
                     "Skip the drain, with a Warning, as a pause would drop the open windows of "
                     "reduce vertex %s",
                     route->spared);
    else
        preview_step(r, "Undrained", "Skip the drain, with a Warning");
}

static void preview_resume(struct round *r, const struct child *child, const struct route *route,
                           bool drains)
{
    if (route->rests_sources && !child->pause.only_stops_for)
        preview_step(
            r, "Resuming",
            "Keep its sources stopped for %s, so that no batch comes too late for a reduce",
            duration_format(pipeline_source_rest(child_spec(child))).text);
    if (drains)
        preview_step(r, "Deploying", "Wait for Numaflow to deploy it");
    if ((drains || child->request.ids) && !child->pause.user)
        preview_step(r, "Resuming",
                     child->change.class == CHANGE_REPLACE ? "Wait for it to run" : "Resume it");
}

/* It does while the ISB that it moves to is still starting; and to drain again, as a step. */
static bool preview_runs_first(struct round *r, struct child *child, const struct route *route)
{
    if (child->pause.user || child->request.ids)
        return false;
    if (child->isb.mover)
        return true;
    if (route->way != ROUTE_DRAIN || !child_is_paused(child))
        return false;
    const char *cause = preview_pause_holds(r, child, route->consent);
    if (cause)
        preview_step(r, "Resuming", "Resume it first, as %s", cause);
    return cause != NULL;
}

/* By then it may have messages and open windows. */
static const json_t *once_resumed(struct round *r, const struct child *child)
{
    json_t *draft = child_draft(r, child);
    json_remove_at(draft, "spec", "lifecycle", "desiredPhase");
    if (scale_lets_ingest(r->rollout->spec))
        k8s_set_annotation(draft, ANNOTATION_REQUIRES_DRAIN, "true");
    return draft;
}

/* What comes before the change may give it another route. */
static void preview_lead_up(struct round *r, struct child *child, struct route *route)
{
    if (preview_runs_first(r, child, route)) {
        child->object = once_resumed(r, child);
        *route = route_of(r, child);
    }
    if (route->way == ROUTE_UNDRAINED && !route->reduce && preview_has_drained(r, child))
        route->way = ROUTE_DIRECT;
    /* The pause that its platform has been allowed takes those windows first. */
    if (route->way == ROUTE_BLOCKED && child->request.ids && windows_lost_by_pause(child->object))
        *route = (struct route){.way = ROUTE_DRAIN, .consent = route->consent};
}

/* Windows that the change has taken no longer stand against the user's pause. */
static bool frees_pause(const struct round *r, const struct child *child, const struct route *route)
{
    return child->pause.only_stops_for && route->way == ROUTE_UNDRAINED &&
           (child->change.class == CHANGE_REPLACE || !pipeline_reduce_vertex(r->rollout->spec));
}

void preview_pipeline(struct round *r, struct child *child, struct route *route)
{
    preview_lead_up(r, child, route);
    const json_t *after = r->rollout->spec;
    bool drains = (route->way == ROUTE_BLOCKED || route->way == ROUTE_DRAIN) &&
                  !preview_skips_drain(r, child, route->consent);
    preview_buffers(r, child->object, child->change.class == CHANGE_REPLACE ? NULL : after);
    if (child->request.ids)
        preview_step(r, child->isb.request ? "PausedForISB" : "PausedForController",
                     "Pause while %s upgrades", child->request.requesters);
    if (child->change.class == CHANGE_REPLACE && child->isb.obstacle)
        preview_obstacle(r, child);
    if (route->reduce)
        preview_windows(r, route->reduce, route->way == ROUTE_BLOCKED);
    if (route->way != ROUTE_DIRECT)
        preview_backlog(r, child);
    if (route->way == ROUTE_DRAIN && preview_failed_pause(r, child, route->consent))
        route->way = ROUTE_BLOCKED;
    else if (route->way == ROUTE_DRAIN && !drains)
        route->way = ROUTE_UNDRAINED;
    if (drains)
        preview_drain(r, child, route->consent);
    else if (route->way != ROUTE_DIRECT)
        preview_no_drain(r, route);
    preview_write(r, child);
    preview_resume(r, child, route, drains);
    preview_foresee(r, "pauses", frees_pause(r, child, route));
}
