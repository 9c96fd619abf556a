#include "rollout/upgrade/steering.h"

#include "core/extent.h"
#include "heal/apply.h"
#include "heal/diff.h"
#include "heal/ignore.h"
#include "heal/path.h"
#include "rollout/child/drift.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/change/rules.h"
#include "rollout/numaflow/scale.h"
#include "rollout/upgrade/assess.h"

#include <string.h>

enum {
    /* Each leaf of a difference has its whole path hashed. This bounds its values times its bytes.
     */
    LEAF_WORK = 4 << 20
};

static struct assessment assess(struct round *r, const struct child *child, const json_t *before,
                                const json_t *after)
{
    struct change_rules rules = config_rules(r->config, r->kind);
    return assess_change(before, after, hazards_of(r, child), &rules);
}

static bool is_direct(const struct round *r, const json_t *difference)
{
    return change_class_of(difference) == CHANGE_DIRECT &&
           !(status_trial(r->status) &&
             rules_match(config_rules(r->config, r->kind).progressive, difference));
}

static bool is_scale(const struct round *r, const json_t *difference)
{
    const json_t *key = json_array_get(json_at(difference, "path"), r->kind->uses_isb ? 2 : 0);
    return streq(json_string_value(key), "scale");
}

/* The change that waits may be the one that ends the ordering, and so makes bounds possible. */
static bool is_refused_scale(const struct round *r, const json_t *content, const json_t *vertices,
                             const json_t *difference)
{
    const json_t *step = json_array_get(json_at(difference, "path"), 1);
    const char *vertex = json_string_value(json_array_get(step, 0));
    return r->kind->uses_isb && is_scale(r, difference) && vertex &&
           scale_is_fixed(content, json_at(vertices, vertex));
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

/* A new object of them, by their identities. What is too large to take apart is one leaf. */
static json_t *leaves_of(const json_t *difference)
{
    struct extent extent = extent_of(difference);
    json_t *leaves = json_object();
    if (extent.values * extent.bytes > LEAF_WORK)
        json_object_set(leaves, identity_of(difference).text, (json_t *)difference);
    else
        add_leaves(leaves, difference);
    return leaves;
}

static struct parts split_change(struct round *r, const struct child *child, const json_t *content)
{
    struct child running = *child;
    running.restart = NULL; /* which is never direct, whatever the rules say of its annotation */
    AUTO_JSON json_t *wanted =
        json_copy((json_t *)wanted_content(r, &running, child->name, &child->home).value);
    ignore_overlay(wanted, content, r->ignored);
    CLEANUP(assessment_free) struct assessment assessment = assess(r, child, content, wanted);

    struct parts parts = {round_keep(r, json_array()), round_keep(r, json_array())};
    JSON_EACH (difference, assessment.differences) {
        if (json_true_at(difference, "reordered") || json_true_at(difference, "respelled"))
            continue;
        if (is_direct(r, difference))
            json_array_append(parts.direct, difference);
        else
            json_array_append_new(parts.above_direct, json_string(identity_of(difference).text));
    }
    json_sort_strings(parts.above_direct);
    return parts;
}

const char *steering_identity(struct round *r, const struct child *child)
{
    return round_hash_text(
        r, split_change(r, child, wanted_content_of(r, child, child->object)).above_direct);
}

bool steering_is_inherited(const struct round *r)
{
    bool awaits_drain = upgrade_is_approaching(&r->stored->upgrade) &&
                        streq(r->stored->spec_hash, r->rollout->hash) &&
                        !streq(r->stored->promoted.record.hash, r->rollout->hash); /* a heal */
    return !r->stored->steering.source && (status_trial(r->stored) || awaits_drain);
}

static void note_change(struct round *r, const struct parts *parts)
{
    const char *change = round_hash_text(r, parts->above_direct);
    if (streq(r->status->steering.change, change))
        return;
    json_t *withheld = round_keep(r, json_object());
    JSON_EACH (difference, parts->direct) {
        bool stays = steering_is_inherited(r) ||
                     (json_array_size(parts->above_direct) > 0 && !is_scale(r, difference));
        AUTO_JSON json_t *leaves = stays ? leaves_of(difference) : NULL;
        JSON_EACH_MEMBER (identity, leaf, leaves)
            json_object_set_new(withheld, identity, json_true());
    }
    r->status->steering = (struct steering_record){.change = change, .withheld = withheld};
}

/* A difference may be direct only along with one that is left out. What a trial holds may be a hand
 * edit that is invalid as it is, and the next scale is still taken from that. */
static bool stands_alone(struct round *r, const struct child *child, const json_t *content,
                         const json_t *steered)
{
    bool is_only_held = content == r->status->trial.held.spec && !child_can_have(r, child, content);
    CLEANUP(assessment_free) struct assessment assessment = assess(r, child, content, steered);
    return assessment.class == CHANGE_DIRECT && (is_only_held || child_can_have(r, child, steered));
}

/* Appends to `due` what is not withheld of a difference. */
static void add_due(const struct round *r, json_t *due, json_t *difference)
{
    AUTO_JSON json_t *leaves = leaves_of(difference);
    AUTO_JSON json_t *free_leaves = json_array();
    JSON_EACH_MEMBER (identity, leaf, leaves)
        if (!json_at(r->status->steering.withheld, identity))
            json_array_append(free_leaves, leaf);
    if (json_array_size(free_leaves) == json_object_size(leaves))
        json_array_append(due, difference); /* or an object that goes would stay, empty */
    else
        json_array_extend(due, free_leaves);
}

json_t *steering_apply(struct round *r, const struct child *child, const json_t *content)
{
    struct parts parts = split_change(r, child, content);
    note_change(r, &parts);
    json_t *steered = round_keep(r, json_deep_copy(content));
    AUTO_JSON json_t *due = json_array();
    AUTO_JSON json_t *vertices = json_index(json_at(content, "vertices"), "name");
    JSON_EACH (difference, parts.direct)
        if (!is_refused_scale(r, content, vertices, difference))
            add_due(r, due, difference);
    diff_apply(steered, due);
    /* No comparison has it, but with no autoscaler it is the scale. */
    const char *count = r->kind->autoscaled;
    if (count && scale_is_manual(steered) && json_at(r->rollout->spec, count))
        json_put_at(steered, json_incref(json_at(r->rollout->spec, count)), count);
    return !json_equal(content, steered) && stands_alone(r, child, content, steered) ? steered
                                                                                     : NULL;
}

bool steering_is_due(const struct round *r)
{
    return r->valid && !r->rollout->suspended &&
           !streq(r->status->steering.steered, r->rollout->hash);
}

bool steering_is_stale(const struct round *r, const struct child *child)
{
    return child->held && child->change.verdict == VERDICT_UPDATE &&
           rollout_spec_is_new(r->rollout);
}

void steering_finish(struct round *r)
{
    r->status->steering.steered = r->rollout->hash;
}

void steering_begin(struct round *r, const struct child *child, const json_t *content)
{
    struct parts parts = split_change(r, child, content);
    note_change(r, &parts);
    r->status->steering.steered = NULL;
}

static bool change_is_held_up(const struct child *child)
{
    enum upgrade_step step = child->upgrade->step;
    return step == UPGRADE_BLOCKED || step == UPGRADE_RETRYING || !child->change.due;
}

static bool may_write(struct round *r, struct child *child)
{
    return change_is_held_up(child) && !child->request.ids && !lifecycle_forbids_edits(r, child);
}

static const json_t *differences_to(struct round *r, const struct child *child,
                                    const json_t *steered)
{
    return round_keep(r, diff_json(wanted_content_of(r, child, child->object), steered));
}

/* The stamp says that the write has been made, and keeps it from passing for a hand edit. */
static struct step *write_steered(struct round *r, struct child *child, json_t *steered,
                                  const char *stamp)
{
    json_t *draft = child_draft(r, child);
    json_put_at(steered, json_incref(json_at(draft, "spec", "lifecycle")), "lifecycle");
    json_put_at(draft, json_incref(steered), "spec");
    pins_apply(r, child, draft); /* or a source that is about to be stopped could start */
    k8s_set_annotation(draft, ANNOTATION_HASH, stamp);
    struct step *step = child_write_patch(r, child, draft, NULL);
    if (step)
        round_wait(r, WAIT_UPDATING, "Updating %s %s", r->kind->noun, child->name);
    r->halted |= step != NULL;
    return step;
}

static void note_content(struct round *r, const struct child *child)
{
    r->status->steering.content = round_text(r, "%s", hash_spec(child_spec(child)).text);
}

static void write_commit(struct round *r, struct child *child, json_t *steered, const char *stamp)
{
    const char *paths = round_list(r, drift_paths(r, differences_to(r, child, steered)));
    step_announce(write_steered(r, child, steered, stamp), NORMAL, "Updated",
                  "Updated %s of %s %s (class direct), while the rest waits", paths, r->kind->noun,
                  child->name);
}

/* Of a write that was made to the child at `generation`. */
static const char *stamp_of(struct round *r, const char *purpose, int64_t generation)
{
    AUTO_JSON json_t *all =
        json_pack("[s, s, I]", purpose, r->rollout->hash, (json_int_t)generation);
    return round_hash_text(r, all);
}

/* What still differs after that write is the server's doing, unless the child was edited since. */
static void follow_commit(struct round *r, struct child *child, json_t *steered)
{
    int64_t generation = k8s_generation(child->object);
    const char *stamp = stamp_of(r, "steered for", generation);
    if (!steered || str_in(k8s_annotation(child->object, ANNOTATION_HASH), stamp,
                           stamp_of(r, "steered for", generation - 1))) {
        steering_finish(r);
        note_content(r, child);
    } else if (may_write(r, child)) {
        write_commit(r, child, steered, stamp);
    }
}

/* The change that waits would undo the edit too, but nobody knows when. A heal that has moved no
 * generation was of something that the server puts back, such as a webhook's addition. */
static void heal_edit(struct round *r, struct child *child, json_t *steered)
{
    const char *stamp = stamp_of(r, "healed for", k8s_generation(child->object));
    if (streq(k8s_annotation(child->object, ANNOTATION_HASH), stamp)) {
        note_content(r, child);
        return;
    }
    const char *drift =
        drift_describe_differences(r, child, differences_to(r, child, steered), "spec");
    if (change_is_held_up(child) && drift_may_heal(r, drift, false) && may_write(r, child))
        drift_heals(write_steered(r, child, steered, stamp), drift);
}

/* A new scale is part of what it is held to, and would otherwise wait with the heal of a hand edit.
 */
static void scale_held(struct round *r, struct child *child)
{
    const struct change *change = &child->change;
    if (change->verdict != VERDICT_UPDATE || change->class == CHANGE_DIRECT || change->undecided ||
        r->rollout->suspended || pins_are_on(child->object))
        return;
    AUTO_JSON json_t *purpose = json_pack("[s, s]", "scaled for", child->hash);
    struct hash stamp = hash_json(purpose);
    const json_t *content = wanted_content_of(r, child, child->object);
    const json_t *direct = split_change(r, child, content).direct;
    AUTO_JSON json_t *due = json_array();
    JSON_EACH (difference, direct)
        if (is_scale(r, difference))
            json_array_append(due, difference);
    json_t *steered = round_keep(r, json_deep_copy(content));
    diff_apply(steered, due);
    if (!streq(k8s_annotation(child->object, ANNOTATION_HASH), stamp.text) &&
        stands_alone(r, child, content, steered) && may_write(r, child))
        write_commit(r, child, steered, stamp.text);
}

void steering_follow(struct round *r, struct child *child)
{
    const struct change *change = &child->change;
    if (child->held && change->compared && !steering_is_stale(r, child))
        scale_held(r, child);
    if (status_trial(r->status) || !change->compared)
        return;
    bool steers =
        change->verdict == VERDICT_UPDATE && (change->class > CHANGE_DIRECT || !change->due);
    if (!steers)
        r->status->steering = (struct steering_record){0};
    /* An upgrade that begins with no such record would later pass for inherited. */
    if (change->class > CHANGE_DIRECT && !r->status->steering.withheld && !steering_is_inherited(r))
        r->status->steering.withheld = round_keep(r, json_object());
    if (!steers)
        return;
    bool is_edited = !streq(r->status->steering.content, hash_spec(child_spec(child)).text);
    if (r->rollout->suspended || change->undecided || pins_are_on(child->object) ||
        !(steering_is_due(r) || is_edited))
        return;

    json_t *steered = steering_apply(r, child, wanted_content_of(r, child, child->object));
    if (steering_is_due(r))
        follow_commit(r, child, steered);
    else if (steered)
        heal_edit(r, child, steered);
}
