/* core/flags, and the names that the log level's flag takes. */
#include "core/flags.h"
#include "core/log.h"
#include "core/units.h"
#include "tests/unit/support.h"

#include <string.h>

struct options {
    bool elect;
    const char *file, *mode;
    int64_t count;
    msec_t wait;
    struct string_list names, operands;
};

static json_t *list_of(struct string_list list)
{
    json_t *items = list.count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(items, json_string(list.items[i]));
    return items;
}

/* A new object of what `line` sets, or a new string with the error. */
static json_t *parse(const char *line)
{
    struct options set = {0};
    const struct flag flags[] = {
        {"elect", FLAG_BOOL, &set.elect, .letter = 'e'},
        {"file", FLAG_STRING, &set.file, .letter = 'f'},
        {"file-count", FLAG_NUMBER, &set.count},
        {"wait", FLAG_DURATION, &set.wait},
        {"name", FLAG_LIST, &set.names},
        {"mode", FLAG_STRING, &set.mode, .choices = FLAG_CHOICES("on", "off")},
        {0},
    };
    AUTO_FREE char *copy = xstrdup(line);
    char *args[10] = {0};
    char *rest = copy;
    for (size_t i = 0; rest; i++)
        args[i] = strsep(&rest, " ");

    struct error err;
    json_t *result = flags_parse(flags, args, &set.operands, &err) < 0
                         ? json_string(err.message)
                         : json_pack("{s:o*, s:s*, s:o*, s:o*, s:o*, s:o*}", "elect",
                                     set.elect ? json_true() : NULL, "file", set.file, "count",
                                     set.count ? json_integer(set.count) : NULL, "wait",
                                     set.wait ? json_integer(set.wait) : NULL, "names",
                                     list_of(set.names), "operands", list_of(set.operands));
    free(set.names.items);
    free(set.operands.items);
    return result;
}

TEST(every_form_is_read)
{
    static const struct {
        const char *line, *set;
    } rows[] = {
        {"--elect", "{elect: true}"},
        {"--elect --elect=false", "{}"},
        {"--elect false", "{elect: true, operands: ['false']}"},
        {"--file a", "{file: a}"},
        {"--file=a=b", "{file: a=b}"},
        {"--file=", "{file: ''}"},
        {"-f a -fb -f=c", "{file: c}"},
        {"-f -", "{file: '-'}"},
        {"-ef a", "{elect: true, file: a}"},
        {"-efe", "{elect: true, file: e}"},
        {"-e -e=false", "{}"},
        {"-f -- -e", "{elect: true, file: '--'}"},
        {"a -- -e --", "{operands: [a, '-e', '--']}"},
        {"--mode off", "{}"},
        {"--file-count 3", "{count: 3}"},
        {"--wait 1m30s", "{wait: 90000}"},
        {"--name a x --name=b -", "{names: [a, b], operands: [x, '-']}"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *set = parse(row->line);
        expect_yaml(row->line, set, row->set);
    }
}

TEST(mistakes_are_named)
{
    static const struct {
        const char *line, *error;
    } rows[] = {
        {"--token=secret", "unknown flag --token"},
        {"--fil a", "unknown flag --fil"},
        {"-x", "unknown flag -x"},
        {"-ex", "unknown flag -ex"},
        {"-ef", "--file needs a value"},
        {"--mode=of", "--mode takes on or off, not \"of\""},
        {"--file", "--file needs a value"},
        {"--elect=yes", "--elect takes true or false, not \"yes\""},
        {"--file-count -1", "--file-count takes a whole number, not \"-1\""},
        {"--wait 5", "--wait takes a duration such as 30s or 5m, not \"5\""},
        {"--wait=-5s", "--wait takes a duration such as 30s or 5m, not \"-5s\""},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *error = parse(row->line);
        expect_text(row->line, json_string_value(error), row->error);
    }
}

TEST(operands_are_refused_unless_wanted)
{
    struct error err;
    assert_int_equal(flags_parse(&(struct flag){0}, (char *[]){"x", NULL}, NULL, &err), -1);
    assert_string_equal(err.message, "unexpected argument \"x\"");
}

TEST(help_comes_from_the_table)
{
    static const struct flag flags[] = {
        {"file", FLAG_STRING, NULL, "FILE", "Read this", 'f'},
        {"elect", FLAG_BOOL, NULL, NULL, "Take turns"},
        {0},
    };
    char help[200] = "";
    FILE *out = fmemopen(help, sizeof help, "w");
    flags_print_help(flags, out);
    fclose(out);
    assert_string_equal(help, "  -f, --file FILE\n      Read this\n  --elect\n      Take turns\n");
}

TEST(log_levels_include_numaplanes)
{
    enum log_level level;
    assert_true(log_level_parse("WARN", &level) && level == LOG_WARN);
    assert_true(log_level_parse("verbose", &level) && level == LOG_DEBUG);
    assert_true(log_level_parse("fatal", &level) && level == LOG_ERROR);
    assert_false(log_level_parse("loud", &level) || log_level_parse(NULL, &level));
}

RUN_TESTS(cmocka_unit_test(every_form_is_read), cmocka_unit_test(mistakes_are_named),
          cmocka_unit_test(operands_are_refused_unless_wanted),
          cmocka_unit_test(help_comes_from_the_table),
          cmocka_unit_test(log_levels_include_numaplanes))
