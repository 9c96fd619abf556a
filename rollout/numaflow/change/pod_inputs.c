#include "rollout/numaflow/change/pod_inputs.h"

#include "core/text.h"
#include "rollout/numaflow/change/meaning.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

static const char *const shared[] = {"watermark", "interStepBuffer", "interStepBufferServiceName"};

/* A new value: `own`, with whatever it lacks taken from `inherited`. Either may be NULL. */
static json_t *filled_in(const json_t *own, const json_t *inherited)
{
    if (!json_is_object(own) || !json_is_object(inherited))
        return json_incref((json_t *)(own ? own : inherited));
    json_t *filled = json_copy((json_t *)own);
    JSON_EACH_MEMBER (key, value, inherited)
        json_put_at(filled, filled_in(json_at(own, key), value), key);
    return filled;
}

/* The concurrency follows the Pipeline's batch size, even where a vertex has its own. */
static json_t *pipeline_limits(const json_t *spec)
{
    AUTO_JSON json_t *defaults =
        json_pack("{s:i, s:I, s:i, s:i}", "readBatchSize", 500, "readTimeout",
                  (json_int_t)1000000000, "bufferMaxLength", 30000, "bufferUsageLimit", 80);
    json_t *limits = filled_in(json_at(spec, "limits"), defaults);
    if (!json_at(limits, "concurrency"))
        json_put_at(limits, json_incref(json_at(limits, "readBatchSize")), "concurrency");
    return limits;
}

struct pipeline {
    const json_t *spec, *limits;
    const json_t *vertices; /* by name */
};

static json_t *own_inputs(const struct pipeline *pipeline, const json_t *vertex)
{
    AUTO_JSON json_t *templated = filled_in(vertex, json_at(pipeline->spec, "templates", "vertex"));
    json_t *own = json_copy(templated);
    json_put_at(own, filled_in(json_at(vertex, "limits"), pipeline->limits), "limits");
    json_put_at(own, json_boolean(scale_is_fixed(pipeline->spec, vertex)), "ordered");
    json_remove_at(own, "updateStrategy");
    return own;
}

static json_t *neighbour_inputs(const struct pipeline *pipeline, const char *name, bool downstream)
{
    const json_t *vertex = json_at(pipeline->vertices, name);
    return json_pack("{s:s, s:i, s:I, s:o, s:b}", "name", name, "type", (int)vertex_type_of(vertex),
                     "partitions", (json_int_t)vertex_buffer_count(vertex), "limits",
                     filled_in(json_at(vertex, "limits"), pipeline->limits), "ordered",
                     downstream && scale_is_fixed(pipeline->spec, vertex));
}

/* A Vertex lists the edges into it apart from those out of it, each in the order of the spec. */
static void add_edges(const struct pipeline *pipeline, json_t *by_vertex, bool outgoing)
{
    const json_t *edges = json_at(pipeline->spec, "edges");
    JSON_EACH (edge, edges) {
        const char *from = str_or(json_str_at(edge, "from"), "");
        const char *to = str_or(json_str_at(edge, "to"), "");
        const json_t *inputs = json_at(by_vertex, outgoing ? from : to);
        if (!inputs)
            continue;
        json_array_append(json_at(inputs, "edges"), edge);
        json_array_append_new(json_at(inputs, "vertices"),
                              neighbour_inputs(pipeline, outgoing ? to : from, outgoing));
    }
}

static bool is_watched(const json_t *vertex)
{
    return vertex_type_of(vertex) == VERTEX_REDUCE || json_at(vertex, "source", "jetstream");
}

static struct extent inherited_by_each(const json_t *spec)
{
    struct extent each = extent_of(json_at(spec, "templates", "vertex"));
    extent_add(&each, extent_of(json_at(spec, "limits")), 1);
    for (size_t i = 0; i < COUNT(shared); i++)
        extent_add(&each, extent_of(json_at(spec, shared[i])), 1);
    return each;
}

struct extent pod_inputs_repeated(const json_t *spec)
{
    AUTO_JSON json_t *vertices = pipeline_vertices(spec);
    AUTO_JSON json_t *uses = json_object(); /* by vertex: how many have it for a neighbour */
    const json_t *edges = json_at(spec, "edges");
    JSON_EACH (edge, edges) {
        const char *ends[] = {str_or(json_str_at(edge, "from"), ""),
                              str_or(json_str_at(edge, "to"), "")};
        for (size_t i = 0; i < COUNT(ends); i++)
            if (is_watched(json_at(vertices, ends[1 - i])))
                json_put_at(uses, json_integer(json_int_at(uses, ends[i]) + 1), ends[i]);
    }
    struct extent total = {0};
    struct extent each = inherited_by_each(spec);
    struct extent limits = extent_of(json_at(spec, "limits"));
    JSON_EACH_MEMBER (name, vertex, vertices) {
        size_t times = (size_t)json_int_at(uses, name);
        extent_add(&total, each, is_watched(vertex));
        extent_add(&total, limits, times);
        extent_add(&total, extent_of(json_at(vertex, "limits")), times);
    }
    return total;
}

json_t *pod_inputs_by_vertex(const json_t *spec, const json_t *names)
{
    AUTO_JSON json_t *encoded = spec_as_encoded(spec);
    AUTO_JSON json_t *limits = pipeline_limits(encoded);
    AUTO_JSON json_t *vertices = pipeline_vertices(encoded);
    const struct pipeline pipeline = {encoded, limits, vertices};
    json_t *by_vertex = json_object();
    JSON_EACH (name, names) {
        const json_t *vertex = json_at(vertices, json_string_value(name));
        json_t *inputs =
            json_pack("{s:[o*], s:[]}", "vertices", own_inputs(&pipeline, vertex), "edges");
        for (size_t i = 0; i < COUNT(shared); i++)
            json_put_at(inputs, json_incref(json_at(encoded, shared[i])), shared[i]);
        json_put_at(by_vertex, inputs, json_string_value(name));
    }
    add_edges(&pipeline, by_vertex, false);
    add_edges(&pipeline, by_vertex, true);
    return by_vertex;
}
