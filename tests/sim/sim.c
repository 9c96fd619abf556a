#include "tests/sim/sim.h"

#include "core/parse.h"
#include "core/queue.h"
#include "core/text.h"
#include "tests/sim/pipeline.h"

#include <string.h>

const struct sim_options sim_defaults = {
    .pod_delay = 100,
    .source_linger = 500,
    .daemon_delay = 100,
    .job_delay = 50,
    .job_ttl = 500,
    .roll_delay = 100,
    .pause_delay = 50,
    .poll = 100,
    .max_backoff = SECOND,
    .vertex_rate = 1000,
    .source_rate = 10,
};

static void add_tag(struct k8s_tags *tags, struct span value, const char *fallback)
{
    char tag[K8S_NAME_SIZE];
    k8s_tags_add(tags, str_or(scan_string(value, tag, sizeof tag), fallback));
}

static void index_by_isb_in_spec(struct span text, struct k8s_tags *tags)
{
    add_tag(tags, scan_at(text, "spec", "interStepBufferServiceName"), "default");
}

static void index_by_pipeline_label(struct span text, struct k8s_tags *tags)
{
    add_tag(tags, scan_at(text, "metadata", "labels", KEY_PIPELINE_NAME), "");
}

static void index_by_isb_label(struct span text, struct k8s_tags *tags)
{
    add_tag(tags, scan_at(text, "metadata", "labels", KEY_ISB_NAME), "");
}

static const struct kind {
    const struct k8s_resource *resource;
    void (*index)(struct span text, struct k8s_tags *tags);
    sim_observe_fn *observe;
    sim_step_fn *step;
    bool wakes_owner; /* on every change; its tag is the owner's name */
    enum sim_kind owner;
} kinds[SIM_KIND_COUNT] = {
    [SIM_PIPELINE] = {&sim_pipelines, index_by_isb_in_spec, sim_observe_pipeline,
                      sim_step_pipeline},
    [SIM_ISB] = {&sim_isbs, NULL, sim_observe_isb, sim_step_isb},
    [SIM_MONO_VERTEX] = {&sim_mono_vertices, NULL, sim_observe_mono_vertex, sim_step_mono_vertex},
    [SIM_VERTEX] = {&sim_vertices, index_by_pipeline_label, sim_observe_vertex, sim_step_vertex,
                    true, SIM_PIPELINE},
    [SIM_JOB] = {&k8s_jobs, NULL, sim_observe_job, sim_step_job},
    [SIM_STATEFUL_SET] = {&k8s_stateful_sets, index_by_isb_label, sim_observe_stateful_set,
                          sim_step_stateful_set, true, SIM_ISB},
};

const struct k8s_resource *sim_resource(enum sim_kind kind)
{
    return kinds[kind].resource;
}

bool sim_kind_parse(const char *name, enum sim_kind *ret)
{
    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++) {
        if (streq(kinds[kind].resource->kind, name)) {
            *ret = kind;
            return true;
        }
    }
    return false;
}

static bool trim(struct buf *text)
{
    scan_cut_path(text, JSON_PATH("metadata", "managedFields"));
    return true;
}

static void tell_host(void *context, const struct k8s_change *change)
{
    const struct sim_store *store = context;
    store->sim->changed(store->sim->context, store->kind, change);
}

struct sim *sim_new(const struct sim_options *options, sim_change_fn *changed, void *context)
{
    struct sim *sim = xmalloc(sizeof *sim);
    *sim = (struct sim){.options = options,
                        .ledger = ledger_new(),
                        .queue = queue_new(),
                        .changed = changed,
                        .context = context};
    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++) {
        struct k8s_cache_hooks hooks = {trim, kinds[kind].index, tell_host, &sim->stores[kind]};
        sim->stores[kind] = (struct sim_store){sim, kind, k8s_cache_new(hooks)};
    }
    return sim;
}

void sim_free(struct sim *sim)
{
    if (!sim)
        return;
    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++)
        k8s_cache_free(sim->stores[kind].cache);
    sim_memories_free(sim);
    queue_free(sim->queue);
    ledger_free(sim->ledger);
    free(sim);
}

struct k8s_cache *sim_cache(const struct sim *sim, enum sim_kind kind)
{
    return sim->stores[kind].cache;
}

struct ledger *sim_ledger(const struct sim *sim)
{
    return sim->ledger;
}

json_t *sim_get(const struct sim *sim, enum sim_kind kind, const char *namespace, const char *name)
{
    struct span text = k8s_cache_get(sim_cache(sim, kind), namespace, name);
    return text.start ? json_parse(text, NULL) : NULL;
}

bool sim_change_removes(const struct k8s_change *change)
{
    return change->before.start && k8s_change_touches(change, "metadata", "uid");
}

void sim_wake(struct sim *sim, enum sim_kind kind, const char *namespace, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%c%s", namespace, 'A' + kind, name);
    queue_add(sim->queue, key, QUEUE_UNDER_WAY); /* as delayed keys are: it has one line */
}

/* As in Numaflow, neither annotations nor status do. */
static bool wakes_itself(const struct k8s_change *change)
{
    return change->after.start && (k8s_change_touches(change, "metadata", "uid") ||
                                   k8s_change_touches(change, "metadata", "generation") ||
                                   k8s_change_touches(change, "metadata", "labels") ||
                                   k8s_change_touches(change, "metadata", "deletionTimestamp"));
}

static void wake_tagged(struct sim *sim, enum sim_kind kind, const char *namespace,
                        const struct k8s_tags *tags)
{
    for (size_t i = 0; tags && i < tags->count; i++)
        sim_wake(sim, kind, namespace, tags->tag[i]);
}

void sim_observe(struct sim *sim, enum sim_kind kind, const struct k8s_change *change, msec_t now)
{
    const struct kind *row = &kinds[kind];
    row->observe(sim, change, now);
    if (wakes_itself(change))
        sim_wake(sim, kind, change->namespace, change->name);
    /* What a Vertex's status says, its Pipeline's pass works out for itself. */
    if (row->wakes_owner && (kind != SIM_VERTEX || !change->after.start || wakes_itself(change))) {
        wake_tagged(sim, row->owner, change->namespace, change->tags_before);
        wake_tagged(sim, row->owner, change->namespace, change->tags_after);
    }
}

static bool is_served(const struct sim *sim, const json_t *object)
{
    return object &&
           (sim->options->all_instances || str_empty(k8s_annotation(object, KEY_INSTANCE)));
}

struct sim_pass *sim_step(struct sim *sim, msec_t now)
{
    sim->started = true;
    const char *key = queue_take(sim->queue, now);
    if (!key)
        return NULL;
    size_t slash = strcspn(key, "/");
    AUTO_FREE char *namespace = xstrndup(key, slash);
    enum sim_kind kind = (enum sim_kind)(key[slash + 1] - 'A');
    json_t *object = sim_get(sim, kind, namespace, key + slash + 2);

    struct sim_pass *pass = sim_pass_new(sim, key, kind, object, now);
    if (is_served(sim, object))
        kinds[kind].step(pass);
    return pass;
}

msec_t sim_next_due(const struct sim *sim)
{
    return queue_next_due(sim->queue);
}
