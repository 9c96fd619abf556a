#include "tests/model/story.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cluster/stores.h"
#include "rollout/numaflow/api.h"
#include "rollout/trial/analysis.h"
#include "tests/model/argo.h"
#include "tests/model/narrator.h"
#include "tests/model/numaflow.h"
#include "tests/model/oracle.h"
#include "tests/model/platform.h"
#include "tests/model/status_oracle.h"
#include "tests/model/trimtab.h"
#include "tests/model/users.h"

/* Longer than Numaflow's back-off. */
#define QUIET_TIME (70 * SECOND)
#define SETTLING_LIMIT (3 * HOUR)

/* What a pause gets on top of its grace period, for a JetStream source to go. */
#define SOURCE_KILL_SECONDS 35

#define EACH_DECLARATION(declaration, world)                                                       \
    for (struct declaration * (declaration) = (world)->users->all;                                 \
         (declaration) < (world)->users->all + DECLARATION_COUNT; (declaration)++)

static void on_change(struct world *world, const struct api_change *change)
{
    narrate(world, change);
    oracle_judge(world, change);
    numaflow_observe(world, change);
    oracle_audit_ledger(world);
    platform_observe(world, change);
    argo_observe(world, change);
    trimtab_observe(world, change);
}

static uint32_t sometimes(struct world *world, uint32_t most)
{
    return world_percent(world, 50) ? 0 : world_pick(world, most + 1);
}

static void upset_network(struct world *world)
{
    struct mishaps mishaps;
    mishaps.server_error = sometimes(world, 10);
    mishaps.lost_reply = sometimes(world, 15);
    mishaps.late_write = sometimes(world, 10);
    mishaps.conflict = sometimes(world, 15);
    mishaps.kill = sometimes(world, 20);
    mishaps.stale_view = sometimes(world, 40);
    trimtab_set_mishaps(world, mishaps);
}

static void upset_numaflow(struct world *world)
{
    struct numaflow *numaflow = world->numaflow;
    struct sim_faults *faults = &numaflow->options.faults;
    static const char *const names[] = {"born paused",     "daemon down", "stuck pause",
                                        "vertex conflict", "skipped Job", "controller down"};
    uint32_t choice = world_pick(world, COUNT(names));
    *faults = (struct sim_faults){.born_paused = choice == 0,
                                  .daemon_down = choice == 1,
                                  .stuck_pause = choice == 2 ? 2 : 0,
                                  .vertex_conflict = choice == 3,
                                  .skip_job = choice == 4,
                                  .stale_flag = faults->stale_flag};
    if (choice == 5)
        numaflow->down_until = world->now + world_between(world, SECOND, 3 * MINUTE);
    world_say(world, "fault", "Numaflow: %s", names[choice]);
    world_count(world, names[choice]);
}

static void spoil_config(struct world *world)
{
    world_say(world, "fault", "the global ConfigMap has a typo, and Trimtab restarts");
    world_count(world, "typo");
    platform_configure(world, true);
    trimtab_kill(world, SECOND);
}

static void stir(struct world *world)
{
    /* From "before the first reply" to "after every deadline". */
    static const msec_t gaps[] = {20, 200, 200, SECOND, 5 * SECOND, 5 * SECOND, MINUTE, 4 * MINUTE};
    upset_network(world);
    EACH_DECLARATION (declaration, world)
        users_apply(world, declaration);
    world_run_for(world, world_percent(world, 80) ? 30 * SECOND : 0);
    for (uint32_t steps = 2 + world_pick(world, 10); steps > 0; steps--) {
        if (world_percent(world, 6))
            upset_numaflow(world);
        if (world_percent(world, 1))
            spoil_config(world);
        users_act(world);
        world_run_for(world, world_between(world, 0, world_choose(world, gaps)));
    }
}

