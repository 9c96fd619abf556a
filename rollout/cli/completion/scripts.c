/* `completion`, whose scripts only hand the words that are typed to offers.h. */
#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/completion/offers.h"

static const char bash[] =
    "_trimtab() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words=() part offers offer\n"
    "    # Bash also splits words at = and :, which a flag and a context may hold.\n"
    "    for part in \"${COMP_WORDS[@]:0:COMP_CWORD+1}\"; do\n"
    "        [[ ${#words[@]} -gt 0 && $line != [[:space:]]* ]] || words+=('')\n"
    "        line=${line#\"${line%%[![:space:]]*}\"}\n"
    "        part=${line:0:${#part}}\n"
    "        line=${line:${#part}}\n"
    "        words[-1]+=${part//[\\\"\\'\\\\]/}\n"
    "    done\n"
    "    local value=${words[-1]}\n"
    "    [[ $value != -*=* ]] || value=${value#*=}\n"
    "    words=(\"${words[@]/#\\~\\//$HOME/}\")\n"
    "    mapfile -t offers < <(\"${words[0]}\" " OFFERS_COMMAND " \"${words[@]:1}\" 2>/dev/null)\n"
    "    COMPREPLY=()\n"
    "    for offer in \"${offers[@]}\"; do\n"
    "        case $offer in\n"
    "        :0) compopt -o default ;;\n"
    "        :16) compopt -o dirnames ;;\n"
    "        :4) ;;\n"
    "        *) printf -v offer %q \"${offer#\"${value%\"$2\"}\"}\" && COMPREPLY+=(\"$offer\") ;;\n"
    "        esac\n"
    "    done\n"
    "}\n"
    "complete -F _trimtab trimtab kubectl-trimtab\n";

static const char zsh[] = "(( $+functions[compdef] )) || { autoload -U compinit && compinit; }\n"
                          "_trimtab() {\n"
                          "    local -a typed=(\"${(@Q)words[1,CURRENT-1]}\" \"${(Q)PREFIX}\")\n"
                          "    typed=(\"${(@)typed/#\\~\\//$HOME/}\")\n"
                          "    local -a offers=(${(f)\"$(\"$typed[1]\" " OFFERS_COMMAND
                          " \"${(@)typed[2,-1]}\" 2>/dev/null)\"})\n"
                          "    compset -P 1 '-*='\n"
                          "    case $offers[-1] in\n"
                          "    :0) _files ;;\n"
                          "    :16) _files -/ ;;\n"
                          "    *) compadd -- \"${(@)offers[1,-2]}\" ;;\n"
                          "    esac\n"
                          "}\n"
                          "compdef _trimtab trimtab kubectl-trimtab\n";

static int run(const struct string_list *operands, struct error *err)
{
    const char *shell = operands->items[0];
    if (!str_in_list(shell, command_completion.choices))
        return error_set(err, "there is completion for bash and zsh, not for \"%s\"", shell);
    fputs(streq(shell, "zsh") ? zsh : bash, stdout);
    return EXIT_SUCCESS;
}

const struct command command_completion = {
    .name = "completion",
    .summary = "Print a completion script for bash or zsh",
    .usage = "bash|zsh",
    .description = "Prints a script that completes commands, flags, rollouts, namespaces and\n"
                   "contexts.\n"
                   "\n"
                   "Example, for ~/.bashrc:\n"
                   "  source <(trimtab completion bash)",
    .flags = (const struct flag[]){{NULL}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .choices = FLAG_CHOICES("bash", "zsh"),
};
