#include "tests/model/story.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "tests/model/argo.h"
#include "tests/model/calm.h"
#include "tests/model/foresight.h"
#include "tests/model/narrator.h"
#include "tests/model/numaflow.h"
#include "tests/model/oracle.h"
#include "tests/model/platform.h"
#include "tests/model/policies.h"
#include "tests/model/restores.h"
#include "tests/model/rules/outcomes.h"
#include "tests/model/trimtab.h"
#include "tests/model/users.h"

static void on_change(struct world *world, const struct api_change *change)
{
    narrate(world, change);
    oracle_judge(world, change);
    numaflow_observe(world, change);
    oracle_audit_ledger(world, change);
    foresight_observe(world, change);
    platform_observe(world, change);
    argo_observe(world, change);
    calm_observe(world, change);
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

static void freeze(struct world *world)
{
    world_say(world, "fault", "Trimtab stands still");
    world_count(world, "freeze");
    trimtab_freeze(world, world_between(world, 3 * SECOND, 5 * MINUTE));
}

static void stir(struct world *world)
{
    /* From "before the first reply" to "after every deadline". */
    static const msec_t gaps[] = {20, 200, 200, SECOND, 5 * SECOND, 5 * SECOND, MINUTE, 4 * MINUTE};
    upset_network(world);
    EACH_DECLARATION (declaration, world)
        users_apply(world, declaration);
    for (int i = 0; world->users->stage && i < 2; i++)
        policies_act(world);
    world_run_for(world, world_percent(world, 80) ? 30 * SECOND : 0);
    for (uint32_t steps = 2 + world_pick(world, 10); steps > 0; steps--) {
        if (world_percent(world, 6))
            upset_numaflow(world);
        if (world_percent(world, 1))
            spoil_config(world);
        if (world_percent(world, 8))
            restores_lose_status(world);
        if (world_percent(world, 4))
            freeze(world);
        if (world->users->stage && world_percent(world, 10))
            policies_act(world);
        if (world->users->stage && world_percent(world, 30))
            policies_commit_to_all(world);
        else
            users_act(world);
        world_run_for(world, world_between(world, 0, world_choose(world, gaps)));
    }
}

/* The users take back whatever they did that could stand in the way. */
static void mend(struct world *world)
{
    platform_configure(world, false);
    policies_relax(world);
    EACH_DECLARATION (declaration, world) {
        declaration->adopts = declaration->namesake;
        declaration->present |= declaration->namesake || declaration->kind == ISB_ROLLOUT ||
                                (declaration->kind->bare && users_rollout(world, declaration));
        declaration->suspended = declaration->warns = false;
        declaration->rolls_back = declaration->approves_risks = declaration->promotes_by_hand =
            false;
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
    const json_t *rollout = users_rollout(world, declaration);
    return k8s_condition_is_true(rollout, CONDITION_BLOCKED) || k8s_deleted_at(rollout) ||
           streq(json_str_at(rollout, "status", "waiting", "reason"), "WindowsOpen");
}

static bool any_pipeline_is_on_trial(const struct world *world)
{
    EACH_DECLARATION (declaration, world)
        if (declaration->kind == PIPELINE_ROLLOUT &&
            json_at(users_rollout(world, declaration), "status", "trial"))
            return true;
    return false;
}

static bool retry_if_taken_back(struct world *world, const struct declaration *declaration)
{
    if (!json_at(users_rollout(world, declaration), "status", "substitute"))
        return false;
    users_request(world, declaration, ANNOTATION_RETRY);
    return true;
}

static void pause_if_told_to(struct world *world, struct declaration *declaration)
{
    const char *message = json_str_at(users_rollout(world, declaration), "status", "message");
    if (!strstr(str_or(message, ""), "Pause and resume the rollout"))
        return;
    declaration->pipeline.paused = true;
    users_apply(world, declaration);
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
        if (!is_stuck_on_purpose(world, declaration)) {
            any |= retry_if_taken_back(world, declaration);
            continue;
        }
        any = true;
        users_consent_afresh(world, declaration);
        pause_if_told_to(world, declaration);
    }
    return any;
}

/* One way out can lead to the next obstacle: a trial, its retired Pipeline, then the ISB. */
static void consent_until_done(struct world *world)
{
    for (int round = 0; round < 8 && consent_where_blocked(world); round++)
        calm_settle(world, "consent");
}

/* Only where a Pipeline says that it is blocked: all else has to go by itself. */
static void consent_to_deletions(struct world *world)
{
    bool any = false;
    EACH_DECLARATION (declaration, world) {
        if (declaration->kind != PIPELINE_ROLLOUT ||
            !k8s_condition_is_true(users_rollout(world, declaration), CONDITION_BLOCKED))
            continue;
        any = true;
        users_consent_afresh(world, declaration);
    }
    world_count(world, any ? "deletion held" : "deleted with no consent");
    if (any)
        calm_settle(world, "consent to the deletions");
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
    calm_settle(world, "deleting everything");
    consent_to_deletions(world);
    check_nothing_is_left(world);
}

static bool is_held_isb(const struct world *world, const struct declaration *declaration)
{
    return declaration->kind == ISB_ROLLOUT && k8s_deleted_at(users_rollout(world, declaration));
}

static void delete_pipelines(struct world *world)
{
    EACH_DECLARATION (declaration, world) {
        struct declaration absent = *declaration;
        absent.present = false;
        if (declaration->kind == PIPELINE_ROLLOUT)
            users_apply(world, &absent);
    }
}

/* An ISB whose rollout was deleted stays for its pipelines, and cannot be declared again. The users
 * take one of the ways out that its status names. Returns whether they had to. */
static bool release_isbs(struct world *world)
{
    bool any = false;
    EACH_DECLARATION (declaration, world) {
        if (!is_held_isb(world, declaration))
            continue;
        any = true;
        bool keeps_it = world_percent(world, 50);
        world_count(world, "ISB held for its pipelines");
        world_say(world, GIT, "%s is %s", declaration->name,
                  keeps_it ? "deleted again, orphaning" : "rid of its pipelines");
        if (keeps_it)
            api_delete_orphaning(world->api, GIT, &ISB_ROLLOUT->resource, declaration->name);
        else
            delete_pipelines(world);
    }
    return any;
}

static void mend_and_consent(struct world *world)
{
    mend(world);
    calm_settle(world, "the users have mended their specs");
    consent_until_done(world);
}

static void converge(struct world *world)
{
    mend_and_consent(world);
    if (release_isbs(world)) {
        calm_settle(world, "the ISBs have been released");
        consent_until_done(world);
    }
    mend_and_consent(world); /* once more, for rollouts whose deletion has only now ended */
    check_all_has_converged(world);
    check_fleets_at_rest(world);
    policies_delete(world);
    calm_settle(world, "the policies have gone");
    world_count(world, "converged");
}

static void play(struct world *world)
{
    stir(world);
    world->numaflow->options.faults = (struct sim_faults){0};
    world_run_for(world, world_between(world, 0, MINUTE));
    trimtab_set_mishaps(world, (struct mishaps){0});
    policies_drop_windows(world);
    calm_settle(world, "the faults have stopped");
    check_all_is_stated(world);
    check_fleets_at_rest(world);
    calm_restart(world);
    if (world_percent(world, 30))
        restores_restore_all(world);

    converge(world);
    calm_restart(world);
    calm_edit_by_hand(world);
    calm_respell(world);
    /* Each costs a third of a whole story, and may leave a change that is held. */
    if (world_percent(world, 40))
        calm_try_new_code(world);
    else
        for (int i = 0; i < 4; i++)
            foresight_check_a_commit(world);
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
