#include "rollout/observe/windows.h"

#include "rollout/numaflow/pipeline.h"

static const json_t *storage_of(const json_t *vertex)
{
    return json_at(vertex, "udf", "groupBy", "storage");
}

static bool is_on_claim(const json_t *reduce)
{
    return json_at(storage_of(reduce), "persistentVolumeClaim") != NULL;
}

static bool has_windows(const json_t *pipeline, const json_t *vertex)
{
    return vertex_type_of(vertex) == VERTEX_REDUCE &&
           (is_on_claim(vertex) || !pipeline_wants_pause(json_at(pipeline, "spec"))) &&
           pipeline_has_ingested(pipeline);
}

const char *windows_open_in(const json_t *pipeline)
{
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices)
        if (has_windows(pipeline, vertex))
            return json_str_at(vertex, "name");
    return NULL;
}

const char *windows_lost_by_pause(const json_t *pipeline)
{
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices)
        if (has_windows(pipeline, vertex) && !is_on_claim(vertex))
            return json_str_at(vertex, "name");
    return NULL;
}

bool windows_are_in_pods(const json_t *pipeline)
{
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices)
        if (vertex_type_of(vertex) == VERTEX_REDUCE && !is_on_claim(vertex))
            return true;
    return false;
}

bool windows_outlast_restart(const json_t *pipeline)
{
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices)
        if (json_at(storage_of(vertex), "no_store"))
            return false;
    return true;
}

const char *windows_lost_by_change(const struct child *child)
{
    const char *named = child->change.loses_windows;
    const json_t *vertex = json_find(json_at(child->object, "spec", "vertices"), "name", named);
    if (!named)
        return NULL;
    /* The change names only the first, and may cost another its windows too. */
    return has_windows(child->object, vertex) ? named : windows_open_in(child->object);
}

bool windows_stand_against_pause(const struct child *child)
{
    return user_has_paused(child) && windows_lost_by_pause(child->object);
}

const char *windows_describe_loss(struct round *r, const char *pipeline, const char *reduce)
{
    return round_text(r, "Pipeline %s would lose the open windows of reduce vertex %s", pipeline,
                      reduce);
}

void windows_record_loss(struct round *r, const struct child *child, const char *deed,
                         const char *reduce)
{
    round_own_up(
        r,
        round_text(r, "%s/%lld/windows", k8s_uid(child->object),
                   (long long)k8s_generation(child->object)),
        round_text(r, "%s Pipeline %s, as agreed. The open windows of reduce vertex %s are lost",
                   deed, child->name, reduce),
        UNCOUNTED);
}
