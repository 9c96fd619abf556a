#include "rollout/child/settings.h"

#include "heal/diff.h"
#include "rollout/child/drift.h"
#include "rollout/child/guard.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/scale.h"

struct edit {
    json_t *draft, *applied;
    const json_t *note; /* set if the draft has new settings */
    const char *healed; /* the drift that those undo, or NULL */
};

static void apply(struct round *r, json_t *draft, const json_t *live, const struct wanted *wanted)
{
    json_merge_patch(draft, round_keep(r, json_merge_diff(live, wanted->value)));
}

/* A difference may be no more than the server's defaults, which a dry run tells. */
static const json_t *expected_settings(struct round *r, const struct child *child,
                                       const struct wanted *wanted, const json_t *live)
{
    const json_t *expected = wanted_as_stored(r, child, wanted);
    if (expected)
        return expected;
    json_t *patch =
        round_keep(r, k8s_patch_for(child->object, json_merge_diff(live, wanted->value)));
    const struct answer *refusal =
        round_ask(r,
                  (struct k8s_request){K8S_PATCH, r->kind->child, .name = child->name,
                                       .body = patch, .dry_run = true},
                  wanted_note(r, child, wanted, NULL));
    if (refusal)
        round_report_refusal(
            r, round_text(r, "change the metadata or lifecycle of %s", child->name), refusal);
    return NULL;
}

static void follow_settings(struct round *r, const struct child *child, struct edit *edit)
{
    struct wanted wanted = wanted_settings(r, child, child->name, &child->home);
    const json_t *live = wanted_part_of(r, child, &wanted, child->object);
    if (wanted_is_met(r, child, &wanted, hash_json(live))) {
        applied_set_settings(edit->applied, &wanted);
        return;
    }
    const json_t *expected = expected_settings(r, child, &wanted, live);
    if (!expected)
        return;

    /* With no record of what was applied, the child has either been adopted or lost that too. */
    const char *last = json_str_at(edit->applied, "settings");
    bool had_record = child->role == ROLE_PROMOTED && child->stored->record.hash;
    if (last ? streq(last, wanted.hash.text) : had_record) {
        const json_t *differences = round_keep(r, diff_json(live, expected));
        const char *drift = drift_describe_differences(r, child, differences, NULL);
        if (!drift_may_heal(r, drift, false))
            return;
        edit->healed = drift;
    }
    r->pending |= r->rollout->suspended;
    apply(r, edit->draft, live, &wanted);
    applied_set_settings(edit->applied, &wanted);
    edit->note = wanted_note(r, child, &wanted, NULL);
}

/* As with kubectl, a new number is written once, and is then the autoscaler's again. With
 * Numaflow's own turned off, that may still be a HorizontalPodAutoscaler. */
bool settings_replicas_are_due(struct round *r, const struct child *child)
{
    const char *key = r->kind->autoscaled;
    const json_t *declared = key ? json_at(r->rollout->spec, key) : NULL;
    const char *last = json_str_at(child_applied(r, child->object), "replicas");
    if (!declared || !child->object || json_equal(declared, json_at(child_spec(child), key)))
        return false;
    return last ? !streq(last, wanted_replicas(r)) : scale_is_manual(r->rollout->spec);
}

static void follow_replicas(struct round *r, const struct child *child, struct edit *edit)
{
    const char *key = r->kind->autoscaled;
    if (!key || child->pins || pins_are_on(child->object))
        return;
    if (settings_replicas_are_due(r, child)) {
        json_put_at(edit->draft, json_incref(json_at(r->rollout->spec, key)), "spec", key);
        r->pending = true;
    }
    json_put_at(edit->applied, json_string(wanted_replicas(r)), "replicas");
}

/* The reference is also missing when the rollout is being deleted and its children orphaned, which
 * the cache may not know yet. */
static void claim(struct round *r, const struct child *child, json_t *draft)
{
    if (!k8s_is_controlled_by(child->object, r->rollout->object) && !r->rollout->suspended &&
        round_confirm(r, &r->kind->resource, r->rollout->name, k8s_version(child->object)))
        k8s_set_controller(draft, &r->kind->resource, r->rollout->object);
    if (k8s_is_controlled_by(draft, r->rollout->object))
        guard_add(r, draft);
}

