#include "rollout/numaflow/validate/problems.h"

#include "core/text.h"
#include "heal/path.h"

#include <string.h>

struct problems problems_new(void)
{
    return (struct problems){json_array(), json_array(), json_array(), json_array()};
}

void problems_free(struct problems *problems)
{
    json_decref(problems->path);
    json_decref(problems->found);
    json_decref(problems->slips);
    json_decref(problems->doubts);
    *problems = (struct problems){0};
}

PRINTF(4, 0)
static void record(const struct problems *problems, json_t *list, const char *below,
                   const char *format, va_list args)
{
    if (json_array_size(list) >= PROBLEM_LIMIT)
        return;
    AUTO_FREE char *message = xvasprintf(format, args);
    json_t *path = json_copy(problems->path);
    while (below && *below) {
        size_t length = strcspn(below, ".");
        json_array_append_new(path, json_stringn(below, length));
        below += length + (below[length] == '.');
    }
    json_array_append_new(
        list, json_pack("{s:o, s:o}", "path", path, "message", json_message("%s", message)));
}

void problem_at(struct problems *problems, const char *below, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record(problems, problems->found, below, format, args);
    va_end(args);
}

void slip_at(struct problems *problems, const char *below, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record(problems, problems->slips, below, format, args);
    va_end(args);
}

void problem_format(const json_t *problem, struct buf *out)
{
    const json_t *path = json_at(problem, "path");
    path_format(path, out);
    buf_printf(out, "%s%s", json_array_size(path) > 0 ? ": " : "", json_str_at(problem, "message"));
}

void problems_summarize(const json_t *list, struct buf *out)
{
    enum {
        SUMMARIZED = 3
    };
    JSON_EACH (problem, list) {
        buf_separate(out, str_ends(out->data, "?") ? " " : ". ");
        if (problem_index == SUMMARIZED) {
            buf_printf(out, "And %zu more", json_array_size(list) - SUMMARIZED);
            break;
        }
        problem_format(problem, out);
    }
}
