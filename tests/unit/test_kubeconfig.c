/* k8s/kubeconfig, and the search for files in k8s/config. Nothing here connects to a server. */
#include "k8s/config_load.h"
#include "k8s/kubeconfig.h"
#include "tests/unit/support.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AUTO_CONFIG CLEANUP(k8s_config_free)
#define SERVER "server: 'https://h'"
#define EXEC_V1 "apiVersion: client.authentication.k8s.io/v1"
#define EXEC_BETA EXEC_V1 "beta1"

static char *kubeconfig(const char *cluster, const char *user)
{
    return xasprintf("current-context: c\n"
                     "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                     "clusters: [{name: k, cluster: {%s}}]\n"
                     "users: [{name: u, user: {%s}}]\n",
                     cluster, user);
}

static json_t *describe(const struct k8s_config *c)
{
    return json_pack(
        "{s:s*, s:s*, s:s*, s:s*, s:o*, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*,"
        " s:s*, s:O*, s:O*, s:O*}",
        "server", c->server, "namespace", c->namespace, "tls_server_name", c->tls_server_name,
        "proxy_url", c->proxy_url, "insecure", c->insecure ? json_true() : NULL, "ca_file",
        c->ca_file, "ca_pem", c->ca_pem, "cert_file", c->cert_file, "cert_pem", c->cert_pem,
        "key_file", c->key_file, "key_pem", c->key_pem, "token", c->token, "token_file",
        c->token_file, "username", c->username, "headers", c->impersonation, "command",
        json_at(c->exec, "command"), "exec_cluster", c->exec_cluster);
}

/* A new object of what the files set, or a new string with the error. `second` may be NULL. */
static json_t *load(const char *first, const char *second, const char *context)
{
    AUTO_JSON json_t *merged = json_object();
    AUTO_CONFIG struct k8s_config config = {0};
    struct error err;
    if (kubeconfig_merge(merged, span_of(first), "/one", &err) < 0 ||
        (second && kubeconfig_merge(merged, span_of(second), "/two", &err) < 0) ||
        kubeconfig_select(merged, context, &config, &err) < 0)
        return json_string(err.message);
    return describe(&config);
}

TEST(entries_are_read_as_client_go_reads_them)
{
    static const struct {
        const char *cluster, *user, *config;
    } rows[] = {
        {"server: 'https://[::1]:6443/base//'", "token: t",
         "{server: 'https://[::1]:6443/base', token: t}"},
        {"server: 'https://h/base/?a=b#c'", "", "{server: 'https://h/base'}"},
        {"server: 'h:80'", "", "{server: 'http://h:80'}"},
        {"server: h, insecure-skip-tls-verify: true", "", "{" SERVER ", insecure: true}"},
        {"server: 'http://h'", "token: t, as: x",
         "{server: 'http://h', headers: ['Impersonate-User: x']}"},
        {SERVER ", certificate-authority: ca, tls-server-name: x, proxy-url: 'socks5://p'", "",
         "{" SERVER ", ca_file: /one/ca, tls_server_name: x, proxy_url: 'socks5://p'}"},
        {SERVER ", certificate-authority: '', certificate-authority-data: UEVN", "",
         "{" SERVER ", ca_pem: PEM}"},
        {"server: h", "client-certificate: /abs, client-key-data: UEVN",
         "{" SERVER ", cert_file: /abs, key_pem: PEM}"},
        {SERVER, "token: t, tokenFile: ../f", "{" SERVER ", token: t, token_file: /one/../f}"},
        {SERVER, "as: a, as-uid: '1', as-groups: [g, h], as-user-extra: {x/y: [v]}",
         "{" SERVER ", headers: ['Impersonate-User: a', 'Impersonate-Uid: 1',"
         " 'Impersonate-Extra-x%2Fy: v', 'Impersonate-Group: g', 'Impersonate-Group: h']}"},
        {SERVER, "exec: {" EXEC_BETA ", command: login}", "{" SERVER ", command: login}"},
        {SERVER, "exec: {" EXEC_V1 ", command: bin/login, interactiveMode: Never}",
         "{" SERVER ", command: /one/bin/login}"},
        {SERVER, "exec: {" EXEC_V1 ", command: login, interactiveMode: Always}",
         "{" SERVER ", command: login}"},
        {SERVER, "token: t, exec: {" EXEC_BETA ", command: login}", "{" SERVER ", token: t}"},
        {SERVER ", extensions: [{name: client.authentication.k8s.io/exec, extension: {a: 1}}]",
         "exec: {" EXEC_BETA ", command: login, provideClusterInfo: true}",
         "{" SERVER ", command: login,"
         " exec_cluster: {" SERVER ", insecure-skip-tls-verify: false, config: {a: 1}}}"},
    };
    EACH_ROW (row, rows) {
        AUTO_FREE char *text = kubeconfig(row->cluster, row->user);
        AUTO_JSON json_t *config = load(text, NULL, NULL);
        expect_yaml(text, config, row->config);
    }
}

