/* What `trimtab plan` needs of a preview without running a pass. */
#pragma once

#include "core/json.h"

/* Appends the names of a Pipeline's buffers that the spec `after`, which may be NULL, has no place
 * for. */
void preview_lost_buffers(const json_t *pipeline, const json_t *after, json_t *names);
