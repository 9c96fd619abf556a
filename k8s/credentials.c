#include "k8s/credentials.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/text.h"
#include "k8s/endpoint.h"
#include "k8s/exec.h"

#include <string.h>

#define TOKEN_FILE_LIFE MINUTE
#define SPACE " \t\r\n"

enum {
    TOKEN_LIMIT = 1 << 20
};

struct credentials {
    uv_loop_t *loop;
    const struct k8s_config *config;
    credentials_fn *refreshed;
    void *context;
    unsigned serial;
    char *token;
    msec_t token_read_at;
    json_t *issued; /* the plugin's, while it holds */
    struct exec_run *run;
};

/* Takes `text` without the space around it. A line break inside would forge a header. */
static int set_token(struct credentials *credentials, const char *text, struct error *err)
{
    text += strspn(text, SPACE);
    size_t length = strcspn(text, "\r\n");
    if (text[length + strspn(text + length, SPACE)] != '\0')
        return error_set(err, "the token has more than one line");
    while (length > 0 && strchr(SPACE, text[length - 1]))
        length--;
    if (length == 0)
        return error_set(err, "the token is empty");

    char *token = xstrndup(text, length);
    credentials->serial += !streq(token, credentials->token);
    free(credentials->token);
    credentials->token = token;
    return 0;
}

static int read_token_file(struct credentials *credentials, struct error *err)
{
    const char *path = credentials->config->token_file;
    AUTO_BUF struct buf text = {0};
    credentials->token_read_at = clock_steady();
    if (buf_read_file(&text, path, TOKEN_LIMIT, err) < 0)
        return error_wrap(err, "token file");
    if (set_token(credentials, buf_text(&text), err) < 0)
        return error_wrap(err, "token file: %s", path);
    return 0;
}

static void reread_token_file(struct credentials *credentials)
{
    struct error err;
    if (read_token_file(credentials, &err) < 0)
        log_warn("%s; keeping the last token", err.message);
}

static void on_plugin_done(void *context, const json_t *status, const char *problem)
{
    struct credentials *credentials = context;
    const char *token = json_str_at(status, "token");
    struct error err;
    credentials->run = NULL;
    free(TAKE(credentials->token));
    if (!str_empty(token) && set_token(credentials, token, &err) < 0) {
        error_wrap(&err, "exec plugin");
        problem = err.message;
    }
    if (!problem) {
        credentials->issued = json_deep_copy(status);
        credentials->serial++;
    }
    credentials->refreshed(credentials->context, problem);
}

struct credentials *credentials_new(uv_loop_t *loop, const struct k8s_config *config,
                                    credentials_fn *refreshed, void *context, struct error *err)
{
    struct credentials *credentials = xmalloc(sizeof *credentials);
    *credentials = (struct credentials){loop, config, refreshed, context};
    if ((config->token && set_token(credentials, config->token, err) < 0) ||
        (config->token_file && read_token_file(credentials, err) < 0 && !config->token)) {
        credentials_free(credentials);
        return NULL;
    }
    return credentials;
}

void credentials_free(struct credentials *credentials)
{
    if (!credentials)
        return;
    exec_cancel(credentials->run);
    json_decref(credentials->issued);
    free(credentials->token);
    free(credentials);
}

bool credentials_ready(struct credentials *credentials)
{
    const struct k8s_config *config = credentials->config;
    if (config->token_file && clock_steady() - credentials->token_read_at >= TOKEN_FILE_LIFE)
        reread_token_file(credentials);
    if (!config->exec)
        return true;

    msec_t expiry = timestamp_parse(json_str_at(credentials->issued, "expirationTimestamp"));
    if (expiry != 0 && clock_wall() >= expiry)
        json_decref(TAKE(credentials->issued));
    if (!credentials->issued && !credentials->run)
        credentials->run = exec_start(credentials->loop, config, on_plugin_done, credentials);
    return credentials->issued != NULL;
}

static void apply_certificate(const struct credentials *credentials, CURL *easy)
{
    const struct k8s_config *config = credentials->config;
    const json_t *issued = credentials->issued;
    if (!str_empty(json_str_at(issued, "clientCertificateData"))) {
        easy_set_pem(easy, CURLOPT_SSLCERT_BLOB, json_str_at(issued, "clientCertificateData"));
        easy_set_pem(easy, CURLOPT_SSLKEY_BLOB, json_str_at(issued, "clientKeyData"));
        return;
    }
    curl_easy_setopt(easy, CURLOPT_SSLCERT, config->cert_file);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, config->key_file);
    easy_set_pem(easy, CURLOPT_SSLCERT_BLOB, config->cert_pem);
    easy_set_pem(easy, CURLOPT_SSLKEY_BLOB, config->key_pem);
}

unsigned credentials_apply(const struct credentials *credentials, CURL *easy,
                           struct curl_slist **headers)
{
    const struct k8s_config *config = credentials->config;
    apply_certificate(credentials, easy);
    if (credentials->token) {
        AUTO_FREE char *header = xasprintf("Authorization: Bearer %s", credentials->token);
        *headers = curl_slist_append(*headers, header);
    } else if (config->username) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, config->username);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, config->password);
    }
    JSON_EACH (header, config->impersonation)
        *headers = curl_slist_append(*headers, json_string_value(header));
    return credentials->serial;
}

bool credentials_refused(struct credentials *credentials, unsigned serial)
{
    if (serial == credentials->serial && credentials->config->token_file)
        reread_token_file(credentials);
    if (serial == credentials->serial)
        json_decref(TAKE(credentials->issued));
    return serial != credentials->serial || credentials->config->exec;
}
