#include "rollout/sync/permission.h"

#include "k8s/discovery.h"

const char *manifest_title(struct round *r, const json_t *manifest)
{
    return round_text(r, "%s %s", json_str_at(manifest, "kind"), k8s_name(manifest));
}

const struct k8s_resource *manifest_resource(struct round *r, const json_t *manifest)
{
    const char *api_version = round_text(r, "%s", json_str_at(manifest, "apiVersion"));
    const struct k8s_resource *resource = k8s_discovery_find(
        r->input->cluster->discovery, api_version, json_str_at(manifest, "kind"));
    if (!resource)
        round_ask(r, (struct k8s_request){K8S_DISCOVER, &k8s_api_resources, .name = api_version},
                  NULL);
    return resource;
}

static bool is_allowed(struct round *r, const json_t *manifest, const char *config_key,
                       const char *field)
{
    const char *kind = json_str_at(manifest, "kind");
    const json_t *list = json_at(r->config->settings.kind_lists, config_key);
    AUTO_FREE char *group = manifest_group(manifest);
    if (!kind_list_has(list, group, kind)) {
        round_fail(r, "KindNotPermitted",
                   "%s: kind %s is not permitted%s; remove it, or have \"group=%s,kind=%s\" added "
                   "to %s in ConfigMap " GLOBAL_CONFIG_NAME,
                   field, kind, json_is_false(list) ? ", as the list is malformed" : "", group,
                   kind, config_key);
        return false;
    }
    const struct k8s_resource *resource = manifest_resource(r, manifest);
    if (resource && resource->cluster_scoped) {
        round_fail(r, "KindNotPermitted",
                   "%s: kind %s belongs to no namespace, so Trimtab never makes one; remove it",
                   field, kind);
    } else if (!resource && !r->halted) {
        round_fail(r, "UnknownKind",
                   "%s: the cluster has no kind %s in %s; correct it, or install its CRD", field,
                   kind, json_str_at(manifest, "apiVersion"));
        round_wake_at(r, r->now + UNWATCHED_POLL);
    }
    return resource && !resource->cluster_scoped;
}

bool manifests_are_allowed(struct round *r, const json_t *manifests, const char *config_key,
                           const char *field)
{
    const char *unread = config_global_problem(r->config);
    if (unread && json_array_size(manifests) > 0) {
        round_fail(r, "InvalidConfig", "%s: which kinds are permitted is not known, as %s", field,
                   unread);
        return false;
    }
    bool allowed = true;
    JSON_EACH (manifest, manifests)
        allowed &= is_allowed(r, manifest, config_key, field);
    return allowed;
}
