/* A user's pause, stop or suspension stands, and Trimtab stops nothing that is to run. */
#include "tests/model/facts/messages.h"
#include "tests/model/platform.h"
#include "tests/model/rules/rules.h"

/* It changes nothing, and keeps an update that may still be on its way from landing. */
static bool only_fences(const struct deed *deed)
{
    const char *nudge = k8s_label(deed->after, LABEL_NUDGE);
    return deed->family->kind->platform && json_equal(deed->old_spec, deed->new_spec) && nudge &&
           !streq(nudge, k8s_label(deed->before, LABEL_NUDGE));
}

/* docs/upgrades.md: a source that would restart before a reduce is stopped for a while. */
static bool rests_source(const struct deed *deed)
{
    return spec_stream(deed->old_spec) && spec_stream(deed->new_spec) &&
           pipeline_has_windows_in_pods(deed->child, deed->old_spec) &&
           deed->family->owned_up_at >= deed->child->changed_gravely_at;
}

/* A hand edit has started what Trimtab had stopped, and has yet to give its scale back. */
static bool heals_start(const struct deed *deed)
{
    return deed->child->is_started_by_hand &&
           k8s_annotation(deed->before, ANNOTATION_TEMPORARY_SCALE);
}

/* A rollout whose riders cannot be checked keeps the pause that it had. */
static bool keeps_pause(const struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    return platform_has_typo(world) && json_at(family->rollout, "spec", "riders") &&
           spec_reduce(deed->new_spec) && spell_held_since(family->paused, deed->child->created_at);
}

static bool may_stop(const struct world *world, const struct deed *deed)
{
    return deed->child->role != ROLE_SERVES || deed->child->is_stray ||
           !spell_is_known(world, deed->family->runs) || json_at(deed->new_spec, "ordered") ||
           rests_source(deed) || heals_start(deed) || keeps_pause(world, deed);
}

void judge_holds(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    const char *name = deed->child->name.text;
    const json_t *old = deed->old_spec;
    const json_t *new = deed->new_spec;
    /* Trimtab reports on a NumaflowController, and status goes on during a suspension. */
    const json_t *status = json_at(deed->after, "status");
    bool reports = status && !json_equal(status, json_at(deed->before, "status"));
    /* Nor does a suspension stand in the way of somebody's deletion. */
    bool lets_go = k8s_deleted_at(deed->before) && json_equal(old, new ? new : old);
    world_require(
        world, reports || lets_go || only_fences(deed) || !spell_is_known(world, family->suspended),
        "%s was written while its rollout was suspended", name);
    if (!new)
        return;

    bool resumes = (!old || spec_is_paused(old)) && !spec_is_paused(new);
    world_require(world, !resumes || !spell_is_known(world, family->paused),
                  "the user's pause of %s was overridden", name);
    bool starts = (!old || spec_is_stopped(old)) && !spec_is_stopped(new);
    world_require(world, !starts || !spell_is_known(world, family->stopped),
                  "the user's stop of %s was overridden", name);
    bool stops = old && !spec_is_stopped(old) && spec_is_stopped(new);
    world_require(world, !stops || may_stop(world, deed), "the promoted %s was left no pod", name);
}
