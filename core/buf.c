#include "core/buf.h"

#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");
    *buf = (struct buf){0};
    return text;
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    size_t needed = buf->length + length + 1;
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = MAX(needed, 2 * buf->capacity + 64);
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
    if (length > 0)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buf_puts(buf, text);
}

void buf_separate(struct buf *buf, const char *separator)
{
    if (buf->length > 0)
        buf_puts(buf, separator);
}

void buf_put_alternatives(struct buf *buf, const char *const *words)
{
    for (const char *const *word = words; *word; word++)
        buf_printf(buf, "%s%s", word == words ? "" : word[1] ? ", " : " or ", *word);
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length >= buf->length)
        return;
    buf->length = length;
    buf->data[length] = '\0';
}

void buf_put_url(struct buf *buf, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buf_putc(buf, *text);
        else
            buf_printf(buf, "%%%02X", (unsigned char)*text);
    }
}

/* Characters that act on a terminal or on the text around them, or that hide in it. The joiners
 * U+200C and U+200D are not among them, as Persian and emoji are spelt with those. */
static bool is_control(uint32_t code)
{
    static const struct {
        uint32_t first, last;
    } ranges[] = {
        {0x00, 0x1F},       /* C0 */
        {0x7F, 0x9F},       /* DEL and C1 */
        {0x061C, 0x061C},   /* Arabic letter mark */
        {0x200B, 0x200B},   /* zero width space */
        {0x200E, 0x200F},   /* marks of direction */
        {0x2028, 0x202E},   /* ends of lines and paragraphs, embeddings and overrides */
        {0x2060, 0x206F},   /* invisible operators, isolates, and deprecated formats */
        {0xFEFF, 0xFEFF},   /* byte order mark */
        {0xFFF9, 0xFFFB},   /* annotations */
        {0xE0000, 0xE007F}, /* tags */
    };
    for (size_t i = 0; i < COUNT(ranges) && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

void buf_put_printable(struct buf *buf, const char *text, size_t limit)
{
    const char *end = text + strlen(text);
    for (size_t start = buf->length; text < end;) {
        if (buf->length - start >= limit) {
            buf_puts(buf, "...");
            return;
        }
        size_t length = utf8_length(text, (size_t)(end - text));
        if (length == 0 || is_control(utf8_code(text, length))) {
            buf_printf(buf, "\\x%02x", (unsigned char)*text++);
        } else {
            buf_add(buf, text, length);
            text += length;
        }
    }
}

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void buf_put_base64(struct buf *buf, const void *bytes, size_t length)
{
    const unsigned char *input = bytes;
    for (size_t at = 0; at < length; at += 3) {
        size_t count = MIN(length - at, 3);
        unsigned bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < count ? input[at + i] : 0U);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 0x3F];
        buf_puts(buf, group);
    }
}

int buf_put_base64_decoded(struct buf *buf, const char *text, struct error *err)
{
    unsigned bits = 0;
    unsigned held = 0;
    for (; *text && *text != '='; text++) {
        if (isspace((unsigned char)*text))
            continue;
        const char *digit = strchr(digits, *text);
        if (!digit)
            return error_set(err, "not valid base64");
        bits = (bits << 6 | (unsigned)(digit - digits)) & 0xFFFF;
        held += 6;
        if (held >= 8) {
            held -= 8;
            buf_putc(buf, (char)(bits >> held));
        }
    }
    if (held == 6 || text[strspn(text, "= \t\r\n")] != '\0')
        return error_set(err, "not valid base64");
    return 0;
}

int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(err, "%s: %s", path, strerror(errno));

    char chunk[16384];
    size_t total = 0;
    for (size_t n; total <= limit && (n = fread(chunk, 1, sizeof chunk, file)) > 0; total += n)
        buf_add(buf, chunk, n);
    int cause = ferror(file) ? errno : 0;
    fclose(file);

    if (cause)
        return error_set(err, "%s: %s", path, strerror(cause));
    if (total > limit)
        return error_set(err, "%s: larger than the limit of %zu bytes", path, limit);
    return 0;
}
