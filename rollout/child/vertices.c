#include "rollout/child/vertices.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/count.h"
#include "rollout/observe/proof.h"
#include "rollout/round/follow.h"

/* A new pod comes too late for a drain that is over sooner. */
#define POD_START (10 * SECOND)
#define QUICKEST_POLL ((msec_t)100)

enum {
    DEFAULT_BATCH = 500
};

/* Takes the reference to `spec`. The autoscaler writes these too, so no version is named. */
static struct step *patch_spec(struct round *r, const json_t *vertex, json_t *spec)
{
    struct step *step =
        round_write(r, K8S_PATCH, &numaflow_vertices, k8s_name(vertex),
                    json_pack("{s:{s:s*}, s:o}", "metadata", "uid", k8s_uid(vertex), "spec", spec));
    if (step)
        step->takes_stale = true;
    return step;
}

static struct step *set_replicas(struct round *r, const json_t *vertex, int64_t replicas)
{
    return patch_spec(r, vertex, json_pack("{s:I}", "replicas", (json_int_t)replicas));
}

static int64_t replicas_of(const json_t *vertex)
{
    return json_int_or(json_at(vertex, "spec", "replicas"), 1); /* the default */
}

static const char *name_in_pipeline(const json_t *vertex)
{
    return str_or(json_str_at(vertex, "spec", "name"), "");
}

/* NULL while they are unknown. */
static const json_t *list(struct round *r, const struct child *child)
{
    const char *selector = follow_vertex_labels(r, child->name);
    const struct answer *answer =
        round_ask(r, (struct k8s_request){K8S_LIST, &numaflow_vertices, .selector = selector},
                  round_keep(r, json_object()));
    return answer ? round_keep(r, json_pack("{s:O*}", "items", json_at(answer->object, "items")))
                  : NULL;
}

bool vertices_reset(struct round *r, const struct child *child, bool fast)
{
    if (fast && !scale_has_manual_vertex(child_spec(child)))
        return true;
    const json_t *listed = list(r, child);
    JSON_EACH (vertex, json_at(listed, "items")) {
        int64_t replicas = replicas_of(vertex);
        bool is_stranded = replicas == 0 && scale_is_manual(json_at(vertex, "spec"));
        if (fast ? is_stranded : replicas != 1)
            patch_spec(r, vertex, json_pack("{s:n}", "replicas"));
    }
    return listed != NULL;
}

bool vertices_land(struct round *r, const struct child *child, const json_t *lifted)
{
    const json_t *history = r->status->progressive.pod_counts;
    AUTO_JSON json_t *pinned = pipeline_vertices(child_spec(child));
    AUTO_JSON json_t *declared = pipeline_vertices(lifted);
    const json_t *listed = list(r, child);
    bool raises = false;
    JSON_EACH (vertex, json_at(listed, "items")) {
        const char *name = name_in_pipeline(vertex);
        const json_t *workload = json_at(declared, name);
        int64_t pods = MIN(MAX(json_int_at(history, name), 1), scale_most_pods(workload));
        if (!json_same(json_at(pinned, name, "scale"), json_at(workload, "scale")) &&
            replicas_of(vertex) < pods)
            raises |= set_replicas(r, vertex, pods) != NULL;
    }
    return listed && !raises;
}

bool vertices_are_observed(struct round *r, const struct child *child)
{
    const char *selector = follow_vertex_labels(r, child->name);
    const struct answer *answer =
        round_probe(r, (struct k8s_request){K8S_LIST, &numaflow_vertices, .selector = selector},
                    k8s_version(child->object));
    JSON_EACH (vertex, answer ? json_at(answer->object, "items") : NULL) {
        if (!k8s_is_observed(vertex)) {
            round_wake_at(r, r->now + MAX((r->now - child->record->changed_at) / 4, QUICKEST_POLL));
            return false;
        }
    }
    return answer != NULL;
}

/* A pod takes a batch at a time, so more pods than batches do no good. Numaflow's own default for
 * the maximum is nobody's choice, and allows only the one pod without which nothing drains. */
static int64_t pods_to_drain(const struct count_record *count, const json_t *vertex, bool is_slow)
{
    const json_t *spec = json_at(vertex, "spec");
    int64_t held = json_int_at(count->by_vertex, name_in_pipeline(vertex));
    int64_t batch = MAX(json_int_or(json_at(spec, "limits", "readBatchSize"), DEFAULT_BATCH), 1);
    if (held <= 0 || scale_is_manual(spec) || vertex_type_of(spec) == VERTEX_REDUCE ||
        pipeline_wants_pause(spec) || streq(k8s_condition_status(vertex, "PodsHealthy"), "False"))
        return 0;
    int64_t most = json_int_or(json_at(spec, "scale", "max"), 1);
    return MIN(is_slow ? (held - 1) / batch + 1 : 1, most);
}

static void hasten(struct round *r, const struct child *child)
{
    const struct count_record *count = &child->record->count;
    msec_t empty_at = count_empty_at(count);
    bool is_slow = count->counted_at > count->peak_at &&
                   (!empty_at || empty_at - count->counted_at > POD_START);
    const json_t *vertices = follow_vertices(r, child->name, 0).objects;
    JSON_EACH_MEMBER (name, vertex, vertices) {
        int64_t pods = pods_to_drain(count, vertex, is_slow);
        int64_t has = MAX(replicas_of(vertex), json_int_at(vertex, "spec", "scale", "min"));
        if (pods > has &&
            (!child->pause.awaited || json_at(child->pause.awaited, name_in_pipeline(vertex))))
            step_announce(set_replicas(r, vertex, pods), NORMAL, "DrainHastened",
                          "Scaled Vertex %s to %lld, to drain sooner", name, (long long)pods);
    }
}

/* Numaflow resumes those that its cache shows paused, which misses any that it has just paused. */
static void wake(struct round *r, const struct child *child)
{
    const json_t *vertices = follow_vertices(r, child->name, 0).objects;
    JSON_EACH_MEMBER (name, vertex, vertices) {
        if (!pipeline_wants_pause(json_at(vertex, "spec")) ||
            !round_confirm(r, r->kind->child, child->name, k8s_version(vertex)))
            continue;
        json_t *patch = json_pack("{s:{s:{s:s}}}", "spec", "lifecycle", "desiredPhase", "Running");
        struct step *step =
            round_write(r, K8S_PATCH, &numaflow_vertices, name, k8s_patch_for(vertex, patch));
        if (step)
            step->takes_stale = true;
    }
}

static bool is_starting(const struct child *child)
{
    return !child_is_paused(child) && !child->pause.user && !child->pause.upgrade &&
           numaflow_has_deployed(child->object) && !pipeline_paused_at(child->object) &&
           streq(numaflow_phase(child->object), "Running") && child->role == ROLE_PROMOTED &&
           child->health.state == HEALTH_PROGRESSING &&
           child->record->ready != child->record->generation;
}

void vertices_keep(struct round *r, struct child *child)
{
    const struct count_record *count = &child->record->count;
    if (!child->object || child->edited || r->rollout->suspended)
        return;
    if (pause_stands(child->object) && streq(numaflow_phase(child->object), "Pausing") &&
        count_is_known(count) && count->counted_at == r->second && count->left > 0)
        hasten(r, child);
    else if (r->stored->pause.ended && is_starting(child))
        wake(r, child);
}
