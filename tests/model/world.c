#include "tests/model/world.h"

#include "core/table.h"

enum {
    TRACE_LIMIT = 1 << 20,
    /* Left to chance, a vertex is hardly ever removed while the one before it has a backlog. */
    SEEDS_PER_CONGESTED = 10
};

struct happening {
    msec_t when;
    happening_fn *happen;
    json_t *data;
    struct happening *next;
};

struct world world_new(uint64_t seed, json_t *tally)
{
    msec_t began = timestamp_parse("2030-01-01T00:00:00Z");
    return (struct world){.chance = seed,
                          .is_congested = seed % SEEDS_PER_CONGESTED == 1,
                          .began = began,
                          .now = began,
                          .tally = tally};
}

void world_free(struct world *world)
{
    struct happening *happening;
    struct happening *next;
    LL_FOREACH_SAFE (world->agenda, happening, next) {
        json_decref(happening->data);
        free(happening);
    }
    buf_free(&world->trace);
    free(world->failure);
}

void world_after(struct world *world, msec_t delay, happening_fn *happen, json_t *data)
{
    struct happening *happening = xmalloc(sizeof *happening);
    *happening = (struct happening){world->now + MAX(delay, 0), happen, data};
    struct happening **place = &world->agenda;
    while (*place && (*place)->when <= happening->when)
        place = &(*place)->next;
    happening->next = *place;
    *place = happening;
}

void world_run_for(struct world *world, msec_t duration)
{
    msec_t end = world->now + duration;
    while (!world->failure && world->agenda && world->agenda->when <= end) {
        AUTO_FREE struct happening *happening = world->agenda;
        AUTO_JSON json_t *data = happening->data;
        world->agenda = happening->next;
        world->now = happening->when;
        happening->happen(world, data);
        world_require(world, world->trace.length < TRACE_LIMIT, "something goes on for ever");
    }
    world->now = end;
}

/* SplitMix64, which gives unrelated sequences for neighbouring seeds. */
uint32_t world_pick(struct world *world, uint32_t bound)
{
    uint64_t mixed = world->chance += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return (uint32_t)((mixed ^ (mixed >> 31)) % bound);
}

msec_t world_between(struct world *world, msec_t least, msec_t most)
{
    return least + world_pick(world, (uint32_t)(most - least + 1));
}

bool world_percent(struct world *world, uint32_t percent)
{
    return world_pick(world, 100) < percent;
}

void world_say(struct world *world, const char *who, const char *format, ...)
{
    if (world->failure)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *line = xvasprintf(format, args);
    va_end(args);
    buf_printf(&world->trace, "%9.3f  %-9s %s\n", (double)(world->now - world->began) / SECOND, who,
               line);
}

void world_count(struct world *world, const char *what)
{
    json_put_at(world->tally, json_integer(json_int_at(world->tally, what) + 1), what);
}

json_t *world_notes_on(json_t *all, const char *name)
{
    if (!json_at(all, name))
        json_put_at(all, json_object(), name);
    return json_at(all, name);
}

void world_time_state(const struct world *world, json_t *notes, const char *key, bool state)
{
    if (!state || !json_at(notes, key))
        json_put_at(notes, state ? json_integer(world->now) : NULL, key);
}

bool world_has_held_for(const struct world *world, const json_t *notes, const char *key,
                        msec_t duration)
{
    return json_at(notes, key) && world->now - json_int_at(notes, key) >= duration;
}

void world_require(struct world *world, bool holds, const char *format, ...)
{
    if (holds || world->failure)
        return;
    va_list args;
    va_start(args, format);
    world->failure = xvasprintf(format, args);
    va_end(args);
}
