#include "tests/model/specs.h"

#include "core/text.h"

static const char *const middle_names[] = {"cat", "dog", "eel"};

static json_t *middle_vertex(const struct pipeline_spec *spec, int index)
{
    json_t *vertex = json_pack("{s:s, s:{s:{s:s}}}", "name", middle_names[index], "udf",
                               "container", "image", spec->image);
    if (index == 0 && spec->reduces)
        json_put_at(vertex,
                    json_pack("{s:{s:{s:s}}, s:{s:{}}}", "window", "fixed", "length", "10s",
                              "storage", spec->claims ? "persistentVolumeClaim" : "emptyDir"),
                    "udf", "groupBy");
    return vertex;
}

static void put_scale(json_t *workload, int pods, bool stopped)
{
    if (stopped)
        json_put_at(workload, json_integer(0), "scale", "max");
    else if (pods)
        json_put_at(workload, json_pack("{s:i, s:i}", "min", pods, "max", 2 * pods), "scale");
}

static void put_source(json_t *workload, const struct pipeline_spec *spec)
{
    if (!spec->streams && !spec->listens)
        return;
    json_put_at(workload,
                spec->streams
                    ? json_pack("{s:{s:s, s:s}}", "jetstream", "url", "nats", "stream", "s")
                    : json_pack("{s:{s:b}}", "http", "service", true),
                "source");
    json_put_at(workload, json_integer(spec->rpu), "priority");
}

json_t *mono_vertex_spec_json(const struct pipeline_spec *spec)
{
    json_t *json = json_pack("{s:{s:{s:i}}, s:{s:{s:{s:s}}}}", "source", "generator", "rpu",
                             spec->rpu, "sink", "udsink", "container", "image", spec->image);
    put_source(json, spec);
    put_scale(json, spec->pods, spec->idle);
    if (spec->paused)
        json_put_at(json, json_string("Paused"), "lifecycle", "desiredPhase");
    if (spec->invalid)
        json_remove_at(json, "sink");
    return json;
}

json_t *pipeline_spec_json(const struct pipeline_spec *spec)
{
    json_t *vertices =
        json_pack("[{s:s, s:{s:{s:i}}}]", "name", "in", "source", "generator", "rpu", spec->rpu);
    put_source(json_array_get(vertices, 0), spec);
    for (int i = 0; i < MIN(spec->middle, (int)COUNT(middle_names)); i++)
        json_array_append_new(vertices, middle_vertex(spec, i));
    json_array_append_new(vertices,
                          json_pack("{s:s, s:{s:{}}, s:o*}", "name", "out", "sink", "log",
                                    "partitions", spec->respelled ? json_integer(1) : NULL));
    JSON_EACH (vertex, vertices)
        if (!spec->ordered || json_at(vertex, "source"))
            put_scale(vertex, spec->pods,
                      json_at(vertex, "source") ? spec->idle
                                                : spec->stopped && json_at(vertex, "sink"));

    json_t *edges = json_array();
    for (size_t i = 1; i < json_array_size(vertices); i++)
        json_array_append_new(edges, json_pack("{s:O, s:O}", "from",
                                               json_at(json_array_get(vertices, i - 1), "name"),
                                               "to", json_at(json_array_get(vertices, i), "name")));
    if (spec->invalid)
        json_array_append_new(edges, json_pack("{s:s, s:s}", "from", "in", "to", "nowhere"));

    json_t *json = json_pack("{s:o, s:o, s:s}", "vertices", vertices, "edges", edges,
                             "interStepBufferServiceName", spec->isb);
    json_put_at(json, spec->compresses ? json_string("gzip") : NULL, "interStepBuffer",
                "compression", "type");
    json_put_at(json, spec->ordered ? json_true() : NULL, "ordered", "enabled");
    json_put_at(json, spec->paused ? json_string("Paused") : NULL, "lifecycle", "desiredPhase");
    json_put_at(json, spec->grace ? json_integer(spec->grace) : NULL, "lifecycle",
                "pauseGracePeriodSeconds");
    return json;
}

