#include "rollout/record/state.h"

#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/record/conditions.h"
#include "rollout/record/peek.h"

/* Of one whose child has the declared spec. */
static enum rollout_state state_of_child(const struct rollout *rollout)
{
    const json_t *conditions = rollout->status.conditions;
    const char *health = condition_read(conditions, CONDITION_HEALTHY).reason;
    if (str_ends(health, "Failed") || streq(health, "Degraded"))
        return STATE_FAILED;
    if (!rollout->kind->pauses || !pipeline_wants_pause(rollout->spec))
        return streq(health, "Successful") ? STATE_HEALTHY : STATE_PROGRESSING;
    const char *pause = condition_read(conditions, rollout->kind->paused_condition).reason;
    return str_ends(pause, "Paused") && !streq(health, "Progressing") ? STATE_PAUSED
                                                                      : STATE_PROGRESSING;
}

enum rollout_state rollout_state(const struct rollout *rollout, struct bygones bygones)
{
    const struct status *status = &rollout->status;
    if (rollout->deleting)
        return STATE_DELETING;
    if (str_in(status->waiting.reason, REASON_POLICY_STOPPED, REASON_POLICY_INVALID))
        return STATE_HELD_BY_POLICY;
    if (condition_is_true(status->conditions, CONDITION_BLOCKED) && !bygones.block)
        return STATE_BLOCKED;
    if (status->phase == PHASE_FAILED || (status_trial_has_failed(status) && !bygones.failed_trial))
        return STATE_FAILED;
    if (status->in_progress || status->phase != PHASE_DEPLOYED)
        return STATE_PROGRESSING;
    return state_of_child(rollout);
}

const char *rollout_state_name(enum rollout_state state)
{
    static const char *const names[] = {
        [STATE_HEALTHY] = "Healthy",         [STATE_PAUSED] = "Paused",
        [STATE_PROGRESSING] = "Progressing", [STATE_HELD_BY_POLICY] = "Blocked",
        [STATE_BLOCKED] = "Blocked",         [STATE_FAILED] = "Failed",
        [STATE_DELETING] = "Deleting",
    };
    return names[state];
}
