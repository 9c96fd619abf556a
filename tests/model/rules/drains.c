/* No change above direct meets a Pipeline that is not safe by the table in docs/drains.md, and
 * none goes on undrained in silence. */
#include "tests/model/facts/children.h"
#include "tests/model/facts/consents.h"
#include "tests/model/facts/families.h"
#include "tests/model/facts/messages.h"
#include "tests/model/numaflow.h"
#include "tests/model/rules/rules.h"
#include "tests/model/trimtab.h"

/* Those of docs/drains.md, less the fraction of a second that a timestamp drops. */
#define FAILURE_PATIENCE (29 * SECOND)
#define PAUSE_MARGIN (59 * SECOND)
#define DEPLOY_PATIENCE (299 * SECOND)
#define LAST_LOOK (14 * SECOND)

struct encounter {
    struct child *pipeline;
    const json_t *object; /* the Pipeline as the change meets it */
    const struct deed *deed;
    enum risk risk;
};

/* Numaflow stops a vertex at once that is edited during a pause, or is ordered. */
static bool has_halted_reader(const struct world *world, const struct child *pipeline)
{
    JSON_EACH_MEMBER (name, vertex, api_all(world->api, &numaflow_vertices))
        if (streq(k8s_label(vertex, NUMAFLOW_PIPELINE_NAME), pipeline->name.text) &&
            !json_at(vertex, "spec", "source") && spec_is_paused(json_at(vertex, "spec")))
            return true;
    return false;
}

/* The time to drain begins when the sources are down. A backlog that falls gets more than the
 * declared grace period, unless nobody can count it. */
static bool has_had_its_chance(struct world *world, const struct encounter *it)
{
    const struct child *pipeline = it->pipeline;
    const json_t *spec = json_at(it->object, "spec");
    msec_t linger = pipeline->streams_throughout ? world->numaflow->options.source_linger : 0;
    msec_t declared =
        MIN(spec_grace(family_declared_spec(pipeline->family)), pipeline->grace_at_pause);
    /* A change that was written in this pause has stopped its vertices. */
    bool had_time = pipeline->is_paused_by_hand || spec_grace(spec) > linger ||
                    pipeline->changed_gravely_at > pipeline->paused.since;
    /* A pause that was withdrawn too early has left the sources down. */
    struct spell halted = pipeline->halted;
    msec_t stamped_at = timestamp_parse(k8s_annotation(it->object, NUMAFLOW_PAUSE_STAMP));
    if (stamped_at && stamped_at + SECOND < halted.since)
        halted.since = stamped_at;
    bool is_stuck = spec_is_stuck(pipeline->deployed) || has_halted_reader(world, pipeline) ||
                    numaflow_is_ingesting(world, pipeline->name.text) || trimtab_is_blind(world) ||
                    spell_held_lately(world, world->oracle->controller_is_down) ||
                    spell_has_lasted(world, halted, linger + declared + LAST_LOOK);
    return spec_is_halted(spec) &&
           ((streq(numaflow_phase(it->object), "Paused") && had_time) ||
            spell_has_lasted(world, pipeline->failing, FAILURE_PATIENCE) ||
            (is_stuck && spell_has_lasted(world, halted, linger + declared - SECOND)));
}

static bool has_failed(const struct world *world, const struct encounter *it)
{
    return spec_is_unhealthy(it->deed->old_spec) ||
           spell_held_lately(world, it->pipeline->failing) ||
           spell_has_lasted(world, it->pipeline->unready, DEPLOY_PATIENCE);
}

/* Where nothing is lost, nobody waits for pods that crash, nor for a Pipeline that has failed on
 * the way back to code that it has had. */
static bool is_beyond_draining(const struct world *world, const struct encounter *it)
{
    return it->risk == RISK_SOME &&
           (spell_held_lately(world, it->pipeline->crashes) ||
            spec_crashes(json_at(it->object, "spec")) ||
            (child_is_returning(it->deed) &&
             (!child_is_pipeline(it->deed->child) || has_failed(world, it))));
}

