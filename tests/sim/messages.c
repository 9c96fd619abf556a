#include "tests/sim/messages.h"

#include "core/table.h"

struct message_run {
    int64_t first, count;
    struct message_run *prev, *next;
};

void messages_free(struct messages *line)
{
    struct message_run *run;
    struct message_run *next;
    DL_FOREACH_SAFE (line->runs, run, next)
        free(run);
    *line = (struct messages){0};
}

void messages_add(struct messages *line, int64_t first, int64_t count)
{
    if (count == 0)
        return;
    line->count += count;
    if (line->runs && line->runs->prev->first + line->runs->prev->count == first) {
        line->runs->prev->count += count;
        return;
    }
    struct message_run *run = xmalloc(sizeof *run);
    *run = (struct message_run){first, count};
    DL_APPEND(line->runs, run);
}

int64_t messages_move(struct messages *from, struct messages *to, int64_t count)
{
    int64_t moved = 0;
    while (from->runs && moved < count) {
        struct message_run *run = from->runs;
        int64_t part = MIN(run->count, count - moved);
        messages_add(to, run->first, part);
        moved += part;
        run->first += part;
        run->count -= part;
        if (run->count == 0) {
            DL_DELETE(from->runs, run);
            free(run);
        }
    }
    from->count -= moved;
    return moved;
}

json_t *messages_report(const struct messages *line)
{
    json_t *report = json_array();
    const struct message_run *run;
    DL_FOREACH (line->runs, run)
        json_array_append_new(report, json_pack("[I, I]", (json_int_t)run->first,
                                                (json_int_t)(run->first + run->count - 1)));
    return report;
}
