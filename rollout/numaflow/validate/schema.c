#include "rollout/numaflow/validate/schema.h"

#include "core/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ONE_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct choice_type choices[] = {
    {"AccessMode", ONE_OF("ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany")},
    {"ChangeClass", ONE_OF("direct", "risky", "destructive", "replace")},
    {"Codec", ONE_OF("gzip", "zstd", "lz4")},
    {"DnsPolicy", ONE_OF("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")},
    {"HealMode", ONE_OF("Auto", "Warn")},
    {"KerberosAuth", ONE_OF("KRB5_USER_AUTH", "KRB5_KEYTAB_AUTH")},
    {"Mechanism",
     ONE_OF("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI", "OAUTH", "OAUTHBEARER"), true},
    {"OnFailedChange", ONE_OF("Stay", "Rollback")},
    {"OnFailure", ONE_OF("retry", "fallback", "drop"), true},
    {"OnFull", ONE_OF("retryUntilSuccess", "discardLatest")},
    {"OnUndrained", ONE_OF("Auto", "Hold", "Proceed")},
    {"Phase", ONE_OF("Running", "Paused")},
    {"Protocol", ONE_OF("TCP", "UDP", "SCTP")},
    {"PullPolicy", ONE_OF("Always", "IfNotPresent", "Never")},
    {"RedisMode", ONE_OF("single", "sentinel")},
    {"StrategyName", ONE_OF("pause-and-drain", "progressive", "no-strategy")},
    {"TagOperator", ONE_OF("and", "or", "not")},
    {"TaintEffect", ONE_OF("NoSchedule", "PreferNoSchedule", "NoExecute")},
    {"UpdateType", ONE_OF("RollingUpdate")},
    {"Weekday", ONE_OF("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")},
};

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
    type = type ? type : find_in(&kubernetes_schema, name);
    return type ? type : find_in(&trimtab_schema, name);
}

const struct choice_type *schema_choice_type(const char *name)
{
    for (const struct choice_type *type = choices; type < choices + COUNT(choices); type++)
        if (schema_type_is(name, type->name))
            return type;
    return NULL;
}

bool schema_next_field(struct schema_field *field)
{
    while (field->of) {
        const char *at = field->rest ? field->rest : field->of->fields;
        size_t length = strcspn(at, " ,:");
        if (length > 0) {
            const char *end = at + strcspn(at, " :");
            snprintf(field->name, sizeof field->name, "%.*s", (int)length, at);
            field->type = *end == ':' ? end + 1 : "string";
            at += at[length] == ',' ? length : strcspn(at, " ");
            field->rest = at + (*at != '\0');
            return true;
        }
        field->of = field->of->embeds ? schema_object_type(field->of->embeds) : NULL;
        field->rest = NULL;
    }
    return false;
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
