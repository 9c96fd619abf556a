/* This file reports the Pipelines that stand still with messages in their buffers, and when
 * JetStream will discard those: a stream keeps nothing for longer than its `maxAge`, read or not.
 */
#pragma once

#include "rollout/observe/family.h"

family_fn backlog_report;
