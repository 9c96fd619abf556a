/* A kubeconfig is refused with a reason, or gives a config that is safe to connect with. */
#include "k8s/kubeconfig.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_server(const struct k8s_config *config)
{
    REQUIRE(str_starts(config->server, "https://") || str_starts(config->server, "http://"));
    const char *host = strstr(config->server, "://") + strlen("://");
    REQUIRE(*host && !str_ends(host, "/") && !memchr(host, '@', strcspn(host, "/")));
    REQUIRE(!(config->ca_file && config->ca_pem));
    REQUIRE(!config->insecure || (!config->ca_file && !config->ca_pem));
}

static void check_user(const struct k8s_config *config)
{
    bool has_token = config->token || config->token_file;
    bool has_certificate = config->cert_file || config->cert_pem;
    bool has_secret = has_token || has_certificate || config->username;
    REQUIRE(str_starts(config->server, "https://") || (!has_secret && !config->exec));
    REQUIRE(!has_certificate || config->key_file || config->key_pem);
    REQUIRE(!(has_token && config->username));
    JSON_EACH (header, config->impersonation) {
        const char *line = json_string_value(header);
        REQUIRE(str_starts(line, "Impersonate-") && !strpbrk(line, "\r\n"));
    }
    if (!config->exec)
        return;
    const json_t *args = json_at(config->exec, "args");
    REQUIRE(!has_secret && !str_empty(json_str_at(config->exec, "command")));
    JSON_EACH (arg, args)
        REQUIRE(json_is_string(arg) || json_is_null(arg));
}

static void check_paths(const struct k8s_config *config)
{
    const char *paths[] = {config->ca_file, config->cert_file, config->key_file,
                           config->token_file};
    for (size_t i = 0; i < COUNT(paths); i++)
        REQUIRE(!paths[i] || paths[i][0] == '/');
}

void fuzz(struct span input)
{
    AUTO_JSON json_t *merged = json_object();
    struct error err = {0};
    if (kubeconfig_merge(merged, input, "/first", &err) < 0) {
        REQUIRE(!str_empty(err.message));
        return;
    }
    AUTO_JSON json_t *once = json_deep_copy(merged);
    REQUIRE(kubeconfig_merge(merged, input, "/second", &err) == 0 && json_equal(merged, once));

    CLEANUP(k8s_config_free) struct k8s_config config = {0};
    if (kubeconfig_select(merged, NULL, &config, &err) < 0) {
        REQUIRE(!str_empty(err.message));
        return;
    }
    check_server(&config);
    check_user(&config);
    check_paths(&config);
}
