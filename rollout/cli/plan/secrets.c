#include "rollout/cli/plan/secrets.h"

#include "core/text.h"

#include <string.h>
#include <strings.h>

/* What is known on the way down to a value. */
enum zone {
    ZONE_OPEN,
    ZONE_TOLERATIONS, /* whose `value` is a node's label */
    ZONE_ANALYSIS,
    ZONE_PAIRS,     /* an environment or arguments: all is secret but what is known not to be */
    ZONE_REFERENCE, /* a `valueFrom` in those, which is open if it is an object */
    ZONE_SECRET,
};

/* Go reads a field's name in any case, and a misspelt one is no less secret. */
static bool is_key(const char *key, const char *name)
{
    return strcasecmp(key, name) == 0;
}

/* Where kubectl and kapp keep a copy of the whole manifest. */
static bool holds_manifest(const char *key)
{
    return strcasestr(key, "last-applied") || is_key(key, "kapp.k14s.io/original");
}

/* `key` is NULL for an item of a list. */
static enum zone zone_below(enum zone zone, const char *key)
{
    if (!key || zone == ZONE_SECRET)
        return zone;
    if ((is_key(key, "value") && zone != ZONE_TOLERATIONS) || holds_manifest(key))
        return ZONE_SECRET;
    if (zone == ZONE_PAIRS && streq(key, "valueFrom"))
        return ZONE_REFERENCE;
    if (zone == ZONE_PAIRS)
        return streq(key, "name") ? ZONE_OPEN : ZONE_PAIRS;
    if (is_key(key, "env") || (zone == ZONE_ANALYSIS && is_key(key, "args")))
        return ZONE_PAIRS;
    if (is_key(key, "analysis"))
        return ZONE_ANALYSIS;
    return streq(key, "tolerations") ? ZONE_TOLERATIONS : ZONE_OPEN;
}

/* Whether `text` has `word` as a key of JSON, however often quoted, or of YAML. */
static bool has_key(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++) {
        const char *end = at + strlen(word);
        size_t quotes = strspn(end, "\\\"'");
        const char *colon = end + quotes + strspn(end + quotes, " ");
        bool starts_word = at == text || strchr("\"' \t\n{,", at[-1]);
        if (starts_word && *colon == ':' && (quotes > 0 || strchr(" \r\n[{", colon[1])))
            return true;
    }
    return false;
}

/* As in nats://user:password@host. */
static bool has_credentials(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        at += strlen("://");
        if (at[strcspn(at, "@/ \n")] == '@')
            return true;
    }
    return false;
}

static bool text_is_secret(const json_t *string)
{
    const char *text = json_string_value(string);
    /* Nothing here looks past a NUL. */
    return strlen(text) != json_string_length(string) || has_credentials(text) ||
           has_key(text, "env") || has_key(text, "value") || has_key(text, "stringData");
}

static bool is_secret(const json_t *value, enum zone zone)
{
    if (json_is_object(value) || json_is_array(value))
        return zone == ZONE_SECRET;
    return zone >= ZONE_PAIRS || (json_is_string(value) && text_is_secret(value));
}

static json_t *masked(const json_t *value, enum zone zone)
{
    if (value && is_secret(value, zone))
        return json_string(SECRET_MASK);
    json_t *copy = json_copy((json_t *)value);
    JSON_EACH (item, value)
        json_array_set_new(copy, item_index, masked(item, zone));
    JSON_EACH_MEMBER (key, member, value)
        json_object_set_new(copy, key, masked(member, zone_below(zone, key)));
    return copy;
}

json_t *secrets_masked(const json_t *path, const json_t *value)
{
    enum zone zone = ZONE_OPEN;
    JSON_EACH (step, path)
        zone = zone_below(zone, json_string_value(step));
    return masked(value, zone);
}

bool secrets_within(const json_t *value)
{
    AUTO_JSON json_t *copy = secrets_masked(NULL, value);
    return value && !json_equal(copy, value);
}
