#include "heal/fight.h"

/* Stored times have lost their fraction, hence the extra seconds. */
bool fight_is_over(const struct fight *fight, const struct fight_limits *limits, msec_t now)
{
    return now >= fight->last + fight->backoff_seconds * SECOND + limits->window + SECOND;
}

void fight_count_heal(struct fight *fight, const struct fight_limits *limits, msec_t now,
                      json_t *arena)
{
    json_t *times = json_keep(arena, json_array());
    JSON_EACH (when, fight->times)
        if (timestamp_parse(json_string_value(when)) + limits->window + SECOND > now)
            json_array_append(times, when);
    json_array_append_new(times, json_string(timestamp_format(now).text));

    msec_t backoff = fight->backoff_seconds * SECOND;
    if (backoff > 0 || (int64_t)json_array_size(times) >= limits->count)
        backoff = MIN(MAX(2 * backoff, limits->backoff), limits->max_backoff);
    *fight = (struct fight){backoff > 0 ? NULL : times, now - now % SECOND, backoff / SECOND};
}

msec_t fight_backoff_ends(const struct fight *fight)
{
    return fight->backoff_seconds > 0 ? fight->last + fight->backoff_seconds * SECOND : 0;
}