/* Proceed waits for one drain, where one can be had. */
static bool cannot_be_drained(const struct world *world, const struct encounter *it)
{
    const struct child *pipeline = it->pipeline;
    const struct family *changer = it->deed->family;
    if (changer == pipeline->family)
        return pipeline->role != ROLE_SERVES;
    return spell_held_lately(world, pipeline->family->suspended) ||
           spell_has_lasted(world, changer->asks_for_pause, 2 * PAUSE_MARGIN);
}

static bool is_allowed_by_policy(struct world *world, const struct encounter *it)
{
    struct family *changer = it->deed->family;
    const json_t *spec = json_at(it->object, "spec");
    /* A platform goes by a view of the Pipeline that may be stale. */
    bool is_spared =
        it->risk == RISK_SOME && changer->kind != CONTROLLER_ROLLOUT &&
        (pipeline_seems_to_have_windows_in_pods(it->pipeline, spec) ||
         (changer->kind->platform && spell_held_lately(world, it->pipeline->is_spared)));
    bool has_waited = is_spared || is_beyond_draining(world, it) || has_had_its_chance(world, it);
    bool drops_late = changer->kind == ISB_ROLLOUT &&
                      spell_is_known(world, it->pipeline->reduces) && !child_is_returning(it->deed);
    if (it->risk == RISK_SOME && has_waited && !drops_late &&
        (policy_is_auto(world, it->pipeline, changer) || child_is_returning(it->deed)))
        return true;
    return policy_is_proceed(world, it->pipeline, changer) &&
           (has_waited || cannot_be_drained(world, it));
}

static bool is_discarded(const struct world *world, const struct encounter *it)
{
    return it->deed->child == it->pipeline && it->deed->deletes &&
           it->pipeline->role != ROLE_SERVES && spell_held_lately(world, it->pipeline->marked);
}

/* Nothing can be paused through a controller that is down, or whose installation has failed. */
static bool controller_is_down(const struct world *world, const struct deed *deed)
{
    bool never_came = !world->oracle->controller_was_installed &&
                      streq(numaflow_phase(deed->before), "Failed") &&
                      world->now >= deed->child->created_at + DEPLOY_PATIENCE;
    return deed->family->kind == CONTROLLER_ROLLOUT &&
           (never_came || spell_held_lately(world, world->oracle->controller_is_down));
}

/* A record from before this change, or one that an earlier write has used, speaks of another. The
 * discarding of a retired Pipeline belongs to no commit. */
static bool has_owned_up(const struct world *world, const struct deed *deed)
{
    msec_t began = deed->child->role == ROLE_IS_OUT
                       ? 0
                       : family_change_began(world, deed->family, trimtab_write_sent_at(world));
    return deed->family->owned_up_at >= MAX(began, deed->child->changed_gravely_at);
}

/* Returns whether the change goes on undrained. */
static bool require_safe(struct world *world, const struct encounter *it)
{
    struct family *changer = it->deed->family;
    const char *name = it->pipeline->name.text;
    if (!it->pipeline->has_ingested ||
        pipeline_is_drained(
            world, it->pipeline, json_at(it->object, "spec"),
            it->deed->child == it->pipeline && !it->deed->deletes ? it->deed->new_spec : NULL))
        return false;
    world_require(world,
                  is_allowed_by_policy(world, it) || is_discarded(world, it) ||
                      strategy_skips_drain(world, changer) || controller_is_down(world, it->deed) ||
                      annotation_allows_change(world, it->pipeline, changer),
                  "a %s change of %s met Pipeline %s, which was not safe",
                  it->risk == RISK_SOME ? "risky" : "destructive", changer->name.text, name);
    world_require(world, has_owned_up(world, it->deed),
                  "%s went on with Pipeline %s undrained, in silence", changer->name.text, name);
    return true;
}

/* To force a drain is to let other code meet old messages, behind sources that are stopped. */
static bool forces_drain(const struct deed *deed, enum risk risk)
{
    return risk == RISK_SOME && spec_is_stopped(deed->new_spec) &&
           (deed->child->role == ROLE_IS_OUT || deed->child->failed_spec ||
            streq(k8s_label(deed->after, LABEL_STATE), STATE_RETIRED));
}

