#include "rollout/sync/riders.h"

#include "rollout/api/riders.h"
#include "rollout/sync/objects.h"
#include "rollout/sync/permission.h"
#include "rollout/sync/strays.h"
#include "rollout/upgrade/route.h"

#define AUTOSCALER "HorizontalPodAutoscaler"

enum {
    HELD_LIMIT = 100000, /* bytes */
    HELD_MISSES = 8,     /* riders that do not fit, after which no more are tried */
};

static bool is_autoscaler(const json_t *manifest)
{
    return streq(json_str_at(manifest, "kind"), AUTOSCALER);
}

/* A vertex's riders come and go with the vertex, whatever the rollout has yet to apply. */
static json_t *wanted_riders(struct round *r, const struct child *child, bool only_progressive,
                             bool with_autoscalers)
{
    json_t *manifests = round_keep(r, riders_render(r->kind, r->rollout->object, child->name,
                                                    child_spec(child), only_progressive));
    for (size_t i = json_array_size(manifests); i-- > 0 && !with_autoscalers;)
        if (is_autoscaler(json_array_get(manifests, i)))
            json_array_remove(manifests, i);
    return manifests;
}

static struct object_set set_of(const struct round *r, const struct child *child,
                                const json_t *manifests)
{
    return (struct object_set){
        .manifests = manifests,
        .owner = child->object,
        .owner_kind = r->kind->child,
        .stored = child->stored->riders,
        .inventory = &child->status->riders,
        .no_rights = "let its service account get, list, watch, create, patch and delete them",
    };
}

static bool has_riders(const struct round *r)
{
    return json_array_size(json_at(r->rollout->object, "spec", "riders")) > 0;
}

void riders_check_kinds(struct round *r, struct child *child)
{
    (void)child;
    if (!r->valid || !has_riders(r))
        return;
    AUTO_JSON json_t *definitions = json_array();
    JSON_EACH (rider, json_at(r->rollout->object, "spec", "riders"))
        json_array_append(definitions, json_at(rider, "definition"));
    r->valid = manifests_are_allowed(r, definitions, "permittedRiders", "spec.riders");
}

/* They were checked for the rollout's vertices, and the child may have others. */
static bool riders_fit(struct round *r, const struct child *child)
{
    AUTO_FREE char *excess =
        riders_excess(r->kind, r->rollout->object, child->name, child_spec(child));
    if (excess)
        round_fail(r, "InvalidSpec",
                   "spec.riders: for the vertices that %s %s has now, they make %s; change the "
                   "vertices first, and the riders after that",
                   r->kind->noun, child->name, excess);
    return !excess;
}

void riders_compare(struct round *r, struct child *child)
{
    struct change *change = &child->change;
    if (!has_riders(r) || !change->compared || child->held || change->class > CHANGE_DIRECT ||
        r->strategy != STRATEGY_PROGRESSIVE || route_trial_obstacle(r, child) ||
        !riders_fit(r, child))
        return;
    struct object_set set = set_of(r, child, wanted_riders(r, child, true, false));
    JSON_EACH (manifest, set.manifests) {
        if (!objects_would_update(r, &set, manifest))
            continue;
        *change = (struct change){
            VERDICT_UPDATE,   CHANGE_DIRECT,
            "a rider",        round_text(r, "rider %s changes", manifest_title(r, manifest)),
            .compared = true, .wants_trial = true,
            .by_rider = true, .due = !r->rollout->suspended};
        r->pending = true;
    }
}

/* As they are before the trial, whether they still run or Numaplane has put them away. NULL while
 * that is not known. */
static json_t *find_autoscalers(struct round *r, const struct child *child, struct object_set *set)
{
    json_t *manifests = round_keep(r, json_array());
    JSON_EACH (entry, child->stored->riders) {
        AUTO_JSON json_t *named = manifest_of_entry(entry);
        if (!is_autoscaler(named))
            continue;
        struct member member = objects_find(r, set, named);
        if (member.state == MEMBER_UNKNOWN)
            return NULL;
        json_t *manifest = member.live ? manifest_new(member.live, k8s_name(named)) : NULL;
        json_object_update_missing(manifest, named);
        json_array_append_new(manifests, manifest);
    }
    JSON_EACH_MEMBER (name, share, r->stored->progressive.promoted.shares) {
        const json_t *saved = share_read(share).autoscaler;
        if (json_array_size(manifests) == 0 && is_autoscaler(saved) && k8s_name(saved))
            json_array_append_new(manifests, manifest_new(saved, k8s_name(saved)));
    }
    return manifests;
}

/* Where Numaplane has it, for a MonoVertex. */
static void report_autoscaler(struct round *r, const struct child *child, const json_t *manifest)
{
    struct promoted_report *report = &r->status->progressive.promoted;
    struct share share = share_read(json_at(report->shares, child->name));
    if (!share.source || !manifest)
        return;
    share.autoscaler = manifest;
    json_t *shares = round_keep(r, json_copy((json_t *)report->shares));
    json_put_at(shares, share_write(&share), child->name);
    report->shares = shares;
}

static const char *title_of(struct round *r, const json_t *manifest)
{
    return round_text(r, "%s %s", str_or(json_str_at(manifest, "kind"), ""),
                      str_or(k8s_name(manifest), ""));
}

/* Of those with one title, the first. */
static json_t *by_title(struct round *r, const json_t *manifests)
{
    json_t *index = round_keep(r, json_object());
    JSON_EACH (manifest, manifests) {
        const char *title = title_of(r, manifest);
        if (!json_at(index, title))
            json_put_at(index, json_incref(manifest), title);
    }
    return index;
}

