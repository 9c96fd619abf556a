/* Deleting a rollout. Whatever the order in which rollouts are deleted, pipelines drain and go
 * first, then their clean-up, then the ISB that both need, and last the controller that serves them
 * all. */
#include "rollout/child/guard.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/family.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/trial/trial.h"
#include "rollout/upgrade/steps.h"

bool await_removal(struct planner *p, const json_t *child)
{
    const char *holders = planner_list(p, json_at(child, "metadata", "finalizers"));
    msec_t deadline = k8s_deleted_at(child) + p->deadlines->deletion;
    if (!planner_overdue(p, deadline)) {
        planner_wait(p, "ChildDeleting", deadline, "Waiting for %s %s to go; it has finalizer %s",
                     p->kind->noun, k8s_name(child), holders);
        return false;
    }
    planner_escalate(p, "DeletionOverdue",
                     "%s %s is still held by finalizer %s after %s; look at the controller that "
                     "owns that finalizer",
                     p->kind->noun, k8s_name(child), holders,
                     duration_format(p->deadlines->deletion).text);
    return true;
}

static bool job_has_ended(const json_t *job)
{
    return json_int_at(job, "status", "succeeded") > 0 || k8s_condition_is_true(job, "Complete") ||
           k8s_condition_is_true(job, "Failed");
}

static bool concerns(const struct planner *p, const json_t *job)
{
    return !p->kind->uses_isb || family_has_had(p, cleaned_pipeline(k8s_name(job)).text);
}

bool await_cleanup(struct planner *p)
{
    const json_t *jobs = planner_tagged(p, STORE_JOBS, NULL);
    JSON_EACH (job, jobs) {
        msec_t deadline = k8s_created_at(job) + p->deadlines->cleanup;
        if (concerns(p, job) && !job_has_ended(job) && !planner_overdue(p, deadline)) {
            planner_wait(p, "Cleanup", deadline, "Waiting for Job %s to delete old buffers",
                         k8s_name(job));
            return false;
        }
    }
    /* A Job is created just before its Pipeline goes, and the two watches are not in step. */
    return planner_confirm_all(p, &k8s_jobs, NUMAFLOW_JOBS, NULL);
}

static bool isb_is_unused(struct planner *p, const json_t *children)
{
    const json_t *rollouts = platform_dependants(p);
    json_t *pipelines = planner_keep(p, json_array());
    JSON_EACH (isb, children) {
        struct platform_users users = platform_users_of(p, isb);
        json_array_extend(pipelines, json_array_size(rollouts) > 0 ? users.unmanaged
                                                                   : platform_users_all(p, &users));
    }
    AUTO_BUF struct buf names = {0};
    if (json_array_size(rollouts) > 0)
        buf_printf(&names, "PipelineRollout %s", planner_list(p, rollouts));
    if (json_array_size(pipelines) > 0) {
        buf_separate(&names, " and by ");
        buf_printf(&names, "Pipeline %s", planner_list(p, pipelines));
    }
    if (names.length == 0)
        return await_cleanup(p);
    planner_wait(p, "ISBInUse", 0,
                 "Its ISB stays while in use by %s. Delete or move them; keep the ISB by deleting "
                 "this rollout again with --cascade=orphan, and then applying it; or accept losing "
                 "their messages with %s",
                 names.data, consent_instruction(p));
    return false;
}

/* In a namespace that is being deleted, Numaflow can never finish: a Pipeline waits to create its
 * clean-up Job, which is forbidden there, and its ISB waits for the Pipeline. The pods and buffers
 * go with the namespace, so this is the one place where its finalizer protects nothing. */
static void free_from_numaflow(struct planner *p, const json_t *child)
{
    if (!k8s_deleted_at(child) || !p->kind->finalizer ||
        !k8s_has_finalizer(child, p->kind->finalizer))
        return;
    const struct answer *namespace =
        planner_ask(p, (struct k8s_request){K8S_GET, &k8s_namespaces, .name = p->namespace},
                    planner_keep(p, json_object()));
    if (namespace && k8s_deleted_at(namespace->object))
        planner_write(p, K8S_PATCH, p->kind->child, k8s_name(child),
                      k8s_finalizer_patch(child, p->kind->finalizer, false));
}

static void delete_children(struct planner *p, const json_t *children)
{
    if (p->kind->id == KIND_ISB && consent_to_change(p) != CONSENT_AT_ONCE &&
        !isb_is_unused(p, children))
        return;
    JSON_EACH (child, children) {
        if (k8s_deleted_at(child))
            await_removal(p, child);
        else
            child_delete(p, child);
    }
}

