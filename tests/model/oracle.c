#include "tests/model/oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cluster/stores.h"
#include "rollout/numaflow/api.h"
#include "tests/model/consents.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/model/source_oracle.h"
#include "tests/model/spec_oracle.h"
#include "tests/model/specs.h"
#include "tests/model/status_oracle.h"
#include "tests/model/trial_oracle.h"
#include "tests/model/trimtab.h"
#include "tests/model/users.h"

struct oracle {
    /* By name: {"tried", "pausedAt", "suspendedAt", "deletedAt"}. */
    json_t *rollouts;
    /* By name: {"deployed": a spec, "ingested", "pausedAt", "meddledAt", "forfeit", "lost", "isb",
     * "stray", "excused"}. */
    json_t *pipelines;
    json_t *trials, *consents, *sources;
    bool isb_forfeit; /* somebody has edited an ISB by hand */
};

struct oracle *oracle_new(void)
{
    struct oracle *oracle = xmalloc(sizeof *oracle);
    *oracle =
        (struct oracle){json_object(), json_object(), json_object(), json_object(), json_object()};
    return oracle;
}

void oracle_free(struct oracle *oracle)
{
    json_decref(oracle->rollouts);
    json_decref(oracle->pipelines);
    json_decref(oracle->trials);
    json_decref(oracle->consents);
    json_decref(oracle->sources);
    free(oracle);
}

static const char *policy_of(const json_t *rollout)
{
    return json_str_at(rollout, "spec", "strategy", "ppnd", "onUndrained");
}

static void note_rollout(struct world *world, const json_t *rollout)
{
    json_t *notes = world_notes_on(world->oracle->rollouts, k8s_name(rollout));
    if (json_at(rollout, "spec", "strategy", "upgradeStrategy"))
        json_put_at(notes, json_true(), "tried");
    world_time_state(world, notes, "pausedAt",
                     spec_is_paused(json_at(rollout, "spec", "pipeline", "spec")));
    world_time_state(world, notes, "deletedAt", k8s_deleted_at(rollout));
    world_time_state(world, notes, "suspendedAt",
                     k8s_annotation(rollout, ANNOTATION_SUSPEND) && !k8s_deleted_at(rollout));
}

static const json_t *rollout_of(const struct world *world, const struct rollout_kind *kind,
                                const char *child)
{
    return api_get(world->api, &kind->resource, parent_name(child).text);
}

/* Nothing can stop a creation that lands late, after the same request has been repeated and its
 * Pipeline deleted. Trimtab retires such a Pipeline as soon as it sees it. */
static bool is_stray(const struct world *world, const json_t *created)
{
    const char *name = k8s_name(created);
    const json_t *status = json_at(rollout_of(world, PIPELINE_ROLLOUT, name), "status");
    return !streq(json_str_at(status, "pendingChild"), name) &&
           !streq(json_str_at(status, "trial", "pendingChild"), name);
}

static void note_pipeline(struct world *world, const struct api_change *change)
{
    const json_t *pipeline = change->after ? change->after : change->before;
    const json_t *spec = json_at(pipeline, "spec");
    bool stray = !change->before && is_stray(world, pipeline);
    json_t *notes = world_notes_on(world->oracle->pipelines, k8s_name(pipeline));
    if (!change->before) {
        json_object_clear(notes);
        json_put_at(notes, json_boolean(stray), "stray");
        json_put_at(notes, json_integer(world->now), "createdAt");
        json_put_at(notes, json_integer(numaflow_totals(world, k8s_name(pipeline)).lost), "lost");
        json_put_at(notes, json_incref(json_at(spec, "interStepBufferServiceName")), "isb");
    }
    world_time_state(world, notes, "pausedAt", spec_is_paused(spec));
    if (!spec_is_paused(spec) && !spec_is_stopped(spec))
        json_put_at(notes, json_true(), "ingested");
    if (k8s_annotation(pipeline, ANNOTATION_MARKED_FOR_DELETION))
        json_put_at(notes, json_true(), "marked");
    if (!change->before ||
        (k8s_is_observed(pipeline) && k8s_condition_is_true(pipeline, "Deployed")))
        json_put_at(notes, json_incref((json_t *)spec), "deployed");

    /* What a hand edit or a deletion by hand destroys is not Trimtab's doing. */
    bool by_hand = streq(change->writer, HAND);
    if (spec_is_paused(spec) != spec_is_paused(json_at(change->before, "spec")))
        json_put_at(notes, json_boolean(by_hand), "handPaused");
    if (by_hand && spec_is_paused(json_at(change->before, "spec")) && !spec_is_paused(spec))
        json_put_at(notes, json_integer(world->now), "meddledAt");
    if (by_hand && (pipeline_risk(json_at(change->before, "spec"), spec) == RISK_LOSS ||
                    k8s_deleted_at(pipeline) || !change->after))
        json_put_at(notes, json_true(), "forfeit");
}

