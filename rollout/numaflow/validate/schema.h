/* This file has the types that Numaflow v1.8.3 decodes a spec into, and those of Trimtab's own
 * documents. They serve validation, the JSON Schemas and meaning.c.
 *
 * An object type lists its fields, separated by spaces:
 *
 *     image               a string
 *     min,max:int32       two fields of one type
 *     env:[]EnvVar        a list
 *     labels:{}string     a map
 *
 * Names in lower case are the scalars of types.c, or `any`. Go types with the same fields share a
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

extern const struct schema numaflow_schema, kubernetes_schema, trimtab_schema;

/* A string that is to be one of a few. An empty one is as good as none. */
struct choice_type {
    const char *name;
    const char *const *values; /* up to a NULL */
    bool ignores_case;
};

/* NULL if there is no such choice. */
const struct choice_type *schema_choice_type(const char *name);

/* Steps through the fields of a type, with those that it embeds. Start with only `of` set. */
struct schema_field {
    const struct object_type *of;
    const char *rest;
    char name[64];
    const char *type;
};
bool schema_next_field(struct schema_field *field);

/* The type of a field, or NULL for an unknown one. It points into a list of fields, so it may end
 * at a space; the other two functions take such a name. */
const char *schema_field_type(const struct object_type *type, const char *key);
bool schema_type_is(const char *listed, const char *name);

/* NULL if there is no such object type. */
const struct object_type *schema_object_type(const char *name);
