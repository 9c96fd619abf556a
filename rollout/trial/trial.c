/* Starts a trial, looks after its child with the same stages as the promoted one, and drops it when
 * the rollout has moved on. */
#include "rollout/trial/trial.h"

#include "rollout/child/drift.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/round/follow.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/salvage.h"
#include "rollout/trial/shares.h"
#include "rollout/upgrade/steering.h"
#include "rollout/upgrade/steps.h"

enum {
    /* The rollout then holds two specs, and etcd takes 1.5 MiB. */
    HELD_LIMIT = 400000
};

bool trial_is_asked_for(const struct planner *p)
{
    const struct change *change = &p->change;
    return p->kind->trial.upgrading &&
           (change->class > CHANGE_DIRECT ||
            (change->wants_trial && change->verdict != VERDICT_DRIFT)) &&
           config_strategy(p->config, p->rollout) == STRATEGY_PROGRESSIVE;
}

const char *trial_obstacle(struct planner *p)
{
    const char *reduce = str_or(pipeline_reduce_vertex(rollout_spec(p->kind, p->rollout)),
                                pipeline_reduce_vertex(json_at(p->child, "spec")));
    if (reduce)
        return planner_text(p, "two copies of reduce vertex %s would split its windows", reduce);
    if (planner_peek(p, store_of_children(p->kind), k8s_name(p->child)).length > HELD_LIMIT)
        return "its spec is too large for status to keep a copy";
    return NULL;
}

static const char *own_schedule(const struct planner *p)
{
    return json_str_at(p->rollout, "spec", "strategy", "progressive", "assessmentSchedule");
}

struct schedule trial_schedule(const struct planner *p)
{
    struct schedule schedule = p->config->settings.schedules[p->kind->id];
    schedule_parse(own_schedule(p), &schedule);
    return schedule;
}

/* A spec that is broken says nothing about a stop, so the last word stands. */
static bool is_stopped(const struct planner *p)
{
    return p->valid ? p->kind->pauses && scale_stops_sources(rollout_spec(p->kind, p->rollout))
                    : json_true_at(p->status, "trial", "stopped");
}

bool trial_user_is_idle(const struct planner *p)
{
    return p->pause.user || is_stopped(p);
}

static void note_idleness(struct planner *p)
{
    json_t *record = json_at(p->status, "trial");
    json_put_at(record, is_stopped(p) ? json_true() : NULL, "stopped");
    if (!trial_user_is_idle(p))
        json_remove_at(record, "neverRan");
}

static bool spec_has_moved(const struct planner *trial)
{
    const char *hash = json_str_at(trial->status, "hash");
    return hash && !streq(hash, trial->spec_hash.text);
}

/* Returns whether the trial has lost its child, or is outdated before it has one. */
static bool supply_child(const struct planner *p, struct planner *trial)
{
    const char *name = json_str_at(trial->status, "name");
    if (!json_at(trial->status, "pendingChild") || !name_is_free(trial, name))
        return planner_confirm(trial, p->kind->child, name, NULL) &&
               drift_may_heal(trial,
                              planner_text(trial, "%s %s, which was deleted", p->kind->noun, name),
                              true);
    if (!p->valid || p->suspended)
        return false;
    /* Where it goes also depends on where the promoted child is, which a fork does not know. */
    trial->target = p->target;
    trial->isb.obstacle = p->isb.obstacle;
    if (spec_has_moved(trial) ||
        !streq(trial->target.isb, json_str_at(trial_report(p), "interStepBufferServiceName")))
        return true;
    if (trial->isb.obstacle) {
        await_isb(trial);
        return false;
    }
    /* Or a writer that spoils each trial would get new ones without end. */
    struct step *step = child_create_named(trial, name);
    if (step)
        step->heals = json_true_at(trial->status, "heals");
    return false;
}

/* A direct change makes no new trial, so it cannot bring code that has failed another. */
static bool is_outdated(const struct planner *trial)
{
    const struct change *change = &trial->change;
    if (!trial->valid || trial->suspended || trial->failure)
        return false;
    if (json_true_at(trial->status, "retry"))
        return true;
    if (change->verdict == VERDICT_DRIFT)
        return change->due && !change->undecided && change->class > CHANGE_DIRECT;
    return change->class > CHANGE_DIRECT || change->wants_trial;
}

