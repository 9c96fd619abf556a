/* A reduce loses no open window without consent, and is handed no batch too late to count. */
#include "tests/model/facts/children.h"
#include "tests/model/facts/consents.h"
#include "tests/model/facts/families.h"
#include "tests/model/facts/messages.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/model/rules/rules.h"

/* A killed source's last batch is offered again after this long. */
#define REDELIVERY_TIME (30 * SECOND)

static bool pauses(const struct deed *deed)
{
    return spec_is_paused(deed->new_spec) && !spec_is_paused(deed->old_spec);
}

static bool loses_windows(const struct deed *deed)
{
    const struct child *pipeline = deed->child;
    const json_t *reduce = spec_reduce(deed->new_spec);
    if (deed->deletes || !reduce)
        return pipeline_has_windows(pipeline, deed->old_spec);
    bool restarts = !json_equal(reduce, spec_reduce(deed->old_spec)) &&
                    !json_equal(reduce, spec_reduce(pipeline->deployed));
    return (restarts || pauses(deed)) && pipeline_has_windows_in_pods(pipeline, deed->old_spec);
}

static bool is_agreed_with(struct world *world, const struct child *pipeline,
                           struct family *changer)
{
    return policy_is_proceed(world, pipeline, changer) ||
           annotation_allows_change(world, pipeline, changer);
}

static bool is_agreed_for_platform(struct world *world, const struct child *pipeline,
                                   const char *name)
{
    struct family *platform = family_named(world, name);
    return platform && spell_held_lately(world, platform->asks_for_pause) &&
           is_agreed_with(world, pipeline, platform);
}

/* A pause is for whoever asks for it: the user, the ISB or the controller. */
static bool is_agreed(struct world *world, const struct deed *deed)
{
    const struct child *pipeline = deed->child;
    if (deed->deletes && pipeline->role != ROLE_SERVES &&
        spell_held_lately(world, pipeline->marked))
        return true;
    if (!pauses(deed) && strategy_skips_drain(world, deed->family))
        return true;
    return is_agreed_with(world, pipeline, deed->family) ||
           (pauses(deed) &&
            (annotation_allows_pause(world, deed->family) ||
             is_agreed_for_platform(world, pipeline, users_parent(pipeline->isb.text).text) ||
             is_agreed_for_platform(world, pipeline, CONTROLLER_NAME)));
}

static void judge_resume(struct world *world, const struct deed *deed)
{
    const json_t *spec = deed->new_spec;
    msec_t paused_at = timestamp_parse(k8s_annotation(deed->before, NUMAFLOW_PAUSE_STAMP));
    msec_t redelivered_at = paused_at + world->numaflow->options.source_linger + REDELIVERY_TIME;
    if (spec_stream(spec) && spec_reduce(spec) && !spec_is_stopped(spec) &&
        deed->child->has_ingested)
        world_require(world, world->now >= redelivered_at,
                      "%s was resumed so soon that its reduce drops a batch",
                      k8s_name(deed->after));
}

static bool streams_into_reduce(const json_t *spec)
{
    return spec_stream(spec) && spec_reduce(spec) && !spec_is_paused(spec);
}

static bool puts_batch_at_stake(const struct world *world, const struct deed *deed)
{
    return streams_into_reduce(deed->old_spec) && streams_into_reduce(deed->new_spec) &&
           !spec_is_invalid(deed->new_spec) && deed->child->has_ingested &&
           !strategy_skips_drain(world, deed->family);
}

/* A stop or a start that Numaflow has refused was none. */
static bool source_is_down(const struct deed *deed)
{
    return spec_is_stopped(spec_is_invalid(deed->old_spec) ? deed->child->deployed
                                                           : deed->old_spec);
}

/* Nothing shows that one hand edit has stopped it, once a second has written over that. */
static void judge_start(struct world *world, const struct deed *deed)
{
    const struct child *pipeline = deed->child;
    msec_t rest = world->numaflow->options.source_linger + REDELIVERY_TIME;
    bool is_hidden = pipeline->was_stopped_by_hand && pipeline->is_started_by_hand;
    world_require(world, is_hidden || world->now - pipeline->stopped.since >= rest,
                  "%s was started so soon that its reduce drops a batch", pipeline->name.text);
}

/* A hand edit that Numaflow has refused may hide an earlier one, which has restarted it. */
static void judge_source_restart(struct world *world, const struct deed *deed)
{
    const json_t *source = spec_source(deed->new_spec);
    world_require(
        world,
        spec_is_invalid(deed->old_spec) || json_equal(source, spec_source(deed->old_spec)) ||
            json_equal(source, spec_source(deed->child->deployed)) ||
            is_agreed_with(world, deed->child, deed->family),
        "the source of %s was restarted, so its reduce drops a batch", deed->child->name.text);
}

void judge_windows(struct world *world, const struct deed *deed)
{
    struct child *pipeline = deed->child;
    if (deed->after && spec_is_paused(deed->old_spec) && !spec_is_paused(deed->new_spec))
        judge_resume(world, deed);
    if (puts_batch_at_stake(world, deed) && !spec_is_stopped(deed->new_spec))
        (source_is_down(deed) ? judge_start : judge_source_restart)(world, deed);
    /* What Numaflow has never built has no window. Nobody can be asked about those of a stray, and
     * to leave it running would split the windows of the Pipeline that serves. */
    bool is_unbuilt = deed->family->deleted.holds && !json_at(deed->before, "status", "phase");
    if (k8s_deleted_at(deed->before) || is_unbuilt || pipeline->is_stray || !loses_windows(deed))
        return;
    world_count(world, "windows lost");
    world_require(world, is_agreed(world, deed), "%s lost its open windows without consent",
                  pipeline->name.text);
    world_require(world, deed->family->owned_up_at >= pipeline->lost_windows_at,
                  "%s lost its open windows in silence", pipeline->name.text);
    pipeline->lost_windows_at = world->now;
}
