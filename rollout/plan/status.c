#include "rollout/plan/status.h"

#include "rollout/child/drift.h"
#include "rollout/fleet/turn.h"
#include "rollout/history/run.h"
#include "rollout/numaflow/health.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/count.h"
#include "rollout/observe/proof.h"
#include "rollout/record/conditions.h"
#include "rollout/record/state.h"

static struct condition stored_condition(const struct round *r, const char *type)
{
    return condition_read(r->stored->conditions, type);
}

static void set_condition(struct round *r, const char *type, const char *status, const char *reason,
                          const char *message)
{
    struct condition stored = stored_condition(r, type);
    msec_t since = streq(stored.status, status) && stored.since ? stored.since : r->second;
    json_t *conditions = round_keep(r, json_array());
    json_array_extend(conditions, (json_t *)r->status->conditions);
    condition_write(conditions, &(struct condition){NULL, type, status, reason, message,
                                                    k8s_generation(r->rollout->object), since});
    r->status->conditions = conditions;
}

/* For a condition that shows only once it has been true. `message` is NULL while it is false. */
static void set_alarm(struct round *r, const char *type, const char *reason, const char *message,
                      const char *calm_reason)
{
    if (message)
        set_condition(r, type, "True", reason, message);
    else if (stored_condition(r, type).source)
        set_condition(r, type, "False", calm_reason, "");
}

static const char *child_title(struct round *r, const struct child *child)
{
    const char *name = child->record->name;
    return name ? round_text(r, "%s %s", r->kind->noun, name)
                : round_text(r, "The %s", r->kind->noun);
}

/* A child that stays unready has failed, whatever it says itself. Returns the text to show. */
static const char *time_unreadiness(struct round *r, struct child *child)
{
    enum health_state state = child->health.state;
    const char *title = child_title(r, child);
    const char *text = round_text(r, "%s: %s", title, child->health.detail);
    if (!child->object || state == HEALTH_GOOD || state == HEALTH_PAUSED) {
        r->status->unready_since = 0;
        child->record->overdue = false;
        return state == HEALTH_GOOD ? "Successful" : text;
    }
    r->status->unready_since = r->stored->unready_since ? r->stored->unready_since : r->second;
    msec_t since = MAX(r->status->unready_since, child->record->changed_at);
    if (state == HEALTH_FAILED) {
        round_wait(r, WAIT_CHILD_FAILED, "%s", text);
        return text;
    }
    if (!child->record->overdue &&
        round_await(r, WAIT_CHILD_UNREADY, since, "Waiting for %s", text))
        return text;

    if (!child->record->overdue)
        round_announce(r, WARNING, "DeadlineExceeded",
                       "%s has not been ready for %s; see status.message", title,
                       duration_format(r->deadlines->unready).text);
    child->record->overdue = true;
    child->health.state = HEALTH_FAILED;
    text = round_text(r, "%s is not ready in time: %s", title, child->health.detail);
    round_wait(r, WAIT_CHILD_OVERDUE, "%s", text);
    return text;
}

static void report_health(struct round *r, struct child *child)
{
    static const struct {
        const char *status, *reason; /* a reason that starts with a space follows the kind's stem */
        bool unknown_to_argo;
    } rows[] = {
        [HEALTH_GOOD] = {"True", "Successful"},
        [HEALTH_PROGRESSING] = {"False", "Progressing"},
        [HEALTH_FAILED] = {"False", " Failed"},
        [HEALTH_PAUSED] = {"Unknown", " Unknown"},
        [HEALTH_DELETING] = {"False", " Deleting", true},
        [HEALTH_PENDING] = {"False", " Pending", true},
        [HEALTH_UNKNOWN] = {"Unknown", " Unknown", true},
    };
    const char *message = time_unreadiness(r, child);
    enum health_state state = child->health.state;
    r->pending |= rows[state].unknown_to_argo;

    /* Otherwise `kubectl wait` would take the old spec's health for the new one's. */
    bool superseded = r->pending && !r->failure.message && !r->remarks.blocked &&
                      !status_trial_has_failed(r->status) && !r->rollout->deleting;
    if (state == HEALTH_GOOD && superseded) {
        state = HEALTH_PROGRESSING;
        message = str_or(r->wait.message, "A change is yet to be applied");
    }
    /* ArgoCD puts Progressing before a failed phase, and would await a child that never comes.
     * Not for a controller, where this reason would mean that it is down. */
    if (state == HEALTH_PROGRESSING && !child->object && r->failure.message &&
        r->kind->reason_stem) {
        state = HEALTH_FAILED;
        message = r->failure.message;
    }
    const char *reason = rows[state].reason;
    if (reason[0] == ' ' && r->kind->reason_stem)
        reason = round_text(r, "%s%s", r->kind->reason_stem, reason + 1);
    else if (reason[0] == ' ')
        reason = state == HEALTH_FAILED ? "Degraded" : "Progressing";
    set_condition(r, CONDITION_HEALTHY, rows[state].status, reason, message);
}

