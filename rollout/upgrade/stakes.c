#include "rollout/upgrade/stakes.h"

#include "rollout/child/adoption.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/windows.h"

bool stakes_spare(const struct round *r, const struct child *child, const json_t *pipeline)
{
    return r->kind->platform->spares_pods && r->kind->platform->spares_pods(r, child) &&
           windows_lost_by_pause(pipeline) && windows_outlast_restart(pipeline);
}

const char *stakes_describe_spared(struct round *r, const json_t *pipeline)
{
    return round_text(r,
                      "Pipeline %s may lose messages that the restart makes late, as a pause would "
                      "drop the open windows of reduce vertex %s",
                      k8s_name(pipeline), windows_lost_by_pause(pipeline));
}

const json_t *stakes_concern(struct round *r, const struct child *child,
                             const struct platform_users *users)
{
    json_t *names = round_keep(r, json_copy(users->managed));
    if (child->change.class != CHANGE_REPLACE)
        json_array_extend(names, users->beside);
    return names;
}

/* Of windows that a Pipeline keeps in its pods. Whether the loss is agreed to is left open. */
static struct stakes stakes_in_pods(struct round *r, const struct child *child,
                                    const json_t *pipeline)
{
    bool spared = stakes_spare(r, child, pipeline);
    /* Going back from an ISB that has failed must always be possible. */
    if (spared && child_returns_from_failure(r, child))
        return (struct stakes){0};
    const char *reduce = windows_lost_by_pause(pipeline);
    if (!reduce)
        return (struct stakes){.has_windows = windows_are_in_pods(pipeline)};
    return (struct stakes){true, round_text(r, "%s", reduce), spared,
                           spared ? stakes_describe_spared(r, pipeline)
                                  : windows_describe_loss(r, k8s_name(pipeline), reduce)};
}

static struct stakes stakes_of_managed(struct round *r, const struct child *child, const char *name)
{
    AUTO_JSON json_t *pipeline = round_load(r, STORE_PIPELINES, name);
    struct stakes stakes = stakes_in_pods(r, child, pipeline);
    if (!stakes.reduce)
        return stakes;
    AUTO_JSON json_t *parent =
        round_load(r, STORE_PIPELINE_ROLLOUTS, platform_user_parent(r, name).text);
    struct rollout rollout = round_peer(r, PIPELINE_ROLLOUT, parent);
    if (consent_to_upgrade(r, &rollout, r->rollout) < CONSENT_PROCEED)
        stakes.blocker = round_text(r, "%s", rollout.name);
    return stakes;
}

static bool stands_still(const json_t *pipeline)
{
    return pipeline_wants_pause(json_at(pipeline, "spec")) &&
           streq(numaflow_phase(pipeline), "Paused");
}

/* Only its user can pause it, so even a reduce on a claim may meet an ISB's restart running. */
struct stakes stakes_of_unmanaged(struct round *r, const struct child *child, const char *name)
{
    if (child->change.class == CHANGE_REPLACE || !platform_user_reduces(r, name))
        return (struct stakes){0};
    AUTO_JSON json_t *pipeline = round_load(r, STORE_PIPELINES, name);
    const char *reduce = windows_open_in(pipeline);
    struct stakes stakes = {0};
    if (windows_lost_by_pause(pipeline))
        stakes = stakes_in_pods(r, child, pipeline);
    else if (reduce && r->kind->hosts_buffers && !stands_still(pipeline) &&
             !child_returns_from_failure(r, child))
        stakes = (struct stakes){
            true, round_text(r, "%s", reduce), true,
            round_text(r,
                       "Pipeline %s has no rollout, and until you pause or adopt it, reduce vertex "
                       "%s may drop messages that the restart makes late",
                       name, reduce),
            .unpaused = name};
    if (stakes.reduce && consent_to_change(r, child) < CONSENT_PROCEED)
        stakes.blocker = name;
    return stakes;
}

/* Of those that are agreed to, a loss that is certain is named before one that is not. */
static void add_stakes(struct stakes *all, struct stakes one)
{
    bool has_windows = all->has_windows || one.has_windows;
    if (one.blocker || (one.reduce && !(one.is_spared && all->reduce)))
        *all = one;
    all->has_windows = has_windows;
}

struct stakes stakes_of(struct round *r, const struct child *child,
                        const struct platform_users *users)
{
    struct stakes stakes = {0};
    const json_t *names = stakes_concern(r, child, users);
    JSON_EACH (name, names)
        if (!stakes.blocker && platform_user_reduces(r, json_string_value(name)))
            add_stakes(&stakes, stakes_of_managed(r, child, json_string_value(name)));
    /* A change that waits for them to be adopted can pause them by then. */
    bool awaits_adoptions = r->kind->hosts_buffers && adoption_pipelines_in_the_way(r, child);
    JSON_EACH (name, users->unmanaged) {
        struct stakes one = stakes_of_unmanaged(r, child, json_string_value(name));
        if (!stakes.blocker && !(one.unpaused && awaits_adoptions))
            add_stakes(&stakes, one);
    }
    return stakes;
}
