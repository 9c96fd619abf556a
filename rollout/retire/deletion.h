/* This file deletes a rollout. Whatever the order in which rollouts are deleted, pipelines drain
 * and go first, then their clean-up, then the ISB that both need, and last the controller that
 * serves them all. */
#pragma once

#include "rollout/observe/family.h"

family_fn deletion_follow;
