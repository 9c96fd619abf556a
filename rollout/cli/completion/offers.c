#include "rollout/cli/completion/offers.h"

#include "core/text.h"
#include "k8s/config_load.h"
#include "rollout/cli/command.h"
#include "rollout/cli/completion/lookup.h"
#include "rollout/cli/kind_names.h"

#include <string.h>

/* The numbers are those of Cobra, which kubectl is built with. */
enum fallback {
    FALLBACK_FILES = 0,
    FALLBACK_NONE = 4,
    FALLBACK_DIRECTORIES = 16,
};

/* The command line, as far as it has been typed. */
struct line {
    const struct command *command; /* NULL if it has none yet */
    struct string_list operands;
    const char *previous, *current; /* the last two words */
    bool wants_help;
};

struct offers {
    const char *typed; /* only what starts with this is offered */
    int lead_length;   /* of the start of the word that goes before each, as "-o" does */
    json_t *words;     /* a set */
};

/* A word that a terminal would obey is left out, since it cannot be escaped and stay the same. */
static void offer(struct offers *offers, const char *word)
{
    AUTO_BUF struct buf printable = {0};
    buf_put_printable(&printable, word, SIZE_MAX);
    if (str_starts(word, offers->typed) && streq(buf_text(&printable), word))
        json_put_at(offers->words, json_true(), word);
}

static void offer_list(struct offers *offers, const char *const *words)
{
    for (; words && *words; words++)
        offer(offers, *words);
}

/* Takes the reference to the array, which may be NULL. */
static void offer_found(struct offers *offers, json_t *words)
{
    JSON_EACH (word, words)
        offer(offers, json_string_value(word));
    json_decref(words);
}

static enum fallback offer_values(struct offers *offers, const struct flag *flag)
{
    if (str_ends(flag->name, "namespace"))
        offer_found(offers, lookup_namespaces());
    else if (streq(flag->name, "context"))
        offer_found(offers, k8s_config_contexts(shared_flags.kubeconfig, &(struct error){0}));
    offer_list(offers, flag->choices);
    if (streq(flag->placeholder, "DIRECTORY"))
        return FALLBACK_DIRECTORIES;
    return streq(flag->placeholder, "FILE") ? FALLBACK_FILES : FALLBACK_NONE;
}

static void offer_flags(struct offers *offers, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        AUTO_FREE char *word = xasprintf("--%s", flag->name);
        offer(offers, word);
    }
    offer(offers, "--help");
}

static bool is_typed_already(const struct line *line, const char *word)
{
    for (size_t i = 0; i < line->operands.count; i++)
        if (streq(line->operands.items[i], word))
            return true;
    return false;
}

/* `names` is as lookup_names() gives it. Each goes after `kind` and a slash, unless that is NULL.
 */
static void offer_names(struct offers *offers, const struct line *line, const char *kind,
                        const json_t *names)
{
    JSON_EACH_MEMBER (name, kinds, names) {
        /* A name that several kinds share does not say enough. */
        JSON_EACH (its_kind, kinds) {
            const char *lead = json_array_size(kinds) > 1 ? json_string_value(its_kind) : kind;
            AUTO_FREE char *word = xasprintf("%s%s%s", str_or(lead, ""), lead ? "/" : "", name);
            if (!is_typed_already(line, word))
                offer(offers, word);
        }
    }
}