/* Only a live read can tell: a child may have been created by a request whose reply was lost. */
static bool no_child_is_left(struct planner *p)
{
    const char *name = k8s_name(p->rollout);
    const char *reserved = json_str_at(p->known, "pendingChild");
    if (reserved && !planner_confirm(p, p->kind->child, reserved, NULL))
        return false;
    return !k8s_is_label_value(name) ||
           planner_confirm_all(p, p->kind->child, planner_text(p, LABEL_PARENT "=%s", name), NULL);
}

/* Nothing else can lift Numaflow's finalizers, so until then a bad version can be taken back. */
static bool controller_has_to_stay(struct planner *p, const json_t *children)
{
    static stage_fn *const stages[] = {plan_check, plan_check_definition, plan_compare,
                                       plan_platform_upgrade, NULL};
    const json_t *child = json_array_get(children, 0);
    if (p->kind != CONTROLLER_ROLLOUT || !child || consent_to_change(p) == CONSENT_AT_ONCE ||
        controller_is_unused(p, json_at(child, "spec")))
        return false;
    if (p->child)
        planner_run(p, stages);
    else
        upgrade_end(p);
    return true;
}

static void drain_promoted(struct planner *p)
{
    static stage_fn *const stages[] = {plan_pipeline_upgrade, plan_pins, plan_settings, NULL};
    p->change =
        (struct change){VERDICT_UPDATE, CHANGE_DESTRUCTIVE, .cause = "the rollout is being deleted",
                        .due = true, .loses_windows = windows_open_in(p->child)};
    pins_set(p, pins_of_waiting_stop(p));
    planner_run(p, stages);
}

/* One that waits for a spec to drain on will get none, as no other is going to be promoted. */
static void report_undrained_retired(struct planner *p)
{
    if (p->blocked || !p->parked)
        return;
    p->blocked = planner_text(p,
                              "The deletion of the rollout is held back: the retired %s. Drain and "
                              "delete it, keep it by deleting the rollout again with "
                              "--cascade=orphan, or accept losing messages with %s",
                              p->parked, consent_instruction(p));
    if (!k8s_condition_is_true(p->rollout, CONDITION_BLOCKED))
        planner_announce(p, WARNING, "UpgradeBlocked", "%s", p->blocked);
    if (upgrade_step(p) == STEP_NONE) /* for ArgoCD to offer its button */
        upgrade_enter(p, STEP_BLOCKED);
    planner_wait(p, "UpgradeBlocked", 0, "%s", p->blocked);
}

/* Returns whether any Pipeline is yet to be deleted. */
static bool drain_pipelines(struct planner *p)
{
    if (!p->child && !p->trial.child && !json_at(p->status, "retired"))
        return false;
    trial_adopt(p);
    if (trial_stands(p)) {
        trial_end(p, false, "the rollout is being deleted");
        return true;
    }
    if (p->child)
        drain_promoted(p);
    if (!p->halted)
        plan_recycling(p);
    if (!p->halted)
        report_undrained_retired(p);
    return true;
}

/* Neither a flaw in the spec nor a suspension stands in the way of a deletion. */
void plan_deletion_start(struct planner *p)
{
    plan_check(p);
    p->failure = NULL;
    p->suspended = false;
}

static void let_go(struct planner *p)
{
    planner_write(p, K8S_PATCH, &p->kind->resource, k8s_name(p->rollout),
                  k8s_finalizer_patch(p->rollout, ROLLOUT_FINALIZER, false));
}

void plan_deletion(struct planner *p)
{
    p->pending = true;
    bool orphans = k8s_has_finalizer(p->rollout, "orphan");
    bool released = guard_release(p, orphans);
    if (orphans) {
        upgrade_end(p);
        if (released)
            let_go(p);
        return;
    }

    json_t *children = planner_keep(p, json_copy((json_t *)p->others));
    json_array_append(children, (json_t *)p->child);
    json_array_append(children, (json_t *)p->trial.child);
    JSON_EACH (child, children)
        free_from_numaflow(p, child);
    if (controller_has_to_stay(p, children) || (p->kind->uses_isb && drain_pipelines(p)))
        return;

    upgrade_end(p);
    if (json_array_size(children) > 0)
        delete_children(p, children);
    else if (released && no_child_is_left(p) && (!p->kind->uses_isb || await_cleanup(p)))
        let_go(p);
}
