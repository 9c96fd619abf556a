#include "rollout/plan/preview/trial.h"

#include "rollout/child/names.h"
#include "rollout/plan/preview/parts.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/trial.h"
#include "rollout/trial/verdict.h"

static bool promotion_is_forced(const struct round *r)
{
    return json_true_at(r->rollout->strategy, "progressive", "forcePromote");
}

/* Those reach it while the ISB that it moves to is still starting. */
static bool brings_only_direct_changes_along(const struct child *child)
{
    JSON_EACH (difference, child->change.differences) {
        const json_t *field = json_array_get(json_at(difference, "path"), 0);
        if (change_class_of(difference) > CHANGE_DIRECT &&
            !streq(json_string_value(field), "interStepBufferServiceName"))
            return false;
    }
    return child->isb.mover != NULL;
}

bool preview_trial_awaits_user(const struct round *r, const struct child *child)
{
    return !promotion_is_forced(r) && user_keeps_idle(r, child) &&
           !streq(k8s_annotation(child->object, ANNOTATION_HASH), child->hash) &&
           !brings_only_direct_changes_along(child);
}

static void preview_assessment(struct round *r, const struct child *child, const char *name)
{
    struct schedule schedule = verdict_schedule(r);
    if (promotion_is_forced(r))
        preview_step(r, "Unassessed", "Skip the assessment, as forcePromote is set");
    else if (preview_trial_awaits_user(r, child))
        preview_step(r, "Wait", "Assess it once the rollout is no longer paused or stopped");
    else if (user_keeps_idle(r, child))
        preview_step(r, "Unassessed",
                     "Skip the assessment, as this spec runs already and ingests nothing");
    else if (!r->kind->pauses)
        preview_step(
            r, "Assess",
            "Move each of its pipelines to %s by its own strategy. If the trial of one fails, "
            "stop there",
            name);
    else
        preview_step(r, "Assess",
                     "After %s, give it %s to stay healthy for %s%s. If it fails, keep %s",
                     duration_format(schedule.delay).text, duration_format(schedule.end).text,
                     duration_format(schedule.period).text,
                     analysis_is_wanted(r) ? ", then run its analysis" : "", child->name);
}

void preview_trial(struct round *r, const struct child *child)
{
    const char *name = str_or(name_next(r, child), "another");
    if (child->isb.obstacle)
        preview_obstacle(r, child);
    preview_step(r, "Trial", "Beside %s %s, create %s%s", r->kind->noun, child->name, name,
                 r->kind->pauses ? " with half as many pods" : "");
    preview_new_riders(r, name, true);
    if (r->kind->platform)
        preview_successor(r, child, "tried");
    preview_assessment(r, child, name);
    if (json_true_at(r->rollout->strategy, "progressive", "manualPromotion") &&
        !promotion_is_forced(r) &&
        (!streq(child->record->hash, child->hash) || child->change.by_rider))
        preview_step(r, "Approval", "If it passes, wait for `trimtab approve`");
    preview_step(r, "Promote", "Promote %s, and %s %s", name,
                 r->kind->uses_isb ? "drain and delete" : "delete", child->name);
}

bool preview_standing_trial(struct round *r, struct family *family, bool called_for)
{
    const char *name = status_trial(r->status);
    if (!name)
        return false;
    if (!called_for || trial_is_outdated(r, family)) {
        preview_step(r, "Retire", "End the trial of %s, and retire it", name);
        preview_count_as_direct(r, "it ends a trial");
        return false;
    }
    if (r->status->trial.hash && !streq(r->status->trial.hash, r->rollout->hash))
        preview_step(r, "Update", "Make the direct changes to %s and %s in place",
                     family->promoted.name, name);
    if (promotion_is_forced(r))
        preview_step(r, "Promote", "Promote %s, as forcePromote is set", name);
    else
        preview_step(r, "Wait",
                     status_trial_has_failed(r->status) ? "Leave the failed trial of %s as it is"
                                                        : "Go on with the trial of %s",
                     name);
    return true;
}
