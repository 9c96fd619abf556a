#include "k8s/client.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/parse.h"
#include "core/table.h"
#include "core/text.h"
#include "k8s/credentials.h"
#include "k8s/endpoint.h"
#include "k8s/service.h"
#include "k8s/transport.h"

#define REQUEST_SILENCE (70 * SECOND) /* the server gives up after 60 s */
#define LONGEST_RETRY_AFTER MINUTE

enum {
    RETRY_LIMIT = 10
};

enum contact {
    CONTACT_GOOD,
    CONTACT_UNREACHABLE,
    CONTACT_REFUSED,
};

struct k8s_client {
    uv_loop_t *loop;
    struct endpoint endpoint;
    struct credentials *credentials;
    struct transport *transport;
    char *agent;
    const char *service_access;
    uint64_t absences;
    struct k8s_call *calls;
    enum contact contact;
    uint64_t request_count;
};

struct k8s_call {
    struct transfer transfer; /* first, so that a transfer is its call */
    struct k8s_client *client;
    const char *method;
    const char *content_type; /* NULL without a body */
    char *target;
    bool to_service;  /* then its fate says nothing about the API server */
    char *direct_url; /* if it does not go through that at all */
    struct buf body;
    k8s_data_fn *data;
    k8s_reply_fn *done;
    void *context;

    struct curl_slist *headers;
    uv_timer_t *retry_timer;
    unsigned retries;
    unsigned credential;
    bool awaits_credential, reauthenticated;
    struct k8s_call *prev, *next;
};

static void send_when_ready(struct k8s_call *call);

/* Every watch and request meets the same trouble; the user should read of it once. */
static void note_contact(struct k8s_client *client, enum contact contact, const char *problem)
{
    const char *server = client->endpoint.config->server;
    if (contact == client->contact)
        return;
    client->contact = contact;
    if (contact == CONTACT_UNREACHABLE)
        log_error("cannot reach the API server at %s: %s; retrying", server, problem);
    else if (contact == CONTACT_REFUSED)
        log_error("cannot log in to the API server at %s: %s; check the credential in the "
                  "kubeconfig or service account; retrying",
                  server, problem);
    else
        log_info("in contact with the API server at %s", server);
}

static void end_attempt(struct k8s_call *call)
{
    transfer_cancel(&call->transfer);
    curl_easy_cleanup(TAKE(call->transfer.easy));
    curl_slist_free_all(TAKE(call->headers));
    buf_free(&call->transfer.received);
    handle_free(TAKE(call->retry_timer));
}

void k8s_cancel(struct k8s_call *call)
{
    if (!call)
        return;
    end_attempt(call);
    DL_DELETE(call->client->calls, call);
    buf_free(&call->body);
    free(call->target);
    free(call->direct_url);
    free(call);
}

