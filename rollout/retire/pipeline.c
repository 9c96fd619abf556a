#include "rollout/retire/pipeline.h"

#include "rollout/child/lifecycle.h"
#include "rollout/child/pins.h"
#include "rollout/child/redrain.h"
#include "rollout/child/scale.h"
#include "rollout/child/settings.h"
#include "rollout/child/vertices.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/count.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/isb_link.h"
#include "rollout/observe/pause_request.h"
#include "rollout/observe/proof.h"
#include "rollout/observe/windows.h"

#define HAS_WINDOWS "has a reduce vertex, whose open windows would be lost"

struct retiree {
    struct child child;
    struct retirement record;
    const struct child *promoted;
    struct drain drain;
    msec_t expiry; /* 0 while its time does not run */
};

static enum retirement_step step_of(const struct retiree *old)
{
    return streq(k8s_label(old->child.object, LABEL_STATE), STATE_KEPT) ? RETIREMENT_KEPT
                                                                        : old->record.step;
}

static bool has_failed_trial(const struct retiree *old)
{
    return streq(old->child.record->result, "failed") ||
           streq(k8s_label(old->child.object, LABEL_RESULT), "failed") ||
           streq(old->record.reason, REASON_REPLACED_FAILED);
}

static bool was_forced(const struct retiree *old)
{
    return !str_empty(k8s_annotation(old->child.object, ANNOTATION_FORCE_STARTED));
}

static const char *cause_of(struct round *r, const struct retiree *old)
{
    return round_text(r, "Pipeline %s %s", old->child.name,
                      str_or(old->record.cause, "is not drained"));
}

static void park(struct retiree *old, const char *cause)
{
    old->record.step = RETIREMENT_PARKED;
    old->record.cause = cause;
}

static bool promoted_is_usable(const struct round *r, const struct child *promoted)
{
    const struct change *change = &promoted->change;
    bool settled = r->rollout->deleting || (change->compared && change->class == CHANGE_NONE);
    return promoted->object && settled && !status_trial(r->status) && !user_keeps_idle(r, promoted);
}

/* Returns whether there is a promoted Pipeline that it has not tried. */
static bool unpark(struct round *r, struct retiree *old)
{
    const char *promoted = old->promoted->name;
    if (!old->expiry || !promoted_is_usable(r, old->promoted) ||
        streq(old->record.with, promoted) ||
        str_list_has(k8s_annotation(old->child.object, ANNOTATION_FORCE_COMPLETED), promoted))
        return false;
    if (has_failed_trial(old) && !redrain_content(r, &old->child, old->promoted)) {
        park(old, "has failed its trial, and the promoted spec would delete one of its buffers");
        return false;
    }
    old->record.step = RETIREMENT_DRAINING;
    old->record.with = promoted;
    return true;
}

static bool is_yet_to_start(const struct retiree *old)
{
    return old->record.with && !redrain_has_started(&old->child, old->record.with);
}

/* Sets it running, with stopped sources, on the promoted spec or else once more on its own. */
static void start_again(struct round *r, struct retiree *old)
{
    if (!promoted_is_usable(r, old->promoted) || !streq(old->record.with, old->promoted->name)) {
        park(old, "is not drained yet");
        old->record.with = NULL;
        return;
    }
    const json_t *content = redrain_content(r, &old->child, old->promoted);
    if (content || !has_failed_trial(old))
        step_announce(redrain_start(r, &old->child, content, old->record.with), NORMAL,
                      "ForceDrainStarted", "Draining Pipeline %s again, on %s spec",
                      old->child.name, content ? "the promoted" : "its own");
    else
        park(old, "has failed its trial, and cannot take the promoted spec");
}

