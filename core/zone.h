/* This file tells the time in a zone of the system's tz database, such as "Europe/Berlin". */
#pragma once

#include "core/units.h"

bool zone_exists(const char *zone);

struct zone_moment {
    msec_t when;
    int weekday; /* 0 for Sunday */
};

/* When clocks in `zone`, which is NULL for UTC, show `minutes` past the midnight that is `days`
 * after the one before `now`. A time that a change of the clocks skips is taken to come after it.
 */
struct zone_moment zone_moment(const char *zone, msec_t now, int days, int minutes);