static void settle(struct world *world, const char *after)
{
    world_say(world, "story", "settling after %s", after);
    msec_t limit = world->now + SETTLING_LIMIT;
    for (int64_t before = -1;
         !world->failure &&
         (before != trimtab_counts(world).requests || !trimtab_is_at_rest(world) ||
          world->now < world->numaflow->down_until + QUIET_TIME);) {
        before = trimtab_counts(world).requests;
        world_run_for(world, QUIET_TIME);
        world_require(world, world->now < limit, "it does not come to rest after %s", after);
    }
}

static const json_t *rollout_of(const struct world *world, const struct declaration *declaration)
{
    return api_get(world->api, &declaration->kind->resource, declaration->name);
}

static const struct declaration *isb_of(const struct world *world,
                                        const struct declaration *pipeline)
{
    return &world->users->all[streq(pipeline->pipeline.isb, world->users->all[0].name) ? 0 : 1];
}

static bool is_as_declared(struct world *world, const struct declaration *declaration)
{
    const json_t *child =
        api_get(world->api, declaration->kind->child, users_child(world, declaration));
    if (!child || k8s_deleted_at(child))
        return false;
    struct declaration placed = *declaration;
    placed.pipeline.isb = str_or(users_child(world, isb_of(world, declaration)), "none");
    AUTO_JSON json_t *wanted = users_spec(&placed);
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
    return declaration->suspended || declaration->warns || declaration->pipeline.invalid ||
           (declaration->rider && platform_has_typo(world)) ||
           k8s_deleted_at(rollout_of(world, declaration));
}

/* A stop is part of the new spec, and has to reach the child that is held on the old one too. */
static void check_stop_reaches_trial(struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = rollout_of(world, declaration);
    if (!declaration->pipeline.idle || !json_at(rollout, "status", "trial") ||
        !declaration->kind->pauses || is_hands_off(world, declaration))
        return;
    JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child)) {
        /* With Numaflow's controller down, to write the stop is all that can be done. */
        bool stopped = world->numaflow->stopped ? spec_is_stopped(json_at(child, "spec"))
                                                : !numaflow_is_ingesting(world, name);
        world_require(world, !k8s_is_controlled_by(child, rollout) || stopped,
                      "%s ingests though the user has stopped it", name);
    }
}

/* Whatever is tried or waits, the scale that is declared is that of the child that runs. Numaflow
 * takes no part of a spec that a hand edit has made invalid, so nothing can reach such a one. */
static void check_scale_reaches_promoted(struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = rollout_of(world, declaration);
    const json_t *child =
        api_get(world->api, declaration->kind->child, users_child(world, declaration));
    if (declaration->kind != PIPELINE_ROLLOUT || !child || is_hands_off(world, declaration) ||
        k8s_annotation(child, ANNOTATION_TEMPORARY_SCALE) || spec_reduce(json_at(child, "spec")) ||
        k8s_condition_is_true(rollout, CONDITION_DRIFTED) ||
        spec_is_invalid(json_at(child, "spec")) || k8s_annotation(child, ANNOTATION_PAUSED_FOR) ||
        k8s_deleted_at(child))
        return;
    AUTO_JSON json_t *wanted = users_spec(declaration);
    JSON_EACH (vertex, json_at(child, "spec", "vertices")) {
        const char *name = json_str_at(vertex, "name");
        const json_t *declared = json_find(json_at(wanted, "vertices"), "name", name);
        const json_t *scale = json_at(vertex, "scale");
        world_require(world,
                      !declared || scale == json_at(declared, "scale") ||
                          json_equal(scale, json_at(declared, "scale")),
                      "the scale of vertex %s has not reached %s", name, k8s_name(child));
    }
}

static void check_one_is_promoted(struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = rollout_of(world, declaration);
    int promoted = 0;
    JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child))
        promoted += k8s_is_controlled_by(child, rollout) && !k8s_deleted_at(child) &&
                    streq(k8s_label(child, LABEL_STATE), STATE_PROMOTED);
    const json_t *current =
        api_get(world->api, declaration->kind->child, users_child(world, declaration));
    world_require(world,
                  is_hands_off(world, declaration) ||
                      promoted == (current && !k8s_deleted_at(current)),
                  "%s has %d promoted children", declaration->name, promoted);
}