static void discard(struct round *r, struct retiree *old, const char *why)
{
    struct buffer_counts counts = {.total = UNCOUNTED};
    if (!old->record.discarded) {
        bool counted = count_now(r, &old->child, "cost", &counts);
        round_own_up(
            r, k8s_uid(old->child.object),
            round_text(r, "Deleting Pipeline %s undrained, as %s. %s", old->child.name, why,
                       counted ? round_text(r, "That costs %s", count_text(r, counts.total))
                               : "Messages in its buffers are lost"),
            counts.total);
    }
    old->record.discarded = true;
    child_delete(r, &old->child);
}

/* Returns whether it is to be deleted. */
static bool dispose(struct round *r, struct retiree *old, bool expired)
{
    struct child *child = &old->child;
    enum consent needed = step_of(old) == RETIREMENT_DRAINING ? CONSENT_AT_ONCE : CONSENT_PROCEED;
    if (old->drain.state == DRAIN_NEEDLESS || child->isb.home_is_gone)
        step_announce(child_delete(r, child), NORMAL, "DrainNotRequired",
                      "Deleted Pipeline %s, which had nothing to drain", child->name);
    else if (old->drain.state == DRAIN_DONE)
        step_announce(child_delete(r, child), NORMAL,
                      was_forced(old) ? "ForceDrain" : "StandardDrain",
                      "Drained and deleted Pipeline %s", child->name);
    else if (streq(k8s_annotation(child->object, ANNOTATION_MARKED_FOR_DELETION), "true"))
        discard(r, old, "it is marked for deletion");
    else if (r->rollout->deleting && consent_to_change(r, old->promoted) >= needed)
        discard(r, old, "its rollout is being deleted, and loss is allowed");
    else if (expired && !r->config->settings.recycling.keeps_undrained)
        discard(r, old, "it has expired and keepUndrainedPipelines is false");
    else
        return false;
    return true;
}

static void keep(struct round *r, struct retiree *old)
{
    json_t *draft = child_draft(r, &old->child);
    child_mark_retired(r, draft, &old->record);
    k8s_set_label(draft, LABEL_STATE, STATE_KEPT);
    k8s_set_annotation(draft, ANNOTATION_PAUSED_FOR, NULL);
    step_announce(child_write_patch(r, &old->child, draft, NULL), WARNING, "DrainIncomplete",
                  "%s. It is kept, with no pods", cause_of(r, old));
}

/* Pins restart its pods, so one that can drain as it runs gets none unless the user asks. */
static const json_t *pins_for(struct round *r, const struct retiree *old)
{
    const json_t *spec = child_spec(&old->child);
    if (step_of(old) != RETIREMENT_DRAINING)
        return pins_at_zero(r, spec, false);
    return old->record.with || redrain_chosen_factor(r) || scale_stopped_vertex(spec)
               ? redrain_pins(r, spec)
               : NULL;
}

static void pause_and_scale(struct round *r, struct retiree *old, bool expired)
{
    struct child *child = &old->child;
    bool draining = step_of(old) == RETIREMENT_DRAINING;
    pins_set(r, child, pins_for(r, old));
    child->pause.upgrade = true;
    child->pause.lasts = draining;
    old->record.tried =
        redrain_list_with(r, child, ANNOTATION_FORCE_COMPLETED, draining ? NULL : old->record.with);
    retirement_write(r->status, child->name, &old->record, r->arena); /* its labels follow that */

    /* A drain that is under way keeps the pods that it has. */
    if (child->pins && (!draining || !child_is_paused(child)))
        scale_keep(r, child);
    /* Only one that stands still is left to the user. */
    if (expired && !child->edited && child_is_paused(child) && pins_are_met(r, child))
        keep(r, old);
    else
        settings_keep(r, child);
    vertices_keep(r, child);
}

/* Its successor's pods restart when they get their own scale back, and until they have it is this
 * one that takes the traffic. */
static bool still_serves(struct round *r, const struct retiree *old)
{
    const struct child *promoted = old->promoted;
    bool is_starting =
        pins_are_on(promoted->object) || promoted->health.state == HEALTH_PROGRESSING;
    return streq(old->record.reason, REASON_PROMOTED) && is_starting && promoted->object &&
           !child_is_paused(&old->child) && !user_keeps_idle(r, promoted) &&
           !old->child.request.ids && !r->rollout->deleting && !status_trial(r->status) &&
           !round_overdue(r, round_deadline(r, old->record.since, r->deadlines->deploy));
}

