/* This file has kinds of API object, and requests about them, as plain data. */
#pragma once

#include "core/json.h"

/* Instances are static or come from discovery.h, and are compared by address. */
struct k8s_resource {
    const char *api_version; /* "v1" or "group/version" */
    const char *kind;
    const char *plural;
    bool cluster_scoped; /* then the namespace of a request is ignored */
};

extern const struct k8s_resource k8s_api_resources, k8s_config_maps, k8s_controller_revisions,
    k8s_deployments, k8s_disruption_budgets, k8s_events, k8s_jobs, k8s_leases, k8s_namespaces,
    k8s_services, k8s_stateful_sets;

enum k8s_verb {
    K8S_GET,
    K8S_LIST,
    K8S_CREATE,
    K8S_UPDATE,
    K8S_UPDATE_STATUS,
    K8S_PATCH,        /* the body is a merge patch */
    K8S_PATCH_STATUS, /* likewise */
    K8S_DELETE,       /* the body is DeleteOptions */
    K8S_DISCOVER,     /* of k8s_api_resources; the name is a checked apiVersion */
    K8S_CALL,         /* of k8s_services: an HTTPS GET of what stands behind one */
};

/* Borrows everything that it points to. */
struct k8s_request {
    enum k8s_verb verb;
    const struct k8s_resource *resource;
    const char *namespace; /* NULL in a list of all namespaces */
    const char *name;      /* unused in a list */
    const char *selector;  /* of labels, in a list; or NULL */
    const json_t *body;
    bool dry_run;
    int port;          /* of a call */
    const char *route; /* likewise: a path, already encoded */
};

/* Ways for K8S_CALL to reach a Service. */
#define K8S_ACCESS_PROXY "proxy"   /* through the API server, which is the default */
#define K8S_ACCESS_DIRECT "direct" /* by the name that it has inside the cluster */

enum {
    HTTP_NO_REPLY = 0, /* a write may or may not have landed */
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
};

static inline bool http_succeeded(int status)
{
    return status >= 200 && status < 300;
}

/* Whether a refusal says that a field cannot be changed in place. */
bool k8s_refusal_is_immutable(int status, const char *message);

/* Whether the request, if it succeeds, changes what the server stores. */
bool k8s_request_writes(const struct k8s_request *request);

/* "get", "create", "update the status of" and so on, for messages. */
const char *k8s_verb_name(enum k8s_verb verb);
const char *k8s_verb_method(enum k8s_verb verb);

/* Appends the request's path, without a query. */
void k8s_request_path(const struct k8s_request *request, struct buf *out);

/* Appends `key=value` to the query of the URL in `url`, unless `value` is NULL. */
void k8s_query_add(struct buf *url, const char *key, const char *value);
