/* Says what a pass would do about the spec as it now stands, for `trimtab plan`. It follows the
 * stages that decide this, and takes its route from the same functions. */
#include "rollout/plan/preview.h"

#include "rollout/api/manifest.h"
#include "rollout/api/riders.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/trial.h"
#include "rollout/upgrade/steps.h"

enum {
    LISTED_BUFFERS = 1000
};

PRINTF(3, 4) static void add_step(struct planner *p, const char *step, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_array_append_new(json_at(p->preview, "steps"),
                          json_pack("{s:s, s:o}", "step", step, "message",
                                    json_message("%s", planner_vtext(p, format, args))));
    va_end(args);
}

void preview_lost_buffers(const json_t *pipeline, const json_t *after, json_t *names)
{
    AUTO_JSON json_t *kept = pipeline_vertices(after);
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        int64_t first = json_at(kept, name) ? vertex_buffer_count(json_at(kept, name)) : 0;
        for (int64_t i = first; i < vertex_buffer_count(vertex) && i - first < LISTED_BUFFERS; i++)
            json_array_append_new(names, json_message("%s-%s-%s-%lld", k8s_namespace(pipeline),
                                                      k8s_name(pipeline), name, (long long)i));
    }
}

static void list_buffers(struct planner *p, const json_t *pipeline, const json_t *after)
{
    preview_lost_buffers(pipeline, after, json_at(p->preview, "deletedBuffers"));
}

static const char *if_undrained(const struct planner *p)
{
    enum consent consent = consent_to_change(p);
    if (drain_ruling(&(struct drain){DRAIN_FAILED}, p->change.class, consent) == RULING_HOLD)
        return p->pause.user ? "block" : "resume and try again, three times in all, then block";
    return p->change.class >= CHANGE_DESTRUCTIVE ? "go on, and lose what is in the buffers"
                                                 : "go on with a Warning";
}

/* An ISB that is only just being created has nothing to say for itself. */
static void preview_obstacle(struct planner *p)
{
    const json_t *isb = planner_get(p, STORE_ISBS, p->target.isb);
    if (isb && !json_at(isb, "status"))
        add_step(p, "Wait", "Wait for ISB %s to be healthy", p->target.isb);
    else
        add_step(p, "Wait", "Wait for %s", p->isb.obstacle);
}

/* Its own change then waits, and arrives with the Pipeline that is built on the next ISB. */
static bool moves_with_isb(const struct planner *p)
{
    const char *class = json_str_at(p->isb.requester, "status", "pendingChange", "class");
    return p->isb.request && change_class_parse(class) == CHANGE_REPLACE;
}

/* Only kinds and names, as a rider may be a Secret. */
static void preview_new_riders(struct planner *p, const char *child, bool on_trial)
{
    AUTO_JSON json_t *manifests =
        riders_render(p->kind, p->rollout, child, rollout_spec(p->kind, p->rollout), false);
    AUTO_JSON json_t *titles = json_array();
    JSON_EACH (manifest, manifests)
        json_array_append_new(titles, json_string(manifest_title(p, manifest)));
    bool waits = on_trial && json_find(manifests, "kind", "HorizontalPodAutoscaler");
    if (json_array_size(titles) > 0)
        add_step(p, "Rider", "Create its riders: %s%s", planner_list(p, titles),
                 waits ? ". An autoscaler waits for the promotion" : "");
}

static void preview_write(struct planner *p)
{
    if (p->change.class != CHANGE_REPLACE) {
        add_step(p, "Update", "Update %s %s in place", p->kind->noun, k8s_name(p->child));
        return;
    }
    const char *name = str_or(name_next(p), "another");
    add_step(p, "Replace",
             p->kind == ISB_ROLLOUT ? "Beside %s %s, create %s" : "Delete %s %s and create %s",
             p->kind->noun, k8s_name(p->child), name);
    preview_new_riders(p, name, false);
}

static void preview_drain(struct planner *p, const json_t *after)
{
    const char *name = k8s_name(p->child);
    if (p->request.ids)
        add_step(p, "Pausing", "Keep %s paused. If it has not drained, %s", name, if_undrained(p));
    else if (pipeline_wants_pause(json_at(p->child, "spec")))
        add_step(p, "Pausing", "Check that %s has drained in its pause. If it has not, %s", name,
                 if_undrained(p));
    else
        add_step(p, "Pausing", "Pause %s and wait up to %s for it to drain. If it does not, %s",
                 name, duration_format(pipeline_pause_grace(after)).text, if_undrained(p));
}

static void preview_windows(struct planner *p, const char *reduce, bool needs_consent)
{
    if (needs_consent)
        add_step(p, "Blocked",
                 "Wait for consent to losing the open windows of reduce vertex %s, by %s", reduce,
                 consent_instruction(p));
    else
        add_step(p, "Undrained", "Lose the open windows of reduce vertex %s, with a Warning",
                 reduce);
}

