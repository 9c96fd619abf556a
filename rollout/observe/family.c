#include "rollout/observe/family.h"

#include "rollout/child/names.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/lineage.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"

/* How strong a child's claim is to be the current one. */
enum claim {
    CLAIM_NONE,
    CLAIM_UNLABELLED,
    CLAIM_PROMOTED,
    CLAIM_RECORDED,
    CLAIM_RESERVED,
};

static bool is_recorded(const json_t *child, const json_t *rollout)
{
    return streq(k8s_uid(child), json_str_at(rollout, "status", "child", "uid"));
}

const json_t *family_record_of(const json_t *rollout, const json_t *child)
{
    const json_t *status = json_at(rollout, "status");
    const json_t *records[] = {json_at(status, "child"), json_at(status, "trial", "child"),
                               json_at(status, "retired", k8s_name(child), "child")};
    for (size_t i = 0; i < COUNT(records); i++)
        if (records[i] && streq(json_str_at(records[i], "uid"), k8s_uid(child)))
            return records[i];
    return NULL;
}

const char *family_controller_name(const struct rollout_kind *kind, const json_t *child)
{
    const json_t *controller = k8s_controller(child);
    bool is_rollout = streq(json_str_at(controller, "kind"), kind->resource.kind) &&
                      str_starts(json_str_at(controller, "apiVersion"), NUMAPLANE(""));
    return is_rollout ? json_str_at(controller, "name") : NULL;
}

/* It may be an earlier rollout of that name, whose finalizer was removed by force or which has been
 * restored from a backup. */
static bool names_as_parent(const struct rollout_kind *kind, const json_t *child,
                            const json_t *rollout)
{
    return streq(k8s_name(rollout), k8s_controller(child) ? family_controller_name(kind, child)
                                                          : k8s_label(child, LABEL_PARENT));
}

static bool belongs(const struct rollout_kind *kind, const json_t *child, const json_t *rollout)
{
    if (k8s_is_controlled_by(child, rollout))
        return true;
    /* To orphan them, the garbage collector takes the reference off the children. */
    if (k8s_deleted_at(rollout))
        return false;
    return family_record_of(rollout, child) || names_as_parent(kind, child, rollout);
}

/* Numaplane relabels its trial before it records the promotion. */
static bool is_on_trial(const struct rollout_kind *kind, const json_t *child, const json_t *rollout)
{
    const json_t *status = json_at(rollout, "status");
    return streq(k8s_name(child), trial_name_in(kind, status)) &&
           (json_at(status, "trial") || !streq(k8s_label(child, LABEL_STATE), STATE_PROMOTED));
}

static enum claim claim_of(const json_t *child, const json_t *rollout)
{
    const char *state = k8s_label(child, LABEL_STATE);
    if (k8s_deleted_at(child) || json_at(rollout, "status", "retired", k8s_name(child)))
        return CLAIM_NONE;
    if (streq(k8s_name(child), json_str_at(rollout, "status", "pendingChild")))
        return CLAIM_RESERVED;
    if (is_recorded(child, rollout))
        return CLAIM_RECORDED;
    if (streq(state, STATE_PROMOTED) || (!state && streq(k8s_name(child), k8s_name(rollout))))
        return CLAIM_PROMOTED;
    return state ? CLAIM_NONE : CLAIM_UNLABELLED;
}

static bool outranks(const json_t *child, const json_t *rival, const json_t *rollout)
{
    enum claim claim = claim_of(child, rollout);
    enum claim rivals = rival ? claim_of(rival, rollout) : CLAIM_NONE;
    if (claim != rivals || claim == CLAIM_NONE)
        return claim > rivals;
    if (k8s_created_at(child) != k8s_created_at(rival))
        return k8s_created_at(child) > k8s_created_at(rival);
    return names_since(child, rollout) < names_since(rival, rollout);
}

static void add_candidate(struct planner *p, const struct rollout_kind *kind, json_t *names,
                          const char *name)
{
    if (name && !json_has_string(names, name) &&
        planner_peek(p, store_of_children(kind), name).start)
        json_array_append_new(names, json_string(name));
}

/* An adopted child that has lost its label is found through status alone. */
static const json_t *candidates_of(struct planner *p, const struct rollout_kind *kind,
                                   const json_t *rollout)
{
    json_t *names = planner_names(p, store_of_children(kind), k8s_name(rollout));
    add_candidate(p, kind, names, json_str_at(rollout, "status", "child", "name"));
    JSON_EACH_MEMBER (name, record, json_at(rollout, "status", "retired"))
        add_candidate(p, kind, names, name);
    json_sort_strings(names);
    json_t *candidates = planner_keep(p, json_array());
    JSON_EACH (name, names)
        json_array_append(
            candidates, (json_t *)planner_get(p, store_of_children(kind), json_string_value(name)));
    return candidates;
}

const json_t *family_of(struct planner *p, const struct rollout_kind *kind, const json_t *rollout,
                        json_t *others)
{
    const json_t *candidates = candidates_of(p, kind, rollout);
    const json_t *current = NULL;
    JSON_EACH (child, candidates)
        if (belongs(kind, child, rollout) && !is_on_trial(kind, child, rollout) &&
            outranks(child, current, rollout))
            current = child;
    JSON_EACH (child, candidates)
        if (others && child != current && belongs(kind, child, rollout) &&
            (k8s_deleted_at(child) || !is_on_trial(kind, child, rollout)))
            json_array_append(others, child);
    return current;
}

const json_t *family_trial(struct planner *p, const struct rollout_kind *kind,
                           const json_t *rollout)
{
    const json_t *child =
        planner_get(p, store_of_children(kind), trial_name_in(kind, json_at(rollout, "status")));
    bool alive = child && !k8s_deleted_at(child);
    return alive && belongs(kind, child, rollout) && is_on_trial(kind, child, rollout) ? child
                                                                                       : NULL;
}

