/* Finds what Go's decoder would choke on. One such object breaks every list of its kind, and so
 * stalls Numaflow's controller for everyone. */
#include "core/text.h"
#include "core/units.h"
#include "rollout/numaflow/validate/rules.h"
#include "rollout/numaflow/validate/schema.h"

#include <string.h>

static bool is_string(const struct place *place)
{
    return json_is_string(place->value);
}

static bool is_bool(const struct place *place)
{
    return json_is_boolean(place->value);
}

static bool is_number(const struct place *place)
{
    return json_is_number(place->value);
}

static bool is_between(const struct place *place, int64_t min, int64_t max)
{
    int64_t number;
    return json_as_int(place->value, &number) && number >= min && number <= max;
}

static bool is_int32(const struct place *place)
{
    return is_between(place, INT32_MIN, INT32_MAX);
}

static bool is_uint32(const struct place *place)
{
    return is_between(place, 0, UINT32_MAX);
}

/* The server writes the real -2^63 rounded to 16 digits, which takes it out of range. */
static bool is_int64(const struct place *place)
{
    return is_between(place, INT64_MIN + json_is_real(place->value), INT64_MAX);
}

/* The upper half of the range can only be held as a real. */
static bool is_uint64(const struct place *place)
{
    double real = json_real_value(place->value);
    return is_between(place, 0, INT64_MAX) || (real >= 0x1p63 && real < 0x1p64);
}

static bool is_int_or_string(const struct place *place)
{
    return is_string(place) || is_int32(place);
}

static bool is_duration(const struct place *place)
{
    int64_t nanoseconds;
    return duration_parse(place_text(place), &nanoseconds);
}

/* Go forgives spaces around a quantity. */
static bool is_quantity(const struct place *place)
{
    const char *text = place_text(place);
    if (!text)
        return is_number(place);
    text += strspn(text, " ");
    size_t length = strcspn(text, " ");
    AUTO_FREE char *word = xstrndup(text, length);
    return text[length + strspn(text + length, " ")] == '\0' && quantity_is_valid(word);
}

/* timestamp_parse() cannot tell the epoch from a failure. */
static bool is_time(const struct place *place)
{
    const char *text = place_text(place);
    return timestamp_parse(text) != 0 || streq(text, "1970-01-01T00:00:00Z");
}

enum quotes {
    QUOTED,
    BARE,
    EITHER,
};

static const struct scalar_type {
    const char *name;
    bool (*accepts)(const struct place *place);
    enum quotes quotes;
    const char *description;
} scalar_types[] = {
    {"string", is_string, QUOTED, "a string"},
    {"bool", is_bool, BARE, "true or false"},
    {"int32", is_int32, BARE, "a whole number that fits in 32 bits"},
    {"int64", is_int64, BARE, "a whole number that fits in 64 bits"},
    {"uint32", is_uint32, BARE, "a whole number from 0 to 4294967295"},
    {"uint64", is_uint64, BARE, "a whole number, not negative, that fits in 64 bits"},
    {"number", is_number, BARE, "a number"},
    {"intorstring", is_int_or_string, EITHER, "a string or a whole number that fits in 32 bits"},
    {"duration", is_duration, EITHER, "a duration in h, m, s, ms, us or ns, such as 30s or 1h30m"},
    {"quantity", is_quantity, EITHER, "a quantity such as 500m, 2 or 1Gi"},
    {"time", is_time, EITHER, "a time such as 2025-01-31T12:00:00Z"},
};

static bool check_scalar(const struct place *place, const struct scalar_type *type)
{
    if (type->accepts(place))
        return true;
    const char *found = json_type_name(place->value);
    if (json_is_object(place->value) || json_is_array(place->value))
        return refuse(place, "must be %s, not %s", type->description, found);
    if (type->quotes == QUOTED)
        return refuse(place, "must be %s, not %s; put it in quotes", type->description, found);
    if (type->quotes == BARE && is_string(place))
        return refuse(place, "must be %s, without quotes", type->description);
    return refuse(place, "must be %s", type->description);
}

static bool check_list(const struct place *list, const char *item_type)
{
    if (!json_is_array(list->value))
        return refuse(list, "must be a list, not %s", json_type_name(list->value));
    bool valid = true;
    for (size_t i = 0; i < place_count(list); i++)
        valid &= check_types(ITEM(list, i), item_type);
    return valid;
}

/* The members have the types that `type` gives them or, in a map, all have `value_type`. */
static bool check_members(const struct place *object, const struct object_type *type,
                          const char *value_type)
{
    if (!json_is_object(object->value))
        return refuse(object, "must be an object, not %s", json_type_name(object->value));
    bool valid = true;
    JSON_EACH_MEMBER (key, value, object->value) {
        const char *member_type = value_type ? value_type : schema_field_type(type, key);
        const struct place member = {value, object, key, 0, object->problems};
        if (member_type)
            valid &= check_types(&member, member_type);
    }
    return valid;
}

bool check_types(const struct place *place, const char *type)
{
    if (!place->value || json_is_null(place->value) || schema_type_is(type, "any"))
        return true;
    if (*type == '[')
        return check_list(place, type + strlen("[]"));
    if (*type == '{')
        return check_members(place, NULL, type + strlen("{}"));
    for (size_t i = 0; i < COUNT(scalar_types); i++)
        if (schema_type_is(type, scalar_types[i].name))
            return check_scalar(place, &scalar_types[i]);
    const struct object_type *object_type = schema_object_type(type);
    return object_type ? check_members(place, object_type, NULL)
                       : check_types(place, "string"); /* a choice */
}