static int status_of(const struct k8s_call *call)
{
    long status = HTTP_NO_REPLY;
    if (call->transfer.easy)
        curl_easy_getinfo(call->transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static void complete(struct k8s_call *call, int status, const char *problem)
{
    AUTO_BUF struct buf body = call->transfer.received;
    call->transfer.received = (struct buf){0};
    AUTO_JSON json_t *failure =
        problem || http_succeeded(status) ? NULL : json_parse(span_of(buf_text(&body)), NULL);
    struct error described;
    if (problem)
        error_set(&described, "%s", problem);
    else if (json_str_at(failure, "message"))
        error_set(&described, "%s", json_str_at(failure, "message"));
    else
        error_set(&described, "HTTP status %d", status);

    if (status == HTTP_UNAUTHORIZED && !call->to_service)
        note_contact(call->client, CONTACT_REFUSED, described.message);
    bool accepted = http_succeeded(status_of(call));
    k8s_reply_fn *done = call->done;
    void *context = call->context;
    k8s_cancel(call);
    done(context, &(struct k8s_reply){status,
                                      {buf_text(&body), body.length},
                                      http_succeeded(status) ? NULL : described.message,
                                      accepted});
}

static void on_retry(uv_timer_t *timer)
{
    send_when_ready(timer->data);
}

/* How long to wait before sending the request again, or -1 not to. */
static msec_t retry_delay(struct k8s_call *call, int status)
{
    if (status == HTTP_UNAUTHORIZED && !call->reauthenticated) {
        call->reauthenticated = true;
        return credentials_refused(call->client->credentials, call->credential) ? 0 : -1;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(call->transfer.easy, CURLINFO_RETRY_AFTER, &seconds);
    bool asked = seconds > 0 && (status == HTTP_TOO_MANY_REQUESTS || status >= HTTP_SERVER_ERROR);
    if (!asked || call->retries++ >= RETRY_LIMIT)
        return -1;
    return MIN(seconds, LONGEST_RETRY_AFTER / SECOND) * SECOND;
}

/* Nothing took the connection, or a load balancer with no server behind it hung up at once. A
 * handshake that was only slow does not count. */
static bool found_nobody(const struct transfer *transfer)
{
    curl_off_t connected = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_CONNECT_TIME_T, &connected);
    return transfer->attempts == 0 && (!connected || clock_steady() - transfer->heard_at < SECOND);
}

static void on_transfer_done(struct transfer *transfer, const char *problem)
{
    struct k8s_call *call = (struct k8s_call *)transfer;
    int status = status_of(call);
    /* A write that was kept from being repeated had a new connection to go on. */
    if (status == HTTP_NO_REPLY && transfer->result != CURLE_ABORTED_BY_CALLBACK)
        note_contact(call->client, CONTACT_UNREACHABLE, problem);
    else if (status != HTTP_UNAUTHORIZED && !problem)
        note_contact(call->client, CONTACT_GOOD, NULL);
    call->client->absences += status == HTTP_NO_REPLY && found_nobody(transfer);
    /* A certificate that cannot be presented never draws a 401. */
    if (transfer->result == CURLE_SSL_CERTPROBLEM)
        credentials_refused(call->client->credentials, call->credential);

    msec_t delay = problem ? -1 : retry_delay(call, status);
    if (delay < 0) {
        complete(call, problem ? HTTP_NO_REPLY : status, problem);
        return;
    }
    end_attempt(call);
    call->retry_timer = timer_new(call->client->loop, call);
    timer_after(call->retry_timer, delay, on_retry);
}

static void on_service_done(struct transfer *transfer, const char *problem)
{
    struct k8s_call *call = (struct k8s_call *)transfer;
    complete(call, problem ? HTTP_NO_REPLY : status_of(call), problem);
}

static void on_transfer_data(struct transfer *transfer)
{
    struct k8s_call *call = (struct k8s_call *)transfer;
    if (!http_succeeded(status_of(call)))
        return;
    note_contact(call->client, CONTACT_GOOD, NULL);
    AUTO_BUF struct buf data = transfer->received;
    transfer->received = (struct buf){0};
    if (!call->data(call->context, span_of_buf(&data)))
        complete(call, HTTP_NO_REPLY, "broken off");
}

static void address_to_server(struct k8s_call *call, CURL *easy)
{
    struct k8s_client *client = call->client;
    endpoint_apply(&client->endpoint, easy, call->target);
    if (client->endpoint.host_header)
        call->headers = curl_slist_append(call->headers, client->endpoint.host_header);
    call->credential = credentials_apply(client->credentials, easy, &call->headers);
    client->request_count++;
}

static void send_now(struct k8s_call *call)
{
    CURL *easy = call->transfer.easy = curl_easy_init();
    if (!easy)
        out_of_memory();
    curl_easy_setopt(easy, CURLOPT_USERAGENT, call->client->agent);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    if (call->to_service)
        curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)SERVICE_TIME_LIMIT);

    call->headers = curl_slist_append(NULL, "Accept: application/json");
    if (call->content_type) {
        call->headers = curl_slist_append(call->headers, call->content_type);
        call->headers = curl_slist_append(call->headers, "Expect:");
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body.data);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.length);
    }
    if (call->direct_url)
        service_apply(easy, call->direct_url);
    else
        address_to_server(call, easy);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);

    log_debug("%s %s", call->method, call->target);
    transfer_start(call->client->transport, &call->transfer);
}

static void send_when_ready(struct k8s_call *call)
{
    call->awaits_credential = !call->direct_url && !credentials_ready(call->client->credentials);
    if (!call->awaits_credential)
        send_now(call);
}

