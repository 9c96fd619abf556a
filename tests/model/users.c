#include "tests/model/users.h"

#include "core/text.h"
#include "heal/hash.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "tests/model/argo.h"
#include "tests/model/platform.h"
#include "tests/model/policies.h"

static const char *const isb_names[ISB_COUNT] = {"main", "spare"};
static const char *const pipeline_names[PIPELINE_COUNT] = {"a", "b", "c"};
static const char *const images[] = {"v1", "v2", "v3", "v1", "v2", "crash", "v3", "pending"};
static const char *const versions[] = {"2.1", "2.2", "2.3", "2.1", "2.2", "broken"};

static void say(struct world *world, const struct declaration *declaration, const json_t *spec)
{
    AUTO_BUF struct buf text = {0};
    if (declaration->kind == PIPELINE_ROLLOUT)
        pipeline_describe(spec, &text);
    else
        json_write(&text, spec);
    world_say(
        world, GIT, "%s is %s; %s%s%s%s%s%s%s", declaration->name, text.data,
        str_or(declaration->on_undrained, "Auto"), declaration->progressive ? ", progressive" : "",
        declaration->forces ? ", forced" : "", declaration->no_strategy ? ", no-strategy" : "",
        declaration->allows_loss ? ", allows loss" : "",
        declaration->suspended ? ", suspended" : "", declaration->warns ? ", Warn" : "");
}

json_t *users_spec(const struct declaration *declaration)
{
    if (declaration->kind == ISB_ROLLOUT)
        return isb_spec_json(&declaration->isb);
    if (declaration->kind == CONTROLLER_ROLLOUT)
        return json_pack("{s:s}", "version", declaration->isb.version);
    return declaration->kind == PIPELINE_ROLLOUT ? pipeline_spec_json(&declaration->pipeline)
                                                 : mono_vertex_spec_json(&declaration->pipeline);
}

/* As the kind's CRD would prune it. */
static json_t *without_foreign_settings(const struct rollout_kind *kind, json_t *strategy)
{
    if (kind != PIPELINE_ROLLOUT)
        json_remove_at(strategy, "ppnd", "fastResume");
    if (kind == MONO_VERTEX_ROLLOUT)
        json_remove_at(strategy, "ppnd");
    if (kind->platform)
        json_remove_at(strategy, "analysis");
    if (kind == CONTROLLER_ROLLOUT)
        json_remove_at(strategy, "progressive");
    return strategy;
}

static json_t *strategy_of(const struct declaration *declaration)
{
    const char *name = declaration->progressive ? "progressive" : NULL;
    json_t *strategy =
        json_pack("{s:s*, s:{s:s*, s:b}, s:{s:s, s:b}}", "upgradeStrategy",
                  declaration->no_strategy ? "no-strategy" : name, "ppnd", "onUndrained",
                  declaration->on_undrained, "fastResume", declaration->fast, "progressive",
                  "assessmentSchedule", declaration->kind == ISB_ROLLOUT ? "0,0,0,10" : "2,60,10,5",
                  "forcePromote", declaration->forces);
    if (declaration->rolls_back)
        json_put_at(strategy, json_string("Rollback"), "onFailure");
    if (declaration->approves_risks)
        json_put_at(strategy, json_string("risky"), "approveFrom");
    if (declaration->promotes_by_hand)
        json_put_at(strategy, json_true(), "progressive", "manualPromotion");
    if (declaration->analysed)
        json_put_at(strategy, json_pack("[{s:s}]", "templateName", ANALYSIS_TEMPLATE), "analysis",
                    "templates");
    return without_foreign_settings(declaration->kind, strategy);
}

static json_t *rider_of(const struct k8s_resource *resource, int content)
{
    json_t *definition = k8s_object_new(resource, NULL, "rider");
    json_put_at(definition, json_integer(content), "content");
    return json_pack("{s:o, s:b}", "definition", definition, "progressive", true);
}