TEST(bad_entries_are_refused_without_showing_secrets)
{
    static const struct {
        const char *cluster, *user, *error;
    } rows[] = {
        {"", "", "cluster \"k\": it has no server"},
        {"server: 'https:///'", "", "server has no host"},
        {SERVER ", insecure-skip-tls-verify: 'true'", "", "must be true or false"},
        {SERVER, "as: 1000", "user \"u\": as must be text; quote it"},
        {SERVER, "token: \"secret\\0\"", "token must be text"},
        {SERVER, "as: a, as-groups: secret", "as-groups must be a list of texts"},
        {SERVER, "as: a, as-user-extra: {k: secret}", "must be a mapping to lists"},
        {SERVER, "exec: {" EXEC_BETA ", command: c, args: [--ttl, 60]}", "args must be a list"},
        {SERVER, "exec: {" EXEC_BETA ", command: c, env: [{value: secret}]}", "env must be"},
        {"server: 'ftp://h'", "", "must be an https:// or http:// URL"},
        {"server: 'https://me:secret@h'", "", "must not hold a user name"},
        {SERVER ", proxy-url: 'ftp://me:secret@p'", "", "proxy-url must be"},
        {SERVER ", certificate-authority: a, certificate-authority-data: UEVN", "", "keep one"},
        {SERVER ", certificate-authority: a, insecure-skip-tls-verify: true", "", "contradicts"},
        {SERVER, "client-key-data: secret!", "user \"u\": client-key-data: not valid base64"},
        {SERVER, "client-certificate: a", "needs client-key"},
        {SERVER, "token: secret, username: a", "both a token and a username"},
        {SERVER, "auth-provider: {name: oidc}", "use the provider's exec plugin"},
        {SERVER, "as-groups: [g]", "need `as`"},
        {SERVER, "as: \"a\\r\\nOther: secret\"", "must be one line"},
        {SERVER, "as: ' '", "with no space around it"},
        {SERVER, "as: \"secret\\e\"", "must be one line"},
        {SERVER, "as: a, as-groups: ['']", "Impersonate-Group must be one line"},
        {SERVER, "exec: {" EXEC_BETA "}", "exec needs a command"},
        {SERVER, "exec: {" EXEC_V1 "alpha1, command: c}", "exec.apiVersion must be"},
        {SERVER, "exec: {" EXEC_V1 ", command: c}", "exec.interactiveMode must be"},
        {SERVER, "exec: {" EXEC_BETA ", command: c, interactiveMode: always}",
         "Never, IfAvailable or Always"},
    };
    EACH_ROW (row, rows) {
        AUTO_FREE char *text = kubeconfig(row->cluster, row->user);
        AUTO_JSON json_t *error = load(text, NULL, NULL);
        assert_contains(json_string_value(error), row->error);
        assert_null(strstr(json_string_value(error), "secret"));
    }
}

