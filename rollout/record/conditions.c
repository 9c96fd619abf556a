#include "rollout/record/conditions.h"

#include "core/text.h"
#include "rollout/api/names.h"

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

static void restate(json_t *conditions, struct condition news, const char *type, const char *status)
{
    struct condition stored = condition_read(conditions, type);
    news.type = type;
    news.status = status;
    news.since = streq(stored.status, status) && stored.since ? stored.since : news.since;
    condition_write(conditions, &news);
}

json_t *conditions_with_readiness(const json_t *conditions, enum readiness readiness,
                                  const struct condition *news)
{
    static const char *const types[] = {
        [READINESS_RECONCILING] = CONDITION_RECONCILING, [READINESS_STALLED] = CONDITION_STALLED};
    json_t *result = json_array();
    JSON_EACH (it, conditions) {
        const char *type = json_str_at(it, "type");
        if (!str_in(type, CONDITION_RECONCILING, CONDITION_STALLED) ||
            streq(type, types[readiness]))
            json_array_append(result, it);
    }
    restate(result, *news, CONDITION_READY, readiness == READINESS_READY ? "True" : "False");
    if (types[readiness])
        restate(result, *news, types[readiness], "True");
    return result;
}
