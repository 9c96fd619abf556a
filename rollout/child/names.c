#include "rollout/child/names.h"

#include "rollout/observe/address.h"

/* A clean-up Job would wipe the buffers of a new Pipeline with the old one's name. */
bool name_is_free(struct round *r, const struct child *child, const char *name)
{
    return !round_peek(r, store_of_children(r->kind), name).start &&
           !streq(name, child->stored->record.name) &&
           (!r->kind->uses_isb || json_array_size(round_names(r, STORE_JOBS, name)) == 0);
}

/* A controller's only child has its rollout's name. */
static const char *own_name_if_free(struct round *r, const struct child *child)
{
    const char *name = r->rollout->name;
    if (child->object || !round_peek(r, store_of_children(r->kind), name).start)
        return name;
    round_fail(r, "NotOurs",
               "%s %s exists, and was not made for this rollout; rename one, or delete it",
               r->kind->noun, name);
    return NULL;
}

const char *name_next(struct round *r, const struct child *child)
{
    if (r->kind->bare)
        return own_name_if_free(r, child);
    const char *name = address_kept_name(r);
    if (name && !child->object && !round_peek(r, store_of_children(r->kind), name).start)
        return name;
    name = child->stored->pending_name;
    if (name && !streq(parent_name(name).text, r->rollout->name))
        name = NULL;
    for (int64_t i = 0; !name || !name_is_free(r, child, name); i++) {
        if (i == CHILD_NUMBERS) {
            round_fail(r, "WriteRefused", "Every name from %s-0 to -%d is taken; delete an old %s",
                       r->rollout->name, LAST_CHILD_NUMBER, r->kind->noun);
            return NULL;
        }
        name =
            round_text(r, "%s-%d", r->rollout->name,
                       (int)((MAX(r->stored->name_count, 0) % CHILD_NUMBERS + i) % CHILD_NUMBERS));
    }
    return name;
}

void name_spend(struct round *r, const char *name)
{
    if (!r->kind->bare && !streq(name, address_kept_name(r)))
        r->status->name_count = (child_number(name) + 1) % CHILD_NUMBERS;
}

const char *name_reserve(struct round *r, const struct child *child)
{
    const char *name = name_next(r, child);
    if (name) {
        child->status->pending_name = name;
        name_spend(r, name);
    }
    return name;
}
