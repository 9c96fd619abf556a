#include "rollout/plan/preview/preview.h"

#include "rollout/child/adoption.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/settings.h"
#include "rollout/child/write.h"
#include "rollout/history/revisions.h"
#include "rollout/observe/approval.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/plan/preview/parts.h"
#include "rollout/plan/preview/pipeline.h"
#include "rollout/plan/preview/platform.h"
#include "rollout/plan/preview/trial.h"
#include "rollout/plan/preview/turn.h"
#include "rollout/sync/riders.h"

static void preview_creation(struct round *r, const struct child *child)
{
    const char *name = name_next(r, child);
    if (!name)
        return;
    json_t *note;
    json_t *object = child_new(r, child, name, &note);
    const struct answer *answer =
        child->isb.obstacle
            ? NULL
            : round_ask(r,
                        (struct k8s_request){K8S_CREATE, r->kind->child, .name = name,
                                             .body = object, .dry_run = true},
                        NULL);
    if (answer && answer->problem)
        round_report_refusal(r, round_text(r, "create %s", name), answer);
    json_put_at(r->preview, json_incref(object), "created");
    if (child->isb.obstacle)
        preview_obstacle(r, child);
    preview_step(r, "Create", "Create %s %s%s", r->kind->noun, name,
                 child->isb.request ? ", paused until its ISB has upgraded" : "");
    preview_new_riders(r, name, false);
}

/* The writes to the riders of a child that stays, once it has the rollout's spec. */
static void preview_riders(struct round *r, const struct child *child)
{
    if (!child->object || child->change.class == CHANGE_REPLACE || status_trial(r->status) ||
        route_of(r, child).way == ROUTE_TRIAL)
        return;
    json_t *updated = round_keep(r, json_copy((json_t *)child->object));
    json_put_at(updated, json_incref((json_t *)r->rollout->spec), "spec");
    struct child after = *child;
    after.object = updated;
    after.change.undecided = false;
    riders_keep(r, &after);
    for (const struct step *step = r->writes; step; step = step->next) {
        const struct k8s_request *request = &step->request;
        if (request->verb == K8S_PATCH && json_array_size(step->events) == 0)
            continue; /* only our own marks on it */
        const char *verb = request->verb == K8S_CREATE ? "Create" : "Update";
        preview_step(r, "Rider", "%s %s %s", request->verb == K8S_DELETE ? "Delete" : verb,
                     request->resource->kind, request->name);
    }
}

void preview_start(struct round *r, struct child *child)
{
    pins_set(r, child, NULL);
}

/* Changes the route where what is known already will not let it be taken. */
static void preview_route(struct round *r, struct child *child, struct route *route)
{
    if (route->way == ROUTE_TRIAL)
        preview_trial(r, child);
    else if (r->kind->uses_isb)
        preview_pipeline(r, child, route);
    else if (r->kind->platform)
        preview_platform(r, child, route);
    else
        preview_write(r, child);
}

static void preview_approval(struct round *r, const struct child *child)
{
    if (revisions_lack_spec(r, child) && streq(r->rollout->hash, r->rollout->declared_hash) &&
        approval_is_needed(r, child->change.class) && !approval_is_given(r))
        preview_step(r, "Approval", "Wait for `trimtab approve`, with nothing paused");
}

