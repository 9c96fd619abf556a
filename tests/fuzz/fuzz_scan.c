/* Scanning stays inside any text, and in JSON it finds and cuts what jansson does. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Each level reads the text again, and deeper ones take no other path through the scanner. */
enum {
    LEVELS = 3
};

static bool is_inside(struct span part, struct span whole)
{
    return part.start >= whole.start && part.start + part.length <= whole.start + whole.length;
}

static void check_bounds(struct span text)
{
    struct span key;
    struct span value = scan_at(text, "metadata", "name");
    char name[8];
    REQUIRE(!value.start || is_inside(value, text));
    REQUIRE(strlen(scan_string(value, name, sizeof name)) < sizeof name);
    REQUIRE(scan_value(text) <= text.length);
    for (struct span rest = text; scan_member(&rest, &key, &value);)
        REQUIRE(is_inside(key, text) && is_inside(value, text));
    for (struct span rest = text; scan_item(&rest, &value);)
        REQUIRE(is_inside(value, text));

    AUTO_BUF struct buf copy = {0};
    buf_add(&copy, text.start, text.length);
    scan_cut_path(&copy, JSON_PATH("metadata", "name"));
    REQUIRE(copy.length <= text.length && copy.data[copy.length] == '\0');
}

static void check_cut(struct span text, const json_t *object, const char *key)
{
    AUTO_JSON json_t *rest = json_copy((json_t *)object);
    AUTO_BUF struct buf copy = {0};
    json_object_del(rest, key);
    buf_add(&copy, text.start, text.length);
    scan_cut_path(&copy, JSON_PATH(key));
    REQUIRE(reads_as(span_of_buf(&copy), rest));
}

static void check_value(struct span text, const json_t *value, int levels);

static void check_object(struct span text, const json_t *object, int levels)
{
    struct span rest = text;
    struct span key;
    struct span part;
    JSON_EACH_MEMBER (name, member, object) {
        REQUIRE(scan_member(&rest, &key, &part));
        check_value(part, member, levels - 1);
        if (memchr(key.start, '\\', key.length))
            continue;
        REQUIRE(scan_at(text, name).start == part.start);
        check_cut(text, object, name);
    }
    REQUIRE(!scan_member(&rest, &key, &part));
}

static void check_array(struct span rest, const json_t *array, int levels)
{
    struct span part;
    JSON_EACH (item, array) {
        REQUIRE(scan_item(&rest, &part));
        check_value(part, item, levels - 1);
    }
    REQUIRE(!scan_item(&rest, &part));
}

static void check_value(struct span text, const json_t *value, int levels)
{
    REQUIRE(reads_as(text, value));
    if (levels > 0 && json_is_object(value))
        check_object(text, value, levels);
    else if (levels > 0 && json_is_array(value))
        check_array(text, value, levels);
}

void fuzz(struct span input)
{
    check_bounds(input);
    AUTO_JSON json_t *document = reference_parse(input);
    if (document)
        check_value(input, document, LEVELS);
}
