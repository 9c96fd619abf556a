#include "tests/model/calm.h"

#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/numaflow.h"
#include "tests/model/trimtab.h"

#define AUTOSCALER "scaler"

/* Longer than Numaflow's back-off. */
#define QUIET_TIME (70 * SECOND)
#define SETTLING_LIMIT (3 * HOUR)

void calm_settle(struct world *world, const char *after)
{
    world_say(world, "story", "settling after %s", after);
    msec_t limit = world->now + SETTLING_LIMIT;
    for (int64_t before = -1;
         !world->failure &&
         (before != trimtab_counts(world).requests || !trimtab_is_at_rest(world) ||
          world->now < world->numaflow->down_until + QUIET_TIME);) {
        before = trimtab_counts(world).requests;
        world_run_for(world, QUIET_TIME);
        world_require(world, world->now < limit, "it does not come to rest after %s", after);
    }
}

void calm_observe(struct world *world, const struct api_change *change)
{
    if (world->numaflow->writes_before_news < 0 && streq(change->writer, NUMAFLOW_WRITER) &&
        !streq(numaflow_phase(change->before), numaflow_phase(change->after)))
        world->numaflow->writes_before_news = trimtab_counts(world).writes;
}

void calm_restart(struct world *world)
{
    struct trimtab_counts before = trimtab_counts(world);
    world->numaflow->writes_before_news = -1;
    trimtab_kill(world, SECOND);
    world_run_for(world, QUIET_TIME);
    /* Numaflow may have been working on a pause that Trimtab no longer counts. */
    if (world->numaflow->writes_before_news == before.writes) {
        calm_settle(world, "news from Numaflow");
        calm_restart(world);
        return;
    }
    struct trimtab_counts after = trimtab_counts(world);
    world_require(world, after.writes == before.writes && after.events == before.events,
                  "a restart at rest wrote something, so a change had gone unnoticed");
}

static const struct child *in_role(const struct world *world, const struct declaration *declaration,
                                   enum child_role role)
{
    return child_with_role(world, family_named(world, declaration->name), role);
}

static int64_t ignorable_value(const struct child *child)
{
    struct ignorable ignorable = spec_ignorable(child_live_spec(child));
    return json_int_at(ignorable.holder, ignorable.key);
}

static void edit_ignorable(struct world *world, const struct child *child, int64_t value)
{
    json_t *edited = json_deep_copy(child->object);
    struct ignorable ignorable = spec_ignorable(json_at(edited, "spec"));
    json_put_at(ignorable.holder, json_integer(value), ignorable.key);
    api_put(world->api, HAND, child->family->kind->child, edited);
}

/* To heal an ISB's replicas is to replace it, and more of them restart one that has just one. */
static bool takes_edit(const struct declaration *declaration, const struct child *child)
{
    if (!child || !spec_ignorable(child_live_spec(child)).holder)
        return false;
    if (declaration->kind == ISB_ROLLOUT)
        return declaration->ignores && ignorable_value(child) > 1;
    return declaration->ignores || declaration->kind == MONO_VERTEX_ROLLOUT;
}

void calm_edit_by_hand(struct world *world)
{
    int64_t expected[DECLARATION_COUNT] = {0};
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        const struct declaration *declaration = &world->users->all[i];
        const struct child *child = in_role(world, declaration, ROLE_SERVES);
        if (!takes_edit(declaration, child))
            continue;
        int64_t edited = ignorable_value(child) + 2;
        expected[i] = declaration->ignores ? edited : ignorable_value(child);
        edit_ignorable(world, child, edited);
        world_count(world, declaration->ignores ? "ignored edit" : "healed edit");
    }
    calm_settle(world, "hand edits");
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        const struct declaration *declaration = &world->users->all[i];
        const struct child *child = in_role(world, declaration, ROLE_SERVES);
        if (!expected[i])
            continue;
        world_require(world, child && ignorable_value(child) == expected[i],
                      "a hand edit of %s was %s", declaration->name,
                      declaration->ignores ? "undone, and is to be ignored" : "not healed");
        world_require(world,
                      !k8s_condition_is_true(users_rollout(world, declaration), CONDITION_DRIFTED),
                      "%s reports drift, and there is none", declaration->name);
    }
}

static int64_t changes_begun(const struct world *world)
{
    return json_int_at(world->tally, "UpgradeStarted") + json_int_at(world->tally, "TrialStarted") +
           json_int_at(world->tally, "Undrained") + json_int_at(world->tally, "Replaced");
}

