#include "rollout/numaflow/change/rules.h"

#include "core/text.h"

#include <string.h>
#include <strings.h>

void rules_add(json_t *rules, const char *path, bool subfields)
{
    json_t *keys = json_array();
    for (const char *rest = path; *rest;) {
        size_t length = strcspn(rest, ".");
        json_array_append_new(keys, json_stringn(rest, length));
        rest += length + (rest[length] == '.');
    }
    json_array_append_new(
        rules, json_pack("{s:o, s:b, s:s}", "keys", keys, "subfields", subfields, "text", path));
}

/* Without regard to case, because the rules that Numaplane ships say `envfrom`. */
static bool is_key(const json_t *keys, size_t at, const char *key)
{
    return strcasecmp(json_string_value(json_array_get(keys, at)), key) == 0;
}

/* Whether `value` has anything at the keys from `at` on. */
static bool reaches(const json_t *value, const json_t *keys, size_t at)
{
    if (at == json_array_size(keys))
        return value && !json_is_null(value);
    JSON_EACH (item, value)
        if (reaches(item, keys, at))
            return true;
    JSON_EACH_MEMBER (key, member, value)
        if (is_key(keys, at, key) && reaches(member, keys, at + 1))
            return true;
    return false;
}

/* What the rules look at in a difference, which is found once for them all. */
struct subject {
    const char **keys; /* of its path, without the steps into lists */
    size_t count;
    const json_t *before, *after;
};

static bool touches(const json_t *rule, const struct subject *subject)
{
    const json_t *keys = json_at(rule, "keys");
    size_t count = json_array_size(keys);
    /* From the end, as most rules start alike. */
    for (size_t i = MIN(count, subject->count); i-- > 0;)
        if (!is_key(keys, i, subject->keys[i]))
            return false;
    if (subject->count >= count)
        return subject->count == count || json_true_at(rule, "subfields");
    return reaches(subject->before, keys, subject->count) ||
           reaches(subject->after, keys, subject->count);
}

const char *rules_match(const json_t *rules, const json_t *difference)
{
    const json_t *path = json_at(difference, "path");
    AUTO_FREE const char **keys = (const char **)xcalloc(json_array_size(path), sizeof *keys);
    struct subject subject = {keys, 0, json_at(difference, "before"), json_at(difference, "after")};
    JSON_EACH (step, path)
        if (json_is_string(step))
            keys[subject.count++] = json_string_value(step);
    JSON_EACH (rule, rules)
        if (touches(rule, &subject))
            return json_str_at(rule, "text");
    return NULL;
}

static void extract(const json_t *value, const json_t *rule, size_t at, json_t *found)
{
    const json_t *keys = json_at(rule, "keys");
    if (at == json_array_size(keys)) {
        bool whole = json_true_at(rule, "subfields") || !json_is_object(value);
        json_array_append_new(
            found, json_pack("[O, O]", json_at(rule, "text"), whole ? value : json_true()));
        return;
    }
    JSON_EACH (item, value)
        extract(item, rule, at, found);
    JSON_EACH_MEMBER (key, member, value)
        if (is_key(keys, at, key) && !json_is_null(member))
            extract(member, rule, at + 1, found);
}

json_t *rules_extract(const json_t *rules, const json_t *spec)
{
    json_t *found = json_array();
    JSON_EACH (rule, rules)
        extract(spec, rule, 0, found);
    return found;
}

static void add_each(json_t *rules, const char *stem, const char *const *parents,
                     const char *const *keys, bool subfields)
{
    for (; *parents; parents++) {
        for (const char *const *key = keys; *key; key++) {
            AUTO_FREE char *path = xasprintf("%s%s.%s", stem, *parents, *key);
            rules_add(rules, path, subfields);
        }
    }
}

#define CONTAINER_CODE JSON_PATH("image", "command", "args", "env", "envFrom", "volumeMounts")

/* What a Pipeline's vertex has in common with a MonoVertex. `stem` leads to it. */
static void add_workload(json_t *rules, const char *stem)
{
    add_each(rules, stem,
             JSON_PATH("udf.container", "source.udsource.container", "source.transformer.container",
                       "sink.udsink.container", "sink.fallback.udsink.container",
                       "sink.onSuccess.udsink.container", "sidecars", "initContainers",
                       "containerTemplate"),
             CONTAINER_CODE, true);
    add_each(rules, stem, JSON_PATH("source"),
             JSON_PATH("generator", "http", "jetstream", "kafka", "nats", "pulsar", "serving",
                       "sqs", "udsource"),
             false);
    add_each(rules, stem, JSON_PATH("sink", "sink.fallback", "sink.onSuccess"),
             JSON_PATH("blackhole", "kafka", "log", "pulsar", "serve", "sqs", "udsink"), false);
}

json_t *rules_risky_for_pipelines(void)
{
    json_t *rules = json_array();
    rules_add(rules, "vertices.name", false); /* a vertex comes or goes */
    add_workload(rules, "vertices.");
    add_each(rules, "",
             JSON_PATH("vertices.initContainerTemplate", "vertices.sideInputsContainerTemplate",
                       "sideInputs.container"),
             CONTAINER_CODE, true);
    add_each(rules, "", JSON_PATH("vertices", "sideInputs"), JSON_PATH("volumes"), true);
    add_each(rules, "", JSON_PATH("edges"), JSON_PATH("from", "to", "conditions"), true);
    rules_add(rules, "templates", true);
    rules_add(rules, "interStepBuffer.compression",
              true); /* buffered messages are in the old one */
    return rules;
}

json_t *rules_risky_for_mono_vertices(void)
{
    json_t *rules = json_array();
    add_workload(rules, "");
    rules_add(rules, "volumes", true);
    rules_add(rules, "bypass", true);
    return rules;
}

json_t *rules_risky_for_isbs(void)
{
    json_t *rules = json_array();
    rules_add(rules, "jetstream.version", false);
    return rules;
}

json_t *rules_risky_for_controllers(void)
{
    json_t *rules = json_array();
    rules_add(rules, "version", false);
    return rules;
}
