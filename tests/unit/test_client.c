/* k8s/client, k8s/transport and k8s/watch, against a scripted server on loopback. */
#include "core/clock.h"
#include "core/loop.h"
#include "k8s/client.h"
#include "k8s/service.h"
#include "k8s/transport.h"
#include "k8s/watch.h"
#include "tests/unit/support.h"

#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#define AUTO_RIG CLEANUP(rig_free)
#define REPLY "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"

struct rig {
    uv_loop_t loop;
    struct k8s_config config;
    struct k8s_client *client;
    struct k8s_cache *cache;
    struct k8s_watch *watch;
    int listener, peer;
    int port;
    struct buf heard; /* the last request */
    bool done;
    int status;
    struct error problem;
};

static sem_t resolving;

/* Stands in for a name server that never answers. libcurl calls this, from a thread, for names
 * only, so no test here can reach beyond loopback. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **ret)
{
    (void)name, (void)service, (void)hints, (void)ret;
    sem_post(&resolving);
    for (;;)
        pause();
}

static void rig_start(struct rig *rig, const char *host)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    rig->peer = -1;
    rig->listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(rig->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(rig->listener, 8), 0);
    assert_int_equal(getsockname(rig->listener, (struct sockaddr *)&address, &size), 0);
    rig->port = ntohs(address.sin_port);

    clearenv();
    uv_loop_init(&rig->loop);
    rig->config.server = xasprintf("http://%s:%d", host, rig->port);
    rig->client = k8s_client_new(&rig->loop, &rig->config, "test", &rig->problem);
    assert_non_null(rig->client);
}

static void rig_free(struct rig *rig)
{
    k8s_watch_free(rig->watch);
    k8s_cache_free(rig->cache);
    k8s_client_free(rig->client);
    assert_int_equal(loop_close(&rig->loop), 0);
    k8s_config_free(&rig->config);
    buf_free(&rig->heard);
    close(rig->listener);
    close(rig->peer);
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct rig *rig = context;
    rig->done = true;
    rig->status = reply->status;
    error_set(&rig->problem, "%s", str_or(reply->problem, ""));
}

static struct k8s_call *send_request(struct rig *rig, enum k8s_verb verb)
{
    AUTO_JSON json_t *body = verb == K8S_GET ? NULL : json_object();
    rig->done = false;
    return k8s_send(rig->client, &(struct k8s_request){verb, &k8s_leases, "a", "b", .body = body},
                    on_reply, rig);
}

/* Runs the client until `fd` is readable, or the call is done. */
static bool await(struct rig *rig, int fd)
{
    while (!rig->done && poll(&(struct pollfd){fd, POLLIN}, 1, 1) <= 0)
        uv_run(&rig->loop, UV_RUN_NOWAIT);
    return !rig->done;
}

/* Reads a request, on a new connection if there is none. Returns whether one came. */
static bool hear(struct rig *rig)
{
    if (rig->peer < 0 && await(rig, rig->listener))
        rig->peer = accept(rig->listener, NULL, NULL);
    buf_truncate(&rig->heard, 0);
    while (!strstr(buf_text(&rig->heard), "\r\n\r\n")) {
        char bytes[4096];
        ssize_t length = await(rig, rig->peer) ? read(rig->peer, bytes, sizeof bytes) : 0;
        if (length <= 0)
            return false;
        buf_add(&rig->heard, bytes, (size_t)length);
    }
    return true;
}

static void say(struct rig *rig, const char *text)
{
    assert_int_equal(write(rig->peer, text, strlen(text)), strlen(text));
}

static void hang_up(struct rig *rig)
{
    close(rig->peer);
    rig->peer = -1;
}

static void answer(struct rig *rig)
{
    assert_true(hear(rig));
    say(rig, REPLY);
    await(rig, -1);
}

/* libcurl repeats a request only if its connection has been used before. */
static void lose_the_second_reply(struct rig *rig, enum k8s_verb verb)
{
    rig_start(rig, "127.0.0.1");
    send_request(rig, K8S_GET);
    answer(rig);
    send_request(rig, verb);
    assert_true(hear(rig));
    hang_up(rig);
}

TEST(a_read_whose_reply_is_lost_is_sent_again)
{
    AUTO_RIG struct rig rig = {0};
    lose_the_second_reply(&rig, K8S_GET);
    answer(&rig);
    assert_int_equal(rig.status, HTTP_OK);
}

