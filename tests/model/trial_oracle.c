#include "tests/model/trial_oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cluster/stores.h"
#include "rollout/numaflow/api.h"
#include "rollout/trial/analysis.h"
#include "tests/model/specs.h"
#include "tests/model/trimtab.h"
#include "tests/model/users.h"

static const json_t *report_of(const struct rollout_kind *kind, const json_t *rollout)
{
    return json_at(rollout, "status", "progressiveStatus", kind->trial.upgrading);
}

static bool has_result(const json_t *report, const char *result)
{
    return streq(json_str_at(report, "assessmentResult"), result);
}

/* What a spec runs, whatever its scale, its rate, its lifecycle and its ISB. */
static json_t *code_of(const json_t *spec)
{
    json_t *code = json_deep_copy(json_at(spec, "vertices") ? json_at(spec, "vertices") : spec);
    JSON_EACH (vertex, code) {
        json_remove_at(vertex, "scale");
        json_remove_at(vertex, "updateStrategy");
        json_remove_at(vertex, "priority");
        json_remove_at(vertex, "source");
    }
    json_object_del(code, "scale");
    json_object_del(code, "priority");
    json_object_del(code, "source");
    json_object_del(code, "lifecycle");
    json_object_del(code, "replicas");
    return code;
}

static void judge_promotion(struct world *world, json_t *notes, const struct rollout_kind *kind,
                            const json_t *before, const json_t *after)
{
    const char *name = json_str_at(report_of(kind, after), "name");
    const char *forced = json_str_at(report_of(kind, after), "forcedSuccessReason");
    const json_t *spec = json_at(api_get(world->api, kind->child, name), "spec");
    const json_t *old =
        api_get(world->api, kind->child, json_str_at(before, "status", "child", "name"));
    AUTO_JSON json_t *old_code = code_of(json_at(old, "spec"));
    AUTO_JSON json_t *new_code = code_of(spec);
    bool by_user = forced && !streq(forced, "no_data_ingestion");
    world_require(world, !by_user || world->users->has_forced, "%s was forced by nobody", name);
    world_require(world, by_user || !has_result(report_of(kind, before), "Failure"),
                  "%s failed, and was promoted without force", name);
    world_require(world,
                  by_user || !forced || json_true_at(notes, "meddled") ||
                      json_equal(new_code, old_code),
                  "a pause promoted %s, whose code was never assessed", name);
    world_require(world, forced || json_true_at(notes, "meddled") || !spec_is_unhealthy(spec),
                  "%s passed though it cannot be healthy", name);
    const char *run = json_str_at(report_of(kind, after), "analysis", "analysisRunName");
    const json_t *analysis = run ? api_get(world->api, &argo_analysis_runs, run) : NULL;
    world_require(
        world, forced || !analysis || streq(json_str_at(analysis, "status", "phase"), "Successful"),
        "%s passed though its analysis did not", name);
}

/* All that may call for another trial. */
static json_t *subject_of(const struct rollout_kind *kind, const json_t *rollout)
{
    const json_t *spec = rollout_spec(kind, rollout);
    return json_pack("[o, O?, O?, O?]", code_of(spec), json_at(spec, "interStepBufferServiceName"),
                     json_at(rollout, "spec", "riders"),
                     json_at(rollout, "spec", "strategy", "upgradeStrategy"));
}

static void judge_new_trial(struct world *world, const json_t *notes,
                            const struct rollout_kind *kind, const json_t *before,
                            const json_t *after)
{
    const json_t *was = report_of(kind, before);
    const json_t *is = report_of(kind, after);
    world_require(world, !spec_reduce(rollout_spec(kind, after)), "%s is to run a reduce twice",
                  k8s_name(after));
    world_require(world,
                  !kind->pauses || !has_result(was, "Failure") || json_true_at(notes, "meddled") ||
                      json_true_at(notes, "isNew") ||
                      !streq(json_str_at(was, "interStepBufferServiceName"),
                             json_str_at(is, "interStepBufferServiceName")),
                  "the failed code of %s is tried again unasked", k8s_name(after));
}

static void judge_rollout(struct world *world, json_t *notes, const struct rollout_kind *kind,
                          const json_t *before, const json_t *after)
{
    const json_t *was = report_of(kind, before);
    const json_t *is = report_of(kind, after);
    const json_t *spec = rollout_spec(kind, after);
    AUTO_JSON json_t *subject = subject_of(kind, after);
    if (!before)
        json_object_clear(notes);
    world_time_state(world, notes, "stoppedAt", spec_is_stopped(spec) && !spec_is_invalid(spec));
    world_time_state(world, notes, "runsAt", !spec_is_stopped(spec) && !spec_is_paused(spec));
    if (!json_equal(subject, json_at(notes, "subject")) ||
        !streq(json_str_at(before, "status", "child", "uid"),
               json_str_at(after, "status", "child", "uid")))
        json_put_at(notes, json_true(), "isNew");
    json_put_at(notes, json_incref(subject), "subject");
    if (!streq(json_str_at(was, "name"), json_str_at(is, "name"))) {
        judge_new_trial(world, notes, kind, before, after);
        json_remove_at(notes, "isNew");
    } else if (has_result(is, "Success") && !has_result(was, "Success")) {
        judge_promotion(world, notes, kind, before, after);
    } else if (has_result(is, "Failure") && !has_result(was, "Failure")) {
        world_require(world, !spec_is_paused(spec) || spec_is_invalid(spec),
                      "the trial of %s failed while it was paused", k8s_name(after));
    }
}

static void judge_child(struct world *world, json_t *notes, const struct rollout_kind *kind,
                        const struct api_change *change)
{
    const json_t *rollout =
        api_get(world->api, &kind->resource, users_parent(k8s_name(change->after)).text);
    const json_t *old = json_at(change->before, "spec");
    const json_t *new = json_at(change->after, "spec");
    if (streq(change->writer, HAND))
        json_put_at(notes, json_true(), "meddled");
    if (!streq(change->writer, FIELD_MANAGER) || !rollout)
        return;
    bool starts = (!old || spec_is_stopped(old)) && !spec_is_stopped(new);
    world_require(world, !starts || !world_has_held_for(world, notes, "stoppedAt", REACTION_TIME),
                  "the user's stop of %s was overridden", k8s_name(change->after));
    bool stops = old && !spec_is_stopped(old) && spec_is_stopped(new) &&
                 streq(k8s_name(change->after), json_str_at(rollout, "status", "child", "name"));
    world_require(world,
                  !stops || !world_has_held_for(world, notes, "runsAt", REACTION_TIME) ||
                      spec_is_invalid(rollout_spec(kind, rollout)) ||
                      json_true_at(notes, "meddled"),
                  "the promoted %s was left no pod", k8s_name(change->after));
}

void trial_oracle_judge(struct world *world, json_t *notes, const struct api_change *change)
{
    const char *name = k8s_name(change->after);
    for (const struct rollout_kind *kind = rollout_kinds; name && kind < rollout_kinds + KIND_COUNT;
         kind++) {
        if (!kind->trial.upgrading)
            continue;
        if (streq(change->plural, kind->resource.plural))
            judge_rollout(world, world_notes_on(notes, name), kind, change->before, change->after);
        else if (streq(change->plural, kind->child->plural))
            judge_child(world, world_notes_on(notes, users_parent(name).text), kind, change);
    }
}
