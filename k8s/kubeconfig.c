#include "k8s/kubeconfig.h"

#include "core/text.h"
#include "core/yaml.h"

#include <ctype.h>
#include <string.h>

#define EXEC_API "client.authentication.k8s.io/"

static const char *text_at(const json_t *entry, const char *key)
{
    return str_or(json_str_at(entry, key), NULL);
}

static bool is_text(const json_t *value)
{
    return json_is_null(value) ||
           (json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value));
}

static bool is_flag(const json_t *value)
{
    return json_is_boolean(value);
}

static bool is_texts(const json_t *value)
{
    JSON_EACH (item, value)
        if (!is_text(item))
            return false;
    return json_is_array(value);
}

static bool is_texts_by_key(const json_t *value)
{
    JSON_EACH_MEMBER (key, member, value)
        if (!is_texts(member))
            return false;
    return json_is_object(value);
}

static bool is_variables(const json_t *value)
{
    JSON_EACH (item, value)
        if (!text_at(item, "name") || (json_at(item, "value") && !is_text(json_at(item, "value"))))
            return false;
    return json_is_array(value);
}

/* Passing over a mistyped `as` or `token` would log in as somebody else. The keys of clusters,
 * users, contexts and plugins do not clash, so one table serves them all. */
static int check_types(const json_t *entry, struct error *err)
{
    const struct {
        bool (*holds)(const json_t *value);
        const char *description;
        const char *const *keys;
    } types[] = {
        {is_text, "text; quote it",
         JSON_PATH("server", "certificate-authority", "certificate-authority-data",
                   "tls-server-name", "proxy-url", "client-certificate", "client-certificate-data",
                   "client-key", "client-key-data", "token", "tokenFile", "username", "password",
                   "as", "as-uid", "cluster", "user", "namespace", "command")},
        {is_flag, "true or false", JSON_PATH("insecure-skip-tls-verify", "provideClusterInfo")},
        {is_texts, "a list of texts", JSON_PATH("as-groups", "args")},
        {is_texts_by_key, "a mapping to lists of texts", JSON_PATH("as-user-extra")},
        {is_variables, "a list of names with values, as texts", JSON_PATH("env")},
    };
    JSON_EACH_MEMBER (key, value, entry)
        for (size_t i = 0; i < COUNT(types); i++)
            if (str_in_list(key, types[i].keys) && !json_is_null(value) && !types[i].holds(value))
                return error_set(err, "%s must be %s", key, types[i].description);
    return 0;
}

static void anchor_path(json_t *entry, const char *key, const char *directory)
{
    const char *path = text_at(entry, key);
    if (!path || path[0] == '/')
        return;
    AUTO_FREE char *anchored = xasprintf("%s/%s", directory, path);
    json_object_set_new(entry, key, json_string_nocheck(anchored));
}

static void anchor_paths(json_t *entry, const char *directory)
{
    static const char *const keys[] = {"certificate-authority", "client-certificate", "client-key",
                                       "tokenFile"};
    for (size_t i = 0; i < COUNT(keys); i++)
        anchor_path(entry, keys[i], directory);
    /* A command without a slash is looked up in PATH. */
    json_t *exec = json_at(entry, "exec");
    if (strchr(str_or(text_at(exec, "command"), ""), '/'))
        anchor_path(exec, "command", directory);
}

/* `merged` holds its entries as {"cluster": {name: entry}, "user": ..., "context": ...}. */
static int merge_entries(json_t *merged, const json_t *file, const char *kind,
                         const char *directory, struct error *err)
{
    AUTO_FREE char *plural = xasprintf("%ss", kind);
    const json_t *list = json_at(file, plural);
    if (list && !json_is_array(list))
        return error_set(err, "%s must be a list", plural);
    JSON_EACH (item, list) {
        const char *name = json_str_at(item, "name");
        json_t *entry = json_at(item, kind);
        if (!name || (entry && !json_is_object(entry)))
            return error_set(err, "%s[%zu] needs a name and a %s object", plural, item_index, kind);
        if (json_find(list, "name", name) != item)
            return error_set(err, "%s[%zu] repeats the name \"%s\"", plural, item_index, name);
        if (check_types(entry, err) < 0 || check_types(json_at(entry, "exec"), err) < 0)
            return error_wrap(err, "%s \"%s\"", kind, name);
        if (json_at(merged, kind, name))
            continue;
        anchor_paths(entry, directory);
        json_put_at(merged, entry ? json_incref(entry) : json_object(), kind, name);
    }
    return 0;
}

