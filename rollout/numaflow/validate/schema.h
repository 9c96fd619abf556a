/* This file has the types that Numaflow v1.8.3 decodes a spec into. For validation, and for
 * meaning.c.
 *
 * An object type lists its fields, separated by spaces:
 *
 *     image               a string
 *     min,max:int32       two fields of one type
 *     env:[]EnvVar        a list
 *     labels:{}string     a map
 *
 * Names in lower case are the scalars of types.c. Go types with the same fields share a
 * row. No type contains itself, which bounds the depth of a walk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct object_type {
    const char *name;
    const char *fields;
    const char *embeds; /* a type whose fields this one has too, or NULL */
};

/* Sorted by name, as strcmp() does. */
struct schema {
    const struct object_type *types;
    size_t count;
};

extern const struct schema numaflow_schema, kubernetes_schema;

/* The type of a field, or NULL for an unknown one. It points into a list of fields, so it may end
 * at a space; the other two functions take such a name. */
const char *schema_field_type(const struct object_type *type, const char *key);
bool schema_type_is(const char *listed, const char *name);

/* NULL if there is no such object type. */
const struct object_type *schema_object_type(const char *name);