static bool has_consented(struct world *world, const char *child, const json_t *changer)
{
    return consents_use(world, world->oracle->consents, parent_name(child).text, changer);
}

/* Whether what `changer` does may cost the Pipeline messages. From then on the ledger may show it.
 */
static bool may_lose(struct world *world, const char *pipeline, const json_t *changer)
{
    json_t *notes = json_at(world->oracle->pipelines, pipeline);
    const json_t *isb = rollout_of(world, ISB_ROLLOUT, str_or(json_str_at(notes, "isb"), ""));
    bool own = streq(k8s_name(changer), parent_name(pipeline).text);
    bool agreed = json_true_at(notes, "marked") || has_consented(world, pipeline, changer) ||
                  (own ? isb && !k8s_deleted_at(changer) &&
                             consents_use(world, world->oracle->consents, k8s_name(isb), isb)
                       : consents_use(world, world->oracle->consents, k8s_name(changer), changer));
    if (agreed)
        json_put_at(notes, json_true(), "excused");
    return agreed;
}

/* No drain saves them, and a pause drops them unless they are on a claim. */
static bool has_windows(const struct world *world, const json_t *pipeline, bool only_in_pods)
{
    const json_t *notes = json_at(world->oracle->pipelines, k8s_name(pipeline));
    const json_t *reduce = spec_reduce(json_at(notes, "deployed"));
    if (!reduce || !json_true_at(notes, "ingested"))
        return false;
    return json_at(reduce, "udf", "groupBy", "storage", "emptyDir")
               ? !spec_is_paused(json_at(pipeline, "spec"))
               : !only_in_pods;
}

/* The buffers that a hand edit has dropped hold their messages until a Job deletes them. */
static bool is_drained(struct world *world, const json_t *pipeline)
{
    bool rest_is_forfeit = json_true_at(world->oracle->pipelines, k8s_name(pipeline), "forfeit") &&
                           json_true_at(pipeline, "status", "drainedOnPause");
    return spec_is_paused(json_at(pipeline, "spec")) &&
           !numaflow_is_ingesting(world, k8s_name(pipeline)) &&
           (rest_is_forfeit || numaflow_totals(world, k8s_name(pipeline)).buffered == 0);
}

/* The time to drain begins when the sources are down. */
static bool has_had_its_chance(struct world *world, const json_t *pipeline)
{
    const json_t *spec = json_at(pipeline, "spec");
    const json_t *notes = json_at(world->oracle->pipelines, k8s_name(pipeline));
    bool had_time =
        !spec_stream(spec) || json_true_at(notes, "handPaused") ||
        json_int_or(json_at(spec, "lifecycle", "pauseGracePeriodSeconds"), 30) * SECOND >
            world->numaflow->options.source_linger;
    return spec_is_paused(spec) && ((streq(numaflow_phase(pipeline), "Paused") && had_time) ||
                                    streq(numaflow_phase(pipeline), "Failed") ||
                                    world_has_held_for(world, notes, "pausedAt", MINUTE));
}

/* The table in docs/upgrades.md. `changer` is the rollout whose change it is. */
static void require_safe(struct world *world, const json_t *pipeline, enum risk risk,
                         const json_t *changer)
{
    const char *name = k8s_name(pipeline);
    if (risk == RISK_NONE || !json_true_at(world->oracle->pipelines, name, "ingested") ||
        is_drained(world, pipeline))
        return;
    const char *policy = str_or(policy_of(rollout_of(world, PIPELINE_ROLLOUT, name)),
                                str_or(policy_of(changer), "Auto"));
    bool allowed = (risk == RISK_SOME && streq(policy, "Auto") &&
                    (has_had_its_chance(world, pipeline) || has_windows(world, pipeline, true))) ||
                   may_lose(world, name, changer);
    world_require(world, allowed, "a %s change of %s met Pipeline %s, which was not safe",
                  risk == RISK_SOME ? "risky" : "destructive", k8s_name(changer), name);
    world_require(world, json_at(changer, "status", "undrained") != NULL,
                  "%s went on with Pipeline %s undrained, in silence", k8s_name(changer), name);
}

