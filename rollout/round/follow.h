/* This file reads objects that are not always watched. See cluster/interests.h. */
#pragma once

#include "rollout/round/round.h"

struct sighting {
    const json_t *objects;        /* by name; NULL if they are not known */
    const struct answer *refusal; /* why not, unless the round is halted; 404 if there is no kind */
};

/* In place of `poll`: no watch is relied on. */
#define READ_AFRESH ((msec_t)-1)

/* A Pipeline's Vertices. Until a watch runs, the rollout is woken after `poll`, unless that is 0.
 */
struct sighting follow_vertices(struct round *r, const char *pipeline, msec_t poll);

/* The objects that carry `labels`, as long as `owner` names their owner; others may be among them.
 * Without a watch, `narrower` is the selector that is listed. */
struct sighting follow_owned(struct round *r, const struct k8s_resource *resource,
                             const char *labels, const char *narrower, const char *owner);

/* The same as of now, with no watch. */
struct sighting follow_once(struct round *r, const struct k8s_resource *resource,
                            const char *labels);

/* One object as of now, as from round_probe(). */
const struct answer *follow_get(struct round *r, const struct k8s_resource *resource,
                                const char *name);

/* The selector of a Pipeline's Vertices. */
const char *follow_vertex_labels(struct round *r, const char *pipeline);
