/* A platform is an ISB, or an instance of Numaflow's controller. This file finds who runs on one.
 * That may be thousands of pipelines, so nothing here parses them. */
#pragma once

#include "rollout/observe/family.h"

/* Arrays of names. */
struct platform_users {
    json_t *managed;   /* Pipelines that are the current child of a PipelineRollout */
    json_t *rollouts;  /* the rollout of each of those */
    json_t *beside;    /* Pipelines that a PipelineRollout is trying or retiring */
    json_t *unmanaged; /* other Pipelines, which are never edited or asked to pause */
    json_t *leaving;   /* Pipelines that are being deleted */
};

/* Of one of the rollout's children. */
struct platform_users platform_users_of(struct round *r, const json_t *object);

/* The name of the rollout that a Pipeline would belong to. */
struct name platform_user_parent(const struct round *r, const char *pipeline);

/* Whether the Pipeline of this name has a reduce vertex. */
bool platform_user_reduces(const struct round *r, const char *pipeline);

/* Whether the child is an ISB on which a Pipeline has one, or a PipelineRollout declares one. */
bool isb_serves_reduce(struct round *r, const struct child *child);

/* Every Pipeline among them. */
json_t *platform_users_all(struct round *r, const struct platform_users *users);

/* The PipelineRollouts that name this rollout or run on one of its children, and are not being
 * deleted. Once an ISB's rollout is being deleted, to name it is not enough. */
json_t *platform_dependants(struct round *r, const struct child *child);

/* The rows of the two kinds: see struct platform_kind. */
const json_t *isb_pipelines(struct round *r, const json_t *object);
const json_t *controller_pipelines(struct round *r, const json_t *object);
json_t *isb_rollouts(struct round *r, const struct child *child);
json_t *controller_rollouts(struct round *r, const struct child *child);

/* How those that name it have fared in moving to its trial ISB. Arrays of their names. */
struct isb_moves {
    json_t *awaited, *failed;
};

struct isb_moves isb_moves_to(struct round *r, const struct child *trial);

/* Whether a policy sets the pace at which these PipelineRollouts move to `isb`. If so, says that.
 * No deadline runs meanwhile, and each begins afresh once status shows that it has. */
bool moves_await_policy(struct round *r, const json_t *rollouts, const char *isb);
bool moves_have_awaited_policy(const struct round *r);

/* The instance that a NumaflowController's spec names, or NULL for the default one. */
const char *controller_instance(const json_t *spec);

/* Whether no rollout is left that needs the controller with this spec. If one is, says so. */
bool controller_is_unused(struct round *r, const json_t *spec);

/* The same as the controller's row: see struct platform_kind. */
bool controller_is_in_use(struct round *r, struct family *family);