/* Returns whether the trial is outdated. */
static bool compare_child(struct planner *trial)
{
    const json_t *live = trial->child;
    trial->child = salvage_child_as_tried(trial);
    plan_compare(trial);
    plan_riders_change(trial);
    trial->child = live;
    return !trial->halted && is_outdated(trial);
}

/* Returns whether the trial has just been found with a new spec. */
static bool follow_direct_change(struct planner *trial)
{
    const struct change *change = &trial->change;
    if (change->due && !change->undecided && change->class == CHANGE_DIRECT &&
        !salvage_has_swapped_spec(trial) && !trial->child_edited && !lifecycle_forbids_edits(trial))
        upgrade_write(trial);
    if (!change->compared || change->class != CHANGE_NONE)
        return false;
    bool has_moved = spec_has_moved(trial);
    json_put_at(trial->status, json_string(trial->spec_hash.text), "hash");
    return has_moved;
}

static void tend_child(struct planner *p, struct planner *trial, bool is_forced)
{
    p->trial.outdated = compare_child(trial);
    if (p->trial.outdated || trial->halted)
        return;
    if (follow_direct_change(trial) && !trial_has_failed(p))
        trial_restart_assessment(p);
    if (trial_has_failed(p) && p->kind->uses_isb)
        salvage_follow(p, trial, is_forced);
}

static struct planner fork_for_trial(struct planner *p)
{
    const json_t *pins = trial_own_pins(p);
    struct planner trial = planner_fork(p, ROLE_TRIAL, p->trial.child, JSON_PATH("trial"));
    pins_set(&trial, pins);
    return trial;
}

bool trial_is_outdated(struct planner *p)
{
    static stage_fn *const stages[] = {plan_record_child, plan_isb_link, NULL};
    struct planner trial = fork_for_trial(p);
    planner_run(&trial, stages);
    bool outdated = trial.child ? !trial.halted && compare_child(&trial) : spec_has_moved(&trial);
    planner_join(p, &trial);
    return outdated;
}

static void tend(struct planner *p)
{
    static stage_fn *const before[] = {plan_record_child, plan_health, plan_isb_link,
                                       plan_requests,     plan_proof,  NULL};
    static stage_fn *const after[] = {plan_pins, plan_settings, plan_budget, plan_riders, NULL};
    bool is_forced = trial_reason_to_skip(p) != NULL;
    struct planner trial = fork_for_trial(p);
    planner_run(&trial, before);
    if (trial.child && trial_has_failed(p))
        json_put_at(trial.status, json_string("failed"), "child", "result");
    lifecycle_answer_request(&trial);
    if (!trial.halted && trial.child)
        tend_child(p, &trial, is_forced);
    else if (!trial.halted)
        p->trial.outdated = supply_child(p, &trial);
    planner_run(&trial, after);
    p->trial.health = trial.health;
    p->trial.interrupted = trial.pause.upgrade;
    p->trial.settled = trial.child && !trial.child_edited && !trial.change.due &&
                       !salvage_has_swapped_spec(&trial);
    planner_join(p, &trial);
    trial_report_riders(p);
}

static void hold_promoted(struct planner *p)
{
    const json_t *held = json_at(p->status, "trial", "held");
    if (!held || p->trial.outdated)
        return;
    p->held = json_at(held, "spec");
    snprintf(p->spec_hash.text, sizeof p->spec_hash.text, "%s",
             str_or(json_str_at(held, "hash"), ""));
    p->target = p->home;
    p->isb.mover = NULL;
}

void trial_end(struct planner *p, bool replaced, const char *why)
{
    const char *name = planner_text(p, "%s", trial_name_in(p->kind, p->status));
    trial_abandon(p, replaced);
    planner_announce(p, NORMAL, replaced ? "TrialReplaced" : "TrialDiscontinued",
                     "The trial of %s %s has ended: %s", p->kind->noun, name, why);
    planner_wait(p, "Recycling", 0, "Retiring %s %s", p->kind->noun, name);
    p->halted = true;
}

const json_t *pins_of_waiting_stop(struct planner *p)
{
    bool waits =
        change_class_parse(json_str_at(p->known, "pendingChange", "class")) > CHANGE_DIRECT &&
        config_strategy(p->config, p->rollout) == STRATEGY_PROGRESSIVE;
    return p->child && ((waits && is_stopped(p)) || p->pause.only_stops_for)
               ? pins_at_zero(p, json_at(p->child, "spec"), true)
               : NULL;
}

