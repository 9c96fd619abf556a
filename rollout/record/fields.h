/* A record is a struct that stands for an object in a rollout's status. This file reads and writes
 * any record from the table of its fields.
 *
 * A record starts with `const json_t *source`, the object that it was read from. Members of that
 * which the table lacks, such as a later version's, are written back as they were. A field that is
 * zero is absent, so `= (struct x){0}` removes a record. Text and JSON are borrowed, and are
 * replaced and never changed in place. */
#pragma once

#include "core/json.h"
#include "core/units.h"

#include <stddef.h>

enum answer_known {
    UNKNOWN,
    KNOWN_TRUE,
    KNOWN_FALSE,
};

enum field_type {
    FIELD_END,
    FIELD_TEXT,    /* const char * */
    FIELD_MESSAGE, /* likewise, and made printable and short */
    FIELD_NUMBER,  /* int64_t */
    FIELD_COUNT,   /* likewise, and written even if it is 0 */
    FIELD_FLAG,    /* bool */
    FIELD_ANSWER,  /* enum answer_known */
    FIELD_TIME,    /* msec_t, in whole seconds */
    FIELD_CHOICE,  /* an enum that indexes `names` */
    FIELD_JSON,    /* const json_t * */
    FIELD_RECORD,  /* a record with these `fields` */
    FIELD_INLINE,  /* a struct with no source, whose `fields` stand among its holder's */
};

/* An intent has to be stored before any write that depends on it. */
enum intent {
    NO_INTENT,
    INTENT,
    HAS_INTENTS, /* among its fields */
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
    enum intent intent;
    const struct field *fields;
    const char *const *names; /* up to a NULL */
};

/* The start of a row in the table of the struct that RECORD names. */
#define FIELD(type, key, member) key, FIELD_##type, offsetof(RECORD, member)

/* `ret` starts as all zeroes. `object` may be anything. What has the wrong type counts as absent.
 */
void record_read(const json_t *object, const struct field *fields, void *ret);

/* A new object, or NULL if there is nothing to write. */
json_t *record_write(const void *record, const struct field *fields);

/* Whether two written records have the same intents. */
bool record_intents_match(const json_t *a, const json_t *b, const struct field *fields);

/* A time as status has it: a new string, or NULL for 0. */
json_t *json_time(msec_t when);
