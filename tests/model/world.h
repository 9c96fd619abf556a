/* One run of the model: a virtual clock with an agenda, a seeded source of chance, and a trace.
 * Nothing else decides what happens, so a seed replays exactly. */
#pragma once

#include "core/json.h"
#include "core/units.h"

#define NAMESPACE "ns"

struct world;

/* `data` is borrowed, and may be NULL. */
typedef void happening_fn(struct world *world, json_t *data);

struct world {
    uint64_t chance;
    bool is_congested; /* backlogs are long, and users reshape their pipelines behind them */
    msec_t began, now;
    struct happening *agenda;
    struct buf trace;
    char *failure;     /* the first broken invariant; it ends the run */
    json_t *tally;     /* borrowed: how often things happened, over all runs */
    json_t *sightings; /* borrowed: see foresight.c; NULL unless a commit is being followed */

    struct api *api;
    struct numaflow *numaflow;
    struct trimtab *trimtab;
    struct oracle *oracle;
    struct users *users;
};

struct world world_new(uint64_t seed, json_t *tally);
void world_free(struct world *world);

/* Happenings at the same time keep their order. Takes the reference to `data`. */
void world_after(struct world *world, msec_t delay, happening_fn *happen, json_t *data);
void world_run_for(struct world *world, msec_t duration);

uint32_t world_pick(struct world *world, uint32_t bound);
msec_t world_between(struct world *world, msec_t least, msec_t most);
bool world_percent(struct world *world, uint32_t percent);
#define world_choose(world, array) ((array)[world_pick(world, COUNT(array))])

void world_say(struct world *world, const char *who, const char *format, ...) PRINTF(3, 4);
void world_count(struct world *world, const char *what);

/* For oracles: the object in `all` for a name, made if need be; and the time, kept under `key`,
 * since which a state has held. */
json_t *world_notes_on(json_t *all, const char *name);
void world_time_state(const struct world *world, json_t *notes, const char *key, bool state);
bool world_has_held_for(const struct world *world, const json_t *notes, const char *key,
                        msec_t duration);

/* Fails the run unless `holds`. */
void world_require(struct world *world, bool holds, const char *format, ...) PRINTF(3, 4);
