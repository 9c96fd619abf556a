#include "rollout/plan/isb_users.h"

static bool is_terminating(struct span object)
{
    return scan_at(object, "metadata", "deletionTimestamp").start != NULL;
}

/* Agrees with family_of(), and errs towards managed, which only ever makes an ISB wait. */
static bool is_current_child(struct span pipeline, const char *name, struct span rollout)
{
    struct span status = scan_at(rollout, "status");
    struct span recorded = scan_at(status, "child", "uid");
    if (span_is_string(scan_at(status, "pendingChild"), name) ||
        span_is_string(recorded, name_of(scan_at(pipeline, "metadata", "uid")).text))
        return true;
    return rollout.start &&
           span_is_string(scan_at(pipeline, "metadata", "labels", LABEL_STATE), "promoted") &&
           (!recorded.start || scan_at(status, "child", "deleted").start);
}

static void count_pipeline(const struct planner *p, struct isb_users *users, const char *name)
{
    struct span pipeline = planner_peek(p, STORE_PIPELINES, name);
    struct name parent = parent_name(name);
    if (!planner_peek(p, STORE_PIPELINE_ROLLOUTS, parent.text).start)
        parent = name_of(scan_at(pipeline, "metadata", "labels", LABEL_PARENT));

    json_t *list = users->unmanaged;
    if (is_terminating(pipeline)) {
        list = users->leaving;
    } else if (is_current_child(pipeline, name,
                                planner_peek(p, STORE_PIPELINE_ROLLOUTS, parent.text))) {
        list = users->managed;
        json_array_append_new(users->rollouts, json_string(parent.text));
    }
    json_array_append_new(list, json_string(name));
}

struct isb_users isb_users_of(struct planner *p, const json_t *isb)
{
    const json_t *lists = planner_keep(p, json_pack("[[], [], [], []]"));
    struct isb_users users = {json_array_get(lists, 0), json_array_get(lists, 1),
                              json_array_get(lists, 2), json_array_get(lists, 3)};
    const json_t *names = planner_names(p, STORE_PIPELINES, isb_tag(k8s_name(isb)).text);
    JSON_EACH (name, names)
        count_pipeline(p, &users, json_string_value(name));
    return users;
}

json_t *isb_users_all(struct planner *p, const struct isb_users *users)
{
    json_t *all = planner_keep(p, json_copy(users->managed));
    json_array_extend(all, users->unmanaged);
    json_array_extend(all, users->leaving);
    return all;
}

json_t *isb_dependants(struct planner *p)
{
    json_t *names = planner_names(p, STORE_PIPELINE_ROLLOUTS, k8s_name(p->rollout));
    for (size_t i = json_array_size(names); i-- > 0;)
        if (is_terminating(planner_peek(p, STORE_PIPELINE_ROLLOUTS,
                                        json_string_value(json_array_get(names, i)))))
            json_array_remove(names, i);
    return names;
}