static json_t *rollout_spec_of(const struct declaration *declaration, json_t *spec)
{
    const struct rollout_kind *kind = declaration->kind;
    json_t *whole =
        json_pack("{s:o}", kind->definition, kind->bare ? spec : json_pack("{s:o}", "spec", spec));
    json_put_at(whole, strategy_of(declaration), "strategy");
    if (declaration->ignores)
        json_put_at(whole, json_pack("[s]", spec_ignorable(spec).path), "heal", "ignore");
    if (declaration->rider && !kind->bare)
        json_put_at(whole,
                    json_pack("[o, o]", rider_of(&model_accounts, declaration->rider),
                              rider_of(&model_autoscalers, 1)),
                    "riders");
    return whole;
}

json_t *users_manifest(const struct declaration *declaration, const json_t *stored)
{
    const struct rollout_kind *kind = declaration->kind;
    json_t *rollout = stored ? json_deep_copy(stored)
                             : k8s_object_new(&kind->resource, NAMESPACE, declaration->name);
    json_put_at(rollout, rollout_spec_of(declaration, users_spec(declaration)), "spec");
    if (declaration->warns && !kind->bare)
        json_put_at(rollout, json_string("Warn"), "spec", "heal", "mode");
    if (declaration->allows_loss != (k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS) != NULL))
        k8s_set_annotation(rollout, ANNOTATION_ALLOW_LOSS,
                           declaration->allows_loss ? "true" : NULL);
    k8s_set_label(rollout, TIER_LABEL, declaration->tier);
    k8s_set_annotation(rollout, ANNOTATION_ADOPT, declaration->adopts ? declaration->name : NULL);
    k8s_set_annotation(rollout, ANNOTATION_SUSPEND, declaration->suspended ? "true" : NULL);
    return rollout;
}

void users_apply(struct world *world, const struct declaration *declaration)
{
    const struct rollout_kind *kind = declaration->kind;
    const json_t *stored = api_get(world->api, &kind->resource, declaration->name);
    if (!declaration->present) {
        (world->users->prunes && !kind->bare ? api_delete_in_foreground : api_delete)(
            world->api, GIT, &kind->resource, declaration->name);
        return;
    }
    if (k8s_deleted_at(stored) &&
        kind != CONTROLLER_ROLLOUT) /* which may have to be mended to go */
        return;
    AUTO_JSON json_t *spec = users_spec(declaration);
    say(world, declaration, spec);
    api_put(world->api, GIT, &kind->resource, users_manifest(declaration, stored));
}

void users_consent_afresh(struct world *world, struct declaration *declaration)
{
    const struct k8s_resource *resource = &declaration->kind->resource;
    const json_t *rollout = api_get(world->api, resource, declaration->name);
    const char *hash = json_str_at(rollout, "status", "specHash");
    const char *value =
        streq(k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS), "true") ? hash : "true";
    declaration->allows_loss = true;
    world_say(world, GIT, "%s allows loss, by %s", declaration->name, value);
    api_patch(world->api, GIT, resource, declaration->name,
              json_pack("{s:{s:{s:s}}}", "metadata", "annotations", ANNOTATION_ALLOW_LOSS, value));
}

void users_request(struct world *world, const struct declaration *declaration, const char *key)
{
    if (declaration->kind->bare || !users_rollout(world, declaration))
        return;
    AUTO_JSON json_t *spec = users_spec(declaration);
    json_t *value = streq(key, ANNOTATION_RESTART)
                        ? json_string(timestamp_format(world->now).text)
                        : json_sprintf("%s.%lld", hash_spec(spec).text, (long long)world->now);
    world_say(world, GIT, "%s gets %s", declaration->name, key);
    api_patch(world->api, GIT, &declaration->kind->resource, declaration->name,
              json_pack("{s:{s:{s:o}}}", "metadata", "annotations", key, value));
}

