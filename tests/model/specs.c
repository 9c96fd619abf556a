#include "tests/model/specs.h"

#include "core/text.h"

static const char *const middle_names[] = {"cat", "dog"};

static json_t *middle_vertex(const struct pipeline_spec *spec, int index)
{
    json_t *vertex = json_pack("{s:s, s:{s:{s:s}}}", "name", middle_names[index], "udf",
                               "container", "image", spec->image);
    if (index == 0 && spec->reduces)
        json_put_at(vertex,
                    json_pack("{s:{s:{s:s}}, s:{s:{}}}", "window", "fixed", "length", "10s",
                              "storage", "emptyDir"),
                    "udf", "groupBy");
    return vertex;
}

json_t *pipeline_spec_json(const struct pipeline_spec *spec)
{
    json_t *vertices =
        json_pack("[{s:s, s:{s:{s:i}}}]", "name", "in", "source", "generator", "rpu", spec->rpu);
    for (int i = 0; i < MIN(spec->middle, (int)COUNT(middle_names)); i++)
        json_array_append_new(vertices, middle_vertex(spec, i));
    json_t *sink = json_pack("{s:s, s:{s:{}}}", "name", "out", "sink", "log");
    json_put_at(sink, spec->stopped ? json_integer(0) : NULL, "scale", "max");
    json_array_append_new(vertices, sink);

    json_t *edges = json_array();
    for (size_t i = 1; i < json_array_size(vertices); i++)
        json_array_append_new(edges, json_pack("{s:O, s:O}", "from",
                                               json_at(json_array_get(vertices, i - 1), "name"),
                                               "to", json_at(json_array_get(vertices, i), "name")));
    if (spec->invalid)
        json_array_append_new(edges, json_pack("{s:s, s:s}", "from", "in", "to", "nowhere"));

    json_t *json = json_pack("{s:o, s:o, s:s}", "vertices", vertices, "edges", edges,
                             "interStepBufferServiceName", spec->isb);
    json_put_at(json, spec->paused ? json_string("Paused") : NULL, "lifecycle", "desiredPhase");
    json_put_at(json, spec->grace ? json_integer(spec->grace) : NULL, "lifecycle",
                "pauseGracePeriodSeconds");
    return json;
}

json_t *isb_spec_json(const struct isb_spec *spec)
{
    json_t *json = json_pack("{s:{s:s, s:i, s:i}}", "jetstream", "version", spec->version,
                             "replicas", spec->replicas, "priority", spec->priority);
    json_put_at(json, spec->persistent ? json_string("1Gi") : NULL, "jetstream", "persistence",
                "volumeSize");
    return json;
}

static bool differ_at(const json_t *a, const json_t *b, const char *const *path)
{
    a = json_at_path(a, path);
    b = json_at_path(b, path);
    return a != b && !json_equal(a, b);
}

enum risk pipeline_risk(const json_t *before, const json_t *after)
{
    enum risk risk = differ_at(before, after, JSON_PATH("edges")) ? RISK_SOME : RISK_NONE;
    JSON_EACH (old, json_at(before, "vertices")) {
        const json_t *new = json_find(json_at(after, "vertices"), "name", json_str_at(old, "name"));
        if (!new || differ_at(old, new, JSON_PATH("udf", "groupBy")))
            return RISK_LOSS;
        if (differ_at(old, new, JSON_PATH("udf", "container", "image")))
            risk = RISK_SOME;
    }
    return risk;
}

enum risk isb_risk(const json_t *before, const json_t *after)
{
    bool fragile = json_int_at(before, "jetstream", "replicas") == 1 &&
                   !json_at(before, "jetstream", "persistence");
    if (fragile && differ_at(before, after, JSON_PATH("jetstream")))
        return RISK_LOSS;
    return differ_at(before, after, JSON_PATH("jetstream", "version")) ? RISK_SOME : RISK_NONE;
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
        if (!json_at(wanted, key) && !str_in(key, "limits", "updateStrategy", "lifecycle"))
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
            buf_printf(out, ":%d", (int)json_int_at(vertex, "source", "generator", "rpu"));
        buf_puts(out, json_at(vertex, "scale") ? ":stopped" : "");
    }
    if (json_find(json_at(spec, "edges"), "to", "nowhere"))
        buf_puts(out, " (invalid)");
    buf_printf(out, " on %s, %s",
               str_or(json_str_at(spec, "interStepBufferServiceName"), "default"),
               str_or(json_str_at(spec, "lifecycle", "desiredPhase"), "Running"));
    if (json_at(spec, "lifecycle", "pauseGracePeriodSeconds"))
        buf_printf(out, ", grace %d",
                   (int)json_int_at(spec, "lifecycle", "pauseGracePeriodSeconds"));
}
