#include "rollout/sync/objects.h"

#include "heal/diff.h"
#include "k8s/discovery.h"
#include "k8s/managers.h"
#include "rollout/child/drift.h"
#include "rollout/sync/permission.h"

#include <string.h>

/* Our label, stamps and reference, in the form of a new patch for `live`, which may be NULL. */
static json_t *bookkeeping(const struct object_set *set, const json_t *manifest, const json_t *live)
{
    AUTO_JSON json_t *before = json_pack("{s:O*}", "metadata", json_at(live, "metadata"));
    AUTO_JSON json_t *draft = json_deep_copy(before);
    if (!set->store)
        manifest_stamp(draft, manifest, k8s_name(set->owner));
    if (set->bond == OWNER_UNNAMED)
        json_remove_at(draft, "metadata", "ownerReferences");
    else if (!json_find(k8s_owners(live), "uid", k8s_uid(set->owner)))
        k8s_set_owner(draft, set->owner_kind, set->owner, set->bond == OWNER_CONTROLS);
    return json_merge_diff(before, draft);
}

static struct step *plan_write(struct round *r, enum k8s_verb verb,
                               const struct k8s_resource *resource, const char *name, json_t *body)
{
    r->pending = true;
    if (!r->rollout->suspended)
        return round_write(r, verb, resource, name, body);
    json_decref(body);
    return NULL;
}

/* One `kubectl delete` can take a whole set, and is one heal and no fight. */
static void count_heal(struct object_set *set, struct step *step, const char *drift)
{
    drift_heals(step, drift);
    if (step && set->has_healed)
        step->heals = false;
    set->has_healed |= step != NULL;
}

static void create(struct round *r, struct object_set *set, const json_t *manifest,
                   const struct member *member, bool was_there)
{
    const char *title = manifest_title(r, manifest);
    const char *drift = was_there ? round_text(r, "%s, which was deleted", title) : NULL;
    if (drift && !drift_may_heal(r, drift, false))
        return;
    json_t *object = json_copy((json_t *)manifest);
    json_put_at(object, json_deep_copy(json_at(manifest, "metadata")), "metadata");
    AUTO_JSON json_t *marks = bookkeeping(set, manifest, NULL);
    json_merge_patch(object, marks);
    struct step *step = plan_write(r, K8S_CREATE, member->resource, k8s_name(manifest), object);
    if (drift)
        count_heal(set, step, drift);
}

static const char *describe_drift(struct round *r, const json_t *manifest, const json_t *live,
                                  const json_t *differences)
{
    const char *manager = k8s_manager_of(live, json_at(json_array_get(differences, 0), "path"));
    return round_text(r, "%s of %s, changed by %s", round_list(r, drift_paths(r, differences)),
                      manifest_title(r, manifest), str_or(manager, "an unknown writer"));
}

/* Nothing is deleted for the sake of an object that the server would not take either. */
static bool may_recreate(struct round *r, const struct object_set *set, const json_t *manifest,
                         const struct member *member, const struct answer *refusal)
{
    if (!set->recreates || !refusal || !k8s_refusal_is_immutable(refusal->status, refusal->problem))
        return false;
    const struct answer *answer =
        round_probe(r,
                    (struct k8s_request){K8S_CREATE, member->resource, .name = k8s_name(manifest),
                                         .body = manifest, .dry_run = true},
                    NULL);
    if (answer && answer->problem)
        round_report_refusal(r, round_text(r, "create %s anew", manifest_title(r, manifest)),
                             answer);
    return answer && !answer->problem;
}

static void correct(struct round *r, struct object_set *set, const json_t *manifest,
                    const struct member *member, const struct difference *difference)
{
    const char *drift = NULL;
    if (difference->verdict == VERDICT_DRIFT) {
        drift = describe_drift(
            r, manifest, member->live,
            round_keep(r, diff_json(difference->part, round_keep(r, manifest_body(manifest)))));
        if (!drift_may_heal(r, drift, false))
            return;
    }
    AUTO_JSON json_t *marks = bookkeeping(set, manifest, member->live);
    json_combine_patches(difference->patch, marks);
    if (json_object_size(difference->patch) == 0)
        return;
    bool recreates = may_recreate(r, set, manifest, member, difference->refusal);
    struct step *step =
        plan_write(r, recreates ? K8S_DELETE : K8S_PATCH, member->resource, k8s_name(manifest),
                   recreates ? k8s_delete_options(member->live)
                             : k8s_patch_for(member->live, json_incref(difference->patch)));
    if (drift)
        count_heal(set, step, drift);
    else if (difference->verdict == VERDICT_UPDATE)
        step_announce(step, NORMAL, "Updated", "%s %s", recreates ? "Recreating" : "Updated",
                      manifest_title(r, manifest));
}

static bool follows(const struct object_set *set, const char *kind)
{
    return !set->only_kind || streq(set->only_kind, kind);
}

/* Returns its entry for the inventory, or NULL if it is to have none. The entry's "hash" says that
 * the object has been seen with this content. */