static bool is_retired(const struct world *world, const char *pipeline)
{
    return json_at(rollout_of(world, PIPELINE_ROLLOUT, pipeline), "status", "retired", pipeline) !=
           NULL;
}

static bool is_failed_trial(const json_t *rollout, const char *pipeline)
{
    const json_t *report =
        json_at(rollout, "status", "progressiveStatus", "upgradingPipelineStatus");
    return streq(json_str_at(report, "name"), pipeline) &&
           streq(json_str_at(report, "assessmentResult"), "Failure");
}

/* Only a trial runs beside the promoted Pipeline. */
static void judge_creation(struct world *world, const json_t *pipeline)
{
    struct name parent = parent_name(k8s_name(pipeline));
    const json_t *status =
        json_at(rollout_of(world, PIPELINE_ROLLOUT, k8s_name(pipeline)), "status");
    const char *isb = json_str_at(pipeline, "spec", "interStepBufferServiceName");
    world_require(world,
                  json_at(status, "child") ||
                      !world_has_held_for(world,
                                          json_at(world->oracle->rollouts, parent_name(isb).text),
                                          "deletedAt", REACTION_TIME),
                  "%s was started on an ISB that is being deleted", k8s_name(pipeline));
    const char *partner = json_at(status, "trial") ? json_str_at(status, "child", "name") : NULL;
    JSON_EACH_MEMBER (name, other, api_all(world->api, &numaflow_pipelines))
        world_require(world,
                      other == pipeline || k8s_deleted_at(other) || streq(name, partner) ||
                          is_retired(world, name) ||
                          json_true_at(world->oracle->pipelines, name, "stray") ||
                          !streq(parent_name(name).text, parent.text),
                      "%s was created beside %s", k8s_name(pipeline), name);
}

/* A pause is for whichever rollout asks for it. */
static bool may_lose_windows(struct world *world, const json_t *pipeline, const json_t *rollout)
{
    const json_t *controller = api_get(world->api, &CONTROLLER_ROLLOUT->resource, CONTROLLER_NAME);
    return may_lose(world, k8s_name(pipeline), rollout) ||
           (controller && may_lose(world, k8s_name(pipeline), controller));
}

static void judge_windows(struct world *world, const json_t *before, const json_t *after,
                          const json_t *rollout)
{
    const char *name = k8s_name(before);
    const json_t *old = json_at(before, "spec");
    const json_t *new = json_at(after, "spec");
    const json_t *running = spec_reduce(json_at(world->oracle->pipelines, name, "deployed"));
    bool removes = !after || k8s_deleted_at(after) || (spec_reduce(old) && !spec_reduce(new));
    bool restarts = spec_is_paused(new) ||
                    (spec_reduce(old) && !json_equal(spec_reduce(old), spec_reduce(new)) &&
                     !json_equal(running, spec_reduce(new)));
    if (k8s_deleted_at(before) || json_true_at(world->oracle->pipelines, name, "stray") ||
        json_true_at(world->oracle->pipelines, name, "forfeit") ||
        !((removes && has_windows(world, before, false)) ||
          (restarts && has_windows(world, before, true))))
        return;
    world_count(world, "windows lost");
    world_require(world, may_lose_windows(world, before, rollout),
                  "%s lost its open windows without consent", name);
    world_require(world, json_at(rollout, "status", "undrained") != NULL,
                  "%s lost its open windows in silence", name);
}

/* A killed source's last batch is offered again 30 s later, and must come before newer messages. */
static void judge_resume(struct world *world, const json_t *before, const json_t *after)
{
    const json_t *spec = json_at(after, "spec");
    msec_t paused_at = timestamp_parse(k8s_annotation(before, NUMAFLOW_PAUSE_STAMP));
    if (spec_stream(spec) && spec_reduce(spec) && !spec_is_stopped(spec) && paused_at &&
        json_true_at(world->oracle->pipelines, k8s_name(after), "ingested"))
        world_require(
            world, world->now >= paused_at + world->numaflow->options.source_linger + 30 * SECOND,
            "%s was resumed so soon that its reduce drops a batch", k8s_name(after));
}

