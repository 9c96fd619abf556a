/* Scaling by schedule. Numaflow compares what two expressions mean, not their text, so they are
 * parsed here, in the six-field dialect of Go's robfig/cron. */
#include "core/text.h"
#include "rollout/numaflow/validate/rules.h"

#include <string.h>

#define SPACE " \t\n\v\f\r"

/* Set beside a field's values when it was written `*`, which differs from listing them all. */
#define WILDCARD ((uint64_t)1 << 63)

enum {
    CLOCK_FIELDS = 3,
    FIELDS = 6,
    NAME_LENGTH = 3
};

static const struct field {
    const char *title;
    int64_t min, max;
    const char *names; /* of the values from `min` on */
} fields[FIELDS] = {
    {"second", 0, 59, ""},
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 6, "sunmontuewedthufrisat"},
};

/* For each field, a bit for each value that it matches. */
struct expression {
    uint64_t bits[FIELDS];
};

/* Which places exist is for the zone database in Numaflow's image to say. The areas, and the names
 * outside any area, are a closed set. */
static bool may_be_zone(const char *zone)
{
    const char *slash = zone ? strchr(zone, '/') : NULL;
    if (!slash)
        return str_in(zone, "", "UTC", "Local", "CET", "CST6CDT", "Cuba", "EET", "EST", "EST5EDT",
                      "Egypt", "Eire", "Factory", "GB", "GB-Eire", "GMT", "GMT+0", "GMT-0", "GMT0",
                      "Greenwich", "HST", "Hongkong", "Iceland", "Iran", "Israel", "Jamaica",
                      "Japan", "Kwajalein", "Libya", "MET", "MST", "MST7MDT", "NZ", "NZ-CHAT",
                      "Navajo", "PRC", "PST8PDT", "Poland", "Portugal", "ROC", "ROK", "Singapore",
                      "Turkey", "UCT", "Universal", "W-SU", "WET", "Zulu", "localtime",
                      "posixrules");
    AUTO_FREE char *area = xstrndup(zone, (size_t)(slash - zone));
    return slash[1] && !strpbrk(slash, SPACE ".") &&
           str_in(area, "Africa", "America", "Antarctica", "Arctic", "Asia", "Atlantic",
                  "Australia", "Brazil", "Canada", "Chile", "Etc", "Europe", "Indian", "Mexico",
                  "Pacific", "US", "posix", "right");
}

static bool parse_number(const char *text, int64_t *ret)
{
    return str_to_natural(text + (*text == '+'), ret);
}

static bool parse_value(const struct field *field, const char *text, int64_t *ret)
{
    for (int64_t i = 0; field->names[i * NAME_LENGTH] && strlen(text) == NAME_LENGTH; i++) {
        if (strncasecmp(text, &field->names[i * NAME_LENGTH], NAME_LENGTH) == 0) {
            *ret = field->min + i;
            return true;
        }
    }
    return parse_number(text, ret);
}

/* Adds the values of `*`, `a` or `a-b`, each with an optional `/step`. Cuts `text` up. */
static bool parse_range(const struct field *field, char *text, uint64_t *bits)
{
    char *step_text = text;
    char *last_text = strsep(&step_text, "/");
    const char *first_text = strsep(&last_text, "-");
    int64_t step = 1;
    if (step_text && (!parse_number(step_text, &step) || step == 0))
        return false;

    int64_t first = field->min;
    int64_t last = field->max;
    if (str_in(first_text, "*", "?"))
        *bits |= step == 1 ? WILDCARD : 0;
    else if (!parse_value(field, first_text, &first) ||
             (last_text && !parse_value(field, last_text, &last)))
        return false;
    else if (!last_text && !step_text)
        last = first;

    if (first < field->min || last > field->max || first > last)
        return false;
    for (int64_t value = first; value <= last; value++)
        if ((value - first) % step == 0)
            *bits |= (uint64_t)1 << value;
    return true;
}

static bool parse_field(const struct field *field, char *text, uint64_t *bits)
{
    for (char *range; (range = strsep(&text, ","));)
        if (*range && !parse_range(field, range, bits))
            return false;
    return true;
}

static bool parse_expression(const struct place *place, struct expression *ret)
{
    AUTO_FREE char *copy = xstrdup(str_or(place_text(place), ""));
    char *rest = copy;
    if (str_starts(rest, "TZ=") || str_starts(rest, "CRON_TZ=")) {
        strsep(&rest, "=");
        if (!may_be_zone(strsep(&rest, " ")) || !rest)
            return refuse(place, "TZ= must be followed by a zone such as Europe/Paris, a space and "
                                 "six fields");
    }

    char *words[FIELDS + 1];
    size_t count = 0;
    while (count <= FIELDS && (words[count] = strsep(&rest, SPACE)))
        count += *words[count] != '\0';
    if (count != FIELDS)
        return refuse(place, "must be a cron expression of six fields, seconds first, such as "
                             "\"0 30 9 * * mon-fri\"");
    for (size_t i = 0; i < FIELDS; i++)
        if (!parse_field(&fields[i], words[i], &ret->bits[i]))
            return refuse(place, "the %s must be *, or values and rising ranges from %d to %d",
                          fields[i].title, (int)fields[i].min, (int)fields[i].max);
    return true;
}

static bool same_fields(const struct expression *a, const struct expression *b, size_t from)
{
    return memcmp(a->bits + from, b->bits + from, (FIELDS - from) * sizeof *a->bits) == 0;
}

static void check_period(const struct place *schedule)
{
    struct expression start = {0};
    struct expression end = {0};
    bool valid = parse_expression(MEMBER(schedule, "start"), &start);
    if (!parse_expression(MEMBER(schedule, "end"), &end) || !valid)
        return;
    if (same_fields(&start, &end, 0))
        refuse(MEMBER(schedule, "end"), "is the same as start; choose another time of day");
    else if (!same_fields(&start, &end, CLOCK_FIELDS))
        refuse(MEMBER(schedule, "end"), "must have the same last three fields (day of the month, "
                                        "month, day of the week) as start");
}

static void check_replicas(const struct place *schedule)
{
    int64_t min = json_int_or(MEMBER(schedule, "min")->value, -1);
    int64_t max = json_int_or(MEMBER(schedule, "max")->value, -1);
    if (min < 0)
        refuse(MEMBER(schedule, "min"), "must be set to 0 or more");
    if (max < MAX(min, 0))
        refuse(MEMBER(schedule, "max"), "must be set to min or more");
}

void check_cron(const struct place *scale)
{
    const struct place *cron = MEMBER(scale, "cron");
    if (!cron->value)
        return;
    if (json_true_at(scale->value, "disabled"))
        refuse(cron, "cannot be used while scale.disabled is true; remove one of them");

    const struct place *zone = MEMBER(cron, "timezone");
    if (zone->value && !may_be_zone(place_text(zone)))
        refuse(zone, "must be a zone such as UTC or America/New_York");

    const struct place *schedules = MEMBER(cron, "schedules");
    if (place_count(schedules) == 0)
        refuse(schedules, "is missing or empty; add a schedule, or remove cron");
    for (size_t i = 0; i < place_count(schedules); i++) {
        check_period(ITEM(schedules, i));
        check_replicas(ITEM(schedules, i));
    }
}
