/* This file says what `trimtab plan` takes for granted where it cannot look: without a cluster, or
 * without the rights. The assumptions stand in for an API server and for its ConfigMaps. */
#pragma once

#include "rollout/plan/pass.h"

/* The rollout that is being planned. All of it is borrowed. */
struct proposal {
    const struct rollout_kind *kind;
    const json_t *stored; /* NULL if it is new */
    const json_t *applied;
};

/* Answers as a server that stores whatever it is sent and has every kind. Beyond what is cached, it
 * holds only the riders that the stored rollout declares. */
void assume_answer(const struct proposal *proposal, struct pass *pass,
                   const struct k8s_request *request);

/* A new `status.riders` for a rollout whose riders are all there. */
json_t *assume_inventory(const struct rollout_kind *kind, const json_t *rollout);

/* Each changes `config` so that it is no obstacle to the proposal. */
void assume_riders_are_permitted(const struct proposal *proposal, struct config *config);
void assume_version_is_defined(const struct proposal *proposal, struct config *config);

/* The name of its promoted child, which is the first unless status has another. */
struct name assume_child_name(const struct rollout_kind *kind, const json_t *rollout);
