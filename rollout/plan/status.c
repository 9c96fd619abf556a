/* Derives the phase, the message and the conditions from what the stages have found.
 *
 * ArgoCD reads its health from these, first match: Progressing while the phase is Pending or an
 * upgrade is in progress; Degraded on a failure; Healthy if healthy or paused; else Unknown, which
 * users take for a fault and so must never come up. */
#include "rollout/child/drift.h"
#include "rollout/observe/family.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/upgrade/steps.h"

static const json_t *known_condition(const struct planner *p, const char *type)
{
    return k8s_condition(p->rollout, type);
}

static void set_condition(struct planner *p, const char *type, const char *status,
                          const char *reason, const char *message)
{
    const json_t *known = known_condition(p, type);
    msec_t since =
        streq(json_str_at(known, "status"), status) ? time_at(known, "lastTransitionTime") : 0;
    json_t *condition = json_pack("{s:s, s:s, s:s, s:o, s:I, s:o}", "type", type, "status", status,
                                  "reason", reason, "message", json_message("%s", message),
                                  "observedGeneration", (json_int_t)k8s_generation(p->rollout),
                                  "lastTransitionTime", json_time(since ? since : p->now));
    if (!json_is_array(json_at(p->status, "conditions")))
        json_put_at(p->status, json_array(), "conditions");
    json_t *conditions = json_at(p->status, "conditions");
    JSON_EACH (other, conditions) {
        if (streq(json_str_at(other, "type"), type)) {
            json_array_set_new(conditions, other_index, condition);
            return;
        }
    }
    json_array_append_new(conditions, condition);
}

/* For a condition that shows only once it has been true. `message` is NULL while it is false. */
static void set_alarm(struct planner *p, const char *type, const char *reason, const char *message,
                      const char *calm_reason)
{
    if (message)
        set_condition(p, type, "True", reason, message);
    else if (known_condition(p, type))
        set_condition(p, type, "False", calm_reason, "");
}

static const char *child_title(struct planner *p)
{
    const char *name = json_str_at(p->status, "child", "name");
    return name ? planner_text(p, "%s %s", p->kind->noun, name)
                : planner_text(p, "The %s", p->kind->noun);
}

/* A child that stays unready has failed, whatever it says itself. Returns the text to show. */
static const char *time_unreadiness(struct planner *p)
{
    enum health_state state = p->health.state;
    const char *text = planner_text(p, "%s: %s", child_title(p), p->health.detail);
    if (!p->child || state == HEALTH_GOOD || state == HEALTH_PAUSED) {
        json_remove_at(p->status, "unreadySince");
        json_remove_at(p->status, "child", "overdue");
        return state == HEALTH_GOOD ? "Successful" : text;
    }
    msec_t since = time_at(p->known, "unreadySince");
    json_put_at(p->status, json_time(since ? since : p->now), "unreadySince");
    msec_t deadline =
        MAX(time_at(p->status, "unreadySince"), own_child_changed_at(p)) + p->deadlines->unready;

    if (state == HEALTH_FAILED) {
        planner_wait(p, "ChildFailed", 0, "%s", text);
    } else if (json_true_at(p->status, "child", "overdue") || planner_overdue(p, deadline)) {
        p->health.state = HEALTH_FAILED;
        text = planner_text(p, "%s is not ready in time: %s", child_title(p), p->health.detail);
        planner_wait(p, "ChildOverdue", 0, "%s", text);
        if (!json_true_at(p->status, "child", "overdue"))
            planner_announce(p, WARNING, "DeadlineExceeded",
                             "%s has not been ready for %s; see status.message", child_title(p),
                             duration_format(p->deadlines->unready).text);
        json_put_at(p->status, json_true(), "child", "overdue");
    } else {
        planner_wait(p, "ChildUnready", deadline, "Waiting for %s", text);
    }
    return text;
}

static void report_health(struct planner *p)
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
    const char *message = time_unreadiness(p);
    enum health_state state = p->health.state;
    p->pending |= rows[state].unknown_to_argo;

    /* Otherwise `kubectl wait` would take the old spec's health for the new one's. */
    bool superseded = p->pending && !p->failure && !p->blocked && !trial_has_failed(p) &&
                      !k8s_deleted_at(p->rollout);
    if (state == HEALTH_GOOD && superseded) {
        state = HEALTH_PROGRESSING;
        message = str_or(p->wait.message, "A change is yet to be applied");
    }
    const char *reason = rows[state].reason;
    if (reason[0] == ' ' && p->kind->reason_stem)
        reason = planner_text(p, "%s%s", p->kind->reason_stem, reason + 1);
    else if (reason[0] == ' ')
        reason = state == HEALTH_FAILED ? "Degraded" : "Progressing";
    set_condition(p, CONDITION_HEALTHY, rows[state].status, reason, message);
}

