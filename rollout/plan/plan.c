#include "rollout/plan/plan.h"

#include "rollout/child/adoption.h"
#include "rollout/plan/stages.h"
#include "rollout/upgrade/steps.h"

static void plan_finalizer(struct planner *p)
{
    if (k8s_has_finalizer(p->rollout, ROLLOUT_FINALIZER))
        return;
    planner_write(p, K8S_PATCH, &p->kind->resource, k8s_name(p->rollout),
                  k8s_finalizer_patch(p->rollout, ROLLOUT_FINALIZER, true));
    p->halted = true;
}

#define STAGES(...) ((stage_fn *const[]){__VA_ARGS__, NULL})

/* What every kind with numbered children does before and after its own way of upgrading. */
#define LOOK                                                                                       \
    plan_check, plan_check_riders, plan_find_child, plan_adoption, plan_retry, plan_user_pause,    \
        plan_health, plan_isb_link, plan_requests, plan_proof
#define DECIDE plan_trial, plan_compare, plan_riders_change, plan_trial_change
#define TEND plan_pins, plan_settings, plan_budget, plan_riders

#define DELETION                                                                                   \
    STAGES(plan_deletion_start, plan_find_child, plan_retry, plan_user_pause, plan_health,         \
           plan_isb_link, plan_requests, plan_proof, plan_consent, plan_deletion,                  \
           plan_platform_fence, plan_backlog)
#define PREVIEW                                                                                    \
    STAGES(plan_check, plan_check_riders, plan_find_child, plan_adoption, plan_user_pause,         \
           plan_isb_link, plan_requests, plan_preview_start, plan_compare, plan_riders_change,     \
           plan_preview, plan_adoption_preview)

static const struct {
    stage_fn *const *alive, *const *deleted, *const *previewed;
} stages[PLANNED_KIND_COUNT] = {
    [KIND_PIPELINE] = {STAGES(plan_finalizer, LOOK, DECIDE, plan_consent, plan_steering,
                              plan_pipeline_upgrade, TEND, plan_recycling, plan_backlog,
                              plan_trial_verdict),
                       DELETION, PREVIEW},
    [KIND_MONO_VERTEX] = {STAGES(plan_finalizer, LOOK, DECIDE, plan_steering, plan_plain_upgrade,
                                 TEND, plan_recycling, plan_trial_verdict),
                          DELETION, PREVIEW},
    [KIND_ISB] = {STAGES(plan_finalizer, LOOK, DECIDE, plan_adopted_isb, plan_isb_retirement,
                         plan_consent, plan_steering, plan_platform_upgrade, plan_platform_fence,
                         TEND, plan_trial_verdict),
                  DELETION, PREVIEW},
    [KIND_CONTROLLER] = {STAGES(plan_finalizer, plan_check, plan_check_definition, plan_find_child,
                                plan_retry, plan_health, plan_compare, plan_consent,
                                plan_platform_upgrade, plan_platform_fence, plan_settings,
                                plan_installation_failure),
                         DELETION,
                         STAGES(plan_check, plan_check_definition, plan_find_child, plan_compare,
                                plan_preview)},
    [KIND_INSTALLATION] = {STAGES(plan_finalizer, plan_check, plan_installation),
                           STAGES(plan_check, plan_uninstallation)},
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

/* An object is listed before it is made, or nothing would know to prune it. */
static bool lists_more(const struct planner *p, const char *inventory)
{
    const json_t *known = json_at(p->known, inventory);
    const json_t *entries = json_at(p->status, inventory);
    JSON_EACH (entry, entries) {
        const json_t *stored = json_array_get(known, entry_index);
        if (!same(json_at(entry, "name"), json_at(stored, "name")) ||
            !same(json_at(entry, "groupVersionKind"), json_at(stored, "groupVersionKind")))
            return true;
    }
    return false;
}

/* What a later pass needs in order to finish, or to own up to, what this one starts. */
static bool intent_is_stored(const struct planner *p)
{
    const char *const *const paths[] = {
        JSON_PATH("upgrade"),          JSON_PATH("pendingChild"),
        JSON_PATH("undrained"),        JSON_PATH("progressiveStatus"),
        JSON_PATH("retired"),          JSON_PATH("trial", "autoscalers"),
        JSON_PATH("trial", "salvage"), JSON_PATH("consent", "covers"),
        JSON_PATH("retried")};
    for (size_t i = 0; i < COUNT(paths); i++)
        if (!same(json_at_path(p->known, paths[i]), json_at_path(p->status, paths[i])))
            return false;
    return same(pending_replacement(p->known), pending_replacement(p->status)) &&
           !lists_more(p, "riders") && !lists_more(p, "objects");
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
    p->spec_hash = planner_hash(p, p->rollout, p->kind->resource.kind, hashed);
    p->rollout_hash = p->spec_hash;
    p->suspension = k8s_annotation(p->rollout, ANNOTATION_SUSPEND);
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

    if (k8s_deleted_at(p.rollout) && input->preview)
        return (struct plan){.arena = p.arena};
    if (input->preview)
        planner_run(&p, stages[p.kind->id].previewed);
    else
        planner_run(&p, k8s_deleted_at(p.rollout) ? stages[p.kind->id].deleted
                                                  : stages[p.kind->id].alive);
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
