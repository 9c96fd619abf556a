/* A verdict says which has moved: the declaration, or the live object.
 *
 * Each write stamps the object with a hash of what was declared. Comparing the stamp and the
 * content tells the four cases apart. */
#pragma once

#include <stdbool.h>

enum verdict {
    VERDICT_IN_SYNC,
    VERDICT_DRIFT,   /* somebody edited the object: heal it */
    VERDICT_UPDATE,  /* the declaration changed: roll it out */
    VERDICT_REFRESH, /* only the stamp is out of date, which never disturbs the object */
};

static inline enum verdict verdict_of(bool stamp_is_current, bool content_is_expected)
{
    if (content_is_expected)
        return stamp_is_current ? VERDICT_IN_SYNC : VERDICT_REFRESH;
    return stamp_is_current ? VERDICT_DRIFT : VERDICT_UPDATE;
}
