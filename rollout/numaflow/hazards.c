/* The hazards that follow from how Numaflow works, which no configuration can switch off. */
#include "rollout/numaflow/change.h"

#include "core/text.h"
#include "heal/diff.h"
#include "rollout/numaflow/pipeline.h"

enum {
    DEFAULT_ISB_REPLICAS = 3
};

static bool differ(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *differences = diff_json(before, after);
    return json_array_size(differences) > 0;
}

static json_t *vertex_path(const char *name, const char *key)
{
    return json_pack("[s, [s], s*]", "vertices", name, key);
}

static void reduce_hazards(const char *name, const json_t *before, const json_t *after,
                           struct assessment *assessment)
{
    static const struct {
        const char *key;
        enum change_class class;
        const char *rule;
    } fields[] = {
        {"storage", CHANGE_REPLACE, "changes its storage"},
        {"window", CHANGE_DESTRUCTIVE, "changes its window, which strands the open ones"},
        {"keyed", CHANGE_DESTRUCTIVE, "changes its keying, which strands the open windows"},
    };
    if (vertex_buffer_count(before) != vertex_buffer_count(after))
        assessment_add_hazard(assessment, vertex_path(name, "partitions"), CHANGE_REPLACE,
                              "reduce vertex %s changes its partitions", name);
    for (size_t i = 0; i < COUNT(fields); i++) {
        const json_t *old = json_at(before, "udf", "groupBy", fields[i].key);
        const json_t *new = json_at(after, "udf", "groupBy", fields[i].key);
        if (differ(json_is_false(old) ? NULL : old, json_is_false(new) ? NULL : new))
            assessment_add_hazard(
                assessment,
                json_pack("[s, [s], s, s, s]", "vertices", name, "udf", "groupBy", fields[i].key),
                fields[i].class, "reduce vertex %s %s", name, fields[i].rule);
    }
}

static void vertex_hazards(const char *name, const json_t *before, const json_t *after,
                           const struct change_rules *rules, struct assessment *assessment)
{
    if (!after) {
        if (vertex_buffer_count(before) > 0)
            assessment_add_hazard(assessment, vertex_path(name, NULL), CHANGE_DESTRUCTIVE,
                                  "vertex %s is removed, with its buffers", name);
    } else if (vertex_type_of(before) != vertex_type_of(after)) {
        assessment_add_hazard(assessment, vertex_path(name, NULL), CHANGE_REPLACE,
                              "vertex %s changes its type", name);
    } else if (vertex_type_of(before) == VERTEX_REDUCE) {
        reduce_hazards(name, before, after, assessment);
    } else if (vertex_buffer_count(after) < vertex_buffer_count(before)) {
        assessment_add_hazard(assessment, vertex_path(name, "partitions"), CHANGE_DESTRUCTIVE,
                              "vertex %s loses partitions, with their buffers", name);
    } else if (vertex_buffer_count(after) > vertex_buffer_count(before) && rules->built_in) {
        assessment_add_hazard(assessment, vertex_path(name, "partitions"), CHANGE_RISKY,
                              "vertex %s gains partitions", name);
    }
}

void pipeline_hazards(const json_t *before, const json_t *after, const struct change_rules *rules,
                      struct assessment *assessment)
{
    if (!streq(pipeline_isb_name(before), pipeline_isb_name(after)))
        assessment_add_hazard(assessment, json_pack("[s]", "interStepBufferServiceName"),
                              CHANGE_REPLACE, "it moves to ISB %s", pipeline_isb_name(after));

    AUTO_JSON json_t *old = pipeline_vertices(before);
    AUTO_JSON json_t *new = pipeline_vertices(after);
    JSON_EACH_MEMBER (name, vertex, old)
        vertex_hazards(name, vertex, json_object_get(new, name), rules, assessment);
}

static int64_t replicas_of(const json_t *jetstream)
{
    return json_int_or(json_at(jetstream, "replicas"), DEFAULT_ISB_REPLICAS);
}

/* The buffers themselves go with the pod, and Numaflow makes them only for a new Pipeline. */
static void restart_hazards(const json_t *before, const json_t *after,
                            struct assessment *assessment)
{
    AUTO_JSON json_t *differences = diff_json(before, after);
    JSON_EACH (difference, differences) {
        const char *key = json_string_value(json_array_get(json_at(difference, "path"), 0));
        /* These three go into a ConfigMap and leave the pods alone. */
        if (!str_in(key, "settings", "bufferConfig", "encryption"))
            assessment_add_hazard(assessment, json_pack("[s, s*]", "jetstream", key),
                                  CHANGE_REPLACE,
                                  "its only replica restarts, and has no persistence");
    }
}

void isb_hazards(const json_t *before, const json_t *after, const struct change_rules *rules,
                 struct assessment *assessment)
{
    (void)rules;
    const json_t *old = json_at(before, "jetstream");
    const json_t *new = json_at(after, "jetstream");
    if (!old != !new) {
        assessment_add_hazard(assessment, json_array(), CHANGE_REPLACE, "its type changes");
        return;
    }
    if (replicas_of(old) != replicas_of(new))
        assessment_add_hazard(assessment, json_pack("[s, s]", "jetstream", "replicas"),
                              CHANGE_REPLACE, "its replicas change");
    if (differ(json_at(old, "persistence"), json_at(new, "persistence")))
        assessment_add_hazard(assessment, json_pack("[s, s]", "jetstream", "persistence"),
                              CHANGE_REPLACE, "its persistence changes");
    if (replicas_of(old) == 1 && !json_at(old, "persistence"))
        restart_hazards(old, new, assessment);
}
