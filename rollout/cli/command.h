/* A sub-command of `trimtab`. main.c lists them. */
#pragma once

#include "core/flags.h"

enum {
    EXIT_TROUBLE = 2 /* bad usage, or unable to do the job at all */
};

struct command {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *usage;       /* what follows the name */
    const char *description; /* for its own help, with examples */
    const struct flag *flags;
    bool takes_operands;

    /* Returns the exit code. If it leaves a message in `err`, that is shown. */
    int (*run)(const struct string_list *operands, struct error *err);
};

extern const struct command command_run;
