/* This file parses command-line flags from a table, with help made from the same table. */
#pragma once

#include "core/error.h"

#include <stdbool.h>
#include <stdio.h>

enum flag_type {
    FLAG_BOOL,     /* bool: --name or --name=false */
    FLAG_STRING,   /* const char *, borrowed from argv */
    FLAG_NUMBER,   /* int64_t, not negative */
    FLAG_DURATION, /* msec_t, written like 1m30s */
    FLAG_LIST,     /* struct string_list: the flag may be repeated */
};

struct flag {
    const char *name; /* without dashes; a table ends with a NULL name */
    enum flag_type type;
    void *value;             /* holds the default beforehand */
    const char *placeholder; /* such as "FILE" */
    const char *help;
    char letter; /* the short form, or 0 */
};

/* The caller frees `items`; the strings are borrowed from argv. */
struct string_list {
    const char **items;
    size_t count;
};

/* Parses `args`, which ends with NULL. Other arguments go to `operands`, or are an error if that
 * is NULL. */
int flags_parse(const struct flag *flags, char *const *args, struct string_list *operands,
                struct error *err);

void flags_print_help(const struct flag *flags, FILE *out);
