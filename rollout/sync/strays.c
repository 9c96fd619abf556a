#include "rollout/sync/strays.h"

#include "k8s/discovery.h"
#include "rollout/api/riders.h"
#include "rollout/child/write.h"
#include "rollout/record/conditions.h"
#include "rollout/round/follow.h"
#include "rollout/sync/permission.h"

static const json_t *noted_kinds(struct round *r, const struct child *child)
{
    return json_at(child_applied(r, child->object), APPLIED_RIDERS);
}

static json_t *known_kinds(struct round *r, const json_t *inventory)
{
    json_t *kinds = round_keep(r, riders_kinds(r->rollout->object));
    JSON_EACH (entry, inventory) {
        AUTO_JSON json_t *manifest = manifest_of_entry(entry);
        riders_add_kind(kinds, manifest);
    }
    return kinds;
}

bool strays_are_possible(struct round *r, const struct child *child)
{
    return noted_kinds(r, child) != NULL;
}

/* Whoever may edit the child must gain no right by it. */
static bool is_permitted(const struct round *r, const json_t *manifest)
{
    AUTO_FREE char *group = manifest_group(manifest);
    return k8s_is_api_version(json_str_at(manifest, "apiVersion")) &&
           kind_list_has(json_at(r->config->settings.kind_lists, "permittedRiders"), group,
                         json_str_at(manifest, "kind"));
}

static bool take_in_kind(struct round *r, struct object_set *set, const json_t *type)
{
    const struct k8s_resource *resource = is_permitted(r, type) ? manifest_resource(r, type) : NULL;
    if (!resource || resource->cluster_scoped)
        return !r->halted && !config_global_problem(r->config);
    struct sighting seen = follow_once(r, resource, objects_selector(r, set));
    /* A kind that may not be read has been declared, and never made. */
    if (seen.refusal)
        return true;
    const json_t *found = seen.objects;
    json_t *inventory = round_keep(r, json_array());
    json_array_extend(inventory, (json_t *)set->stored);
    JSON_EACH_MEMBER (name, object, found) {
        AUTO_JSON json_t *manifest = k8s_object_new(resource, NULL, name);
        json_array_append_new(inventory, manifest_entry(manifest));
    }
    set->stored = inventory;
    return found != NULL;
}

bool strays_take_in(struct round *r, const struct child *child, struct object_set *set)
{
    const json_t *noted = noted_kinds(r, child);
    const json_t *known = known_kinds(r, set->stored);
    bool are_known = true;
    JSON_EACH_MEMBER (api_version, kinds, noted) {
        JSON_EACH_MEMBER (kind, nothing, kinds) {
            AUTO_JSON json_t *type =
                json_pack("{s:s, s:s}", "apiVersion", api_version, "kind", kind);
            if (!json_at(known, api_version, kind))
                are_known &= take_in_kind(r, set, type);
        }
    }
    return are_known;
}

/* A creation that had no reply may land after its rider has been pruned. Each leaves the rollout
 * pending, so none is on its way once that has been deployed for long enough. */
static bool may_be_created_late(struct round *r)
{
    struct condition deployed = condition_read(r->stored->conditions, CONDITION_DEPLOYED);
    return r->pending || !streq(deployed.status, "True") ||
           !round_overdue(r, deployed.since + WRITE_LIFETIME);
}

void strays_note_kinds(struct round *r, struct child *child, bool knows_strays)
{
    json_t *applied = child_applied(r, child->object);
    json_t *kinds = known_kinds(r, child->status->riders);
    const json_t *noted = json_at(applied, APPLIED_RIDERS);
    if (noted && !json_same(kinds, noted) && (!knows_strays || may_be_created_late(r)))
        json_object_update_recursive(kinds, (json_t *)noted);
    if (json_object_size(kinds) == 0)
        kinds = NULL;
    if (!applied || child->edited || r->halted || r->rollout->suspended || json_same(kinds, noted))
        return;
    json_put_at(applied, json_incref(kinds), APPLIED_RIDERS);
    child_write_patch(r, child, child_draft(r, child), applied);
}