static void judge_pipeline_write(struct world *world, const json_t *before, const json_t *after)
{
    const char *name = k8s_name(before ? before : after);
    const json_t *rollout = rollout_of(world, PIPELINE_ROLLOUT, name);
    const json_t *old = json_at(before, "spec");
    const json_t *new = json_at(after, "spec");
    if (after && !spec_is_paused(new) && (!before || spec_is_paused(old)))
        world_require(world,
                      !world_has_held_for(world,
                                          json_at(world->oracle->rollouts, parent_name(name).text),
                                          "pausedAt", REACTION_TIME),
                      "the user's pause of %s was overridden", name);
    if (before && after && spec_is_paused(old) && !spec_is_paused(new))
        judge_resume(world, before, after);
    if (!before) {
        if (!is_stray(world, after))
            judge_creation(world, after);
        return;
    }
    /* What Numaflow has never built has taken no message. The ledger shows if that is wrong. */
    if (!rollout || (k8s_deleted_at(rollout) && !json_at(before, "status", "phase")))
        return;
    judge_windows(world, before, after, rollout);

    const json_t *notes = json_at(world->oracle->pipelines, name);
    bool deletes = (!after || k8s_deleted_at(after)) && !k8s_deleted_at(before);
    const json_t *running = json_at(notes, "deployed");
    enum risk risk =
        deletes ? RISK_LOSS : MIN(pipeline_risk(old, new), pipeline_risk(running, new));
    if (!deletes && spec_is_invalid(new)) /* Numaflow takes no part of it */
        return;
    /* To force a drain is to let new code meet old messages. */
    if (api_get(world->api, &numaflow_isbs, json_str_at(notes, "isb")) &&
        (risk == RISK_LOSS || !(is_retired(world, name) || is_failed_trial(rollout, name))))
        require_safe(world, before, risk, rollout);
    const char *isb = json_str_at(new, "interStepBufferServiceName");
    world_require(world,
                  deletes || streq(isb, json_str_at(old, "interStepBufferServiceName")) ||
                      streq(isb, json_str_at(notes, "isb")),
                  "%s was moved to another ISB in place", name);
}

/* Whether an upgrade of what it runs on has to wait for it. */
static bool is_in_reach(const struct world *world, const json_t *pipeline)
{
    const json_t *notes = json_at(world->oracle->pipelines, k8s_name(pipeline));
    return !k8s_deleted_at(pipeline) && !streq(k8s_label(pipeline, LABEL_STATE), STATE_KEPT) &&
           (!json_true_at(notes, "stray") ||
            world_has_held_for(world, notes, "createdAt", REACTION_TIME));
}

/* No write to an ISB or a controller can be made to depend on a Pipeline. */
static bool was_just_meddled_with(const struct world *world, const json_t *pipeline)
{
    const json_t *notes = json_at(world->oracle->pipelines, k8s_name(pipeline));
    return json_at(notes, "meddledAt") &&
           !world_has_held_for(world, notes, "meddledAt", REACTION_TIME);
}

static void judge_isb_write(struct world *world, const json_t *before, const json_t *after)
{
    const json_t *rollout = rollout_of(world, ISB_ROLLOUT, k8s_name(before));
    bool deletes = (!after || k8s_deleted_at(after)) && !k8s_deleted_at(before);
    enum risk risk =
        deletes ? RISK_NONE : isb_risk(json_at(before, "spec"), json_at(after, "spec"));
    JSON_EACH_MEMBER (name, pipeline, api_all(world->api, &numaflow_pipelines)) {
        json_t *notes = json_at(world->oracle->pipelines, name);
        if (!streq(json_str_at(notes, "isb"), k8s_name(before)))
            continue;
        /* Numaflow's finalizer keeps the ISB for a trial that came too late to be seen. */
        if (deletes && !world_has_held_for(world, notes, "createdAt", REACTION_TIME))
            continue;
        world_require(world, !deletes || has_consented(world, k8s_name(before), rollout),
                      "ISB %s was deleted under %s", k8s_name(before), name);
        if (was_just_meddled_with(world, pipeline))
            json_put_at(notes, json_true(), "forfeit");
        else if (is_in_reach(world, pipeline))
            require_safe(world, pipeline, risk, rollout);
    }
}

