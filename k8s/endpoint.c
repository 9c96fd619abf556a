#include "k8s/endpoint.h"

#include "core/text.h"
#include "k8s/proxy.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum {
    CONNECT_SECONDS = 10,
    /* As with client-go's pings: probe after this long, and give up on a peer that acknowledges
     * neither probes nor data. The kernel would retransmit for a quarter of an hour. */
    IDLE_SECONDS = 30,
    PROBE_SECONDS = 5,
    UNACKNOWLEDGED_SECONDS = 15,
};

static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = xstrdup(text ? text : "");
    curl_free(text);
    return copy;
}

/* libcurl verifies the name in the URL, so that name goes there and the real host is dialled. */
static int verify_other_name(struct endpoint *endpoint, CURLU *url, const char *host,
                             struct error *err)
{
    const char *name = endpoint->config->tls_server_name;
    AUTO_FREE char *rule = xasprintf("::%s:", host);
    AUTO_FREE char *bracketed = strchr(name, ':') ? xasprintf("[%s]", name) : xstrdup(name);
    AUTO_FREE char *port = url_part(url, CURLUPART_PORT, 0);
    endpoint->host_header = xasprintf("Host: %s%s%s", host, *port ? ":" : "", port);
    endpoint->connect_to = curl_slist_append(NULL, rule);
    if (curl_url_set(url, CURLUPART_HOST, bracketed, 0) != CURLUE_OK)
        return error_set(err, "tls-server-name \"%s\" is not a host name", name);
    return 0;
}

/* Go lets a SOCKS proxy resolve names, which libcurl spells socks5h. */
static char *choose_proxy(const struct k8s_config *config, CURLU *url, const char *host)
{
    AUTO_FREE char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    bool uses_tls = str_starts(config->server, "https:");
    const char *proxy = str_or(config->proxy_url, proxy_from_environment(uses_tls, host, port));
    return str_starts(proxy, "socks5:") ? xasprintf("socks5h%s", strchr(proxy, ':'))
                                        : xstrdup(str_or(proxy, ""));
}

static int read_url(struct endpoint *endpoint, CURLU *url, struct error *err)
{
    const struct k8s_config *config = endpoint->config;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, config->server, 0);
    if (code != CURLUE_OK)
        return error_set(err, "the cluster's server is not a URL: %s", curl_url_strerror(code));

    AUTO_FREE char *host = url_part(url, CURLUPART_HOST, 0);
    endpoint->proxy = choose_proxy(config, url, host);
    if (config->tls_server_name && verify_other_name(endpoint, url, host, err) < 0)
        return -1;

    endpoint->url = url_part(url, CURLUPART_URL, 0);
    if (str_ends(endpoint->url, "/"))
        endpoint->url[strlen(endpoint->url) - 1] = '\0';
    return 0;
}

int endpoint_init(struct endpoint *endpoint, const struct k8s_config *config, struct error *err)
{
    *endpoint = (struct endpoint){.config = config};
    CURLU *url = curl_url();
    int result = read_url(endpoint, url, err);
    curl_url_cleanup(url);
    return result;
}

void endpoint_free(struct endpoint *endpoint)
{
    free(endpoint->url);
    free(endpoint->host_header);
    free(endpoint->proxy);
    curl_slist_free_all(endpoint->connect_to);
}

void easy_set_pem(CURL *easy, CURLoption option, const char *pem)
{
    if (pem)
        curl_easy_setopt(easy, option,
                         (&(struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

static void apply_trust(const struct k8s_config *config, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (config->insecure) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (config->ca_file || config->ca_pem) {
        /* Trust the cluster's authority alone, not the system's as well. */
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(easy, CURLOPT_CAINFO, config->ca_file);
        easy_set_pem(easy, CURLOPT_CAINFO_BLOB, config->ca_pem);
    }
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Each new connection reads the file again, as the authority may have been rotated. */
    curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
}

static void apply_proxy(const struct endpoint *endpoint, CURL *easy)
{
    const struct k8s_config *config = endpoint->config;
    curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    if (!str_starts(endpoint->proxy, "https:") && !str_starts(endpoint->proxy, "socks"))
        curl_easy_setopt(easy, CURLOPT_PROXYPORT, 80L); /* if none is given; libcurl takes 1080 */

    /* Go verifies an https:// proxy as it does the server. The system's authorities count too. */
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYPEER, config->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYHOST, config->insecure ? 0L : 2L);
    if (config->ca_file || config->ca_pem)
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, config->ca_file);
    easy_set_pem(easy, CURLOPT_PROXY_CAINFO_BLOB, config->ca_pem);
}

static int on_new_socket(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context;
    (void)purpose;
    unsigned milliseconds = UNACKNOWLEDGED_SECONDS * 1000;
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds);
    fcntl(fd, F_SETFD, FD_CLOEXEC); /* or an exec plugin would inherit the connection */
    return CURL_SOCKOPT_OK;
}

void endpoint_apply(const struct endpoint *endpoint, CURL *easy, const char *target)
{
    AUTO_FREE char *url = xasprintf("%s%s", endpoint->url, target);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, endpoint->connect_to);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Only TLS can agree on HTTP/2. Without it, libcurl would hold a request back until another
     * has ended, which a watch takes a minute to do. */
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)str_starts(endpoint->url, "https:"));
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)PROBE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_new_socket);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Otherwise giving up on a transfer waits, on the loop, for the thread that resolves its name.
     */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    apply_trust(endpoint->config, easy);
    apply_proxy(endpoint, easy);
}
