#include "k8s/config_load.h"

#include "core/text.h"
#include "k8s/kubeconfig.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

enum {
    FILE_LIMIT = 16 << 20
};

static int merge_file(json_t *merged, const char *path, struct error *err)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *copy = xstrdup(path);
    if (buf_read_file(&text, path, FILE_LIMIT, err) < 0)
        return error_wrap(err, "kubeconfig");
    if (kubeconfig_merge(merged, span_of_buf(&text), dirname(copy), err) < 0)
        return error_wrap(err, "kubeconfig: %s", path);
    return 0;
}

/* Merges those files of a colon-separated list that exist. */
static int merge_list(json_t *merged, const char *list, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(list);
    bool found = false;
    for (char *rest = copy, *path; (path = strsep(&rest, ":"));) {
        if (access(path, F_OK) < 0 && errno == ENOENT)
            continue;
        if (merge_file(merged, path, err) < 0)
            return -1;
        found = true;
    }
    return found ? 0
                 : error_set(err, "no kubeconfig at %s; name one with --kubeconfig or KUBECONFIG",
                             list);
}

static void load_in_cluster(const char *host, const char *port, struct k8s_config *config)
{
    config->server = strchr(host, ':') ? xasprintf("https://[%s]:%s", host, port)
                                       : xasprintf("https://%s:%s", host, port);
    config->ca_file = xstrdup(SERVICE_ACCOUNT "ca.crt");
    config->token_file = xstrdup(SERVICE_ACCOUNT "token");

    AUTO_BUF struct buf namespace = {0};
    struct error ignored;
    if (buf_read_file(&namespace, SERVICE_ACCOUNT "namespace", FILE_LIMIT, &ignored) == 0)
        config->namespace = xstrndup(buf_text(&namespace), strcspn(buf_text(&namespace), " \r\n"));
}

/* Merges `file`, or else the files that kubectl would read. `source` gets their names. */
static int merge_sources(json_t *merged, const char *file, struct buf *source, struct error *err)
{
    const char *named = str_or(file, str_or(getenv("KUBECONFIG"), NULL));
    if (named)
        buf_puts(source, named);
    else
        buf_printf(source, "%s/.kube/config", str_or(getenv("HOME"), ""));
    return file ? merge_file(merged, file, err) : merge_list(merged, source->data, err);
}

static int load(const char *file, const char *context, struct k8s_config *config, struct error *err)
{
    const char *list = str_or(getenv("KUBECONFIG"), NULL);
    const char *host = str_or(getenv("KUBERNETES_SERVICE_HOST"), NULL);
    const char *port = str_or(getenv("KUBERNETES_SERVICE_PORT"), NULL);
    if (!file && !list && !context && host && port) {
        load_in_cluster(host, port, config);
        config->in_cluster = true;
        return 0;
    }

    AUTO_JSON json_t *merged = json_object();
    AUTO_BUF struct buf source = {0};
    if (merge_sources(merged, file, &source, err) < 0)
        return -1;
    if (kubeconfig_select(merged, context, config, err) < 0)
        return error_wrap(err, "kubeconfig: %s", source.data);
    return 0;
}

/* libcurl would find out only when it connects, and retrying cannot help. */
static int check_files(const struct k8s_config *config, struct error *err)
{
    const char *files[] = {config->ca_file, config->cert_file, config->key_file};
    for (size_t i = 0; i < COUNT(files); i++)
        if (files[i] && access(files[i], R_OK) < 0)
            return error_set(err, "certificate or key file: %s: %s", files[i], strerror(errno));
    return 0;
}

/* A plugin is given the cluster's authority itself, also where the kubeconfig names a file. */
static int show_plugin_authority(struct k8s_config *config, struct error *err)
{
    if (!config->exec_cluster || !config->ca_file)
        return 0;
    AUTO_BUF struct buf pem = {0};
    AUTO_BUF struct buf encoded = {0};
    if (buf_read_file(&pem, config->ca_file, FILE_LIMIT, err) < 0)
        return error_wrap(err, "certificate-authority");
    buf_put_base64(&encoded, pem.data, pem.length);
    json_put_at(config->exec_cluster, json_string(buf_text(&encoded)),
                "certificate-authority-data");
    return 0;
}

int k8s_config_load(const char *file, const char *context, struct k8s_config *ret,
                    struct error *err)
{
    struct k8s_config config = {0};
    if (load(str_or(file, NULL), str_or(context, NULL), &config, err) < 0 ||
        check_files(&config, err) < 0 || show_plugin_authority(&config, err) < 0) {
        k8s_config_free(&config);
        return -1;
    }
    *ret = config;
    return 0;
}

json_t *k8s_config_contexts(const char *file, struct error *err)
{
    AUTO_JSON json_t *merged = json_object();
    AUTO_BUF struct buf source = {0};
    if (merge_sources(merged, str_or(file, NULL), &source, err) < 0)
        return NULL;
    json_t *names = json_array();
    JSON_EACH_MEMBER (name, context, json_at(merged, "context"))
        json_array_append_new(names, json_string(name));
    return names;
}
