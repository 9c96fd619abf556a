#include "tests/model/rules/outcomes.h"

#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"

/* What a pause gets on top of its grace period, for a JetStream source to go. */
#define SOURCE_KILL_SECONDS 35

static const struct child *in_role(const struct world *world, const struct declaration *declaration,
                                   enum child_role role)
{
    return child_with_role(world, family_named(world, declaration->name), role);
}

static const json_t *serving(const struct world *world, const struct declaration *declaration)
{
    const struct child *child = in_role(world, declaration, ROLE_SERVES);
    return child ? child->object : NULL;
}

static const struct declaration *isb_of(const struct world *world,
                                        const struct declaration *pipeline)
{
    return &world->users->all[streq(pipeline->pipeline.isb, world->users->all[0].name) ? 0 : 1];
}

static bool is_as_declared(struct world *world, const struct declaration *declaration)
{
    const json_t *child = serving(world, declaration);
    if (!child)
        return false;
    struct declaration placed = *declaration;
    placed.pipeline.isb = str_or(k8s_name(serving(world, isb_of(world, declaration))), "none");
    AUTO_JSON json_t *wanted = users_spec(&placed);
    const char *const *pods = declaration->kind->pod_metadata;
    if (k8s_annotation(users_rollout(world, declaration), ANNOTATION_RESTART))
        json_put_path(wanted, json_incref(json_at_path(json_at(child, "spec"), pods)), pods);
    struct ignorable ignorable = spec_ignorable(wanted);
    if (declaration->ignores && ignorable.holder)
        json_object_set(ignorable.holder, ignorable.key,
                        json_at(spec_ignorable(json_at(child, "spec")).holder, ignorable.key));
    if (declaration->kind->platform)
        return spec_covers(json_at(child, "spec"), wanted);
    const struct pipeline_spec spec = declaration->pipeline;
    const json_t *lifecycle = json_at(child, "spec", "lifecycle");
    json_remove_at(wanted, "lifecycle");
    return spec_covers(json_at(child, "spec"), wanted) &&
           streq(k8s_label(child, LABEL_PARENT), declaration->name) &&
           streq(json_str_at(lifecycle, "desiredPhase"), "Paused") == spec.paused &&
           (declaration->kind != PIPELINE_ROLLOUT ||
            json_int_or(json_at(lifecycle, "pauseGracePeriodSeconds"), 30) ==
                (spec.grace ? spec.grace : 30) +
                    (spec.paused && spec.streams ? SOURCE_KILL_SECONDS : 0));
}

/* Whether Trimtab may leave the children as they are. */
static bool is_hands_off(const struct world *world, const struct declaration *declaration)
{
    const json_t *substitute = json_at(users_rollout(world, declaration), "status", "substitute");
    return (substitute && !json_at(substitute, "spec")) || declaration->suspended ||
           declaration->warns || declaration->pipeline.invalid ||
           ((declaration->rider || declaration->kind->bare) && platform_has_typo(world)) ||
           k8s_deleted_at(users_rollout(world, declaration));
}

/* A stop is part of the new spec, and has to reach the child that is held on the old one too. It is
 * the spec that counts, since Numaflow stops no pod of a Pipeline whose ISB is broken. */
static void check_sources_are_down(struct world *world, const struct declaration *declaration)
{
    const struct family *family = family_named(world, declaration->name);
    bool is_stopped =
        spec_is_stopped(family_spec(family)) && in_role(world, declaration, ROLE_IS_TRIED);
    for (struct child *child = world->oracle->children; child; child = child->next) {
        const char *name = child->name.text;
        const json_t *spec = child_live_spec(child);
        if (child->family != family || !family->kind->pauses || !child_is_alive(child) ||
            spec_is_paused(spec) || spec_is_stopped(spec))
            continue;
        world_require(world, !is_stopped, "%s ingests though the user has stopped it", name);
        world_require(world, child->role != ROLE_IS_OUT, "%s is retired, and ingests", name);
        world_require(world, !child->failed_spec, "%s has failed its trial, and ingests", name);
    }
}

/* It shares its pods with a trial that is being assessed, and a stop or a pause may pin them. */
static bool may_be_pinned(const struct world *world, const struct declaration *declaration)
{
    const struct child *trial = in_role(world, declaration, ROLE_IS_TRIED);
    return (trial && !trial->failed_spec) ||
           spec_is_stopped(family_spec(family_named(world, declaration->name))) ||
           declaration->pipeline.paused;
}

