#include "rollout/plan/family.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/plan/check.h"
#include "rollout/plan/stages.h"

#include <string.h>

enum {
    CHILD_NUMBERS = LAST_CHILD_NUMBER + 1
};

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

static bool belongs(const json_t *child, const json_t *rollout)
{
    if (k8s_is_controlled_by(child, rollout))
        return true;
    /* To orphan them, the garbage collector takes the reference off the children. */
    if (k8s_deleted_at(rollout))
        return false;
    return is_recorded(child, rollout) ||
           (!k8s_controller(child) && streq(k8s_label(child, LABEL_PARENT), k8s_name(rollout)));
}

static enum claim claim_of(const json_t *child, const json_t *rollout)
{
    const char *state = k8s_label(child, LABEL_STATE);
    if (k8s_deleted_at(child))
        return CLAIM_NONE;
    if (streq(k8s_name(child), json_str_at(rollout, "status", "pendingChild")))
        return CLAIM_RESERVED;
    if (is_recorded(child, rollout))
        return CLAIM_RECORDED;
    if (streq(state, "promoted"))
        return CLAIM_PROMOTED;
    return state ? CLAIM_NONE : CLAIM_UNLABELLED;
}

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

/* How many names have been given out since this child's. Numbers wrap, so higher is not newer. */
static int64_t names_since(const json_t *child, const json_t *rollout)
{
    int64_t last = next_number(json_at(rollout, "status")) - 1;
    return (last - number_of(k8s_name(child)) + CHILD_NUMBERS) % CHILD_NUMBERS;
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

const json_t *family_of(struct planner *p, const struct rollout_kind *kind, const json_t *rollout,
                        json_t *others)
{
    const json_t *candidates = planner_tagged(p, store_of_children(kind), k8s_name(rollout));
    const json_t *current = NULL;
    JSON_EACH (child, candidates)
        if (belongs(child, rollout) && outranks(child, current, rollout))
            current = child;
    JSON_EACH (child, candidates)
        if (others && child != current && belongs(child, rollout))
            json_array_append(others, child);
    return current;
}

const json_t *family_parent(struct planner *p, const struct rollout_kind *kind, const json_t *child)
{
    if (!child)
        return NULL;
    struct name by_name = parent_name(k8s_name(child));
    const json_t *rollout = planner_get(p, store_of_rollouts(kind), by_name.text);
    if (!rollout)
        rollout = planner_get(p, store_of_rollouts(kind), k8s_label(child, LABEL_PARENT));
    return rollout && belongs(child, rollout) ? rollout : NULL;
}

/* A clean-up Job would wipe the buffers of a new Pipeline with the old one's name. */
static bool is_free(struct planner *p, const char *name)
{
    return !planner_peek(p, store_of_children(p->kind), name).start &&
           !streq(name, json_str_at(p->known, "child", "name")) &&
           (!p->kind->uses_isb || json_array_size(planner_names(p, STORE_JOBS, name)) == 0);
}

const char *family_next_name(struct planner *p)
{
    const char *name = json_str_at(p->known, "pendingChild");
    if (name && !streq(parent_name(name).text, k8s_name(p->rollout)))
        name = NULL;
    for (int64_t i = 0; !name || !is_free(p, name); i++) {
        if (i == CHILD_NUMBERS) {
            p->failure = p->failure_event =
                planner_text(p, "Every name from %s-0 to -%d is taken; delete an old %s",
                             k8s_name(p->rollout), LAST_CHILD_NUMBER, p->kind->noun);
            p->failure_reason = "WriteRefused";
            return NULL;
        }
        name = planner_text(p, "%s-%d", k8s_name(p->rollout),
                            (int)((next_number(p->known) + i) % CHILD_NUMBERS));
    }
    return name;
}

const char *family_reserve_name(struct planner *p)
{
    const char *name = family_next_name(p);
    if (name) {
        json_put_at(p->status, json_string(name), "pendingChild");
        json_put_at(p->status, json_integer((number_of(name) + 1) % CHILD_NUMBERS), "nameCount");
    }
    return name;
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
    if (!is_recorded(p->child, p->rollout) || !json_at(p->known, "child", "name") ||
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
}

void plan_find_child(struct planner *p)
{
    json_t *others = planner_keep(p, json_array());
    const json_t *metadata = rollout_metadata(p->kind, p->rollout);
    p->child = family_of(p, p->kind, p->rollout, others);
    p->others = others;
    p->target.instance = str_or(json_str_at(metadata, "annotations", NUMAFLOW_INSTANCE), NULL);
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
