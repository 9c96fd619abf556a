/* A function that can fail returns a negative number or NULL and describes the failure in a
 * struct error. Callers add context on the way up; one of them, at the top, reports it. */
#pragma once

#include "core/alloc.h"

struct error {
    char message[512];
};

/* Both return -1, so that `return error_set(...)` reads as the failure. */
int error_set(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Puts "context: " before the message. */
int error_wrap(struct error *err, const char *format, ...) PRINTF(2, 3);