static json_t *keep_one(struct round *r, struct object_set *set, const json_t *manifest)
{
    const json_t *stored = objects_stored_entry(r, set, manifest);
    struct hash hash = hash_json(manifest);
    bool unchanged = streq(json_str_at(stored, "hash"), hash.text);
    if (!unchanged && !follows(set, json_str_at(manifest, "kind")) &&
        !json_at(set->followers, hash.text))
        return json_deep_copy(stored);

    struct member member = objects_find(r, set, manifest);
    if (member.state == MEMBER_UNKNOWN)
        return json_deep_copy(stored);
    json_t *entry = manifest_entry(manifest);
    json_object_update_missing(entry, (json_t *)stored);
    if (member.state == MEMBER_ABSENT) {
        create(r, set, manifest, &member, unchanged);
    } else if (member.state == MEMBER_LEAVING) {
        r->pending = true;
        round_wait(r, WAIT_OBJECT_DELETING, "Waiting for the old %s to go",
                   manifest_title(r, manifest));
    } else if (member.state == MEMBER_FOREIGN) {
        round_fail(r, "NotOurs", "%s exists, and was not made for %s %s; rename one, or delete it",
                   manifest_title(r, manifest), set->owner_kind->kind, k8s_name(set->owner));
        round_wake_at(r, r->now + UNWATCHED_POLL);
    } else if (member.live) {
        struct difference difference = objects_compare(r, set, manifest, &member);
        if (difference.known)
            correct(r, set, manifest, &member, &difference);
        if (difference.known && difference.verdict == VERDICT_IN_SYNC) {
            json_put_at(entry, json_string(hash.text), "hash");
            json_put_at(entry, json_incref(difference.baseline), "baseline");
        }
    }
    return entry;
}

static void prune(struct round *r, const struct k8s_resource *resource, const json_t *object)
{
    step_announce(plan_write(r, K8S_DELETE, resource, k8s_name(object), k8s_delete_options(object)),
                  NORMAL, "Pruned", "Deleted %s %s", resource->kind, k8s_name(object));
}

/* Returns whether the entry has to stay. */
static bool prune_entry(struct round *r, struct object_set *set, const json_t *entry)
{
    const json_t *manifest = round_keep(r, manifest_of_entry(entry));
    if (!k8s_is_api_version(json_str_at(manifest, "apiVersion")) || str_empty(k8s_name(manifest)))
        return false;
    if (r->failure.message || !follows(set, json_str_at(manifest, "kind")))
        return true;
    struct member member = objects_find(r, set, manifest);
    if (member.live)
        prune(r, member.resource, member.live);
    return member.live || (member.state == MEMBER_UNKNOWN && (member.resource || r->halted));
}

/* No inventory has what Numaplane installed, or what a creation that landed late has left. */
static void prune_unlisted(struct round *r, struct object_set *set, const json_t *listed)
{
    JSON_EACH_MEMBER (key, objects, set->seen) {
        const char *space = strchr(key, ' ');
        const char *api_version = round_text(r, "%.*s", (int)(space - key), key);
        const struct k8s_resource *resource =
            k8s_discovery_find(r->input->cluster->discovery, api_version, space + 1);
        JSON_EACH_MEMBER (name, object, objects) {
            AUTO_JSON json_t *manifest = k8s_object_new(resource, NULL, name);
            AUTO_JSON json_t *entry = manifest_entry(manifest);
            if (!json_at(listed, objects_entry_key(r, entry)) && follows(set, resource->kind) &&
                !k8s_deleted_at(object) &&
                json_find(k8s_owners(object), "uid", k8s_uid(set->owner)))
                prune(r, resource, object);
        }
    }
}

/* Templates can give two objects one name, and each would undo the other for ever. */
static bool names_are_distinct(struct round *r, const struct object_set *set)
{
    AUTO_JSON json_t *keys = json_object();
    JSON_EACH (manifest, set->manifests) {
        AUTO_JSON json_t *entry = manifest_entry(manifest);
        const char *key = objects_entry_key(r, entry);
        if (json_at(keys, key)) {
            round_fail(r, "InvalidSpec", "%s is declared twice; rename one",
                       manifest_title(r, manifest));
            return false;
        }
        json_put_at(keys, json_true(), key);
    }
    return true;
}

void objects_keep(struct round *r, struct object_set *set)
{
    if (!names_are_distinct(r, set))
        return;
    json_t *listed = round_keep(r, json_object());
    JSON_EACH (manifest, set->manifests) {
        json_t *entry = keep_one(r, set, manifest);
        if (entry)
            json_put_at(listed, entry, objects_entry_key(r, entry));
    }
    JSON_EACH_MEMBER (key, entry, objects_stored_entries(r, set))
        if (!json_at(listed, key) && prune_entry(r, set, entry))
            json_put_at(listed, json_deep_copy(entry), key);
    if (!r->failure.message)
        prune_unlisted(r, set, listed);

    json_t *entries = round_keep(r, json_array());
    JSON_EACH_MEMBER (key, entry, listed)
        json_array_append(entries, entry);
    *set->inventory = json_array_size(entries) > 0 ? entries : NULL;
}
