/* This file says when a policy's windows are open. */
#pragma once

#include "core/json.h"
#include "core/units.h"

/* The minutes since midnight in "09:30", up to "24:00"; or -1. */
int calendar_minutes(const char *text);

struct opening_hours {
    bool is_open;
    msec_t changes_at; /* when to ask again, or 0 */
};

/* `windows` must be valid. With none, it is always open. */
struct opening_hours calendar_look(const json_t *windows, msec_t now);