/* Each of `held` takes the very place of the manifest with its title. The order decides which fit
 * in status, so another order would hold others in the next round, and so on for ever. */
static void substitute(struct round *r, json_t *manifests, const json_t *held)
{
    json_t *unplaced = by_title(r, held);
    JSON_EACH (manifest, manifests) {
        const char *title = title_of(r, manifest);
        json_array_set(manifests, manifest_index, json_at(unplaced, title));
        json_remove_at(unplaced, title);
    }
    JSON_EACH_MEMBER (title, old, unplaced)
        json_array_append(manifests, old);
}

static json_t *hashes_of(struct round *r, const json_t *manifests)
{
    json_t *hashes = round_keep(r, json_object());
    JSON_EACH (manifest, manifests)
        json_put_at(hashes, json_true(), hash_json(manifest).text);
    return hashes;
}

/* What has changed along with the code on trial may suit only that. A later change of a rider that
 * is not `progressive` is direct, and reaches the child that runs. */
static const json_t *find_followers(struct round *r, const struct child *child,
                                    const json_t *manifests)
{
    struct trial_record *trial = &r->status->trial;
    json_t *changed = hashes_of(r, manifests);
    JSON_EACH (entry, child->stored->riders)
        json_object_del(changed, str_or(json_str_at(entry, "hash"), ""));
    if (!trial->tried_riders)
        trial->tried_riders = changed;
    if (trial->tried_riders == changed || !streq(trial->hash, r->rollout->hash))
        return NULL;
    json_t *withheld = hashes_of(r, wanted_riders(r, child, true, false));
    json_object_update(withheld, (json_t *)trial->tried_riders);
    JSON_EACH_MEMBER (hash, value, withheld)
        json_object_del(changed, hash);
    return changed;
}

/* Whoever may write status must gain no right by it. */
static json_t *read_held_riders(struct round *r)
{
    json_t *held = round_keep(r, json_array());
    JSON_EACH (manifest, r->status->trial.held_riders) {
        CLEANUP(problems_free) struct problems problems = problems_new();
        manifest_validate(manifest, &problems);
        if (json_array_size(problems.found) == 0)
            json_array_append_new(held, manifest_new(manifest, k8s_name(manifest)));
    }
    return manifests_are_allowed(r, held, "permittedRiders", "status.trial.heldRiders") ? held
                                                                                        : NULL;
}

/* The rollout no longer says what a rider is that has changed or gone with the trial. So that is
 * taken down from the rider itself, and stands in `manifests` for as long as the trial lasts. */
static void hold_old_riders(struct round *r, struct object_set *set, json_t *manifests,
                            const json_t *earlier)
{
    json_t *held = round_keep(r, json_array());
    const json_t *declared = by_title(r, manifests);
    const json_t *held_before = by_title(r, earlier);
    size_t bytes = 0;
    int misses = 0;
    JSON_EACH (entry, set->stored) {
        AUTO_JSON json_t *named = manifest_of_entry(entry);
        const char *title = title_of(r, named);
        struct hash hash = hash_json(json_at(declared, title));
        if (is_autoscaler(named) || streq(hash.text, json_str_at(entry, "hash")) ||
            json_at(set->followers, hash.text))
            continue;
        AUTO_JSON json_t *old = json_incref(json_at(held_before, title));
        if (!old && misses < HELD_MISSES)
            old = objects_recover_manifest(r, set, entry);
        size_t more = old ? json_dumpb(old, NULL, 0, JSON_COMPACT) + 1 : 0;
        if (old && bytes + more < HELD_LIMIT) {
            json_array_append(held, old);
            bytes += more;
        } else if (old) {
            misses++;
        }
    }
    substitute(r, manifests, held);
    r->status->trial.held_riders = json_array_size(held) > 0 ? held : NULL;
}

/* An autoscaler is scale, so it follows the rollout whenever it would fight no pins. */
static void keep_during_trial(struct round *r, const struct child *child)
{
    struct trial_record *trial = &r->status->trial;
    json_t *manifests = wanted_riders(r, child, false, !child->pins);
    struct object_set set = set_of(r, child, manifests);
    set.only_kind = AUTOSCALER;
    if (!trial->autoscalers)
        trial->autoscalers = find_autoscalers(r, child, &set);
    const json_t *earlier = read_held_riders(r);
    if (!trial->autoscalers || !earlier)
        return;
    set.followers = find_followers(r, child, manifests);
    hold_old_riders(r, &set, manifests, earlier);
    report_autoscaler(r, child, json_array_get(trial->autoscalers, 0));
    objects_keep(r, &set);
}

void riders_keep(struct round *r, struct child *child)
{
    bool has_trial = child->role == ROLE_PROMOTED && status_trial(r->status);
    if (!child->object || !r->valid)
        return;
    if (!has_riders(r) && !child->stored->riders && (has_trial || !strays_are_possible(r, child))) {
        if (has_trial && !r->status->trial.tried_riders)
            r->status->trial.tried_riders = round_keep(r, json_object());
        return;
    }
    if (!riders_fit(r, child))
        return;
    if (has_trial) {
        keep_during_trial(r, child);
        strays_note_kinds(r, child, false);
        return;
    }
    struct object_set set =
        set_of(r, child, wanted_riders(r, child, false, child->role == ROLE_PROMOTED));
    /* What is about to be tried must not reach the child that is there. */
    if (child->change.undecided || config_strategy_problem(r->config, r->rollout->object) ||
        route_of(r, child).way == ROUTE_TRIAL)
        set.only_kind = "";
    bool knows_strays = strays_take_in(r, child, &set);
    objects_keep(r, &set);
    strays_note_kinds(r, child, knows_strays);
}
