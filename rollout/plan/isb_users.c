#include "rollout/plan/isb_users.h"

struct census {
    struct planner *p;
    struct isb_users users;
};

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

static void count_pipeline(void *context, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    struct census *census = context;
    struct name parent = parent_name(name);
    if (!planner_peek(census->p, STORE_PIPELINE_ROLLOUTS, parent.text).start)
        parent = name_of(scan_at(text, "metadata", "labels", LABEL_PARENT));
    struct span rollout = planner_peek(census->p, STORE_PIPELINE_ROLLOUTS, parent.text);

    json_t *list = census->users.unmanaged;
    if (is_terminating(text)) {
        list = census->users.leaving;
    } else if (is_current_child(text, name, rollout)) {
        list = census->users.managed;
        json_array_append_new(census->users.rollouts, json_string(parent.text));
    }
    json_array_append_new(list, json_string(name));
}

struct isb_users isb_users_of(struct planner *p, const json_t *isb)
{
    json_t *lists = planner_keep(p, json_pack("[[], [], [], []]"));
    struct census census = {p,
                            {json_array_get(lists, 0), json_array_get(lists, 1),
                             json_array_get(lists, 2), json_array_get(lists, 3)}};
    k8s_cache_each(cluster_cache(p->input->cluster, STORE_PIPELINES), p->namespace,
                   isb_tag(k8s_name(isb)).text, count_pipeline, &census);
    return census.users;
}

json_t *isb_users_all(struct planner *p, const struct isb_users *users)
{
    json_t *all = planner_keep(p, json_copy(users->managed));
    json_array_extend(all, users->unmanaged);
    json_array_extend(all, users->leaving);
    return all;
}

static void count_rollout(void *names, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    if (!is_terminating(text))
        json_array_append_new(names, json_string(name));
}

json_t *isb_dependants(struct planner *p)
{
    json_t *names = planner_keep(p, json_array());
    k8s_cache_each(cluster_cache(p->input->cluster, STORE_PIPELINE_ROLLOUTS), p->namespace,
                   k8s_name(p->rollout), count_rollout, names);
    return names;
}