TEST(a_write_whose_reply_is_lost_is_not)
{
    AUTO_RIG struct rig rig = {0};
    lose_the_second_reply(&rig, K8S_CREATE);
    assert_false(hear(&rig));
    await(&rig, -1);
    assert_int_equal(rig.status, HTTP_NO_REPLY);
    assert_string_equal(rig.problem.message, "the connection closed before the reply");
}

TEST(a_request_names_the_real_host_and_the_user)
{
    AUTO_RIG struct rig rig = {.config = {.tls_server_name = xstrdup("other.test"),
                                          .username = xstrdup("me"),
                                          .password = xstrdup("pw")}};
    rig_start(&rig, "127.0.0.1");
    send_request(&rig, K8S_GET);
    answer(&rig);
    AUTO_FREE char *host = xasprintf("\r\nHost: 127.0.0.1:%d\r\n", rig.port);
    assert_contains(rig.heard.data, host);
    assert_contains(rig.heard.data, "\r\nAuthorization: Basic bWU6cHc=\r\n");
}

TEST(a_call_can_be_given_up_while_its_name_is_being_resolved)
{
    if (!CURL_AT_LEAST_VERSION(7, 87, 0))
        skip();
    AUTO_RIG struct rig rig = {0};
    sem_init(&resolving, 0, 0);
    rig_start(&rig, "unanswered.invalid");
    struct k8s_call *call = send_request(&rig, K8S_GET);
    while (sem_trywait(&resolving) < 0)
        uv_run(&rig.loop, UV_RUN_NOWAIT);
    k8s_cancel(call);
    assert_false(rig.done);
}

struct download {
    struct transfer transfer; /* first, so that a transfer is its download */
    struct rig *rig;
};

static void on_downloaded(struct transfer *transfer, const char *problem)
{
    on_reply(((struct download *)transfer)->rig, &(struct k8s_reply){.problem = problem});
}

TEST(an_endless_reply_is_refused)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig, "127.0.0.1");
    /* Put there directly, and never touched, since receiving this much would be slow. */
    struct download download = {
        {curl_easy_init(), MINUTE, TRANSFER_LIMIT, .on_done = on_downloaded,
         .received = {xmalloc(TRANSFER_LIMIT), TRANSFER_LIMIT - 1, TRANSFER_LIMIT}},
        &rig};
    struct transport *transport = transport_new(&rig.loop);
    curl_easy_setopt(download.transfer.easy, CURLOPT_URL, rig.config.server);
    transfer_start(transport, &download.transfer);
    answer(&rig);
    assert_string_equal(rig.problem.message, "the reply is larger than 256 MiB");
    curl_easy_cleanup(download.transfer.easy);
    buf_free(&download.transfer.received);
    transport_free(transport);
}

static const struct k8s_request daemon_request = {
    K8S_CALL, &k8s_services, "ns", "p-daemon-svc", .port = 4327, .route = "/counts"};

TEST(a_service_is_called_by_its_name_in_the_cluster_or_through_a_proxy)
{
    AUTO_FREE char *direct = service_url(K8S_ACCESS_DIRECT, &daemon_request);
    AUTO_FREE char *proxied = service_url("http://127.0.0.1:8001/", &daemon_request);
    assert_string_equal(direct, "https://p-daemon-svc.ns.svc:4327/counts");
    assert_string_equal(proxied, "http://127.0.0.1:8001/api/v1/namespaces/ns/services/"
                                 "https:p-daemon-svc:4327/proxy/counts");
    assert_null(service_url(K8S_ACCESS_PROXY, &daemon_request));
}

static void call_service(struct rig *rig)
{
    rig->config.token = xstrdup("s3cret");
    rig_start(rig, "127.0.0.1");
    k8s_client_set_service_access(rig->client, rig->config.server);
    k8s_send(rig->client, &daemon_request, on_reply, rig);
    assert_true(hear(rig));
}

TEST(a_service_gets_no_credential_and_little_room)
{
    static const char filler[4096];
    AUTO_RIG struct rig rig = {0};
    call_service(&rig);
    assert_null(strstr(rig.heard.data, "s3cret"));
    say(&rig, "HTTP/1.1 200 OK\r\n\r\n");
    while (!rig.done) {
        send(rig.peer, filler, sizeof filler, MSG_DONTWAIT | MSG_NOSIGNAL);
        uv_run(&rig.loop, UV_RUN_NOWAIT);
    }
    assert_string_equal(rig.problem.message, "the reply is larger than 1 MiB");
}

