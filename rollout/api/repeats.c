#include "rollout/api/repeats.h"

#include "core/yaml.h"
#include "heal/path.h"

static void note_repeat(const char *key, const json_t *first_line, struct problems *problems)
{
    path_push_key(problems->path, key);
    slip_at(problems, NULL,
            "stands here twice, so that the one in line %d is dropped; merge the two",
            (int)json_integer_value(first_line));
    path_pop(problems->path);
}

void repeats_check(const json_t *lines, struct problems *problems)
{
    JSON_EACH_MEMBER (key, first_line, yaml_repeated_keys(lines))
        note_repeat(key, first_line, problems);
    JSON_EACH_MEMBER (key, below, yaml_lines_within(lines)) {
        if (!yaml_lines_within(below))
            continue;
        path_push_key(problems->path, key);
        repeats_check(below, problems);
        path_pop(problems->path);
    }
    JSON_EACH (below, yaml_lines_within(lines)) {
        path_push_index(problems->path, below_index);
        repeats_check(below, problems);
        path_pop(problems->path);
    }
}
