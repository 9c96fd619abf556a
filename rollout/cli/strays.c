#include "rollout/cli/strays.h"

#include "core/spelling.h"

#include <limits.h>
#include <string.h>

enum {
    STRAY_LIMIT = 1000,
    BYTE_ORDER_MARK = 0xFEFF,
};

struct stray {
    int line;
    int first, last; /* the lines of its document */
    const char *name;
    unsigned code;
};

static struct span without_comment(struct span line)
{
    const char *hash = memchr(line.start, '#', line.length);
    if (hash && (hash == line.start || hash[-1] == ' '))
        line.length = (size_t)(hash - line.start);
    return line;
}

struct strays strays_find(struct span text)
{
    struct strays strays = {0};
    struct invisible found = spelling_find_invisible(text);
    if (!found.at)
        return strays;
    strays.all = xcalloc(STRAY_LIMIT, sizeof *strays.all);
    const char *end = text.start + text.length;
    const char *at = text.start;
    if (found.at == at && found.code == BYTE_ORDER_MARK)
        at += strlen("\uFEFF");
    size_t closed = 0;
    for (int line = 1, first = 1; at < end; line++) {
        const char *next = memchr(at, '\n', (size_t)(end - at));
        struct span row = {at, (size_t)((next ? next : end) - at)};
        if (row.length >= strlen("---") && memcmp(at, "---", strlen("---")) == 0)
            for (first = line; closed < strays.count; closed++)
                strays.all[closed].last = line - 1;
        found = spelling_find_invisible(without_comment(row));
        if (found.at && strays.count < STRAY_LIMIT)
            strays.all[strays.count++] =
                (struct stray){line, first, INT_MAX, found.name, found.code};
        at = next ? next + 1 : end;
    }
    return strays;
}

void strays_free(struct strays *strays)
{
    free(strays->all);
}

char *strays_near(const struct strays *strays, int line, enum stray_reach reach)
{
    const struct stray *nearest = NULL;
    for (size_t i = 0; i < strays->count; i++) {
        const struct stray *it = &strays->all[i];
        bool is_near = reach == STRAYS_IN_FIELD ? it->line == line || it->line == line + 1
                                                : it->first <= line && line <= it->last;
        if (is_near && (!nearest || abs(it->line - line) < abs(nearest->line - line)))
            nearest = it;
    }
    return nearest ? xasprintf(" (line %d has %s, U+%04X; type it again)", nearest->line,
                               nearest->name, nearest->code)
                   : NULL;
}
