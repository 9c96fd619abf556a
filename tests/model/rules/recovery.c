/* A spec is set aside only for a reason, and what needs approval goes nowhere without it. */
#include "heal/hash.h"
#include "tests/model/facts/families.h"
#include "tests/model/rules/rules.h"

static bool is_asked(const struct family *family, const char *key)
{
    return str_starts(k8s_annotation(family->rollout, key),
                      hash_spec(family_declared_spec(family)).text);
}

static const json_t *strategy_of(const struct family *family)
{
    return json_at(family->rollout, "spec", "strategy");
}

/* A write of status has the rollout's version as its precondition, so it has seen all of this. */
void judge_substitute(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    const char *name = family->name.text;
    const json_t *old = json_at(deed->before, "status");
    const json_t *it = json_at(deed->after, "status", "substitute");
    if (!it || json_same(it, json_at(old, "substitute")) || json_at(old, "history", "lost"))
        return;
    const char *reason = json_str_at(it, "reason");
    world_count(world, reason);
    if (streq(reason, "Aborted"))
        world_require(world,
                      is_asked(family, ANNOTATION_ABORT) &&
                          !streq(k8s_annotation(family->rollout, ANNOTATION_ABORT),
                                 json_str_at(old, "aborted")),
                      "%s was aborted unasked, or twice for one request", name);
    else if (streq(reason, "RolledBack"))
        world_require(world,
                      json_at(strategy_of(family), "onFailure") &&
                          !k8s_condition_is_true(deed->before, CONDITION_HEALTHY),
                      "%s was rolled back unasked, or while healthy", name);
    else
        world_require(world, json_at(strategy_of(family), "approveFrom"),
                      "%s awaits an approval that it does not need", name);
    world_require(
        world,
        !streq(reason, "RolledBack") ||
            !streq(json_str_at(old, "substitute", "declaredHash"), json_str_at(it, "declaredHash")),
        "the rollback of %s was itself rolled back", name);
}

void judge_approval(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    const char *hash = k8s_annotation(deed->after, ANNOTATION_HASH);
    const json_t *substitute = json_at(family->rollout, "status", "substitute");
    /* What a trial holds is stamped with its own hash, and a hand edit may have made it that spec.
     */
    bool is_held = deed->before &&
                   streq(json_str_at(family->rollout, "status", "trial", "held", "hash"), hash) &&
                   specs_run_same_code(deed->old_spec, deed->new_spec);
    world_require(world,
                  is_held || !streq(json_str_at(substitute, "reason"), "AwaitingApproval") ||
                      !streq(json_str_at(substitute, "declaredHash"), hash) ||
                      streq(k8s_annotation(deed->before, ANNOTATION_HASH), hash) ||
                      is_news(world, family->changes.committed_at),
                  "%s was given a spec that awaits approval", deed->child->name.text);
}
