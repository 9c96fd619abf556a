#include "rollout/upgrade/compare.h"

#include "heal/path.h"
#include "rollout/api/limits.h"
#include "rollout/child/drift.h"
#include "rollout/child/pins.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/isb_link.h"
#include "rollout/round/follow.h"
#include "rollout/upgrade/assess.h"

/* In place of a hash, so that whatever the child has counts as a hand edit. */
#define UNKNOWN_CONTENT "unknown"

static bool stamp_is_current(const struct child *child)
{
    const char *stamp = str_or(k8s_annotation(child->object, ANNOTATION_HASH), child->record->hash);
    return streq(stamp, child->hash) && !child_moves(child) && (!child->restart || child->held);
}

static bool runs_same_code(const json_t *a, const json_t *b)
{
    const char *const *const holders[] = {
        JSON_PATH("udf"),
        JSON_PATH("source", "udsource"),
        JSON_PATH("source", "transformer"),
        JSON_PATH("sink", "udsink"),
        JSON_PATH("sink", "fallback", "udsink"),
        JSON_PATH("sink", "onSuccess", "udsink"),
    };
    for (size_t i = 0; i < COUNT(holders); i++)
        if (!json_same(json_at(json_at_path(a, holders[i]), "container", "image"),
                       json_at(json_at_path(b, holders[i]), "container", "image")))
            return false;
    return vertex_type_of(a) == vertex_type_of(b);
}

/* `live` is a Vertex's spec, and `twin` its entry in `content`. */
static bool has_same_buffers(const json_t *live, const json_t *twin, const json_t *content)
{
    const char *const *codec = COMPRESSION_PATH;
    return vertex_buffer_count(live) == vertex_buffer_count(twin) &&
           json_same(json_at_path(live, codec), json_at_path(content, codec));
}

/* What gives away a hand edit that was deployed, and then overwritten before any pass saw it. */
static bool runs_other_vertices(struct round *r, const struct child *child)
{
    const char *name = child->name;
    const json_t *live = follow_once(r, &numaflow_vertices, follow_vertex_labels(r, name)).objects;
    const json_t *content = wanted_content(r, child, name, &child->home).value;
    const json_t *wanted = json_at(content, "vertices");
    AUTO_JSON json_t *by_name = json_index(wanted, "name");
    JSON_EACH_MEMBER (key, vertex, live) {
        const json_t *twin = json_at(by_name, str_or(json_str_at(vertex, "spec", "name"), ""));
        if (!twin || !runs_same_code(twin, json_at(vertex, "spec")) ||
            !has_same_buffers(json_at(vertex, "spec"), twin, content))
            return true;
    }
    return json_object_size(live) > 0 && json_object_size(live) != json_array_size(wanted);
}

static bool is_refused_or_will_be(const struct round *r, const struct child *child)
{
    return numaflow_last_refused(child->object) ||
           (!k8s_is_observed(child->object) && !child_can_have(r, child, child_spec(child)));
}

/* The class says what the change does to the live spec. After a hand edit, that is not what runs
 * unless Numaflow has deployed it. */
static void weigh_hand_edit(struct round *r, struct child *child)
{
    struct change *change = &child->change;
    bool drift = change->verdict == VERDICT_DRIFT;
    if (drift && change->class == CHANGE_DIRECT)
        return;
    bool in_doubt = drift && change->due && r->kind->uses_isb &&
                    numaflow_has_refused(child->object) && !child->record->edit_deployed;
    if (numaflow_has_deployed(child->object) || (in_doubt && runs_other_vertices(r, child)))
        child->record->edit_deployed = true;

    change->undecided =
        change->due && !k8s_is_observed(child->object) &&
        round_await(r, WAIT_NUMAFLOW_VERDICT, child->record->changed_at,
                    "Waiting to see whether Numaflow accepts the last edit of %s %s", r->kind->noun,
                    child->name);
    if (numaflow_has_refused(child->object) && drift && !child->record->edit_deployed) {
        change->class = CHANGE_DIRECT;
        change->loses_windows = NULL;
    } else if (!change->undecided && is_refused_or_will_be(r, child) &&
               change->class < CHANGE_DESTRUCTIVE) {
        change->class = CHANGE_DESTRUCTIVE;
        change->cause = "Numaflow refused a hand edit, so which buffers exist is not known";
    }
}