TEST(a_silent_service_is_given_up)
{
    AUTO_RIG struct rig rig = {0};
    call_service(&rig);
    await(&rig, -1);
    assert_int_equal(rig.status, HTTP_NO_REPLY);
    assert_contains(rig.problem.message, "timed out");
}

TEST(without_tls_a_request_does_not_wait_for_another_to_end)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig, "127.0.0.1");
    send_request(&rig, K8S_GET);
    send_request(&rig, K8S_GET);
    assert_true(hear(&rig));
    say(&rig, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    assert_true(await(&rig, rig.listener));
}

/* Answers the list, and hears the first request to watch. */
static void start_watching(struct rig *rig, msec_t silence)
{
    rig_start(rig, "127.0.0.1");
    rig->cache = k8s_cache_new((struct k8s_cache_hooks){0});
    rig->watch =
        k8s_watch_start(rig->client, (struct k8s_watch_options){&k8s_leases, .silence = silence,
                                                                .cache = rig->cache});
    assert_true(hear(rig));
    say(rig, "HTTP/1.0 200 OK\r\n\r\n{\"metadata\": {\"resourceVersion\": \"7\"}, \"items\": []}");
    hang_up(rig);
    assert_true(hear(rig));
}

TEST(a_watch_is_to_end_before_its_silence_would_be_taken_for_death)
{
    static const struct {
        msec_t silence;
        long most_seconds;
    } rows[] = {{0, 60}, {30 * SECOND, 20}, {90 * SECOND, 60}, {6 * MINUTE, 240}};
    EACH_ROW (row, rows) {
        AUTO_RIG struct rig rig = {0};
        start_watching(&rig, row->silence);
        assert_contains(rig.heard.data, "&timeoutSeconds=");
        const char *value = strchr(strstr(rig.heard.data, "&timeoutSeconds="), '=') + 1;
        assert_in_range(strtol(value, NULL, 10), row->most_seconds / 2, row->most_seconds);
    }
}

/* Breaks the reply off, and returns how long the client then means to wait. */
static msec_t cut_and_get_pause(struct rig *rig)
{
    shutdown(rig->peer, SHUT_WR);
    await(rig, rig->peer); /* for the client to close its side */
    hang_up(rig);
    return time_to_last_timer(&rig->loop);
}

TEST(a_watch_that_stood_without_an_event_ends_the_back_off)
{
    AUTO_RIG struct rig rig = {0};
    start_watching(&rig, 0);
    for (int failures = 0; failures < 2; failures++) {
        say(&rig, "HTTP/1.0 401 Unauthorized\r\n\r\n");
        hang_up(&rig);
        assert_true(hear(&rig));
    }

    say(&rig, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    /* The period under test: only a watch that has lasted a second counts. */
    for (msec_t until = clock_steady() + SECOND; clock_steady() < until; poll(NULL, 0, 10))
        uv_run(&rig.loop, UV_RUN_NOWAIT);

    /* The first pause is at most 0.5 s, and a third in a row at least 1 s. */
    assert_in_range(cut_and_get_pause(&rig), 0, SECOND * 3 / 4);
    assert_true(hear(&rig));
    assert_contains(rig.heard.data, "resourceVersion=7&watch=true");
}

/* A test that waits for what never comes ends the program, and so fails. */
static int set_deadline(void **state)
{
    (void)state;
    alarm(120);
    return 0;
}

RUN_TESTS(cmocka_unit_test_setup(a_read_whose_reply_is_lost_is_sent_again, set_deadline),
          cmocka_unit_test(a_write_whose_reply_is_lost_is_not),
          cmocka_unit_test(a_request_names_the_real_host_and_the_user),
          cmocka_unit_test(a_call_can_be_given_up_while_its_name_is_being_resolved),
          cmocka_unit_test(a_service_is_called_by_its_name_in_the_cluster_or_through_a_proxy),
          cmocka_unit_test(a_service_gets_no_credential_and_little_room),
          cmocka_unit_test(a_silent_service_is_given_up),
          cmocka_unit_test(without_tls_a_request_does_not_wait_for_another_to_end),
          cmocka_unit_test(a_watch_is_to_end_before_its_silence_would_be_taken_for_death),
          cmocka_unit_test(a_watch_that_stood_without_an_event_ends_the_back_off),
          cmocka_unit_test(an_endless_reply_is_refused))
