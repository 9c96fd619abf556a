/* What YAML is read as is JSON within the limits, has its lines, and survives being written out. */
#include "core/parse.h"
#include "core/yaml.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Escapes all but printable ASCII, as YAML refuses some characters that JSON leaves bare. */
static void write_string(struct buf *out, const char *text, size_t length)
{
    buf_putc(out, '"');
    for (size_t at = 0, size; at < length; at += size) {
        size = utf8_length(text + at, length - at);
        REQUIRE(size > 0);
        unsigned code = (unsigned char)text[at] & (size == 1 ? 0x7FU : 0x7FU >> size);
        for (size_t i = 1; i < size; i++)
            code = code << 6 | ((unsigned char)text[at + i] & 0x3FU);
        if (code >= ' ' && code <= '~' && !strchr("\"\\", text[at]))
            buf_putc(out, text[at]);
        else
            buf_printf(out, "\\U%08x", code);
    }
    buf_putc(out, '"');
}

static void write_yaml(struct buf *out, const json_t *value)
{
    if (json_is_string(value)) {
        write_string(out, json_string_value(value), json_string_length(value));
    } else if (json_is_array(value)) {
        buf_putc(out, '[');
        JSON_EACH (item, value) {
            write_yaml(out, item);
            buf_puts(out, ", ");
        }
        buf_putc(out, ']');
    } else if (json_is_object(value)) {
        buf_putc(out, '{');
        JSON_EACH_MEMBER (key, member, value) {
            buf_puts(out, "? "); /* Without it, a key is limited to 1,024 characters. */
            write_string(out, key, strlen(key));
            buf_puts(out, " : ");
            write_yaml(out, member);
            buf_puts(out, ", ");
        }
        buf_putc(out, '}');
    } else {
        json_write(out, value);
    }
}

static int check_document(void *context, json_t *value, json_t *lines, struct error *err)
{
    const struct span *input = context;
    REQUIRE(depth_of(value) <= JSON_DEPTH_LIMIT);
    JSON_EACH_MEMBER (key, member, value) {
        AUTO_JSON json_t *path = json_pack("[s, i]", key, 0);
        int line = yaml_line(lines, path);
        REQUIRE(line >= 1 && (size_t)line <= input->length + 1);
    }

    AUTO_BUF struct buf as_json = {0};
    json_write(&as_json, value);
    REQUIRE(reads_as(span_of_buf(&as_json), value));

    AUTO_BUF struct buf as_yaml = {0};
    write_yaml(&as_yaml, value);
    AUTO_JSON json_t *again = yaml_parse_one(span_of_buf(&as_yaml), NULL, err);
    /* Aliases can make a document that is too large to be written out. */
    REQUIRE(again ? json_equal(again, value) : str_ends(err->message, " values"));
    return 0;
}

void fuzz(struct span input)
{
    struct error err;
    if (yaml_parse(input, check_document, &input, &err) < 0)
        REQUIRE(str_starts(err.message, "line "));
}
