#include "rollout/retire/isb.h"

#include "rollout/child/settings.h"
#include "rollout/child/write.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/restore.h"
#include "rollout/retire/cleanup.h"
#include "rollout/sync/budget.h"

/* Returns whether that takes this round's write. */
static bool mark_retired(struct round *r, const json_t *isb)
{
    struct retirement record = retirement_read(r->status, k8s_name(isb));
    if (!record.source || r->rollout->suspended)
        return false;
    if (streq(k8s_label(isb, LABEL_STATE), STATE_RETIRED)) {
        struct child child = child_in_role(r, ROLE_RETIRED, isb, &record.child, &record.child);
        settings_claim(r, &child);
        budget_keep(r, &child);
        return child.edited || r->halted;
    }
    json_t *patch = k8s_patch_for(isb, json_object());
    child_mark_retired(r, patch, &record);
    return round_write(r, K8S_PATCH, r->kind->child, k8s_name(isb), patch) != NULL;
}

static void retire(struct round *r, struct family *family, const json_t *isb)
{
    const char *successor = family->promoted.name;
    struct platform_users users = platform_users_of(r, isb);
    json_t *moving = round_keep(r, json_copy(users.managed));
    json_array_extend(moving, users.leaving);
    bool marked = mark_retired(r, isb);

    if (json_array_size(moving) > 0) {
        family->retiring = r->pending = true;
        family->moves_await_policy |= moves_await_policy(r, users.rollouts, successor);
        round_wait(r, WAIT_MOVING, "Waiting for %s to move from ISB %s to %s",
                   round_list(r, moving), k8s_name(isb), successor);
    } else if (json_array_size(users.beside) > 0) {
        round_wait(r, WAIT_OLD_ISB_IN_USE, "The old ISB %s stays until %s is drained and gone",
                   k8s_name(isb), round_list(r, users.beside));
    } else if (json_array_size(users.unmanaged) > 0) {
        round_wait(
            r, WAIT_OLD_ISB_IN_USE,
            "The old ISB %s stays for %s, which no PipelineRollout manages; recreate them on "
            "%s, or delete them",
            k8s_name(isb), round_list(r, users.unmanaged), successor);
    } else if (k8s_deleted_at(isb)) {
        family->retiring |= !family_await_removal(r, isb);
    } else {
        family->retiring = true;
        /* A trial may have been created on it a moment ago. */
        if (!marked && !r->rollout->suspended &&
            !restore_defers(r, round_text(r, "the old ISB %s is deleted", k8s_name(isb))) &&
            cleanup_is_over(r) && round_confirm_all(r, &numaflow_pipelines, NULL, NULL))
            child_delete_object(r, isb);
    }
}

void retire_isbs(struct round *r, struct family *family)
{
    JSON_EACH (isb, family->others)
        if (family->promoted.object)
            retire(r, family, isb);
}

bool isb_is_in_use(struct round *r, struct family *family)
{
    const json_t *rollouts = platform_dependants(r, &family->promoted);
    const json_t *isbs = family_all(r, family);
    json_t *pipelines = round_keep(r, json_array());
    JSON_EACH (isb, isbs) {
        struct platform_users users = platform_users_of(r, isb);
        json_array_extend(pipelines, json_array_size(rollouts) > 0 ? users.unmanaged
                                                                   : platform_users_all(r, &users));
    }
    AUTO_BUF struct buf names = {0};
    if (json_array_size(rollouts) > 0)
        buf_printf(&names, "PipelineRollout %s", round_list(r, rollouts));
    if (json_array_size(pipelines) > 0) {
        buf_separate(&names, " and by ");
        buf_printf(&names, "Pipeline %s", round_list(r, pipelines));
    }
    if (names.length == 0)
        return !cleanup_is_over(r);
    round_wait(r, WAIT_ISB_IN_USE,
               "Its ISB stays while in use by %s. Delete or move them; keep the ISB by deleting "
               "this rollout again with --cascade=orphan, and then applying it; or accept losing "
               "their messages with %s",
               names.data, consent_instruction(r));
    return true;
}