json_t *isb_spec_json(const struct isb_spec *spec)
{
    json_t *json = json_pack("{s:{s:s, s:i, s:i}}", "jetstream", "version", spec->version,
                             "replicas", spec->replicas, "priority", spec->priority);
    if (spec->persistent)
        json_put_at(json, json_string(spec->respelled ? "1024Mi" : "1Gi"), "jetstream",
                    "persistence", "volumeSize");
    json_put_at(json, spec->encrypted ? json_true() : NULL, "jetstream", "encryption");
    return json;
}

const json_t *spec_source(const json_t *spec)
{
    return json_array_get(json_at(spec, "vertices"), 0);
}

bool spec_is_paused(const json_t *spec)
{
    return streq(json_str_at(spec, "lifecycle", "desiredPhase"), "Paused");
}

static bool has_no_pods(const json_t *workload)
{
    return json_int_or(json_at(workload, "scale", "max"), 1) == 0;
}

bool spec_is_stopped(const json_t *spec)
{
    return has_no_pods(spec) || has_no_pods(spec_source(spec));
}

bool spec_is_halted(const json_t *spec)
{
    return spec_is_paused(spec) || (json_at(spec, "ordered") && spec_is_stopped(spec));
}

bool spec_listens(const json_t *spec)
{
    const json_t *first = spec_source(spec);
    return json_at(first ? first : spec, "source", "http") != NULL;
}

bool spec_is_invalid(const json_t *spec)
{
    return json_find(json_at(spec, "edges"), "to", "nowhere") ||
           (json_at(spec, "source") && !json_at(spec, "sink"));
}

static bool is_bad_image(const json_t *owner)
{
    return str_in(json_str_at(owner, "container", "image"), "crash", "pending");
}

bool spec_is_unhealthy(const json_t *spec)
{
    JSON_EACH (vertex, json_at(spec, "vertices"))
        if (is_bad_image(json_at(vertex, "udf")))
            return true;
    return is_bad_image(json_at(spec, "sink", "udsink")) ||
           streq(json_str_at(spec, "jetstream", "version"), "broken");
}

bool spec_crashes(const json_t *spec)
{
    JSON_EACH (vertex, json_at(spec, "vertices"))
        if (streq(json_str_at(vertex, "udf", "container", "image"), "crash"))
            return true;
    return false;
}

bool spec_is_stuck(const json_t *spec)
{
    return spec_is_unhealthy(spec) ||
           has_no_pods(json_find(json_at(spec, "vertices"), "name", "out"));
}

msec_t spec_grace(const json_t *spec)
{
    return json_int_or(json_at(spec, "lifecycle", "pauseGracePeriodSeconds"), 30) * SECOND;
}

const json_t *spec_reduce(const json_t *spec)
{
    const json_t *vertex = json_array_get(json_at(spec, "vertices"), 1);
    return json_at(vertex, "udf", "groupBy") ? vertex : NULL;
}

const json_t *spec_stream(const json_t *spec)
{
    const json_t *first = spec_source(spec);
    return json_at(first ? first : spec, "source", "jetstream");
}

static bool differ_at(const json_t *a, const json_t *b, const char *const *path)
{
    a = json_at_path(a, path);
    b = json_at_path(b, path);
    return a != b && !json_equal(a, b);
}

enum risk pipeline_risk(const json_t *before, const json_t *after)
{
    if (after && differ_at(before, after, JSON_PATH("interStepBuffer")))
        return RISK_LOSS;
    bool is_rerouted = differ_at(before, after, JSON_PATH("edges")) ||
                       differ_at(before, after, JSON_PATH("sink")) ||
                       !spec_stream(before) != !spec_stream(after);
    enum risk risk = is_rerouted ? RISK_SOME : RISK_NONE;
    JSON_EACH (old, json_at(before, "vertices")) {
        const json_t *new = json_find(json_at(after, "vertices"), "name", json_str_at(old, "name"));
        if (!new || differ_at(old, new, JSON_PATH("udf", "groupBy")))
            return RISK_LOSS;
        if (differ_at(old, new, JSON_PATH("udf", "container", "image")))
            risk = RISK_SOME;
    }
    return risk;
}

