#include "tests/model/policies.h"

#include "k8s/object.h"
#include "tests/model/api.h"

static json_t *some_limit(struct world *world, uint32_t percent)
{
    if (!world_percent(world, percent))
        return NULL;
    return world_percent(world, 80) ? json_integer(1 + world_pick(world, 2)) : json_string("30%");
}

static json_t *some_spec(struct world *world, const char *name)
{
    static const char *const durations[] = {"0s", "2s", "20s"};
    json_t *spec = json_object();
    json_put_at(spec, some_limit(world, 80), "maxConcurrent");
    json_put_at(spec, some_limit(world, 50), "maxFailures");
    json_put_at(spec, json_string(world_choose(world, durations)), "gather");
    if (world_percent(world, 60))
        json_put_at(spec,
                    json_pack("[{s:{s:{s:s}}, s:s}]", "selector", "matchLabels", TIER_LABEL, name,
                              "soak", world_choose(world, durations)),
                    "waves");
    if (world_percent(world, 10))
        json_put_at(spec, json_pack("[{s:s}]", "from", "00:04"), "windows");
    if (world_percent(world, 10))
        json_put_at(spec, json_true(), world_percent(world, 70) ? "paused" : "pausd");
    return spec;
}

void policies_act(struct world *world)
{
    const char *name = POLICY_NAMES[world_percent(world, 35)];
    const json_t *stored = api_get(world->api, &POLICY->resource, name);
    if (stored && world_percent(world, 20)) {
        world_say(world, GIT, "policy %s is deleted", name);
        api_delete(world->api, GIT, &POLICY->resource, name);
        return;
    }
    json_t *policy =
        stored ? json_deep_copy(stored) : k8s_object_new(&POLICY->resource, NAMESPACE, name);
    json_put_at(policy, some_spec(world, name), "spec");
    AUTO_JSON json_t *text = json_as_text(json_at(policy, "spec"));
    world_say(world, GIT, "policy %s is %s", name, json_string_value(text));
    api_put(world->api, GIT, &POLICY->resource, policy);
}

void policies_commit_to_all(struct world *world)
{
    static const char *const images[] = {"v1", "v2", "v3", "crash"};
    const char *image = world_choose(world, images);
    size_t first = world_pick(world, DECLARATION_COUNT);
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        struct declaration *it = &world->users->all[(first + i) % DECLARATION_COUNT];
        if (!it->present || !it->kind->pauses)
            continue;
        it->earlier_pipeline = it->pipeline;
        it->pipeline.image = image;
        users_apply(world, it);
        world_run_for(world, world_between(world, 0, 300));
    }
}

static void remove_from_specs(struct world *world, const char *const *keys)
{
    for (const char *const *name = POLICY_NAMES; *name; name++) {
        json_t *patch = json_object();
        for (const char *const *key = keys; *key; key++)
            json_put_at(patch, json_null(), "spec", *key);
        api_patch(world->api, GIT, &POLICY->resource, *name, patch);
    }
}

void policies_drop_windows(struct world *world)
{
    remove_from_specs(world, JSON_PATH("windows"));
}

void policies_relax(struct world *world)
{
    remove_from_specs(world, JSON_PATH("paused", "pausd", "waves", "maxFailures"));
}

void policies_delete(struct world *world)
{
    for (const char *const *name = POLICY_NAMES; *name; name++)
        api_delete(world->api, GIT, &POLICY->resource, *name);
}
