#include "rollout/observe/family.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/lineage.h"
#include "rollout/record/retirement.h"

/* How strong a child's claim is to be the promoted one. */
enum claim {
    CLAIM_NONE,
    CLAIM_UNLABELLED,
    CLAIM_PROMOTED,
    CLAIM_RECORDED,
    CLAIM_RESERVED,
};

const char *family_controller_name(const struct rollout_kind *kind, const json_t *object)
{
    const json_t *controller = k8s_controller(object);
    bool is_rollout = streq(json_str_at(controller, "kind"), kind->resource.kind) &&
                      str_starts(json_str_at(controller, "apiVersion"), NUMAPLANE(""));
    return is_rollout ? json_str_at(controller, "name") : NULL;
}

/* It may be an earlier rollout of that name, whose finalizer was removed by force or which has been
 * restored from a backup. */
static bool names_as_parent(const json_t *object, const struct rollout *rollout)
{
    return streq(rollout->name, k8s_controller(object)
                                    ? family_controller_name(rollout->kind, object)
                                    : k8s_label(object, LABEL_PARENT));
}

static bool belongs(const json_t *object, const struct rollout *rollout)
{
    if (k8s_is_controlled_by(object, rollout->object))
        return true;
    /* To orphan them, the garbage collector takes the reference off the children. */
    if (rollout->deleting)
        return false;
    return rollout_record_of(rollout, object).source || names_as_parent(object, rollout);
}

/* Numaplane relabels its trial before it records the promotion. */
static bool is_on_trial(const json_t *object, const struct rollout *rollout)
{
    return streq(k8s_name(object), status_trial(&rollout->status)) &&
           (rollout->status.trial.name || !streq(k8s_label(object, LABEL_STATE), STATE_PROMOTED));
}

static enum claim claim_of(const json_t *object, const struct rollout *rollout)
{
    const struct child_status *promoted = &rollout->status.promoted;
    const char *name = k8s_name(object);
    const char *state = k8s_label(object, LABEL_STATE);
    if (k8s_deleted_at(object) || json_at(rollout->status.retired, name))
        return CLAIM_NONE;
    if (streq(name, promoted->pending_name))
        return CLAIM_RESERVED;
    if (streq(k8s_uid(object), promoted->record.uid))
        return CLAIM_RECORDED;
    if (streq(state, STATE_PROMOTED) || (!state && streq(name, rollout->name)))
        return CLAIM_PROMOTED;
    return state ? CLAIM_NONE : CLAIM_UNLABELLED;
}

/* How many names have been given out since this child's, as higher is not newer. */
static int64_t names_since(const json_t *object, const struct rollout *rollout)
{
    int64_t last = MAX(rollout->status.name_count, 0) % CHILD_NUMBERS - 1;
    return (last - child_number(k8s_name(object)) + CHILD_NUMBERS) % CHILD_NUMBERS;
}

static bool outranks(const json_t *object, const json_t *rival, const struct rollout *rollout)
{
    enum claim claim = claim_of(object, rollout);
    enum claim rivals = rival ? claim_of(rival, rollout) : CLAIM_NONE;
    if (claim != rivals || claim == CLAIM_NONE)
        return claim > rivals;
    if (rollout_lacks_records(rollout))
        return child_is_newer(rollout->name, k8s_name(object), k8s_name(rival));
    if (k8s_created_at(object) != k8s_created_at(rival))
        return k8s_created_at(object) > k8s_created_at(rival);
    return names_since(object, rollout) < names_since(rival, rollout);
}

static void add_candidate(const struct round *r, enum store store, json_t *names, const char *name)
{
    if (name && !json_has_string(names, name) && round_peek(r, store, name).start)
        json_array_append_new(names, json_string(name));
}

