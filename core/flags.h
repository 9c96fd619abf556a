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
    const char *placeholder; /* such as "FILE"; NULL with `choices` */
    const char *help;
    char letter;                /* the short form, or 0 */
    const char *const *choices; /* all that it takes, ending with NULL; or NULL for anything */
};

#define FLAG_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The caller frees `items`; the strings are borrowed from argv. */
struct string_list {
    const char **items;
    size_t count;
};

/* Parses `args`, which ends with NULL, in the forms that kubectl takes: `--name value`,
 * `--name=value`, `-n value`, `-n=value`, `-nvalue` and `-abn value`. Other arguments, and all
 * after `--`, go to `operands`, or are an error if that is NULL. */
int flags_parse(const struct flag *flags, char *const *args, struct string_list *operands,
                struct error *err);

/* Whether the argument is written as a flag, be it known or not. */
bool flags_is_flag(const char *arg);

/* The last flag that such an argument names, or NULL if one is unknown. `ret_value` gets the part
 * of `arg` that is its value, or NULL. Nothing is stored. */
const struct flag *flags_find(const struct flag *flags, const char *arg, const char **ret_value);

/* The flag that `arg` ends with, if the next argument is its value; or NULL. */
const struct flag *flags_awaiting(const struct flag *flags, const char *arg);

void flags_print_help(const struct flag *flags, FILE *out);