/* These two return when it will be given up, or 0. */
static msec_t stay_parked(struct round *r, struct retiree *old)
{
    bool expired = old->expiry && round_overdue(r, old->expiry);
    if (dispose(r, old, expired))
        return 0;
    pause_and_scale(r, old, expired);
    return old->expiry;
}

static msec_t go_on_draining(struct round *r, struct retiree *old)
{
    if (dispose(r, old, false))
        return 0;
    bool is_asked_to_pause = old->child.request.ids != NULL;
    if (!is_asked_to_pause && is_yet_to_start(old))
        start_again(r, old);
    else if (!is_asked_to_pause && old->drain.state == DRAIN_FAILED)
        park(old, old->drain.cause);

    bool draining = step_of(old) == RETIREMENT_DRAINING;
    if (!draining || is_asked_to_pause || !is_yet_to_start(old))
        pause_and_scale(r, old, false);
    return draining && child_is_paused(&old->child) ? old->drain.deadline : old->expiry;
}

/* A pause would drop them, so it only has its sources stopped. A platform asks with consent. */
static bool spares_windows(const struct retiree *old)
{
    return windows_lost_by_pause(old->child.object) && !old->child.request.ids &&
           step_of(old) != RETIREMENT_NEW;
}

static msec_t stand_with_windows(struct round *r, struct retiree *old)
{
    struct child *child = &old->child;
    park(old, HAS_WINDOWS);
    if (dispose(r, old, old->expiry && round_overdue(r, old->expiry)))
        return 0;
    child->pause.user = false;
    pins_set(r, child, pins_at_zero(r, child_spec(child), true));
    retirement_write(r->status, child->name, &old->record, r->arena); /* its labels follow that */
    scale_keep(r, child);
    settings_keep(r, child);
    return r->config->settings.recycling.keeps_undrained ? 0 : old->expiry;
}

static msec_t follow_step(struct round *r, struct retiree *old)
{
    if (spares_windows(old))
        return stand_with_windows(r, old);
    switch (step_of(old)) {
    case RETIREMENT_NEW:
        settings_keep(r, &old->child);
        return round_deadline(r, old->record.since, r->deadlines->deploy);
    case RETIREMENT_DRAINING:
        return go_on_draining(r, old);
    case RETIREMENT_PARKED:
        return unpark(r, old) ? go_on_draining(r, old) : stay_parked(r, old);
    case RETIREMENT_KEPT:
        if (!dispose(r, old, true))
            settings_claim(r, &old->child);
        break;
    }
    return 0;
}

/* Time in which it may not be drained does not count. */
static void run_clock(const struct round *r, struct retiree *old)
{
    struct retirement *record = &old->record;
    if (user_keeps_idle(r, old->promoted) || old->child.request.ids || r->rollout->suspended) {
        record->held_since = record->held_since ? record->held_since : r->second;
        return;
    }
    if (record->held_since)
        record->since += r->second - record->held_since;
    record->held_since = 0;
    old->expiry = round_deadline(r, record->since, r->config->settings.recycling.expiry);
}

static void look_at(struct round *r, struct retiree *old)
{
    static child_fn *const stages[] = {family_record_child,        isb_link_find,
                                       pause_request_find,         proof_follow,
                                       lifecycle_clear_false_flag, NULL};
    child_run(r, &old->child, stages);
    if (r->halted)
        return;
    /* A spec that has failed its trial is given no more messages. */
    bool kept = step_of(old) == RETIREMENT_KEPT;
    if (old->record.step == RETIREMENT_NEW && (kept || !still_serves(r, old)))
        old->record.step = kept || was_forced(old) || has_failed_trial(old) ? RETIREMENT_PARKED
                                                                            : RETIREMENT_DRAINING;
    if (kept)
        return;
    run_clock(r, old);
    old->drain = drain_of_own_child(r, &old->child);
    if (old->drain.state == DRAIN_DONE && windows_open_in(old->child.object))
        old->drain = (struct drain){DRAIN_FAILED, HAS_WINDOWS};
}

