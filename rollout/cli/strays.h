/* Text that is pasted from a web page brings characters that look like spaces, or like nothing.
 * This file finds them in a file, so that an error can name its cause. */
#pragma once

#include "core/scan.h"

struct strays {
    struct stray *all; /* the first of each line, up to a limit */
    size_t count;
};

struct strays strays_find(struct span text);
void strays_free(struct strays *strays);

enum stray_reach {
    STRAYS_IN_FIELD, /* in its line or the next, where its value may begin */
    STRAYS_IN_DOCUMENT,
};

/* A clause about the nearest one, to follow a message about `line`. The caller frees it. NULL if
 * there is none. */
char *strays_near(const struct strays *strays, int line, enum stray_reach reach);
