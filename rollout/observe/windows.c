#include "rollout/observe/windows.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/drain.h"
#include "rollout/upgrade/steps.h"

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

bool windows_outlast_restart(const json_t *pipeline)
{
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices)
        if (json_at(storage_of(vertex), "no_store"))
            return false;
    return true;
}

const char *windows_lost_by_change(const struct planner *p)
{
    const char *named = p->change.loses_windows;
    const json_t *vertex = json_find(json_at(p->child, "spec", "vertices"), "name", named);
    if (!named)
        return NULL;
    /* The change names only the first, and may cost another its windows too. */
    return has_windows(p->child, vertex) ? named : windows_open_in(p->child);
}

bool windows_stand_against_pause(const struct planner *p)
{
    return (p->pause.user || p->pause.only_stops_for) && windows_lost_by_pause(p->child);
}

const char *windows_describe_loss(struct planner *p, const json_t *pipeline, const char *reduce)
{
    return planner_text(p, "Pipeline %s would lose the open windows of reduce vertex %s",
                        k8s_name(pipeline), reduce);
}

void windows_record_loss(struct planner *p, const char *deed, const char *reduce)
{
    upgrade_record_loss(
        p,
        planner_text(p, "%s/%lld/windows", k8s_uid(p->child), (long long)k8s_generation(p->child)),
        planner_text(p, "%s Pipeline %s, as agreed. The open windows of reduce vertex %s are lost",
                     deed, k8s_name(p->child), reduce));
}
