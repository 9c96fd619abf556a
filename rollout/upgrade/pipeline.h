/* This file carries out a change or the deletion of a Pipeline, by pause-and-drain where its route
 * demands that. follow_step() is the diagram of docs/upgrades.md. */
#pragma once

#include "rollout/observe/family.h"

family_fn pipeline_upgrade;
