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
           span_is_string(scan_at(pipeline, "metadata", "labels", LABEL_STATE), STATE_PROMOTED) &&
           (!recorded.start || scan_at(status, "child", "deleted").start);
}

/* One that is kept undrained is the user's again. */
static bool is_beside(struct span labels, const char *name, const char *parent, struct span rollout)
{
    struct span status = scan_at(rollout, "status");
    return !span_is_string(scan_at(labels, LABEL_STATE), STATE_KEPT) &&
           (span_is_string(scan_at(labels, LABEL_PARENT), parent) ||
            span_is_string(scan_at(status, "trial", "name"), name) ||
            scan_at(status, "retired", name).start);
}

struct name isb_user_parent(const struct planner *p, const char *pipeline)
{
    struct name parent = parent_name(pipeline);
    if (planner_peek(p, STORE_PIPELINE_ROLLOUTS, parent.text).start)
        return parent;
    return name_of(
        scan_at(planner_peek(p, STORE_PIPELINES, pipeline), "metadata", "labels", LABEL_PARENT));
}

static void count_pipeline(const struct planner *p, struct isb_users *users, const char *name)
{
    struct span pipeline = planner_peek(p, STORE_PIPELINES, name);
    struct span labels = scan_at(pipeline, "metadata", "labels");
    struct name parent = isb_user_parent(p, name);
    struct span rollout = planner_peek(p, STORE_PIPELINE_ROLLOUTS, parent.text);

    json_t *list = users->unmanaged;
    if (is_terminating(pipeline)) {
        list = users->leaving;
    } else if (is_current_child(pipeline, name, rollout)) {
        list = users->managed;
        json_array_append_new(users->rollouts, json_string(parent.text));
    } else if (rollout.start && is_beside(labels, name, parent.text, rollout)) {
        list = users->beside;
    }
    json_array_append_new(list, json_string(name));
}

struct isb_users isb_users_of(struct planner *p, const json_t *isb)
{
    const json_t *lists = planner_keep(p, json_pack("[[], [], [], [], []]"));
    struct isb_users users = {json_array_get(lists, 0), json_array_get(lists, 1),
                              json_array_get(lists, 2), json_array_get(lists, 3),
                              json_array_get(lists, 4)};
    const json_t *names = planner_names(p, STORE_PIPELINES, isb_tag(k8s_name(isb)).text);
    JSON_EACH (name, names)
        count_pipeline(p, &users, json_string_value(name));
    return users;
}

json_t *isb_users_all(struct planner *p, const struct isb_users *users)
{
    json_t *all = planner_keep(p, json_copy(users->managed));
    json_array_extend(all, users->beside);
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

struct isb_moves isb_moves_to(struct planner *p, const char *trial)
{
    struct isb_moves moves = {planner_keep(p, json_array()), planner_keep(p, json_array())};
    const json_t *names = isb_dependants(p);
    JSON_EACH (name, names) {
        struct span rollout = planner_peek(p, STORE_PIPELINE_ROLLOUTS, json_string_value(name));
        struct span status = scan_at(rollout, "status");
        struct span report =
            scan_at(status, "progressiveStatus", PIPELINE_ROLLOUT->trial.upgrading);
        struct name named =
            name_of(scan_at(rollout, "spec", "pipeline", "spec", "interStepBufferServiceName"));
        struct span home = scan_at(status, "child", "isb");
        bool arrived = span_is_string(home, trial);
        bool unseen = status.start && !scan_at(status, "specHash").start; /* since Numaplane ran */
        if (!streq(str_or(named.text, NUMAFLOW_DEFAULT_ISB), k8s_name(p->rollout)) ||
            (!home.start && !unseen))
            continue;
        if (!arrived && !unseen && scan_at(status, "trial").start &&
            span_is_string(scan_at(report, "interStepBufferServiceName"), trial) &&
            span_is_string(scan_at(report, "assessmentResult"), "Failure"))
            json_array_append(moves.failed, name);
        else if (!arrived || scan_at(status, "upgrade").start)
            json_array_append(moves.awaited, name);
    }
    return moves;
}
