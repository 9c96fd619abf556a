/* Who runs on an ISB. An ISB may have thousands of pipelines, so nothing here parses them. */
#pragma once

#include "rollout/plan/planner.h"

/* Arrays of names. */
struct isb_users {
    json_t *managed;   /* Pipelines that are the current child of a PipelineRollout */
    json_t *rollouts;  /* the rollout of each of those */
    json_t *beside;    /* Pipelines that a PipelineRollout is trying or retiring */
    json_t *unmanaged; /* other Pipelines, which are never edited or waited for */
    json_t *leaving;   /* Pipelines that are being deleted */
};

struct isb_users isb_users_of(struct planner *p, const json_t *isb);

/* The name of the rollout that a Pipeline would belong to. */
struct name isb_user_parent(const struct planner *p, const char *pipeline);

/* Every Pipeline among them. */
json_t *isb_users_all(struct planner *p, const struct isb_users *users);

/* The PipelineRollouts that name this ISBServiceRollout or run on one of its ISBs, and are not
 * being deleted. */
json_t *isb_dependants(struct planner *p);

/* How those that name it have fared in moving to its trial ISB. Arrays of their names. */
struct isb_moves {
    json_t *awaited, *failed;
};

struct isb_moves isb_moves_to(struct planner *p, const char *trial);
