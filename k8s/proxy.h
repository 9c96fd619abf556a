/* This file says which proxy the environment prescribes, by Go's rules. Internal to k8s/.
 *
 * A kubeconfig that works for kubectl must work here, and CURLOPT_NOPROXY cannot do that. In
 * libcurl 7.88 it matches no IPv6 network, no "*.domain" and no "host:port". It also judges the
 * host in the URL, which under tls-server-name is not the one that is dialled, and libcurl offers
 * no way to ask about another. So the choice is made here, and libcurl does the rest. */
#pragma once

#include <stdbool.h>

/* The value of HTTPS_PROXY or HTTP_PROXY, or NULL to connect directly. An IPv6 `host` is in
 * brackets. */
const char *proxy_from_environment(bool uses_tls, const char *host, const char *port);