/* A new version restarts every pod. Nothing can be paused through a controller that is down. */
static void judge_controller_write(struct world *world, const json_t *before, const json_t *after)
{
    const json_t *rollout = api_get(world->api, &CONTROLLER_ROLLOUT->resource, k8s_name(before));
    if (after && k8s_deleted_at(after) && !k8s_deleted_at(before))
        JSON_EACH_MEMBER (name, other, api_all(world->api, &PIPELINE_ROLLOUT->resource))
            world_require(
                world,
                world->now - k8s_created_at(other) < REACTION_TIME ||
                    consents_use(world, world->oracle->consents, k8s_name(before), rollout),
                "the controller was deleted before %s", name);
    if (!after || json_equal(json_at(before, "spec"), json_at(after, "spec")) ||
        json_true_at(world->oracle->rollouts, k8s_name(before), "tried"))
        return;
    if (json_true_at(rollout, "status", "child", "overdue") ||
        streq(json_str_at(k8s_condition(before, CONDITION_HEALTHY), "reason"), "Degraded"))
        return;
    JSON_EACH_MEMBER (name, pipeline, api_all(world->api, &numaflow_pipelines))
        if (is_in_reach(world, pipeline) && !was_just_meddled_with(world, pipeline))
            require_safe(world, pipeline, RISK_SOME, rollout);
}

static void judge_write(struct world *world, const struct api_change *change)
{
    const json_t *object = change->after ? change->after : change->before;
    bool pipeline = streq(change->plural, numaflow_pipelines.plural);
    bool isb = streq(change->plural, numaflow_isbs.plural);
    if (pipeline || isb || streq(change->plural, numaflow_mono_vertices.plural))
        world_require(world,
                      !world_has_held_for(
                          world,
                          json_at(world->oracle->rollouts, users_parent(k8s_name(object)).text),
                          "suspendedAt", REACTION_TIME),
                      "%s was written while its rollout was suspended", k8s_name(object));
    if (pipeline)
        judge_pipeline_write(world, change->before, change->after);
    else if (isb && change->before)
        judge_isb_write(world, change->before, change->after);
    else if (streq(change->plural, INSTALLATION->resource.plural) && change->before)
        judge_controller_write(world, change->before, change->after);
    else if (str_ends(change->plural, "rollouts") && change->after)
        world_require(world,
                      json_equal(json_at(change->before, "spec"), json_at(change->after, "spec")),
                      "the spec of rollout %s was changed", k8s_name(object));
}

void oracle_judge(struct world *world, const struct api_change *change)
{
    if (streq(change->writer, FIELD_MANAGER))
        judge_write(world, change);
    trial_oracle_judge(world, world->oracle->trials, change);
    source_oracle_judge(world, world->oracle->sources, change);
    spec_oracle_judge(world, change);
    status_oracle_judge(world, change);
    if (str_ends(change->plural, "rollouts") && change->after) {
        note_rollout(world, change->after);
        consents_observe(world, world->oracle->consents, change);
    } else if (streq(change->plural, numaflow_pipelines.plural))
        note_pipeline(world, change);
    else if (streq(change->plural, numaflow_isbs.plural) && streq(change->writer, HAND) &&
             change->after && !k8s_deleted_at(change->after))
        world->oracle->isb_forfeit |=
            isb_risk(json_at(change->before, "spec"), json_at(change->after, "spec")) == RISK_LOSS;
}

void oracle_audit_ledger(struct world *world)
{
    JSON_EACH_MEMBER (name, notes, world->oracle->pipelines) {
        int64_t lost = numaflow_totals(world, name).lost;
        if (lost == json_int_at(notes, "lost"))
            continue;
        world_say(world, "ledger", "%s has lost %lld messages", name, (long long)lost);
        world_count(world, "loss");
        world_require(world,
                      json_true_at(notes, "excused") || json_true_at(notes, "forfeit") ||
                          world->oracle->isb_forfeit,
                      "Pipeline %s lost messages without consent", name);
        json_put_at(notes, json_integer(lost), "lost");
    }
}
