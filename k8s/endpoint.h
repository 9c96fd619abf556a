/* This file says how libcurl reaches and verifies the server that a config names. Internal to k8s/.
 */
#pragma once

#include "k8s/config.h"

#include <curl/curl.h>

struct endpoint {
    const struct k8s_config *config; /* borrowed */
    char *url;                       /* what goes before a request's path */
    struct curl_slist *connect_to;
    char *host_header; /* NULL if the URL has the right host */
    char *proxy;       /* "" for none */
};

/* Release it with endpoint_free(), also after a failure. */
int endpoint_init(struct endpoint *endpoint, const struct k8s_config *config, struct error *err);
void endpoint_free(struct endpoint *endpoint);

/* Points `easy`, which must not outlive the endpoint, at `target`: a path and query. */
void endpoint_apply(const struct endpoint *endpoint, CURL *easy, const char *target);

/* Sets one of libcurl's _BLOB options to a copy of `pem`, unless that is NULL. */
void easy_set_pem(CURL *easy, CURLoption option, const char *pem);