int kubeconfig_merge(json_t *merged, struct span text, const char *directory, struct error *err)
{
    AUTO_JSON json_t *file = yaml_parse_one(text, NULL, err);
    if (!file)
        return -1;
    if (!json_is_object(file) && !json_is_null(file))
        return error_set(err, "not a kubeconfig");
    if (!text_at(merged, "current-context"))
        json_put_at(merged, json_string(text_at(file, "current-context")), "current-context");
    if (merge_entries(merged, file, "cluster", directory, err) < 0 ||
        merge_entries(merged, file, "user", directory, err) < 0)
        return -1;
    return merge_entries(merged, file, "context", directory, err);
}

/* Reads the path at `key`, or the base64 PEM at `key`-data. */
static int read_pem(const json_t *entry, const char *key, char **ret_file, char **ret_pem,
                    struct error *err)
{
    AUTO_FREE char *data_key = xasprintf("%s-data", key);
    const char *data = text_at(entry, data_key);
    *ret_file = xstrdup(text_at(entry, key));
    if (!data)
        return 0;
    if (*ret_file)
        return error_set(err, "both %s and %s are set; keep one", key, data_key);
    AUTO_BUF struct buf pem = {0};
    if (buf_put_base64_decoded(&pem, data, err) < 0)
        return error_wrap(err, "%s", data_key);
    *ret_pem = buf_take(&pem);
    return 0;
}

static int read_server(const json_t *cluster, bool uses_tls, struct k8s_config *config,
                       struct error *err)
{
    const char *server = text_at(cluster, "server");
    if (!server)
        return error_set(err, "it has no server");
    const char *scheme = uses_tls ? "https://" : "http://";
    config->server = xasprintf("%s%s", strstr(server, "://") ? "" : scheme, server);
    if (!str_starts(config->server, "https://") && !str_starts(config->server, "http://"))
        return error_set(err, "server must be an https:// or http:// URL");

    char *host = strstr(config->server, "://") + 3;
    if (memchr(host, '@', strcspn(host, "/")))
        return error_set(err, "server must not hold a user name; put that under users");
    host[strcspn(host, "?#")] = '\0'; /* or each request's path would land in the query */
    while (str_ends(host, "/"))
        host[strlen(host) - 1] = '\0';
    return *host ? 0 : error_set(err, "server has no host");
}

static int read_cluster(const json_t *cluster, const json_t *user, struct k8s_config *config,
                        struct error *err)
{
    if (read_pem(cluster, "certificate-authority", &config->ca_file, &config->ca_pem, err) < 0)
        return -1;
    config->insecure = json_true_at(cluster, "insecure-skip-tls-verify");
    config->tls_server_name = xstrdup(text_at(cluster, "tls-server-name"));
    config->proxy_url = xstrdup(text_at(cluster, "proxy-url"));

    bool has_authority = config->ca_file || config->ca_pem;
    const char *proxy = config->proxy_url;
    if (has_authority && config->insecure)
        return error_set(err, "insecure-skip-tls-verify contradicts its certificate authority; "
                              "keep one");
    if (proxy && !str_starts(proxy, "http://") && !str_starts(proxy, "https://") &&
        !str_starts(proxy, "socks5://"))
        return error_set(err, "proxy-url must be an http://, https:// or socks5:// URL");
    bool has_certificate =
        text_at(user, "client-certificate") || text_at(user, "client-certificate-data");
    return read_server(cluster, has_authority || has_certificate || config->insecure, config, err);
}

/* A line break would start another header. libcurl leaves out one that is blank, so the request
 * would have the user's own rights, and a server drops the spaces around a value. */
static bool fits_header(const char *text)
{
    if (str_empty(text) || str_starts(text, " ") || str_ends(text, " "))
        return false;
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return *text == '\0';
}

static int add_header(json_t *headers, const char *name, const json_t *value, struct error *err)
{
    const char *text = json_string_value(value);
    if (!fits_header(text))
        return error_set(err, "the value for %s must be one line of text, with no space around it",
                         name);
    json_array_append_new(headers, json_sprintf("%s: %s", name, text));
    return 0;
}

static int add_headers(json_t *headers, const char *name, const json_t *values, struct error *err)
{
    JSON_EACH (value, values)
        if (add_header(headers, name, value, err) < 0)
            return -1;
    return 0;
}

int kubeconfig_impersonate(const json_t *user, struct k8s_config *config, struct error *err)
{
    const json_t *groups = json_at(user, "as-groups");
    const json_t *extra = json_at(user, "as-user-extra");
    bool has_uid = text_at(user, "as-uid") != NULL;
    if (!text_at(user, "as") && (has_uid || json_array_size(groups) || json_object_size(extra)))
        return error_set(err, "as-uid, as-groups and as-user-extra need `as`");
    if (!text_at(user, "as"))
        return 0;

    json_decref(config->impersonation);
    json_t *headers = config->impersonation = json_array();
    if (add_header(headers, "Impersonate-User", json_at(user, "as"), err) < 0 ||
        (has_uid && add_header(headers, "Impersonate-Uid", json_at(user, "as-uid"), err) < 0))
        return -1;
    JSON_EACH_MEMBER (key, values, extra) {
        AUTO_BUF struct buf name = {0};
        buf_puts(&name, "Impersonate-Extra-");
        buf_put_url(&name, key);
        if (add_headers(headers, name.data, values, err) < 0)
            return -1;
    }
    return add_headers(headers, "Impersonate-Group", groups, err);
}

