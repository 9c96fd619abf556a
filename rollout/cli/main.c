#include "core/log.h"
#include "core/spelling.h"
#include "core/text.h"
#include "rollout/cli/command.h"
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

static const struct command *find_command(const char *typed, struct error *err)
{
    const char *guess = NULL;
    size_t fewest = SPELLING_UNRELATED;
    for (const struct command *const *command = commands; *command; command++) {
        const char *name = (*command)->name;
        if (streq(typed, name))
            return *command;
        size_t typos =
            strlen(typed) > 1 && str_starts(name, typed) ? 1 : spelling_distance(typed, name);
        if (typos < fewest) {
            fewest = typos;
            guess = name;
        }
    }
    if (typed[0] == '-')
        error_set(err, "the command comes before its flags; try 'trimtab --help'");
    else if (guess)
        error_set(err, "unknown command \"%s\"; did you mean \"%s\"?", typed, guess);
    else
        error_set(err, "unknown command \"%s\"; try 'trimtab --help'", typed);
    return NULL;
}

static bool asks_for_help(char *const *args)
{
    for (; *args; args++)
        if (str_in(*args, "--help", "-h"))
            return true;
    return false;
}

static int parse(const struct command *command, char *const *args, const char **ret_operand,
                 struct error *err)
{
    struct string_list operands = {0};
    int result = flags_parse(command->flags, args, &operands, err);
    if (result == 0 && operands.count > command->most_operands)
        result =
            error_set(err, "unexpected argument \"%s\"", operands.items[command->most_operands]);
    else if (result == 0 && operands.count < command->least_operands)
        result = error_set(err, "usage: trimtab %s %s", command->name, command->usage);
    *ret_operand = operands.count > 0 ? operands.items[0] : NULL;
    free((void *)operands.items);
    return result;
}

static int dispatch(char *const *args, struct error *err)
{
    bool help = str_in(args[0], "help", "--help", "-h");
    if (!args[0] || (help && !args[1])) {
        print_overview(help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_TROUBLE;
    }
    const struct command *command =
        find_command(streq(args[help], "--version") ? "version" : args[help], err);
    if (!command)
        return -1;
    if (help || asks_for_help(args + 1))
        return print_help(command);

    const char *operand;
    struct error misuse;
    if (parse(command, args + 1, &operand, &misuse) < 0)
        return error_set(err, "%s; try 'trimtab %s --help'", misuse.message, command->name);
    return command->run(operand, err);
}

int main(int argc, char **argv)
{
    json_init();
    signal(SIGPIPE, SIG_IGN);
    struct error err;
    int code = dispatch(argv + (argc > 0), &err);
    /* A reader such as `head` may leave early. A full disk must not pass for success. */
    if (code >= 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        code = error_set(&err, "cannot write the output: %s", strerror(errno));
    if (code < 0)
        complain("%s", err.message);
    return code < 0 ? EXIT_TROUBLE : code;
}
