#include "rollout/cli/github.h"

#include "core/buf.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

enum {
    TEXT_LIMIT = 4096
};

static void put_escaped(struct buf *out, const char *text, const char *special)
{
    AUTO_BUF struct buf printable = {0};
    buf_put_printable(&printable, text, TEXT_LIMIT);
    for (const char *at = buf_text(&printable); *at; at++) {
        if (strchr(special, *at))
            buf_printf(out, "%%%02X", (unsigned)*at);
        else
            buf_putc(out, *at);
    }
}

void github_annotate(const char *level, const char *file, int line, const char *message)
{
    if (!streq(getenv("GITHUB_ACTIONS"), "true"))
        return;
    AUTO_BUF struct buf out = {0};
    buf_printf(&out, "::%s title=Trimtab", level);
    if (!str_starts(file, "<")) {
        buf_puts(&out, ",file=");
        put_escaped(&out, file + (str_starts(file, "./") ? strlen("./") : 0), "%:,");
        buf_printf(&out, ",line=%d", MAX(line, 1));
    }
    buf_puts(&out, "::");
    put_escaped(&out, message, "%");
    fprintf(stderr, "%s\n", out.data);
}