const json_t *users_rollout(const struct world *world, const struct declaration *declaration)
{
    return api_get(world->api, &declaration->kind->resource, declaration->name);
}

const char *users_child(const struct world *world, const struct declaration *declaration)
{
    const char *name = json_str_at(users_rollout(world, declaration), "status", "child", "name");
    return api_get(world->api, declaration->kind->child, name) ? name : NULL;
}

struct name users_parent(const char *child)
{
    struct name parent = parent_name(child);
    if (!parent.text[0])
        snprintf(parent.text, sizeof parent.text, "%s", child);
    return parent;
}

static const json_t *status_of(const struct world *world, const struct declaration *declaration)
{
    return json_at(users_rollout(world, declaration), "status");
}

bool users_force_trial(struct world *world, const struct declaration *declaration)
{
    AUTO_FREE char *trial = xstrdup(json_str_at(status_of(world, declaration), "trial", "name"));
    if (!trial)
        return false;
    world_say(world, GIT, "%s is to be promoted", trial);
    api_patch(world->api, GIT, declaration->kind->child, trial,
              json_pack("{s:{s:{s:s}}}", "metadata", "labels", LABEL_FORCE_PROMOTE, "true"));
    return true;
}

bool users_discard_retired(struct world *world, const struct declaration *declaration)
{
    AUTO_JSON json_t *retired = json_incref(json_at(status_of(world, declaration), "retired"));
    if (declaration->kind != PIPELINE_ROLLOUT)
        return false;
    JSON_EACH_MEMBER (name, record, retired)
        api_patch(world->api, GIT, &numaflow_pipelines, name,
                  json_pack("{s:{s:{s:s}}}", "metadata", "annotations",
                            ANNOTATION_MARKED_FOR_DELETION, "true"));
    return retired != NULL;
}

static void name_declaration(struct declaration *declaration, size_t i)
{
    if (i < ISB_COUNT)
        *declaration = (struct declaration){ISB_ROLLOUT, isb_names[i]};
    else if (i < ISB_COUNT + PIPELINE_COUNT)
        *declaration = (struct declaration){PIPELINE_ROLLOUT, pipeline_names[i - ISB_COUNT]};
    else if (i == ISB_COUNT + PIPELINE_COUNT)
        *declaration = (struct declaration){MONO_VERTEX_ROLLOUT, "m"};
    else
        *declaration = (struct declaration){CONTROLLER_ROLLOUT, CONTROLLER_NAME};
}

static void apply_namesake(struct world *world, struct declaration *declaration)
{
    json_t *plain = k8s_object_new(declaration->kind->child, NAMESPACE, declaration->name);
    json_put_at(plain, users_spec(declaration), "spec");
    k8s_set_label(plain, TRACKING_LABEL, "app");
    api_put(world->api, STRANGER, declaration->kind->child, plain);
    declaration->namesake = true;
    declaration->adopts = world_percent(world, 70);
}

static void choose_safeguards(struct world *world, struct declaration *declaration)
{
    declaration->rolls_back = world_percent(world, 70);
    declaration->approves_risks = world_percent(world, 25);
    declaration->promotes_by_hand = world_percent(world, 25);
}

