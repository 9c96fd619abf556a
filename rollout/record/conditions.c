#include "rollout/record/conditions.h"

#include "core/text.h"

#define RECORD struct condition
static const struct field fields[] = {
    {FIELD(TEXT, "type", type)},
    {FIELD(TEXT, "status", status)},
    {FIELD(TEXT, "reason", reason)},
    {FIELD(MESSAGE, "message", message)},
    {FIELD(COUNT, "observedGeneration", observed_generation)},
    {FIELD(TIME, "lastTransitionTime", since)},
    {0},
};

struct condition condition_read(const json_t *conditions, const char *type)
{
    struct condition condition = {0};
    record_read(json_find(conditions, "type", type), fields, &condition);
    return condition;
}

bool condition_is_true(const json_t *conditions, const char *type)
{
    return streq(condition_read(conditions, type).status, "True");
}

void condition_write(json_t *conditions, const struct condition *condition)
{
    JSON_EACH (other, conditions) {
        if (streq(json_str_at(other, "type"), condition->type)) {
            json_array_set_new(conditions, other_index, record_write(condition, fields));
            return;
        }
    }
    json_array_append_new(conditions, record_write(condition, fields));
}
