#include "core/zone.h"

#include "core/alloc.h"
#include "core/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define ZONE_DIRECTORY "/usr/share/zoneinfo/"
#define ZONE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-"

/* The C library takes a zone that it does not know for UTC. The files that are no zones have names
 * in lower case, or with a dot. */
bool zone_exists(const char *zone)
{
    if (str_empty(zone) || !isupper((unsigned char)*zone) || zone[strspn(zone, ZONE_LETTERS)])
        return false;
    AUTO_FREE char *path = xasprintf(ZONE_DIRECTORY "%s", zone);
    struct stat status;
    return streq(zone, "UTC") || (stat(path, &status) == 0 && S_ISREG(status.st_mode));
}

/* Nothing else in the process uses local time, so TZ stays as it is set here. */
struct zone_moment zone_moment(const char *zone, msec_t now, int days, int minutes)
{
    setenv("TZ", str_or(zone, "UTC"), true);
    tzset();
    struct tm local;
    localtime_r(&(time_t){now / SECOND}, &local);
    local = (struct tm){.tm_year = local.tm_year,
                        .tm_mon = local.tm_mon,
                        .tm_mday = local.tm_mday + days,
                        .tm_min = minutes,
                        .tm_isdst = -1};
    msec_t when = mktime(&local) * SECOND;
    return (struct zone_moment){when, local.tm_wday};
}