static void time_pause(const struct round *r, struct pause_times *times, const char *type,
                       bool paused)
{
    if (paused != condition_is_true(r->stored->conditions, type))
        *(paused ? &times->began : &times->ended) = r->second;
}

/* `text`, which may be NULL, and when the messages that it speaks of are lost. */
static const char *with_expiry(struct round *r, const char *text)
{
    msec_t expiry = r->status->backlog.expires_at;
    return text && expiry ? round_text(r, "%s. JetStream discards the messages by %s", text,
                                       timestamp_format(expiry).text)
                          : text;
}

static void report_pause(struct round *r, const struct child *child)
{
    const char *phase = numaflow_phase(child->object);
    bool paused = str_in(phase, "Pausing", "Paused");
    const char *reason = paused ? round_text(r, "%s%s", r->kind->reason_stem, phase) : "Unpaused";
    const char *type = r->kind->paused_condition;
    time_pause(r, &r->status->pause, type, paused);
    if (streq(phase, "Paused") && !streq(stored_condition(r, type).reason, reason))
        r->status->pause.paused = r->second;

    const char *drained = drain_is_reported(child->object, child->record) ? "" : " not";
    const char *message =
        r->kind->uses_isb
            ? round_text(r, "%s is %s, and%s drained", child_title(r, child), phase, drained)
            : round_text(r, "%s is %s", child_title(r, child), phase);
    if (child->record->count.asked_at)
        message = round_text(r, "%s; %s", message, count_describe(r, &child->record->count));
    if (backlog_since(&r->status->backlog, child->name))
        message = with_expiry(r, message);
    set_condition(r, type, paused ? "True" : "False", reason, paused ? message : "");
    if (paused)
        r->remarks.calm = message;
}

static void report_pause_request(struct round *r)
{
    bool asks = r->status->upgrade.request != NULL;
    time_pause(r, &r->status->pause_request, CONDITION_PAUSING_PIPELINES, asks);
    set_condition(r, CONDITION_PAUSING_PIPELINES, asks ? "True" : "False",
                  asks ? "Pause" : "NoPause", asks ? "Its pipelines are to pause" : "");
}

static void report_drift(struct round *r)
{
    const char *reason = r->remarks.drift_reason;
    set_condition(r, CONDITION_DRIFTED, reason ? "True" : "False", str_or(reason, "NoDrift"),
                  str_or(r->remarks.drift, ""));
    if (!reason || streq(reason, "Healing"))
        return;
    if (!streq(stored_condition(r, CONDITION_DRIFTED).message,
               condition_read(r->status->conditions, CONDITION_DRIFTED).message))
        round_announce(r, WARNING, streq(reason, "BackingOff") ? "DriftFight" : "DriftDetected",
                       "Drift in %s", r->remarks.drift);
    r->remarks.calm = round_text(r, "Drift in %s", r->remarks.drift);
}

static void report_doubt(struct round *r)
{
    const char *doubt = r->remarks.doubt;
    if (!doubt && r->remarks.doubt_reason)
        set_condition(r, CONDITION_DOUBTFUL, "False", r->remarks.doubt_reason, "");
    else
        set_alarm(r, CONDITION_DOUBTFUL, r->remarks.doubt_reason, doubt, "NoWarning");
    if (!doubt)
        return;
    if (!streq(stored_condition(r, CONDITION_DOUBTFUL).message,
               condition_read(r->status->conditions, CONDITION_DOUBTFUL).message))
        round_announce(r, WARNING, CONDITION_DOUBTFUL, "%s", doubt);
    r->remarks.calm = str_or(r->remarks.calm, round_text(r, "Check the spec: %s", doubt));
}

