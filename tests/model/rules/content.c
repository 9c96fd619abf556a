/* What Trimtab writes into a child's spec, and whose objects it writes to. */
#include "tests/model/rules/rules.h"

static size_t count_sources(const json_t *spec)
{
    const json_t *first = spec_source(spec);
    return json_object_size(json_at(first ? first : spec, "source"));
}

static void judge_shape(struct world *world, const struct deed *deed)
{
    const char *name = deed->child->name.text;
    world_require(world, count_sources(deed->new_spec) <= 1, "%s was given two sources in one",
                  name);
    world_require(world,
                  deed->family->kind != ISB_ROLLOUT || !deed->before ||
                      !isb_needs_replacing(deed->old_spec, deed->new_spec),
                  "%s was changed in place, and needs replacing", name);
}

/* A forced drain swaps the whole spec, but behind stopped sources their rate means nothing. */
static void judge_ignored_path(struct world *world, const struct deed *deed)
{
    struct ignorable was = spec_ignorable(deed->old_spec);
    struct ignorable is = spec_ignorable(deed->new_spec);
    bool is_in_service = deed->child->role != ROLE_IS_OUT && !deed->child->failed_spec;
    if (was.holder && is.holder && is_in_service)
        world_require(world, json_equal(json_at(was.holder, was.key), json_at(is.holder, is.key)),
                      "%s of %s was written, and is to be ignored", is.path,
                      deed->child->name.text);
}

static void judge_namesake(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    const char *name = family->name.text;
    const json_t *namesake = api_get(world->api, family->kind->child, name);
    if (!deed->before)
        world_require(world, !k8s_label(namesake, TRACKING_LABEL),
                      "%s was started beside the plain %s", deed->child->name.text, name);
    if (!k8s_label(deed->before, TRACKING_LABEL))
        return;
    world_require(world, k8s_annotation(family->rollout, ANNOTATION_ADOPT),
                  "the plain %s was written to unasked", name);
    world_require(world, json_equal(deed->old_spec, deed->new_spec),
                  "%s was restarted by its adoption", name);
    world_require(world, !k8s_label(deed->after, TRACKING_LABEL),
                  "%s is adopted, and its old deployer would still prune it", name);
}

void judge_content(struct world *world, const struct deed *deed)
{
    if (!deed->after)
        return;
    judge_shape(world, deed);
    judge_namesake(world, deed);
    if (json_at(deed->family->rollout, "spec", "heal", "ignore"))
        judge_ignored_path(world, deed);
}