static void preview_pipeline(struct planner *p, const json_t *after)
{
    const char *spared = upgrade_spared_reduce(p);
    const char *reduce = upgrade_reduce_at_stake(p);
    bool drains = upgrade_needs_drain(p) && (reduce || consent_to_change(p) != CONSENT_AT_ONCE);
    list_buffers(p, p->child, p->change.class == CHANGE_REPLACE ? NULL : after);
    if (p->request.ids)
        add_step(p, p->isb.request ? "PausedForISB" : "PausedForController",
                 "Pause while %s upgrades", p->request.requesters);
    if (p->change.class == CHANGE_REPLACE && p->isb.obstacle)
        preview_obstacle(p);
    if (reduce)
        preview_windows(p, reduce, drains && consent_to_change(p) < CONSENT_PROCEED);
    if (drains)
        preview_drain(p, after);
    else if (spared)
        add_step(p, "Undrained",
                 "Skip the drain, with a Warning, as a pause would drop the open "
                 "windows of reduce vertex %s",
                 spared);
    else if (p->change.class > CHANGE_DIRECT && pipeline_has_ingested(p->child))
        add_step(p, "Undrained", "Skip the drain, with a Warning");
    preview_write(p);
    if (drains)
        add_step(p, "Deploying", "Wait for Numaflow to deploy it");
    if ((drains || p->request.ids) && !p->pause.user)
        add_step(p, "Resuming", "Resume it");
}

static void preview_platform(struct planner *p)
{
    struct platform_users users = platform_users_of(p, p->child);
    bool replaces = p->change.class == CHANGE_REPLACE && !p->kind->bare;
    bool drains = upgrade_needs_drain(p);
    if (drains) {
        json_put_at(p->preview, json_incref(users.rollouts), "pausedPipelines");
        if (consent_to_change(p) == CONSENT_AT_ONCE)
            add_step(p, "Pausing", "Ask its pipelines to pause, without waiting for them");
        else
            add_step(p, "Pausing",
                     "Pause its pipelines and wait for each to drain. If one does not, and has no "
                     "policy of its own, %s",
                     if_undrained(p));
    } else if (p->change.class > CHANGE_DIRECT) {
        add_step(p, "Undrained", "Skip the drain of its pipelines");
    }
    if (p->change.class > CHANGE_DIRECT)
        json_put_at(p->preview, json_incref(users.unmanaged), "unmanagedPipelines");
    preview_write(p);
    if (drains)
        add_step(p, "Deploying", "Wait for it to be healthy%s",
                 replaces ? "" : ", then let the pipelines resume");
    if (!replaces)
        return;
    add_step(p, "Moving", "Replace each pipeline with one on the new ISB, then delete %s",
             k8s_name(p->child));
    JSON_EACH (name, users.managed)
        list_buffers(p, planner_get(p, STORE_PIPELINES, json_string_value(name)), NULL);
}

static bool promotion_is_forced(const struct planner *p)
{
    return json_true_at(p->rollout, "spec", "strategy", "progressive", "forcePromote");
}

static void preview_assessment(struct planner *p, const char *name)
{
    struct schedule schedule = trial_schedule(p);
    if (promotion_is_forced(p))
        add_step(p, "Unassessed", "Skip the assessment, as forcePromote is set");
    else if (trial_user_is_idle(p) &&
             streq(k8s_annotation(p->child, ANNOTATION_HASH), p->spec_hash.text))
        add_step(p, "Unassessed",
                 "Skip the assessment, as this spec runs already and ingests nothing");
    else if (trial_user_is_idle(p))
        add_step(p, "Wait", "Assess it once the rollout is no longer paused or stopped");
    else if (!p->kind->pauses)
        add_step(p, "Assess",
                 "Move each of its pipelines to %s by its own strategy. If the trial of one fails, "
                 "stop there",
                 name);
    else
        add_step(p, "Assess", "After %s, give it %s to stay healthy for %s%s. If it fails, keep %s",
                 duration_format(schedule.delay).text, duration_format(schedule.end).text,
                 duration_format(schedule.period).text,
                 analysis_is_wanted(p) ? ", then run its analysis" : "", k8s_name(p->child));
}

static void preview_trial(struct planner *p)
{
    const char *name = str_or(name_next(p), "another");
    if (p->isb.obstacle)
        preview_obstacle(p);
    add_step(p, "Trial", "Beside %s %s, create %s%s", p->kind->noun, k8s_name(p->child), name,
             p->kind->pauses ? " with half of the pods" : "");
    preview_new_riders(p, name, true);
    if (p->kind->is_platform)
        json_put_at(p->preview, json_incref(child_new(p, name, &(json_t *){NULL})), "tried");
    preview_assessment(p, name);
    add_step(p, "Promote", "Promote %s, and %s %s", name,
             p->kind->uses_isb ? "drain and delete" : "delete", k8s_name(p->child));
}

/* For what has to be done though the promoted child's content stays. */
static void count_as_direct(struct planner *p, const char *cause)
{
    json_object_update_missing_new(
        p->preview,
        json_pack("{s:s, s:s}", "class", change_class_name(CHANGE_DIRECT), "cause", cause));
}

