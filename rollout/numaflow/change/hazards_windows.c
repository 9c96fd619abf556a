/* The hazards to a reduce vertex's open windows. A reduce acknowledges a message once it is in its
 * own storage, so no drain empties them. */
#include "core/extent.h"
#include "core/text.h"
#include "heal/diff.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/change/pod_inputs.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

/* Twice JetStream's default wait for an acknowledgement. */
#define REDELIVERY_NANOSECONDS (MINUTE * 1000000)

enum {
    /* One change of a template has a path in every vertex. Past this many, they are not listed. */
    RESTART_PATHS = 2000
};

static void note_loss(const struct transition *change, const char *name)
{
    if (!change->assessment->loses_windows)
        change->assessment->loses_windows = xstrdup(name);
}

static bool falls(const json_t *before, const json_t *after, const char *key)
{
    return json_int_at(after, key) < json_int_at(before, key);
}

/* With no pods at all it is stopped, and its partitions wait alike. */
static int64_t unread_partitions(const json_t *reduce)
{
    return scale_is_zero(reduce) ? 0
                                 : MAX(vertex_buffer_count(reduce) - scale_most_pods(reduce), 0);
}

static void reduce_hazards(const struct transition *change, const struct workload_pair *reduce)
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
    const char *name = reduce->name;
    const json_t *before = json_at(reduce->before, "udf", "groupBy");
    const json_t *after = json_at(reduce->after, "udf", "groupBy");
    for (size_t i = 0; i < COUNT(fields); i++)
        if (!diff_is_empty(json_at(before, fields[i].key), json_at(after, fields[i].key)))
            assessment_add_hazard(change->assessment,
                                  workload_path(name, "udf", "groupBy", fields[i].key),
                                  fields[i].class, "reduce vertex %s %s", name, fields[i].rule);
    if (falls(before, after, "allowedLateness"))
        assessment_add_hazard(
            change->assessment, workload_path(name, "udf", "groupBy", "allowedLateness"),
            CHANGE_DESTRUCTIVE, "reduce vertex %s will drop more messages as late", name);
    if (unread_partitions(reduce->after) > unread_partitions(reduce->before))
        assessment_add_hazard(change->assessment, workload_path(name, "scale"), CHANGE_DESTRUCTIVE,
                              "reduce vertex %s gets fewer pods than partitions, so some go unread",
                              name);
}

/* Without a delay of its own, a source that has never had data is not taken for idle. */
static bool idles_sooner(const json_t *before, const json_t *after)
{
    if (!before || !after)
        return after != NULL;
    bool starts_sooner =
        json_at(after, "initSourceDelay") &&
        (!json_at(before, "initSourceDelay") || falls(before, after, "initSourceDelay"));
    return starts_sooner || falls(before, after, "threshold") ||
           falls(before, after, "stepInterval") ||
           json_int_at(after, "incrementBy") > json_int_at(before, "incrementBy");
}

static void watermark_hazards(const struct transition *change, const char *reduce)
{
    const json_t *before = json_at(change->before, "watermark");
    const json_t *after = json_at(change->after, "watermark");
    const char *late = "the watermark runs further ahead, so more messages are late for";
    const struct {
        const char *key;
        bool applies;
        const char *rule;
    } rows[] = {
        {"disabled", json_true_at(after, "disabled") && !json_true_at(before, "disabled"),
         "without watermarks, no window closes in"},
        {"maxDelay", falls(before, after, "maxDelay"), late},
        {"idleSource", idles_sooner(json_at(before, "idleSource"), json_at(after, "idleSource")),
         late},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        const char *key = rows[i].key;
        if (rows[i].applies)
            assessment_add_hazard(change->assessment, workload_path(NULL, "watermark", key),
                                  CHANGE_DESTRUCTIVE, "%s reduce vertex %s", rows[i].rule, reduce);
        else if (change->rules->built_in &&
                 !diff_is_empty(json_at(before, key), json_at(after, key)))
            assessment_add_hazard(change->assessment, workload_path(NULL, "watermark", key),
                                  CHANGE_RISKY, "windows close at other times in reduce vertex %s",
                                  reduce);
    }
}

/* `path` is into a vertex. Returns a new path to where the Pipeline would hand that down. */
static json_t *inherited_from(const json_t *path)
{
    const char *key = json_string_value(json_array_get(path, 2));
    json_t *source = str_in(key, "limits", "ordered") ? json_array()
                                                      : json_pack("[s, s]", "templates", "vertex");
    JSON_EACH (step, path)
        if (step_index >= 2)
            json_array_append(source, step);
    return source;
}

/* A new array of the paths at which a vertex's inputs differ, and from which it may inherit them.
 */
static json_t *paths_between(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *differences = diff_json(before, after);
    json_t *paths = json_array();
    JSON_EACH (difference, differences) {
        json_t *path = json_at(difference, "path");
        json_array_append(paths, path);
        if (streq(json_string_value(json_array_get(path, 0)), "vertices") &&
            json_array_size(path) > 2)
            json_array_append_new(paths, inherited_from(path));
    }
    return paths;
}

