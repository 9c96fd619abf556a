/* Shell completion, made from the table of commands so that it cannot fall behind. */
#include "core/text.h"
#include "rollout/cli/command.h"

static const char *values_of(const struct command *command, const struct flag *flag)
{
    if (streq(flag->name, "fail-on"))
        return "direct risky destructive replace";
    if (!streq(flag->name, "output"))
        return "";
    if (command == &command_plan)
        return "json markdown";
    return command == &command_wrap ? "json yaml" : "json";
}

/* Where nothing is offered, the shell offers files. */
static void print_command(const struct command *command)
{
    printf("    %s)\n        case $previous in\n", command->name);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (flag->type == FLAG_BOOL)
            continue;
        printf("        --%s", flag->name);
        if (flag->letter)
            printf(" | -%c", flag->letter);
        printf(") offers='%s' ;;\n", values_of(command, flag));
    }
    const char *operands =
        command == &command_schema ? "pipeline monovertex isb controller" : "--help";
    printf("        *) offers='%s", command == &command_completion ? "bash zsh" : operands);
    for (const struct flag *flag = command->flags; flag->name; flag++)
        printf(" --%s", flag->name);
    puts("' ;;\n        esac\n        ;;");
}

static void print_function(void)
{
    puts("_trimtab() {\n"
         "    local offers= prefix=\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
         "    # Bash splits --flag=value into three words, and zsh does not.\n"
         "    [[ $previous != '=' ]] || previous=${COMP_WORDS[COMP_CWORD-2]}\n"
         "    [[ $current != '=' ]] || current=\n"
         "    if [[ $current == --*=* ]]; then\n"
         "        previous=${current%%=*} prefix=${current%%=*}= current=${current#*=}\n"
         "    fi\n"
         "    case ${COMP_WORDS[1]} in");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    printf("    esac\n"
           "    [[ $COMP_CWORD -gt 1 && $previous != help ]] || offers='help");
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n"
         "    COMPREPLY=($(compgen -P \"$prefix\" -W \"$offers\" -- \"$current\"))\n"
         "}\n"
         "complete -o default -F _trimtab trimtab kubectl-trimtab");
}

static int run(const char *shell, struct error *err)
{
    if (!str_in(shell, "bash", "zsh"))
        return error_set(err, "there is completion for bash and zsh, not for \"%s\"", shell);
    if (streq(shell, "zsh"))
        puts("(( $+functions[compdef] )) || { autoload -U compinit && compinit; }\n"
             "autoload -U bashcompinit && bashcompinit");
    print_function();
    return EXIT_SUCCESS;
}

const struct command command_completion = {
    .name = "completion",
    .summary = "Print a completion script for bash or zsh",
    .usage = "bash|zsh",
    .description = "Prints a script that completes commands and flags.\n"
                   "\n"
                   "Example, for ~/.bashrc:\n"
                   "  source <(trimtab completion bash)",
    .flags = (const struct flag[]){{NULL}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
