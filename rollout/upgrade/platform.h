/* This file carries out a change of an ISB or a controller, with its pipelines paused where its
 * route demands that.
 *
 * Each attempt has a request for a pause with an identity of its own, so that an answer to an
 * earlier request is never taken for one to this. */
#pragma once

#include "rollout/observe/family.h"

family_fn platform_upgrade;

/* Follows whatever may withdraw a request. An update whose reply was lost can still land, and must
 * not once the pipelines are running again. It names a version of the child, so any other write to
 * that rules it out. */
child_fn platform_fence;

/* The ISB's row: see struct platform_kind. */
bool isb_spares_pods(const struct round *r, const struct child *child);
