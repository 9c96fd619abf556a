#include "tests/model/oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "rollout/plan/api.h"
#include "rollout/plan/stores.h"
#include "tests/model/numaflow.h"
#include "tests/model/specs.h"
#include "tests/model/trial_oracle.h"
#include "tests/model/trimtab.h"
#include "tests/model/users.h"

struct oracle {
    /* By name: {"consented", "pausedAt", "suspendedAt"}. Consent that was once given counts for
     * good, which spares asking what a stale view may have shown. */
    json_t *rollouts;
    /* By name: {"deployed": a spec, "ingested", "pausedAt", "meddledAt", "forfeit", "lost", "isb",
     * "stray"}. */
    json_t *pipelines;
    json_t *trials;
    bool isb_forfeit; /* somebody has edited an ISB by hand */
};

struct oracle *oracle_new(void)
{
    struct oracle *oracle = xmalloc(sizeof *oracle);
    *oracle = (struct oracle){json_object(), json_object(), json_object()};
    return oracle;
}

void oracle_free(struct oracle *oracle)
{
    json_decref(oracle->rollouts);
    json_decref(oracle->pipelines);
    json_decref(oracle->trials);
    free(oracle);
}

static const char *policy_of(const json_t *rollout)
{
    return json_str_at(rollout, "spec", "strategy", "ppnd", "onUndrained");
}

static void note_rollout(struct world *world, const json_t *rollout)
{
    json_t *notes = world_notes_on(world->oracle->rollouts, k8s_name(rollout));
    if (k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS) || streq(policy_of(rollout), "Proceed") ||
        streq(json_str_at(rollout, "spec", "strategy", "upgradeStrategy"), "no-strategy"))
        json_put_at(notes, json_true(), "consented");
    if (json_at(rollout, "spec", "strategy", "upgradeStrategy"))
        json_put_at(notes, json_true(), "tried");
    world_time_state(world, notes, "pausedAt",
                     spec_is_paused(json_at(rollout, "spec", "pipeline", "spec")));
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

    /* What a hand edit or a deletion destroys is not Trimtab's doing. */
    bool by_hand = streq(change->writer, HAND);
    const json_t *rollout = rollout_of(world, PIPELINE_ROLLOUT, k8s_name(pipeline));
    if (by_hand && spec_is_paused(json_at(change->before, "spec")) && !spec_is_paused(spec))
        json_put_at(notes, json_integer(world->now), "meddledAt");
    if ((by_hand && pipeline_risk(json_at(change->before, "spec"), spec) == RISK_LOSS) ||
        (k8s_deleted_at(pipeline) && (by_hand || !rollout || k8s_deleted_at(rollout))))
        json_put_at(notes, json_true(), "forfeit");
}

static bool has_consented(const struct world *world, const char *child)
{
    return json_true_at(world->oracle->rollouts, parent_name(child).text, "consented");
}

static bool may_lose(const struct world *world, const char *pipeline)
{
    const json_t *notes = json_at(world->oracle->pipelines, pipeline);
    return has_consented(world, pipeline) || json_true_at(notes, "marked") ||
           has_consented(world, str_or(json_str_at(notes, "isb"), ""));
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

static bool has_had_its_chance(const struct world *world, const json_t *pipeline)
{
    const json_t *notes = json_at(world->oracle->pipelines, k8s_name(pipeline));
    return spec_is_paused(json_at(pipeline, "spec")) &&
           (str_in(numaflow_phase(pipeline), "Paused", "Failed") ||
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
    bool allowed = may_lose(world, name) || (risk == RISK_SOME && streq(policy, "Auto") &&
                                             has_had_its_chance(world, pipeline));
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

/* Only a trial runs beside the promoted Pipeline. */
static void judge_creation(struct world *world, const json_t *pipeline)
{
    struct name parent = parent_name(k8s_name(pipeline));
    const json_t *status =
        json_at(rollout_of(world, PIPELINE_ROLLOUT, k8s_name(pipeline)), "status");
    const char *partner = json_at(status, "trial") ? json_str_at(status, "child", "name") : NULL;
    JSON_EACH_MEMBER (name, other, api_all(world->api, &numaflow_pipelines))
        world_require(world,
                      other == pipeline || k8s_deleted_at(other) || streq(name, partner) ||
                          is_retired(world, name) ||
                          json_true_at(world->oracle->pipelines, name, "stray") ||
                          !streq(parent_name(name).text, parent.text),
                      "%s was created beside %s", k8s_name(pipeline), name);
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
    if (!before) {
        if (!is_stray(world, after))
            judge_creation(world, after);
        return;
    }
    if (!rollout || k8s_deleted_at(rollout))
        return;

    const json_t *notes = json_at(world->oracle->pipelines, name);
    bool deletes = (!after || k8s_deleted_at(after)) && !k8s_deleted_at(before);
    const json_t *running = json_at(notes, "deployed");
    enum risk risk =
        deletes ? RISK_LOSS : MIN(pipeline_risk(old, new), pipeline_risk(running, new));
    /* To force a drain is to let new code meet old messages. */
    if (api_get(world->api, &numaflow_isbs, json_str_at(notes, "isb")) &&
        (risk == RISK_LOSS || !is_retired(world, name)))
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
        world_require(world, !deletes || has_consented(world, k8s_name(before)),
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
            world_require(world,
                          json_true_at(world->oracle->rollouts, k8s_name(before), "consented") ||
                              world->now - k8s_created_at(other) < REACTION_TIME,
                          "the controller was deleted before %s", name);
    if (!after || json_equal(json_at(before, "spec"), json_at(after, "spec")) ||
        json_true_at(world->oracle->rollouts, k8s_name(before), "consented") ||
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
                          json_at(world->oracle->rollouts, parent_name(k8s_name(object)).text),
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
    if (str_ends(change->plural, "rollouts") && change->after)
        note_rollout(world, change->after);
    else if (streq(change->plural, numaflow_pipelines.plural))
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
                      may_lose(world, name) || json_true_at(notes, "forfeit") ||
                          world->oracle->isb_forfeit,
                      "Pipeline %s lost messages without consent", name);
        json_put_at(notes, json_integer(lost), "lost");
    }
}
