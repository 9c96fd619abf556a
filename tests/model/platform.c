#include "tests/model/platform.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "tests/model/numaflow.h"

#define KUBERNETES "kube"
#define TYPO "defaultUpgradeStrategy: progresive"

const struct k8s_resource model_accounts = {"v1", "ServiceAccount", "serviceaccounts"};
const struct k8s_resource model_autoscalers = {"autoscaling/v2", "HorizontalPodAutoscaler",
                                               "horizontalpodautoscalers"};

static void put_config(struct world *world, const char *name, const char *role, const char *text)
{
    json_t *config_map = k8s_object_new(&k8s_config_maps, SYSTEM_NAMESPACE, name);
    k8s_set_label(config_map, LABEL_CONFIG, role);
    json_put_at(config_map, json_string(text), "data", "config.yaml");
    api_put(world->api, KUBERNETES, &k8s_config_maps, config_map);
}

void platform_install(struct world *world)
{
    static const char *const versions[] = {"2.1", "2.2", "2.3", "broken"};
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "controllerDefinitions:\n");
    for (size_t i = 0; i < COUNT(versions); i++)
        buf_printf(&text,
                   "- version: '%s'\n  fullSpec: |\n"
                   "    {apiVersion: v1, kind: ServiceAccount, metadata: {name: account-%zu}}\n"
                   "    ---\n"
                   "    {apiVersion: apps/v1, kind: Deployment, spec: {image: '%s'},\n"
                   "     metadata: {name: " CONTROLLER_NAME "}}\n",
                   versions[i], i, versions[i]);
    put_config(world, "definitions", CONFIG_DEFINITIONS, text.data);
    platform_configure(world, false);
}

void platform_configure(struct world *world, bool with_typo)
{
    AUTO_FREE char *text =
        xasprintf("permittedRiders: group=,kind=ServiceAccount;group=autoscaling,kind=\n%s",
                  with_typo ? TYPO : "");
    put_config(world, GLOBAL_CONFIG_NAME, NULL, text);
}

bool platform_has_typo(const struct world *world)
{
    const json_t *config_map = api_get(world->api, &k8s_config_maps, GLOBAL_CONFIG_NAME);
    return str_ends(json_str_at(config_map, "data", "config.yaml"), TYPO);
}

void platform_discover(const char *api_version, struct buf *reply)
{
    const struct k8s_resource *kinds[] = {&model_accounts, &model_autoscalers, &k8s_deployments,
                                          &k8s_services};
    AUTO_JSON json_t *list = json_pack("{s:[]}", "resources");
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(kinds[i]->api_version, api_version))
            json_array_append_new(json_at(list, "resources"),
                                  json_pack("{s:s, s:s, s:b}", "name", kinds[i]->plural, "kind",
                                            kinds[i]->kind, "namespaced", true));
    json_write(reply, list);
}

static void finish_roll(struct world *world, json_t *generation)
{
    const json_t *deployment = api_get(world->api, &k8s_deployments, CONTROLLER_NAME);
    if (k8s_generation(deployment) != json_integer_value(generation))
        return;
    bool works = !streq(json_str_at(deployment, "spec", "image"), "broken");
    AUTO_JSON json_t *patch =
        json_pack("{s:{s:O, s:i, s:i, s:i}}", "status", "observedGeneration", generation,
                  "replicas", 1, "updatedReplicas", 1, "availableReplicas", works);
    api_serve(world->api, KUBERNETES,
              &(struct k8s_request){K8S_PATCH_STATUS, &k8s_deployments, NAMESPACE, CONTROLLER_NAME,
                                    .body = patch},
              NULL);
    numaflow_set_stopped(world, !works);
}

/* Without a Deployment, the namespace is taken to be served by a cluster-wide controller. */
void platform_observe(struct world *world, const struct api_change *change)
{
    if (!streq(change->plural, k8s_deployments.plural) ||
        k8s_generation(change->before) == k8s_generation(change->after))
        return;
    numaflow_set_stopped(world, change->before && change->after);
    if (change->after)
        world_after(world, world_between(world, 100, 10 * SECOND), finish_roll,
                    json_integer(k8s_generation(change->after)));
}
