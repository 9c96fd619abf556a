/* An ISB that has been replaced is deleted last: after its pipelines, and after their clean-up. */
#include "rollout/child/write.h"
#include "rollout/observe/platform.h"
#include "rollout/plan/stages.h"

/* Returns whether that takes this round's write. */
static bool mark_recyclable(struct planner *p, const json_t *isb)
{
    const json_t *record = json_at(p->status, "retired", k8s_name(isb));
    if (streq(k8s_label(isb, LABEL_STATE), STATE_RETIRED) || !record || p->suspended)
        return false;
    json_t *patch = k8s_patch_for(isb, json_object());
    child_mark_retired(patch, record);
    return planner_write(p, K8S_PATCH, p->kind->child, k8s_name(isb), patch) != NULL;
}

static void retire(struct planner *p, const json_t *isb)
{
    struct platform_users users = platform_users_of(p, isb);
    json_t *moving = planner_keep(p, json_copy(users.managed));
    json_array_extend(moving, users.leaving);
    bool marked = mark_recyclable(p, isb);

    if (json_array_size(moving) > 0) {
        p->retiring = p->pending = true;
        planner_wait(p, "Moving", 0, "Waiting for %s to move from ISB %s to %s",
                     planner_list(p, moving), k8s_name(isb), k8s_name(p->child));
    } else if (json_array_size(users.beside) > 0) {
        planner_wait(p, "OldISBInUse", 0, "The old ISB %s stays until %s is drained and gone",
                     k8s_name(isb), planner_list(p, users.beside));
    } else if (json_array_size(users.unmanaged) > 0) {
        planner_wait(p, "OldISBInUse", 0,
                     "The old ISB %s stays for %s, which no PipelineRollout manages; recreate "
                     "them on %s, or delete them",
                     k8s_name(isb), planner_list(p, users.unmanaged), k8s_name(p->child));
    } else if (k8s_deleted_at(isb)) {
        p->retiring |= !await_removal(p, isb);
    } else {
        p->retiring = true;
        /* A trial may have been created on it a moment ago. */
        if (!marked && !p->suspended && await_cleanup(p) &&
            planner_confirm_all(p, &numaflow_pipelines, NULL, NULL))
            child_delete(p, isb);
    }
}

void plan_isb_retirement(struct planner *p)
{
    JSON_EACH (isb, p->others)
        if (p->child)
            retire(p, isb);
}
