/* This stage decides what follows from the slips and the doubts in a rollout: see problems.h.
 *
 * A new spec with a slip is refused. One that is deployed has done whatever harm it does, and to
 * refuse it would only end its healing, so it is reported, as doubts are. A field that the
 * cluster's own CRD knows is neither. */
#pragma once

#include "rollout/api/kind.h"

/* Comes once the promoted child is found, and before anything depends on the spec being valid. */
child_fn slips_weigh;
