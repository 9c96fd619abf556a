#include "rollout/sync/survey.h"

#include "core/parse.h"
#include "heal/diff.h"
#include "heal/subset.h"
#include "rollout/round/follow.h"
#include "rollout/sync/permission.h"

static void report_unreadable(struct round *r, const struct object_set *set,
                              const struct k8s_resource *resource, const struct answer *refusal)
{
    if (refusal->status == HTTP_FORBIDDEN)
        round_fail(r, "Forbidden", "Trimtab may not read %s in %s; %s", resource->plural,
                   resource->api_version, set->no_rights);
    else
        round_report_refusal(r, round_text(r, "read %s", resource->plural), refusal);
    round_wake_at(r, r->now + UNWATCHED_POLL);
}

static const char *kind_key(struct round *r, const struct k8s_resource *resource)
{
    return round_text(r, "%s %s", resource->api_version, resource->kind);
}

const char *objects_selector(struct round *r, const struct object_set *set)
{
    return round_text(r, LABEL_TRACKING "=%s", k8s_name(set->owner));
}

/* Those that carry our label for the owner, by name; NULL if they are not known. */
static const json_t *labelled(struct round *r, struct object_set *set,
                              const struct k8s_resource *resource)
{
    const char *key = kind_key(r, resource);
    if (!set->seen)
        set->seen = round_keep(r, json_object());
    if (!json_object_get(set->seen, key)) {
        struct sighting seen = follow_owned(r, resource, LABEL_TRACKING, objects_selector(r, set),
                                            k8s_name(set->owner));
        if (seen.refusal && seen.refusal->status == HTTP_NOT_FOUND) /* gone with their CRD */
            seen.objects = round_keep(r, json_object());
        else if (seen.refusal)
            report_unreadable(r, set, resource, seen.refusal);
        json_object_set(set->seen, key, seen.objects ? (json_t *)seen.objects : json_null());
    }
    return json_at(set->seen, key);
}

static bool is_ours(const struct object_set *set, const json_t *object)
{
    return json_find(k8s_owners(object), "uid", k8s_uid(set->owner)) ||
           (json_array_size(k8s_owners(object)) == 0 &&
            (set->store || streq(k8s_label(object, LABEL_TRACKING), k8s_name(set->owner))));
}

/* What belonged to an earlier owner of the same name is about to be collected. */
static bool is_garbage(const struct object_set *set, const json_t *object)
{
    const json_t *namesake = json_find(k8s_owners(object), "name", k8s_name(set->owner));
    return streq(json_str_at(namesake, "kind"), set->owner_kind->kind);
}

/* Returns false while it is not known. */
static bool find_unwatched(struct round *r, struct object_set *set,
                           const struct k8s_resource *resource, const char *name,
                           const json_t **ret)
{
    const json_t *known = resource ? labelled(r, set, resource) : NULL;
    *ret = json_at(known, name);
    if (!known || *ret)
        return known != NULL;
    /* Numaplane's riders have no label, nor have strangers. */
    const struct answer *answer = follow_get(r, resource, name);
    if (answer && answer->problem)
        report_unreadable(r, set, resource, answer);
    if (!answer || answer->problem)
        return false;
    *ret = answer->object;
    return true;
}

struct member objects_find(struct round *r, struct object_set *set, const json_t *manifest)
{
    struct member member = {set->store ? store_infos[*set->store].resource
                                       : manifest_resource(r, manifest)};
    const json_t *live = set->store ? round_get(r, *set->store, k8s_name(manifest)) : NULL;
    if (!set->store && !find_unwatched(r, set, member.resource, k8s_name(manifest), &live))
        return member;
    if (!live)
        member.state = MEMBER_ABSENT;
    else if (!is_ours(set, live))
        member.state = is_garbage(set, live) ? MEMBER_LEAVING : MEMBER_FOREIGN;
    else
        member.state = k8s_deleted_at(live) ? MEMBER_LEAVING : MEMBER_PRESENT;
    member.live = member.state == MEMBER_PRESENT ? live : NULL;
    return member;
}

const char *objects_entry_key(struct round *r, const json_t *entry)
{
    const json_t *type = json_at(entry, "groupVersionKind");
    return round_text(r, "%s/%s/%s", str_or(json_str_at(type, "group"), ""),
                      str_or(json_str_at(type, "kind"), ""),
                      str_or(json_str_at(entry, "name"), ""));
}

