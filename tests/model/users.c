#include "tests/model/users.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "rollout/plan/api.h"
#include "tests/model/api.h"

static const char *const isb_names[ISB_COUNT] = {"main", "spare"};
static const char *const pipeline_names[PIPELINE_COUNT] = {"a", "b", "c"};
static const char *const images[] = {"v1", "v2", "v3", "v1", "v2", "crash"};
static const char *const versions[] = {"2.1", "2.2", "2.3", "2.1", "2.2", "broken"};

static json_t *flag(bool set, const char *value)
{
    return set ? json_string(value) : NULL;
}

static void say(struct world *world, const struct declaration *declaration, const json_t *spec)
{
    AUTO_BUF struct buf text = {0};
    if (declaration->kind == PIPELINE_ROLLOUT)
        pipeline_describe(spec, &text);
    else
        json_write(&text, spec);
    world_say(world, GIT, "%s is %s; %s%s%s%s%s", declaration->name, text.data,
              str_or(declaration->on_undrained, "Auto"),
              declaration->no_strategy ? ", no-strategy" : "",
              declaration->allows_loss ? ", allows loss" : "",
              declaration->suspended ? ", suspended" : "", declaration->warns ? ", Warn" : "");
}

void users_apply(struct world *world, const struct declaration *declaration)
{
    const struct rollout_kind *kind = declaration->kind;
    const json_t *stored = api_get(world->api, &kind->resource, declaration->name);
    if (!declaration->present) {
        api_delete(world->api, GIT, &kind->resource, declaration->name);
        return;
    }
    if (k8s_deleted_at(stored))
        return;
    json_t *rollout = stored ? json_deep_copy(stored)
                             : k8s_object_new(&kind->resource, NAMESPACE, declaration->name);
    json_t *spec = kind == PIPELINE_ROLLOUT ? pipeline_spec_json(&declaration->pipeline)
                                            : isb_spec_json(&declaration->isb);
    say(world, declaration, spec);
    json_put_at(rollout, json_pack("{s:{s:o}}", kind->definition, "spec", spec), "spec");
    json_put_at(rollout, json_string(declaration->on_undrained), "spec", "strategy", "ppnd",
                "onUndrained");
    json_put_at(rollout, declaration->fast ? json_true() : NULL, "spec", "strategy", "ppnd",
                "fastResume");
    json_put_at(rollout, flag(declaration->no_strategy, "no-strategy"), "spec", "strategy",
                "upgradeStrategy");
    json_put_at(rollout, flag(declaration->warns, "Warn"), "spec", "heal", "mode");
    k8s_set_annotation(rollout, ANNOTATION_ALLOW_LOSS, declaration->allows_loss ? "true" : NULL);
    k8s_set_annotation(rollout, ANNOTATION_SUSPEND, declaration->suspended ? "true" : NULL);
    api_put(world->api, GIT, &kind->resource, rollout);
}

const char *users_child(const struct world *world, const struct declaration *declaration)
{
    const json_t *rollout = api_get(world->api, &declaration->kind->resource, declaration->name);
    const char *name = json_str_at(rollout, "status", "child", "name");
    return api_get(world->api, declaration->kind->child, name) ? name : NULL;
}

struct users *users_new(struct world *world)
{
    static const int graces[] = {0, 0, 5, 60};
    struct users *users = xcalloc(1, sizeof *users);
    users->reckless = world_percent(world, 20);
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        struct declaration *declaration = &users->all[i];
        bool isb = i < ISB_COUNT;
        declaration->kind = isb ? ISB_ROLLOUT : PIPELINE_ROLLOUT;
        declaration->name = isb ? isb_names[i] : pipeline_names[i - ISB_COUNT];
        declaration->present = i == 0 || i == ISB_COUNT || world_percent(world, 50);
        declaration->on_undrained = world_percent(world, 20) ? "Hold" : NULL;
        declaration->fast = world_percent(world, 30);
        declaration->isb.version = versions[0];
        declaration->isb.replicas = world_percent(world, 30) ? 1 : 3;
        declaration->pipeline =
            (struct pipeline_spec){.image = images[0], .rpu = 100, .isb = "main"};
        declaration->pipeline.middle = (int)world_pick(world, 3);
        declaration->pipeline.paused = world_percent(world, 15);
        declaration->pipeline.grace = world_choose(world, graces);
        declaration->earlier_pipeline = declaration->pipeline;
        declaration->earlier_isb = declaration->isb;
    }
    return users;
}

