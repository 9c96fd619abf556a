#include "rollout/observe/platform.h"

#include "rollout/record/peek.h"

#include <string.h>

static bool is_terminating(struct span object)
{
    return scan_at(object, "metadata", "deletionTimestamp").start != NULL;
}

/* Agrees with family_promoted(), and errs towards managed, which only ever makes an ISB wait. */
static bool is_promoted(struct span pipeline, const char *name, struct span rollout)
{
    struct span status = peek_status(rollout);
    struct span recorded = peek(status, PEEK_CHILD_UID);
    if (span_is_string(peek(status, PEEK_PENDING_CHILD), name) ||
        span_is_string(recorded, name_of(scan_at(pipeline, "metadata", "uid")).text))
        return true;
    return rollout.start &&
           span_is_string(scan_at(pipeline, "metadata", "labels", LABEL_STATE), STATE_PROMOTED) &&
           (!recorded.start || peek(status, PEEK_CHILD_DELETED).start);
}

/* One that is kept undrained is the user's again. */
static bool is_beside(struct span labels, const char *name, const char *parent, struct span rollout)
{
    struct span status = peek_status(rollout);
    return !span_is_string(scan_at(labels, LABEL_STATE), STATE_KEPT) &&
           (span_is_string(scan_at(labels, LABEL_PARENT), parent) ||
            span_is_string(peek(status, PEEK_TRIAL_NAME), name) ||
            scan_at(peek(status, PEEK_RETIRED), name).start);
}

struct parentage {
    const char *pipeline;
    struct name parent;
};

static void note_adopter(void *context, const char *namespace, const char *name, struct span text)
{
    (void)namespace, (void)name;
    struct parentage *parentage = context;
    if (rollout_has_child(text, parentage->pipeline))
        parentage->parent = name_of(scan_at(text, "metadata", "name"));
}

struct name platform_user_parent(const struct round *r, const char *pipeline)
{
    struct parentage parentage = {pipeline, parent_name(pipeline)};
    k8s_cache_each(cluster_cache(r->input->cluster, STORE_PIPELINE_ROLLOUTS), r->namespace,
                   adoptee_tag(pipeline).text, note_adopter, &parentage);
    if (round_peek(r, STORE_PIPELINE_ROLLOUTS, parentage.parent.text).start)
        return parentage.parent;
    return name_of(
        scan_at(round_peek(r, STORE_PIPELINES, pipeline), "metadata", "labels", LABEL_PARENT));
}

static void count_pipeline(const struct round *r, struct platform_users *users, const char *name)
{
    struct span pipeline = round_peek(r, STORE_PIPELINES, name);
    struct span labels = scan_at(pipeline, "metadata", "labels");
    struct name parent = platform_user_parent(r, name);
    struct span rollout = round_peek(r, STORE_PIPELINE_ROLLOUTS, parent.text);

    json_t *list = users->unmanaged;
    if (is_terminating(pipeline)) {
        list = users->leaving;
    } else if (is_promoted(pipeline, name, rollout)) {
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
static json_t *served_rollouts(struct round *r, const struct rollout_kind *kind,
                               const json_t *controller_spec)
{
    json_t *served = round_keep(r, json_array());
    const json_t *names = round_names(r, store_of_rollouts(kind), NULL);
    JSON_EACH (name, names) {
        struct span rollout = round_peek(r, store_of_rollouts(kind), json_string_value(name));
        struct span status = peek_status(rollout);
        struct name instance = name_of(peek(status, PEEK_CHILD_INSTANCE));
        if (names_instance(scan_at(rollout, "spec", kind->definition), controller_spec) ||
            (peek(status, PEEK_CHILD_NAME).start &&
             streq(str_or(instance.text, NULL), controller_instance(controller_spec))))
            json_array_append(served, name);
    }
    return served;
}

bool controller_is_unused(struct round *r, const json_t *spec)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < CONTROLLER_ROLLOUT; kind++) {
        const json_t *names = served_rollouts(r, kind, spec);
        if (json_array_size(names) == 0)
            continue;
        round_wait(r, WAIT_CONTROLLER_IN_USE,
                   "Numaflow's controller stays while %s %s needs it. Delete that first, or leave "
                   "it without a controller by the annotation " ANNOTATION_ALLOW_LOSS
                   "=true on the NumaflowControllerRollout",
                   kind->resource.kind, round_list(r, names));
        return false;
    }
    return true;
}

