#include "k8s/resource.h"

#include "core/text.h"

#include <string.h>

const struct k8s_resource k8s_api_resources = {"v1", "APIResourceList", "apiresources", true};
const struct k8s_resource k8s_config_maps = {"v1", "ConfigMap", "configmaps"};
const struct k8s_resource k8s_deployments = {"apps/v1", "Deployment", "deployments"};
const struct k8s_resource k8s_disruption_budgets = {"policy/v1", "PodDisruptionBudget",
                                                    "poddisruptionbudgets"};
const struct k8s_resource k8s_events = {"v1", "Event", "events"};
const struct k8s_resource k8s_controller_revisions = {"apps/v1", "ControllerRevision",
                                                      "controllerrevisions"};
const struct k8s_resource k8s_jobs = {"batch/v1", "Job", "jobs"};
const struct k8s_resource k8s_leases = {"coordination.k8s.io/v1", "Lease", "leases"};
const struct k8s_resource k8s_namespaces = {"v1", "Namespace", "namespaces", true};
const struct k8s_resource k8s_services = {"v1", "Service", "services"};
const struct k8s_resource k8s_stateful_sets = {"apps/v1", "StatefulSet", "statefulsets"};

static const struct {
    const char *name;
    const char *method;
} verbs[] = {
    [K8S_GET] = {"get", "GET"},
    [K8S_LIST] = {"list", "GET"},
    [K8S_CREATE] = {"create", "POST"},
    [K8S_UPDATE] = {"update", "PUT"},
    [K8S_UPDATE_STATUS] = {"update the status of", "PUT"},
    [K8S_PATCH] = {"patch", "PATCH"},
    [K8S_PATCH_STATUS] = {"patch the status of", "PATCH"},
    [K8S_DELETE] = {"delete", "DELETE"},
    [K8S_DISCOVER] = {"get", "GET"},
    [K8S_CALL] = {"call", "GET"},
};

bool k8s_refusal_is_immutable(int status, const char *message)
{
    return status == HTTP_UNPROCESSABLE && message &&
           (strstr(message, "immutable") || strstr(message, "cannot change") ||
            strstr(message, "may not change"));
}

bool k8s_request_writes(const struct k8s_request *request)
{
    return !streq(k8s_verb_method(request->verb), "GET") && !request->dry_run;
}

const char *k8s_verb_name(enum k8s_verb verb)
{
    return verbs[verb].name;
}

const char *k8s_verb_method(enum k8s_verb verb)
{
    return verbs[verb].method;
}

void k8s_request_path(const struct k8s_request *request, struct buf *out)
{
    const struct k8s_resource *resource = request->resource;
    const char *api_version = request->verb == K8S_DISCOVER ? request->name : resource->api_version;
    buf_puts(out, strchr(api_version, '/') ? "/apis/" : "/api/");
    buf_puts(out, api_version);
    if (request->verb == K8S_DISCOVER)
        return;
    if (request->namespace && !resource->cluster_scoped) {
        buf_puts(out, "/namespaces/");
        buf_put_url(out, request->namespace);
    }
    buf_putc(out, '/');
    buf_puts(out, resource->plural);
    if (request->verb != K8S_LIST && request->verb != K8S_CREATE) {
        buf_puts(out, request->verb == K8S_CALL ? "/https:" : "/");
        buf_put_url(out, request->name);
    }
    if (request->verb == K8S_CALL)
        buf_printf(out, ":%d/proxy%s", request->port, request->route);
    if (request->verb == K8S_UPDATE_STATUS || request->verb == K8S_PATCH_STATUS)
        buf_puts(out, "/status");
}

void k8s_query_add(struct buf *url, const char *key, const char *value)
{
    if (!value)
        return;
    buf_putc(url, strchr(buf_text(url), '?') ? '&' : '?');
    buf_puts(url, key);
    buf_putc(url, '=');
    buf_put_url(url, value);
}