static void on_credentials(void *context, const char *problem)
{
    struct k8s_client *client = context;
    /* A callback may start and cancel calls, so look afresh each time. New calls join at the end,
     * and wait for a run of their own. */
    size_t waiting = 0;
    for (const struct k8s_call *call = client->calls; call; call = call->next)
        waiting += call->awaits_credential;
    for (; waiting > 0; waiting--) {
        struct k8s_call *call;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot know that call->client is client */
        DL_SEARCH_SCALAR(client->calls, call, awaits_credential, true);
        if (!call)
            break;
        call->awaits_credential = false;
        if (problem)
            complete(call, HTTP_UNAUTHORIZED, problem);
        else
            send_now(call);
    }
}

static struct k8s_call *call_new(struct k8s_client *client, const char *method, const char *target,
                                 k8s_reply_fn *done, void *context)
{
    struct k8s_call *call = xmalloc(sizeof *call);
    *call = (struct k8s_call){.transfer = {.silence = REQUEST_SILENCE,
                                           .limit = TRANSFER_LIMIT,
                                           .on_done = on_transfer_done},
                              .client = client,
                              .method = method,
                              .target = xstrdup(target),
                              .done = done,
                              .context = context};
    DL_APPEND(client->calls, call);
    return call;
}

struct k8s_call *k8s_send(struct k8s_client *client, const struct k8s_request *request,
                          k8s_reply_fn *done, void *context)
{
    AUTO_BUF struct buf target = {0};
    k8s_request_path(request, &target);
    k8s_query_add(&target, "labelSelector", request->selector);
    k8s_query_add(&target, "dryRun", request->dry_run ? "All" : NULL);

    const char *method = k8s_verb_method(request->verb);
    struct k8s_call *call = call_new(client, method, buf_text(&target), done, context);
    call->transfer.only_once = k8s_request_writes(request);
    if (request->verb == K8S_CALL) {
        call->to_service = true;
        call->direct_url = service_url(client->service_access, request);
        call->transfer.limit = SERVICE_REPLY_LIMIT;
        call->transfer.on_done = on_service_done;
    }
    if (request->body) {
        /* With a body, a DELETE takes its options from there alone. */
        AUTO_JSON json_t *body = json_copy((json_t *)request->body);
        if (request->verb == K8S_DELETE && request->dry_run)
            json_object_set_new(body, "dryRun", json_pack("[s]", "All"));
        json_write(&call->body, body);
        call->content_type = streq(method, "PATCH") ? "Content-Type: application/merge-patch+json"
                                                    : "Content-Type: application/json";
    }
    send_when_ready(call);
    return call;
}

struct k8s_call *k8s_stream(struct k8s_client *client, const char *target, msec_t silence,
                            k8s_data_fn *data, k8s_reply_fn *done, void *context)
{
    struct k8s_call *call = call_new(client, "GET", target, done, context);
    call->data = data;
    call->transfer.on_data = on_transfer_data;
    call->transfer.silence = silence;
    send_when_ready(call);
    return call;
}

struct k8s_client *k8s_client_new(uv_loop_t *loop, const struct k8s_config *config,
                                  const char *agent, struct error *err)
{
    struct k8s_client *client = xcalloc(1, sizeof *client);
    client->loop = loop;
    client->agent = xstrdup(agent);
    client->transport = transport_new(loop);
    if (endpoint_init(&client->endpoint, config, err) < 0 ||
        !(client->credentials = credentials_new(loop, config, on_credentials, client, err))) {
        k8s_client_free(client);
        return NULL;
    }
    return client;
}

void k8s_client_free(struct k8s_client *client)
{
    if (!client)
        return;
    struct k8s_call *call;
    struct k8s_call *next;
    DL_FOREACH_SAFE (client->calls, call, next)
        k8s_cancel(call);
    transport_free(client->transport);
    credentials_free(client->credentials);
    endpoint_free(&client->endpoint);
    free(client->agent);
    free(client);
}

void k8s_client_set_service_access(struct k8s_client *client, const char *access)
{
    client->service_access = access;
}

uv_loop_t *k8s_client_loop(const struct k8s_client *client)
{
    return client->loop;
}

uint64_t k8s_client_request_count(const struct k8s_client *client)
{
    return client->request_count;
}

bool k8s_call_is_accepted(const struct k8s_call *call)
{
    return http_succeeded(status_of(call));
}

uint64_t k8s_client_absences(const struct k8s_client *client)
{
    return client->absences;
}
