#include "rollout/record/history.h"

#include "core/text.h"

static const char *const outcome_names[] = {
    "", "Deployed", "Healthy", "Unhealthy", "TrialFailed", "RolledBack", "Aborted", NULL};
static const char *const reason_names[] = {"", "AwaitingApproval", "RolledBack", "Aborted", NULL};

#define RECORD struct run_record
const struct field run_fields[] = {
    {FIELD(NUMBER, "revision", revision), INTENT},
    {FIELD(TEXT, "hash", hash), INTENT},
    {FIELD(CHOICE, "class", class), .names = change_class_names},
    {FIELD(CHOICE, "outcome", outcome), .names = outcome_names},
    {FIELD(TIME, "began", began)},
    {FIELD(NUMBER, "stoppedSeconds", stopped_seconds)},
    {FIELD(TIME, "stoppedSince", stopped_since)},
    {FIELD(FLAG, "proven", is_proven)},
    {FIELD(FLAG, "tried", was_tried)},
    {FIELD(TIME, "unreadySince", unready_since)},
    {FIELD(TIME, "failingSince", failing_since)},
    {0},
};
#undef RECORD

#define RECORD struct history_record
const struct field history_fields[] = {
    {FIELD(FLAG, "createdTwice", has_created_twice), INTENT},
    {FIELD(RECORD, "current", run), HAS_INTENTS, run_fields},
    {FIELD(NUMBER, "oldest", oldest)},
    {FIELD(NUMBER, "lastGood", good)},
    {FIELD(FLAG, "lost", is_lost)},
    {0},
};
#undef RECORD

#define RECORD struct substitute_record
const struct field substitute_fields[] = {
    {FIELD(CHOICE, "reason", reason), .names = reason_names},
    {FIELD(TEXT, "declaredHash", declared_hash)},
    {FIELD(TEXT, "hash", hash)},
    {FIELD(JSON, "spec", spec)},
    {FIELD(MESSAGE, "cause", cause)},
    {FIELD(CHOICE, "class", class), .names = change_class_names},
    {0},
};
#undef RECORD

bool run_was_taken_back(const struct run_record *run)
{
    return run->outcome == OUTCOME_ROLLED_BACK || run->outcome == OUTCOME_ABORTED;
}

bool run_is_superseded(const struct run_record *run, const char *hash)
{
    return run->hash && (!streq(run->hash, hash) || run_was_taken_back(run));
}

const char *outcome_name(enum outcome outcome)
{
    return outcome == OUTCOME_UNAPPLIED ? "NotApplied" : outcome_names[outcome];
}
