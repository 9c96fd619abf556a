#include "tests/sim/flow.h"

#include "core/table.h"
#include "core/text.h"

/* Beyond one round per worker. Messages that still circle then wait for the next advance. */
enum {
    CYCLE_ROUNDS = 16
};

struct flow_buffer {
    char *isb, *name;
    struct messages held;
    struct flow_buffer *next;
};

/* A worker, with what it owns and what it remembers. */
struct flow_station {
    struct flow_worker worker;
    char *name, *isb;
    int64_t allowance; /* what it may still move in this advance */
    size_t turn;       /* the output that is next */
    struct flow_station *next;
};

static bool buffer_matches(const struct flow_buffer *buffer, const char *isb, const char *name)
{
    return (!name || streq(buffer->name, name)) && streq(buffer->isb, isb);
}

static struct messages *find_buffer(const struct flow *flow, const char *isb, const char *name)
{
    struct flow_buffer *buffer;
    LL_FOREACH (flow->buffers, buffer)
        if (buffer_matches(buffer, isb, name))
            return &buffer->held;
    return NULL;
}

static void free_buffer(struct flow *flow, struct flow_buffer *buffer)
{
    LL_DELETE(flow->buffers, buffer);
    messages_free(&buffer->held);
    free(buffer->isb);
    free(buffer->name);
    free(buffer);
}

void flow_create_buffer(struct flow *flow, const char *isb, const char *name)
{
    if (find_buffer(flow, isb, name))
        return;
    struct flow_buffer *buffer = xmalloc(sizeof *buffer);
    *buffer = (struct flow_buffer){.isb = xstrdup(isb), .name = xstrdup(name)};
    LL_PREPEND(flow->buffers, buffer);
}

static void flow_empty_buffer(struct flow *flow, const char *isb, const char *name)
{
    struct flow_buffer *buffer;
    LL_FOREACH (flow->buffers, buffer)
        if (buffer_matches(buffer, isb, name))
            messages_move(&buffer->held, &flow->lost, buffer->held.count);
}

void flow_delete_buffer(struct flow *flow, const char *isb, const char *name)
{
    flow_empty_buffer(flow, isb, name);
    struct flow_buffer *buffer;
    struct flow_buffer *next;
    LL_FOREACH_SAFE (flow->buffers, buffer, next)
        if (buffer_matches(buffer, isb, name))
            free_buffer(flow, buffer);
}

int64_t flow_backlog(const struct flow *flow, const char *isb, const json_t *names)
{
    int64_t backlog = 0;
    JSON_EACH (name, names) {
        const struct messages *held = find_buffer(flow, isb, json_string_value(name));
        if (!held)
            return -1;
        backlog += held->count;
    }
    return backlog;
}

static struct flow_station *find_station(const struct flow *flow, const char *name)
{
    struct flow_station *station;
    LL_FOREACH (flow->stations, station)
        if (streq(station->name, name))
            break;
    return station;
}

static void free_station(struct flow *flow, struct flow_station *station)
{
    LL_DELETE(flow->stations, station);
    json_decref(station->worker.inputs);
    json_decref(station->worker.outputs);
    free(station->name);
    free(station->isb);
    free(station);
}

const struct flow_worker *flow_worker(const struct flow *flow, const char *name)
{
    const struct flow_station *station = find_station(flow, name);
    return station ? &station->worker : NULL;
}

void flow_remove_worker(struct flow *flow, const char *name)
{
    struct flow_station *station = find_station(flow, name);
    if (station)
        free_station(flow, station);
}

void flow_put_worker(struct flow *flow, const struct flow_worker *worker)
{
    struct flow_station *station = xcalloc(1, sizeof *station);
    station->worker = *worker;
    station->worker.name = station->name = xstrdup(worker->name);
    station->worker.isb = station->isb = xstrdup(worker->isb);
    json_incref(worker->inputs);
    json_incref(worker->outputs);
    flow_remove_worker(flow, station->name);
    LL_APPEND(flow->stations, station);
}

