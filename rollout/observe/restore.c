#include "rollout/observe/restore.h"

#include "rollout/record/peek.h"

static void await_platform(struct round *r, const struct rollout_kind *kind, const char *name)
{
    struct span rollout = round_peek(r, store_of_rollouts(kind), name);
    if (!rollout.start || !peek_lacks_records(peek_status(rollout)))
        return;
    round_wait(r, WAIT_PLATFORM_RESTORING, "Waiting for %s %s to take its children back",
               kind->resource.kind, name);
    r->halted = true;
}

void restore_await_platforms(struct round *r, struct child *child)
{
    if (!child->object || r->input->preview)
        return;
    await_platform(r, ISB_ROLLOUT, child->isb.named);
    await_platform(r, ISB_ROLLOUT, k8s_name(child->isb.requester));
    if (!k8s_annotation(child->object, ANNOTATION_PAUSED_FOR))
        return;
    const json_t *controllers = round_names(r, STORE_CONTROLLER_ROLLOUTS, NULL);
    JSON_EACH (name, controllers)
        await_platform(r, CONTROLLER_ROLLOUT, json_string_value(name));
}

bool restore_defers(struct round *r, const char *deed)
{
    msec_t until = r->status->recovery.until;
    if (!r->kind->platform || !until)
        return false;
    round_wait_until(
        r, WAIT_RESTORING, until,
        "Waiting for any further pipelines to be restored, before %s. " RESTORE_WAY_OUT, deed);
    return true;
}
