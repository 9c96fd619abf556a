#include "rollout/record/fields.h"

#include "core/text.h"

#include <string.h>

union value {
    const char *text;
    int64_t number;
    bool flag;
    int choice;
    const json_t *json;
};

json_t *json_time(msec_t when)
{
    return when ? json_string(timestamp_format(when).text) : NULL;
}

static size_t size_of(enum field_type type)
{
    if (type == FIELD_FLAG)
        return sizeof(bool);
    if (type == FIELD_ANSWER || type == FIELD_CHOICE)
        return sizeof(int);
    return type == FIELD_TEXT || type == FIELD_MESSAGE || type == FIELD_JSON ? sizeof(void *)
                                                                             : sizeof(int64_t);
}

static int index_in(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (streq(names[i], name))
            return i;
    return 0;
}

static union value value_of(const struct field *field, const json_t *json)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_MESSAGE:
        return (union value){.text = json_string_value(json)};
    case FIELD_NUMBER:
    case FIELD_COUNT:
        return (union value){.number = json_int_or(json, 0)};
    case FIELD_FLAG:
        return (union value){.flag = json_is_true(json)};
    case FIELD_ANSWER:
        return (union value){.choice = json_is_true(json) ? KNOWN_TRUE : KNOWN_FALSE};
    case FIELD_TIME:
        return (union value){.number = timestamp_parse(json_string_value(json))};
    case FIELD_CHOICE:
        return (union value){.choice = index_in(field->names, json_string_value(json))};
    default:
        return (union value){.json = json};
    }
}

static json_t *json_of(const struct field *field, union value value)
{
    switch (field->type) {
    case FIELD_TEXT:
        return json_string(value.text);
    case FIELD_MESSAGE:
        return value.text ? json_message("%s", value.text) : NULL;
    case FIELD_NUMBER:
    case FIELD_COUNT:
        return value.number || field->type == FIELD_COUNT ? json_integer(value.number) : NULL;
    case FIELD_FLAG:
        return value.flag ? json_true() : NULL;
    case FIELD_ANSWER:
        return value.choice ? json_boolean(value.choice == KNOWN_TRUE) : NULL;
    case FIELD_TIME:
        return json_time(value.number);
    case FIELD_CHOICE:
        return value.choice ? json_string(field->names[value.choice]) : NULL;
    default:
        return json_incref((json_t *)value.json);
    }
}

static void read_fields(const json_t *object, const struct field *fields, char *record)
{
    for (const struct field *field = fields; field->type; field++) {
        const json_t *json = field->key ? json_at(object, field->key) : NULL;
        if (field->type == FIELD_INLINE) {
            read_fields(object, field->fields, record + field->offset);
        } else if (json && field->type == FIELD_RECORD) {
            record_read(json, field->fields, record + field->offset);
        } else if (json) {
            union value value = value_of(field, json);
            memcpy(record + field->offset, &value, size_of(field->type));
        }
    }
}

void record_read(const json_t *object, const struct field *fields, void *ret)
{
    if (!json_is_object(object))
        return;
    *(const json_t **)ret = object;
    read_fields(object, fields, ret);
}

/* Most records are absent, so their object is made only for the first member. */
static void write_fields(const char *record, const struct field *fields, json_t **object)
{
    for (const struct field *field = fields; field->type; field++) {
        if (field->type == FIELD_INLINE)
            write_fields(record + field->offset, field->fields, object);
        if (!field->key)
            continue;
        union value value = {0};
        if (field->type != FIELD_RECORD)
            memcpy(&value, record + field->offset, size_of(field->type));
        json_t *json = field->type == FIELD_RECORD
                           ? record_write(record + field->offset, field->fields)
                           : json_of(field, value);
        if (json && !*object)
            *object = json_object();
        if (*object)
            json_put_at(*object, json, field->key);
    }
}

json_t *record_write(const void *record, const struct field *fields)
{
    const json_t *source = *(const json_t *const *)record;
    json_t *object = json_copy((json_t *)source);
    write_fields(record, fields, &object);
    if (json_object_size(object) == 0 && json_object_size(source) > 0)
        json_decref(TAKE(object));
    return object;
}

bool record_intents_match(const json_t *a, const json_t *b, const struct field *fields)
{
    for (const struct field *field = fields; field->type; field++) {
        if (field->intent == NO_INTENT)
            continue;
        const json_t *first = field->key ? json_at(a, field->key) : a;
        const json_t *second = field->key ? json_at(b, field->key) : b;
        if (field->intent == INTENT ? !json_same(first, second)
                                    : !record_intents_match(first, second, field->fields))
            return false;
    }
    return true;
}
