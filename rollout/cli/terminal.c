#include "rollout/cli/terminal.h"

#include "core/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_WIDTH = 80,
    DEFAULT_HEIGHT = 24,
    LEAST_ROOM = 20,
    TEXT_LIMIT = 8192
};

static const char *const escapes[] = {
    [STYLE_BOLD] = "1",  [STYLE_FAINT] = "2", [STYLE_GOOD] = "32",
    [STYLE_BUSY] = "33", [STYLE_BAD] = "31",
};

bool terminal_is_interactive(void)
{
    static int interactive = -1;
    if (interactive < 0)
        interactive = isatty(STDOUT_FILENO) && !streq(getenv("TERM"), "dumb");
    return interactive;
}

static struct winsize window(void)
{
    struct winsize size;
    if (!terminal_is_interactive() || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 ||
        size.ws_col == 0 || size.ws_row == 0)
        return (struct winsize){.ws_row = DEFAULT_HEIGHT, .ws_col = DEFAULT_WIDTH};
    return size;
}

size_t terminal_width(void)
{
    return window().ws_col;
}

size_t terminal_height(void)
{
    return window().ws_row;
}

static size_t width_of(const char *text, size_t length)
{
    size_t width = 0;
    for (size_t i = 0; i < length; i++)
        width += ((unsigned char)text[i] & 0xc0) != 0x80;
    return width;
}

size_t text_width(const char *text)
{
    return width_of(text, strlen(text));
}

size_t text_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static void put_styled(struct buf *out, enum style style, const char *text, size_t length)
{
    bool styled =
        style != STYLE_PLAIN && terminal_is_interactive() && str_empty(getenv("NO_COLOR"));
    if (styled)
        buf_printf(out, "\033[%sm", escapes[style]);
    buf_add(out, text, length);
    if (styled)
        buf_puts(out, "\033[0m");
}

PRINTF(1, 0) static char *format_printable(const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    struct buf printable = {0};
    buf_put_printable(&printable, text, TEXT_LIMIT);
    return buf_take(&printable);
}

void put(struct buf *out, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = format_printable(format, args);
    va_end(args);
    put_styled(out, style, text, strlen(text));
}

void put_cell(struct buf *out, enum style style, size_t width, const char *text)
{
    put(out, style, "%s", text);
    buf_printf(out, "%*s", (int)(width - MIN(text_width(text), width)), "");
}

void put_cut(struct buf *out, enum style style, size_t width, const char *text)
{
    AUTO_BUF struct buf printable = {0};
    buf_put_printable(&printable, text, TEXT_LIMIT);
    if (width == 0 || printable.length == 0)
        return;
    if (text_width(printable.data) > width) {
        size_t length = 0;
        for (size_t kept = 1; kept < width; kept++)
            length += utf8_length(printable.data + length, printable.length - length);
        buf_truncate(&printable, length);
        buf_puts(&printable, "…");
    }
    put_styled(out, style, printable.data, printable.length);
}

/* A command in backquotes counts as one word. */
static size_t word_length(const char *text)
{
    const char *closing = text[0] == '`' ? strchr(text + 1, '`') : NULL;
    size_t quoted = closing ? (size_t)(closing - text) : 0;
    return quoted + strcspn(text + quoted, " ");
}

/* The length of the words that fit, or of the first even if it does not: a name or a path that is
 * broken cannot be copied. */
static size_t words_that_fit(const char *text, size_t room)
{
    size_t length = word_length(text);
    while (text[length]) {
        size_t longer = length + 1 + word_length(text + length + 1);
        if (width_of(text, longer) > room)
            break;
        length = longer;
    }
    return length;
}

void put_wrapped(struct buf *out, const char *first, const char *rest, enum style style,
                 const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = format_printable(format, args);
    va_end(args);

    size_t room = MAX(terminal_width(), text_width(rest) + LEAST_ROOM) - text_width(rest);
    const char *prefix = first;
    for (const char *at = text; *at; prefix = rest) {
        size_t length = words_that_fit(at, room);
        buf_puts(out, prefix);
        put_styled(out, style, at, length);
        buf_putc(out, '\n');
        at += length + strspn(at + length, " ");
    }
}

void print_json(const json_t *value)
{
    /* ASCII, because JSON leaves DEL and the C1 controls bare otherwise. */
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

void complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = format_printable(format, args);
    va_end(args);
    fflush(stdout); /* to keep the order where both go to one file */
    fprintf(stderr, "trimtab: %s\n", text);
}
