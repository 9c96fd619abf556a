#include "tests/story/stage.h"

#include "core/text.h"
#include "rollout/numaflow/api.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/story/catalog.h"
#include "tests/story/host.h"

#include <string.h>

enum {
    TICK = 400,
    SEED = 102, /* with which a Deployment takes about a second to roll */
};

/* Numaflow does most things within a tick, which keeps traces short. What a rule has to wait out
 * takes longer. */
static const struct sim_options numaflow_options = {
    .source_linger = 30 * SECOND,
    .job_delay = TICK,
    .job_ttl = 30 * SECOND,
    .roll_delay = TICK,
    .max_backoff = MINUTE,
    .vertex_rate = 1000,
    .source_rate = 10,
};

struct scene stage;

static bool is_drained(const json_t *pipeline)
{
    return streq(json_str_at(pipeline, "spec", "lifecycle", "desiredPhase"), "Paused") &&
           json_true_at(pipeline, "status", "drainedOnPause");
}

static void count_undrained(const struct k8s_resource *resource, const json_t *updated)
{
    if (resource == &numaflow_pipelines)
        stage.undrained_updates += !is_drained(updated);
    if (resource == &numaflow_isbs)
        JSON_EACH_MEMBER (name, pipeline, api_all(stage.world.api, &numaflow_pipelines))
            stage.undrained_updates += !is_drained(pipeline);
}

static void on_change(struct world *world, const struct api_change *change)
{
    /* The model draws its delays by chance. Here each is to be the same, whatever came before. */
    world->chance = SEED;
    platform_observe(world, change);
    numaflow_observe(world, change);
    if (stage.trimtab)
        host_observe(stage.trimtab, change);
    trace_change(&stage.trace, change);
    if (stage.trace.request && stage.trace.request->verb == K8S_UPDATE)
        count_undrained(stage.trace.request->resource, change->before);
}

void stage_open(void)
{
    stage = (struct scene){.world = world_new(SEED, NULL)};
    struct world *world = &stage.world;
    stage.trace = trace_new(world);
    world->api = api_new(world, false, on_change);
    world->numaflow = numaflow_new(world);
    world->numaflow->options = numaflow_options;
    stage.trimtab = host_new();
    platform_install(world);
}

void stage_close(void)
{
    host_free(stage.trimtab);
    json_decref(stage.backup);
    numaflow_free(&stage.world);
    api_free(stage.world.api);
    trace_free(&stage.trace);
    world_free(&stage.world);
}

void stage_tick(void)
{
    /* Numaflow looks at a drain ever less often, or a long one would take most of the run time. */
    struct sim_options *options = &stage.world.numaflow->options;
    options->poll = MAX(TICK, 4 * trace_quiet_time(&stage.trace));
    world_run_for(&stage.world, TICK);
    if (stage.trimtab)
        host_work(stage.trimtab);
}

void stage_served(void)
{
    stage.requests++;
    const char *line = trace_last_line(&stage.trace);
    if (stage.interruption.text && line && strstr(line, stage.interruption.text)) {
        stage.interruption.text = NULL;
        stage.interruption.function();
    }
}

void stage_fail(struct place at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    world_require(&stage.world, false, "%s:%d: %s", at.file, at.line, message);
}

struct found stage_find(const char *name)
{
    const char *slash = strchr(name, '/');
    AUTO_FREE char *kind = slash ? xstrndup(name, (size_t)(slash - name)) : NULL;
    for (const struct k8s_resource *const *it = catalog; *it; it++) {
        const json_t *object = api_get(stage.world.api, *it, slash ? slash + 1 : name);
        if (object && (!kind || streq(kind, (*it)->kind)))
            return (struct found){*it, object};
    }
    return (struct found){0};
}

struct found stage_require(struct place at, const char *name)
{
    struct found found = stage_find(name);
    if (!found.object)
        stage_fail(at, "there is no %s", name);
    return found;
}
