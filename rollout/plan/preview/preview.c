#include "rollout/plan/preview/preview.h"

#include "rollout/api/riders.h"
#include "rollout/child/adoption.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/settings.h"
#include "rollout/child/write.h"
#include "rollout/history/revisions.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/address.h"
#include "rollout/observe/approval.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/preview/backlog.h"
#include "rollout/plan/preview/parts.h"
#include "rollout/plan/preview/turn.h"
#include "rollout/sync/permission.h"
#include "rollout/sync/riders.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/trial.h"
#include "rollout/trial/verdict.h"
#include "rollout/upgrade/survey.h"

/* An ISB that is only just being created has nothing to say for itself. */
static void preview_obstacle(struct round *r, const struct child *child)
{
    const json_t *isb = round_get(r, STORE_ISBS, child->target.isb);
    if (isb && !json_at(isb, "status"))
        preview_step(r, "Wait", "Wait for ISB %s to be healthy", child->target.isb);
    else
        preview_step(r, "Wait", "Wait for %s", child->isb.obstacle);
}

/* Only kinds and names, as a rider may be a Secret. */
static void preview_new_riders(struct round *r, const char *object, bool on_trial)
{
    AUTO_JSON json_t *manifests =
        riders_render(r->kind, r->rollout->object, object, r->rollout->spec, false);
    AUTO_JSON json_t *titles = json_array();
    JSON_EACH (manifest, manifests)
        json_array_append_new(titles, json_string(manifest_title(r, manifest)));
    bool has_autoscaler = on_trial && json_find(manifests, "kind", "HorizontalPodAutoscaler");
    if (json_array_size(titles) > 0)
        preview_step(r, "Rider", "Create its riders: %s%s", round_list(r, titles),
                     has_autoscaler ? ". An autoscaler waits for the promotion" : "");
}

static void preview_write(struct round *r, const struct child *child)
{
    if (child->change.class != CHANGE_REPLACE) {
        preview_step(r, "Update", "Update %s %s in place", r->kind->noun, child->name);
        return;
    }
    const char *name = str_or(address_kept_name(r), str_or(name_next(r, child), "another"));
    preview_step(r, "Replace",
                 r->kind->hosts_buffers ? "Beside %s %s, create %s" : "Delete %s %s and create %s",
                 r->kind->noun, child->name, name);
    preview_new_riders(r, name, false);
}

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

static void preview_pipeline(struct round *r, struct child *child, struct route *route)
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
    if (route->way == ROUTE_BLOCKED)
        preview_step(
            r, "Blocked",
            "Wait for consent to losing messages that come late to reduce vertex %s, by %s",
            route->spared, consent_instruction(r));
    else
        preview_step(r, "Undrained",
                     "Leave reduce vertex %s running, with a Warning, as a pause would drop its "
                     "open windows. It drops what the restart makes late",
                     route->spared);
}

static void preview_successor(struct round *r, const struct child *child, const char *role)
{
    const char *name = str_or(name_next(r, child), "another");
    json_put_at(r->preview, json_incref(child_new(r, child, name, &(json_t *){NULL})), role);
}

static void preview_platform(struct round *r, const struct child *child, struct route *route)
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

static bool promotion_is_forced(const struct round *r)
{
    return json_true_at(r->rollout->strategy, "progressive", "forcePromote");
}

/* Those reach it while the ISB that it moves to is still starting. */
static bool brings_only_direct_changes_along(const struct child *child)
{
    JSON_EACH (difference, child->change.differences) {
        const json_t *field = json_array_get(json_at(difference, "path"), 0);
        if (change_class_of(difference) > CHANGE_DIRECT &&
            !streq(json_string_value(field), "interStepBufferServiceName"))
            return false;
    }
    return child->isb.mover != NULL;
}

static bool trial_awaits_user(const struct round *r, const struct child *child)
{
    return !promotion_is_forced(r) && user_keeps_idle(r, child) &&
           !streq(k8s_annotation(child->object, ANNOTATION_HASH), child->hash) &&
           !brings_only_direct_changes_along(child);
}

static void preview_assessment(struct round *r, const struct child *child, const char *name)
{
    struct schedule schedule = verdict_schedule(r);
    if (promotion_is_forced(r))
        preview_step(r, "Unassessed", "Skip the assessment, as forcePromote is set");
    else if (trial_awaits_user(r, child))
        preview_step(r, "Wait", "Assess it once the rollout is no longer paused or stopped");
    else if (user_keeps_idle(r, child))
        preview_step(r, "Unassessed",
                     "Skip the assessment, as this spec runs already and ingests nothing");
    else if (!r->kind->pauses)
        preview_step(
            r, "Assess",
            "Move each of its pipelines to %s by its own strategy. If the trial of one fails, "
            "stop there",
            name);
    else
        preview_step(r, "Assess",
                     "After %s, give it %s to stay healthy for %s%s. If it fails, keep %s",
                     duration_format(schedule.delay).text, duration_format(schedule.end).text,
                     duration_format(schedule.period).text,
                     analysis_is_wanted(r) ? ", then run its analysis" : "", child->name);
}

static void preview_trial(struct round *r, const struct child *child)
{
    const char *name = str_or(name_next(r, child), "another");
    if (child->isb.obstacle)
        preview_obstacle(r, child);
    preview_step(r, "Trial", "Beside %s %s, create %s%s", r->kind->noun, child->name, name,
                 r->kind->pauses ? " with half as many pods" : "");
    preview_new_riders(r, name, true);
    if (r->kind->platform)
        preview_successor(r, child, "tried");
    preview_assessment(r, child, name);
    if (json_true_at(r->rollout->strategy, "progressive", "manualPromotion") &&
        !promotion_is_forced(r) &&
        (!streq(child->record->hash, child->hash) || child->change.by_rider))
        preview_step(r, "Approval", "If it passes, wait for `trimtab approve`");
    preview_step(r, "Promote", "Promote %s, and %s %s", name,
                 r->kind->uses_isb ? "drain and delete" : "delete", child->name);
}

/* For what has to be done though the promoted child's content stays. */
static void count_as_direct(struct round *r, const char *cause)
{
    json_object_update_missing_new(
        r->preview,
        json_pack("{s:s, s:s}", "class", change_class_name(CHANGE_DIRECT), "cause", cause));
}

/* Returns whether the trial that stands is one of this very spec. */
static bool preview_standing_trial(struct round *r, struct family *family, bool called_for)
{
    const char *name = status_trial(r->status);
    if (!name)
        return false;
    if (!called_for || trial_is_outdated(r, family)) {
        preview_step(r, "Retire", "End the trial of %s, and retire it", name);
        count_as_direct(r, "it ends a trial");
        return false;
    }
    if (r->status->trial.hash && !streq(r->status->trial.hash, r->rollout->hash))
        preview_step(r, "Update", "Make the direct changes to %s and %s in place",
                     family->promoted.name, name);
    if (promotion_is_forced(r))
        preview_step(r, "Promote", "Promote %s, as forcePromote is set", name);
    else
        preview_step(r, "Wait",
                     status_trial_has_failed(r->status) ? "Leave the failed trial of %s as it is"
                                                        : "Go on with the trial of %s",
                     name);
    return true;
}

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
                        ? !trial_awaits_user(r, child)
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
        count_as_direct(r, "its replicas change");
    }
    if (!r->kind->bare)
        preview_riders(r, child);
    if (awaits_adoptions)
        json_remove_at(r->preview, "unmanagedPipelines"); /* by then there are none */
}
