/* Keeps everything of a child but its content in line, with at most one patch: its settings, its
 * `desiredPhase`, its owner and its bookkeeping. */
#include "heal/diff.h"
#include "rollout/child/drift.h"
#include "rollout/child/guard.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/api.h"
#include "rollout/plan/stages.h"

struct edit {
    json_t *draft, *applied;
    const json_t *note; /* set if the draft has new settings */
    const char *healed; /* the drift that those undo, or NULL */
};

static void apply(struct planner *p, json_t *draft, const json_t *live, const struct wanted *wanted)
{
    json_merge_patch(draft, planner_keep(p, json_merge_diff(live, wanted->value)));
}

/* A difference may be no more than the server's defaults, which a dry run tells. */
static const json_t *expected_settings(struct planner *p, const struct wanted *wanted,
                                       const json_t *live)
{
    const json_t *expected = wanted_as_stored(p, wanted);
    if (expected)
        return expected;
    json_t *patch = planner_keep(p, k8s_patch_for(p->child, json_merge_diff(live, wanted->value)));
    const struct answer *refusal =
        planner_ask(p,
                    (struct k8s_request){K8S_PATCH, p->kind->child, .name = k8s_name(p->child),
                                         .body = patch, .dry_run = true},
                    wanted_note(p, wanted, NULL));
    if (refusal)
        planner_report_refusal(
            p, planner_text(p, "change the metadata or lifecycle of %s", k8s_name(p->child)),
            refusal);
    return NULL;
}

static void follow_settings(struct planner *p, struct edit *edit)
{
    struct wanted wanted = wanted_settings(p, k8s_name(p->child), &p->home);
    const json_t *live = wanted_part_of(p, &wanted, p->child);
    if (wanted_is_met(p, &wanted, hash_json(live))) {
        applied_set_settings(edit->applied, &wanted);
        return;
    }
    const json_t *expected = expected_settings(p, &wanted, live);
    if (!expected)
        return;

    /* With no record of what was applied, the child has either been adopted or lost that too. */
    const char *last = json_str_at(edit->applied, "settings");
    bool had_record = p->role == ROLE_PROMOTED && json_at(p->known, "child", "hash");
    if (last ? streq(last, wanted.hash.text) : had_record) {
        const json_t *differences = planner_keep(p, diff_json(live, expected));
        const char *drift = drift_describe(p, planner_list(p, drift_paths(p, differences)),
                                           drift_manager(p, differences, NULL));
        if (!drift_may_heal(p, drift, false))
            return;
        edit->healed = drift;
    }
    p->pending |= p->suspended;
    apply(p, edit->draft, live, &wanted);
    applied_set_settings(edit->applied, &wanted);
    edit->note = wanted_note(p, &wanted, NULL);
}

/* The reference is also missing when the rollout is being deleted and its children orphaned, which
 * the cache may not know yet. */
static void claim(struct planner *p, json_t *draft)
{
    if (!k8s_is_controlled_by(p->child, p->rollout) && !p->suspended &&
        planner_confirm(p, &p->kind->resource, k8s_name(p->rollout), k8s_version(p->child)))
        k8s_set_controller(draft, &p->kind->resource, p->rollout);
    if (k8s_is_controlled_by(draft, p->rollout))
        guard_add(p, draft);
}

/* A stamp that was removed by hand is still on record, and so gives no other verdict. */
static bool content_is_vouched_for(const struct planner *p)
{
    return p->change.verdict == VERDICT_REFRESH ||
           (p->change.compared && p->change.class == CHANGE_NONE &&
            !k8s_annotation(p->child, ANNOTATION_HASH));
}

/* These only report what status has, so an edit of one is put back without a word. */
static void mark(struct planner *p, json_t *draft)
{
    const char *result = json_str_at(p->status, "child", "result");
    if (result)
        k8s_set_label(draft, LABEL_RESULT, result);
    if (result && p->role == ROLE_PROMOTED)
        k8s_set_label(draft, LABEL_STATE_REASON, REASON_PROMOTED);
    if (p->role == ROLE_PROMOTED && streq(k8s_label(p->child, LABEL_STATE), STATE_TRIAL) &&
        result) {
        k8s_set_label(draft, LABEL_STATE, STATE_PROMOTED);
        p->pending = true;
    }
    if (p->role == ROLE_RETIRED)
        child_mark_retired(draft, p->status);
}

void plan_settings(struct planner *p)
{
    if (!p->child || p->child_edited)
        return;
    struct edit edit = {child_draft(p), child_applied(p, p->child)};
    if (!edit.applied)
        edit.applied = planner_keep(p, json_object());
    if (p->valid)
        follow_settings(p, &edit);
    const char *phase_healed =
        p->kind->pauses ? lifecycle_follow(p, edit.draft, edit.applied) : NULL;
    if (content_is_vouched_for(p))
        k8s_set_annotation(edit.draft, ANNOTATION_HASH, p->spec_hash.text);
    mark(p, edit.draft);
    claim(p, edit.draft);

    struct step *step =
        p->halted || p->suspended ? NULL : child_write_patch(p, edit.draft, edit.applied);
    if (!step)
        return;
    step->note = edit.note;
    if (edit.healed)
        drift_heals(step, edit.healed);
    if (phase_healed)
        drift_heals(step, phase_healed);
    /* One that is Failed may well have paused before it failed. */
    if (k8s_label(step->request.body, LABEL_NUDGE) && !streq(numaflow_phase(p->child), "Failed"))
        step_announce(step, WARNING, "PauseNudged",
                      "Pipeline %s is past its grace period and not Paused; waking Numaflow's "
                      "controller through a label",
                      k8s_name(p->child));
}
