#include "core/parse.h"
#include "core/text.h"
#include "tests/sim/pipeline.h"

struct sim_memory *sim_memory(struct sim *sim, const char *namespace, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    struct sim_memory *memory;
    HASH_FIND_STR(sim->memories, key, memory);
    if (!memory) {
        memory = xcalloc(1, sizeof *memory);
        memory->key = TAKE(key);
        HASH_ADD_KEYPTR(hh, sim->memories, memory->key, strlen(memory->key), memory);
    }
    return memory;
}

static void memory_free(struct sim_memory *memory)
{
    free(memory->key);
    free(memory);
}

static void forget(struct sim *sim, struct sim_memory *memory)
{
    HASH_DEL(sim->memories, memory);
    memory_free(memory);
}

void sim_memories_free(struct sim *sim)
{
    struct sim_memory *memory = sim->memories;
    HASH_CLEAR(hh, sim->memories);
    for (struct sim_memory *next; memory; memory = next) {
        next = memory->hh.next;
        memory_free(memory);
    }
}

struct short_text sim_daemon_hash(const json_t *pipeline)
{
    AUTO_JSON json_t *spec = json_copy(json_at(pipeline, "spec"));
    json_remove_at(spec, "lifecycle");
    return sim_hash(spec);
}

/* Keeps a restart of the simulator from looking like a restart of every daemon. */
static void adopt_daemon(struct sim_memory *memory, struct span text)
{
    AUTO_JSON json_t *pipeline = json_parse(text, NULL);
    if (k8s_is_observed(pipeline) && k8s_condition_is_true(pipeline, "DaemonServiceHealthy"))
        memory->daemon_hash = sim_daemon_hash(pipeline);
}

static int64_t vertex_rate(const struct sim *sim, struct span annotation)
{
    struct short_text value;
    int64_t rate;
    if (!str_to_natural(scan_string(annotation, value.text, sizeof value.text), &rate))
        rate = sim->options->vertex_rate;
    return MIN(rate, FLOW_RATE_LIMIT);
}

void sim_observe_pipeline(struct sim *sim, const struct k8s_change *change, msec_t now)
{
    if (sim_change_removes(change))
        forget(sim, sim_memory(sim, change->namespace, change->name));
    if (!change->after.start)
        return;

    struct span annotations = scan_at(change->after, "metadata", "annotations");
    struct flow *flow = ledger_flow(sim->ledger, change->namespace, change->name, now);
    flow->rate = vertex_rate(sim, scan_at(annotations, KEY_RATE));

    struct sim_memory *memory = sim_memory(sim, change->namespace, change->name);
    if (!sim->started)
        adopt_daemon(memory, change->after);
    if (scan_at(annotations, KEY_PAUSE_STAMP).start &&
        k8s_change_touches(change, "metadata", "annotations", KEY_PAUSE_STAMP)) {
        memory->pauses++;
        memory->stamped_at = now;
    }
}
