#include "tests/model/facts/messages.h"

#include "tests/model/numaflow.h"

static struct name buffer_of(const struct child *pipeline, const json_t *vertex)
{
    struct name buffer;
    snprintf(buffer.text, sizeof buffer.text, NAMESPACE "-%.63s-%s-0", pipeline->name.text,
             json_str_at(vertex, "name"));
    return buffer;
}

int64_t messages_forfeited(struct world *world, const struct child *pipeline)
{
    const struct flow *flow =
        ledger_flow(sim_ledger(world->numaflow->sim), NAMESPACE, pipeline->name.text, world->now);
    if (pipeline->is_forfeit || pipeline->is_muddled)
        return flow_totals(flow).buffered;
    int64_t count = 0;
    JSON_EACH_MEMBER (buffer, member, pipeline->forfeit) {
        AUTO_JSON json_t *names = json_pack("[s]", buffer);
        count += MAX(flow_backlog(flow, pipeline->isb.text, names), 0);
    }
    return count;
}

static bool is_untouched(const json_t *old, const json_t *new, const json_t *vertex)
{
    const char *name = json_str_at(vertex, "name");
    const json_t *after = json_find(json_at(new, "vertices"), "name", name);
    return after && json_same(json_at(vertex, "udf"), json_at(after, "udf")) &&
           json_same(json_find(json_at(old, "edges"), "from", name),
                     json_find(json_at(new, "edges"), "from", name));
}

/* What stands behind the last vertex that a change touches. The vertices are in a row. */
static int64_t messages_out_of_reach(struct world *world, const struct child *pipeline,
                                     const json_t *old, const json_t *new)
{
    const json_t *vertices = json_at(old, "vertices");
    AUTO_JSON json_t *names = json_array();
    if (!new || spec_reduce(old) || !specs_run_same_code(old, pipeline->deployed) ||
        !json_same(json_at(old, "interStepBuffer"), json_at(new, "interStepBuffer")))
        return 0;
    for (size_t i = json_array_size(vertices); i-- > 1;) {
        const json_t *vertex = json_array_get(vertices, i);
        struct name buffer = buffer_of(pipeline, vertex);
        if (!is_untouched(old, new, vertex))
            break;
        if (!json_at(pipeline->forfeit, buffer.text))
            json_array_append_new(names, json_string(buffer.text));
    }
    const struct flow *flow =
        ledger_flow(sim_ledger(world->numaflow->sim), NAMESPACE, pipeline->name.text, world->now);
    return MAX(flow_backlog(flow, pipeline->isb.text, names), 0);
}

bool pipeline_is_drained(struct world *world, const struct child *pipeline, const json_t *spec,
                         const json_t *new_spec)
{
    const char *name = pipeline->name.text;
    return spec_is_halted(spec) && !numaflow_is_ingesting(world, name) &&
           numaflow_totals(world, name).buffered <=
               messages_forfeited(world, pipeline) +
                   messages_out_of_reach(world, pipeline, spec, new_spec);
}

/* One that a hand edit has taken out of the spec is lost already, if Numaflow gets that far. */
static const json_t *running_reduce(const struct child *pipeline, const json_t *spec)
{
    return pipeline->has_ingested && spec_reduce(spec) ? spec_reduce(pipeline->deployed) : NULL;
}

static bool is_on_claim(const json_t *reduce)
{
    return json_at(reduce, "udf", "groupBy", "storage", "persistentVolumeClaim") != NULL;
}

bool pipeline_has_windows_in_pods(const struct child *pipeline, const json_t *spec)
{
    const json_t *reduce = running_reduce(pipeline, spec);
    return reduce && !is_on_claim(reduce) && !spec_is_paused(spec);
}

bool pipeline_seems_to_have_windows_in_pods(const struct child *pipeline, const json_t *spec)
{
    return pipeline_has_windows_in_pods(pipeline, spec) ||
           (spec_reduce(spec) && !is_on_claim(spec_reduce(spec)) &&
            (spec_is_invalid(spec) || !spec_reduce(pipeline->deployed)));
}

bool pipeline_has_windows(const struct child *pipeline, const json_t *spec)
{
    return is_on_claim(running_reduce(pipeline, spec)) ||
           pipeline_has_windows_in_pods(pipeline, spec);
}

bool numaflow_only_pretends(const struct world *world, const json_t *spec)
{
    return world->numaflow->options.faults.born_paused && spec_is_paused(spec);
}

static void forfeit_removed(struct child *pipeline, const json_t *old, const json_t *new)
{
    JSON_EACH (vertex, json_at(old, "vertices"))
        if (!json_find(json_at(new, "vertices"), "name", json_str_at(vertex, "name")))
            json_put_at(pipeline->forfeit, json_true(), buffer_of(pipeline, vertex).text);
}

void messages_forfeit(const struct world *world, const struct deed *deed)
{
    deed->child->is_forfeit |= deed->deletes;
    forfeit_removed(deed->child, deed->old_spec, deed->new_spec);
    forfeit_removed(deed->child, deed->child->deployed, deed->new_spec);
    /* What was to be deleted then flows on, and cannot be told from the rest. */
    deed->child->is_muddled |= deed->by_hand && numaflow_only_pretends(world, deed->new_spec) &&
                               json_object_size(deed->child->forfeit) > 0;
}

/* Numaflow cleans up by the last spec, though it may have refused that. */
void messages_inherit(struct world *world, struct child *pipeline, const struct child *namesake)
{
    pipeline->lost = namesake->lost;
    pipeline->leftovers = messages_forfeited(world, namesake);
    JSON_EACH_MEMBER (buffer, member, pipeline->leftovers > 0 ? namesake->forfeit : NULL)
        json_put_at(pipeline->forfeit, json_true(), buffer);
}

static bool has_unfinished_job(const struct world *world, const struct child *pipeline)
{
    JSON_EACH_MEMBER (name, job, api_all(world->api, &k8s_jobs))
        if (streq(k8s_label(job, NUMAFLOW_PIPELINE_NAME), pipeline->name.text) &&
            !json_at(job, "status", "succeeded"))
            return true;
    return false;
}

void messages_reclaim(const struct world *world, const struct deed *deed)
{
    struct child *pipeline = deed->child;
    if (json_object_size(pipeline->forfeit) == 0 || !k8s_is_observed(deed->after) ||
        !k8s_condition_is_true(deed->after, "Deployed") || has_unfinished_job(world, pipeline))
        return;
    JSON_EACH (vertex, json_at(deed->new_spec, "vertices"))
        json_object_del(pipeline->forfeit, buffer_of(pipeline, vertex).text);
    pipeline->is_muddled &= numaflow_only_pretends(world, deed->new_spec);
}