static json_t *describe_cluster(const json_t *cluster, const struct k8s_config *config)
{
    const json_t *extension = json_find(json_at(cluster, "extensions"), "name", EXEC_API "exec");
    return json_pack("{s:s, s:s*, s:b, s:s*, s:s*, s:O*}", "server", config->server,
                     "tls-server-name", config->tls_server_name, "insecure-skip-tls-verify",
                     config->insecure, "certificate-authority-data",
                     text_at(cluster, "certificate-authority-data"), "proxy-url", config->proxy_url,
                     "config", json_at(extension, "extension"));
}

static int read_exec(const json_t *exec, const json_t *cluster, struct k8s_config *config,
                     struct error *err)
{
    const char *version = text_at(exec, "apiVersion");
    const char *mode = text_at(exec, "interactiveMode");
    if (!text_at(exec, "command"))
        return error_set(err, "exec needs a command");
    if (!str_in(version, EXEC_API "v1", EXEC_API "v1beta1"))
        return error_set(err, "exec.apiVersion must be " EXEC_API "v1 or v1beta1");
    if (mode ? !str_in(mode, "Never", "IfAvailable", "Always") : streq(version, EXEC_API "v1"))
        return error_set(err, "exec.interactiveMode must be Never, IfAvailable or Always");

    /* As in client-go, a credential that is written out wins over the plugin. */
    if (config->token || config->token_file || config->username || config->cert_file ||
        config->cert_pem)
        return 0;
    config->exec = json_deep_copy(exec);
    if (json_true_at(exec, "provideClusterInfo"))
        config->exec_cluster = describe_cluster(cluster, config);
    return 0;
}

static int read_user(const json_t *user, const json_t *cluster, struct k8s_config *config,
                     struct error *err)
{
    if (read_pem(user, "client-certificate", &config->cert_file, &config->cert_pem, err) < 0 ||
        read_pem(user, "client-key", &config->key_file, &config->key_pem, err) < 0)
        return -1;
    config->token = xstrdup(text_at(user, "token"));
    config->token_file = xstrdup(text_at(user, "tokenFile"));
    config->username = xstrdup(text_at(user, "username"));
    config->password = xstrdup(text_at(user, "password"));

    if ((config->cert_file || config->cert_pem) && !config->key_file && !config->key_pem)
        return error_set(err, "client-certificate needs client-key or client-key-data");
    if (config->username && (config->token || config->token_file))
        return error_set(err, "both a token and a username are set; keep one");
    if (json_at(user, "auth-provider"))
        return error_set(err, "auth-provider is not supported; use the provider's exec plugin");
    const json_t *exec = json_at(user, "exec");
    return exec ? read_exec(exec, cluster, config, err) : 0;
}

int kubeconfig_select(const json_t *merged, const char *context, struct k8s_config *config,
                      struct error *err)
{
    const char *name = str_or(context, text_at(merged, "current-context"));
    if (!name)
        return error_set(err, "no current-context is set; choose one with --context");
    const json_t *entry = json_at(merged, "context", name);
    if (!entry)
        return error_set(err, "there is no context \"%s\"", name);

    const char *cluster_name = str_or(text_at(entry, "cluster"), "");
    const char *user_name = text_at(entry, "user");
    const json_t *cluster = json_at(merged, "cluster", cluster_name);
    const json_t *user = user_name ? json_at(merged, "user", user_name) : NULL;
    if (!cluster)
        return error_set(err, "context \"%s\": there is no cluster \"%s\"", name, cluster_name);
    if (user_name && !user)
        return error_set(err, "context \"%s\": there is no user \"%s\"", name, user_name);

    config->namespace = xstrdup(text_at(entry, "namespace"));
    if (read_cluster(cluster, user, config, err) < 0)
        return error_wrap(err, "cluster \"%s\"", cluster_name);
    /* No credential is ever sent in the clear. `as` is none, and counts behind `kubectl proxy`. */
    bool logs_in = user && str_starts(config->server, "https://");
    if (kubeconfig_impersonate(user, config, err) < 0 ||
        (logs_in && read_user(user, cluster, config, err) < 0))
        return error_wrap(err, "user \"%s\"", user_name);
    return 0;
}
