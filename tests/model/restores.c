#include "tests/model/restores.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "tests/model/backup.h"
#include "tests/model/calm.h"
#include "tests/model/platform.h"
#include "tests/model/trimtab.h"
#include "tests/model/users.h"

/* docs/backup.md: while the labels are not kept in line, they may give the children other roles. */
static bool labels_mislead(const struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = users_rollout(world, declaration);
    const char *current = users_child(world, declaration);
    const char *own =
        k8s_label(api_get(world->api, declaration->kind->child, current), LABEL_STATE);
    if (!declaration->suspended && !declaration->warns && !k8s_deleted_at(rollout))
        return false;
    JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child)) {
        const char *state = k8s_label(child, LABEL_STATE);
        if (k8s_is_controlled_by(child, rollout) && !streq(name, current) &&
            (streq(state, STATE_PROMOTED) || (!state && !own)))
            return true;
    }
    return streq(own, STATE_TRIAL);
}

void restores_lose_status(struct world *world)
{
    if (!trimtab_is_idle(world))
        return;
    EACH_DECLARATION (declaration, world) {
        if (!users_rollout(world, declaration) || !world_percent(world, 60) ||
            labels_mislead(world, declaration))
            continue;
        world_say(world, "fault", "the status of %s is lost", declaration->name);
        world_count(world, "status lost");
        backup_lose_status(world, &declaration->kind->resource, declaration->name);
    }
    world_run_for(world, SECOND);
}

/* A new object: for each rollout its promoted child and its trial, and the labels of its
 * children. A retired one may get on with its drain, by the rules for that, and is left out. */
static json_t *roles_of(const struct world *world)
{
    json_t *roles = json_object();
    EACH_DECLARATION (declaration, world) {
        const json_t *rollout = users_rollout(world, declaration);
        const json_t *status = json_at(rollout, "status");
        json_t *children = json_object();
        JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child))
            if (k8s_is_controlled_by(child, rollout) &&
                !str_in(k8s_label(child, LABEL_STATE), STATE_RETIRED, STATE_KEPT))
                json_put_at(children, json_string(str_or(k8s_label(child, LABEL_STATE), "")), name);
        json_put_at(roles,
                    json_pack("[O?, O?, o]", json_at(status, "child", "name"),
                              json_at(status, "trial", "name"), children),
                    declaration->name);
    }
    return roles;
}

/* Numaflow fails a Pipeline on a broken ISB when it next looks at it, as it does after a restore.
 */
static bool has_failed(const struct world *world, const json_t *rollout)
{
    const json_t *isb =
        api_get(world->api, ISB_ROLLOUT->child, json_str_at(rollout, "status", "child", "isb"));
    return str_ends(json_str_at(k8s_condition(rollout, CONDITION_HEALTHY), "reason"), "Failed") ||
           spec_is_unhealthy(json_at(isb, "spec"));
}

/* docs/backup.md: only status knows of an earlier spec that is tried, of the riders that a trial
 * holds, and that a commit was in line before its child failed. */
static bool rests_on_status(const struct world *world, const json_t *rollout)
{
    const json_t *status = json_at(rollout, "status");
    bool drains_earlier_spec =
        json_at(status, "trial", "salvage", "tried") &&
        !streq(json_str_at(status, "trial", "hash"), json_str_at(status, "specHash"));
    return (json_at(status, "substitute") && json_at(status, "trial")) || drains_earlier_spec ||
           (json_at(status, "trial", "heldRiders") && platform_has_typo(world)) ||
           (streq(json_str_at(status, "turn", "state"), "Waiting") && has_failed(world, rollout));
}

/* Its trial, or the ISB of one of its Pipelines. A restored rollout would wait for it, or know
 * nothing of it. */
static bool lacks_an_object(const struct world *world, const struct declaration *declaration)
{
    const json_t *status = json_at(users_rollout(world, declaration), "status");
    const char *trial = json_str_at(status, "trial", "name");
    const char *isb = json_str_at(status, "child", "isb");
    JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child)) {
        const char *home = json_str_at(child, "spec", "interStepBufferServiceName");
        if (home && streq(k8s_label(child, LABEL_PARENT), declaration->name) &&
            !api_get(world->api, ISB_ROLLOUT->child, home))
            return true;
    }
    return (trial && !api_get(world->api, declaration->kind->child, trial)) ||
           (isb && !api_get(world->api, ISB_ROLLOUT->child, isb));
}

/* A backup leaves out what is being deleted. What is suspended, or only reports drift,
 * is not put right, so its labels may not say what its status does. */
static bool can_be_backed_up(const struct world *world)
{
    EACH_DECLARATION (declaration, world) {
        const json_t *rollout = users_rollout(world, declaration);
        const json_t *status = json_at(rollout, "status");
        if (rollout && (k8s_deleted_at(rollout) || declaration->suspended || declaration->warns ||
                        !json_at(status, "child") || json_at(status, "child", "deleted") ||
                        rests_on_status(world, rollout) || lacks_an_object(world, declaration)))
            return false;
        JSON_EACH_MEMBER (name, child, api_all(world->api, declaration->kind->child))
            if (k8s_deleted_at(child))
                return false;
    }
    return true;
}

/* docs/backup.md: a replacement that was blocked is tried afresh, an abort that a retry has undone
 * acts again, and the restore is the restart that made a change wait. */
static bool may_move_on(const json_t *rollout)
{
    const json_t *status = json_at(rollout, "status");
    return (k8s_condition_is_true(rollout, CONDITION_BLOCKED) &&
            streq(json_str_at(status, "pendingChange", "class"), "replace")) ||
           ((json_at(status, "trial") || json_at(status, "waiting")) &&
            str_starts(k8s_annotation(rollout, ANNOTATION_ABORT),
                       str_or(json_str_at(status, "specHash"), ""))) ||
           (json_at(status, "waiting") && k8s_annotation(rollout, ANNOTATION_RESTART));
}

/* Leaves those out, along with the ISBs or pipelines that follow them. */
static json_t *lasting_roles_of(const struct world *world)
{
    json_t *roles = roles_of(world);
    EACH_DECLARATION (mover, world) {
        if (!may_move_on(users_rollout(world, mover)))
            continue;
        EACH_DECLARATION (it, world)
            if (it == mover || (it->kind->uses_isb && mover->kind->hosts_buffers) ||
                (it->kind->hosts_buffers && mover->kind->uses_isb))
                json_object_del(roles, it->name);
    }
    return roles;
}

void restores_restore_all(struct world *world)
{
    if (!can_be_backed_up(world))
        return;
    world_count(world, "restore");
    AUTO_JSON json_t *before = lasting_roles_of(world);
    trimtab_kill(world, 1);
    AUTO_JSON json_t *backup = backup_take_away(world, world_percent(world, 50));
    while (json_array_size(backup) > 0) {
        size_t next = world_pick(world, (uint32_t)json_array_size(backup));
        const char *plural = json_string_value(json_array_get(json_array_get(backup, next), 0));
        const char *name = json_string_value(json_array_get(json_array_get(backup, next), 1));
        world_run_for(world, world_between(world, 0, world_percent(world, 70) ? 100 : 20 * SECOND));
        world_say(world, BACKUP_TOOL, "restores %s %s", plural, name);
        backup_bring_back(world, plural, name);
        json_array_remove(backup, next);
    }
    world_run_for(world, 2 * REACTION_TIME);
    AUTO_JSON json_t *after = roles_of(world);
    JSON_EACH_MEMBER (name, roles, before)
        world_require(world, json_equal(roles, json_at(after, name)),
                      "the children of %s have other roles after a restore", name);
    calm_settle(world, "a restore");
}