/* The rollout is deployed whatever becomes of this one, so only its end is waited for. */
static msec_t see_out(struct round *r, struct retiree *old)
{
    bool pending = r->pending;
    struct wait wait = r->wait;
    msec_t deadline = r->rollout->suspended || old->child.edited ? 0 : follow_step(r, old);
    r->pending = pending;
    r->wait = wait;
    return deadline;
}

static void retire_pipeline(struct round *r, struct family *family, const json_t *object,
                            json_t *kept)
{
    const char *name = k8s_name(object);
    struct retirement stored = retirement_read(r->stored, name);
    struct retiree old = {.record = retirement_read(r->status, name),
                          .promoted = &family->promoted,
                          .drain = {DRAIN_FAILED}};
    old.child = child_in_role(r, ROLE_RETIRED, object, &stored.child, &old.record.child);
    old.child.pause.user = family->promoted.pause.user;
    look_at(r, &old);
    msec_t deadline = r->halted ? 0 : see_out(r, &old);
    retirement_write(r->status, name, &old.record, r->arena);

    enum retirement_step step = step_of(&old);
    if (step >= RETIREMENT_PARKED && !old.child.edited && !old.child.request.ids)
        family->parked = cause_of(r, &old);
    if (step == RETIREMENT_KEPT)
        json_array_append_new(kept, json_string(name));
    else if (step == RETIREMENT_NEW)
        round_wait_until(r, WAIT_RECYCLING, deadline,
                         "The retired Pipeline %s runs until the pods of %s are ready", name,
                         str_or(family->promoted.name, "its successor"));
    else if (step == RETIREMENT_DRAINING)
        round_wait_until(r, WAIT_RECYCLING, deadline, "Draining the retired Pipeline %s%s", name,
                         old.child.record->count.asked_at
                             ? round_text(r, ": %s", count_describe(r, &old.child.record->count))
                             : "");
    else if (spares_windows(&old))
        round_wait_until(r, WAIT_RECYCLING, deadline,
                         "The retired %s. It runs with its sources stopped, until it has the "
                         "annotation " ANNOTATION_MARKED_FOR_DELETION "=true",
                         cause_of(r, &old));
    else
        round_wait_until(
            r, WAIT_RECYCLING, deadline,
            "The retired %s. It waits with no pods for a running promoted spec to drain on",
            cause_of(r, &old));
}

static const char *cost_of(struct round *r, const json_t *names)
{
    int64_t messages = 0;
    JSON_EACH (name, names) {
        struct retirement old = retirement_read(r->status, json_string_value(name));
        if (!count_is_known(&old.child.record.count))
            return "its messages";
        messages += count_within(old.child.record.count.by_vertex, NULL);
    }
    return round_text(r, "its %s", count_text(r, messages));
}

void retire_pipelines(struct round *r, struct family *family)
{
    json_t *kept = round_keep(r, json_array());
    JSON_EACH (other, family->others)
        if (!k8s_deleted_at(other) && !r->halted)
            retire_pipeline(r, family, other, kept);
    if (json_array_size(kept) > 0)
        r->remarks.kept = round_text(
            r,
            "Pipeline %s could not be drained, and is kept with no pods. Drain and delete it, or "
            "discard %s with the annotation " ANNOTATION_MARKED_FOR_DELETION "=true on it",
            round_list(r, kept), cost_of(r, kept));
}

void retire_at_once(struct round *r, struct family *family)
{
    JSON_EACH (other, family->others)
        if (!k8s_deleted_at(other) && !r->rollout->suspended)
            child_delete_object(r, other);
}