/* Returns whether the trial that stands is one of this very spec. */
static bool preview_standing_trial(struct planner *p)
{
    const char *name = trial_name_in(p->kind, p->status);
    if (!name)
        return false;
    if (!trial_is_asked_for(p) || trial_is_outdated(p)) {
        add_step(p, "Retire", "End the trial of %s, and retire it", name);
        count_as_direct(p, "it ends a trial");
        return false;
    }
    if (!streq(str_or(json_str_at(p->status, "trial", "hash"), p->spec_hash.text),
               p->spec_hash.text))
        add_step(p, "Update", "Make the direct changes to %s and %s in place", k8s_name(p->child),
                 name);
    if (promotion_is_forced(p))
        add_step(p, "Promote", "Promote %s, as forcePromote is set", name);
    else
        add_step(p, "Wait",
                 trial_has_failed(p) ? "Leave the failed trial of %s as it is"
                                     : "Go on with the trial of %s",
                 name);
    return true;
}

static void preview_creation(struct planner *p)
{
    const char *name = name_next(p);
    if (!name)
        return;
    json_t *note;
    json_t *child = child_new(p, name, &note);
    const struct answer *answer =
        p->isb.obstacle ? NULL
                        : planner_ask(p,
                                      (struct k8s_request){K8S_CREATE, p->kind->child, .name = name,
                                                           .body = child, .dry_run = true},
                                      NULL);
    if (answer && answer->problem)
        planner_report_refusal(p, planner_text(p, "create %s", name), answer);
    json_put_at(p->preview, json_incref(child), "created");
    if (p->isb.obstacle)
        preview_obstacle(p);
    add_step(p, "Create", "Create %s %s%s", p->kind->noun, name,
             p->isb.request ? ", paused until its ISB has upgraded" : "");
    preview_new_riders(p, name, false);
}

/* The writes to the riders of a child that stays, once it has the rollout's spec. */
static void preview_riders(struct planner *p)
{
    if (!p->child || p->change.class == CHANGE_REPLACE || trial_stands(p) ||
        (trial_is_asked_for(p) && !trial_obstacle(p)))
        return;
    json_t *updated = planner_keep(p, json_copy((json_t *)p->child));
    json_put_at(updated, json_incref((json_t *)rollout_spec(p->kind, p->rollout)), "spec");
    p->child = updated;
    p->change.undecided = false;
    plan_riders(p);
    for (const struct step *step = p->writes; step; step = step->next) {
        const struct k8s_request *request = &step->request;
        if (request->verb == K8S_PATCH && json_array_size(step->events) == 0)
            continue; /* only our own marks on it */
        const char *verb = request->verb == K8S_CREATE ? "Create" : "Update";
        add_step(p, "Rider", "%s %s %s", request->verb == K8S_DELETE ? "Delete" : verb,
                 request->resource->kind, request->name);
    }
}

void plan_preview_start(struct planner *p)
{
    pins_set(p, NULL);
}

static void preview_child(struct planner *p)
{
    const json_t *after = rollout_spec(p->kind, p->rollout);
    if (p->suspended)
        add_step(p, "Wait", "Wait until the rollout is no longer suspended");
    if (streq(p->wait.reason, "InvalidConfig"))
        add_step(p, "Wait", "Wait, as %s", config_problem(p->config, p->kind, p->rollout));
    if (!p->child && p->valid)
        preview_creation(p);

    if (p->pause.only_stops_for)
        add_step(p, "Blocked",
                 "Stop its sources, and pause it only with consent to losing the open "
                 "windows of reduce vertex %s",
                 p->pause.only_stops_for);
    bool goes_on = p->change.compared && preview_standing_trial(p);

    /* Drift that is left standing is no part of what applying this spec does. */
    struct change *change = &p->change;
    if (change->class == CHANGE_NONE || (change->verdict == VERDICT_DRIFT && !change->due))
        return;
    if (moves_with_isb(p) && change->class < CHANGE_REPLACE) {
        change->class = CHANGE_REPLACE;
        change->cause = "its ISB is replaced";
        p->isb.mover = p->isb.requester;
    }
    const char *obstacle = trial_is_asked_for(p) ? trial_obstacle(p) : NULL;
    if (obstacle)
        add_step(p, "NoTrial", "Skip the trial, as %s", obstacle);
    json_object_update_new(p->preview,
                           json_pack("{s:s, s:s, s:b, s:O*, s:O*}", "class",
                                     change_class_name(change->class), "cause", change->cause,
                                     "heals", change->verdict == VERDICT_DRIFT, "differences",
                                     json_at(p->status, "pendingChange", "differences"), "before",
                                     json_at(p->child, "spec")));
    if (goes_on)
        return;
    if (trial_is_asked_for(p) && !obstacle)
        preview_trial(p);
    else if (p->kind->uses_isb)
        preview_pipeline(p, after);
    else if (p->kind->pauses)
        preview_write(p);
    else
        preview_platform(p);
}

void plan_preview(struct planner *p)
{
    p->preview = planner_keep(p, json_pack("{s:[], s:[]}", "steps", "deletedBuffers"));
    preview_child(p);
    if (!p->kind->bare)
        preview_riders(p);
}
