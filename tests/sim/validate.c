/* A few of Numaflow's rules about the graph: enough to get a spec refused. */
#include "core/text.h"
#include "tests/sim/pipeline.h"

static json_t *entry_problem(const json_t *entries, const json_t *entry)
{
    const char *name = json_str_at(entry, "name");
    if (!k8s_is_dns_label(name))
        return json_message("\"%s\" is no valid name for a vertex", str_or(name, ""));
    if (json_find(entries, "name", name) != entry)
        return json_message("two vertices are named \"%s\"", name);
    if (!!json_at(entry, "source") + !!json_at(entry, "udf") + !!json_at(entry, "sink") != 1)
        return json_message("vertex \"%s\" must be one of source, udf and sink", name);
    return NULL;
}

static json_t *end_problem(const json_t *entries, const json_t *edge, const char *end,
                           enum flow_role forbidden)
{
    const char *name = str_or(json_str_at(edge, end), "");
    const json_t *entry = json_find(entries, "name", name);
    if (!entry)
        return json_message("an edge leads %s \"%s\", which is no vertex", end, name);
    if (sim_vertex_role(entry) == forbidden)
        return json_message("no edge may lead %s vertex \"%s\"", end, name);
    return NULL;
}

static bool has_role(const json_t *entries, enum flow_role role)
{
    JSON_EACH (entry, entries)
        if (sim_vertex_role(entry) == role)
            return true;
    return false;
}

json_t *sim_pipeline_problem(const json_t *pipeline)
{
    const json_t *entries = json_at(pipeline, "spec", "vertices");
    const json_t *edges = json_at(pipeline, "spec", "edges");
    if (!has_role(entries, FLOW_SOURCE))
        return json_message("the pipeline has no source");
    if (!has_role(entries, FLOW_SINK))
        return json_message("the pipeline has no sink");
    if (json_array_size(edges) == 0)
        return json_message("the pipeline has no edges");
    JSON_EACH (entry, entries) {
        json_t *problem = entry_problem(entries, entry);
        if (problem)
            return problem;
    }
    JSON_EACH (edge, edges) {
        json_t *problem = end_problem(entries, edge, "from", FLOW_SINK);
        if (!problem)
            problem = end_problem(entries, edge, "to", FLOW_SOURCE);
        if (problem)
            return problem;
    }
    return NULL;
}
