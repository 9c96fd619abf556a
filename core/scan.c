#include "core/scan.h"

#include <string.h>

struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

struct span span_of_buf(const struct buf *buf)
{
    return (struct span){buf_text(buf), buf->length};
}

bool span_equals(struct span a, struct span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

bool span_is_string(struct span span, const char *text)
{
    size_t length = strlen(text);
    return span.length == length + 2 && span.start[0] == '"' &&
           memcmp(span.start + 1, text, length) == 0;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static void advance(struct span *text, size_t length)
{
    text->start += length;
    text->length -= length;
}

static void skip_space(struct span *text)
{
    while (text->length > 0 && is_space(text->start[0]))
        advance(text, 1);
}

/* Consumes `one` or `other`, and the space around it. */
static bool skip_mark(struct span *text, char one, char other)
{
    skip_space(text);
    if (text->length == 0 || (text->start[0] != one && text->start[0] != other))
        return false;
    advance(text, 1);
    skip_space(text);
    return true;
}

/* It is if an odd number of backslashes stand before it. A quote that opens a string ends those. */
static bool is_escaped(const char *quote)
{
    const char *at = quote;
    while (at[-1] == '\\')
        at--;
    return (quote - at) % 2 == 1;
}

/* The quote that closes the string opened at `open`, or NULL. */
static const char *closing_quote(const char *open, const char *end)
{
    const char *at = open;
    do
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
    while (at && is_escaped(at));
    return at;
}

static size_t scan_scalar(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        char c = text.start[i];
        if (c == ',' || c == '}' || c == ']' || is_space(c))
            return i;
    }
    return 0;
}

size_t scan_value(struct span text)
{
    if (text.length == 0)
        return 0;
    if (text.start[0] != '{' && text.start[0] != '[' && text.start[0] != '"')
        return scan_scalar(text);

    const char *end = text.start + text.length;
    size_t depth = 0;
    for (const char *at = text.start; at < end; at++) {
        if (*at == '"' && !(at = closing_quote(at, end)))
            return 0;
        if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']')
            depth--;
        if (depth == 0)
            return (size_t)(at + 1 - text.start);
    }
    return 0;
}

static bool take_value(struct span *rest, struct span *value)
{
    *value = (struct span){rest->start, scan_value(*rest)};
    if (value->length == 0)
        return false;
    advance(rest, value->length);
    return true;
}

static bool take_key(struct span *rest, struct span *key)
{
    return skip_mark(rest, '{', ',') && take_value(rest, key) && skip_mark(rest, ':', ':');
}

bool scan_member(struct span *rest, struct span *key, struct span *value)
{
    return take_key(rest, key) && take_value(rest, value);
}

bool scan_item(struct span *rest, struct span *item)
{
    return skip_mark(rest, '[', ',') && take_value(rest, item);
}

/* Descends without measuring the objects on the way, so that each byte is read once. */
static bool find_member(struct span rest, const char *const *path, struct span *key,
                        struct span *value)
{
    while (take_key(&rest, key)) {
        bool wanted = span_is_string(*key, *path);
        if (wanted && path[1]) {
            if (rest.length == 0 || rest.start[0] != '{')
                return false;
            path++;
        } else if (!take_value(&rest, value)) {
            return false;
        } else if (wanted) {
            return true;
        }
    }
    return false;
}

struct span scan_path(struct span object, const char *const *path)
{
    struct span key;
    struct span value;
    return find_member(object, path, &key, &value) ? value : (struct span){0};
}

char *scan_string(struct span value, char *out, size_t size)
{
    out[0] = '\0';
    if (value.length >= 2 && value.start[0] == '"' && value.length - 2 < size) {
        memcpy(out, value.start + 1, value.length - 2);
        out[value.length - 2] = '\0';
    }
    return out;
}

void scan_cut(struct buf *buf, struct span part)
{
    size_t from = (size_t)(part.start - buf->data);
    size_t to = from + part.length;
    while (from > 0 && is_space(buf->data[from - 1]))
        from--;
    while (is_space(buf->data[to]))
        to++;
    if (buf->data[to] == ',')
        to++;
    else if (from > 0 && buf->data[from - 1] == ',')
        from--;
    memmove(buf->data + from, buf->data + to, buf->length - to + 1);
    buf->length -= to - from;
}

static void cut_below(struct buf *buf, struct span object, const char *const *path)
{
    struct span key;
    struct span value;
    if (find_member(object, path, &key, &value))
        scan_cut(buf, (struct span){key.start, (size_t)(value.start + value.length - key.start)});
}

void scan_cut_path(struct buf *buf, const char *const *path)
{
    cut_below(buf, span_of_buf(buf), path);
}

void scan_cut_member(struct buf *buf, struct span object, const char *key)
{
    cut_below(buf, object, (const char *const[]){key, NULL});
}

/* Every value but the first follows a comma or a bracket. */
size_t scan_count_values(struct span text)
{
    size_t values = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.start[i];
        if (c == '"')
            i += MAX(scan_value((struct span){text.start + i, text.length - i}), 1) - 1;
        values += c == ',' || c == '[' || c == '{';
    }
    return values;
}
