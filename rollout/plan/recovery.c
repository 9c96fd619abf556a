#include "rollout/plan/recovery.h"

#include "rollout/fleet/turn.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/approval.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/lineage.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/restore.h"
#include "rollout/trial/recover.h"
#include "rollout/upgrade/steps.h"

/* Not all that is waited for wakes the rollout, such as the servers of an ISB. */
#define RESTORE_POLL (5 * SECOND)

/* The newest child that is labelled as a trial, and is newer than the promoted one; or NULL. */
static const json_t *labelled_trial(const struct round *r, const struct family *family)
{
    const json_t *trial = NULL;
    JSON_EACH (other, family->others) {
        const json_t *rival = trial ? trial : family->promoted.object;
        if (rival && !k8s_deleted_at(other) && streq(k8s_label(other, LABEL_STATE), STATE_TRIAL) &&
            child_is_newer(r->rollout->name, k8s_name(other), k8s_name(rival)))
            trial = other;
    }
    return trial;
}

/* What a Pipeline cannot be judged without, or NULL if that is there. */
static const char *missing_for(struct round *r, const json_t *pipeline)
{
    const char *name = pipeline_isb_name(json_at(pipeline, "spec"));
    const json_t *isb = round_get(r, STORE_ISBS, name);
    if (!isb)
        return round_text(r, "ISB %s", name);
    const char *parent = k8s_label(isb, LABEL_PARENT);
    if (parent && !round_peek(r, STORE_ISB_ROLLOUTS, parent).start)
        return round_text(r, "ISBServiceRollout %s", parent);
    /* That rollout may have been restored first, and then knows nothing of an upgrade's pause. */
    if (!k8s_annotation(pipeline, ANNOTATION_PAUSED_FOR))
        return NULL;
    AUTO_FREE char *servers = numaflow_stateful_set_name(name);
    if (isb_health(isb, round_get(r, STORE_STATEFUL_SETS, servers), false).state == HEALTH_GOOD)
        return NULL;
    return round_text(r, "the servers of ISB %s", name);
}

static const char *find_missing(struct round *r, const struct family *family)
{
    if (!family->promoted.object)
        return round_text(r, "its promoted %s", r->kind->noun);
    const char *trial = json_str_at(child_applied(r, family->promoted.object), "trial");
    if (trial && !round_peek(r, store_of_children(r->kind), trial).start)
        return round_text(r, "its trial, %s %s,", r->kind->noun, trial);
    const char *missing = NULL;
    const json_t *pipelines = r->kind->uses_isb ? family_all(r, family) : NULL;
    JSON_EACH (pipeline, pipelines)
        missing = missing ? missing : missing_for(r, pipeline);
    return missing;
}

/* Until when its objects may be on their way, or 0. */
static msec_t restore_ends(const struct round *r, const json_t *children)
{
    if (r->stored->recovery.pending)
        return r->stored->recovery.until;
    JSON_EACH (object, children)
        if (k8s_is_controlled_by(object, r->rollout->object))
            return 0;
    return k8s_has_finalizer(r->rollout->object, ROLLOUT_FINALIZER)
               ? k8s_created_at(r->rollout->object) + r->deadlines->restore
               : 0;
}

static msec_t unless_over(struct round *r, msec_t until)
{
    const char *asked = upgrade_retry_asked(r);
    bool is_called_off = asked && !status_is_blank(r->stored) && !streq(asked, r->stored->retried);
    return until && !is_called_off && !round_overdue(r, until) ? until : 0;
}

static bool has_paused_pipelines(struct round *r, const struct family *family)
{
    const json_t *children = family_all(r, family);
    JSON_EACH (object, children) {
        const json_t *names = r->kind->platform->pipelines(r, object);
        JSON_EACH (name, names)
            if (scan_at(round_peek(r, STORE_PIPELINES, json_string_value(name)), "metadata",
                        "annotations", ANNOTATION_PAUSED_FOR)
                    .start)
                return true;
    }
    return false;
}

