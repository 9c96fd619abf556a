/* Rendering a value equals replacing the templates in its text, and leaves the value as it was. */
#include "rollout/plan/render.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const struct {
    const char *name, *template, *value;
} variables[] = {
    {"pipeline-name", "{{.pipeline-name}}", "name"}, /* which can complete another template */
    {"pipeline-namespace", "{{.pipeline-namespace}}", "shop"},
    {"e", "{{.e}}", ""},
};

static void replace_templates(const char *text, struct buf *out)
{
    while (*text) {
        size_t i = 0;
        while (i < COUNT(variables) && !str_starts(text, variables[i].template))
            i++;
        if (i == COUNT(variables)) {
            buf_putc(out, *text++);
        } else {
            buf_puts(out, variables[i].value);
            text += strlen(variables[i].template);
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
