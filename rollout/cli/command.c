#include "rollout/cli/command.h"

#include "core/buf.h"
#include "core/text.h"

struct shared_flags shared_flags = {.system_namespace = "numaplane-system"};

static int print_version(const char *operand, struct error *err)
{
    (void)operand;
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

bool output_is(const char *format)
{
    return streq(shared_flags.output, format);
}

int output_check_list(struct error *err, const char *const *formats)
{
    if (!shared_flags.output || str_in_list(shared_flags.output, formats))
        return 0;
    AUTO_BUF struct buf list = {0};
    buf_put_alternatives(&list, formats);
    return error_set(err, "-o takes %s, not \"%s\"", list.data, shared_flags.output);
}
