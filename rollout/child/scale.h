/* This file writes the pins of pins.h to a child, and takes them off again. */
#pragma once

#include "rollout/observe/child.h"

child_fn scale_keep;