bool specs_run_same_code(const json_t *a, const json_t *b)
{
    return pipeline_risk(a, b) == RISK_NONE;
}

enum risk isb_risk(const json_t *before, const json_t *after)
{
    bool fragile = json_int_at(before, "jetstream", "replicas") == 1 &&
                   !json_at(before, "jetstream", "persistence");
    if (fragile && differ_at(before, after, JSON_PATH("jetstream")))
        return RISK_LOSS;
    return differ_at(before, after, JSON_PATH("jetstream", "version")) ? RISK_SOME : RISK_NONE;
}

bool isb_restarts(const json_t *before, const json_t *after)
{
    return before && after &&
           (differ_at(before, after, JSON_PATH("jetstream", "version")) ||
            differ_at(before, after, JSON_PATH("jetstream", "priority")));
}

bool isb_needs_replacing(const json_t *before, const json_t *after)
{
    return differ_at(before, after, JSON_PATH("jetstream", "encryption")) ||
           differ_at(before, after, JSON_PATH("jetstream", "replicas")) ||
           !json_at(before, "jetstream", "persistence") !=
               !json_at(after, "jetstream", "persistence") ||
           isb_risk(before, after) == RISK_LOSS;
}

struct ignorable spec_ignorable(const json_t *spec)
{
    const json_t *first = spec_source(spec);
    if (first)
        return (struct ignorable){"vertices[in].source.generator.rpu",
                                  json_at(first, "source", "generator"), "rpu"};
    if (json_at(spec, "source"))
        return (struct ignorable){"source.generator.rpu", json_at(spec, "source", "generator"),
                                  "rpu"};
    return (struct ignorable){"jetstream.replicas", json_at(spec, "jetstream"), "replicas"};
}

bool spec_covers(const json_t *live, const json_t *wanted)
{
    if (json_is_array(wanted)) {
        JSON_EACH (item, wanted)
            if (!spec_covers(json_array_get(live, item_index), item))
                return false;
        return json_array_size(live) == json_array_size(wanted);
    }
    if (!json_is_object(wanted))
        return json_equal(live, wanted);
    JSON_EACH_MEMBER (key, value, wanted)
        if (!spec_covers(json_at(live, key), value))
            return false;
    JSON_EACH_MEMBER (key, value, live)
        if (!json_at(wanted, key) && !str_in(key, "limits", "updateStrategy", "lifecycle",
                                             "replicas", "consumer", "metadata"))
            return false;
    return json_is_object(live);
}

void pipeline_describe(const json_t *spec, struct buf *out)
{
    JSON_EACH (vertex, json_at(spec, "vertices")) {
        const char *image = json_str_at(vertex, "udf", "container", "image");
        buf_printf(out, "%s%s", vertex_index ? ">" : "", json_str_at(vertex, "name"));
        if (image)
            buf_printf(out, ":%s%s", image, json_at(vertex, "udf", "groupBy") ? ":reduce" : "");
        if (json_at(vertex, "source"))
            buf_printf(out, ":%d",
                       (int)json_int_or(json_at(vertex, "source", "generator", "rpu"),
                                        -json_int_at(vertex, "priority")));
        if (json_at(vertex, "scale"))
            buf_printf(out, "[%d-%d]", (int)json_int_at(vertex, "scale", "min"),
                       (int)json_int_at(vertex, "scale", "max"));
    }
    if (json_at(spec, "interStepBuffer"))
        buf_puts(out, " (gzip)");
    if (json_at(spec, "ordered"))
        buf_puts(out, " (ordered)");
    if (spec_is_invalid(spec))
        buf_puts(out, " (invalid)");
    buf_printf(out, " on %s, %s",
               str_or(json_str_at(spec, "interStepBufferServiceName"), "default"),
               str_or(json_str_at(spec, "lifecycle", "desiredPhase"), "Running"));
    if (json_at(spec, "lifecycle", "pauseGracePeriodSeconds"))
        buf_printf(out, ", grace %d",
                   (int)json_int_at(spec, "lifecycle", "pauseGracePeriodSeconds"));
}
