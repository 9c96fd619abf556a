#include "core/json.h"
#include "core/text.h"
#include "rollout/cli/command.h"

#include <signal.h>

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

static const struct command *const commands[] = {&command_run, &command_version};

static void print_overview(FILE *out)
{
    fputs("Trimtab rolls Numaflow pipelines out without losing messages, and keeps them as\n"
          "declared.\n\nUsage: trimtab COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'trimtab COMMAND --help' says more.\n", out);
}

static int print_help(const struct command *command)
{
    printf("Usage: trimtab %s %s\n\n%s\n", command->name, command->usage, command->description);
    if (command->flags[0].name) {
        puts("\nFlags:");
        flags_print_help(command->flags, stdout);
    }
    return EXIT_SUCCESS;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (streq(name, commands[i]->name))
            return commands[i];
    return NULL;
}

static bool asks_for_help(char *const *args)
{
    for (; *args && !streq(*args, "--"); args++)
        if (str_in(*args, "--help", "-h"))
            return true;
    return false;
}

static int dispatch(char *const *args, struct error *err)
{
    bool help = str_in(args[0], "help", "--help", "-h");
    if (!args[0] || (help && !args[1])) {
        print_overview(help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_TROUBLE;
    }
    const char *name = streq(args[help], "--version") ? "version" : args[help];
    const struct command *command = find_command(name);
    if (!command) {
        error_set(err, "unknown command \"%s\"; try 'trimtab --help'", name);
        return EXIT_TROUBLE;
    }
    if (help || asks_for_help(args + 1))
        return print_help(command);

    struct string_list operands = {0};
    int code = EXIT_TROUBLE;
    struct error misuse;
    if (flags_parse(command->flags, args + 1, command->takes_operands ? &operands : NULL, &misuse) <
        0)
        error_set(err, "%s; try 'trimtab %s --help'", misuse.message, command->name);
    else
        code = command->run(&operands, err);
    free((void *)operands.items);
    return code;
}

int main(int argc, char **argv)
{
    json_init();
    signal(SIGPIPE, SIG_IGN);
    struct error err = {""};
    int code = dispatch(argv + (argc > 0), &err);
    if (err.message[0]) {
        AUTO_BUF struct buf line = {0};
        buf_put_printable(&line, err.message, sizeof err.message);
        fprintf(stderr, "trimtab: %s\n", buf_text(&line));
    }
    return code;
}
