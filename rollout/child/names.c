#include "rollout/child/names.h"

#include "rollout/api/check.h"

#include <string.h>

enum {
    CHILD_NUMBERS = LAST_CHILD_NUMBER + 1
};

static int64_t number_of(const char *child)
{
    int64_t number = 0;
    const char *dash = strrchr(child, '-');
    str_to_natural(dash ? dash + 1 : NULL, &number);
    return number % CHILD_NUMBERS;
}

static int64_t next_number(const json_t *status)
{
    return MAX(json_int_at(status, "nameCount"), 0) % CHILD_NUMBERS;
}

int64_t names_since(const json_t *child, const json_t *rollout)
{
    int64_t last = next_number(json_at(rollout, "status")) - 1;
    return (last - number_of(k8s_name(child)) + CHILD_NUMBERS) % CHILD_NUMBERS;
}

/* A clean-up Job would wipe the buffers of a new Pipeline with the old one's name. */
bool name_is_free(struct planner *p, const char *name)
{
    return !planner_peek(p, store_of_children(p->kind), name).start &&
           !streq(name, json_str_at(p->known, "child", "name")) &&
           (!p->kind->uses_isb || json_array_size(planner_names(p, STORE_JOBS, name)) == 0);
}

/* A controller's only child has its rollout's name. */
static const char *own_name_if_free(struct planner *p)
{
    const char *name = k8s_name(p->rollout);
    if (p->child || !planner_peek(p, store_of_children(p->kind), name).start)
        return name;
    planner_fail(p, "NotOurs",
                 "%s %s exists, and was not made for this rollout; rename one, or delete it",
                 p->kind->noun, name);
    return NULL;
}

const char *name_next(struct planner *p)
{
    if (p->kind->bare)
        return own_name_if_free(p);
    const char *name = json_str_at(p->known, "pendingChild");
    if (name && !streq(parent_name(name).text, k8s_name(p->rollout)))
        name = NULL;
    for (int64_t i = 0; !name || !name_is_free(p, name); i++) {
        if (i == CHILD_NUMBERS) {
            planner_fail(p, "WriteRefused",
                         "Every name from %s-0 to -%d is taken; delete an old %s",
                         k8s_name(p->rollout), LAST_CHILD_NUMBER, p->kind->noun);
            return NULL;
        }
        name =
            planner_text(p, "%s-%d", k8s_name(p->rollout),
                         (int)((next_number(json_at(p->rollout, "status")) + i) % CHILD_NUMBERS));
    }
    return name;
}

void name_spend(struct planner *p, const char *name)
{
    if (!p->kind->bare)
        json_put_at(p->status, json_integer((number_of(name) + 1) % CHILD_NUMBERS), "nameCount");
}

const char *name_reserve(struct planner *p)
{
    const char *name = name_next(p);
    if (name) {
        json_put_at(p->status, json_string(name), "pendingChild");
        name_spend(p, name);
    }
    return name;
}