/* An adopted child that has lost its label is found through status, or through the annotation. */
static const json_t *children_of(struct round *r, const struct rollout *rollout)
{
    enum store store = store_of_children(rollout->kind);
    json_t *names = round_names(r, store, rollout->name);
    add_candidate(r, store, names, rollout->status.promoted.record.name);
    add_candidate(r, store, names, k8s_annotation(rollout->object, ANNOTATION_ADOPT));
    JSON_EACH_MEMBER (name, entry, rollout->status.retired)
        add_candidate(r, store, names, name);
    json_sort_strings(names);
    json_t *children = round_keep(r, json_array());
    JSON_EACH (name, names) {
        const json_t *object = round_get(r, store, json_string_value(name));
        if (belongs(object, rollout))
            json_array_append(children, (json_t *)object);
    }
    return children;
}

const json_t *family_promoted(struct round *r, const struct rollout *rollout, json_t *others)
{
    const json_t *children = children_of(r, rollout);
    const json_t *promoted = NULL;
    JSON_EACH (object, children)
        if (!is_on_trial(object, rollout) && outranks(object, promoted, rollout))
            promoted = object;
    JSON_EACH (object, children)
        if (others && object != promoted &&
            (k8s_deleted_at(object) || !is_on_trial(object, rollout)))
            json_array_append(others, object);
    return promoted;
}

const json_t *family_trial(struct round *r, const struct rollout *rollout)
{
    const json_t *object =
        round_get(r, store_of_children(rollout->kind), status_trial(&rollout->status));
    bool alive = object && !k8s_deleted_at(object);
    return alive && belongs(object, rollout) && is_on_trial(object, rollout) ? object : NULL;
}

const json_t *family_parent(struct round *r, const struct rollout_kind *kind, const json_t *object)
{
    if (!object)
        return NULL;
    json_t *names = round_names(r, store_of_rollouts(kind), adoptee_tag(k8s_name(object)).text);
    json_array_append_new(names, json_string(parent_name(k8s_name(object)).text));
    json_array_append_new(names, json_string(k8s_label(object, LABEL_PARENT)));
    JSON_EACH (name, names) {
        struct rollout rollout =
            round_peer(r, kind, round_get(r, store_of_rollouts(kind), json_string_value(name)));
        if (rollout.object && belongs(object, &rollout))
            return rollout.object;
    }
    return NULL;
}

bool family_has_had(const struct round *r, const char *name)
{
    return streq(parent_name(name).text, r->rollout->name) ||
           streq(name, str_or(k8s_annotation(r->rollout->object, ANNOTATION_ADOPT), NULL)) ||
           streq(name, r->stored->promoted.record.name);
}

/* Numaflow renews its own timestamps on every pass, so they cannot time a deadline. */
static void record_object(struct round *r, struct child *child)
{
    const struct child_record *stored = &child->stored->record;
    struct child_record *record = child->record;
    bool uses_isb = r->kind->uses_isb;
    if (!streq(stored->uid, k8s_uid(child->object)) || !stored->name ||
        (uses_isb && str_empty(stored->isb)))
        *record = (struct child_record){
            .name = child->name,
            .uid = k8s_uid(child->object),
            .isb = uses_isb ? pipeline_isb_name(child_spec(child)) : NULL,
            .instance = str_or(k8s_annotation(child->object, NUMAFLOW_INSTANCE), NULL),
            .isb_unseen = uses_isb};
    record->isb_unseen &= !round_peek(r, STORE_ISBS, record->isb).start;

    record->generation = k8s_generation(child->object);
    record->changed_at = child_changed_at(child->object, stored, r->now);
    record->deleted = false;
    if (!streq(numaflow_phase(child->object), "Failed"))
        record->failed_since = 0;
    else if (!record->failed_since)
        record->failed_since = r->second;

    child->status->pending_name = NULL;
    child->home = (struct placement){.isb = record->isb, .instance = record->instance};
    lineage_record(r, child);
}

void family_record_child(struct round *r, struct child *child)
{
    const struct child_record *stored = &child->stored->record;
    if (child->object)
        record_object(r, child);
    /* The cache may just be behind the one that wrote this status. */
    else if (!str_empty(stored->name) && !stored->deleted &&
             round_confirm(r, r->kind->child, stored->name, NULL))
        child->record->deleted = true;
    if (!child->object)
        child->record->count = (struct count_record){0};
}

