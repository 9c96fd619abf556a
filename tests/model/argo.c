#include "tests/model/argo.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/trial/analysis.h"

#define ARGO "argo"

void argo_install(struct world *world)
{
    json_t *template = k8s_object_new(&argo_analysis_templates, NAMESPACE, ANALYSIS_TEMPLATE);
    json_put_at(template, json_pack("[{s:s}]", "name", "errors"), "spec", "metrics");
    api_put(world->api, ARGO, &argo_analysis_templates, template);
}

static void conclude(struct world *world, json_t *name)
{
    static const char *const phases[] = {"Successful",   "Successful", "Successful", "Successful",
                                         "Inconclusive", "Failed",     "Error",      "Running"};
    AUTO_JSON json_t *patch =
        json_pack("{s:{s:s}}", "status", "phase", world_choose(world, phases));
    api_serve(world->api, ARGO,
              &(struct k8s_request){K8S_PATCH_STATUS, &argo_analysis_runs, NAMESPACE,
                                    json_string_value(name), .body = patch},
              NULL);
}

void argo_observe(struct world *world, const struct api_change *change)
{
    if (streq(change->plural, argo_analysis_runs.plural) && !change->before)
        world_after(world, world_between(world, 1, 30 * SECOND), conclude,
                    json_string(k8s_name(change->after)));
}
