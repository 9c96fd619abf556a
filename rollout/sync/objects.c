#include "rollout/sync/objects.h"

#include "heal/diff.h"
#include "k8s/discovery.h"
#include "k8s/managers.h"
#include "rollout/api/manifest.h"
#include "rollout/child/drift.h"
#include "rollout/sync/survey.h"

#include <string.h>

/* Our label, stamps and reference, in the form of a patch for `live`, which may be NULL. */
static json_t *bookkeeping(struct planner *p, const struct object_set *set, const json_t *manifest,
                           const json_t *live)
{
    json_t *draft =
        planner_keep(p, json_pack("{s:o*}", "metadata", json_deep_copy(json_at(live, "metadata"))));
    AUTO_JSON json_t *before = json_deep_copy(draft);
    manifest_stamp(draft, manifest, k8s_name(set->owner));
    if (set->bond == OWNER_UNNAMED)
        json_remove_at(draft, "metadata", "ownerReferences");
    else if (!json_find(k8s_owners(live), "uid", k8s_uid(set->owner)))
        k8s_set_owner(draft, set->owner_kind, set->owner, set->bond == OWNER_CONTROLS);
    return planner_keep(p, json_merge_diff(before, draft));
}

static struct step *plan_write(struct planner *p, enum k8s_verb verb,
                               const struct k8s_resource *resource, const char *name, json_t *body)
{
    p->pending = true;
    if (!p->suspended)
        return planner_write(p, verb, resource, name, body);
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

static void create(struct planner *p, struct object_set *set, const json_t *manifest,
                   const struct member *member, bool was_there)
{
    const char *title = manifest_title(p, manifest);
    const char *drift = was_there ? planner_text(p, "%s, which was deleted", title) : NULL;
    if (drift && !drift_may_heal(p, drift, false))
        return;
    json_t *object = json_deep_copy(manifest);
    json_merge_patch(object, bookkeeping(p, set, manifest, NULL));
    struct step *step = plan_write(p, K8S_CREATE, member->resource, k8s_name(manifest), object);
    if (drift)
        count_heal(set, step, drift);
}

static const char *describe_drift(struct planner *p, const json_t *manifest, const json_t *live,
                                  const json_t *differences)
{
    const char *manager = k8s_manager_of(live, json_at(json_array_get(differences, 0), "path"));
    return planner_text(p, "%s of %s, changed by %s", planner_list(p, drift_paths(p, differences)),
                        manifest_title(p, manifest), str_or(manager, "an unknown writer"));
}

/* Nothing is deleted for the sake of an object that the server would not take either. */
static bool may_recreate(struct planner *p, const struct object_set *set, const json_t *manifest,
                         const struct member *member, const struct answer *refusal)
{
    if (!set->recreates || !refusal || !k8s_refusal_is_immutable(refusal->status, refusal->problem))
        return false;
    const struct answer *answer =
        planner_probe(p,
                      (struct k8s_request){K8S_CREATE, member->resource, .name = k8s_name(manifest),
                                           .body = manifest, .dry_run = true},
                      NULL);
    if (answer && answer->problem)
        planner_report_refusal(p, planner_text(p, "create %s anew", manifest_title(p, manifest)),
                               answer);
    return answer && !answer->problem;
}

static void correct(struct planner *p, struct object_set *set, const json_t *manifest,
                    const struct member *member, const struct difference *difference)
{
    const char *drift = NULL;
    if (difference->verdict == VERDICT_DRIFT) {
        drift = describe_drift(
            p, manifest, member->live,
            planner_keep(p, diff_json(difference->part, planner_keep(p, manifest_body(manifest)))));
        if (!drift_may_heal(p, drift, false))
            return;
    }
    json_combine_patches(difference->patch, bookkeeping(p, set, manifest, member->live));
    if (json_object_size(difference->patch) == 0)
        return;
    bool recreates = may_recreate(p, set, manifest, member, difference->refusal);
    struct step *step =
        plan_write(p, recreates ? K8S_DELETE : K8S_PATCH, member->resource, k8s_name(manifest),
                   recreates ? k8s_delete_options(member->live)
                             : k8s_patch_for(member->live, json_incref(difference->patch)));
    if (drift)
        count_heal(set, step, drift);
    else if (difference->verdict == VERDICT_UPDATE)
        step_announce(step, NORMAL, "Updated", "%s %s", recreates ? "Recreating" : "Updated",
                      manifest_title(p, manifest));
}

static bool follows(const struct object_set *set, const char *kind)
{
    return !set->only_kind || streq(set->only_kind, kind);
}

/* Returns its entry for the inventory, or NULL if it is to have none. The entry's "hash" says that
 * the object has been seen with this content. */
static json_t *keep_one(struct planner *p, struct object_set *set, const json_t *manifest)
{
    const json_t *stored = objects_stored_entry(p, set, manifest);
    bool unchanged = streq(json_str_at(stored, "hash"), hash_json(manifest).text);
    if (!unchanged && !follows(set, json_str_at(manifest, "kind")))
        return json_deep_copy(stored);

    struct member member = objects_find(p, set, manifest);
    if (member.state == MEMBER_UNKNOWN)
        return json_deep_copy(stored);
    json_t *entry = manifest_entry(manifest);
    json_object_update_missing(entry, (json_t *)stored);
    if (member.state == MEMBER_ABSENT) {
        create(p, set, manifest, &member, unchanged);
    } else if (member.state == MEMBER_LEAVING) {
        p->pending = true;
        planner_wait(p, "ObjectDeleting", 0, "Waiting for the old %s to go",
                     manifest_title(p, manifest));
    } else if (member.state == MEMBER_FOREIGN) {
        planner_fail(p, "NotOurs",
                     "%s exists, and was not made for %s %s; rename one, or delete it",
                     manifest_title(p, manifest), set->owner_kind->kind, k8s_name(set->owner));
        planner_wake_at(p, p->now + UNWATCHED_POLL);
    } else if (member.live) {
        struct difference difference = objects_compare(p, set, manifest, &member);
        if (difference.known)
            correct(p, set, manifest, &member, &difference);
        if (difference.known && difference.verdict == VERDICT_IN_SYNC) {
            json_put_at(entry, json_string(hash_json(manifest).text), "hash");
            json_put_at(entry, json_incref(difference.baseline), "baseline");
        }
    }
    return entry;
}

static void prune(struct planner *p, const struct k8s_resource *resource, const json_t *object)
{
    step_announce(plan_write(p, K8S_DELETE, resource, k8s_name(object), k8s_delete_options(object)),
                  NORMAL, "Pruned", "Deleted %s %s", resource->kind, k8s_name(object));
}

/* Returns whether the entry has to stay. */
static bool prune_entry(struct planner *p, struct object_set *set, const json_t *entry)
{
    const json_t *manifest = planner_keep(p, manifest_of_entry(entry));
    if (!k8s_is_api_version(json_str_at(manifest, "apiVersion")) || str_empty(k8s_name(manifest)))
        return false;
    if (p->failure || !follows(set, json_str_at(manifest, "kind")))
        return true;
    struct member member = objects_find(p, set, manifest);
    if (member.live)
        prune(p, member.resource, member.live);
    return member.live || (member.state == MEMBER_UNKNOWN && (member.resource || p->halted));
}

/* No inventory has what Numaplane installed, or what a creation that landed late has left. */
static void prune_unlisted(struct planner *p, struct object_set *set, const json_t *listed)
{
    JSON_EACH_MEMBER (key, objects, set->seen) {
        const char *space = strchr(key, ' ');
        const char *api_version = planner_text(p, "%.*s", (int)(space - key), key);
        const struct k8s_resource *resource =
            k8s_discovery_find(p->input->cluster->discovery, api_version, space + 1);
        JSON_EACH_MEMBER (name, object, objects) {
            AUTO_JSON json_t *manifest = k8s_object_new(resource, NULL, name);
            AUTO_JSON json_t *entry = manifest_entry(manifest);
            if (!json_at(listed, objects_entry_key(p, entry)) && follows(set, resource->kind) &&
                !k8s_deleted_at(object) &&
                json_find(k8s_owners(object), "uid", k8s_uid(set->owner)))
                prune(p, resource, object);
        }
    }
}

/* Templates can give two objects one name, and each would undo the other for ever. */
static bool names_are_distinct(struct planner *p, const struct object_set *set)
{
    AUTO_JSON json_t *keys = json_object();
    JSON_EACH (manifest, set->manifests) {
        const char *key = objects_entry_key(p, planner_keep(p, manifest_entry(manifest)));
        if (json_at(keys, key)) {
            planner_fail(p, "InvalidSpec", "%s is declared twice; rename one",
                         manifest_title(p, manifest));
            return false;
        }
        json_put_at(keys, json_true(), key);
    }
    return true;
}

void objects_keep(struct planner *p, struct object_set *set)
{
    if (!names_are_distinct(p, set))
        return;
    json_t *listed = planner_keep(p, json_object());
    JSON_EACH (manifest, set->manifests) {
        json_t *entry = keep_one(p, set, manifest);
        if (entry)
            json_put_at(listed, entry, objects_entry_key(p, entry));
    }
    JSON_EACH_MEMBER (key, entry, objects_stored_entries(p, set))
        if (!json_at(listed, key) && prune_entry(p, set, entry))
            json_put_at(listed, json_deep_copy(entry), key);
    if (!p->failure)
        prune_unlisted(p, set, listed);

    AUTO_JSON json_t *entries = json_array();
    JSON_EACH_MEMBER (key, entry, listed)
        json_array_append(entries, entry);
    json_put_at(p->status, json_array_size(entries) > 0 ? TAKE(entries) : NULL, set->inventory);
}