struct users *users_new(struct world *world)
{
    static const int graces[] = {0, 0, 5, 60};
    struct users *users = xcalloc(1, sizeof *users);
    users->reckless = world_percent(world, 20);
    users->prunes = world_percent(world, 50);
    users->recover = world_percent(world, 35);
    users->stage = world_percent(world, 30);
    bool tries = world_percent(world, 55);
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        struct declaration *declaration = &users->all[i];
        name_declaration(declaration, i);
        declaration->progressive = tries && world_percent(world, 85);
        declaration->rider = world_percent(world, 25);
        declaration->analysed = world_percent(world, 25);
        declaration->present = i == 0 || i == ISB_COUNT || world_percent(world, 50);
        declaration->on_undrained = world_percent(world, 20) ? "Hold" : NULL;
        declaration->fast = world_percent(world, 30);
        declaration->isb.version = versions[0];
        declaration->isb.replicas = world_percent(world, 30) ? 1 : 3;
        declaration->pipeline =
            (struct pipeline_spec){.image = images[0], .rpu = 100, .isb = "main"};
        declaration->pipeline.middle = world->is_congested ? 3 : (int)world_pick(world, 3);
        declaration->pipeline.pods = (int)world_pick(world, 4);
        declaration->pipeline.paused = world_percent(world, 15);
        declaration->pipeline.streams = world_percent(world, 25);
        declaration->pipeline.listens = world_percent(world, 20);
        declaration->pipeline.ordered = world_percent(world, 12);
        declaration->pipeline.claims = world_percent(world, 40);
        declaration->pipeline.reduces = !declaration->progressive && world_percent(world, 15);
        declaration->pipeline.grace = world_choose(world, graces);
        declaration->earlier_pipeline = declaration->pipeline;
        declaration->earlier_isb = declaration->isb;
        declaration->ignores = !declaration->kind->bare && world_percent(world, 20);
        if (users->stage) {
            declaration->tier = POLICY_NAMES[world_pick(world, 3)];
            declaration->present |= declaration->kind->pauses;
        }
        if (users->recover && !declaration->kind->bare)
            choose_safeguards(world, declaration);
        if (declaration->kind == MONO_VERTEX_ROLLOUT && declaration->present &&
            world_percent(world, 40))
            apply_namesake(world, declaration);
    }
    return users;
}

static void vary_pipeline(struct world *world, struct pipeline_spec *spec)
{
    uint32_t choice = world_pick(world, 25);
    spec->invalid = choice == 0;
    if (world->is_congested && world_percent(world, 40))
        spec->middle = spec->middle == 3 ? 2 : 3;
    else if (choice < 7)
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
    else if (choice < 17)
        spec->pods = (int)world_pick(world, 4);
    else if (choice < 19)
        spec->idle = !spec->idle;
    else if (choice < 20)
        spec->compresses = !spec->compresses;
    else if (choice < 21)
        spec->streams = !spec->streams;
    else
        spec->paused = !spec->paused;
}

static void vary_isb(struct world *world, struct isb_spec *spec)
{
    uint32_t choice = world_pick(world, 11);
    if (choice < 6)
        spec->version = world_choose(world, versions);
    else if (choice < 8)
        spec->priority++;
    else if (choice < 9)
        spec->replicas = spec->replicas == 1 ? 3 : 1;
    else if (choice < 10)
        spec->encrypted = !spec->encrypted;
    else
        spec->persistent = !spec->persistent;
}

void users_vary(struct world *world, struct declaration *declaration)
{
    vary_pipeline(world, &declaration->pipeline);
    vary_isb(world, &declaration->isb);
}

static void give_consent(struct world *world, struct declaration *declaration)
{
    uint32_t choice = world_pick(world, 5);
    if (choice == 3)
        declaration->forces = !declaration->forces;
    else if (choice == 4)
        users_discard_retired(world, declaration);
    else if (choice == 0)
        declaration->allows_loss = !declaration->allows_loss;
    else if (choice == 1)
        declaration->no_strategy = !declaration->no_strategy;
    else
        declaration->on_undrained = streq(declaration->on_undrained, "Proceed") ? NULL : "Proceed";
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
    } else if (choice < 28) {
        declaration->progressive = !declaration->progressive;
    } else if (choice < 33) {
        users_force_trial(world, declaration);
    } else if (choice < 39 && declaration->rider) {
        declaration->rider = (int)world_pick(world, 4);
    } else if (choice < 50 && world->users->reckless) {
        give_consent(world, declaration);
    } else {
        users_vary(world, declaration);
        /* What follows a failed trial has the most states. */
        if ((declaration->progressive || declaration->rolls_back) && world_percent(world, 20))
            declaration->pipeline = (struct pipeline_spec){MAX(before.pipeline.middle, 1),
                                                           "crash",
                                                           before.pipeline.rpu,
                                                           .streams = before.pipeline.streams,
                                                           .claims = before.pipeline.claims,
                                                           .pods = before.pipeline.pods,
                                                           .isb = before.pipeline.isb};
    }
    declaration->earlier_pipeline = before.pipeline;
    declaration->earlier_isb = before.isb;
    users_apply(world, declaration);
}

