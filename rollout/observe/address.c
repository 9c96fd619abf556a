#include "rollout/observe/address.h"

#include "rollout/numaflow/http.h"
#include "rollout/numaflow/pipeline.h"

const char *address_service(struct round *r, const char *workload)
{
    return str_empty(workload) ? r->rollout->name
                               : round_text(r, "%s-%s", r->rollout->name, workload);
}

/* Neither name can have a dot, so no two pairs give the same value. */
static const char *label_of(struct round *r, const json_t *vertex)
{
    return round_text(r, "%s.%s", r->rollout->name, str_or(json_str_at(vertex, "name"), ""));
}

bool address_is_labelled(struct round *r, const json_t *workload)
{
    return streq(k8s_label(workload, LABEL_SERVICE), label_of(r, workload));
}

void address_label(struct round *r, const json_t *vertex, json_t *patch)
{
    k8s_set_label(patch, LABEL_SERVICE, label_of(r, vertex));
}

const json_t *address_label_all(struct round *r, const json_t *spec)
{
    json_t *copy = NULL;
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices) {
        if (!http_has_service(vertex) || address_is_labelled(r, vertex))
            continue;
        copy = copy ? copy : round_keep(r, json_deep_copy(spec));
        address_label(r, vertex, json_array_get(json_at(copy, "vertices"), vertex_index));
    }
    return copy;
}

const char *address_kept_name(const struct round *r)
{
    return http_is_source_of(r->rollout->spec) ? r->stored->promoted.record.name : NULL;
}

const char *address_trial_obstacle(struct round *r, const struct child *child)
{
    if (http_is_source_of(r->rollout->spec) && http_is_source_of(child_spec(child)))
        return "the path of its HTTP source has its name in it";
    AUTO_JSON json_t *live = NULL;
    const json_t *vertices = json_at(r->rollout->spec, "vertices");
    JSON_EACH (vertex, vertices) {
        if (!http_has_service(vertex))
            continue;
        live = live ? live : pipeline_vertices(child_spec(child));
        const char *name = str_or(json_str_at(vertex, "name"), "");
        AUTO_JSON json_t *before = http_service_ports(json_at(live, name));
        AUTO_JSON json_t *after = http_service_ports(vertex);
        if (http_has_service(json_at(live, name)) && !json_equal(before, after))
            return round_text(r, "one Service cannot have both the old and the new ports of %s",
                              name);
        if (child->change.verdict == VERDICT_DRIFT && http_has_service(json_at(live, name)) &&
            !address_is_labelled(r, json_at(live, name)))
            return round_text(r, "the pods of %s lack the label by which two children share it",
                              name);
    }
    return NULL;
}
