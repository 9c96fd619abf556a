#include "rollout/numaflow/change/reach.h"

#include "core/text.h"
#include "heal/path.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

#include <string.h>

/* What an edge does is done by the vertex that it leaves, though `onFull` is about the buffer that
 * it enters. Returns false for any other path than that of one vertex or one edge. */
static bool add_vertex_of(json_t *reached, const json_t *path)
{
    const char *list = json_string_value(json_array_get(path, 0));
    const char *name = path_step_name(json_array_get(path, 1));
    if (!name || !str_in(list, "vertices", "edges"))
        return false;
    const char *arrow = streq(list, "edges") ? strstr(name, "->") : NULL;
    json_object_setn(reached, name, arrow ? (size_t)(arrow - name) : strlen(name), json_true());
    if (arrow && streq(json_string_value(json_array_get(path, 2)), "onFull"))
        json_object_set(reached, arrow + strlen("->"), json_true());
    return true;
}

static bool add_findings(json_t *reached, const json_t *findings, enum change_class least)
{
    JSON_EACH (finding, findings)
        if (change_class_of(finding) >= least && !add_vertex_of(reached, json_at(finding, "path")))
            return false;
    return true;
}

/* Watermarks tie a reduce to all that comes before it, and a pause stops every ordered vertex. */
json_t *change_reach(const struct assessment *assessment, const json_t *before,
                     enum change_class least)
{
    AUTO_JSON json_t *reached = json_object();
    if (assessment->class == CHANGE_REPLACE || pipeline_reduce_vertex(before) ||
        scale_has_fixed_vertex(before) || !add_findings(reached, assessment->hazards, least) ||
        !add_findings(reached, assessment->differences, least))
        return NULL;
    json_t *names = json_array();
    JSON_EACH_MEMBER (name, member, reached)
        json_array_append_new(names, json_string(name));
    return names;
}
