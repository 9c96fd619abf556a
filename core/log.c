#include "core/log.h"

#include "core/clock.h"
#include "core/json.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum {
    LINE_LIMIT = 4096
};

static const struct {
    const char *name;
    enum log_level level;
} levels[] = {
    [LOG_DEBUG] = {"debug", LOG_DEBUG},
    [LOG_INFO] = {"info", LOG_INFO},
    [LOG_WARN] = {"warn", LOG_WARN},
    [LOG_ERROR] = {"error", LOG_ERROR},
    {"verbose", LOG_DEBUG},
    {"fatal", LOG_ERROR},
};

static enum log_level threshold = LOG_INFO;

void log_set_level(enum log_level level)
{
    threshold = level;
}

bool log_level_parse(const char *name, enum log_level *ret)
{
    for (size_t i = 0; name && i < COUNT(levels); i++) {
        if (strcasecmp(name, levels[i].name) == 0) {
            *ret = levels[i].level;
            return true;
        }
    }
    return false;
}

static void format_text(struct buf *line, enum log_level level, const char *subject,
                        const char *message)
{
    buf_printf(line, "%s %-5s ", timestamp_format(clock_wall()).text, levels[level].name);
    if (subject) {
        buf_put_printable(line, subject, LINE_LIMIT);
        buf_puts(line, ": ");
    }
    buf_put_printable(line, message, LINE_LIMIT);
}

static void format_json(struct buf *line, enum log_level level, const char *subject,
                        const char *message)
{
    AUTO_JSON json_t *record =
        json_pack("{s:s, s:s, s:o*, s:o}", "time", timestamp_format_micro(clock_wall()).text,
                  "level", levels[level].name, "object",
                  subject ? json_message("%s", subject) : NULL, "msg", json_message("%s", message));
    json_write(line, record);
}

void log_about(enum log_level level, const char *subject, const char *format, ...)
{
    if (level < threshold)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);

    AUTO_BUF struct buf line = {0};
    (isatty(STDERR_FILENO) ? format_text : format_json)(&line, level, subject, message);
    buf_putc(&line, '\n');
    fputs(buf_text(&line), stderr);
}
