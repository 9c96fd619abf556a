#include "core/log.h"
#include "core/spelling.h"
#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/completion/offers.h"
#include "rollout/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static void print_overview(FILE *out)
{
    fputs("Trimtab rolls Numaflow pipelines out without losing messages, and keeps them as\n"
          "declared.\n\nUsage: trimtab COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-12s%s\n", (*command)->name, (*command)->summary);
    fputs("\n'trimtab COMMAND --help' says more.\n", out);
}

static int print_help(const struct command *command)
{
    printf("Usage: trimtab %s%s%s\n\n%s\n", command->name, *command->usage ? " " : "",
           command->usage, command->description);
    if (command->flags[0].name) {
        puts("\nFlags:");
        flags_print_help(command->flags, stdout);
    }
    return EXIT_SUCCESS;
}

static int refuse_command(const char *typed, struct error *err)
{
    const char *guess = NULL;
    size_t fewest = SPELLING_UNRELATED;
    for (const struct command *const *command = commands; *command; command++) {
        const char *name = (*command)->name;
        size_t typos =
            strlen(typed) > 1 && str_starts(name, typed) ? 1 : spelling_distance(typed, name);
        if (typos < fewest) {
            fewest = typos;
            guess = name;
        }
    }
    if (flags_is_flag(typed))
        return error_set(err, "unknown flag %.*s; try 'trimtab --help'", (int)strcspn(typed, "="),
                         typed);
    if (guess)
        return error_set(err, "unknown command \"%s\"; did you mean \"%s\"?", typed, guess);
    return error_set(err, "unknown command \"%s\"; try 'trimtab --help'", typed);
}

static bool asks_for_help(char *const *args)
{
    for (; *args; args++)
        if (str_in(*args, "--help", "-h"))
            return true;
    return false;
}

static int parse(const struct command *command, char *const *args, struct string_list *operands,
                 struct error *err)
{
    if (flags_parse(command->flags, args, operands, err) < 0)
        return -1;
    if (operands->count > command->most_operands)
        return error_set(err, "unexpected argument \"%s\"",
                         operands->items[command->most_operands]);
    if (operands->count < command->least_operands)
        return error_set(err, "usage: trimtab %s %s", command->name, command->usage);
    return 0;
}

static int run(const struct command *command, char *const *args, struct error *err)
{
    struct string_list operands = {0};
    struct error misuse;
    int code = parse(command, args, &operands, &misuse) < 0
                   ? error_set(err, "%s; try 'trimtab %s --help'", misuse.message, command->name)
                   : command->run(&operands, err);
    free((void *)operands.items);
    return code;
}

static int dispatch(char **args, struct error *err)
{
    size_t at = command_position(args);
    bool help = str_in(args[at], "help", "--help", "-h");
    const char *name = args[at + help];
    if (!name) {
        print_overview(help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_TROUBLE;
    }
    const struct command *command = command_named(streq(name, "--version") ? "version" : name);
    if (!command)
        return refuse_command(name, err);
    if (help || asks_for_help(args))
        return print_help(command);
    return run(command, command_take_name(args, at), err);
}

int main(int argc, char **argv)
{
    json_init();
    signal(SIGPIPE, SIG_IGN);
    if (argc > 0 && str_ends(argv[0], OFFERS_PROGRAM))
        return offers_print(argv + 1);
    if (argc > 1 && streq(argv[1], OFFERS_COMMAND))
        return offers_print(argv + 2);

    struct error err;
    int code = dispatch(argv + (argc > 0), &err);
    /* A reader such as `head` may leave early. A full disk must not pass for success. */
    if (code >= 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        code = error_set(&err, "cannot write the output: %s", strerror(errno));
    if (code < 0)
        complain("%s", err.message);
    return code < 0 ? EXIT_TROUBLE : code;
}