void judge_pipeline_change(struct world *world, const struct deed *deed)
{
    struct child *pipeline = deed->child;
    const char *isb = json_str_at(deed->new_spec, "interStepBufferServiceName");
    world_require(world,
                  !isb || streq(isb, json_str_at(deed->old_spec, "interStepBufferServiceName")) ||
                      streq(isb, pipeline->isb.text),
                  "%s was moved to another ISB in place", pipeline->name.text);

    enum risk risk = child_risk(deed);
    /* What Numaflow has never built has taken no message. The ledger shows if that is wrong. */
    bool is_unbuilt = deed->family->deleted.holds && !json_at(deed->before, "status", "phase");
    if (risk == RISK_NONE || is_unbuilt || forces_drain(deed, risk) ||
        !api_get(world->api, &numaflow_isbs, pipeline->isb.text))
        return;
    if (require_safe(world, &(struct encounter){pipeline, deed->before, deed, risk}))
        messages_forfeit(world, deed);
}

/* No write to an ISB or a controller can be made to depend on a Pipeline, so it may meet one that
 * has just been resumed by hand, has just strayed in, or was asked for no pause when it came. One
 * that is kept is the user's again. */
static bool is_in_reach(const struct world *world, const struct child *pipeline,
                        const struct family *changer)
{
    bool is_kept = pipeline->role == ROLE_IS_OUT && pipeline->paused.holds &&
                   streq(k8s_label(pipeline->object, LABEL_STATE), STATE_KEPT);
    return child_is_alive(pipeline) && !is_kept && !is_news(world, pipeline->resumed_by_hand_at) &&
           !((pipeline->is_stray || strategy_skips_drain(world, changer)) &&
             is_news(world, pipeline->created_at));
}

static bool runs_on(const struct child *child, const struct child *platform)
{
    return child_is_pipeline(child) && child->object &&
           (platform->family->kind == CONTROLLER_ROLLOUT ||
            streq(child->isb.text, platform->name.text));
}

/* Numaflow's finalizer keeps the ISB for a trial that came too late to be seen. */
static void judge_isb_deletion(struct world *world, const struct deed *deed)
{
    for (struct child *child = world->oracle->children; child; child = child->next)
        if (runs_on(child, deed->child) && !is_news(world, child->created_at))
            world_require(world, annotation_allows_deletion(world, deed->family),
                          "ISB %s was deleted under %s", deed->child->name.text, child->name.text);
}

static void judge_controller_deletion(struct world *world, const struct deed *deed)
{
    for (const struct family *other = world->oracle->families; other; other = other->next)
        if (other != deed->family && other->rollout &&
            !is_news(world, k8s_created_at(other->rollout)))
            world_require(world, annotation_allows_deletion(world, deed->family),
                          "the controller was deleted before %s", other->name.text);
}

/* What a restarted ISB delivers again comes too late for a reduce. */
static enum risk platform_risk_to(const struct world *world, const struct deed *deed,
                                  const struct child *pipeline)
{
    bool makes_late =
        isb_restarts(deed->old_spec, deed->new_spec) && spell_is_known(world, pipeline->reduces);
    return MAX(child_risk(deed), makes_late ? RISK_SOME : RISK_NONE);
}

void judge_platform_change(struct world *world, const struct deed *deed)
{
    bool is_controller = deed->family->kind == CONTROLLER_ROLLOUT;
    if (deed->deletes) {
        (is_controller ? judge_controller_deletion : judge_isb_deletion)(world, deed);
        return;
    }
    /* docs/controllers.md: there is no trial of a controller, and `progressive` pauses nothing. */
    if (is_controller && spell_held_lately(world, deed->family->progressive))
        return;
    for (struct child *child = world->oracle->children; child; child = child->next) {
        if (!runs_on(child, deed->child) || !is_in_reach(world, child, deed->family))
            continue;
        enum risk risk = platform_risk_to(world, deed, child);
        if (risk != RISK_NONE)
            require_safe(world, &(struct encounter){child, child->object, deed, risk});
    }
}
