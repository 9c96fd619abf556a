#include "rollout/upgrade/steering.h"

#include "core/text.h"
#include "heal/apply.h"
#include "heal/diff.h"
#include "heal/ignore.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/check.h"
#include "rollout/api/names.h"
#include "rollout/child/drift.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/rules.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/trial/shares.h"
#include "rollout/upgrade/steps.h"

#include <string.h>

static struct assessment assess(const struct planner *p, const json_t *before, const json_t *after)
{
    struct change_rules rules = config_rules(p->config, p->kind);
    return assess_change(before, after, p->kind->hazards, &rules);
}

static bool is_direct(const struct planner *p, const json_t *difference)
{
    return change_class_parse(json_str_at(difference, "class")) == CHANGE_DIRECT &&
           !(trial_stands(p) &&
             rules_match(config_rules(p->config, p->kind).progressive, difference));
}

static bool is_scale(const struct planner *p, const json_t *difference)
{
    const json_t *key = json_array_get(json_at(difference, "path"), p->kind->uses_isb ? 2 : 0);
    return streq(json_string_value(key), "scale");
}

/* From `content` to the rollout's. */
struct parts {
    json_t *above_direct; /* hashes, by which nothing is stored of a value */
    json_t *direct;       /* differences */
};

static struct hash identity_of(const json_t *difference)
{
    AUTO_JSON json_t *identity =
        json_pack("[O, O?]", json_at(difference, "path"), json_at(difference, "after"));
    return hash_json(identity);
}

/* An object that comes or goes is one difference, and a later commit may add to it. So each of its
 * members is withheld, or not, by itself. */
static void add_leaves(json_t *leaves, const json_t *difference)
{
    const json_t *path = json_at(difference, "path");
    const char *side = json_at(difference, "after") ? "after" : "before";
    if (json_object_size(json_at(difference, side)) == 0 ||
        !json_is_string(json_array_get(path, json_array_size(path) - 1))) {
        json_object_set(leaves, identity_of(difference).text, (json_t *)difference);
        return;
    }
    JSON_EACH_MEMBER (key, value, json_at(difference, side)) {
        AUTO_JSON json_t *member =
            json_pack("{s:o, s:O}", "path", json_copy((json_t *)path), side, value);
        path_push_key(json_at(member, "path"), key);
        add_leaves(leaves, member);
    }
}

/* By their identities. */
static const json_t *leaves_of(struct planner *p, const json_t *difference)
{
    json_t *leaves = planner_keep(p, json_object());
    add_leaves(leaves, difference);
    return leaves;
}

static struct parts split_change(struct planner *p, const json_t *content)
{
    AUTO_JSON json_t *ignore = rollout_ignored_paths(p->kind, p->rollout);
    AUTO_JSON json_t *wanted =
        json_deep_copy(wanted_content(p, k8s_name(p->child), &p->home).value);
    ignore_overlay(wanted, content, ignore);
    CLEANUP(assessment_free) struct assessment assessment = assess(p, content, wanted);

    struct parts parts = {planner_keep(p, json_array()), planner_keep(p, json_array())};
    JSON_EACH (difference, assessment.differences) {
        if (json_true_at(difference, "reordered") || json_true_at(difference, "respelled"))
            continue;
        if (is_direct(p, difference))
            json_array_append(parts.direct, difference);
        else
            json_array_append_new(parts.above_direct, json_string(identity_of(difference).text));
    }
    json_sort_strings(parts.above_direct);
    return parts;
}

/* A change that an earlier Trimtab left under way keeps all that it has withheld, since taking over
 * must restart nothing. */
static bool is_inherited(const struct planner *p)
{
    return !json_at(p->known, "steering") &&
           (trial_name_in(p->kind, p->known) || upgrade_step_of(p->known) != STEP_NONE);
}

static void note_change(struct planner *p, const struct parts *parts)
{
    struct hash change = hash_json(parts->above_direct);
    if (streq(json_str_at(p->status, "steering", "change"), change.text))
        return;
    json_t *withheld = json_object();
    JSON_EACH (difference, parts->direct) {
        bool stays = is_inherited(p) ||
                     (json_array_size(parts->above_direct) > 0 && !is_scale(p, difference));
        const json_t *leaves = stays ? leaves_of(p, difference) : NULL;
        JSON_EACH_MEMBER (identity, leaf, leaves)
            json_object_set_new(withheld, identity, json_true());
    }
    json_put_at(p->status, json_pack("{s:s, s:o}", "change", change.text, "withheld", withheld),
                "steering");
}

/* A difference may be direct only along with one that is left out. */
static bool stands_alone(const struct planner *p, const json_t *content, const json_t *steered)
{
    CLEANUP(assessment_free) struct assessment assessment = assess(p, content, steered);
    CLEANUP(problems_free) struct problems problems = problems_new();
    p->kind->validate(steered, strlen(k8s_name(p->child)), &problems);
    return assessment.class == CHANGE_DIRECT && json_array_size(problems.found) == 0;
}

static void apply_unless_withheld(struct planner *p, json_t *content, const json_t *difference)
{
    const json_t *leaves = leaves_of(p, difference);
    const json_t *withheld = json_at(p->status, "steering", "withheld");
    AUTO_JSON json_t *due = json_array();
    JSON_EACH_MEMBER (identity, leaf, leaves)
        if (!json_at(withheld, identity))
            json_array_append(due, leaf);
    if (json_array_size(due) == json_object_size(leaves)) {
        diff_apply(content, difference); /* or an object that goes would stay, empty */
        return;
    }
    JSON_EACH (leaf, due)
        diff_apply(content, leaf);
}