/* No change begins on settings that cannot be read, and that goes for undoing a hand edit too. */
static bool keeps_edited_code(const struct world *world, const struct declaration *declaration)
{
    const struct child *child = in_role(world, declaration, ROLE_SERVES);
    return streq(json_str_at(users_rollout(world, declaration), "status", "waiting", "reason"),
                 "InvalidConfig") &&
           !specs_run_same_code(child_live_spec(child), child->given);
}

/* Such a trial holds the promoted child to nothing, so that has all of its hand edit. */
static bool awaits_heal_by_trial(const json_t *rollout)
{
    const json_t *trial = json_at(rollout, "status", "trial");
    return json_true_at(trial, "heals") && !json_at(trial, "held");
}

/* Whatever is tried or waits, the scale that is declared is that of the child that runs. Numaflow
 * takes no part of a spec that a hand edit has made invalid, so nothing can reach such a one. */
static void check_scale_reaches_promoted(struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = users_rollout(world, declaration);
    const json_t *child = serving(world, declaration);
    if (declaration->kind != PIPELINE_ROLLOUT || !child ||
        (k8s_annotation(child, ANNOTATION_TEMPORARY_SCALE) && may_be_pinned(world, declaration)) ||
        spec_reduce(json_at(child, "spec")) || k8s_condition_is_true(rollout, CONDITION_DRIFTED) ||
        spec_is_invalid(json_at(child, "spec")) || k8s_annotation(child, ANNOTATION_PAUSED_FOR) ||
        keeps_edited_code(world, declaration) || awaits_heal_by_trial(rollout))
        return;
    const json_t *wanted = family_spec(family_named(world, declaration->name));
    const json_t *held = json_at(rollout, "status", "trial", "held", "spec");
    JSON_EACH (vertex, json_at(child, "spec", "vertices")) {
        const char *name = json_str_at(vertex, "name");
        const json_t *declared = json_find(json_at(wanted, "vertices"), "name", name);
        const json_t *scale = json_at(vertex, "scale");
        if (json_true_at(child, "spec", "ordered", "enabled") && !json_at(vertex, "source"))
            continue; /* Numaflow refuses bounds on it */
        if (held && !json_find(json_at(held, "vertices"), "name", name))
            continue; /* a hand edit has brought it, and is to be undone */
        if (json_at(declared, "udf", "groupBy"))
            continue; /* those are the bounds of a reduce that is to take its name */
        world_require(world,
                      !declared || scale == json_at(declared, "scale") ||
                          json_equal(scale, json_at(declared, "scale")),
                      "the scale of vertex %s has not reached %s", name, k8s_name(child));
    }
}

/* Labels and status say which child serves, as the oracle has worked it out. */
static void check_one_is_promoted(struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = users_rollout(world, declaration);
    const json_t *current = serving(world, declaration);
    JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child))
        if (k8s_is_controlled_by(child, rollout) && !k8s_deleted_at(child))
            world_require(
                world, streq(k8s_label(child, LABEL_STATE), STATE_PROMOTED) == (child == current),
                "%s is labelled as if it did%s serve", name, child == current ? " not" : "");
    world_require(world,
                  !k8s_is_controlled_by(current, rollout) ||
                      streq(k8s_name(current), users_child(world, declaration)),
                  "the status of %s does not name the child that serves", declaration->name);
}

static void check_backlog_is_named(struct world *world, const json_t *rollout)
{
    const json_t *backlog = json_at(rollout, "status", "backlog");
    JSON_EACH_MEMBER (name, pipeline, api_all(world->api, &numaflow_pipelines)) {
        const json_t *spec = json_at(pipeline, "spec");
        bool stands_still = (streq(numaflow_phase(pipeline), "Paused") &&
                             !json_true_at(pipeline, "status", "drainedOnPause")) ||
                            (streq(k8s_label(pipeline, LABEL_RESULT), "failed") &&
                             (spec_is_paused(spec) || spec_is_stopped(spec)));
        if (!k8s_is_controlled_by(pipeline, rollout) || k8s_deleted_at(pipeline) || !stands_still ||
            numaflow_totals(world, name).buffered == 0)
            continue;
        /* They are those of a namesake that was deleted, and whose clean-up Numaflow skipped. */
        if (!child_named(world, name)->has_ingested)
            continue;
        world_count(world, "backlog named");
        world_require(world, json_at(backlog, "pipelines", name) && json_at(backlog, "expiresAt"),
                      "%s holds messages, and status does not say until when", name);
    }
}

