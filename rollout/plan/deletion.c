/* Deleting a rollout. Whatever the order in which rollouts are deleted, pipelines go first, then
 * their clean-up, then the ISB that both need. */
#include "rollout/plan/child.h"
#include "rollout/plan/isb_users.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/upgrade.h"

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
    return !p->kind->uses_isb ||
           streq(parent_name(cleaned_pipeline(k8s_name(job)).text).text, k8s_name(p->rollout));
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
    const json_t *users = isb_dependants(p);
    const char *kind = "PipelineRollout";
    JSON_EACH (isb, children) {
        if (json_array_size(users) > 0)
            break;
        struct isb_users of_isb = isb_users_of(p, isb);
        users = isb_users_all(p, &of_isb);
        kind = "Pipeline";
    }
    if (json_array_size(users) == 0)
        return await_cleanup(p);
    planner_wait(p, "ISBInUse", 0,
                 "Its ISB stays while in use by %s %s. Delete or move them, or accept losing their "
                 "messages with the annotation " ANNOTATION_ALLOW_LOSS "=true",
                 kind, planner_list(p, users));
    return false;
}

static void delete_children(struct planner *p, const json_t *children)
{
    if (p->kind->id == KIND_ISB && !rollout_allows_loss(p->rollout) && !isb_is_unused(p, children))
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

static void release(struct planner *p)
{
    planner_write(p, K8S_PATCH, &p->kind->resource, k8s_name(p->rollout),
                  k8s_finalizer_patch(p->rollout, ROLLOUT_FINALIZER, false));
}

void plan_deletion(struct planner *p)
{
    p->pending = true;
    upgrade_end(p);
    json_t *children = planner_keep(p, json_copy((json_t *)p->others));
    json_array_append(children, (json_t *)p->child);

    if (k8s_has_finalizer(p->rollout, "orphan"))
        release(p);
    else if (json_array_size(children) > 0)
        delete_children(p, children);
    else if (no_child_is_left(p) && (!p->kind->uses_isb || await_cleanup(p)))
        release(p);
}
