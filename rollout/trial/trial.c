#include "rollout/trial/trial.h"

#include "rollout/child/drift.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/observe/address.h"
#include "rollout/observe/isb_link.h"
#include "rollout/observe/windows.h"
#include "rollout/sync/riders.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/moves.h"
#include "rollout/trial/salvage.h"
#include "rollout/trial/shares.h"
#include "rollout/trial/verdict.h"
#include "rollout/upgrade/apply.h"
#include "rollout/upgrade/compare.h"
#include "rollout/upgrade/route.h"
#include "rollout/upgrade/steering.h"

static void note_idleness(struct round *r, const struct child *promoted)
{
    r->status->trial.stopped = user_has_stopped(r);
    r->status->trial.never_ran &= user_keeps_idle(r, promoted);
}

static bool spec_has_moved(const struct round *r)
{
    return r->status->trial.hash && !streq(r->status->trial.hash, r->rollout->hash);
}

/* Returns whether the trial has lost its child, or is outdated before it has one. */
static bool supply_child(struct round *r, struct family *family)
{
    struct child *trial = &family->trial;
    const char *name = r->status->trial.name;
    if (!trial->status->pending_name || !name_is_free(r, trial, name))
        return round_confirm(r, r->kind->child, name, NULL) &&
               drift_may_heal(r, round_text(r, "%s %s, which was deleted", r->kind->noun, name),
                              true);
    if (!r->valid || r->rollout->suspended)
        return false;
    /* Where it goes also depends on where the promoted child is. */
    trial->target = family->promoted.target;
    trial->isb.obstacle = family->promoted.isb.obstacle;
    if (spec_has_moved(r) || !streq(trial->target.isb, r->status->progressive.trial.isb))
        return true;
    if (trial->isb.obstacle) {
        isb_link_await(r, trial);
        return false;
    }
    /* Or a writer that spoils each trial would get new ones without end. */
    struct step *step = child_create_named(r, trial, name);
    if (step)
        step->heals = r->status->trial.heals;
    return false;
}

/* A direct change makes no new trial, so it cannot bring code that has failed another. */
static bool is_outdated(const struct round *r, const struct child *trial)
{
    const struct change *change = &trial->change;
    if (!r->valid || r->rollout->suspended || r->failure.message)
        return false;
    /* No comparison sees a hand edit during a salvage, which would drop the windows of a reduce. */
    if (r->status->trial.retry ||
        (r->status->trial.salvage.tried && windows_open_in(trial->object)))
        return true;
    if (change->verdict == VERDICT_DRIFT)
        return change->due && !change->undecided && change->class > CHANGE_DIRECT;
    return change->class > CHANGE_DIRECT || change->wants_trial;
}

/* Returns whether the trial is outdated. */
static bool compare_trial(struct round *r, struct child *trial)
{
    struct child as_tried = *trial;
    as_tried.object = salvage_object_as_tried(r, trial);
    compare_content(r, &as_tried);
    riders_compare(r, &as_tried);
    trial->change = as_tried.change;
    return !r->halted && is_outdated(r, trial);
}

static void follow_direct_change(struct round *r, struct child *trial)
{
    const struct change *change = &trial->change;
    if (rollout_spec_is_new(r->rollout))
        return;
    if (change->due && !change->undecided && change->class == CHANGE_DIRECT &&
        !r->status->trial.salvage.tried && !trial->edited && !lifecycle_forbids_edits(r, trial))
        apply_in_place(r, trial);
    if (!change->compared || change->class != CHANGE_NONE)
        return;
    if (spec_has_moved(r) && !status_trial_has_failed(r->status))
        trial_restart_assessment(r);
    r->status->trial.hash = trial->hash;
}

/* Once its spec is that of the promoted child again, it brings nothing to approve. */
static bool has_become_a_move(const struct round *r, const struct family *family)
{
    const struct trial_record *record = &r->status->trial;
    return record->hash && streq(record->hash, record->held.hash) &&
           !streq(family->trial.home.isb, family->promoted.home.isb);
}

static void follow_child(struct round *r, struct family *family, bool is_forced)
{
    family->findings.outdated = compare_trial(r, &family->trial);
    bool is_salvaged = status_trial_has_failed(r->status) && r->kind->uses_isb;
    if (!family->findings.outdated && !r->halted) {
        follow_direct_change(r, &family->trial);
        if (has_become_a_move(r, family))
            r->status->trial.code_hash = NULL;
        if (is_salvaged)
            salvage_follow(r, family, is_forced);
    }
    if (is_salvaged && !is_forced)
        salvage_keep_pause(r, &family->trial);
}

static struct child *open_child(struct round *r, struct family *family)
{
    struct child *trial = &family->trial;
    trial->pause.user = user_has_paused(&family->promoted);
    const json_t *pins = shares_trial_pins(r, trial);
    /* A hand edit has given it a reduce, so it has only its sources stopped. */
    if (windows_lost_by_pause(trial->object) &&
        (trial->pause.user || status_trial_has_failed(r->status))) {
        trial->pause.user = false;
        pins = pins_at_zero(r, child_spec(trial), true);
    }
    pins_set(r, trial, pins);
    family_record_child(r, trial);
    return trial;
}

bool trial_is_outdated(struct round *r, struct family *family)
{
    struct child *trial = open_child(r, family);
    if (r->kind->uses_isb && !r->halted)
        isb_link_find(r, trial);
    return trial->object ? !r->halted && compare_trial(r, trial) : spec_has_moved(r);
}

