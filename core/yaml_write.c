#include "core/yaml_write.h"

#include "core/text.h"
#include "core/yaml_scalar.h"

#include <string.h>
#include <yaml.h>

/* libyaml fails here only for want of memory: jansson's strings are valid UTF-8. */
static void must(int succeeded)
{
    if (!succeeded)
        out_of_memory();
}

static int append(void *out, unsigned char *bytes, size_t length)
{
    buf_add(out, bytes, length);
    return 1;
}

static int add_scalar(yaml_document_t *document, const char *text, size_t length,
                      yaml_scalar_style_t style)
{
    int node =
        yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, (int)length, style);
    must(node);
    return node;
}

/* Text such as `yes`, `010` or `<<` needs quotes to stay text, and for other readers so do `=`,
 * `1:30` and dates. Unicode's own line breaks survive only as escapes. */
static bool needs_quotes(const char *text, size_t length)
{
    AUTO_JSON json_t *if_plain = yaml_scalar(text, length, NULL, true, &(struct error){0});
    bool like_a_time = strpbrk(text, "-:") && strspn(text, "0123456789+-:._ TtZ") == length;
    return !json_is_string(if_plain) || str_in(text, "<<", "=") || like_a_time ||
           strstr(text, "\xc2\x85") || strstr(text, "\u2028") || strstr(text, "\u2029");
}

static int add_string(yaml_document_t *document, const char *text, size_t length)
{
    if (needs_quotes(text, length))
        return add_scalar(document, text, length, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    return add_scalar(document, text, length,
                      memchr(text, '\n', length) ? YAML_LITERAL_SCALAR_STYLE
                                                 : YAML_ANY_SCALAR_STYLE);
}

/* With all 17 digits only where they are needed, so that 0.1 stays 0.1. */
static int add_real(yaml_document_t *document, double value)
{
    AUTO_FREE char *brief = xasprintf("%.15g", value);
    AUTO_FREE char *text = xasprintf("%.*g", strtod(brief, NULL) == value ? 15 : 17, value);
    return add_scalar(document, text, strlen(text), YAML_PLAIN_SCALAR_STYLE);
}

static int add_value(yaml_document_t *document, const json_t *value)
{
    if (json_is_real(value))
        return add_real(document, json_real_value(value));
    if (json_is_string(value))
        return add_string(document, json_string_value(value), json_string_length(value));
    if (!json_is_object(value) && !json_is_array(value)) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, value);
        return add_scalar(document, text.data, text.length, YAML_PLAIN_SCALAR_STYLE);
    }
    int node = json_is_array(value)
                   ? yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE)
                   : yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    must(node);
    JSON_EACH (item, value)
        must(yaml_document_append_sequence_item(document, node, add_value(document, item)));
    JSON_EACH_MEMBER (key, member, value) {
        int key_node = add_string(document, key, strlen(key));
        must(yaml_document_append_mapping_pair(document, node, key_node,
                                               add_value(document, member)));
    }
    return node;
}

void yaml_write(struct buf *out, const json_t *value)
{
    yaml_document_t document;
    must(yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1));
    add_value(&document, value);

    yaml_emitter_t emitter;
    must(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, append, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    must(yaml_emitter_dump(&emitter, &document)); /* which frees it */
    must(yaml_emitter_close(&emitter));
    yaml_emitter_delete(&emitter);
}
