#include "rollout/api/policy/check.h"

#include "core/extent.h"
#include "core/text.h"
#include "core/zone.h"
#include "k8s/object.h"
#include "rollout/api/policy/calendar.h"
#include "rollout/numaflow/validate/fields.h"
#include "rollout/numaflow/validate/place.h"

#include <string.h>

int64_t policy_percent(const json_t *value)
{
    const char *text = json_string_value(value);
    AUTO_FREE char *digits = str_ends(text, "%") ? xstrndup(text, strlen(text) - 1) : NULL;
    int64_t percent;
    return str_to_natural(digits, &percent) && percent <= 100 ? percent : 0;
}

static void check_amount(const struct place *place, const char *instead_of_none)
{
    int64_t number = json_int_or(place->value, -1);
    if (number == 0)
        refuse(place, "must be at least 1; %s", instead_of_none);
    else if (place->value && !policy_percent(place->value) &&
             (number < 0 || number > POLICY_PLACE_LIMIT))
        refuse(place, "must be a number from 1 to %d without quotes, or a share such as \"10%%\"",
               POLICY_PLACE_LIMIT);
}

static void check_duration(const struct place *place)
{
    if (place_duration(place, 0) < 0)
        refuse(place, "must not be negative");
}

static void check_label_value(const struct place *place)
{
    if (!k8s_is_label_value(place_text(place)))
        refuse(place, "must be the value of a label: up to 63 letters, digits, '-', '_' and '.'");
}

static void check_requirement(const struct place *requirement)
{
    const struct place *values = MEMBER(requirement, "values");
    const char *relation = place_text(MEMBER(requirement, "operator"));
    if (!k8s_is_label_key(place_text(MEMBER(requirement, "key"))))
        refuse(MEMBER(requirement, "key"), "must be the key of a label");
    if (!str_in(relation, "In", "NotIn", "Exists", "DoesNotExist"))
        refuse(MEMBER(requirement, "operator"), "must be In, NotIn, Exists or DoesNotExist");
    else if (str_in(relation, "In", "NotIn") != (place_count(values) > 0))
        refuse(values, "must be given with In and NotIn, and only with those");
    for (size_t i = 0; i < place_count(values); i++)
        check_label_value(ITEM(values, i));
}

static void check_selector(const struct place *selector)
{
    const struct place *labels = MEMBER(selector, "matchLabels");
    JSON_EACH_MEMBER (key, value, labels->value) {
        if (k8s_is_label_key(key))
            check_label_value(MEMBER(labels, key));
        else
            refuse(labels, "has a key that no label can have");
    }
    const struct place *requirements = MEMBER(selector, "matchExpressions");
    for (size_t i = 0; i < place_count(requirements); i++)
        check_requirement(ITEM(requirements, i));
}

static void check_wave(const struct place *wave)
{
    if (!place_has(wave, "selector"))
        refuse(MEMBER(wave, "selector"), "is missing; give one, or {} for all that are left");
    check_selector(MEMBER(wave, "selector"));
    check_duration(MEMBER(wave, "soak"));
}

static void check_window(const struct place *window)
{
    const struct place *from = MEMBER(window, "from");
    const struct place *to = MEMBER(window, "to");
    const struct place *days = MEMBER(window, "days");
    const struct place *zone = MEMBER(window, "timeZone");
    int opens = from->value ? calendar_minutes(place_text(from)) : 0;
    if (opens < 0 || opens == calendar_minutes("24:00"))
        refuse(from, "must be a time from \"00:00\" to \"23:59\"");
    else if (to->value && calendar_minutes(place_text(to)) < 0)
        refuse(to, "must be a time from \"00:00\" to \"24:00\"");
    else if (opens == calendar_minutes(place_text(to)))
        refuse(to, "is when it opens; leave out both times for whole days");
    if (days->value && place_count(days) == 0)
        refuse(days, "is empty; name a day, or leave it out for every day");
    for (size_t i = 0; i < place_count(days); i++)
        require_text(ITEM(days, i), "a day, such as Mon");
    if (zone->value && !zone_exists(place_text(zone)))
        refuse(zone, "is no zone in the tz database; give one such as Europe/Berlin, or UTC");
    if (!window->value)
        refuse(window, "is empty; give days or times, or remove it");
}

static void check_list(const struct place *list, size_t limit, void (*check)(const struct place *))
{
    if (place_count(list) > limit)
        refuse(list, "has more than %zu items; combine some", limit);
    else
        for (size_t i = 0; i < place_count(list); i++)
            check(ITEM(list, i));
}

static void check_spec(const struct place *spec)
{
    check_selector(MEMBER(spec, "selector"));
    check_selector(MEMBER(spec, "namespaceSelector"));
    check_amount(MEMBER(spec, "maxConcurrent"), "to let nothing start, set paused: true");
    check_amount(MEMBER(spec, "maxFailures"), "1 stops at the first failure");
    check_duration(MEMBER(spec, "gather"));
    check_list(MEMBER(spec, "waves"), POLICY_WAVE_LIMIT, check_wave);
    check_list(MEMBER(spec, "windows"), POLICY_WINDOW_LIMIT, check_window);
}

static void check_fields(const json_t *document, const char *type, struct problems *problems)
{
    fields_check(document, type, problems);
    json_array_extend(problems->slips, problems->doubts);
    json_array_clear(problems->doubts);
}

void policy_check(const json_t *policy, const char *system_namespace, struct problems *problems)
{
    const struct place root = {.value = policy, .problems = problems};
    const struct place *spec = MEMBER(&root, "spec");
    if (!k8s_is_dns_name(k8s_name(policy)))
        refuse(MEMBER(MEMBER(&root, "metadata"), "name"),
               "must be a name of lower-case letters, digits, '-' and '.'");
    if (extent_of(spec->value).bytes > POLICY_SPEC_BYTES) {
        refuse(spec, "has more than %d KiB; select by fewer labels", POLICY_SPEC_BYTES >> 10);
        return;
    }
    if (fields_check_types(policy, "RolloutPolicy", problems))
        check_spec(spec);
    if (place_has(spec, "namespaceSelector") &&
        !streq(str_or(k8s_namespace(policy), system_namespace), system_namespace))
        refuse(MEMBER(spec, "namespaceSelector"),
               "is only for a policy in Trimtab's own namespace, %s; remove it", system_namespace);
    check_fields(policy, "RolloutPolicy", problems);
}

bool policy_selector_is_sound(const json_t *selector)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    if (fields_check_types(selector, "LabelSelector", &problems))
        check_selector(&(struct place){.value = selector, .problems = &problems});
    check_fields(selector, "LabelSelector", &problems);
    return json_array_size(problems.found) + json_array_size(problems.slips) == 0;
}