static void report_suspension(struct round *r)
{
    const char *value = r->rollout->suspension;
    msec_t until = timestamp_parse(value);
    const char *message = NULL;
    if (r->rollout->suspended && until) {
        round_wake_at(r, until);
        message = round_text(r, "Suspended until %s", timestamp_format(until).text);
    } else if (r->rollout->suspended) {
        message = streq(value, "true")
                      ? "Suspended until the annotation " ANNOTATION_SUSPEND " is removed"
                      : "Suspended, though the annotation " ANNOTATION_SUSPEND
                        " should be \"true\" or a time such as 2030-01-31T12:00:00Z";
    }
    set_alarm(r, CONDITION_SUSPENDED, "Suspended", message, "NotSuspended");
    if (message && !r->rollout->deleting && (r->pending || r->status->upgrade.step != UPGRADE_NONE))
        round_wait_until(r, WAIT_SUSPENDED, until, "%s; a change is waiting", message);
}

static void report_trial(struct round *r, const struct family *family)
{
    const struct trial_report *report = &r->status->progressive.trial;
    if (!report->name)
        return;
    const char *title = round_text(r, "%s %s", r->kind->noun, report->name);
    if (status_trial_has_failed(r->status))
        set_condition(
            r, CONDITION_TRIAL, "False", "Failed",
            str_or(family->findings.failure, round_text(r, "The trial of %s has failed", title)));
    else if (status_trial(r->status))
        set_condition(r, CONDITION_TRIAL, "Unknown", "Assessing",
                      round_text(r, "%s is on trial", title));
    else if (report->discontinued)
        set_condition(r, CONDITION_TRIAL, "True", "Succeeded", "Discontinued");
    else if (report->result == RESULT_SUCCESS)
        set_condition(r, CONDITION_TRIAL, "True", "Succeeded",
                      report->forced_reason
                          ? round_text(r, "%s was promoted without an assessment (%s)", title,
                                       report->forced_reason)
                          : round_text(r, "%s has passed its trial", title));
}

static void report_conditions(struct round *r, struct child *child)
{
    report_suspension(r);
    bool deployed = child->object && !r->pending && !r->failure.message;
    set_condition(r, CONDITION_DEPLOYED, deployed ? "True" : "False",
                  deployed             ? "Successful"
                  : r->failure.message ? "Failed"
                                       : "Pending",
                  deployed ? "Successful" : "");
    report_health(r, child);
    if (r->kind->pauses)
        report_pause(r, child);
    else if (r->kind->platform)
        report_pause_request(r);
    report_drift(r);
    set_alarm(r, CONDITION_BLOCKED, "Undrained", r->remarks.blocked, "NotBlocked");
    r->remarks.kept = with_expiry(r, r->remarks.kept);
    set_alarm(r, CONDITION_KEPT, "DrainIncomplete", r->remarks.kept, "NoneKept");
    r->remarks.calm = str_or(r->remarks.kept, r->remarks.calm);
    report_doubt(r);
    set_alarm(r, CONDITION_UNAPPROVED, "Unapproved", r->remarks.unapproved, "NothingWaits");
    set_alarm(r, CONDITION_ROLLED_BACK,
              r->status->substitute.reason == SUBSTITUTE_ABORTED ? "Aborted" : "Failed",
              r->remarks.taken_back, "NotRolledBack");
    if (r->kind->pod_selector && child->object)
        r->status->pod_selector = round_text(r, "%s%s", r->kind->pod_selector, child->name);
}

static void report_wait(struct round *r)
{
    const struct wait *wait = &r->wait;
    r->status->waiting = (struct waiting_record){0};
    if (!wait->row)
        return;
    if (wait->row->then == IS_OVERDUE && !streq(r->stored->waiting.reason, wait->row->reason))
        round_announce(r, WARNING, "DeadlineExceeded", "%s", wait->message);
    r->status->waiting =
        (struct waiting_record){NULL, wait->row->reason, wait->since, wait->deadline};
}

