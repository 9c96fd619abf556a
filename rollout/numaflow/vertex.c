#include "rollout/numaflow/vertex.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

#include <stdio.h>
#include <string.h>

#define LAST_EXIT "(last termination: "
#define WORD "%39[A-Za-z]"

static const json_t *pods_condition(const json_t *vertex)
{
    return k8s_is_observed(vertex) ? k8s_condition(vertex, "PodsHealthy") : NULL;
}

/* Numaflow's own pause asks the same cache of pods the same question. */
bool vertex_has_stopped(const json_t *vertex)
{
    const json_t *spec = json_at(vertex, "spec");
    const json_t *pods = pods_condition(vertex);
    return (pipeline_wants_pause(spec) || scale_is_zero(spec)) &&
           streq(json_str_at(pods, "status"), "True") &&
           streq(json_str_at(pods, "reason"), "NoPodsFound");
}

bool vertex_has_only_new_pods(const json_t *vertex)
{
    return k8s_is_observed(vertex) && streq(json_str_at(vertex, "status", "currentHash"),
                                            json_str_at(vertex, "status", "updateHash"));
}

static struct vertex_trouble failing(const json_t *pods, bool has_ready_pod)
{
    char reason[40] = "";
    char last_exit[40] = "";
    const char *last = strstr(str_or(json_str_at(pods, "message"), ""), LAST_EXIT);
    (void)sscanf(str_or(json_str_at(pods, "reason"), ""), "Pod" WORD, reason);
    (void)sscanf(str_or(last, ""), LAST_EXIT WORD, last_exit);

    bool may_be_over = str_in(reason, "", "Error", "RecentRestart");
    bool crash = may_be_over || streq(reason, "CrashLoopBackOff");
    struct vertex_trouble trouble = {.lasts = !has_ready_pod && !may_be_over};
    snprintf(trouble.text, sizeof trouble.text, VERTEX_PODS_FAIL "%s (%s%s%s)",
             crash ? "crash" : "cannot start", str_or(reason, "no reason given"),
             last_exit[0] ? " after " : "", last_exit);
    return trouble;
}

struct vertex_trouble vertex_trouble(const json_t *vertex)
{
    const json_t *spec = json_at(vertex, "spec");
    const json_t *pods = pods_condition(vertex);
    bool has_ready_pod = json_int_at(vertex, "status", "readyReplicas") > 0;
    if (streq(json_str_at(pods, "status"), "False"))
        return failing(pods, has_ready_pod);
    if (scale_is_zero(spec))
        return (struct vertex_trouble){"which is scaled to zero"};
    if (pods && !has_ready_pod && !pipeline_wants_pause(spec))
        return (struct vertex_trouble){VERTEX_IS_STARTING};
    return (struct vertex_trouble){""};
}
