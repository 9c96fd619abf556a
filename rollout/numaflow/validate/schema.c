#include "rollout/numaflow/validate/schema.h"

#include <stdlib.h>
#include <string.h>

/* Compares a type's name in a list of fields, which ends at a space, with one on its own. */
static int compare_names(const char *listed, const char *name)
{
    for (; *name && *listed == *name; name++)
        listed++;
    return (*listed == ' ' ? '\0' : *listed) - *name;
}

bool schema_type_is(const char *listed, const char *name)
{
    return compare_names(listed, name) == 0;
}

static int compare_to_type(const void *listed, const void *type)
{
    return compare_names(listed, ((const struct object_type *)type)->name);
}

static const struct object_type *find_in(const struct schema *schema, const char *name)
{
    return bsearch(name, schema->types, schema->count, sizeof *schema->types, compare_to_type);
}

const struct object_type *schema_object_type(const char *name)
{
    const struct object_type *type = find_in(&numaflow_schema, name);
    return type ? type : find_in(&kubernetes_schema, name);
}

/* The type that `fields` gives to the plain word `key`, or NULL. */
static const char *listed_type(const char *fields, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = fields; (at = strstr(at, key)); at++) {
        bool starts_name = at == fields || at[-1] == ' ' || at[-1] == ',';
        if (starts_name && (at[length] == '\0' || strchr(" ,:", at[length]))) {
            at += strcspn(at, " :");
            return *at == ':' ? at + 1 : "string";
        }
    }
    return NULL;
}

const char *schema_field_type(const struct object_type *type, const char *key)
{
    if (!*key || strpbrk(key, " ,:"))
        return NULL;
    for (; type; type = type->embeds ? schema_object_type(type->embeds) : NULL) {
        const char *found = listed_type(type->fields, key);
        if (found)
            return found;
    }
    return NULL;
}
