#include "rollout/plan/objects.h"

#include "core/parse.h"
#include "heal/diff.h"
#include "heal/subset.h"
#include "k8s/discovery.h"
#include "k8s/managers.h"
#include "rollout/plan/drift.h"
#include "rollout/plan/follow.h"
#include "rollout/plan/manifest.h"

#include <string.h>

/* An object that is not ours is not watched. */
#define RETRY_DELAY (30 * SECOND)

static void report_unreadable(struct planner *p, const struct object_set *set,
                              const struct k8s_resource *resource, const struct answer *refusal)
{
    if (refusal->status == HTTP_FORBIDDEN)
        planner_fail(p, "Forbidden", "Trimtab may not read %s in %s; %s", resource->plural,
                     resource->api_version, set->no_rights);
    else
        planner_fail(p, "UnknownKind",
                     "The API server does not list %s in %s (%d); install its CRD",
                     resource->plural, resource->api_version, refusal->status);
    planner_wake_at(p, p->now + RETRY_DELAY);
}

static const char *kind_key(struct planner *p, const struct k8s_resource *resource)
{
    return planner_text(p, "%s %s", resource->api_version, resource->kind);
}

/* Those that carry our label for the owner, by name; NULL if they are not known. */
static const json_t *labelled(struct planner *p, struct object_set *set,
                              const struct k8s_resource *resource)
{
    const char *key = kind_key(p, resource);
    if (!set->seen)
        set->seen = planner_keep(p, json_object());
    if (!json_object_get(set->seen, key)) {
        const char *owner = k8s_name(set->owner);
        struct sighting seen = follow_owned(p, resource, LABEL_TRACKING,
                                            planner_text(p, LABEL_TRACKING "=%s", owner), owner);
        if (seen.refusal)
            report_unreadable(p, set, resource, seen.refusal);
        json_object_set(set->seen, key, seen.objects ? (json_t *)seen.objects : json_null());
    }
    return json_at(set->seen, key);
}

static const json_t *owners_of(const json_t *object)
{
    return json_at(object, "metadata", "ownerReferences");
}

static bool is_ours(const struct object_set *set, const json_t *object)
{
    return json_find(owners_of(object), "uid", k8s_uid(set->owner)) ||
           (json_array_size(owners_of(object)) == 0 &&
            streq(k8s_label(object, LABEL_TRACKING), k8s_name(set->owner)));
}

/* What belonged to an earlier owner of the same name is about to be collected. */
static bool is_garbage(const struct object_set *set, const json_t *object)
{
    const json_t *namesake = json_find(owners_of(object), "name", k8s_name(set->owner));
    return streq(json_str_at(namesake, "kind"), set->owner_kind->kind);
}

struct member objects_find(struct planner *p, struct object_set *set, const json_t *manifest)
{
    struct member member = {manifest_resource(p, manifest)};
    const json_t *known = member.resource ? labelled(p, set, member.resource) : NULL;
    const json_t *live = json_at(known, k8s_name(manifest));
    if (!known)
        return member;
    if (!live) { /* Numaplane's riders have no label, nor have strangers */
        const struct answer *answer = follow_get(p, member.resource, k8s_name(manifest));
        if (answer && answer->problem)
            report_unreadable(p, set, member.resource, answer);
        if (!answer || answer->problem)
            return member;
        live = answer->object;
    }
    if (!live)
        member.state = MEMBER_ABSENT;
    else if (!is_ours(set, live))
        member.state = is_garbage(set, live) ? MEMBER_LEAVING : MEMBER_FOREIGN;
    else
        member.state = k8s_deleted_at(live) ? MEMBER_LEAVING : MEMBER_PRESENT;
    member.live = member.state == MEMBER_PRESENT ? live : NULL;
    return member;
}

/* How a live object differs from its manifest. */
struct difference {
    enum verdict verdict;
    json_t *patch;                /* that would end it */
    const json_t *part;           /* what the object has where the manifest has something */
    json_t *baseline;             /* set if `part` is what the server makes of the manifest */
    const struct answer *refusal; /* of that patch */
    bool known;
};

static void add_patch(json_t *patch, const json_t *more)
{
    JSON_EACH_MEMBER (key, member, more) {
        if (json_is_object(member) && json_is_object(json_at(patch, key)))
            add_patch(json_at(patch, key), member);
        else
            json_object_set_new(patch, key, json_deep_copy(member));
    }
}

static const char *entry_key(struct planner *p, const json_t *entry)
{
    const json_t *type = json_at(entry, "groupVersionKind");
    return planner_text(p, "%s/%s/%s", str_or(json_str_at(type, "group"), ""),
                        str_or(json_str_at(type, "kind"), ""),
                        str_or(json_str_at(entry, "name"), ""));
}

/* The stored inventory by entry_key(). An object is the same in every version of its kind. */
static const json_t *stored_entries(struct planner *p, struct object_set *set)
{
    if (!set->entries) {
        const json_t *entries = json_at(p->known, set->inventory);
        set->entries = planner_keep(p, json_object());
        JSON_EACH (entry, entries)
            json_object_set(set->entries, entry_key(p, entry), entry);
    }
    return set->entries;
}

