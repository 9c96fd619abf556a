#include "rollout/plan/pods.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/round/follow.h"

enum {
    LISTED_FAULTS = 10
};

/* `object` is a Vertex or a MonoVertex. */
static void check(json_t *faults, const char *what, const json_t *object)
{
    const json_t *status = json_at(object, "status");
    long long ready = json_int_at(status, "readyReplicas");
    long long desired = json_int_at(status, "desiredReplicas");
    if (json_array_size(faults) >= LISTED_FAULTS)
        return;
    if (!k8s_is_observed(object))
        json_array_append_new(faults, json_message("Numaflow has not yet built %s", what));
    else if (ready < desired)
        json_array_append_new(faults,
                              json_message("%s has %lld of %lld pods ready", what, ready, desired));
    else if (desired > 0 &&
             !streq(json_str_at(status, "currentHash"), json_str_at(status, "updateHash")))
        json_array_append_new(faults, json_message("%s still has old pods", what));
}

bool pods_find_faults(struct planner *p, const json_t *child, msec_t poll, json_t *faults)
{
    if (!p->kind->uses_isb) {
        check(faults, "it", child);
        return true;
    }
    struct sighting seen = follow_vertices(p, k8s_name(child), poll);
    if (seen.refusal)
        planner_report_refusal(p, "list Vertices", seen.refusal);
    const json_t *vertices = json_at(child, "spec", "vertices");
    long long built = 0;
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        const json_t *live = json_at(seen.objects, planner_text(p, "%s-%s", k8s_name(child), name));
        built += live != NULL;
        if (live)
            check(faults, planner_text(p, "vertex %s", name), live);
    }
    long long promised =
        json_int_or(json_at(child, "status", "vertexCount"), (int64_t)json_array_size(vertices));
    if (built < promised)
        json_array_append_new(
            faults, json_message("Numaflow has built %lld of its %lld vertices", built, promised));
    return seen.objects != NULL;
}
