#include "rollout/observe/platform.h"

#include "rollout/observe/family.h"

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

struct parentage {
    const char *child;
    struct name parent;
};

static void note_adopter(void *context, const char *namespace, const char *name, struct span text)
{
    (void)namespace, (void)name;
    struct parentage *parentage = context;
    if (rollout_has_child(text, parentage->child))
        parentage->parent = name_of(scan_at(text, "metadata", "name"));
}

struct name platform_user_parent(const struct planner *p, const char *pipeline)
{
    struct parentage parentage = {pipeline, parent_name(pipeline)};
    k8s_cache_each(cluster_cache(p->input->cluster, STORE_PIPELINE_ROLLOUTS), p->namespace,
                   adoptee_tag(pipeline).text, note_adopter, &parentage);
    if (planner_peek(p, STORE_PIPELINE_ROLLOUTS, parentage.parent.text).start)
        return parentage.parent;
    return name_of(
        scan_at(planner_peek(p, STORE_PIPELINES, pipeline), "metadata", "labels", LABEL_PARENT));
}

static void count_pipeline(const struct planner *p, struct platform_users *users, const char *name)
{
    struct span pipeline = planner_peek(p, STORE_PIPELINES, name);
    struct span labels = scan_at(pipeline, "metadata", "labels");
    struct name parent = platform_user_parent(p, name);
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

const char *controller_instance(const json_t *spec)
{
    return str_or(json_str_at(spec, "instanceID"), NULL);
}

static bool names_instance(struct span holder, const json_t *controller_spec)
{
    struct name named = name_of(scan_at(holder, "metadata", "annotations", NUMAFLOW_INSTANCE));
    return streq(str_or(named.text, NULL), controller_instance(controller_spec));
}

/* The rollouts of a kind that ask for this controller, or have a child that it serves. */
static json_t *served_rollouts(struct planner *p, const struct rollout_kind *kind,
                               const json_t *controller_spec)
{
    json_t *served = planner_keep(p, json_array());
    const json_t *names = planner_names(p, store_of_rollouts(kind), NULL);
    JSON_EACH (name, names) {
        struct span rollout = planner_peek(p, store_of_rollouts(kind), json_string_value(name));
        struct span child = scan_at(rollout, "status", "child");
        if (names_instance(scan_at(rollout, "spec", kind->definition), controller_spec) ||
            (child.start && streq(str_or(name_of(scan_at(child, "instance")).text, NULL),
                                  controller_instance(controller_spec))))
            json_array_append(served, name);
    }
    return served;
}

bool controller_is_unused(struct planner *p, const json_t *spec)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < CONTROLLER_ROLLOUT; kind++) {
        const json_t *names = served_rollouts(p, kind, spec);
        if (json_array_size(names) == 0)
            continue;
        planner_wait(
            p, "ControllerInUse", 0,
            "Numaflow's controller stays while %s %s needs it. Delete that first, or leave "
            "it without a controller by the annotation " ANNOTATION_ALLOW_LOSS
            "=true on the NumaflowControllerRollout",
            kind->resource.kind, planner_list(p, names));
        return false;
    }
    return true;
}

struct platform_users platform_users_of(struct planner *p, const json_t *child)
{
    const json_t *lists = planner_keep(p, json_pack("[[], [], [], [], []]"));
    struct platform_users users = {json_array_get(lists, 0), json_array_get(lists, 1),
                                   json_array_get(lists, 2), json_array_get(lists, 3),
                                   json_array_get(lists, 4)};
    bool on_isb = p->kind == ISB_ROLLOUT;
    const json_t *names =
        planner_names(p, STORE_PIPELINES, on_isb ? isb_tag(k8s_name(child)).text : NULL);
    JSON_EACH (name, names)
        if (on_isb || names_instance(planner_peek(p, STORE_PIPELINES, json_string_value(name)),
                                     json_at(child, "spec")))
            count_pipeline(p, &users, json_string_value(name));
    return users;
}

json_t *platform_users_all(struct planner *p, const struct platform_users *users)
{
    json_t *all = planner_keep(p, json_copy(users->managed));
    json_array_extend(all, users->beside);
    json_array_extend(all, users->unmanaged);
    json_array_extend(all, users->leaving);
    return all;
}

static json_t *rollouts_on_isb(struct planner *p)
{
    const char *name = k8s_name(p->rollout);
    struct span rollout = planner_peek(p, STORE_ISB_ROLLOUTS, name);
    json_t *names = planner_names(p, STORE_PIPELINE_ROLLOUTS, name);
    struct k8s_tags adoptees = {.count = 0};
    rollout_adoptees(rollout, &adoptees);
    for (size_t i = 0; i < adoptees.count; i++) {
        const char *isb = adoptee_of_tag(adoptees.tag[i]);
        if (streq(isb, name) || !rollout_has_child(rollout, isb))
            continue;
        const json_t *more = planner_names(p, STORE_PIPELINE_ROLLOUTS, isb);
        JSON_EACH (other, more)
            if (!json_has_string(names, json_string_value(other)))
                json_array_append(names, other);
        json_sort_strings(names);
    }
    return names;
}

/* Such a rollout waits for the deletion of the ISB's to end, and must not hold that up in turn. */
static bool is_turned_away(const struct planner *p, struct span rollout)
{
    struct span status = scan_at(rollout, "status");
    struct name home = name_of(scan_at(status, "child", "isb"));
    return p->kind == ISB_ROLLOUT && k8s_deleted_at(p->rollout) &&
           !scan_at(status, "pendingChild").start && !family_has_had(p, home.text);
}

json_t *platform_dependants(struct planner *p)
{
    json_t *names = p->kind == ISB_ROLLOUT
                        ? rollouts_on_isb(p)
                        : served_rollouts(p, PIPELINE_ROLLOUT, json_at(p->child, "spec"));
    for (size_t i = json_array_size(names); i-- > 0;) {
        struct span rollout =
            planner_peek(p, STORE_PIPELINE_ROLLOUTS, json_string_value(json_array_get(names, i)));
        if (is_terminating(rollout) || is_turned_away(p, rollout))
            json_array_remove(names, i);
    }
    return names;
}

struct isb_moves isb_moves_to(struct planner *p, const char *trial)
{
    struct isb_moves moves = {planner_keep(p, json_array()), planner_keep(p, json_array())};
    const json_t *names = platform_dependants(p);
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