static const json_t *stored_entry(struct planner *p, struct object_set *set, const json_t *manifest)
{
    return json_at(stored_entries(p, set), entry_key(p, planner_keep(p, manifest_entry(manifest))));
}

/* A difference may be no more than the server's way of writing a value, which a dry run tells. */
static bool is_normal_form(struct planner *p, const struct member *member, const json_t *body,
                           struct difference *difference)
{
    json_t *patch = planner_keep(p, k8s_patch_for(member->live, json_deep_copy(difference->patch)));
    const struct answer *answer =
        planner_probe(p,
                      (struct k8s_request){K8S_PATCH, member->resource, .name = k8s_name(body),
                                           .body = patch, .dry_run = true},
                      NULL);
    difference->known = answer != NULL;
    difference->refusal = answer && answer->problem ? answer : NULL;
    return answer && answer->object &&
           json_equal(planner_keep(p, subset_of(answer->object, body)), difference->part);
}

static struct difference compare(struct planner *p, struct object_set *set, const json_t *manifest,
                                 const struct member *member)
{
    const json_t *body = planner_keep(p, manifest_body(manifest));
    const char *applied = k8s_annotation(member->live, ANNOTATION_APPLIED);
    const json_t *shape = applied ? planner_keep(p, json_parse(span_of(applied), NULL)) : NULL;
    struct hash hash = hash_json(manifest);
    struct difference difference = {
        .patch = planner_keep(p, subset_dropped(member->live, shape, body)),
        .part = planner_keep(p, subset_of(member->live, body)),
        .known = true,
    };
    bool stamped = streq(k8s_annotation(member->live, ANNOTATION_HASH), hash.text);
    bool drops = json_object_size(difference.patch) > 0;
    bool same = streq(hash_json(difference.part).text, hash_json(body).text);
    if (!same || drops) {
        add_patch(difference.patch, planner_keep(p, json_merge_diff(difference.part, body)));
        AUTO_JSON json_t *pair = json_pack("[s, O]", hash.text, difference.part);
        json_t *baseline = planner_keep(p, json_string(hash_json(pair).text));
        same = json_equal(baseline, json_at(stored_entry(p, set, manifest), "baseline")) ||
               is_normal_form(p, member, body, &difference);
        difference.baseline = same ? baseline : NULL;
    }
    if (same && !drops)
        json_object_clear(difference.patch);
    difference.verdict = verdict_of(stamped, same && !drops);
    return difference;
}

bool objects_would_update(struct planner *p, struct object_set *set, const json_t *manifest)
{
    struct member member = objects_find(p, set, manifest);
    struct difference difference = {0};
    if (member.live)
        difference = compare(p, set, manifest, &member);
    return difference.known && difference.verdict == VERDICT_UPDATE;
}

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
    else if (!json_find(owners_of(live), "uid", k8s_uid(set->owner)))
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

static bool is_immutable(const struct answer *refusal)
{
    return refusal && refusal->status == HTTP_UNPROCESSABLE &&
           (strstr(refusal->problem, "immutable") || strstr(refusal->problem, "cannot change") ||
            strstr(refusal->problem, "may not change"));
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
    add_patch(difference->patch, bookkeeping(p, set, manifest, member->live));
    if (json_object_size(difference->patch) == 0)
        return;
    bool recreates = set->recreates && is_immutable(difference->refusal);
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
    const json_t *stored = stored_entry(p, set, manifest);
    bool unchanged = streq(json_str_at(stored, "hash"), hash_json(manifest).text);
    if (!unchanged && !follows(set, json_str_at(manifest, "kind")))
        return json_deep_copy(stored);

    struct member member = objects_find(p, set, manifest);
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
        planner_wake_at(p, p->now + RETRY_DELAY);
    } else if (member.live) {
        struct difference difference = compare(p, set, manifest, &member);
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
            if (!json_at(listed, entry_key(p, entry)) && follows(set, resource->kind) &&
                !k8s_deleted_at(object) && json_find(owners_of(object), "uid", k8s_uid(set->owner)))
                prune(p, resource, object);
        }
    }
}

void objects_keep(struct planner *p, struct object_set *set)
{
    json_t *listed = planner_keep(p, json_object());
    JSON_EACH (manifest, set->manifests) {
        json_t *entry = keep_one(p, set, manifest);
        if (entry)
            json_put_at(listed, entry, entry_key(p, entry));
    }
    JSON_EACH_MEMBER (key, entry, stored_entries(p, set))
        if (!json_at(listed, key) && prune_entry(p, set, entry))
            json_put_at(listed, json_deep_copy(entry), key);
    if (!p->failure)
        prune_unlisted(p, set, listed);

    AUTO_JSON json_t *entries = json_array();
    JSON_EACH_MEMBER (key, entry, listed)
        json_array_append(entries, entry);
    json_put_at(p->status, json_array_size(entries) > 0 ? TAKE(entries) : NULL, set->inventory);
}
