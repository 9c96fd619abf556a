/* The stage is the cluster that a story plays in: the model's API server and Numaflow, Trimtab, and
 * a clock. There is one at a time, so that no step has to name it. */
#pragma once

#include "tests/story/story.h"
#include "tests/story/trace.h"

struct scene {
    struct world world;
    struct host *trimtab; /* NULL while it is stopped */
    struct trace trace;
    const char *case_title; /* or NULL */
    struct {
        const char *text; /* NULL unless it is awaited */
        void (*function)(void);
    } interruption;
    int64_t requests, undrained_updates;
    json_t *backup; /* as from backup_take_away() */
    bool discovery_is_down;
    const char *unwritable; /* the name of the object whose next write fails */
    bool expects_retry;
    bool daemons_hidden;
    int answers_left; /* until they are; 0 for no such limit */
    bool vertices_unwatched;
    bool vertex_watch_lags;
    bool expects_loss;
    bool checked; /* the story has asserted something */
};

extern struct scene stage;

void stage_open(void);
void stage_close(void);

/* Moves the clock on by a moment, in which the cluster acts and then Trimtab does all it can. */
void stage_tick(void);

/* The host says that a request has been served. */
void stage_served(void);

/* Fails the story, unless it has failed before. Its further steps then let no time pass. */
void stage_fail(struct place at, const char *format, ...) PRINTF(2, 3);

/* Borrowed until the next write. */
struct found {
    const struct k8s_resource *resource;
    const json_t *object; /* NULL if there is none */
};

/* By name, or by "Kind/name". The second fails the story if there is none. */
struct found stage_find(const char *name);
struct found stage_require(struct place at, const char *name);