void settings_claim(struct round *r, struct child *child)
{
    json_t *draft = child_draft(r, child);
    claim(r, child, draft);
    if (!r->halted && !k8s_is_controlled_by(child->object, r->rollout->object) &&
        !r->rollout->suspended)
        child_write_patch(r, child, draft, NULL);
}

/* A stamp that was removed by hand is still on record, and so gives no other verdict. */
static bool content_is_vouched_for(const struct child *child)
{
    return child->change.verdict == VERDICT_REFRESH ||
           (child->change.compared && child->change.class == CHANGE_NONE &&
            !k8s_annotation(child->object, ANNOTATION_HASH));
}

/* These only report what status has, so an edit of one is put back without a word. */
static void mark(struct round *r, const struct child *child, json_t *draft)
{
    const char *result = child->record->result;
    if (result)
        k8s_set_label(draft, LABEL_RESULT, result);
    if (result && child->role == ROLE_PROMOTED)
        k8s_set_label(draft, LABEL_STATE_REASON, REASON_PROMOTED);
    if (child->role == ROLE_PROMOTED && streq(k8s_label(child->object, LABEL_STATE), STATE_TRIAL) &&
        result) {
        k8s_set_label(draft, LABEL_STATE, STATE_PROMOTED);
        r->pending = true;
    }
    /* No setting is healed while the spec is broken, and a restore finds a child by these two. */
    if (!r->valid && !k8s_label(draft, LABEL_PARENT))
        k8s_set_label(draft, LABEL_PARENT, r->rollout->name);
    if (!r->valid && !k8s_label(draft, LABEL_STATE))
        k8s_set_label(draft, LABEL_STATE, child->role == ROLE_TRIAL ? STATE_TRIAL : STATE_PROMOTED);
    child_mark_if_retired(r, child, draft);
}

/* A restored rollout waits for it, even once it is retired, or a new child could take its name. */
static const char *latest_trial_of(const struct round *r, const struct child *child)
{
    if (child->role != ROLE_PROMOTED)
        return NULL;
    const char *latest = status_trial(r->status) ? r->status->trial.child.record.name : NULL;
    JSON_EACH_MEMBER (name, entry, r->status->retired)
        if (child_is_newer(r->rollout->name, name, str_or(latest, child->name)))
            latest = name;
    return latest;
}

void settings_keep(struct round *r, struct child *child)
{
    if (!child->object || child->edited)
        return;
    struct edit edit = {child_draft(r, child), child_applied(r, child->object)};
    if (!edit.applied)
        edit.applied = round_keep(r, json_object());
    if (r->valid && child->role != ROLE_RETIRED) { /* whose settings are no longer the rollout's */
        follow_settings(r, child, &edit);
        follow_replicas(r, child, &edit);
    }
    const char *phase_healed =
        r->kind->pauses ? lifecycle_follow(r, child, edit.draft, edit.applied) : NULL;
    if (content_is_vouched_for(child))
        k8s_set_annotation(edit.draft, ANNOTATION_HASH, child->hash);
    mark(r, child, edit.draft);
    json_put_at(edit.applied, json_string(latest_trial_of(r, child)), "trial");
    claim(r, child, edit.draft);

    struct step *step = r->halted || r->rollout->suspended
                            ? NULL
                            : child_write_patch(r, child, edit.draft, edit.applied);
    if (!step)
        return;
    step->note = edit.note;
    if (edit.healed)
        drift_heals(step, edit.healed);
    if (phase_healed)
        drift_heals(step, phase_healed);
    /* One that is Failed may well have paused before it failed. */
    if (k8s_label(step->request.body, LABEL_NUDGE) && child->record->drain.proved != KNOWN_TRUE &&
        !streq(numaflow_phase(child->object), "Failed"))
        step_announce(step, WARNING, "PauseNudged",
                      "Pipeline %s is past its grace period and not Paused; waking Numaflow's "
                      "controller through a label",
                      child->name);
}
