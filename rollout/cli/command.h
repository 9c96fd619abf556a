/* This file defines a sub-command of `trimtab`, and the flags that several of them share. */
#pragma once

#include "core/flags.h"
#include "rollout/api/kind.h"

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

    /* Returns the exit code, or a negative number for trouble that `err` describes. */
    int (*run)(const struct string_list *operands, struct error *err);

    /* For a command whose operands name rollouts: whether it is of any use for a kind. */
    bool (*takes)(const struct rollout_kind *kind);
    const char *const *choices; /* for any other: what its operand may be, or NULL */
};

extern const struct command command_plan, command_status, command_validate, command_hash,
    command_history, command_undo, command_approve, command_promote, command_abort, command_retry,
    command_restart, command_pause, command_unpause, command_suspend, command_resume, command_wrap,
    command_schema, command_run, command_completion;

/* All of them, ending with NULL. */
extern const struct command *const commands[];

/* NULL if there is none of that name. */
const struct command *command_named(const char *name);

/* Where the command's name stands in `args`, as flags may come before it. Failing that, the place
 * of a flag that no command has, or of the NULL that ends them. */
size_t command_position(char *const *args);

/* Moves the flags before that place up, over the name. Returns where the arguments now start. */
char **command_take_name(char **args, size_t position);

extern struct shared_flags {
    const char *kubeconfig, *context, *namespace, *system_namespace;
    const char *as, *as_uid;
    struct string_list as_groups;
    const char *selector;
    struct string_list files, kustomizations;
    bool recursive;
    const char *output;
} shared_flags;

/* clang-format off */
#define FLAGS_OF_CLUSTER                                                                           \
    {"kubeconfig", FLAG_STRING, &shared_flags.kubeconfig, "FILE",                                  \
     "Default: $KUBECONFIG, a pod's service account, or ~/.kube/config."},                         \
    {"context", FLAG_STRING, &shared_flags.context, "NAME", "The kubeconfig's context to use."},   \
    {"as", FLAG_STRING, &shared_flags.as, "USER", "Act as this user or service account."},         \
    {"as-group", FLAG_LIST, &shared_flags.as_groups, "GROUP",                                      \
     "A group of that user. May be repeated."},                                                    \
    {"as-uid", FLAG_STRING, &shared_flags.as_uid, "UID", "The UID of that user."}
#define FLAG_OF_NAMESPACE                                                                          \
    {"namespace", FLAG_STRING, &shared_flags.namespace, "NAME", "Default: the context's.", 'n'}
#define FLAG_OF_SYSTEM_NAMESPACE                                                                   \
    {"system-namespace", FLAG_STRING, &shared_flags.system_namespace, "NAME",                      \
     "Trimtab's own, with its global ConfigMaps (numaplane-system)."}
#define FLAG_OF_SELECTOR                                                                           \
    {"selector", FLAG_STRING, &shared_flags.selector, "LABELS",                                    \
     "In place of names, as in 'team=shop,tier in (a,b)'.", 'l'}
#define FLAGS_OF_FILES                                                                             \
    {"filename", FLAG_LIST, &shared_flags.files, "FILE",                                           \
     "A file, a directory, or - for standard input. May be repeated.", 'f'},                       \
    {"recursive", FLAG_BOOL, &shared_flags.recursive, NULL, "Read sub-directories too.", 'R'},     \
    {"kustomize", FLAG_LIST, &shared_flags.kustomizations, "DIRECTORY",                            \
     "A kustomization, which kubectl or kustomize renders. May be repeated.", 'k'}
#define FLAG_OF_OUTPUT(help, ...)                                                                  \
    {"output", FLAG_STRING, &shared_flags.output, NULL, help, 'o', FLAG_CHOICES(__VA_ARGS__)}
#define FLAG_OF_DATA_OUTPUT FLAG_OF_OUTPUT("For programs.", "json", "yaml")
/* clang-format on */
