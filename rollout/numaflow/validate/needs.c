/* The parts that the rules of connectors.c and pods.c are made of. */
#include "rollout/numaflow/validate/rules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_to_rule(const void *type, const void *rule)
{
    return strcmp(type, ((const struct type_rule *)rule)->type);
}

void apply_type_rule(const struct frame *frame, const struct type_rule *rules, size_t count)
{
    const struct type_rule *rule =
        bsearch(frame->type->name, rules, count, sizeof *rules, compare_to_rule);
    if (rule)
        rule->check(frame);
}

void need_member_list(const struct place *object, const char *const *keys)
{
    for (; object->value && *keys; keys++) {
        const struct place *member = MEMBER(object, *keys);
        if (!member->value || (json_is_string(member->value) && place_is_blank(member)) ||
            (json_is_array(member->value) && place_count(member) == 0))
            note_slip(member, "is missing or empty, and Numaflow's pods cannot start without it");
    }
}

void need_one_of_list(const struct place *object, const char *const *keys)
{
    if (place_has_of_list(object, keys) > 0)
        return;
    AUTO_BUF struct buf list = {0};
    buf_put_alternatives(&list, keys);
    note_slip(object, "must have one of %s, or Numaflow's pods cannot start", list.data);
}

void need_range(const struct place *number, int64_t least, int64_t most)
{
    int64_t value = json_int_or(number->value, least);
    if (value < least && most == INT64_MAX)
        note_slip(number, "must be at least %" PRId64 ", or left out", least);
    else if (value < least || value > most)
        note_slip(number, "must be from %" PRId64 " to %" PRId64, least, most);
}