/* Whatever is not as Git has it must say why. */
static void check_all_is_stated(struct world *world)
{
    EACH_DECLARATION (declaration, world) {
        const json_t *rollout = rollout_of(world, declaration);
        const json_t *status = json_at(rollout, "status");
        if (!rollout)
            continue;
        bool stated = json_at(status, "waiting") || streq(json_str_at(status, "phase"), "Failed") ||
                      k8s_condition_is_true(rollout, CONDITION_DRIFTED);
        bool moving = declaration->kind == PIPELINE_ROLLOUT &&
                      json_at(rollout_of(world, isb_of(world, declaration)), "status", "waiting");
        check_one_is_promoted(world, declaration);
        check_stop_reaches_trial(world, declaration);
        check_scale_reaches_promoted(world, declaration);
        status_oracle_check_backlog(world, rollout);
        world_require(world, k8s_is_observed(rollout), "%s is not observed", declaration->name);
        world_require(world, stated || moving || is_as_declared(world, declaration),
                      "%s is not as declared, and does not say why", declaration->name);
    }
}

/* The users take back whatever they did that could stand in the way. */
static void mend(struct world *world)
{
    platform_configure(world, false);
    EACH_DECLARATION (declaration, world) {
        declaration->adopts = declaration->namesake;
        declaration->present |= declaration->namesake || declaration->kind == ISB_ROLLOUT ||
                                (declaration->kind->bare && rollout_of(world, declaration));
        declaration->suspended = declaration->warns = false;
        declaration->pipeline.invalid = declaration->pipeline.stopped = false;
        if (str_in(declaration->pipeline.image, "crash", "pending"))
            declaration->pipeline.image = "v1";
        if (streq(declaration->isb.version, "broken"))
            declaration->isb.version = "2.1";
        users_apply(world, declaration);
    }
}

static bool is_stuck_on_purpose(const struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = rollout_of(world, declaration);
    return k8s_condition_is_true(rollout, CONDITION_BLOCKED) || k8s_deleted_at(rollout) ||
           streq(json_str_at(rollout, "status", "waiting", "reason"), "WindowsOpen");
}

static bool any_pipeline_is_on_trial(const struct world *world)
{
    EACH_DECLARATION (declaration, world)
        if (declaration->kind == PIPELINE_ROLLOUT &&
            json_at(rollout_of(world, declaration), "status", "trial"))
            return true;
    return false;
}

/* Returns whether any rollout needed it. */
static bool consent_where_blocked(struct world *world)
{
    bool any = false;
    EACH_DECLARATION (declaration, world) {
        /* What is still on trial has failed, or waits for a resume. Pipelines go before ISBs. */
        if (declaration->kind != ISB_ROLLOUT || !any_pipeline_is_on_trial(world))
            any |= users_force_trial(world, declaration);
        any |= users_discard_retired(world, declaration);
        if (!is_stuck_on_purpose(world, declaration))
            continue;
        any = true;
        users_consent_afresh(world, declaration);
    }
    return any;
}