bool controller_is_in_use(struct round *r, struct family *family)
{
    return !controller_is_unused(r, json_at(json_array_get(family_all(r, family), 0), "spec"));
}

struct platform_users platform_users_of(struct round *r, const json_t *object)
{
    const json_t *lists = round_keep(r, json_pack("[[], [], [], [], []]"));
    struct platform_users users = {json_array_get(lists, 0), json_array_get(lists, 1),
                                   json_array_get(lists, 2), json_array_get(lists, 3),
                                   json_array_get(lists, 4)};
    const json_t *names = r->kind->platform->pipelines(r, object);
    JSON_EACH (name, names)
        count_pipeline(r, &users, json_string_value(name));
    return users;
}

const json_t *isb_pipelines(struct round *r, const json_t *object)
{
    return round_names(r, STORE_PIPELINES, isb_tag(k8s_name(object)).text);
}

const json_t *controller_pipelines(struct round *r, const json_t *object)
{
    json_t *served = round_keep(r, json_array());
    const json_t *names = round_names(r, STORE_PIPELINES, NULL);
    JSON_EACH (name, names)
        if (names_instance(round_peek(r, STORE_PIPELINES, json_string_value(name)),
                           json_at(object, "spec")))
            json_array_append(served, name);
    return served;
}

/* Most have none, which a search for the key shows sooner than a walk. */
static bool has_reduce(struct span object, const char *const *path_to_vertices)
{
    static const char key[] = "\"groupBy\"";
    if (!object.start || !memmem(object.start, object.length, key, sizeof key - 1))
        return false;
    for (struct span vertex, rest = scan_path(object, path_to_vertices); scan_item(&rest, &vertex);)
        if (scan_at(vertex, "udf", "groupBy").start)
            return true;
    return false;
}

bool platform_user_reduces(const struct round *r, const char *pipeline)
{
    return has_reduce(round_peek(r, STORE_PIPELINES, pipeline), JSON_PATH("spec", "vertices"));
}

bool isb_serves_reduce(struct round *r, const struct child *child)
{
    if (!r->kind->hosts_buffers)
        return false;
    const json_t *pipelines = isb_pipelines(r, child->object);
    JSON_EACH (name, pipelines)
        if (platform_user_reduces(r, json_string_value(name)))
            return true;
    const json_t *rollouts = isb_rollouts(r, child);
    JSON_EACH (name, rollouts)
        if (has_reduce(round_peek(r, STORE_PIPELINE_ROLLOUTS, json_string_value(name)),
                       JSON_PATH("spec", "pipeline", "spec", "vertices")))
            return true;
    return false;
}

json_t *platform_users_all(struct round *r, const struct platform_users *users)
{
    json_t *all = round_keep(r, json_copy(users->managed));
    json_array_extend(all, users->beside);
    json_array_extend(all, users->unmanaged);
    json_array_extend(all, users->leaving);
    return all;
}

json_t *controller_rollouts(struct round *r, const struct child *child)
{
    return served_rollouts(r, PIPELINE_ROLLOUT, child_spec(child));
}

/* Leaves `names` in order, with each once. */
static void merge_names(json_t *names, json_t *more)
{
    json_array_extend(names, more);
    json_sort_strings(names);
    for (size_t i = json_array_size(names); i-- > 1;)
        if (json_equal(json_array_get(names, i), json_array_get(names, i - 1)))
            json_array_remove(names, i);
}