/* `content` with the direct changes that are due, or NULL if there are none. */
static json_t *steer(struct planner *p, const json_t *content)
{
    struct parts parts = split_change(p, content);
    note_change(p, &parts);
    json_t *steered = planner_keep(p, json_deep_copy(content));
    JSON_EACH (difference, parts.direct)
        apply_unless_withheld(p, steered, difference);
    return stands_alone(p, content, steered) ? steered : NULL;
}

static bool is_due(const struct planner *p)
{
    return p->valid && !p->suspended &&
           !streq(json_str_at(p->status, "steering", "steered"), p->rollout_hash.text);
}

static void finish(struct planner *p)
{
    json_put_at(p->status, json_string(p->rollout_hash.text), "steering", "steered");
}

void steering_begin(struct planner *p, const json_t *content)
{
    struct parts parts = split_change(p, content);
    note_change(p, &parts);
    json_remove_at(p->status, "steering", "steered");
}

void steering_follow_trial(struct planner *p)
{
    if (!is_due(p))
        return;
    json_t *record = json_at(p->status, "trial");
    AUTO_JSON json_t *held = trial_content_to_hold(p);
    /* A trial that undoes a hand edit holds nothing, until there is a new spec. */
    bool is_new = !streq(json_str_at(record, "hash"), p->rollout_hash.text);
    const json_t *steered = steer(p, json_at(held, "spec"));
    if (steered && (is_new || json_at(record, "held")))
        json_put_at(record,
                    json_pack("{s:s, s:O}", "hash", hash_json(steered).text, "spec", steered),
                    "held");
    if (!is_inherited(p) || (is_new && json_at(record, "hash")))
        trial_share_again(p);
    finish(p);
}

static bool change_is_held_up(struct planner *p)
{
    enum upgrade_step step = upgrade_step(p);
    return step == STEP_BLOCKED || step == STEP_RETRYING || !p->change.due;
}

static bool may_write(struct planner *p)
{
    return change_is_held_up(p) && !p->request.ids && !lifecycle_forbids_edits(p);
}

/* Returns the paths in which `steered` differs from the child, and their writer if asked. */
static const char *paths_to(struct planner *p, const json_t *steered, const char **ret_manager)
{
    const json_t *differences = planner_keep(p, diff_json(wanted_content_of(p, p->child), steered));
    if (ret_manager)
        *ret_manager = drift_manager(p, differences, "spec");
    return planner_list(p, drift_paths(p, differences));
}

/* The stamp says that the write has been made, and keeps it from passing for a hand edit. */
static struct step *write_steered(struct planner *p, json_t *steered, const char *stamp)
{
    json_t *draft = child_draft(p);
    json_put_at(steered, json_incref(json_at(draft, "spec", "lifecycle")), "lifecycle");
    json_put_at(draft, json_incref(steered), "spec");
    k8s_set_annotation(draft, ANNOTATION_HASH, stamp);
    struct step *step = child_write_patch(p, draft, NULL);
    p->halted |= step != NULL;
    return step;
}

static void follow_commit(struct planner *p, json_t *steered, const char *stamp)
{
    if (!steered || streq(k8s_annotation(p->child, ANNOTATION_HASH), stamp)) {
        finish(p);
        json_put_at(p->status, json_string(hash_spec(json_at(p->child, "spec")).text), "steering",
                    "content");
    } else if (may_write(p)) {
        const char *paths = paths_to(p, steered, NULL);
        step_announce(write_steered(p, steered, stamp), NORMAL, "Updated",
                      "Updated %s of %s %s (class direct), while the rest waits", paths,
                      p->kind->noun, k8s_name(p->child));
    }
}

/* The change that waits would undo the edit too, but nobody knows when. */
static void heal_edit(struct planner *p, json_t *steered, const char *stamp)
{
    const char *manager;
    const char *paths = paths_to(p, steered, &manager);
    const char *drift = drift_describe(p, paths, manager);
    if (change_is_held_up(p) && drift_may_heal(p, drift, false) && may_write(p))
        drift_heals(write_steered(p, steered, stamp), drift);
}

/* For a change that has no trial, or none yet. */
void plan_steering(struct planner *p)
{
    const struct change *change = &p->change;
    if (trial_stands(p) || !change->compared)
        return;
    if (change->verdict != VERDICT_UPDATE || (change->class == CHANGE_DIRECT && change->due)) {
        json_remove_at(p->status, "steering");
        return;
    }
    bool is_edited = !streq(json_str_at(p->status, "steering", "content"),
                            hash_spec(json_at(p->child, "spec")).text);
    if (p->suspended || change->undecided || pins_are_on(p->child) || !(is_due(p) || is_edited))
        return;

    AUTO_JSON json_t *purpose = json_pack("[s, s]", "steered for", p->rollout_hash.text);
    struct hash stamp = hash_json(purpose);
    json_t *steered = steer(p, wanted_content_of(p, p->child));
    if (is_due(p))
        follow_commit(p, steered, stamp.text);
    else if (steered)
        heal_edit(p, steered, stamp.text);
}
