/* This file says how a request of K8S_CALL reaches a Service. Internal to k8s/.
 *
 * A tenant decides what answers there. So it is sent no credential, and gets little time and
 * room. */
#pragma once

#include "core/units.h"
#include "k8s/resource.h"

#include <curl/curl.h>

#define SERVICE_TIME_LIMIT (3 * SECOND)
enum {
    SERVICE_REPLY_LIMIT = 1 << 20
};

/* The URL, which the caller frees, or NULL if the call goes through the API server. `access` is as
 * for k8s_client_set_service_access(). */
char *service_url(const char *access, const struct k8s_request *request);

/* Points `easy` at such a URL. */
void service_apply(CURL *easy, const char *url);
