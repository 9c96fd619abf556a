#include "k8s/service.h"

#include "core/text.h"

char *service_url(const char *access, const struct k8s_request *request)
{
    if (!access || streq(access, K8S_ACCESS_PROXY))
        return NULL;

    struct buf url = {0};
    if (streq(access, K8S_ACCESS_DIRECT)) {
        buf_puts(&url, "https://");
        buf_put_url(&url, request->name);
        buf_putc(&url, '.');
        buf_put_url(&url, request->namespace);
        buf_printf(&url, ".svc:%d%s", request->port, request->route);
    } else {
        buf_puts(&url, access);
        buf_truncate(&url, url.length - str_ends(access, "/"));
        k8s_request_path(request, &url);
    }
    return buf_take(&url);
}

void service_apply(CURL *easy, const char *url)
{
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    /* A port that also serves gRPC takes HTTP/2 for that. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* A pod that signs its own certificate at each start leaves nothing to verify it by. */
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* as in endpoint_apply() */
#endif
}