static json_t *hand_made_spec(struct world *world, const struct declaration *declaration,
                              const json_t *child)
{
    if (declaration->kind == CONTROLLER_ROLLOUT)
        return json_pack("{s:s}", "version", world_choose(world, versions));
    if (declaration->kind == ISB_ROLLOUT)
        return json_pack("{s:{s:s}}", "jetstream", "version", world_choose(world, versions));
    if (world_percent(world, 30))
        return json_pack("{s:{s:s}}", "lifecycle", "desiredPhase",
                         world_percent(world, 50) ? "Paused" : "Running");
    struct pipeline_spec varied = declaration->pipeline;
    vary_pipeline(world, &varied);
    varied.invalid = world_percent(world, 20);
    varied.streams = declaration->pipeline.streams;
    /* The patch leaves that on, and the simulator would take bounds that Numaflow then refuses. */
    varied.ordered |= json_at(child, "spec", "ordered") != NULL;
    json_t *spec = declaration->kind == PIPELINE_ROLLOUT ? pipeline_spec_json(&varied)
                                                         : mono_vertex_spec_json(&varied);
    json_remove_at(spec, "lifecycle");
    json_remove_at(spec, "interStepBufferServiceName");
    /* A patch that names one kind of source has to take the other away. */
    JSON_EACH_MEMBER (kind, source, json_at(child, "spec", "source"))
        if (!json_at(spec, "source", kind))
            json_put_at(spec, json_null(), "source", kind);
    return spec;
}

static void meddle(struct world *world, const struct declaration *declaration)
{
    const char *trial = json_str_at(status_of(world, declaration), "trial", "name");
    AUTO_FREE char *child =
        xstrdup(trial && world_percent(world, 50) ? trial : users_child(world, declaration));
    if (!child)
        return;
    const struct k8s_resource *resource = declaration->kind->child;
    uint32_t choice = world_pick(world, 10);
    AUTO_FREE char *rider = xasprintf("rider-%s", child);
    if (declaration->rider && choice > 7)
        api_patch(world->api, HAND, &model_accounts, rider, json_pack("{s:i}", "content", 9));
    else if (declaration->rider && choice > 6)
        api_delete(world->api, HAND, &model_accounts, rider);
    else if (choice == 0)
        api_delete(world->api, HAND, resource, child);
    else if (choice == 1)
        api_patch(world->api, HAND, resource, child, json_pack("{s:{s:n}}", "metadata", "labels"));
    else
        api_patch(
            world->api, HAND, resource, child,
            json_pack("{s:o}", "spec",
                      hand_made_spec(world, declaration, api_get(world->api, resource, child))));
}

void users_act(struct world *world)
{
    /* Mostly the same few, so that their changes overlap. */
    static const size_t targets[] = {0, 0, 0, 1, 2, 2, 2, 2, 2, 3, 3, 4, 5, 5, 6, 6};
    struct declaration *declaration = &world->users->all[world_choose(world, targets)];
    static const char *const requests[] = {ANNOTATION_APPROVE, ANNOTATION_APPROVE,
                                           ANNOTATION_ABORT,   ANNOTATION_ABORT,
                                           ANNOTATION_RETRY,   ANNOTATION_RESTART};
    if (world->users->recover && world_percent(world, 35))
        users_request(world, declaration, world_choose(world, requests));
    else if (world_percent(world, declaration->kind->platform ? 10 : 25))
        meddle(world, declaration);
    else
        commit(world, declaration);
}
