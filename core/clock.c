#include "core/clock.h"

#include <time.h>
#include <unistd.h>

static msec_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

msec_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

msec_t clock_steady(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

msec_t clock_jitter(msec_t base, msec_t spread)
{
    uint32_t random;
    if (spread <= 0 || getentropy(&random, sizeof random) < 0)
        return base;
    return base + random % spread;
}
