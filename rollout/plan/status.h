/* This file derives the phase, the message and the conditions from what the stages have found.
 *
 * ArgoCD reads its health from these, first match: Progressing while the phase is Pending or an
 * upgrade is in progress; Degraded on a failure; Healthy if healthy or paused; else Unknown, which
 * users take for a fault and so must never come up. */
#pragma once

#include "rollout/observe/family.h"

family_fn status_derive;
