#include "rollout/record/upgrade.h"

#include "rollout/record/peek.h"

static const char *const step_names[] = {
    [UPGRADE_NONE] = "",
    [UPGRADE_PAUSING] = "Pausing",
    [UPGRADE_RETRYING] = "Retrying",
    [UPGRADE_BLOCKED] = "Blocked",
    [UPGRADE_DEPLOYING] = "Deploying",
    [UPGRADE_PAUSED_FOR_ISB] = "PausedForISB",
    [UPGRADE_PAUSED_FOR_CONTROLLER] = "PausedForController",
    [UPGRADE_RESUMING] = STEP_RESUMING,
    [UPGRADE_MOVING] = "Moving",
    NULL,
};

#define RECORD struct blocker_record
static const struct field blocker_fields[] = {
    {FIELD(TEXT, "name", name)},
    {FIELD(TEXT, "digest", digest)},
    {0},
};
#undef RECORD

#define RECORD struct upgrade_record
const struct field upgrade_fields[] = {
    {FIELD(CHOICE, "step", step), .names = step_names},
    {FIELD(TIME, "since", since)},
    {FIELD(NUMBER, "attempt", attempt)},
    {FIELD(NUMBER, "drainSeconds", drain_seconds)},
    {FIELD(TEXT, "target", terms)},
    {FIELD(TEXT, "from", from)},
    {FIELD(MESSAGE, "cause", cause)},
    {FIELD(TEXT, "broken", broken)},
    {FIELD(MESSAGE, "cost", cost)},
    {FIELD(MESSAGE, "givenUp", given_up)},
    {FIELD(TEXT, "pausedFor", paused_for)},
    {FIELD(FLAG, "losesWindows", loses_windows)},
    {FIELD(TEXT, "id", request)},
    {FIELD(TEXT, "writing", writing)},
    {FIELD(FLAG, "sparesPods", spares_pods)},
    {FIELD(NUMBER, "thresholdSeconds", threshold)},
    {FIELD(TIME, "calledAt", called_at)},
    {FIELD(RECORD, "blocker", blocker), .fields = blocker_fields},
    {0},
};

int64_t upgrade_attempt(const struct upgrade_record *upgrade)
{
    return MIN(MAX(upgrade->attempt, 1), UPGRADE_ATTEMPTS);
}

bool upgrade_is_approaching(const struct upgrade_record *upgrade)
{
    return upgrade->step == UPGRADE_PAUSING || upgrade->step == UPGRADE_RETRYING ||
           upgrade->step == UPGRADE_BLOCKED;
}
