/* This file reads the clocks. Pure code takes the time as an argument and does not include this. */
#pragma once

#include "core/units.h"

/* The time of day, for what is stored or shown. */
msec_t clock_wall(void);

/* Never steps back, and runs on while the machine is suspended. For timers and leases. */
msec_t clock_steady(void);

/* `base` plus a random share of up to `spread`, so that clients do not retry in step. */
msec_t clock_jitter(msec_t base, msec_t spread);