json_t *isb_rollouts(struct round *r, const struct child *child)
{
    (void)child;
    const char *name = r->rollout->name;
    struct span rollout = round_peek(r, STORE_ISB_ROLLOUTS, name);
    json_t *names = round_names(r, STORE_PIPELINE_ROLLOUTS, name);
    struct k8s_tags adoptees = {.count = 0};
    rollout_adoptees(rollout, &adoptees);
    for (size_t i = 0; i < adoptees.count; i++) {
        const char *isb = adoptee_of_tag(adoptees.tag[i]);
        if (!streq(isb, name) && rollout_has_child(rollout, isb))
            merge_names(names, round_names(r, STORE_PIPELINE_ROLLOUTS, isb));
    }
    return names;
}

/* Such a rollout waits for the deletion of the ISB's to end, and must not hold that up in turn. */
static bool is_turned_away(const struct round *r, struct span rollout)
{
    struct span status = peek_status(rollout);
    struct name home = name_of(peek(status, PEEK_CHILD_ISB));
    return r->kind->hosts_buffers && r->rollout->deleting &&
           !peek(status, PEEK_PENDING_CHILD).start && !family_has_had(r, home.text);
}

json_t *platform_dependants(struct round *r, const struct child *child)
{
    json_t *names = r->kind->platform->rollouts(r, child);
    for (size_t i = json_array_size(names); i-- > 0;) {
        struct span rollout =
            round_peek(r, STORE_PIPELINE_ROLLOUTS, json_string_value(json_array_get(names, i)));
        if (is_terminating(rollout) || is_turned_away(r, rollout))
            json_array_remove(names, i);
    }
    return names;
}

/* Its Pipeline has been created, and its status has yet to say where. */
static bool has_unrecorded_child(const struct round *r, struct span status)
{
    struct name reserved = name_of(peek(status, PEEK_PENDING_CHILD));
    return reserved.text[0] && round_peek(r, STORE_PIPELINES, reserved.text).start;
}

struct isb_moves isb_moves_to(struct round *r, const struct child *trial)
{
    struct isb_moves moves = {round_keep(r, json_array()), round_keep(r, json_array())};
    const json_t *names = platform_dependants(r, trial);
    JSON_EACH (name, names) {
        struct span rollout = round_peek(r, STORE_PIPELINE_ROLLOUTS, json_string_value(name));
        struct span status = peek_status(rollout);
        struct name named = name_of(peek_isb_name(rollout));
        struct span home = peek(status, PEEK_CHILD_ISB);
        bool arrived = span_is_string(home, trial->name);
        /* Since Numaplane ran, or since its status was lost. */
        bool unseen = !peek(status, PEEK_SPEC_HASH).start || peek_lacks_records(status);
        if (!streq(str_or(named.text, NUMAFLOW_DEFAULT_ISB), r->rollout->name) ||
            (!home.start && !unseen && !has_unrecorded_child(r, status)))
            continue;
        if (!arrived && !unseen && peek_has_failed_on(status, trial->name))
            json_array_append(moves.failed, name);
        else if (!arrived || peek(status, PEEK_UPGRADE).start)
            json_array_append(moves.awaited, name);
    }
    return moves;
}

bool moves_await_policy(struct round *r, const json_t *rollouts, const char *isb)
{
    const struct roster *roster = &r->input->cluster->roster;
    JSON_EACH (name, roster->members ? rollouts : NULL) {
        AUTO_FREE char *key =
            rollout_key_format(PIPELINE_ROLLOUT, r->namespace, json_string_value(name));
        const struct fleet_member *member = roster_member(roster, key);
        enum standing standing = member ? member->state.standing : STANDING_IDLE;
        if (standing != STANDING_WAITING && standing != STANDING_CHANGING)
            continue;
        round_wait(
            r, WAIT_POLICY_MOVES,
            "Waiting for PipelineRollout %s to move to ISB %s, as their RolloutPolicy lets them",
            round_list(r, rollouts), isb);
        return true;
    }
    return false;
}

bool moves_have_awaited_policy(const struct round *r)
{
    return streq(r->stored->waiting.reason, waits[WAIT_POLICY_MOVES].reason);
}