const char *held_child_obstacle(const struct round *r, const struct child *child)
{
    if (!child->held || child->change.class <= CHANGE_DIRECT)
        return NULL;
    /* That would have the rollout's spec, which has yet to pass. */
    if (child->change.class == CHANGE_REPLACE)
        return "it takes a replacement";
    return r->status->trial.holds_edit ? "that could bring back an earlier hand edit" : NULL;
}

static bool may_heal(struct round *r, const struct child *child)
{
    const char *description = drift_describe(r, child, child->change.paths, child->change.manager);
    const char *obstacle = held_child_obstacle(r, child);
    if (obstacle) {
        drift_leave_for_trial(r, description, obstacle);
        return false;
    }
    return drift_may_heal(r, description, false);
}

/* An upgrade that began on settings that could be read is seen through. Nothing else begins. */
static void await_config(struct round *r, struct child *child, const char *unread,
                         const struct change_record *pending)
{
    struct change *change = &child->change;
    bool under_way = upgrade_is_approaching(child->upgrade) && pending->rules;
    bool needs_care =
        change->class > CHANGE_DIRECT || (change->wants_trial && change->verdict != VERDICT_DRIFT);
    if (!change->due || !needs_care || under_way)
        return;
    change->due = change->undecided = false;
    round_wait(r, WAIT_INVALID_CONFIG, "A change of class %s (%s) waits, as %s",
               change_class_name(change->class), change->cause, unread);
}

/* The move brings the new spec along, so that the pipeline stops once and not twice. */
static void await_move(struct round *r, struct child *child)
{
    struct change *change = &child->change;
    if (!change->due || change->verdict != VERDICT_UPDATE || change->class == CHANGE_DIRECT ||
        child->role != ROLE_PROMOTED || child->isb.mover || r->rollout->deleting ||
        upgrade_is_approaching(child->upgrade) || rollout_is_returning(r->rollout))
        return;
    change->due = change->undecided = false;
    round_wait(r, WAIT_ISB_UPGRADE, "A change of class %s waits for the move to the next ISB of %s",
               change_class_name(change->class), child->isb.named);
}

/* Temporary scale that was put on since it was last in sync is no edit. */
static bool was_edited_by_hand(struct round *r, const struct child *child,
                               const struct comparison *comparison)
{
    const char *last_in_sync = child->record->content_hash;
    /* With no record, only Numaflow's refusal would tell, and that may be yet to come. */
    if (!last_in_sync)
        return r->kind->uses_isb && k8s_generation(child->object) > 1 &&
               !k8s_is_observed(child->object);
    if (streq(last_in_sync, comparison->live_hash.text))
        return false;
    if (!pins_are_on(child->object))
        return true;
    struct child lifted = pins_without_any(r, child);
    return !streq(last_in_sync,
                  hash_json(wanted_part_of(r, &lifted, &comparison->wanted, lifted.object)).text);
}

static void decide(struct round *r, struct child *child, const struct comparison *comparison,
                   const struct assessed *assessed)
{
    const struct change_record *pending = &assessed->record;
    bool may_try = r->strategy == STRATEGY_PROGRESSIVE ||
                   config_strategy_problem(r->config, r->rollout->object);
    const char *trial_cause = may_try ? pending->trial_cause : NULL;
    struct change *change = &child->change;
    *change = (struct change){
        .verdict = verdict_of(stamp_is_current(child), false),
        .class = MAX(pending->class, CHANGE_DIRECT),
        .paths = str_or(pending->summary, "the spec"),
        .cause = str_or(trial_cause, str_or(pending->cause, "the spec changes")),
        .manager = pending->manager,
        .compared = true,
        .wants_trial = trial_cause != NULL,
        .loses_windows = pending->loses_windows,
        .restarts_source = pending->restarts_source,
        .only_for_reduce = pending->only_for_reduce,
        .differences = assessed->differences,
    };
    bool drift = change->verdict == VERDICT_DRIFT;
    change->due = drift ? may_heal(r, child) : !r->rollout->suspended;
    r->pending |= change->due || !drift;
    if (drift && !change->due) /* its stamp is all that tells a rebuilt status */
        child->record->hash = child->hash;
    /* Once the record is lost, only a refusal gives an edit away, and the next write hides that. */
    if (!child->record->content_hash && numaflow_has_refused(child->object))
        child->record->content_hash = UNKNOWN_CONTENT;
    change->meets_edit = drift || was_edited_by_hand(r, child, comparison);
    if (change->meets_edit) {
        weigh_hand_edit(r, child);
    } else {
        change->disturbs = pending->disturbs;
        change->destroys = pending->destroys;
    }
    if (comparison->unread)
        await_config(r, child, comparison->unread, pending);
    if (child->isb.is_being_replaced)
        await_move(r, child);
    if (change->due && change->class == CHANGE_REPLACE && child->isb.obstacle) {
        change->due = change->undecided = false;
        isb_link_await(r, child);
    }
}

