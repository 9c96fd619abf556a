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

static int store(const struct flag *flag, const char *value, struct error *err)
{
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

/* Finds the flag that `arg` names, and its value if `arg` holds that too. */
static const struct flag *match(const struct flag *flags, const char *arg, const char **ret_value)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (arg[1] == flag->letter) {
            *ret_value = arg[2] ? arg + 2 + (arg[2] == '=') : NULL;
            return flag;
        }
        if (arg[1] != '-' || !str_starts(arg + 2, flag->name))
            continue;
        const char *rest = arg + 2 + strlen(flag->name);
        if (*rest == '\0' || *rest == '=') {
            *ret_value = *rest ? rest + 1 : NULL;
            return flag;
        }
    }
    return NULL;
}

int flags_parse(const struct flag *flags, char *const *args, struct string_list *operands,
                struct error *err)
{
    for (; *args; args++) {
        const char *arg = *args;
        if (arg[0] != '-' || arg[1] == '\0') {
            if (!operands)
                return error_set(err, "unexpected argument \"%s\"", arg);
            list_add(operands, arg);
            continue;
        }
        const char *value;
        const struct flag *flag = match(flags, arg, &value);
        if (!flag)
            return error_set(err, "unknown flag %.*s", (int)strcspn(arg, "="), arg);
        if (!value)
            value = flag->type == FLAG_BOOL ? "true" : *++args;
        if (!value)
            return error_set(err, "--%s needs a value", flag->name);
        if (store(flag, value, err) < 0)
            return -1;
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
        fprintf(out, "  %s\n      %s\n", buf_text(&usage), flag->help);
    }
}
