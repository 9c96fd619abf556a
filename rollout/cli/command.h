/* This file defines a sub-command of `trimtab`, and the flags that several of them share. */
#pragma once

#include "core/flags.h"

enum {
    EXIT_NEGATIVE = 1, /* it ran, and the answer is no: changes, problems, not healthy */
    EXIT_TROUBLE = 2,  /* bad usage, or unable to do the job at all */
};

/* The default of a duration whose absence matters. Flags take no negative one. */
#define NOT_GIVEN (-1)

struct command {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *usage;       /* what follows the name */
    const char *description; /* for its own help, with examples */
    const struct flag *flags;
    size_t least_operands, most_operands;

    /* Returns the exit code, or a negative number for trouble that `err` describes. `operand` is
     * NULL if there is none. */
    int (*run)(const char *operand, struct error *err);
};

extern const struct command command_plan, command_status, command_validate, command_hash,
    command_history, command_undo, command_approve, command_promote, command_abort, command_retry,
    command_restart, command_pause, command_unpause, command_suspend, command_resume, command_wrap,
    command_schema, command_run, command_completion;

/* All of them, ending with NULL. */
extern const struct command *const commands[];

extern struct shared_flags {
    const char *kubeconfig, *context, *namespace, *system_namespace;
    struct string_list files;
    bool recursive;
    const char *output;
} shared_flags;

/* clang-format off */
#define FLAGS_OF_CLUSTER                                                                           \
    {"kubeconfig", FLAG_STRING, &shared_flags.kubeconfig, "FILE",                                  \
     "Default: $KUBECONFIG, a pod's service account, or ~/.kube/config."},                         \
    {"context", FLAG_STRING, &shared_flags.context, "NAME", "The kubeconfig's context to use."}
#define FLAG_OF_NAMESPACE                                                                          \
    {"namespace", FLAG_STRING, &shared_flags.namespace, "NAME", "Default: the context's.", 'n'}
#define FLAG_OF_SYSTEM_NAMESPACE                                                                   \
    {"system-namespace", FLAG_STRING, &shared_flags.system_namespace, "NAME",                      \
     "Trimtab's own, with its global ConfigMaps (numaplane-system)."}
#define FLAGS_OF_FILES                                                                             \
    {"filename", FLAG_LIST, &shared_flags.files, "FILE",                                           \
     "A file, a directory, or - for standard input. May be repeated.", 'f'},                       \
    {"recursive", FLAG_BOOL, &shared_flags.recursive, NULL, "Read sub-directories too.", 'R'}
#define FLAG_OF_OUTPUT(formats) {"output", FLAG_STRING, &shared_flags.output, "FORMAT", formats, 'o'}
#define FLAG_OF_JSON_OUTPUT FLAG_OF_OUTPUT("json, for programs.")
/* clang-format on */

/* Whether -o names `format`. */
bool output_is(const char *format);

/* Fails unless -o is absent or names one of the formats. */
#define output_check(err, ...) output_check_list(err, (const char *const[]){__VA_ARGS__, NULL})
int output_check_list(struct error *err, const char *const *formats);
