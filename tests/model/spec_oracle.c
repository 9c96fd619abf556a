#include "tests/model/spec_oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "tests/model/users.h"

static bool is_promoted(const json_t *child)
{
    return streq(k8s_label(child, LABEL_STATE), STATE_PROMOTED);
}

static void judge_content(struct world *world, const struct declaration *declaration,
                          const struct api_change *change)
{
    const char *name = k8s_name(change->after);
    const json_t *old = json_at(change->before, "spec");
    const json_t *new = json_at(change->after, "spec");
    const json_t *first = json_array_get(json_at(new, "vertices"), 0);
    world_require(world, json_object_size(json_at(first ? first : new, "source")) <= 1,
                  "%s was given two sources in one", name);
    world_require(world, declaration->kind != ISB_ROLLOUT || !old || !isb_needs_replacing(old, new),
                  "%s was changed in place, and needs replacing", name);

    struct ignorable was = spec_ignorable(old);
    struct ignorable is = spec_ignorable(new);
    if (declaration->ignores && was.holder && is.holder && is_promoted(change->before) &&
        is_promoted(change->after))
        world_require(world, json_equal(json_at(was.holder, was.key), json_at(is.holder, is.key)),
                      "%s of %s was written, and is to be ignored", is.path, name);
}

static void judge_namesake(struct world *world, const struct declaration *declaration,
                           const struct api_change *change)
{
    const char *name = declaration->name;
    const json_t *namesake = api_get(world->api, declaration->kind->child, name);
    if (!change->before)
        world_require(world, !namesake || k8s_label(namesake, TRACKING_LABEL) == NULL,
                      "%s was started beside the plain %s", k8s_name(change->after), name);
    if (!k8s_label(change->before, TRACKING_LABEL))
        return;
    world_require(world, declaration->adopts, "the plain %s was written to unasked", name);
    world_require(world,
                  json_equal(json_at(change->before, "spec"), json_at(change->after, "spec")),
                  "%s was restarted by its adoption", name);
    world_require(world, !k8s_label(change->after, TRACKING_LABEL),
                  "%s is adopted, and its old deployer would still prune it", name);
}

void spec_oracle_judge(struct world *world, const struct api_change *change)
{
    if (!streq(change->writer, FIELD_MANAGER) || !change->after)
        return;
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        const struct declaration *declaration = &world->users->all[i];
        if (declaration->kind->bare || !streq(change->plural, declaration->kind->child->plural) ||
            !streq(users_parent(k8s_name(change->after)).text, declaration->name))
            continue;
        judge_content(world, declaration, change);
        judge_namesake(world, declaration, change);
    }
}