TEST(bad_documents_are_refused)
{
    static const struct {
        const char *text, *error;
    } rows[] = {
        {"", "no current-context is set; choose one with --context"},
        {"[]", "not a kubeconfig"},
        {"users: {}", "users must be a list"},
        {"users: [{user: {}}]", "users[0] needs a name and a user object"},
        {"users: [{name: u}, {name: u}]", "users[1] repeats the name \"u\""},
        {"current-context: c", "there is no context \"c\""},
        {"{current-context: c, contexts: [{name: c, context: {cluster: k}}]}",
         "context \"c\": there is no cluster \"k\""},
        {"{current-context: c, clusters: [{name: k}],"
         " contexts: [{name: c, context: {cluster: k, user: u}}]}",
         "context \"c\": there is no user \"u\""},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *error = load(row->text, NULL, NULL);
        expect_text(row->text, json_string_value(error), row->error);
    }
}

TEST(the_first_file_to_set_an_entry_wins_it_whole)
{
    static const char second[] =
        "current-context: d\n"
        "contexts: [{name: d, context: {cluster: k, user: v, namespace: shop}}]\n"
        "clusters: [{name: k, cluster: {server: 'https://other', tls-server-name: x}}]\n"
        "users: [{name: v, user: {tokenFile: f}}]\n";
    AUTO_FREE char *first = kubeconfig(SERVER, "token: t");
    AUTO_JSON json_t *current = load(first, second, NULL);
    AUTO_JSON json_t *chosen = load(first, second, "d");
    assert_yaml(current, "{" SERVER ", token: t}");
    assert_yaml(chosen, "{" SERVER ", namespace: shop, token_file: /two/f}");
}

static const struct {
    const char *path, *cluster;
} files[] = {
    {"flag", "server: flag"},
    {"listed", "server: listed"},
    {".kube/config", "server: home"},
    {"broken", "]"},
    {"dangling", "server: h, certificate-authority: absent"},
};

/* Makes a directory with `files` in it both the current one and the home. */
static void enter_home(char *home)
{
    assert_non_null(mkdtemp(home));
    assert_int_equal(chdir(home), 0);
    assert_int_equal(mkdir(".kube", 0700), 0);
    setenv("HOME", home, true);
    EACH_ROW (file, files) {
        AUTO_FREE char *text = kubeconfig(file->cluster, "");
        FILE *out = fopen(file->path, "we");
        fputs(text, out);
        fclose(out);
    }
}

static void remove_home(const char *home)
{
    EACH_ROW (file, files)
        unlink(file->path);
    rmdir(".kube");
    assert_int_equal(rmdir(home), 0);
}

TEST(sources_are_tried_in_order)
{
    static const struct {
        const char *flag, *list, *pod_host, *outcome;
    } rows[] = {
        {"flag", "listed", "::1", "http://flag"},
        {NULL, "absent::listed:flag", "::1", "http://listed"},
        {NULL, "", "", "http://home"},
        {"absent", "listed", "", "kubeconfig: absent: No such file"},
        {"/dev/zero", "", "", "/dev/zero: larger than the limit of 16777216 bytes"},
        {NULL, "listed:broken", "", "kubeconfig: broken: line 3"},
        {NULL, "absent", "", "no kubeconfig at absent"},
        {"dangling", "", "", "certificate or key file: ./absent: No such file"},
    };
    char home[] = P_tmpdir "/trimtab-test-XXXXXX";
    enter_home(home);
    setenv("KUBERNETES_SERVICE_PORT", "443", true);
    EACH_ROW (row, rows) {
        setenv("KUBECONFIG", row->list, true);
        setenv("KUBERNETES_SERVICE_HOST", row->pod_host, true);
        AUTO_CONFIG struct k8s_config config = {0};
        struct error err;
        bool loaded = k8s_config_load(row->flag, NULL, &config, &err) == 0;
        assert_contains(loaded ? config.server : err.message, row->outcome);
    }
    remove_home(home);
}

RUN_TESTS(cmocka_unit_test(entries_are_read_as_client_go_reads_them),
          cmocka_unit_test(bad_entries_are_refused_without_showing_secrets),
          cmocka_unit_test(bad_documents_are_refused),
          cmocka_unit_test(the_first_file_to_set_an_entry_wins_it_whole),
          cmocka_unit_test(sources_are_tried_in_order))
