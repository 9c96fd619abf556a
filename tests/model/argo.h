/* Plays the controller of Argo Rollouts. The template is named ANALYSIS_TEMPLATE. */
#pragma once

#include "tests/model/api.h"

#define ANALYSIS_TEMPLATE "check"

void argo_install(struct world *world);
void argo_observe(struct world *world, const struct api_change *change);