void family_retire(struct round *r, const struct child_record *record, const char *reason)
{
    struct retirement retirement = {.reason = reason, .since = r->second, .child.record = *record};
    if (record->name && !record->deleted)
        retirement_write(r->status, record->name, &retirement, r->arena);
}

static struct retirement first_retirement(const struct round *r, const json_t *object)
{
    const char *reason = r->kind->pauses ? "purge" : "delete-recreate";
    msec_t since = timestamp_parse(k8s_annotation(object, ANNOTATION_RETIRED_AT));
    if (!streq(k8s_label(object, LABEL_STATE), STATE_PROMOTED))
        reason = str_or(k8s_label(object, LABEL_STATE_REASON), reason);
    return (struct retirement){.reason = reason, .since = since ? since : r->second};
}

/* Whatever else belongs to the rollout is on its way out, whoever made it. */
static void record_others(struct round *r, const json_t *others)
{
    r->status->retired = NULL;
    JSON_EACH (other, others) {
        struct retirement retirement = retirement_read(r->stored, k8s_name(other));
        if (!retirement.source)
            retirement = first_retirement(r, other);
        if (!k8s_deleted_at(other))
            retirement_write(r->status, k8s_name(other), &retirement, r->arena);
    }
}

static struct family family_with(struct round *r, const json_t *promoted, const json_t *trial)
{
    return (struct family){
        child_in_role(r, ROLE_PROMOTED, promoted, &r->stored->promoted, &r->status->promoted),
        child_in_role(r, ROLE_TRIAL, trial, &r->stored->trial.child, &r->status->trial.child)};
}

struct family family_new(struct round *r)
{
    return family_with(r, NULL, NULL);
}

/* With its spec left out it would seem to have no buffers, and nothing to lose. */
static void refuse_unreadable(struct round *r, const json_t *objects)
{
    JSON_EACH (object, objects) {
        const char *name = k8s_name(object);
        if (k8s_deleted_at(object) || json_at(object, "spec") ||
            !memo_left_out(object, round_peek(r, store_of_children(r->kind), name)))
            continue;
        round_fail(r, "Unreadable",
                   "%s %s has a spec of more than %d values, and is left as it is; undo the edit "
                   "that made it so large, or delete it",
                   r->kind->noun, name, MEMO_VALUE_LIMIT);
        r->halted = true;
    }
}

void family_find(struct round *r, struct family *family)
{
    json_t *others = round_keep(r, json_array());
    *family = family_with(r, family_promoted(r, r->rollout, others), family_trial(r, r->rollout));
    family->others = others;
    record_others(r, others);
    refuse_unreadable(r, family_all(r, family));
    if (!r->halted)
        family_record_child(r, &family->promoted);
}

void family_run(struct round *r, struct family *family, const struct stage *stages)
{
    for (; (stages->of_family || stages->of_promoted) && !r->halted; stages++) {
        if (stages->of_family)
            stages->of_family(r, family);
        else
            stages->of_promoted(r, &family->promoted);
    }
}

const json_t *family_all(struct round *r, const struct family *family)
{
    json_t *all = round_keep(r, json_copy((json_t *)family->others));
    json_array_append(all, (json_t *)family->promoted.object);
    json_array_append(all, (json_t *)family->trial.object);
    return all;
}

bool family_await_removal(struct round *r, const json_t *object)
{
    const char *holders = round_list(r, json_at(object, "metadata", "finalizers"));
    if (round_await(r, WAIT_CHILD_DELETING, k8s_deleted_at(object),
                    "Waiting for %s %s to go; it has finalizer %s", r->kind->noun, k8s_name(object),
                    holders))
        return false;
    round_wait(r, WAIT_DELETION_OVERDUE,
               "%s %s is still held by finalizer %s after %s; look at the controller that owns "
               "that finalizer",
               r->kind->noun, k8s_name(object), holders,
               duration_format(r->deadlines->deletion).text);
    return true;
}