static void offer_rollouts(struct offers *offers, const struct line *line)
{
    const char *slash = strchr(line->current, '/');
    AUTO_FREE char *typed_kind =
        slash ? xstrndup(line->current, (size_t)(slash - line->current)) : NULL;
    const struct rollout_kind *kind =
        line->operands.count > 0 ? kind_named(line->operands.items[0]) : NULL;
    if (typed_kind && !(kind = kind_parse(typed_kind, &(struct error){0})))
        return;
    if (!kind && line->operands.count > 0 && line->command->most_operands != SIZE_MAX)
        return; /* it takes one rollout, and has that */

    const struct rollout_kind *kinds[KEYED_KIND_COUNT] = {0};
    size_t count = 0;
    for (const struct rollout_kind *const *it = named_kinds; *it; it++)
        if (line->command->takes(*it) && (kind ? *it == kind : *it != POLICY))
            kinds[count++] = *it;
    AUTO_JSON json_t *names = lookup_names(kinds);
    offer_names(offers, line, typed_kind, names);

    /* Kinds would be in the way of names, so they come only where no name fits. */
    if (kind || line->operands.count > 0 || json_object_size(offers->words) > 0)
        return;
    for (const struct rollout_kind *const *it = named_kinds; *it; it++)
        if (line->command->takes(*it) && *line->current)
            offer(offers, kind_word(*it));
}

static void offer_operands(struct offers *offers, const struct line *line)
{
    if (!line->command) {
        offer_list(offers, line->wants_help ? NULL : FLAG_CHOICES("help"));
        for (const struct command *const *command = commands; *command; command++)
            offer(offers, (*command)->name);
    } else if (line->wants_help || line->operands.count >= line->command->most_operands) {
        return;
    } else if (line->command->takes) {
        offer_rollouts(offers, line);
    } else {
        offer_list(offers, line->command->choices);
    }
}

/* Before the command, the flags are those that say where to look. */
static const struct flag *flags_of(const struct line *line)
{
    return line->command ? line->command->flags : command_status.flags;
}

static enum fallback find_offers(struct offers *offers, const struct line *line)
{
    const struct flag *flag = flags_awaiting(flags_of(line), line->previous);
    if (flag)
        return offer_values(offers, flag);
    if (line->current[0] != '-') {
        offer_operands(offers, line);
        return FALLBACK_NONE;
    }
    const char *value = NULL;
    flag = flags_is_flag(line->current) ? flags_find(flags_of(line), line->current, &value) : NULL;
    if (!flag || !value) {
        offer_flags(offers, flags_of(line));
        return FALLBACK_NONE;
    }
    /* The shell keeps what stands before an equals sign. */
    offers->typed = value;
    offers->lead_length = value[-1] == '=' ? 0 : (int)(value - line->current);
    return offer_values(offers, flag);
}

/* Stores the flags among `words`, so that names are sought where those say. Returns false if they
 * cannot be read, as names from some other cluster would mislead. */
static bool read_line(struct line *line, char **words, size_t count)
{
    size_t at = command_position(words);
    line->wants_help = streq(words[at], "help");
    const char *name = words[at + line->wants_help];
    line->command = command_named(name);
    if (name && !line->command)
        return false;
    if (flags_awaiting(flags_of(line), line->previous))
        words[count - 1] = NULL;
    if (name)
        words = command_take_name(words, at);
    return flags_parse(flags_of(line), words, &line->operands, &(struct error){0}) == 0;
}

int offers_print(char *const *words)
{
    /* A login's plugin may have something to say, in the middle of the line that is being typed. */
    if (!freopen("/dev/null", "w", stderr))
        return EXIT_TROUBLE;
    size_t count = 0;
    while (words[count] && words[count + 1])
        count++;
    AUTO_FREE char **before = xcalloc(count + 1, sizeof *before);
    memcpy((void *)before, (const void *)words, count * sizeof *before);

    struct line line = {.previous = count > 0 ? words[count - 1] : "",
                        .current = str_or(words[count], "")};
    AUTO_JSON json_t *found = json_object();
    struct offers offers = {line.current, .words = found};
    enum fallback fallback =
        read_line(&line, before, count) ? find_offers(&offers, &line) : FALLBACK_NONE;
    JSON_EACH_MEMBER (word, unused, found)
        printf("%.*s%s\n", offers.lead_length, line.current, word);
    printf(":%d\n", fallback);
    free((void *)line.operands.items);
    return EXIT_SUCCESS;
}
