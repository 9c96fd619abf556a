/* Rendering a value equals replacing the templates in its text, and leaves the value as it was. */
#include "rollout/api/render.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum {
    LONGEST_TEMPLATE = 66
};

static const struct {
    const char *name, *value;
} variables[] = {
    {"pipeline-name", "name"}, /* which can complete another template */
    {"pipeline-namespace", "shop"},
    {"e", ""},
};

/* The length of this variable's template at the start of `text`, or 0. */
static size_t template_length(const char *text, const char *name)
{
    if (!str_starts(text, "{{"))
        return 0;
    const char *at = text + 2 + strspn(text + 2, " ");
    if (*at != '.' || !str_starts(at + 1, name))
        return 0;
    at += 1 + strlen(name);
    at += strspn(at, " ");
    size_t length = (size_t)(at - text) + 2;
    return str_starts(at, "}}") && length <= LONGEST_TEMPLATE ? length : 0;
}

static void replace_templates(const char *text, struct buf *out)
{
    while (*text) {
        size_t i = 0;
        while (i < COUNT(variables) && !template_length(text, variables[i].name))
            i++;
        if (i == COUNT(variables)) {
            buf_putc(out, *text++);
        } else {
            buf_puts(out, variables[i].value);
            text += template_length(text, variables[i].name);
        }
    }
}

void fuzz(struct span input)
{
    AUTO_JSON json_t *value = reference_parse(input);
    if (!value && !(value = json_stringn(input.start, input.length)))
        return;
    AUTO_JSON json_t *table = json_object();
    for (size_t i = 0; i < COUNT(variables); i++)
        json_object_set_new(table, variables[i].name, json_string(variables[i].value));
    AUTO_BUF struct buf before = {0};
    json_write(&before, value);

    AUTO_JSON json_t *rendered = render(value, table);

    AUTO_BUF struct buf replaced = {0};
    replace_templates(buf_text(&before), &replaced);
    AUTO_JSON json_t *expected = reference_parse(span_of_buf(&replaced));
    REQUIRE(reads_as(span_of_buf(&before), value));
    REQUIRE((rendered == value) == streq(before.data, replaced.data));
    /* Nothing is expected where two keys have become one. */
    REQUIRE(!expected || json_equal(rendered, expected));
}
