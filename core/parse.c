#include "core/parse.h"

#include <errno.h>
#include <string.h>

/* Rewrites text so that jansson takes it. */
struct repair {
    struct buf out;
    struct buf path;
    struct error *flaw;
};

static void repair_value(struct repair *repair, struct span value, int depth);

static void note_flaw(struct repair *repair, const char *what)
{
    if (!repair->flaw->message[0])
        error_set(repair->flaw, "%.200s: %s", buf_text(&repair->path), what);
}

static void repair_key(struct repair *repair, struct span key)
{
    for (size_t i = 0; i < key.length; i++) {
        if (key.length - i > 6 && memcmp(key.start + i, "\\u0000", 6) == 0) {
            note_flaw(repair, "the key contains a NUL character; remove it");
            buf_putc(&repair->out, '\\');
        }
        buf_putc(&repair->out, key.start[i]);
        if (key.start[i] == '\\' && i + 1 < key.length)
            buf_putc(&repair->out, key.start[++i]);
    }
}

static void repair_object(struct repair *repair, struct span rest, int depth)
{
    size_t parent = repair->path.length;
    struct span key;
    struct span value;
    buf_putc(&repair->out, '{');
    for (bool first = true; scan_member(&rest, &key, &value) && key.length >= 2; first = false) {
        buf_separate(&repair->path, ".");
        buf_add(&repair->path, key.start + 1, key.length - 2);
        buf_puts(&repair->out, first ? "" : ",");
        repair_key(repair, key);
        buf_putc(&repair->out, ':');
        repair_value(repair, value, depth + 1);
        buf_truncate(&repair->path, parent);
    }
    buf_putc(&repair->out, '}');
}

static void repair_array(struct repair *repair, struct span rest, int depth)
{
    size_t parent = repair->path.length;
    struct span item;
    buf_putc(&repair->out, '[');
    for (size_t i = 0; scan_item(&rest, &item); i++) {
        buf_printf(&repair->path, "[%zu]", i);
        buf_puts(&repair->out, i == 0 ? "" : ",");
        repair_value(repair, item, depth + 1);
        buf_truncate(&repair->path, parent);
    }
    buf_putc(&repair->out, ']');
}

static void repair_scalar(struct repair *repair, struct span value)
{
    size_t start = repair->out.length;
    buf_add(&repair->out, value.start, value.length);

    char *end;
    errno = 0;
    (void)strtoll(repair->out.data + start, &end, 10);
    if (errno == ERANGE && *end == '\0') {
        note_flaw(repair, "the number does not fit in 64 bits; make it smaller or quote it");
        buf_puts(&repair->out, ".0");
    }
}

static void repair_value(struct repair *repair, struct span value, int depth)
{
    if (value.start[0] != '{' && value.start[0] != '[') {
        repair_scalar(repair, value);
    } else if (depth >= JSON_DEPTH_LIMIT) {
        note_flaw(repair, "nested too deeply; flatten it");
        buf_puts(&repair->out, "\"...\"");
    } else if (value.start[0] == '{') {
        repair_object(repair, value, depth);
    } else {
        repair_array(repair, value, depth);
    }
}

json_t *json_parse(struct span text, struct error *flaw)
{
    struct error ignored;
    flaw = flaw ? flaw : &ignored;
    flaw->message[0] = '\0';

    json_error_t refusal;
    json_t *value = json_loadb(text.start, text.length, JSON_ALLOW_NUL, &refusal);
    if (value)
        return value;

    struct repair repair = {.flaw = flaw};
    if (scan_value(text) > 0)
        repair_value(&repair, text, 0);
    if (flaw->message[0])
        value = json_loadb(repair.out.data, repair.out.length, JSON_ALLOW_NUL, NULL);
    if (!value) /* jansson's own words quote the text, which may be secret. */
        error_set(flaw, "not valid JSON at line %d, column %d", refusal.line, refusal.column);
    buf_free(&repair.out);
    buf_free(&repair.path);
    return value;
}