/* Counts on a grid fixed in time, so that no fraction is dropped between two advances. */
static int64_t count_between(struct flow_pace pace, msec_t from, msec_t to)
{
    int64_t periods = to / pace.period - from / pace.period;
    return periods * pace.count + to % pace.period * pace.count / pace.period -
           from % pace.period * pace.count / pace.period;
}

static bool produces(const struct flow_worker *worker)
{
    return worker->role == FLOW_SOURCE || worker->role == FLOW_WHOLE;
}

static bool delivers(const struct flow_worker *worker)
{
    return worker->role == FLOW_SINK || worker->role == FLOW_WHOLE;
}

static bool is_connected(const struct flow *flow, const struct flow_worker *worker)
{
    return (delivers(worker) || json_array_size(worker->outputs) > 0) &&
           flow_backlog(flow, worker->isb, worker->inputs) >= 0 &&
           flow_backlog(flow, worker->isb, worker->outputs) >= 0;
}

static int64_t allowance(const struct flow *flow, const struct flow_worker *worker, msec_t now)
{
    msec_t from = worker->lingers ? flow->now : MAX(flow->now, worker->settles_at);
    msec_t to = worker->lingers ? MIN(now, worker->settles_at) : now;
    if (!(worker->running || worker->lingers) || from >= to || !is_connected(flow, worker))
        return 0;
    struct flow_pace rate = {flow->rate, SECOND};
    return count_between(produces(worker) ? worker->pace : rate, from, to);
}

static void take_in(struct flow *flow, const struct flow_station *station, struct messages *hand)
{
    if (produces(&station->worker)) {
        messages_add(hand, flow->produced + 1, station->allowance);
        flow->produced += station->allowance;
    }
    JSON_EACH (name, station->worker.inputs)
        messages_move(find_buffer(flow, station->isb, json_string_value(name)), hand,
                      station->allowance - hand->count);
}

/* Deals the messages out evenly, each to one output. */
static void hand_on(struct flow *flow, struct flow_station *station, struct messages *hand)
{
    if (delivers(&station->worker)) {
        flow->delivered += hand->count;
        messages_free(hand);
        return;
    }
    const json_t *outputs = station->worker.outputs;
    size_t width = json_array_size(outputs);
    for (int64_t left = (int64_t)width; left > 0 && hand->count > 0; left--) {
        const char *name = json_string_value(json_array_get(outputs, station->turn++ % width));
        messages_move(hand, find_buffer(flow, station->isb, name), (hand->count + left - 1) / left);
    }
}

/* Gives every worker a turn. Returns whether any message moved. */
static bool run_round(struct flow *flow)
{
    bool moved = false;
    struct flow_station *station;
    LL_FOREACH (flow->stations, station) {
        if (station->allowance == 0)
            continue;
        struct messages hand = {0};
        take_in(flow, station, &hand);
        station->allowance -= hand.count;
        moved |= hand.count > 0;
        hand_on(flow, station, &hand);
    }
    return moved;
}

void flow_advance(struct flow *flow, msec_t now)
{
    if (now <= flow->now)
        return;
    size_t rounds = CYCLE_ROUNDS;
    struct flow_station *station;
    LL_FOREACH (flow->stations, station) {
        station->allowance = allowance(flow, &station->worker, now);
        rounds++;
    }
    flow->now = now;
    while (rounds > 0 && run_round(flow))
        rounds--;
}

struct flow_totals flow_totals(const struct flow *flow)
{
    struct flow_totals totals = {flow->produced, flow->delivered, flow->lost.count};
    const struct flow_buffer *buffer;
    LL_FOREACH (flow->buffers, buffer)
        totals.buffered += buffer->held.count;
    return totals;
}

void flow_free(struct flow *flow)
{
    while (flow->stations)
        free_station(flow, flow->stations);
    while (flow->buffers)
        free_buffer(flow, flow->buffers);
    messages_free(&flow->lost);
}
