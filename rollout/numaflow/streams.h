/* This file reads how an ISB has its JetStream streams made. */
#pragma once

#include "core/json.h"
#include "core/units.h"

/* How long a buffer keeps a message, or 0 for ever. `isb` may be NULL. */
msec_t isb_max_age(const json_t *isb);
