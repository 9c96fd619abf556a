/* A rollout's status and its Events tell the truth. */
#include "tests/model/facts/families.h"
#include "tests/model/platform.h"
#include "tests/model/rules/rules.h"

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

static void judge_drift(struct world *world, const struct family *family)
{
    const json_t *drifted = k8s_condition(family->rollout, CONDITION_DRIFTED);
    const char *path = spec_ignorable(family_spec(family)).path;
    world_require(world, !strstr(str_or(json_str_at(drifted, "message"), ""), path),
                  "%s reports drift of %s, which is to be ignored", family->name.text, path);
}

/* As kstatus reads it. */
static void judge_readiness(struct world *world, const json_t *rollout)
{
    const json_t *status = json_at(rollout, "status");
    if (!json_at(status, "phase"))
        return;
    bool is_ready = k8s_condition_is_true(rollout, "Ready");
    world_require(world,
                  is_ready + k8s_condition_is_true(rollout, "Reconciling") +
                              k8s_condition_is_true(rollout, "Stalled") ==
                          1 &&
                      json_equal(json_at(k8s_condition(rollout, "Ready"), "observedGeneration"),
                                 json_at(status, "observedGeneration")),
                  "%s is not just one of Ready, Reconciling and Stalled", k8s_name(rollout));
    world_require(world,
                  !is_ready || (streq(json_str_at(status, "child", "hash"),
                                      json_str_at(status, "specHash")) &&
                                !json_at(status, "substitute") && !json_at(status, "upgrade")),
                  "%s is Ready, and does not run what it declares", k8s_name(rollout));
}

void judge_status(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    world_require(world, json_equal(deed->old_spec, deed->new_spec),
                  "the spec of rollout %s was changed", family->name.text);
    if (family->kind->pauses)
        judge_health(world, family->kind, deed->after);
    if (family->kind != INSTALLATION &&
        !json_equal(json_at(deed->before, "status"), json_at(deed->after, "status")))
        judge_readiness(world, deed->after);
    if (json_at(deed->new_spec, "heal", "ignore"))
        judge_drift(world, family);
    const char *message = str_or(json_str_at(deed->after, "status", "message"), "");
    world_require(world, !strstr(message, "\\x"), "the message of %s has an escape in it",
                  family->name.text);
    const json_t *status = json_at(deed->after, "status");
    world_require(world,
                  !json_at(status, "upgrade", "step") || json_at(status, "waiting") ||
                      streq(json_str_at(status, "phase"), "Failed"),
                  "%s is in the step %s, and does not say what it waits for", family->name.text,
                  json_str_at(status, "upgrade", "step"));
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

void judge_event(struct world *world, const json_t *rollout, const char *reason,
                 const char *message)
{
    world_require(world, !streq(reason, "PauseNudged") || !names_drained_pipeline(world, message),
                  "%s warns of a pause that has drained", k8s_name(rollout));
    world_require(world, !streq(reason, "WriteRefused"),
                  "%s tells of a refusal, and there was none", k8s_name(rollout));
    /* The story restarts Trimtab with every typo, so it has no good settings to go by. */
    bool starts = str_in(reason, "UpgradeStarted", "TrialStarted") && !k8s_deleted_at(rollout) &&
                  !json_at(rollout, "status", "upgrade");
    world_require(world, !starts || !platform_has_typo(world),
                  "%s began a change on settings that cannot be read", k8s_name(rollout));
}
