/* This file names the durable consumer under which a JetStream source keeps its place in its
 * stream. */
#pragma once

#include "core/json.h"

/* That of a workload in the Pipeline or MonoVertex called `child`: the one that it names, or else
 * the one that Numaflow derives. NULL if it reads no stream. The caller frees it. */
char *consumer_in_use(const json_t *workload, const char *child);

/* Likewise, whether or not the workload names one. */
char *consumer_by_default(const json_t *workload, const char *child);

/* Writes the consumers in use into a spec, of which only the top level need be its own. */
void consumers_spell_out(json_t *spec, const char *child);