static void time_pause(struct planner *p, const char *field, const char *type, bool paused)
{
    if (paused != k8s_condition_is_true(p->rollout, type))
        json_put_at(p->status, json_time(p->now), field,
                    paused ? "lastPauseBeginTime" : "lastPauseEndTime");
}

/* `text`, which may be NULL, and when the messages that it speaks of are lost. */
static const char *with_expiry(struct planner *p, const char *text)
{
    const char *expiry = json_str_at(p->status, "backlog", "expiresAt");
    return text && expiry
               ? planner_text(p, "%s. JetStream discards the messages by %s", text, expiry)
               : text;
}

static void report_pause(struct planner *p)
{
    const char *phase = numaflow_phase(p->child);
    bool paused = str_in(phase, "Pausing", "Paused");
    const char *reason = paused ? planner_text(p, "%s%s", p->kind->reason_stem, phase) : "Unpaused";
    const char *type = p->kind->paused_condition;
    time_pause(p, "pauseStatus", type, paused);
    if (streq(phase, "Paused") && !streq(json_str_at(known_condition(p, type), "reason"), reason))
        json_put_at(p->status, json_time(p->now), "pauseStatus", "lastPausePhaseChangeTime");

    const char *drained = json_true_at(p->child, "status", "drainedOnPause") ? "" : " not";
    const char *message = p->kind->uses_isb ? planner_text(p, "%s is %s, and%s drained",
                                                           child_title(p), phase, drained)
                                            : planner_text(p, "%s is %s", child_title(p), phase);
    if (json_at(p->status, "backlog", "pipelines", str_or(k8s_name(p->child), "")))
        message = with_expiry(p, message);
    set_condition(p, type, paused ? "True" : "False", reason, paused ? message : "");
    if (paused)
        p->remark = message;
}

static void report_pause_request(struct planner *p)
{
    bool asks = upgrade_request_of(p->status) != NULL;
    time_pause(p, "pauseRequestStatus", CONDITION_PAUSING_PIPELINES, asks);
    set_condition(p, CONDITION_PAUSING_PIPELINES, asks ? "True" : "False",
                  asks ? "Pause" : "NoPause", asks ? "Its pipelines are to pause" : "");
}

static void report_drift(struct planner *p)
{
    const json_t *known = known_condition(p, CONDITION_DRIFTED);
    const char *reason = p->drift.reason;
    set_condition(p, CONDITION_DRIFTED, reason ? "True" : "False", str_or(reason, "NoDrift"),
                  str_or(p->drift.text, ""));
    if (!reason || streq(reason, "Healing"))
        return;
    if (!json_equal(json_at(known, "message"),
                    json_at(json_find(json_at(p->status, "conditions"), "type", CONDITION_DRIFTED),
                            "message")))
        planner_announce(p, WARNING, streq(reason, "BackingOff") ? "DriftFight" : "DriftDetected",
                         "Drift in %s", p->drift.text);
    p->remark = planner_text(p, "Drift in %s", p->drift.text);
}

static void report_suspension(struct planner *p)
{
    const char *value = p->suspension;
    msec_t until = timestamp_parse(value);
    const char *message = NULL;
    if (p->suspended && until) {
        planner_wake_at(p, until);
        message = planner_text(p, "Suspended until %s", timestamp_format(until).text);
    } else if (p->suspended) {
        message = streq(value, "true")
                      ? "Suspended until the annotation " ANNOTATION_SUSPEND " is removed"
                      : "Suspended, though the annotation " ANNOTATION_SUSPEND
                        " should be \"true\" or a time such as 2030-01-31T12:00:00Z";
    }
    set_alarm(p, CONDITION_SUSPENDED, "Suspended", message, "NotSuspended");
    if (message && !k8s_deleted_at(p->rollout) && (p->pending || upgrade_step(p) != STEP_NONE))
        planner_wait(p, "Suspended", until, "%s; a change is waiting", message);
}

