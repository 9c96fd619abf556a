/* This file keeps the Services of observe/address.h. The rollout owns them, so they outlast every
 * child. */
#pragma once

#include "rollout/observe/family.h"

family_fn services_keep;
