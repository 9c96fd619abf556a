/* This file sees a retired Pipeline out. It is drained on its own spec, failing that on the
 * promoted one, and deleted only once it is empty or the user has said so. */
#pragma once

#include "rollout/observe/family.h"

family_fn retire_pipelines;

/* For a kind that holds no messages. */
family_fn retire_at_once;
