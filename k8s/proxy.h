/* Which proxy the environment prescribes, by Go's rules. Internal to k8s/.
 *
 * libcurl's own differ: it heeds ALL_PROXY, knows no ports or wildcards in NO_PROXY, and would
 * match that against tls-server-name instead of the host that is dialled. */
#pragma once

#include <stdbool.h>

/* The value of HTTPS_PROXY or HTTP_PROXY, or NULL to connect directly. An IPv6 `host` is in
 * brackets. */
const char *proxy_from_environment(bool uses_tls, const char *host, const char *port);