static void consent_until_done(struct world *world)
{
    for (int round = 0; round < 8 && consent_where_blocked(world); round++)
        settle(world, "consent");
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
    const json_t *status = json_at(rollout_of(world, declaration), "status");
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

static int64_t changes_begun(const struct world *world)
{
    return json_int_at(world->tally, "UpgradeStarted") + json_int_at(world->tally, "TrialStarted") +
           json_int_at(world->tally, "Undrained") + json_int_at(world->tally, "Replaced");
}

static void check_respelling(struct world *world)
{
    int64_t before = changes_begun(world);
    EACH_DECLARATION (declaration, world) {
        declaration->pipeline.respelled = declaration->isb.respelled = true;
        users_apply(world, declaration);
    }
    settle(world, "a respelling");
    world_require(world, changes_begun(world) == before, "a respelling was taken for a change");
}

static void check_silence(struct world *world)
{
    struct trimtab_counts before = trimtab_counts(world);
    trimtab_kill(world, SECOND);
    world_run_for(world, QUIET_TIME);
    struct trimtab_counts after = trimtab_counts(world);
    world_require(world, after.writes == before.writes && after.events == before.events,
                  "a restart at rest wrote something, so a change had gone unnoticed");
}

/* Only where a Pipeline says that it is blocked: all else has to go by itself. */
static void consent_to_deletions(struct world *world)
{
    bool any = false;
    EACH_DECLARATION (declaration, world) {
        if (declaration->kind != PIPELINE_ROLLOUT ||
            !k8s_condition_is_true(rollout_of(world, declaration), CONDITION_BLOCKED))
            continue;
        any = true;
        users_consent_afresh(world, declaration);
    }
    world_count(world, any ? "deletion held" : "deleted with no consent");
    if (any)
        settle(world, "consent to the deletions");
}

static void delete_everything(struct world *world)
{
    size_t first = world_pick(world, DECLARATION_COUNT);
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        struct declaration *declaration = &world->users->all[(first + i) % DECLARATION_COUNT];
        declaration->present = false;
        users_apply(world, declaration);
        world_run_for(world, world_between(world, 0, 100));
    }
    settle(world, "deleting everything");
    consent_to_deletions(world);
    const struct k8s_resource *kinds[] = {&PIPELINE_ROLLOUT->resource,
                                          &ISB_ROLLOUT->resource,
                                          &numaflow_pipelines,
                                          &numaflow_isbs,
                                          &MONO_VERTEX_ROLLOUT->resource,
                                          &numaflow_mono_vertices,
                                          &argo_analysis_runs,
                                          &CONTROLLER_ROLLOUT->resource,
                                          &INSTALLATION->resource,
                                          &k8s_deployments,
                                          &model_accounts,
                                          &model_autoscalers,
                                          &k8s_disruption_budgets};
    for (size_t i = 0; i < COUNT(kinds); i++)
        world_require(world, json_object_size(api_all(world->api, kinds[i])) == 0, "%s are left",
                      kinds[i]->plural);
}

static void play(struct world *world)
{
    stir(world);
    world->numaflow->options.faults = (struct sim_faults){0};
    world_run_for(world, world_between(world, 0, MINUTE));
    trimtab_set_mishaps(world, (struct mishaps){0});
    settle(world, "the faults have stopped");
    check_all_is_stated(world);
    check_silence(world);

    mend(world);
    settle(world, "the users have mended their specs");
    consent_until_done(world);
    mend(world); /* once more, for rollouts whose deletion has only now ended */
    settle(world, "the last declarations");
    consent_until_done(world);
    /* An ISB whose rollout was deleted stays for its pipelines, and cannot be declared again. */
    bool all_alive = true;
    EACH_DECLARATION (declaration, world)
        all_alive &=
            !declaration->kind->platform || !k8s_deleted_at(rollout_of(world, declaration));
    EACH_DECLARATION (declaration, world)
        if (all_alive)
            check_converged(world, declaration);
    world_count(world, all_alive ? "converged" : "ISB held for its pipelines");
    check_silence(world);
    if (all_alive)
        check_respelling(world);
    delete_everything(world);
}

void story_play(struct world *world)
{
    world->api = api_new(world, world_percent(world, 50), on_change);
    world->numaflow = numaflow_new(world);
    world->trimtab = trimtab_new(world);
    world->oracle = oracle_new();
    world->users = users_new(world);
    platform_install(world);
    argo_install(world);
    play(world);
    free(world->users);
    oracle_free(world->oracle);
    trimtab_free(world);
    numaflow_free(world);
    api_free(world->api);
}