/* A new object with the paths of what restarts the pods of each of `names` that does restart. Where
 * there are too many, the empty path stands for them, and so lays it to the whole change. */
static json_t *restarts_among(const struct transition *change, const json_t *names)
{
    json_t *restarts = json_object();
    if (json_array_size(names) == 0)
        return restarts;
    AUTO_JSON json_t *before = pod_inputs_by_vertex(change->written_before, names);
    AUTO_JSON json_t *after = pod_inputs_by_vertex(change->written_after, names);
    struct extent listed = {0};
    size_t count = 0;
    JSON_EACH_MEMBER (name, inputs, before) {
        if (diff_is_empty(inputs, json_object_get(after, name)))
            continue;
        bool has_room = count <= RESTART_PATHS && listed.bytes <= DIFF_PATH_BYTES;
        AUTO_JSON json_t *paths =
            has_room ? paths_between(inputs, json_object_get(after, name)) : NULL;
        count += json_array_size(paths);
        extent_add(&listed, extent_of(paths), 1);
        json_object_set_new(restarts, name,
                            paths && count <= RESTART_PATHS ? TAKE(paths) : json_pack("[[]]"));
    }
    return restarts;
}

/* `reduces` are the names of those whose windows go with their pods. */
static void restart_hazards(const struct transition *change, const json_t *reduces)
{
    AUTO_JSON json_t *restarts = restarts_among(change, reduces);
    JSON_EACH_MEMBER (reduce, paths, restarts) {
        note_loss(change, reduce);
        JSON_EACH (path, paths)
            assessment_add_hazard(
                change->assessment, json_incref(path), CHANGE_DESTRUCTIVE,
                "reduce vertex %s restarts, and keeps its open windows on no volume claim", reduce);
    }
}

/* A new object of the vertices whose messages reach a reduce. */
static json_t *upstream_of_reduces(const json_t *spec, const json_t *vertices)
{
    AUTO_JSON json_t *feeders = json_object();
    const json_t *edges = json_at(spec, "edges");
    JSON_EACH (edge, edges)
        json_put_at(feeders, json_true(), str_or(json_str_at(edge, "to"), ""),
                    str_or(json_str_at(edge, "from"), ""));
    AUTO_JSON json_t *queue = json_array();
    JSON_EACH_MEMBER (name, vertex, vertices)
        if (vertex_type_of(vertex) == VERTEX_REDUCE)
            json_array_append_new(queue, json_string(name));
    json_t *found = json_object();
    JSON_EACH (name, queue)
        JSON_EACH_MEMBER (feeder, value, json_at(feeders, json_string_value(name)))
            if (!json_at(found, feeder) &&
                json_object_set(found, feeder, json_at(vertices, feeder)) == 0)
                json_array_append_new(queue, json_string(feeder));
    return found;
}

static bool runs_on_jetstream(const json_t *vertex)
{
    return json_at(vertex, "source", "jetstream") && !scale_is_zero(vertex);
}

/* A JetStream source ignores SIGTERM. The batch in its hands when it is killed is delivered again
 * after its successor has moved the watermark on, so only a stop that outlasts that saves it. */
static void late_batch_hazards(const struct transition *change, const json_t *before,
                               const json_t *after)
{
    if (json_int_at(change->after, "watermark", "maxDelay") >= REDELIVERY_NANOSECONDS)
        return;
    AUTO_JSON json_t *upstream = upstream_of_reduces(change->before, before);
    AUTO_JSON json_t *sources = json_array();
    JSON_EACH_MEMBER (name, vertex, upstream)
        if (runs_on_jetstream(vertex) && runs_on_jetstream(json_at(after, name)))
            json_array_append_new(sources, json_string(name));
    AUTO_JSON json_t *restarts = restarts_among(change, sources);
    change->assessment->restarts_source = json_object_size(restarts) > 0;
    JSON_EACH_MEMBER (source, paths, restarts)
        JSON_EACH (path, paths)
            assessment_add_hazard(
                change->assessment, json_incref(path), CHANGE_RISKY,
                "source %s restarts, and its last batch would come too late for a reduce", source);
}

void window_hazards(const struct transition *change)
{
    AUTO_JSON json_t *before = pipeline_vertices(change->before);
    AUTO_JSON json_t *after = pipeline_vertices(change->after);
    AUTO_JSON json_t *fragile = json_array();
    const char *survivor = NULL;
    JSON_EACH_MEMBER (name, old, before) {
        const struct workload_pair reduce = {name, old, json_object_get(after, name)};
        if (vertex_type_of(old) != VERTEX_REDUCE)
            continue;
        if (vertex_type_of(reduce.after) != VERTEX_REDUCE) {
            note_loss(change, name);
            continue;
        }
        reduce_hazards(change, &reduce);
        survivor = str_or(survivor, name);
        if (!json_at(old, "udf", "groupBy", "storage", "persistentVolumeClaim") &&
            !scale_is_zero(old))
            json_array_append_new(fragile, json_string(name));
    }
    if (!survivor)
        return;
    watermark_hazards(change, survivor);
    restart_hazards(change, fragile);
    late_batch_hazards(change, before, after);
}
