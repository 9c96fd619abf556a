#include "rollout/record/retirement.h"

static const char *const step_names[] = {"", "Draining", "Parked", NULL};

#define RECORD struct retirement
static const struct field fields[] = {
    {FIELD(TEXT, "reason", reason)},
    {FIELD(TIME, "since", since)},
    {FIELD(TIME, "heldSince", held_since)},
    {FIELD(CHOICE, "step", step), .names = step_names},
    {FIELD(TEXT, "with", with)},
    {FIELD(TEXT, "tried", tried)},
    {FIELD(MESSAGE, "cause", cause)},
    {FIELD(FLAG, "discarded", discarded)},
    {FIELD(INLINE, NULL, child), .fields = child_status_fields},
    {0},
};

struct retirement retirement_read(const struct status *status, const char *name)
{
    struct retirement retirement = {0};
    record_read(json_at(status->retired, name), fields, &retirement);
    return retirement;
}

void retirement_write(struct status *status, const char *name, const struct retirement *retirement,
                      json_t *arena)
{
    json_t *entries = json_keep(arena, json_object());
    json_object_update(entries, (json_t *)status->retired);
    json_put_at(entries, record_write(retirement, fields), name);
    status->retired = entries;
}
