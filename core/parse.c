#include "core/parse.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define ESCAPED_NUL "\\u0000"

/* Rewrites the flawed parts of a text. The rest is copied, so jansson still judges its syntax. */
struct repair {
    struct buf out;
    const char *copied; /* how far `out` has come in the text */
    struct buf path;
    struct error *flaw;
};

static void repair_value(struct repair *repair, struct span value, int depth);

static void copy_up_to(struct repair *repair, const char *end)
{
    buf_add(&repair->out, repair->copied, (size_t)(end - repair->copied));
    repair->copied = end;
}

static void replace(struct repair *repair, struct span part, const char *with, const char *flaw)
{
    copy_up_to(repair, part.start);
    buf_puts(&repair->out, with);
    repair->copied += part.length;
    if (!repair->flaw->message[0])
        error_set(repair->flaw, "%.200s: %s", buf_text(&repair->path), flaw);
}

static void repair_key(struct repair *repair, struct span key)
{
    size_t length = strlen(ESCAPED_NUL);
    for (size_t i = 0; i + length < key.length; i += key.start[i] == '\\' ? 2 : 1)
        if (memcmp(key.start + i, ESCAPED_NUL, length) == 0)
            replace(repair, (struct span){key.start + i, 0}, "\\",
                    "the key contains a NUL character; remove it");
}

static void repair_object(struct repair *repair, struct span rest, int depth)
{
    size_t parent = repair->path.length;
    for (struct span key, value; scan_member(&rest, &key, &value) && key.length >= 2;) {
        buf_separate(&repair->path, ".");
        buf_add(&repair->path, key.start + 1, key.length - 2);
        repair_key(repair, key);
        repair_value(repair, value, depth + 1);
        buf_truncate(&repair->path, parent);
    }
}

static void repair_array(struct repair *repair, struct span rest, int depth)
{
    size_t parent = repair->path.length;
    struct span item;
    for (size_t i = 0; scan_item(&rest, &item); i++) {
        buf_printf(&repair->path, "[%zu]", i);
        repair_value(repair, item, depth + 1);
        buf_truncate(&repair->path, parent);
    }
}

static void repair_scalar(struct repair *repair, struct span value)
{
    AUTO_FREE char *text = xstrndup(value.start, value.length);
    char *end;
    errno = 0;
    (void)strtoll(text, &end, 10);
    if (errno == ERANGE && *end == '\0')
        replace(repair, (struct span){value.start + value.length, 0}, ".0",
                "the number does not fit in 64 bits; make it smaller or quote it");
}

static void repair_value(struct repair *repair, struct span value, int depth)
{
    if (value.start[0] != '{' && value.start[0] != '[')
        repair_scalar(repair, value);
    else if (depth >= JSON_DEPTH_LIMIT)
        replace(repair, value, "\"...\"", "nested too deeply; flatten it");
    else if (value.start[0] == '{')
        repair_object(repair, value, depth);
    else
        repair_array(repair, value, depth);
}

/* NULL if the text has none of the flaws, or is malformed as well. */
static json_t *parse_repaired(struct span text, struct error *flaw)
{
    while (text.length > 0 && isspace((unsigned char)text.start[0]))
        text = (struct span){text.start + 1, text.length - 1};
    if (scan_value(text) == 0)
        return NULL;

    struct repair repair = {.copied = text.start, .flaw = flaw};
    repair_value(&repair, text, 0);
    copy_up_to(&repair, text.start + text.length);
    json_t *value = flaw->message[0]
                        ? json_loadb(repair.out.data, repair.out.length, JSON_ALLOW_NUL, NULL)
                        : NULL;
    buf_free(&repair.out);
    buf_free(&repair.path);
    return value;
}

json_t *json_parse(struct span text, struct error *flaw)
{
    struct error ignored;
    flaw = flaw ? flaw : &ignored;
    flaw->message[0] = '\0';

    json_error_t refusal;
    json_t *value = json_loadb(text.start, text.length, JSON_ALLOW_NUL, &refusal);
    if (!value)
        value = parse_repaired(text, flaw);
    if (!value) /* jansson's own words quote the text, which may be secret. */
        error_set(flaw, "not valid JSON at line %d, column %d", refusal.line, refusal.column);
    return value;
}
