#include "rollout/sync/services.h"

#include "rollout/numaflow/http.h"
#include "rollout/numaflow/scale.h"
#include "rollout/numaflow/vertex.h"
#include "rollout/observe/address.h"
#include "rollout/round/follow.h"
#include "rollout/sync/objects.h"

#define COMPONENT "app.kubernetes.io/component"

/* A child that gets the label for a trial does not have it on its pods at once. */
static bool pods_are_labelled(struct round *r, const struct child *child, const json_t *workload)
{
    if (!address_is_labelled(r, workload))
        return false;
    if (!child->held || child->record->ready == child->record->generation)
        return true;
    bool pods_may_come =
        !child_is_paused(child) && !child->record->overdue && child->health.state != HEALTH_FAILED;
    const json_t *vertex =
        json_at(follow_vertices(r, child->name, pods_may_come ? SECOND : 0).objects,
                round_text(r, "%s-%s", child->name, json_str_at(workload, "name")));
    return address_is_labelled(r, json_at(vertex, "spec")) && vertex_has_only_new_pods(vertex);
}

static json_t *selector_for(struct round *r, const struct child *child, const char *name,
                            const json_t *workload)
{
    if (!r->kind->uses_isb)
        return json_pack("{s:s, s:s}", COMPONENT, "mono-vertex", NUMAFLOW_MONO_VERTEX_NAME,
                         child->name);
    if (pods_are_labelled(r, child, workload))
        return json_pack("{s:s, s:s}", COMPONENT, "vertex", LABEL_SERVICE,
                         k8s_label(workload, LABEL_SERVICE));
    return json_pack("{s:s, s:s, s:s}", COMPONENT, "vertex", NUMAFLOW_PIPELINE_NAME, child->name,
                     NUMAFLOW_VERTEX_NAME, name);
}

/* `manifests` is by name, and one that it has stays. */
static void add_manifests(struct round *r, const struct child *child, json_t *manifests)
{
    AUTO_JSON json_t *workloads = scale_workloads(child_spec(child));
    JSON_EACH_MEMBER (name, workload, workloads) {
        const char *service = http_has_service(workload) ? address_service(r, name) : NULL;
        if (!service || !k8s_is_dns_label(service) || json_at(manifests, service))
            continue;
        json_put_at(manifests,
                    json_pack("{s:s, s:s, s:{s:s}, s:{s:o, s:o}}", "apiVersion",
                              k8s_services.api_version, "kind", k8s_services.kind, "metadata",
                              "name", service, "spec", "selector",
                              selector_for(r, child, name, workload), "ports",
                              http_service_ports(workload)),
                    service);
    }
}

static void widen_to_selector(json_t *part, const json_t *live)
{
    json_put_at(part, json_incref(json_at(live, "spec", "selector")), "spec", "selector");
}

/* Leaves it with our label and no owner, which makes it ours. Without its own two labels Numaflow
 * no longer finds one that it has made, and is content that the name is taken. */
static void take_over(struct round *r, const json_t *service)
{
    json_t *patch =
        json_pack("{s:{s:{s:n, s:n, s:s}, s:n}}", "metadata", "labels", NUMAFLOW_PIPELINE_NAME,
                  NUMAFLOW_VERTEX_NAME, LABEL_TRACKING, r->rollout->name, "ownerReferences");
    step_announce(
        round_write(r, K8S_PATCH, &k8s_services, k8s_name(service), k8s_patch_for(service, patch)),
        NORMAL, "Adopted", "Took over Service %s, with its address", k8s_name(service));
}

/* An adopted Pipeline has the rollout's name, and so Numaflow's Service has ours. One may also be
 * left from an earlier rollout of this name. Users may have made it for themselves, too, which is
 * no fault of the rollout's. Returns whether it is to be kept as ours just now. */
static bool claim(struct round *r, const struct child *promoted, const char *name, bool is_foreign)
{
    const struct answer *answer = follow_get(r, &k8s_services, name);
    const json_t *service = answer ? answer->object : NULL;
    bool is_childs = k8s_controller(service) &&
                     streq(k8s_label(service, NUMAFLOW_PIPELINE_NAME), promoted->name);
    if (!service || k8s_deleted_at(service))
        return !is_foreign;
    if ((is_childs || !is_foreign) && !r->rollout->suspended)
        take_over(r, service);
    else if (is_foreign && !is_childs && !streq(name, promoted->name))
        r->remarks.calm =
            round_text(r, "Service %s is somebody else's, so Trimtab leaves it as it is", name);
    return !is_foreign;
}

void services_keep(struct round *r, struct family *family)
{
    json_t *wanted = round_keep(r, json_object());
    add_manifests(r, &family->promoted, wanted);
    add_manifests(r, &family->trial, wanted);
    if (!family->promoted.object || (json_object_size(wanted) == 0 && !r->stored->objects))
        return;

    json_t *manifests = round_keep(r, json_array());
    struct object_set set = {
        .manifests = manifests,
        .owner = r->rollout->object,
        .owner_kind = &r->kind->resource,
        .bond = OWNER_CONTROLS,
        .stored = r->stored->objects,
        .inventory = &r->status->objects,
        .no_rights = "apply the roles of this version",
        .widen = widen_to_selector,
    };
    JSON_EACH_MEMBER (name, manifest, wanted) {
        struct member member = objects_find(r, &set, manifest);
        bool is_foreign = member.state == MEMBER_FOREIGN;
        if ((!is_foreign && member.state != MEMBER_LEAVING) ||
            claim(r, &family->promoted, name, is_foreign))
            json_array_append(manifests, manifest);
    }
    if (!r->halted)
        objects_keep(r, &set);
}