static void report_trial(struct planner *p)
{
    const json_t *report = trial_report(p);
    if (!report)
        return;
    const char *title =
        planner_text(p, "%s %s", p->kind->noun, str_or(json_str_at(report, "name"), ""));
    const char *forced = json_str_at(report, "forcedSuccessReason");
    if (trial_has_failed(p))
        set_condition(
            p, CONDITION_TRIAL, "False", "Failed",
            str_or(p->trial.failure, planner_text(p, "The trial of %s has failed", title)));
    else if (trial_stands(p))
        set_condition(p, CONDITION_TRIAL, "Unknown", "Assessing",
                      planner_text(p, "%s is on trial", title));
    else if (json_true_at(report, "discontinued"))
        set_condition(p, CONDITION_TRIAL, "True", "Succeeded", "Discontinued");
    else if (streq(json_str_at(report, "assessmentResult"), "Success"))
        set_condition(
            p, CONDITION_TRIAL, "True", "Succeeded",
            forced ? planner_text(p, "%s was promoted without an assessment (%s)", title, forced)
                   : planner_text(p, "%s has passed its trial", title));
}

/* For whatever wants the pods of the promoted MonoVertex, such as an autoscaler. */
static void report_selector(struct planner *p)
{
    if (p->kind == MONO_VERTEX_ROLLOUT && p->child)
        json_put_at(
            p->status,
            json_sprintf("app.kubernetes.io/component=mono-vertex," NUMAFLOW_MONO_VERTEX_NAME "=%s",
                         k8s_name(p->child)),
            "promotedPodSelector");
}

static void report_conditions(struct planner *p)
{
    report_suspension(p);
    bool deployed = p->child && !p->pending && !p->failure;
    set_condition(p, CONDITION_DEPLOYED, deployed ? "True" : "False",
                  deployed     ? "Successful"
                  : p->failure ? "Failed"
                               : "Pending",
                  deployed ? "Successful" : "");
    report_health(p);
    if (p->kind->pauses)
        report_pause(p);
    else if (p->kind->is_platform)
        report_pause_request(p);
    report_drift(p);
    set_alarm(p, CONDITION_BLOCKED, "Undrained", p->blocked, "NotBlocked");
    p->kept = with_expiry(p, p->kept);
    set_alarm(p, CONDITION_KEPT, "DrainIncomplete", p->kept, "NoneKept");
    p->remark = str_or(p->kept, p->remark);
    report_selector(p);
}

static void report_wait(struct planner *p)
{
    const struct wait *wait = &p->wait;
    if (wait->overdue && !streq(json_str_at(p->known, "waiting", "reason"), wait->reason))
        planner_announce(p, WARNING, "DeadlineExceeded", "%s", wait->message);
    json_t *waiting = NULL;
    if (wait->reason)
        waiting = json_pack("{s:s, s:o, s:o*}", "reason", wait->reason, "since",
                            json_time(planner_waiting_since(p, wait->reason)), "deadline",
                            json_time(wait->deadline));
    json_put_at(p->status, waiting, "waiting");
}

static void report_phase(struct planner *p)
{
    const char *phase = p->failure ? "Failed" : p->pending ? "Pending" : "Deployed";
    const char *calm = p->suspended ? "Suspended" : phase;
    json_t *message =
        json_message("%s", str_or(p->failure, str_or(p->wait.message, str_or(p->remark, calm))));
    if (p->failure && (!streq(json_str_at(p->known, "phase"), phase) ||
                       json_int_at(p->known, "observedGeneration") != k8s_generation(p->rollout))) {
        json_put_at(p->status, json_time(p->now), "lastFailureTime");
        planner_announce(p, WARNING, p->failure_reason, "%s", p->failure_event);
    }
    json_put_at(p->status, json_string(phase), "phase");
    json_put_at(p->status, message, "message");
}

void plan_status(struct planner *p)
{
    /* A round that was cut short has not looked at everything, so the conditions stay. */
    p->pending |= p->halted;
    if (!p->halted)
        report_conditions(p);
    report_trial(p);
    report_wait(p);
    report_phase(p);
    drift_record_heals(p);
    if (upgrade_step(p) == STEP_NONE)
        json_put_at(p->status, trial_stands(p) ? json_string(UPGRADE_PROGRESSIVE) : NULL,
                    "upgradeInProgress");
    json_put_at(p->status, json_string(p->rollout_hash.text), "specHash");
    json_put_at(p->status, json_integer(k8s_generation(p->rollout)), "observedGeneration");
}