const json_t *objects_stored_entries(struct round *r, struct object_set *set)
{
    if (!set->entries) {
        set->entries = round_keep(r, json_object());
        JSON_EACH (entry, set->stored)
            json_object_set(set->entries, objects_entry_key(r, entry), entry);
    }
    return set->entries;
}

const json_t *objects_stored_entry(struct round *r, struct object_set *set, const json_t *manifest)
{
    AUTO_JSON json_t *entry = manifest_entry(manifest);
    return json_at(objects_stored_entries(r, set), objects_entry_key(r, entry));
}

/* Every key of such a map reaches the pods, also one that was added by hand. */
static void widen_to_data(json_t *part, const json_t *live, const json_t *body)
{
    if (!json_at(body, "data") && !json_at(body, "binaryData"))
        return;
    for (const char *const *key = JSON_PATH("data", "binaryData"); *key; key++)
        if (json_at(live, *key))
            json_put_at(part, json_incref(json_at(live, *key)), *key);
}

static const json_t *part_of(struct round *r, const struct object_set *set, const json_t *object,
                             const json_t *body)
{
    json_t *part = round_keep(r, subset_of(object, body));
    widen_to_data(part, object, body);
    if (set->widen)
        set->widen(part, object);
    return part;
}

/* A new value, or NULL. */
static json_t *shape_of(const json_t *object)
{
    const char *applied = k8s_annotation(object, ANNOTATION_APPLIED);
    return applied ? json_parse(span_of(applied), NULL) : NULL;
}

json_t *objects_recover_manifest(struct round *r, struct object_set *set, const json_t *entry)
{
    AUTO_JSON json_t *manifest = manifest_of_entry(entry);
    const json_t *live = objects_find(r, set, manifest).live;
    AUTO_JSON json_t *shape = shape_of(live);
    if (!shape)
        return NULL;
    json_object_update_new(manifest, subset_of(live, shape));
    return streq(hash_json(manifest).text, json_str_at(entry, "hash")) ? TAKE(manifest) : NULL;
}

/* A difference may be no more than the server's way of writing a value, which a dry run tells. */
static bool is_normal_form(struct round *r, const struct object_set *set,
                           const struct member *member, const json_t *body,
                           struct difference *difference)
{
    json_t *patch = round_keep(r, k8s_patch_for(member->live, json_deep_copy(difference->patch)));
    const struct answer *answer =
        round_probe(r,
                    (struct k8s_request){K8S_PATCH, member->resource, .name = k8s_name(body),
                                         .body = patch, .dry_run = true},
                    NULL);
    difference->known = answer != NULL;
    difference->refusal = answer && answer->problem ? answer : NULL;
    return answer && answer->object &&
           json_equal(part_of(r, set, answer->object, body), difference->part);
}

struct difference objects_compare(struct round *r, struct object_set *set, const json_t *manifest,
                                  const struct member *member)
{
    const json_t *body = round_keep(r, manifest_body(manifest));
    AUTO_JSON json_t *shape = shape_of(member->live);
    struct hash hash = hash_json(manifest);
    struct difference difference = {
        .patch = round_keep(r, subset_dropped(member->live, shape, body)),
        .part = part_of(r, set, member->live, body),
        .known = true,
    };
    bool stamped = set->store || streq(k8s_annotation(member->live, ANNOTATION_HASH), hash.text);
    bool drops = json_object_size(difference.patch) > 0;
    bool same = json_equal(difference.part, body) || diff_is_empty(difference.part, body);
    if (!same || drops) {
        AUTO_JSON json_t *changes = json_merge_diff(difference.part, body);
        json_combine_patches(difference.patch, changes);
        AUTO_JSON json_t *pair = json_pack("[s, O]", hash.text, difference.part);
        json_t *baseline = round_keep(r, json_string(hash_json(pair).text));
        same = json_equal(baseline, json_at(objects_stored_entry(r, set, manifest), "baseline")) ||
               is_normal_form(r, set, member, body, &difference);
        difference.baseline = same ? baseline : NULL;
    }
    if (same && !drops)
        json_object_clear(difference.patch);
    difference.verdict = verdict_of(stamped, same && !drops);
    return difference;
}

bool objects_would_update(struct round *r, struct object_set *set, const json_t *manifest)
{
    struct member member = objects_find(r, set, manifest);
    struct difference difference = {0};
    if (member.live)
        difference = objects_compare(r, set, manifest, &member);
    return difference.known && difference.verdict == VERDICT_UPDATE;
}