void calm_respell(struct world *world)
{
    int64_t before = changes_begun(world);
    EACH_DECLARATION (declaration, world) {
        declaration->pipeline.respelled = declaration->isb.respelled = true;
        users_apply(world, declaration);
    }
    calm_settle(world, "a respelling");
    world_require(world, changes_begun(world) == before, "a respelling was taken for a change");
}

static struct name vertex_name(const struct child *pipeline, const char *vertex)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%.63s-%s", pipeline->name.text, vertex);
    return name;
}

/* Moves each Vertex to some count within its bounds. Returns those, by vertex, as a new value. */
static json_t *autoscale(struct world *world, const struct child *pipeline)
{
    json_t *counts = json_object();
    JSON_EACH (vertex, json_at(child_live_spec(pipeline), "vertices")) {
        const char *name = json_str_at(vertex, "name");
        json_int_t count = world_between(world, json_int_or(json_at(vertex, "scale", "min"), 1),
                                         json_int_or(json_at(vertex, "scale", "max"), 5));
        json_put_at(counts, json_integer(count), name);
        api_patch(world->api, AUTOSCALER, &numaflow_vertices, vertex_name(pipeline, name).text,
                  json_pack("{s:{s:I}}", "spec", "replicas", count));
    }
    return counts;
}

/* The shares of docs/progressive.md, "Scale". */
typedef int64_t share_fn(int64_t pods);

static int64_t trial_share(int64_t pods)
{
    return MAX(pods - MAX(pods / 2, 1), 1);
}

static int64_t whole_share(int64_t pods)
{
    return pods;
}

static int64_t no_share(int64_t pods)
{
    (void)pods;
    return 0;
}

static void require_pods(struct world *world, const struct child *pipeline, const json_t *counts,
                         share_fn *share, const char *when)
{
    JSON_EACH_MEMBER (vertex, count, counts) {
        struct name name = vertex_name(pipeline, vertex);
        long long pods = json_int_at(api_get(world->api, &numaflow_vertices, name.text), "status",
                                     "desiredReplicas");
        long long due = share(json_integer_value(count));
        world_require(world, pods == due,
                      "Vertex %s has %lld pods %s, and should have %lld of %lld", name.text, pods,
                      when, due, (long long)json_integer_value(count));
    }
}

static struct declaration *fit_for_trial(struct world *world)
{
    EACH_DECLARATION (it, world) {
        const struct pipeline_spec *spec = &it->pipeline;
        if (it->kind == PIPELINE_ROLLOUT && it->present && it->progressive && !it->no_strategy &&
            !it->forces && spec->middle > 0 && !spec->reduces && !spec->ordered && !spec->paused &&
            !spec->idle)
            return it;
    }
    return NULL;
}

void calm_try_new_code(struct world *world)
{
    static const char *const images[] = {"v4", "v4", "v4", "crash", "pending"};
    struct declaration *declaration = fit_for_trial(world);
    const struct child *old = declaration ? in_role(world, declaration, ROLE_SERVES) : NULL;
    if (!old)
        return;
    AUTO_JSON json_t *counts = autoscale(world, old);
    world_run_for(world, REACTION_TIME);
    /* An abort that was never acted on would still stand against its spec. */
    api_patch(world->api, GIT, &declaration->kind->resource, declaration->name,
              json_pack("{s:{s:{s:n}}}", "metadata", "annotations", ANNOTATION_ABORT));
    declaration->pipeline.image = world_choose(world, images);
    users_apply(world, declaration);
    world_run_for(world, ASSESSMENT_PERIOD);
    const struct child *trial = in_role(world, declaration, ROLE_IS_TRIED);
    world_require(world, trial, "the new code of %s has got no trial", declaration->name);
    if (!trial)
        return;
    require_pods(world, old, counts, whole_share, "during a trial");
    require_pods(world, trial, counts, trial_share, "during its trial");

    bool works = !spec_is_unhealthy(child_live_spec(trial));
    calm_settle(world, "a trial");
    bool passes = works && (!declaration->analysed || trial->passed_analysis);
    world_require(world, passes ? trial->role == ROLE_SERVES : trial->failed_spec != NULL,
                  "%s should have %s its trial", trial->name.text, passes ? "passed" : "failed");
    require_pods(world, passes ? trial : old, counts, whole_share, "after a trial");
    if (!passes)
        require_pods(world, trial, counts, no_share, "after its failure");
    world_count(world, passes ? "pods handed over" : "pods given back");
}