static void preview_change(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    struct change *change = &child->change;
    bool goes_on = change->compared &&
                   preview_standing_trial(r, family, route_of(r, child).way == ROUTE_TRIAL);

    /* Drift that is left standing is no part of what applying this spec does. */
    if (change->verdict == VERDICT_DRIFT && !change->due)
        *change = (struct change){VERDICT_UPDATE};
    if (change->class == CHANGE_NONE)
        return;
    preview_approval(r, child);
    if (!goes_on)
        preview_turn(r, child);
    struct route route = route_of(r, child);
    if (route.no_trial)
        preview_step(r, "NoTrial", "Skip the trial, as %s", route.no_trial);
    json_object_update_new(r->preview,
                           json_pack("{s:s, s:s, s:b, s:O*, s:O*}", "class",
                                     change_class_name(change->class), "cause", change->cause,
                                     "heals", change->verdict == VERDICT_DRIFT, "differences",
                                     change->differences, "before", child_spec(child)));
    if (!goes_on)
        preview_route(r, child, &route);
    if (change->class == CHANGE_REPLACE && child->isb.obstacle &&
        !round_peek(r, STORE_ISBS, child->target.isb).start)
        route.way = ROUTE_BLOCKED;
    preview_set_route(r, &route);
    preview_foresee(r, "pauses",
                    r->kind->uses_isb && route.way == ROUTE_DRAIN && !child_is_paused(child));
    preview_foresee(r, "replaced",
                    route.way == ROUTE_TRIAL
                        ? !preview_trial_awaits_user(r, child)
                        : change->class == CHANGE_REPLACE && route.way != ROUTE_BLOCKED);
}

/* Returns whether the change waits for pipelines to be adopted too. */
static bool preview_adoption(struct round *r, const struct child *child)
{
    if (child->object && !family_parent(r, r->kind, child->object)) {
        preview_step(r, "Adopt", "Take over %s %s as it runs", r->kind->noun, child->name);
        json_put_at(r->preview, json_deep_copy(child->object), "adopted");
    }
    bool in_place = r->kind->hosts_buffers && route_of(r, child).way != ROUTE_TRIAL;
    const char *pipelines = in_place ? adoption_pipelines_in_the_way(r, child) : NULL;
    if (pipelines)
        preview_step(r, "Wait", "Wait for rollouts to adopt %s", pipelines);
    return pipelines != NULL;
}

/* Their plans follow this one, and its consent covers their moves too. */
static void preview_for_dependants(struct round *r, struct family *family)
{
    json_put_at(r->preview, json_incref(platform_dependants(r, &family->promoted)), "dependants");
    consent_record(r, family);
    const struct consent_record *consent = &r->status->consent;
    if (consent->covers)
        json_put_at(r->preview,
                    json_pack("{s:s, s:O}", "value", consent->value, "covers", consent->covers),
                    "consent");
    json_put_at(r->preview, json_string(r->rollout->hash), "specHash");
}

void preview_describe(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    r->preview = round_keep(r, json_pack("{s:[], s:[]}", "steps", "deletedBuffers"));
    json_put_at(r->preview, json_string(r->remarks.doubt), "warning");
    json_put_at(r->preview, json_string(r->remarks.taken_back), "takenBack");
    bool awaits_adoptions = preview_adoption(r, child);
    if (r->rollout->suspended)
        preview_step(r, "Wait", "Wait until the rollout is no longer suspended");
    if (r->wait.row == &waits[WAIT_INVALID_CONFIG])
        preview_step(r, "Wait", "Wait, as %s",
                     config_problem(r->config, r->kind, r->rollout->object));
    if (!child->object && r->valid)
        preview_creation(r, child);
    if (child->pause.only_stops_for)
        preview_step(
            r, "Blocked",
            "Stop its sources, and pause it only with consent to losing the open windows of "
            "reduce vertex %s",
            child->pause.only_stops_for);
    preview_change(r, family);
    preview_foresee(r, "pauses", child->pause.user && child->object && !child_is_paused(child));
    if (r->kind->hosts_buffers)
        preview_for_dependants(r, family);
    if (r->valid && child->change.class == CHANGE_NONE && settings_replicas_are_due(r, child)) {
        preview_step(r, "Update", "Set the %s of %s %s", r->kind->autoscaled, r->kind->noun,
                     child->name);
        preview_count_as_direct(r, "its replicas change");
    }
    if (!r->kind->bare)
        preview_riders(r, child);
    if (awaits_adoptions)
        json_remove_at(r->preview, "unmanagedPipelines"); /* by then there are none */
}