static bool says_why(const json_t *rollout)
{
    return json_at(rollout, "status", "waiting") ||
           k8s_condition_is_true(rollout, CONDITION_DRIFTED);
}

static bool has_failed(const json_t *rollout)
{
    return streq(json_str_at(rollout, "status", "phase"), "Failed");
}

/* One that has lost its ISB, and cannot make another, has nowhere for its pipelines to go. */
static bool isb_says_why(const struct world *world, const struct declaration *isb)
{
    const json_t *rollout = users_rollout(world, isb);
    return says_why(rollout) || (has_failed(rollout) && !serving(world, isb));
}

void check_all_is_stated(struct world *world)
{
    EACH_DECLARATION (declaration, world) {
        const json_t *rollout = users_rollout(world, declaration);
        if (!rollout)
            continue;
        bool stated = says_why(rollout) || has_failed(rollout);
        bool moving = declaration->kind == PIPELINE_ROLLOUT &&
                      isb_says_why(world, isb_of(world, declaration));
        if (!is_hands_off(world, declaration)) {
            check_one_is_promoted(world, declaration);
            check_sources_are_down(world, declaration);
            check_scale_reaches_promoted(world, declaration);
        }
        check_backlog_is_named(world, rollout);
        world_require(world, k8s_is_observed(rollout), "%s is not observed", declaration->name);
        world_require(world, stated || moving || is_as_declared(world, declaration),
                      "%s is not as declared, and does not say why", declaration->name);
    }
}

static void check_riders(struct world *world, const struct declaration *declaration)
{
    AUTO_FREE char *name = xasprintf("rider-%s", str_or(users_child(world, declaration), ""));
    int wanted = declaration->kind->bare ? 0 : declaration->rider;
    world_require(world,
                  json_int_at(api_get(world->api, &model_accounts, name), "content") == wanted &&
                      !api_get(world->api, &model_autoscalers, name) == !wanted,
                  "the riders of %s are not as declared", declaration->name);
}

static void check_converged(struct world *world, const struct declaration *declaration)
{
    const char *name = declaration->name;
    const json_t *status = json_at(users_rollout(world, declaration), "status");
    world_require(world, !status == !declaration->present, "%s should%s exist", name,
                  declaration->present ? "" : " not");
    if (!status)
        return;
    world_require(world, is_as_declared(world, declaration), "%s is not as declared", name);
    world_require(world,
                  streq(json_str_at(status, "phase"), "Deployed") &&
                      !json_at(status, "upgradeInProgress"),
                  "%s has not finished: %s", name, json_str_at(status, "message"));
    check_one_is_promoted(world, declaration);
    check_riders(world, declaration);
    bool idle = declaration->pipeline.paused || declaration->pipeline.idle;
    if (declaration->kind->pauses && !world->failure)
        world_require(world, numaflow_is_ingesting(world, users_child(world, declaration)) != idle,
                      "the source of %s is %s", name, idle ? "up" : "down");
    JSON_EACH_MEMBER (other, child, api_all(world->api, declaration->kind->child))
        world_require(world,
                      !streq(users_parent(other).text, name) ||
                          streq(other, users_child(world, declaration)),
                      "%s is left over", other);
}

void check_all_has_converged(struct world *world)
{
    EACH_DECLARATION (declaration, world)
        check_converged(world, declaration);
}

void check_nothing_is_left(struct world *world)
{
    static const struct k8s_resource analysis_runs = {.plural = ANALYSIS_RUNS};
    const struct k8s_resource *kinds[] = {&PIPELINE_ROLLOUT->resource,
                                          &ISB_ROLLOUT->resource,
                                          &numaflow_pipelines,
                                          &numaflow_isbs,
                                          &MONO_VERTEX_ROLLOUT->resource,
                                          &numaflow_mono_vertices,
                                          &analysis_runs,
                                          &CONTROLLER_ROLLOUT->resource,
                                          &INSTALLATION->resource,
                                          &k8s_deployments,
                                          &model_accounts,
                                          &model_autoscalers,
                                          &k8s_disruption_budgets,
                                          &k8s_controller_revisions};
    for (size_t i = 0; i < COUNT(kinds); i++)
        world_require(world, json_object_size(api_all(world->api, kinds[i])) == 0, "%s are left",
                      kinds[i]->plural);
}
