#include "rollout/plan/plan.h"

#include "rollout/plan/stages.h"
#include "rollout/plan/upgrade.h"

static void plan_finalizer(struct planner *p)
{
    if (k8s_has_finalizer(p->rollout, ROLLOUT_FINALIZER))
        return;
    planner_write(p, K8S_PATCH, &p->kind->resource, k8s_name(p->rollout),
                  k8s_finalizer_patch(p->rollout, ROLLOUT_FINALIZER, true));
    p->halted = true;
}

static stage_fn *const pipeline_stages[] = {
    plan_finalizer, plan_check,    plan_find_child, plan_user_pause,    plan_health,
    plan_isb_link,  plan_trial,    plan_compare,    plan_trial_change,  plan_pipeline_upgrade,
    plan_pins,      plan_settings, plan_recycling,  plan_trial_verdict, NULL,
};

static stage_fn *const isb_stages[] = {
    plan_finalizer,     plan_check,     plan_find_child,   plan_health,
    plan_trial,         plan_compare,   plan_trial_change, plan_isb_retirement,
    plan_isb_upgrade,   plan_isb_fence, plan_settings,     plan_budget,
    plan_trial_verdict, NULL,
};

static stage_fn *const mono_vertex_stages[] = {
    plan_finalizer,     plan_check, plan_find_child, plan_user_pause,
    plan_health,        plan_trial, plan_compare,    plan_trial_change,
    plan_plain_upgrade, plan_pins,  plan_settings,   plan_recycling,
    plan_trial_verdict, NULL,
};

static stage_fn *const deletion_stages[] = {plan_find_child, plan_health, plan_deletion,
                                            plan_isb_fence, NULL};

static stage_fn *const preview_stages[] = {
    plan_check,         plan_find_child, plan_user_pause, plan_isb_link,
    plan_preview_start, plan_compare,    plan_preview,    NULL};

static stage_fn *const *const stages_by_kind[KIND_COUNT] = {
    [KIND_PIPELINE] = pipeline_stages,
    [KIND_ISB] = isb_stages,
    [KIND_MONO_VERTEX] = mono_vertex_stages,
};

static bool same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

static const json_t *pending_replacement(const json_t *status)
{
    const json_t *class = json_at(status, "pendingChange", "class");
    return streq(json_string_value(class), change_class_name(CHANGE_REPLACE)) ? class : NULL;
}

/* What a later pass needs in order to finish, or to own up to, what this one starts. */
static bool intent_is_stored(const struct planner *p)
{
    static const char *const fields[] = {"upgrade", "pendingChild", "undrained",
                                         "progressiveStatus", "retired"};
    for (size_t i = 0; i < COUNT(fields); i++)
        if (!same(json_at(p->known, fields[i]), json_at(p->status, fields[i])))
            return false;
    return same(pending_replacement(p->known), pending_replacement(p->status));
}

/* Returns why status cannot be written, or NULL. */
static const char *write_status(struct planner *p)
{
    if (same(p->known, p->status))
        return NULL;
    json_t *patch = k8s_patch_for(
        p->rollout, json_pack("{s:o}", "status", json_merge_diff(p->known, p->status)));
    struct step *step =
        planner_write(p, K8S_PATCH_STATUS, &p->kind->resource, k8s_name(p->rollout), patch);
    if (!step)
        return "its status does not keep what Trimtab writes; apply the CRDs of this version";
    step->events = p->events;
    msec_t paused_at = time_at(p->known, "upgrade", "since");
    if (paused_at && upgrade_step_of(p->known) == STEP_PAUSING && !upgrade_is_approaching(p) &&
        !upgrade_wrote_nothing(p, p->known))
        step->drain_time = p->now - paused_at;
    return NULL;
}

static struct plan conclude(struct planner *p)
{
    struct plan plan = {
        .rollout = p->rollout, .selections = p->selections, .halted = p->halted, .arena = p->arena};
    if (p->questions) {
        steps_free(&p->writes);
        plan.steps = p->questions;
        return plan;
    }
    if (p->input->preview) {
        steps_free(&p->writes);
        const char *failure = p->failure ? p->failure : p->halted ? p->wait.message : NULL;
        plan.preview =
            failure ? planner_keep(p, json_pack("{s:o}", "failure", json_message("%s", failure)))
                    : p->preview;
        return plan;
    }
    plan_status(p);
    if (!intent_is_stored(p))
        steps_free(&p->writes);
    if (!p->writes)
        plan.problem = write_status(p);
    plan.steps = p->writes;
    plan.wake_at = p->wake_at;
    return plan;
}

static bool open_rollout(struct planner *p)
{
    struct span text = planner_peek(p, store_of_rollouts(p->kind), p->input->key->name.text);
    p->rollout =
        text.start ? planner_keep(p, memo_parse(p->input->cluster->memo, text, &p->flaw)) : NULL;
    if (!p->rollout ||
        (k8s_deleted_at(p->rollout) && !k8s_has_finalizer(p->rollout, ROLLOUT_FINALIZER)))
        return false;

    p->known = json_at(p->rollout, "status");
    planner_start_over(p);
    p->parsed = planner_keep(p, json_object());
    AUTO_JSON json_t *hashed = hash_spec_input(rollout_spec(p->kind, p->rollout));
    p->spec_hash = planner_hash(p, p->rollout, p->kind->definition, hashed);
    p->rollout_hash = p->spec_hash;
    p->suspended = rollout_is_suspended(p->rollout, p->now);
    return true;
}

struct plan plan_build(const struct plan_input *input)
{
    struct planner p = {
        .input = input,
        .config = &input->cluster->config,
        .deadlines = &input->cluster->config.settings.deadlines,
        .kind = input->key->kind,
        .namespace = input->key->namespace.text,
        .now = input->now,
        .arena = json_array(),
    };
    if (!open_rollout(&p))
        return (struct plan){.arena = p.arena};

    stage_fn *const *stages = input->preview ? preview_stages : stages_by_kind[p.kind->id];
    if (k8s_deleted_at(p.rollout) && input->preview)
        return (struct plan){.arena = p.arena};
    if (k8s_deleted_at(p.rollout))
        stages = deletion_stages;
    planner_run(&p, stages);
    return conclude(&p);
}

void plan_free(struct plan *plan)
{
    steps_free(&plan->steps);
    for (struct selection *next; plan->selections; plan->selections = next) {
        next = plan->selections->next;
        free(plan->selections);
    }
    json_decref(plan->arena);
    *plan = (struct plan){0};
}