/* From `Deploying` an upgrade goes back to `Pausing` if its change is still due, and either way the
 * pause stands until that has been seen to. */
static void recover_upgrade(struct round *r, const struct family *family)
{
    const struct child *child = &family->promoted;
    if (r->kind->platform && has_paused_pipelines(r, family)) {
        upgrade_enter(r, UPGRADE_DEPLOYING);
        r->status->upgrade.request = k8s_version(r->rollout->object);
    } else if (r->kind->uses_isb && child_is_paused(child) &&
               streq(json_str_at(child_applied(r, child->object), "pause"), "upgrade")) {
        upgrade_enter(r, UPGRADE_DEPLOYING);
    }
}

static const json_t *newest_of(const struct round *r, const json_t *children)
{
    const json_t *newest = NULL;
    JSON_EACH (object, children)
        if (!newest || child_is_newer(r->rollout->name, k8s_name(object), k8s_name(newest)))
            newest = object;
    return newest;
}

static void recover_names(struct round *r, const char *newest)
{
    if (newest && streq(parent_name(newest).text, r->rollout->name))
        r->status->name_count = (child_number(newest) + 1) % CHILD_NUMBERS;
}

/* The promoted child may read no stream, while another knows what the consumers are called. */
static void recover_origin(struct round *r, const json_t *object)
{
    struct child_status status = {0};
    struct child child = child_in_role(r, ROLE_RETIRED, object, &status, &status);
    lineage_record(r, &child);
}

static void rebuild(struct round *r, struct family *family, const char *missing)
{
    const json_t *newest = newest_of(r, family_all(r, family));
    const json_t *trial = labelled_trial(r, family);
    recover_names(r, k8s_name(newest));
    recover_upgrade(r, family);
    recover_origin(r, newest);
    JSON_EACH (other, family->others)
        recover_origin(r, other);
    if (family->promoted.object)
        turn_recover(r);
    if (trial && r->kind->trial.assess)
        trial_recover(r, &family->promoted, trial);
    if (missing && r->stored->recovery.pending)
        round_announce(r, WARNING, "RestoreIncomplete", "Going on, though %s has not come back",
                       missing);
    else if (family->promoted.object)
        round_announce(r, NORMAL, "Recovered", "Rebuilt the status from %s %s%s", r->kind->noun,
                       family->promoted.name,
                       trial ? round_text(r, " and its trial %s", k8s_name(trial)) : "");
    round_wait(r, WAIT_RESTORING, "Taking its children back");
}

void recovery_follow(struct round *r, struct family *family)
{
    if (!rollout_lacks_records(r->rollout)) {
        msec_t until = unless_over(r, r->stored->recovery.until);
        r->status->recovery = (struct recovery_record){.until = until};
        return;
    }
    const json_t *children = family_all(r, family);
    if (json_array_size(children) == 0 && !k8s_has_finalizer(r->rollout->object, ROLLOUT_FINALIZER))
        return;

    msec_t until = r->rollout->deleting ? 0 : unless_over(r, restore_ends(r, children));
    const char *missing = find_missing(r, family);
    if (until && missing) {
        round_start_over(r);
        round_wake_at(r, r->now + RESTORE_POLL);
        round_wait_until(
            r, WAIT_RESTORING, until,
            "Waiting for %s to be restored, as this rollout has run before. " RESTORE_WAY_OUT,
            missing);
    } else {
        rebuild(r, family, missing);
    }
    r->status->recovery = (struct recovery_record){
        .pending = until && missing,
        .until = missing || r->kind->platform || turn_member(r) ? until : 0};

    /* Each request acts once, and nothing says any more whether it has. */
    r->status->retried = upgrade_retry_asked(r);
    r->status->history.is_lost = r->kind->variable != NULL;
    approval_spend(r, k8s_annotation(family->promoted.object, ANNOTATION_HASH));
    if (!r->stored->recovery.pending)
        consent_spend(r);
    r->halted = true;
}
