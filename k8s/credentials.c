#include "k8s/credentials.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/text.h"
#include "k8s/endpoint.h"
#include "k8s/exec.h"

#include <string.h>

#define FILE_LIFE MINUTE
#define SPACE " \t\r\n"

enum {
    FILE_LIMIT = 1 << 20
};

struct credentials {
    uv_loop_t *loop;
    const struct k8s_config *config;
    credentials_fn *refreshed;
    void *context;
    unsigned serial;
    char *token;
    char *cert_pem, *key_pem; /* from files */
    msec_t files_read_at;
    json_t *issued; /* the plugin's, while it holds */
    struct exec_run *run;
};

/* Stores `text`, which it takes, as one part of the credential. */
static void set_part(struct credentials *credentials, char **part, char *text)
{
    credentials->serial += !streq(text, *part);
    free(*part);
    *part = text;
}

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

    set_part(credentials, &credentials->token, xstrndup(text, length));
    return 0;
}

static int read_token_file(struct credentials *credentials, struct error *err)
{
    const char *path = credentials->config->token_file;
    AUTO_BUF struct buf text = {0};
    if (buf_read_file(&text, path, FILE_LIMIT, err) < 0)
        return error_wrap(err, "token file");
    if (set_token(credentials, buf_text(&text), err) < 0)
        return error_wrap(err, "token file: %s", path);
    return 0;
}

static int read_pem(struct credentials *credentials, const char *path, char **pem,
                    struct error *err)
{
    AUTO_BUF struct buf text = {0};
    if (!path)
        return 0;
    if (buf_read_file(&text, path, FILE_LIMIT, err) < 0)
        return error_wrap(err, "certificate or key file");
    set_part(credentials, pem, buf_take(&text));
    return 0;
}

/* Given the path instead of the text, libcurl would go on using the connection that it made with
 * the certificate before, even once that has expired. */
static int read_certificate_files(struct credentials *credentials, struct error *err)
{
    const struct k8s_config *config = credentials->config;
    if (read_pem(credentials, config->cert_file, &credentials->cert_pem, err) < 0)
        return -1;
    return read_pem(credentials, config->key_file, &credentials->key_pem, err);
}

static void reread_files(struct credentials *credentials)
{
    struct error err;
    credentials->files_read_at = clock_steady();
    if (credentials->config->token_file && read_token_file(credentials, &err) < 0)
        log_warn("%s; keeping the last token", err.message);
    if (read_certificate_files(credentials, &err) < 0)
        log_warn("%s; keeping the last one", err.message);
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
    *credentials =
        (struct credentials){loop, config, refreshed, context, .files_read_at = clock_steady()};
    if (exec_check(config, err) < 0 || read_certificate_files(credentials, err) < 0 ||
        (config->token && set_token(credentials, config->token, err) < 0) ||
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
    free(credentials->cert_pem);
    free(credentials->key_pem);
    free(credentials);
}

bool credentials_ready(struct credentials *credentials)
{
    const struct k8s_config *config = credentials->config;
    if (clock_steady() - credentials->files_read_at >= FILE_LIFE)
        reread_files(credentials);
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
    easy_set_pem(easy, CURLOPT_SSLCERT_BLOB, str_or(config->cert_pem, credentials->cert_pem));
    easy_set_pem(easy, CURLOPT_SSLKEY_BLOB, str_or(config->key_pem, credentials->key_pem));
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
    if (serial == credentials->serial)
        reread_files(credentials);
    if (serial == credentials->serial)
        json_decref(TAKE(credentials->issued));
    return serial != credentials->serial || credentials->config->exec;
}
