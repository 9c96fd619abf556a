#include "rollout/api/policy/calendar.h"

#include "core/zone.h"

#include <ctype.h>
#include <string.h>

enum {
    MINUTES_A_DAY = 24 * 60,
    DAYS_A_WEEK = 7,
};

int calendar_minutes(const char *text)
{
    if (!text || !isdigit((unsigned char)*text))
        return -1;
    char *rest;
    long hours = strtol(text, &rest, 10);
    if (rest > text + 2 || *rest != ':' || strspn(rest + 1, "0123456789") != 2 || rest[3])
        return -1;
    long minutes = strtol(rest + 1, NULL, 10);
    return minutes < 60 && hours * 60 + minutes <= MINUTES_A_DAY ? (int)(hours * 60 + minutes) : -1;
}

static bool opens_on(const json_t *window, int weekday)
{
    static const char *const names[] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    const json_t *days = json_at(window, "days");
    return !days || json_has_string(days, names[weekday]);
}

/* One that ends before it begins runs past midnight, and belongs to the day on which it opens. */
static struct opening_hours look_at(const json_t *window, msec_t now)
{
    const char *zone = json_str_at(window, "timeZone");
    int from = MAX(calendar_minutes(json_str_at(window, "from")), 0);
    int to = calendar_minutes(json_str_at(window, "to"));
    to = to < 0 ? MINUTES_A_DAY : to;
    for (int day = -1; day <= DAYS_A_WEEK; day++) {
        struct zone_moment opens = zone_moment(zone, now, day, from);
        if (!opens_on(window, opens.weekday))
            continue;
        if (now < opens.when)
            return (struct opening_hours){false, opens.when};
        msec_t closes = zone_moment(zone, now, day + (to < from), to).when;
        if (now < closes)
            return (struct opening_hours){true, closes};
    }
    return (struct opening_hours){0};
}

struct opening_hours calendar_look(const json_t *windows, msec_t now)
{
    struct opening_hours hours = {.is_open = json_array_size(windows) == 0};
    JSON_EACH (window, windows) {
        struct opening_hours its = look_at(window, now);
        if (its.is_open)
            return its;
        if (!hours.changes_at || its.changes_at < hours.changes_at)
            hours = its;
    }
    return hours;
}