static void note_in_sync(struct round *r, struct child *child, struct hash live_hash)
{
    struct child_record *record = child->record;
    /* What is held may be a hand edit, and has to be known for one when the trial is over. */
    const char *content = child->held && r->status->trial.holds_edit
                              ? UNKNOWN_CONTENT
                              : round_text(r, "%s", live_hash.text);
    child->change.verdict = verdict_of(stamp_is_current(child), true);
    child->change.compared = true;
    child->status->change = (struct change_record){0};
    record->overdue &= streq(record->content_hash, content); /* new content gets new time */
    record->edit_deployed &= child->held && !numaflow_has_deployed(child->object);
    record->hash = child->hash;
    record->content_hash = content;
}

static struct hash live_hash_of(struct round *r, const struct child *child,
                                const struct wanted *wanted)
{
    const char *question = round_text(r, "content on %s without %s", str_or(child->home.isb, ""),
                                      hash_json(child->ignore).text);
    const json_t *live = round_has_hash(r, child->object, question)
                             ? NULL
                             : wanted_part_of(r, child, wanted, child->object);
    return round_hash(r, child->object, question, live);
}

/* Whoever may edit the child must not get round the limits by that. */
static bool child_is_within_limits(struct round *r, const struct child *child)
{
    json_t *notes = round_notes(r, child->object);
    if (!json_at(notes, "excess")) {
        CLEANUP(problems_free) struct problems problems = problems_new();
        path_push_key(problems.path, "spec");
        AUTO_BUF struct buf text = {0};
        if (!limits_check_child(child_spec(child), &problems))
            problem_format(json_array_get(problems.found, 0), &text);
        json_put_at(notes, json_string(buf_text(&text)), "excess");
    }
    const char *excess = json_str_at(notes, "excess");
    if (!str_empty(excess))
        round_fail(r, "ChildTooLarge", "%s %s is too large to compare, so edit it by hand. Its %s",
                   r->kind->noun, child->name, excess);
    return str_empty(excess);
}

static void compare(struct round *r, struct child *child)
{
    /* It gets its own scale back first, or a stamp could vouch for scale that nobody compared. */
    if (!child->pins && pins_are_on(child->object) && !r->input->preview) {
        child->change.undecided = r->pending = true;
        return;
    }
    struct comparison comparison = {wanted_content(r, child, child->name, &child->home)};
    comparison.live_hash = live_hash_of(r, child, &comparison.wanted);
    comparison.rules = config_rules(r->config, r->kind);
    comparison.unread = config_problem(r->config, r->kind, r->rollout->object);

    if (wanted_is_met(r, child, &comparison.wanted, comparison.live_hash) && !child_moves(child)) {
        note_in_sync(r, child, comparison.live_hash);
        return;
    }
    comparison.hazards = hazards_of(r, child);
    struct assessed assessed = assess_pending_change(r, child, &comparison);
    if (assessed.known)
        decide(r, child, &comparison, &assessed);
}

void compare_content(struct round *r, struct child *child)
{
    if (!child->object)
        return;
    r->valid = r->valid && child_is_within_limits(r, child);
    if (!r->valid) {
        child->status->change = (struct change_record){0};
        return;
    }
    struct child unstopped = pins_without_stop(r, child);
    compare(r, &unstopped);
    child->change = unstopped.change;
}
