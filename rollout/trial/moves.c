#include "rollout/trial/moves.h"

#include "rollout/observe/address.h"
#include "rollout/trial/shares.h"
#include "rollout/upgrade/steering.h"
#include "rollout/upgrade/steps.h"

void trial_begin(struct round *r, const struct child *promoted, const char *name,
                 const json_t *pods)
{
    const struct change *change = &promoted->change;
    bool undoes_edit = change->verdict == VERDICT_DRIFT;
    bool may_be_edited = change->meets_edit || !promoted->record->content_hash;
    struct held_record held = shares_content_to_hold(r, promoted);
    r->status->trial = (struct trial_record){
        .name = name,
        .child.pending_name = name,
        .hash = promoted->hash,
        .code_hash = !streq(held.hash, promoted->hash) || change->by_rider ? promoted->hash : NULL,
        .class = change->class,
        .cause = change->cause,
        .paths = change->paths,
        .since = r->second,
        .heals = undoes_edit || streq(r->stored->trial.hash, promoted->hash),
        .never_ran = true,
        .autoscalers = r->stored->trial.autoscalers,
        .held_riders = r->stored->trial.held_riders,
        /* A trial that undoes a hand edit has no business in keeping that edit. */
        .held = undoes_edit ? (struct held_record){0} : held,
        .holds_edit = r->stored->trial.held.spec ? r->stored->trial.holds_edit : may_be_edited,
    };
    const json_t *labelled = address_label_all(r, r->status->trial.held.spec);
    if (labelled)
        r->status->trial.held = (struct held_record){NULL, round_hash_text(r, labelled), labelled};
    r->status->progressive.trial = (struct trial_report){.name = name, .result = RESULT_UNKNOWN};
    r->status->progressive.promoted = (struct promoted_report){.name = promoted->name};
    if (r->kind->pauses)
        shares_divide(r, promoted, held.spec, pods);
    steering_begin(r, promoted, held.spec);
    promoted->status->change = (struct change_record){0};
}

static void close_record(struct round *r)
{
    r->status->trial = (struct trial_record){0};
    if (r->kind->pauses)
        r->status->progressive.promoted = (struct promoted_report){0};
}

void trial_take_over(struct round *r, const struct child *promoted)
{
    const char *name = status_trial(r->status);
    if (!name || r->status->trial.name || !promoted->object)
        return;
    if (streq(name, promoted->name)) { /* it was stopped in the midst of promoting */
        r->status->progressive.trial.result = RESULT_SUCCESS;
        close_record(r);
        return;
    }
    r->status->trial = (struct trial_record){.name = name,
                                             .cause = "Numaplane began it",
                                             .since = r->second,
                                             .held = shares_content_to_hold(r, promoted),
                                             .code_hash = promoted->hash};
    if (r->kind->pauses)
        shares_allot_to_trial(r, promoted);
}

void trial_restart_assessment(struct round *r)
{
    r->status->progressive.trial.assessment = (struct assessment_record){0};
}

void trial_promote(struct round *r, const char *forced)
{
    struct status *status = r->status;
    const struct child_status *trial = &status->trial.child;
    family_retire(r, &status->promoted.record, REASON_PROMOTED);
    status->promoted = (struct child_status){
        .record = trial->record, .baseline = trial->baseline, .riders = trial->riders};
    status->promoted.record.result = forced ? "force-promoted" : "succeeded";
    status->unready_since = 0;
    status->progressive.trial.result = RESULT_SUCCESS;
    status->progressive.trial.forced = forced != NULL;
    status->progressive.trial.forced_reason = forced;
    close_record(r);
    upgrade_end(r);
    r->halted = true;
}

void trial_fail(struct round *r, const char *cause)
{
    r->status->progressive.trial.result = RESULT_FAILURE;
    r->status->trial.failure = cause;
    if (r->kind->uses_isb)
        r->status->trial.salvage.step = SALVAGE_DUE;
}

void trial_end(struct round *r, bool replaced, const char *why)
{
    const char *name = status_trial(r->status);
    const char *replacement =
        status_trial_has_failed(r->status) ? REASON_REPLACED_FAILED : REASON_REPLACED;
    struct child_record record = r->status->trial.child.record;
    /* One that is not yet on record could pass for promoted, if it has lost its labels. */
    if (round_peek(r, store_of_children(r->kind), name).start)
        record.name = name;
    family_retire(r, &record, replaced ? replacement : REASON_DISCONTINUED);
    r->status->progressive.trial.discontinued = true;
    close_record(r);
    round_announce(r, NORMAL, replaced ? "TrialReplaced" : "TrialDiscontinued",
                   "The trial of %s %s has ended: %s", r->kind->noun, name, why);
    round_wait(r, WAIT_RECYCLING, "Retiring %s %s", r->kind->noun, name);
    r->halted = true;
}
