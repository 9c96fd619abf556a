#include "tests/model/numaflow.h"

#include "core/text.h"

enum {
    CONGESTED_RATE = 75
};

static void take_turn(struct world *world, json_t *data);

static void turn_at(struct world *world, msec_t when)
{
    struct numaflow *numaflow = world->numaflow;
    when = MAX(when, MAX(numaflow->down_until, world->now + 1));
    if (numaflow->turn_at && numaflow->turn_at <= when)
        return;
    numaflow->turn_at = when;
    world_after(world, when - world->now, take_turn, NULL);
}

/* One request a turn, so that other writers can get in between. */
static void take_turn(struct world *world, json_t *data)
{
    (void)data;
    struct numaflow *numaflow = world->numaflow;
    if (numaflow->turn_at != world->now)
        return; /* overtaken by an earlier one */
    numaflow->turn_at = 0;
    if (numaflow->stopped)
        return;
    if (!numaflow->pass)
        numaflow->pass = sim_step(numaflow->sim, world->now);
    if (!numaflow->pass) {
        if (sim_next_due(numaflow->sim))
            turn_at(world, sim_next_due(numaflow->sim));
        return;
    }
    const struct k8s_request *request = sim_pass_request(numaflow->pass);
    if (request)
        sim_pass_reply(numaflow->pass, api_serve(world->api, NUMAFLOW_WRITER, request, NULL),
                       (struct span){0}, "refused");
    if (!sim_pass_request(numaflow->pass))
        sim_pass_end(TAKE(numaflow->pass), world->now);
    turn_at(world, world->now + world_between(world, 1, 6));
}

static void on_change(void *context, enum sim_kind kind, const struct k8s_change *change)
{
    struct world *world = context;
    sim_observe(world->numaflow->sim, kind, change, world->now);
    turn_at(world, world->now + world_between(world, 1, 30));
}

struct numaflow *numaflow_new(struct world *world)
{
    /* Sources make 100 messages a second or more, so there is always a backlog to lose. */
    static const int64_t rates[] = {99, 99, 97, 90};
    struct numaflow *numaflow = xcalloc(1, sizeof *numaflow);
    numaflow->options = sim_defaults;
    numaflow->options.vertex_rate =
        world->is_congested ? CONGESTED_RATE : world_choose(world, rates);
    numaflow->options.roll_delay = world_between(world, 100, 8 * SECOND);
    numaflow->options.pause_delay = world_between(world, 10, SECOND);
    numaflow->options.source_linger = 30 * SECOND;
    numaflow->options.faults.stale_flag = world_percent(world, 30);
    numaflow->options.source_rate = 100;
    numaflow->options.poll = 4 * SECOND;
    numaflow->options.max_backoff = MINUTE;
    numaflow->sim = sim_new(&numaflow->options, on_change, world);
    sim_step(numaflow->sim, world->now); /* nothing has been running before */
    return numaflow;
}

void numaflow_free(struct world *world)
{
    if (world->numaflow->pass)
        sim_pass_end(world->numaflow->pass, world->now);
    sim_free(world->numaflow->sim);
    free(world->numaflow);
}

void numaflow_observe(struct world *world, const struct api_change *change)
{
    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++)
        if (streq(sim_resource(kind)->plural, change->plural))
            k8s_cache_event(sim_cache(world->numaflow->sim, kind),
                            span_of(json_string_value(change->text)), !change->after);
}

void numaflow_set_stopped(struct world *world, bool stopped)
{
    world->numaflow->stopped = stopped;
    turn_at(world, world->now);
}

static struct flow *flow_of(struct world *world, const char *pipeline)
{
    return ledger_flow(sim_ledger(world->numaflow->sim), NAMESPACE, pipeline, world->now);
}

struct flow_totals numaflow_totals(struct world *world, const char *pipeline)
{
    return flow_totals(flow_of(world, pipeline));
}

bool numaflow_is_ingesting(struct world *world, const char *pipeline)
{
    AUTO_FREE char *source = xasprintf("%s-in", pipeline);
    const struct flow *flow = flow_of(world, pipeline);
    const struct flow_worker *worker =
        flow_worker(flow, flow_worker(flow, source) ? source : pipeline);
    return worker && worker->running;
}
