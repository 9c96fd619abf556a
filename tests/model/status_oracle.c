#include "tests/model/status_oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/kind.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/model/specs.h"

#include <string.h>

static bool has_pending_pods(const json_t *workload)
{
    return json_int_or(json_at(workload, "scale", "max"), 1) > 0 &&
           str_in("pending", str_or(json_str_at(workload, "udf", "container", "image"), ""),
                  str_or(json_str_at(workload, "sink", "udsink", "container", "image"), ""));
}

static void judge_health(struct world *world, const struct rollout_kind *kind,
                         const json_t *rollout)
{
    const json_t *record = json_at(rollout, "status", "child");
    const json_t *child = api_get(world->api, kind->child, json_str_at(record, "name"));
    const json_t *spec = json_at(child, "spec");
    /* Otherwise it speaks of an earlier spec, from a stale view; or a halted round has left it. */
    if (json_int_at(record, "generation") != k8s_generation(child) || spec_is_paused(spec) ||
        !streq(json_str_at(rollout, "status", "phase"), "Deployed") ||
        !k8s_condition_is_true(rollout, CONDITION_HEALTHY))
        return;
    bool pending = has_pending_pods(spec);
    JSON_EACH (vertex, json_at(spec, "vertices"))
        pending |= has_pending_pods(vertex);
    world_require(world, !pending, "%s is healthy with no ready pod", k8s_name(rollout));
}

void status_oracle_judge(struct world *world, const struct api_change *change)
{
    if (!streq(change->writer, FIELD_MANAGER) || !str_ends(change->plural, "rollouts"))
        return;
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        if (kind->pauses && streq(change->plural, kind->resource.plural))
            judge_health(world, kind, change->after);
    const char *message = str_or(json_str_at(change->after, "status", "message"), "");
    world_require(world, !strstr(message, "\\x"), "the message of %s has an escape in it",
                  k8s_name(change->after));
}

/* Whether the Pipeline that the message names stands drained, whatever its phase. */
static bool names_drained_pipeline(const struct world *world, const char *message)
{
    JSON_EACH_MEMBER (name, pipeline, api_all(world->api, &numaflow_pipelines))
        if (strstr(message, name) && streq(numaflow_phase(pipeline), "Failed") &&
            json_true_at(pipeline, "status", "drainedOnPause"))
            return true;
    return false;
}

void status_oracle_judge_event(struct world *world, const json_t *rollout, const char *reason,
                               const char *message)
{
    world_require(world, !streq(reason, "PauseNudged") || !names_drained_pipeline(world, message),
                  "%s warns of a pause that has drained", k8s_name(rollout));
    /* The story restarts Trimtab with every typo, so it has no good settings to go by. */
    bool starts = str_in(reason, "UpgradeStarted", "TrialStarted") && !k8s_deleted_at(rollout) &&
                  !json_at(rollout, "status", "upgrade");
    world_require(world, !starts || !platform_has_typo(world),
                  "%s began a change on settings that cannot be read", k8s_name(rollout));
}

void status_oracle_check_backlog(struct world *world, const json_t *rollout)
{
    const json_t *backlog = json_at(rollout, "status", "backlog");
    JSON_EACH_MEMBER (name, pipeline, api_all(world->api, &numaflow_pipelines)) {
        bool stands_still = (streq(numaflow_phase(pipeline), "Paused") &&
                             !json_true_at(pipeline, "status", "drainedOnPause")) ||
                            streq(k8s_label(pipeline, LABEL_RESULT), "failed");
        if (!k8s_is_controlled_by(pipeline, rollout) || k8s_deleted_at(pipeline) || !stands_still ||
            numaflow_totals(world, name).buffered == 0)
            continue;
        world_count(world, "backlog named");
        world_require(world, json_at(backlog, "pipelines", name) && json_at(backlog, "expiresAt"),
                      "%s holds messages, and status does not say until when", name);
    }
}
