#include "rollout/plan/trial_record.h"

#include "rollout/numaflow/rules.h"
#include "rollout/observe/family.h"
#include "rollout/trial/shares.h"
#include "rollout/upgrade/steering.h"
#include "rollout/upgrade/steps.h"

json_t *trial_report_in(const struct rollout_kind *kind, const json_t *status)
{
    return kind->trial.upgrading ? json_at(status, "progressiveStatus", kind->trial.upgrading)
                                 : NULL;
}

json_t *trial_promoted_in(const struct rollout_kind *kind, const json_t *status)
{
    return json_at(status, "progressiveStatus", kind->trial.promoted);
}

const char *trial_name_in(const struct rollout_kind *kind, const json_t *status)
{
    const json_t *report = trial_report_in(kind, status);
    bool open = json_at(status, "trial") ||
                streq(json_str_at(status, "upgradeInProgress"), UPGRADE_PROGRESSIVE);
    bool over = json_true_at(report, "discontinued") ||
                streq(json_str_at(report, "assessmentResult"), "Success");
    return open && !over ? str_or(json_str_at(report, "name"), NULL) : NULL;
}

bool trial_has_failed_in(const struct rollout_kind *kind, const json_t *status)
{
    return trial_name_in(kind, status) &&
           streq(json_str_at(trial_report_in(kind, status), "assessmentResult"), "Failure");
}

json_t *trial_report(const struct planner *p)
{
    return trial_report_in(p->kind, p->status);
}

bool trial_stands(const struct planner *p)
{
    return trial_name_in(p->kind, p->status) != NULL;
}

bool trial_has_failed(const struct planner *p)
{
    return trial_has_failed_in(p->kind, p->status);
}

void trial_begin(struct planner *p, const char *name, const json_t *pods)
{
    const struct change *change = &p->change;
    AUTO_JSON json_t *held = trial_content_to_hold(p);
    json_t *record =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:o}", "name", name, "pendingChild", name, "hash",
                  p->spec_hash.text, "class", change_class_name(change->class), "cause",
                  change->cause, "paths", change->paths, "since", json_time(p->now));
    json_put_at(p->status, record, "trial");
    if (change->verdict == VERDICT_DRIFT ||
        streq(json_str_at(p->known, "trial", "hash"), p->spec_hash.text))
        json_put_at(record, json_true(), "heals");
    /* A trial that undoes a hand edit has no business in keeping that edit. */
    if (change->verdict != VERDICT_DRIFT)
        json_put_at(record, json_incref(held), "held");
    if (!streq(json_str_at(held, "hash"), p->spec_hash.text) || change->by_rider)
        json_put_at(record, json_string(p->spec_hash.text), "codeHash");
    json_put_at(record, json_deep_copy(json_at(p->known, "trial", "autoscalers")), "autoscalers");
    json_put_at(record, json_true(), "neverRan");

    json_put_at(p->status, json_pack("{s:s, s:s}", "name", name, "assessmentResult", "Unknown"),
                "progressiveStatus", p->kind->trial.upgrading);
    json_put_at(p->status, json_pack("{s:s}", "name", k8s_name(p->child)), "progressiveStatus",
                p->kind->trial.promoted);
    if (p->kind->pauses)
        trial_share_pods(p, held, pods);
    steering_begin(p, json_at(held, "spec"));
    json_remove_at(p->status, "pendingChange");
}

static void close_record(struct planner *p)
{
    json_remove_at(p->status, "trial");
    if (p->kind->pauses)
        json_remove_at(p->status, "progressiveStatus", p->kind->trial.promoted);
}

void trial_adopt(struct planner *p)
{
    const char *name = trial_name_in(p->kind, p->status);
    if (!name || json_at(p->status, "trial") || !p->child)
        return;
    if (streq(name, k8s_name(p->child))) { /* it was stopped in the midst of promoting */
        json_put_at(trial_report(p), json_string("Success"), "assessmentResult");
        close_record(p);
        return;
    }
    json_t *record = json_pack("{s:s, s:s, s:o, s:o}", "name", name, "cause", "Numaplane began it",
                               "since", json_time(p->now), "held", trial_content_to_hold(p));
    json_put_at(p->status, record, "trial");
    json_put_at(record, json_string(p->spec_hash.text), "codeHash");
    trial_allot_pods(p);
}

void trial_restart_assessment(struct planner *p)
{
    static const char *const fields[] = {"basicAssessmentStartTime",
                                         "basicAssessmentEndTime",
                                         "basicAssessmentResult",
                                         "analysis",
                                         "trialWindowStartTime",
                                         "failureReasons",
                                         "childStatus"};
    for (size_t i = 0; i < COUNT(fields); i++)
        json_remove_at(trial_report(p), fields[i]);
}

void trial_report_riders(struct planner *p)
{
    AUTO_JSON json_t *riders = json_deep_copy(json_at(p->status, "trial", "riders"));
    JSON_EACH (rider, riders) {
        json_object_del(rider, "hash");
        json_object_del(rider, "baseline");
    }
    json_put_at(trial_report(p), TAKE(riders), "riders");
}

void trial_promote(struct planner *p, const char *forced)
{
    json_t *report = trial_report(p);
    json_t *record = json_at(p->status, "trial");
    family_retire(p, json_at(p->status, "child"), REASON_PROMOTED);
    json_put_at(record, json_string(forced ? "force-promoted" : "succeeded"), "child", "result");
    json_put_at(p->status, json_incref(json_at(record, "child")), "child");
    json_put_at(p->status, json_incref(json_at(record, "baseline")), "baseline");
    json_put_at(p->status, json_incref(json_at(record, "riders")), "riders");
    json_remove_at(p->status, "pendingChange");
    json_remove_at(p->status, "unreadySince");
    json_put_at(report, json_string("Success"), "assessmentResult");
    json_put_at(report, forced ? json_true() : NULL, "forcedSuccess");
    json_put_at(report, json_string(forced), "forcedSuccessReason");
    close_record(p);
    upgrade_end(p);
}

void trial_fail(struct planner *p, const char *cause)
{
    json_put_at(trial_report(p), json_string("Failure"), "assessmentResult");
    json_put_at(p->status, json_message("%s", cause), "trial", "failure");
    if (p->kind->uses_isb)
        json_put_at(p->status, json_string("Due"), "trial", "salvage", "step");
}

void trial_abandon(struct planner *p, bool replaced)
{
    const char *replacement = trial_has_failed(p) ? REASON_REPLACED_FAILED : REASON_REPLACED;
    family_retire(p, json_at(p->status, "trial", "child"),
                  replaced ? replacement : REASON_DISCONTINUED);
    json_put_at(trial_report(p), json_true(), "discontinued");
    close_record(p);
}