static void report_riders(struct round *r, const struct child *trial)
{
    json_t *riders = round_keep(r, json_deep_copy(trial->status->riders));
    JSON_EACH (rider, riders) {
        json_object_del(rider, "hash");
        json_object_del(rider, "baseline");
    }
    r->status->progressive.trial.riders = riders;
}

static void tend_child(struct round *r, struct family *family)
{
    /* Force that cannot be followed yet must not keep a failed trial's messages waiting. */
    bool is_forced = r->valid && r->stored->phase != PHASE_FAILED && !r->rollout->suspended &&
                     verdict_reason_to_skip(r, family);
    struct child *trial = open_child(r, family);
    child_run(r, trial, r->kind->look);
    if (trial->object && status_trial_has_failed(r->status))
        trial->record->result = "failed";
    lifecycle_answer_request(trial);
    if (!r->halted && trial->object)
        follow_child(r, family, is_forced);
    else if (!r->halted)
        family->findings.outdated = supply_child(r, family);
    child_run(r, trial, r->kind->tend);
    family->findings.settled =
        trial->object && !trial->edited && !trial->change.due && !r->status->trial.salvage.tried;
    report_riders(r, trial);
}

/* Brings the content that the promoted child is held to up to date. */
static void steer_promoted(struct round *r, const struct child *promoted)
{
    struct trial_record *record = &r->status->trial;
    if (!steering_is_due(r) || rollout_spec_is_new(r->rollout))
        return;
    /* A trial that undoes a hand edit holds nothing, until there is a new spec. */
    bool is_new = !streq(record->hash, r->rollout->hash);
    const json_t *steered = steering_apply(r, promoted, shares_content_to_hold(r, promoted).spec);
    const json_t *labelled = address_label_all(r, steered);
    steered = labelled ? labelled : steered;
    if (steered && (is_new || record->held.spec))
        record->held = (struct held_record){NULL, round_hash_text(r, steered), steered};
    if (!steering_is_inherited(r) || (is_new && record->hash))
        shares_divide_again(r, promoted);
    steering_finish(r);
}

static void hold_promoted(struct child *promoted, const struct held_record *held)
{
    promoted->held = held->spec;
    promoted->hash = str_or(held->hash, "");
    promoted->target = promoted->home;
    promoted->isb.mover = NULL;
}

void trial_tend(struct round *r, struct family *family)
{
    struct child *promoted = &family->promoted;
    trial_take_over(r, promoted);
    if (!status_trial(r->status)) {
        pins_set(r, promoted, pins_of_waiting_stop(r, promoted));
        return;
    }
    if (!promoted->object) {
        trial_end(r, false, "the promoted one is gone");
        return;
    }
    r->pending = true;
    note_idleness(r, promoted);
    steer_promoted(r, promoted);
    tend_child(r, family);
    if (r->status->trial.held.spec && !family->findings.outdated)
        hold_promoted(promoted, &r->status->trial.held);
    pins_set(r, promoted, shares_promoted_pins(r, family));
}

/* Pods are counted to be shared out, so a pause on Trimtab's own account must be over. */
static bool may_begin(struct round *r, const struct child *promoted)
{
    if (!promoted->change.due || promoted->change.undecided ||
        promoted->upgrade->step != UPGRADE_NONE || promoted->request.ids)
        return false;
    if (promoted->isb.obstacle)
        isb_link_await(r, promoted);
    return !promoted->isb.obstacle;
}

static void begin(struct round *r, const struct child *promoted)
{
    bool counts = r->kind->trial.count_pods && !shares_are_stored(r, promoted);
    const json_t *pods = counts ? r->kind->trial.count_pods(r, promoted) : NULL;
    const char *name = name_next(r, promoted);
    if (!name || (counts && !pods) || !analysis_is_possible(r, promoted, name))
        return;
    name_spend(r, name);
    trial_begin(r, promoted, name, pods);
    note_idleness(r, promoted);
    round_announce(r, NORMAL, "TrialStarted", "Trying %s %s beside %s: %s", r->kind->noun, name,
                   promoted->name, promoted->change.cause);
    verdict_check_schedule(r);
    round_wait(r, WAIT_CREATING, "Creating %s %s", r->kind->noun, name);
    r->halted = true;
}

static void explain_lack_of_trials(struct round *r, struct child *promoted,
                                   const struct route *route)
{
    const char *obstacle =
        r->strategy == STRATEGY_PROGRESSIVE ? route_trial_obstacle(r, promoted) : NULL;
    if (obstacle)
        r->remarks.calm =
            round_text(r, "Changes take %s and not a trial, as %s",
                       r->kind->uses_isb ? "pause-and-drain" : "effect in place", obstacle);
    if (route->no_trial)
        promoted->change.cause =
            round_text(r, "%s; it gets no trial, as %s", promoted->change.cause, route->no_trial);
}

void trial_follow_change(struct round *r, struct family *family)
{
    struct child *promoted = &family->promoted;
    struct change *change = &promoted->change;
    change->due &= !held_child_obstacle(r, promoted) && !steering_is_stale(r, promoted);
    if (!promoted->object || promoted->held)
        return;
    struct route route = route_of(r, promoted);
    bool called_for = route.way == ROUTE_TRIAL;
    explain_lack_of_trials(r, promoted, &route);

    bool decided = change->compared && !change->undecided && !r->rollout->suspended;
    if (status_trial(r->status) && decided && (family->findings.outdated || !called_for))
        trial_end(r, called_for,
                  called_for ? "another takes its place" : "no change calls for it any more");
    if (!status_trial(r->status) && called_for && may_begin(r, promoted))
        begin(r, promoted);
    if (called_for || status_trial(r->status))
        change->due = false;
}
