#include "tests/model/backup.h"

#include "k8s/object.h"
#include "rollout/api/kind.h"
#include "rollout/numaflow/api.h"
#include "tests/model/platform.h"

static bool is_rollout(const struct k8s_resource *resource)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (resource == &rollout_kinds[i].resource)
            return true;
    return false;
}

/* The collector takes an object whose only owner is gone, so only guarded ones can keep theirs. */
static json_t *as_restored(const struct world *world, const struct k8s_resource *resource,
                           const json_t *stored, bool keeps_owners)
{
    json_t *object = json_deep_copy(stored);
    if (is_rollout(resource)) {
        api_reset_status(object);
        json_put_at(object, json_sprintf("restored-%s", k8s_uid(stored)), "metadata", "uid");
    }
    if (!keeps_owners || json_array_size(k8s_owners(object)) < 2)
        json_remove_at(object, "metadata", "ownerReferences");
    json_put_at(object, json_string(timestamp_format(world->now).text), "metadata",
                "creationTimestamp");
    return object;
}

json_t *backup_take_away(struct world *world, bool keeps_owners)
{
    const struct k8s_resource *const kinds[] = {
        &numaflow_isbs,          &ISB_ROLLOUT->resource,      &CONTROLLER_ROLLOUT->resource,
        &INSTALLATION->resource, &k8s_disruption_budgets,     &MONO_VERTEX_ROLLOUT->resource,
        &numaflow_mono_vertices, &PIPELINE_ROLLOUT->resource, &numaflow_pipelines};
    json_t *taken = json_array();
    for (size_t i = 0; i < COUNT(kinds); i++) {
        AUTO_JSON json_t *objects = json_copy((json_t *)api_all(world->api, kinds[i]));
        JSON_EACH_MEMBER (name, object, objects) {
            api_hide(world->api, kinds[i]->plural, name, true);
            api_store(world->api, BACKUP_TOOL, kinds[i]->plural,
                      as_restored(world, kinds[i], object, keeps_owners));
            json_array_append_new(taken, json_pack("[s, s]", kinds[i]->plural, name));
        }
    }
    return taken;
}

void backup_bring_back(struct world *world, const char *plural, const char *name)
{
    json_t *object =
        json_deep_copy(api_get(world->api, &(struct k8s_resource){.plural = plural}, name));
    api_hide(world->api, plural, name, false);
    if (!object)
        return;
    k8s_set_label(object, "velero.io/restore-name", k8s_version(object));
    api_store(world->api, BACKUP_TOOL, plural, object);
}

void backup_lose_status(struct world *world, const struct k8s_resource *resource, const char *name)
{
    json_t *object = json_deep_copy(api_get(world->api, resource, name));
    api_reset_status(object);
    if (object)
        api_store(world->api, BACKUP_TOOL, resource->plural, object);
}