void plan_trial(struct planner *p)
{
    trial_adopt(p);
    if (!trial_stands(p)) {
        pins_set(p, pins_of_waiting_stop(p));
        return;
    }
    if (!p->child) {
        trial_end(p, false, "the promoted one is gone");
        return;
    }
    p->pending = true;
    note_idleness(p);
    steering_follow_trial(p);
    tend(p);
    hold_promoted(p);
    pins_set(p, trial_promoted_pins(p));
}

/* The promoted child's pods by workload, or NULL while they are not known. */
static const json_t *count_pods(struct planner *p)
{
    json_t *pods = planner_keep(p, json_object());
    if (!p->kind->uses_isb) {
        json_put_at(pods, json_integer(json_int_at(p->child, "status", "replicas")), SOLE_WORKLOAD);
        return pods;
    }
    struct sighting vertices =
        follow_once(p, &numaflow_vertices, follow_vertex_labels(p, k8s_name(p->child)));
    if (vertices.refusal)
        planner_report_refusal(p, "list Vertices", vertices.refusal);
    JSON_EACH_MEMBER (name, vertex, vertices.objects)
        json_put_at(pods, json_integer(json_int_at(vertex, "status", "replicas")),
                    str_or(json_str_at(vertex, "spec", "name"), name));
    return vertices.objects ? pods : NULL;
}

/* Pods are counted to be shared out, so a pause on Trimtab's own account must be over. */
static bool may_begin(struct planner *p)
{
    if (!p->change.due || p->change.undecided || upgrade_step(p) != STEP_NONE || p->request.ids)
        return false;
    if (p->isb.obstacle)
        await_isb(p);
    return !p->isb.obstacle;
}

static void begin(struct planner *p)
{
    const json_t *last = trial_promoted_in(p->kind, p->known);
    bool counted = trial_name_in(p->kind, p->known) && json_at(last, "scaleValues") &&
                   streq(json_str_at(last, "name"), k8s_name(p->child));
    const json_t *pods = p->kind->pauses && !counted ? count_pods(p) : NULL;
    const char *name = name_next(p);
    if (!name || (p->kind->pauses && !counted && !pods) || !analysis_is_possible(p, name))
        return;
    name_spend(p, name);
    trial_begin(p, name, pods);
    note_idleness(p);
    planner_announce(p, NORMAL, "TrialStarted", "Trying %s %s beside %s: %s", p->kind->noun, name,
                     k8s_name(p->child), p->change.cause);
    if (!str_empty(own_schedule(p)) && !schedule_parse(own_schedule(p), &(struct schedule){0}))
        planner_announce(p, WARNING, "InvalidSchedule",
                         "spec.strategy.progressive.assessmentSchedule must be four numbers of "
                         "seconds, such as \"10,200,60,10\"; the default is used");
    planner_wait(p, "Creating", 0, "Creating %s %s", p->kind->noun, name);
    p->halted = true;
}

void plan_trial_change(struct planner *p)
{
    struct change *change = &p->change;
    /* The replacement would have the rollout's spec, which has yet to pass. */
    change->due &= !p->held || change->class != CHANGE_REPLACE;
    if (!p->child || p->held)
        return;
    bool progressive = config_strategy(p->config, p->rollout) == STRATEGY_PROGRESSIVE;
    const char *obstacle = progressive ? trial_obstacle(p) : NULL;
    bool called_for = trial_is_asked_for(p) && !obstacle;
    if (obstacle)
        p->remark =
            planner_text(p, "Changes take %s and not a trial, as %s",
                         p->kind->uses_isb ? "pause-and-drain" : "effect in place", obstacle);
    if (obstacle && trial_is_asked_for(p))
        change->cause = planner_text(p, "%s; it gets no trial, as %s", change->cause, obstacle);

    bool decided = change->compared && !change->undecided && !p->suspended;
    if (trial_stands(p) && decided && (p->trial.outdated || !called_for))
        trial_end(p, called_for,
                  called_for ? "another takes its place" : "no change calls for it any more");
    if (!trial_stands(p) && called_for && may_begin(p))
        begin(p);
    if (called_for || trial_stands(p))
        change->due = false;
}
