#include "core/flags.h"

#include "core/buf.h"
#include "core/text.h"
#include "core/units.h"

#include <string.h>

static void list_add(struct string_list *list, const char *item)
{
    list->items = xreallocarray(list->items, list->count + 1, sizeof(const char *));
    list->items[list->count++] = item;
}

static int refuse_choice(const struct flag *flag, const char *value, struct error *err)
{
    AUTO_BUF struct buf choices = {0};
    buf_put_alternatives(&choices, flag->choices);
    if (flag->letter)
        return error_set(err, "-%c takes %s, not \"%s\"", flag->letter, choices.data, value);
    return error_set(err, "--%s takes %s, not \"%s\"", flag->name, choices.data, value);
}

static int store(const struct flag *flag, const char *value, struct error *err)
{
    if (flag->choices && !str_in_list(value, flag->choices))
        return refuse_choice(flag, value, err);
    int64_t number;
    switch (flag->type) {
    case FLAG_BOOL:
        if (!str_in(value, "true", "false"))
            return error_set(err, "--%s takes true or false, not \"%s\"", flag->name, value);
        *(bool *)flag->value = streq(value, "true");
        break;
    case FLAG_STRING:
        *(const char **)flag->value = value;
        break;
    case FLAG_NUMBER:
        if (!str_to_natural(value, flag->value))
            return error_set(err, "--%s takes a whole number, not \"%s\"", flag->name, value);
        break;
    case FLAG_DURATION:
        if (!duration_parse(value, &number) || number < 0)
            return error_set(err, "--%s takes a duration such as 30s or 5m, not \"%s\"", flag->name,
                             value);
        *(msec_t *)flag->value = number / 1000000;
        break;
    case FLAG_LIST:
        list_add(flag->value, value);
        break;
    }
    return 0;
}

/* One flag within an argument, which may hold several short ones. */
struct mention {
    const struct flag *flag; /* NULL if it is unknown */
    const char *value;       /* NULL unless the argument holds that too */
    const char *more;        /* the letters that follow, or NULL */
};

static struct mention read_long(const struct flag *flags, const char *text)
{
    size_t length = strcspn(text, "=");
    for (const struct flag *flag = flags; flag->name; flag++)
        if (strlen(flag->name) == length && str_starts(text, flag->name))
            return (struct mention){flag, text[length] ? text + length + 1 : NULL};
    return (struct mention){0};
}

static struct mention read_short(const struct flag *flags, const char *letters)
{
    const struct flag *flag = flags;
    while (flag->name && flag->letter != letters[0])
        flag++;
    if (!flag->name)
        return (struct mention){0};
    const char *rest = str_or(letters + 1, NULL);
    if (str_starts(rest, "="))
        return (struct mention){flag, rest + 1};
    return flag->type == FLAG_BOOL ? (struct mention){flag, .more = rest}
                                   : (struct mention){flag, rest};
}

static struct mention read_first(const struct flag *flags, const char *arg)
{
    return arg[1] == '-' ? read_long(flags, arg + 2) : read_short(flags, arg + 1);
}

bool flags_is_flag(const char *arg)
{
    return arg[0] == '-' && arg[1] != '\0';
}

const struct flag *flags_find(const struct flag *flags, const char *arg, const char **ret_value)
{
    struct mention mention = read_first(flags, arg);
    while (mention.more)
        mention = read_short(flags, mention.more);
    *ret_value = mention.value;
    return mention.flag;
}

const struct flag *flags_awaiting(const struct flag *flags, const char *arg)
{
    const char *value = NULL;
    const struct flag *flag = flags_is_flag(arg) ? flags_find(flags, arg, &value) : NULL;
    return flag && flag->type != FLAG_BOOL && !value ? flag : NULL;
}

/* `next` is the argument after `arg` if that awaits a value, and else NULL. */
static int store_all(const struct flag *flags, const char *arg, const char *next, struct error *err)
{
    for (struct mention it = read_first(flags, arg); it.flag; it = read_short(flags, it.more)) {
        const char *implied = it.flag->type == FLAG_BOOL ? "true" : next;
        if (!it.value && !implied)
            return error_set(err, "--%s needs a value", it.flag->name);
        if (store(it.flag, it.value ? it.value : implied, err) < 0)
            return -1;
        if (!it.more)
            return 0;
    }
    return error_set(err, "unknown flag %.*s", (int)strcspn(arg, "="), arg);
}

int flags_parse(const struct flag *flags, char *const *args, struct string_list *operands,
                struct error *err)
{
    for (bool past_flags = false; *args; args++) {
        const char *arg = *args;
        if (past_flags || !flags_is_flag(arg)) {
            if (!operands)
                return error_set(err, "unexpected argument \"%s\"", arg);
            list_add(operands, arg);
        } else if (streq(arg, "--")) {
            past_flags = true;
        } else if (store_all(flags, arg, flags_awaiting(flags, arg) ? *++args : NULL, err) < 0) {
            return -1;
        }
    }
    return 0;
}

void flags_print_help(const struct flag *flags, FILE *out)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        AUTO_BUF struct buf usage = {0};
        if (flag->letter)
            buf_printf(&usage, "-%c, ", flag->letter);
        buf_printf(&usage, "--%s", flag->name);
        if (flag->placeholder)
            buf_printf(&usage, " %s", flag->placeholder);
        for (const char *const *choice = flag->choices; choice && *choice; choice++)
            buf_printf(&usage, "%c%s", choice == flag->choices ? ' ' : '|', *choice);
        fprintf(out, "  %s\n      %s\n", buf_text(&usage), flag->help);
    }
}