static void vary_pipeline(struct world *world, struct pipeline_spec *spec)
{
    uint32_t choice = world_pick(world, 20);
    spec->invalid = choice == 0;
    if (choice < 7)
        spec->middle = (int)world_pick(world, 3);
    else if (choice < 11)
        spec->image = world_choose(world, images);
    else if (choice < 13)
        spec->rpu = 100 + (int)world_pick(world, 3);
    else if (choice < 14)
        spec->stopped = !spec->stopped;
    else if (choice < 15)
        spec->reduces = !spec->reduces;
    else if (choice < 16)
        spec->isb = world_choose(world, isb_names);
    else
        spec->paused = !spec->paused;
}

static void vary_isb(struct world *world, struct isb_spec *spec)
{
    uint32_t choice = world_pick(world, 10);
    if (choice < 6)
        spec->version = world_choose(world, versions);
    else if (choice < 8)
        spec->priority++;
    else if (choice < 9)
        spec->replicas = spec->replicas == 1 ? 3 : 1;
    else
        spec->persistent = !spec->persistent;
}

static void give_consent(struct world *world, struct declaration *declaration)
{
    uint32_t choice = world_pick(world, 3);
    if (choice == 0)
        declaration->allows_loss = !declaration->allows_loss;
    else if (choice == 1)
        declaration->no_strategy = !declaration->no_strategy;
    else
        declaration->on_undrained = "Proceed";
}

static void commit(struct world *world, struct declaration *declaration)
{
    struct declaration before = *declaration;
    uint32_t choice = world_pick(world, 100);
    if (!declaration->present || choice < 4) {
        declaration->present = !declaration->present;
    } else if (choice < 19) {
        declaration->pipeline = before.earlier_pipeline;
        declaration->isb = before.earlier_isb;
    } else if (choice < (declaration->suspended ? 60 : 23)) {
        declaration->suspended = !declaration->suspended;
    } else if (choice < 26) {
        declaration->warns = !declaration->warns;
    } else if (choice < 40 && world->users->reckless) {
        give_consent(world, declaration);
    } else {
        vary_pipeline(world, &declaration->pipeline);
        vary_isb(world, &declaration->isb);
    }
    declaration->earlier_pipeline = before.pipeline;
    declaration->earlier_isb = before.isb;
    users_apply(world, declaration);
}

static json_t *hand_made_spec(struct world *world, const struct declaration *declaration)
{
    if (declaration->kind == ISB_ROLLOUT)
        return json_pack("{s:{s:s}}", "jetstream", "version", world_choose(world, versions));
    if (world_percent(world, 30))
        return json_pack("{s:{s:s}}", "lifecycle", "desiredPhase",
                         world_percent(world, 50) ? "Paused" : "Running");
    struct pipeline_spec varied = declaration->pipeline;
    vary_pipeline(world, &varied);
    varied.invalid = world_percent(world, 20);
    json_t *spec = pipeline_spec_json(&varied);
    json_remove_at(spec, "lifecycle");
    json_remove_at(spec, "interStepBufferServiceName");
    return spec;
}

static void meddle(struct world *world, const struct declaration *declaration)
{
    AUTO_FREE char *child = xstrdup(users_child(world, declaration));
    if (!child)
        return;
    const struct k8s_resource *resource = declaration->kind->child;
    uint32_t choice = world_pick(world, 10);
    if (choice == 0)
        api_delete(world->api, HAND, resource, child);
    else if (choice == 1)
        api_patch(world->api, HAND, resource, child, json_pack("{s:{s:n}}", "metadata", "labels"));
    else
        api_patch(world->api, HAND, resource, child,
                  json_pack("{s:o}", "spec", hand_made_spec(world, declaration)));
}

void users_act(struct world *world)
{
    /* Mostly the same few, so that their changes overlap. */
    static const size_t targets[] = {0, 0, 0, 1, 2, 2, 2, 2, 2, 3, 3, 4};
    struct declaration *declaration = &world->users->all[world_choose(world, targets)];
    if (world_percent(world, declaration->kind == ISB_ROLLOUT ? 10 : 25))
        meddle(world, declaration);
    else
        commit(world, declaration);
}