static void report_phase(struct round *r)
{
    const struct failure *failure = &r->failure;
    const char *calm = r->pending ? "Pending" : "Deployed";
    calm = str_or(r->remarks.calm, r->rollout->suspended ? "Suspended" : calm);
    r->status->message = str_or(failure->message, str_or(r->wait.message, calm));
    r->status->phase = r->pending ? PHASE_PENDING : PHASE_DEPLOYED;
    /* The way back is a change like any other, and Pending. Its end is not as Git says. */
    if (r->remarks.taken_back && !r->pending && !failure->message) {
        r->status->phase = PHASE_FAILED;
        r->status->message = r->wait.message
                                 ? round_text(r, "%s. %s", r->remarks.taken_back, r->wait.message)
                                 : r->remarks.taken_back;
    }
    if (!failure->message)
        return;
    r->status->phase = PHASE_FAILED;
    if (r->stored->phase != PHASE_FAILED ||
        r->stored->observed_generation != k8s_generation(r->rollout->object)) {
        r->status->last_failure = r->second;
        round_announce(r, WARNING, failure->reason, "%s", failure->event);
    }
}

/* A new pod may crash once. It takes longer to replace the pods that a change is to mend, and for
 * Numaflow to get past an ISB that rolls. */
static bool child_may_recover(struct round *r, const struct child *child)
{
    const struct status *status = r->status;
    if (!child->object || status->phase != PHASE_DEPLOYED || status_trial_has_failed(status) ||
        child->record->overdue || numaflow_has_refused(child->object))
        return false;
    msec_t changed_at = child->record->changed_at;
    bool takes_long = status->unready_since < changed_at || child->isb.obstacle ||
                      numaflow_will_retry(child->object);
    return !round_overdue(r, MAX(status->unready_since, changed_at) +
                                 (takes_long ? r->deadlines->unready : r->deadlines->failure));
}

/* Helm and Flux give up on Stalled, so that must never be left over from the spec before. Nor is it
 * for a policy's stop, which the same commit may be about to end. */
static void report_readiness(struct round *r, const struct family *family)
{
    struct rollout rollout = *r->rollout;
    rollout.status = *r->status;
    bool is_new =
        r->stored->observed_generation != r->status->observed_generation ||
        streq(stored_condition(r, CONDITION_READY).reason, rollout_state_name(STATE_PROGRESSING));
    bool is_unseen = r->halted && is_new;
    enum rollout_state state = rollout_state(
        &rollout, (struct bygones){is_unseen, is_unseen || family->findings.outdated});
    enum readiness readiness = READINESS_RECONCILING;
    if (state == STATE_HEALTHY || state == STATE_PAUSED)
        readiness = READINESS_READY;
    else if (state == STATE_BLOCKED ||
             (state == STATE_FAILED && !child_may_recover(r, &family->promoted)))
        readiness = READINESS_STALLED;
    const struct condition news = {
        .reason = rollout_state_name(state),
        .message = readiness == READINESS_READY ? "" : r->status->message,
        .observed_generation = r->status->observed_generation,
        .since = r->second,
    };
    r->status->conditions =
        round_keep(r, conditions_with_readiness(r->status->conditions, readiness, &news));
}

void status_derive(struct round *r, struct family *family)
{
    struct status *status = r->status;
    round_enforce_wait(r);
    run_follow(r, family);
    /* A round that was cut short has not looked at everything, so the conditions stay. */
    r->pending |= r->halted;
    if (r->halted)
        consent_lapse(r);
    else
        report_conditions(r, &family->promoted);
    turn_follow(r, family);
    report_trial(r, family);
    report_wait(r);
    report_phase(r);
    drift_record_heals(r);
    if (streq(status->last_good, r->stored->last_good))
        status->last_good = rollout_last_good(r->rollout);
    if (status->upgrade.step == UPGRADE_NONE)
        status->in_progress = status_trial(status) ? IN_PROGRESS_TRIAL : IN_PROGRESS_NONE;
    status->spec_hash = r->rollout->hash;
    status->observed_generation = k8s_generation(r->rollout->object);
    report_readiness(r, family);
}
