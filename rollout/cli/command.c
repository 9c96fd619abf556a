#include "rollout/cli/command.h"

#include "core/text.h"

struct shared_flags shared_flags = {.system_namespace = "numaplane-system"};

static int print_version(const struct string_list *operands, struct error *err)
{
    (void)operands;
    (void)err;
    puts("trimtab " TRIMTAB_VERSION);
    return EXIT_SUCCESS;
}

static const struct command command_version = {
    .name = "version",
    .summary = "Print the version",
    .usage = "",
    .description = "Prints Trimtab's version.",
    .flags = (const struct flag[]){{NULL}},
    .run = print_version,
};

const struct command *const commands[] = {
    &command_plan,       &command_status,  &command_validate,
    &command_hash,       &command_history, &command_undo,
    &command_approve,    &command_promote, &command_abort,
    &command_retry,      &command_restart, &command_pause,
    &command_unpause,    &command_suspend, &command_resume,
    &command_wrap,       &command_schema,  &command_run,
    &command_completion, &command_version, NULL,
};

const struct command *command_named(const char *name)
{
    const struct command *const *command = commands;
    while (*command && !streq((*command)->name, name))
        command++;
    return *command;
}

/* How many arguments the flag takes up, or 0 if it is unknown. Commands that share a flag agree on
 * whether it has a value. */
static size_t length_of_flag(char *const *args)
{
    const char *value;
    for (const struct command *const *command = commands; *command; command++)
        if (flags_find((*command)->flags, args[0], &value))
            return flags_awaiting((*command)->flags, args[0]) && args[1] ? 2 : 1;
    return 0;
}

size_t command_position(char *const *args)
{
    size_t at = 0;
    for (size_t length = 1; length > 0 && args[at] && flags_is_flag(args[at]); at += length)
        length = length_of_flag(args + at);
    return at;
}

char **command_take_name(char **args, size_t position)
{
    for (; position > 0; position--)
        args[position] = args[position - 1];
    return args + 1;
}
