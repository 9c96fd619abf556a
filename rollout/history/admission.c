#include "rollout/history/admission.h"

#include "rollout/history/revisions.h"
#include "rollout/history/run.h"
#include "rollout/history/substitute.h"
#include "rollout/observe/approval.h"

#define ABORT_CAUSE "it was aborted"

/* Earlier stages have planned for the declared spec, and none of that may be stored. */
static void start_over(struct round *r)
{
    struct history_record history = r->status->history;
    round_start_over(r);
    r->status->history = history;
}

/* Returns false if the round is halted. */
static bool recall(struct round *r, const struct child *promoted)
{
    struct history_record *history = &r->status->history;
    bool was_lost = history->is_lost;
    if (!was_lost && (history->run.hash || !revisions_lack_spec(r, promoted)))
        return true;
    struct revision newest = revisions_recall(r, promoted);
    if (r->halted)
        return false;
    /* Nothing says any more since when it has run, so nothing is rolled back for it. */
    history->run.is_proven = was_lost && newest.spec;
    /* A pass that has saved this revision may have ended before it used its approval up. */
    if (streq(newest.run.hash, r->rollout->hash) && approval_is_needed(r, CHANGE_REPLACE))
        approval_take(r);
    if (was_lost && streq(newest.in_place_of, r->rollout->declared_hash)) {
        start_over(r);
        substitute_begin(r, (struct substitute_record){.reason = SUBSTITUTE_ROLLED_BACK}, &newest);
    }
    return !r->halted;
}

/* The last good one; or failing that the one that runs, if the change has not reached it. */
static struct revision way_back(struct round *r, const struct child *promoted)
{
    const char *declared = r->rollout->declared_hash;
    struct revision good = revisions_get(r, r->status->history.good);
    if (r->halted || (good.spec && !streq(good.run.hash, declared)))
        return good;
    return streq(promoted->record->hash, declared) ? (struct revision){0}
                                                   : revisions_of_child(r, promoted);
}

static struct revision current_spec(struct round *r, const struct child *promoted)
{
    const struct run_record *run = &r->status->history.run;
    if (run_was_taken_back(run))
        return way_back(r, promoted);
    struct revision revision = revisions_get(r, run->revision);
    return r->halted || (revision.spec && streq(revision.run.hash, run->hash))
               ? revision
               : revisions_of_child(r, promoted);
}

static void take_back(struct round *r, const struct child *promoted, enum substitute_reason reason,
                      const char *cause)
{
    struct revision target = way_back(r, promoted);
    bool aborts = reason == SUBSTITUTE_ABORTED;
    if (r->halted)
        return;
    if (!substitute_can_be(&target) || streq(target.run.hash, r->rollout->hash)) {
        abort_take(r);
        r->status->history.good = 0;
        round_announce(r, WARNING, "NoWayBack",
                       "Spec %s cannot be taken back, as the last good one %s; commit another",
                       r->rollout->hash, target.spec ? "is too large for status" : "is not kept");
        return;
    }
    start_over(r);
    abort_take(r);
    r->status->history.run.outcome = aborts ? OUTCOME_ABORTED : OUTCOME_ROLLED_BACK;
    if (target.run.revision)
        r->status->last_good = target.run.hash;
    substitute_begin(r, (struct substitute_record){.reason = reason, .cause = cause}, &target);
    round_announce(r, WARNING, aborts ? "Aborted" : "RolledBack",
                   "Going back from spec %s to %s; see status.message", r->rollout->hash,
                   target.run.hash);
}

/* The spec before the new one may itself be on trial, or failing. */
static struct revision spec_after_abort(struct round *r, const struct child *promoted)
{
    const struct run_record *run = &r->status->history.run;
    /* Once status has been lost, nothing says how the spec that runs has fared. */
    bool is_recalled = run->is_proven && run->outcome == OUTCOME_UNAPPLIED &&
                       streq(run->hash, k8s_annotation(promoted->object, ANNOTATION_HASH));
    bool current_is_good = run->outcome == OUTCOME_HEALTHY || is_recalled;
    struct revision good = current_is_good ? (struct revision){0} : way_back(r, promoted);
    return good.spec || r->halted ? good : current_spec(r, promoted);
}

static void refuse(struct round *r, const struct child *promoted)
{
    struct revision target = spec_after_abort(r, promoted);
    if (r->halted)
        return;
    start_over(r);
    abort_take(r);
    substitute_begin(
        r, (struct substitute_record){.reason = SUBSTITUTE_ABORTED, .cause = ABORT_CAUSE}, &target);
    round_announce(r, WARNING, "Aborted", "Spec %s is not rolled out", r->rollout->hash);
}

static void keep_waiting(struct round *r, const struct child *promoted, const struct change *change)
{
    struct revision current = current_spec(r, promoted);
    if (r->halted)
        return;
    start_over(r);
    substitute_begin(r,
                     (struct substitute_record){.reason = SUBSTITUTE_UNAPPROVED,
                                                .class = change->class,
                                                .cause = change->cause},
                     &current);
    round_announce(r, NORMAL, CONDITION_UNAPPROVED, "%s", r->remarks.unapproved);
}

static void weigh_new_spec(struct round *r, const struct family *family)
{
    static const struct change creation = {VERDICT_UPDATE, CHANGE_REPLACE,
                                           .cause = "its child is created"};
    const struct child *promoted = &family->promoted;
    const struct change *change = promoted->object ? run_change(family) : &creation;
    bool needs_approval = approval_is_needed(r, change->class);
    if (abort_is_asked(r)) {
        refuse(r, promoted);
    } else if (needs_approval && !approval_is_given(r)) {
        keep_waiting(r, promoted, change);
    } else {
        revisions_add(r, promoted);
        if (needs_approval && !revisions_lack_spec(r, promoted))
            approval_take(r);
    }
}

/* A spec that the server refuses is never let in. */
static bool change_is_known(const struct family *family)
{
    return (!family->promoted.object || family->promoted.change.compared) &&
           (!family->trial.object || family->trial.change.compared);
}

void admission_follow(struct round *r, struct family *family)
{
    const struct child *promoted = &family->promoted;
    bool is_substitute = rollout_has_substitute(r->rollout);
    if (r->rollout->suspended)
        r->status->history.run.unready_since = r->status->history.run.failing_since = 0;
    if (!r->valid || r->rollout->suspended || !recall(r, promoted))
        return;
    if (revisions_lack_spec(r, promoted)) {
        if (is_substitute)
            revisions_add(r, promoted);
        else if (change_is_known(family))
            weigh_new_spec(r, family);
        return;
    }
    const char *failure = run_failure(r, promoted);
    if (!is_substitute && abort_is_asked(r))
        take_back(r, promoted, SUBSTITUTE_ABORTED, ABORT_CAUSE);
    else if (failure)
        take_back(r, promoted, SUBSTITUTE_ROLLED_BACK, failure);
}

void admission_foresee(struct round *r, struct family *family)
{
    struct child *promoted = &family->promoted;
    const struct substitute_record *stored = &r->stored->substitute;
    if (rollout_has_substitute(r->rollout) && stored->reason != SUBSTITUTE_UNAPPROVED) {
        if (stored->spec)
            substitute_follow(r, promoted);
        return;
    }
    if (!r->valid || r->rollout->suspended || !abort_is_asked(r))
        return;
    if (revisions_lack_spec(r, promoted))
        refuse(r, promoted);
    else
        take_back(r, promoted, SUBSTITUTE_ABORTED, ABORT_CAUSE);
}
