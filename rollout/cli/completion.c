/* Shell completion, made from the table of commands so that it cannot fall behind. */
#include "core/text.h"
#include "rollout/cli/command.h"

static void print_words(const struct command *command)
{
    printf("    %s) offers='--help", command->name);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        printf(" --%s", flag->name);
        if (flag->letter)
            printf(" -%c", flag->letter);
    }
    printf("%s' ;;\n", command == &command_completion ? " bash zsh" : "");
}

static void print_function(void)
{
    puts("_trimtab() {\n"
         "    local offers current=${COMP_WORDS[COMP_CWORD]}\n"
         "    case ${COMP_WORDS[1]} in");
    for (const struct command *const *command = commands; *command; command++)
        print_words(*command);
    printf("    esac\n"
           "    ((COMP_CWORD > 1)) || offers='help");
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n"
         "    case ${COMP_WORDS[COMP_CWORD-1]} in\n"
         "    -f | --filename | --from | --kubeconfig) offers= ;; # the shell offers files\n"
         "    --fail-on) offers='direct risky destructive replace' ;;\n"
         "    -o | --output)\n"
         "        offers=json\n"
         "        [[ ${COMP_WORDS[1]} != plan ]] || offers='json markdown'\n"
         "        [[ ${COMP_WORDS[1]} != wrap ]] || offers='json yaml'\n"
         "        ;;\n"
         "    esac\n"
         "    COMPREPLY=($(compgen -W \"$offers\" -- \"$current\"))\n"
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