const json_t *family_parent(struct planner *p, const struct rollout_kind *kind, const json_t *child)
{
    if (!child)
        return NULL;
    json_t *names = planner_names(p, store_of_rollouts(kind), adoptee_tag(k8s_name(child)).text);
    json_array_append_new(names, json_string(parent_name(k8s_name(child)).text));
    json_array_append_new(names, json_string(k8s_label(child, LABEL_PARENT)));
    JSON_EACH (name, names) {
        const json_t *rollout = planner_get(p, store_of_rollouts(kind), json_string_value(name));
        if (rollout && belongs(kind, child, rollout))
            return rollout;
    }
    return NULL;
}

bool family_has_had(const struct planner *p, const char *child)
{
    return streq(parent_name(child).text, k8s_name(p->rollout)) ||
           streq(child, str_or(k8s_annotation(p->rollout, ANNOTATION_ADOPT), NULL)) ||
           streq(child, json_str_at(p->rollout, "status", "child", "name"));
}

msec_t child_changed_at(const json_t *child, const json_t *record, msec_t now)
{
    bool current = streq(json_str_at(record, "uid"), k8s_uid(child)) &&
                   json_int_at(record, "generation") == k8s_generation(child);
    msec_t changed_at = time_at(record, "changedAt");
    return current && changed_at ? changed_at : now - now % SECOND;
}

msec_t own_child_changed_at(const struct planner *p)
{
    return time_at(p->status, "child", "changedAt");
}

/* Its placement is taken down at first sight, so that a hand edit cannot move it. */
static json_t *first_record(const struct planner *p)
{
    const char *isb = p->kind->uses_isb ? pipeline_isb_name(json_at(p->child, "spec")) : NULL;
    return json_pack("{s:s, s:s*, s:s*, s:s*}", "name", k8s_name(p->child), "uid",
                     k8s_uid(p->child), "isb", isb, "instance",
                     str_or(k8s_annotation(p->child, NUMAFLOW_INSTANCE), NULL));
}

/* Numaflow renews its own timestamps on every pass, so they cannot time a deadline. */
static void record_child(struct planner *p)
{
    msec_t changed_at = child_changed_at(p->child, json_at(p->known, "child"), p->now);
    if (!streq(json_str_at(p->known, "child", "uid"), k8s_uid(p->child)) ||
        !json_at(p->known, "child", "name") ||
        (p->kind->uses_isb && str_empty(json_str_at(p->known, "child", "isb"))))
        json_put_at(p->status, first_record(p), "child");

    json_t *record = json_at(p->status, "child");
    json_put_at(record, json_integer(k8s_generation(p->child)), "generation");
    json_put_at(record, json_time(changed_at), "changedAt");
    json_remove_at(record, "deleted");
    if (!streq(numaflow_phase(p->child), "Failed"))
        json_remove_at(record, "failedSince");
    else if (!json_at(record, "failedSince"))
        json_put_at(record, json_time(p->now), "failedSince");

    json_remove_at(p->status, "pendingChild");
    p->home.isb = json_str_at(record, "isb");
    p->home.instance = json_str_at(record, "instance");
    lineage_record(p);
}

void plan_record_child(struct planner *p)
{
    if (p->child) {
        record_child(p);
        return;
    }
    /* The cache may just be behind the one that wrote this status. */
    const char *recorded = str_or(json_str_at(p->known, "child", "name"), NULL);
    if (recorded && !json_true_at(p->known, "child", "deleted") &&
        planner_confirm(p, p->kind->child, recorded, NULL))
        json_put_at(p->status, json_true(), "child", "deleted");
}

static json_t *retirement(const char *reason, msec_t since)
{
    return json_pack("{s:s, s:o}", "reason", reason, "since", json_time(since));
}

void family_retire(struct planner *p, const json_t *record, const char *reason)
{
    const char *name = json_str_at(record, "name");
    if (!name || json_true_at(record, "deleted"))
        return;
    json_put_at(p->status, retirement(reason, p->now), "retired", name);
    json_put_at(p->status, json_deep_copy(record), "retired", name, "child");
}

/* Whatever else belongs to the rollout is on its way out, whoever made it. */
static void record_others(struct planner *p)
{
    AUTO_JSON json_t *records = json_object();
    JSON_EACH (other, p->others) {
        if (k8s_deleted_at(other))
            continue;
        json_t *record = json_incref(json_at(p->status, "retired", k8s_name(other)));
        const char *reason = p->kind->pauses ? "purge" : "delete-recreate";
        msec_t since = timestamp_parse(k8s_annotation(other, ANNOTATION_RETIRED_AT));
        if (!streq(k8s_label(other, LABEL_STATE), STATE_PROMOTED))
            reason = str_or(k8s_label(other, LABEL_STATE_REASON), reason);
        json_put_at(records, record ? record : retirement(reason, since ? since : p->now),
                    k8s_name(other));
    }
    json_put_at(p->status, json_object_size(records) > 0 ? TAKE(records) : NULL, "retired");
}

void plan_find_child(struct planner *p)
{
    json_t *others = planner_keep(p, json_array());
    const json_t *metadata = rollout_metadata(p->kind, p->rollout);
    p->child = family_of(p, p->kind, p->rollout, others);
    p->trial.child = family_trial(p, p->kind, p->rollout);
    p->others = others;
    p->target.instance = str_or(json_str_at(metadata, "annotations", NUMAFLOW_INSTANCE), NULL);
    record_others(p);
    plan_record_child(p);
}
