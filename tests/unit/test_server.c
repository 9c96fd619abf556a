/* The clients are plain sockets on loopback, and the loop turns while they wait. */
#include "core/server.h"
#include "tests/unit/support.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define AUTO_RIG CLEANUP(rig_stop)
#define PROBE "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"

enum {
    LARGE_BODY = SERVER_UNSENT_LIMIT + 1
};

struct rig {
    uv_loop_t loop;
    struct server *server;
    struct sockaddr_storage address;
    int answered;
};

static void handle(void *context, const char *path, struct server_reply *reply)
{
    struct rig *rig = context;
    rig->answered++;
    if (streq(path, "/large")) {
        AUTO_FREE char *zeros = xcalloc(LARGE_BODY, 1);
        buf_add(&reply->body, zeros, LARGE_BODY);
    } else if (streq(path, "/readyz")) {
        reply->status = 503;
        reply->content_type = "text/x-empty";
    } else {
        buf_printf(&reply->body, "path=%s", path);
    }
}

static bool rig_start_on(struct rig *rig, const char *host)
{
    struct error err;
    AUTO_FREE char *any_port = xasprintf("%s:0", host);
    uv_loop_init(&rig->loop);
    rig->server = server_new(&rig->loop, any_port, handle, rig, &err);
    if (!rig->server)
        return false;
    server_set_time_limit(rig->server, HOUR);
    AUTO_FREE char *bound = xasprintf("%s:%d", host, server_port(rig->server));
    return server_address_parse(bound, &rig->address, &err) == 0;
}

static void rig_start(struct rig *rig)
{
    assert_true(rig_start_on(rig, "127.0.0.1"));
}

static void rig_stop(struct rig *rig)
{
    server_free(rig->server);
    assert_int_equal(loop_close(&rig->loop), 0);
}

static void say(struct rig *rig, int client, const char *text, size_t length)
{
    assert_int_equal(send(client, text, length, MSG_NOSIGNAL), length);
    uv_run(&rig->loop, UV_RUN_NOWAIT);
}

static int dial(struct rig *rig, const char *request)
{
    int client = socket(rig->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(client, (struct sockaddr *)&rig->address, sizeof rig->address), 0);
    say(rig, client, request, strlen(request));
    return client;
}

static void await_answers(struct rig *rig, int count)
{
    while (rig->answered < count)
        uv_run(&rig->loop, UV_RUN_ONCE);
}

/* Reads until the server ends the connection, then closes it. */
static struct buf hear(struct rig *rig, int client)
{
    struct buf reply = {0};
    char chunk[1 << 16];
    for (;;) {
        uv_run(&rig->loop, UV_RUN_NOWAIT);
        ssize_t length = recv(client, chunk, sizeof chunk, MSG_DONTWAIT);
        if (length > 0)
            buf_add(&reply, chunk, (size_t)length);
        else if (length < 0 && errno == EAGAIN)
            poll(&(struct pollfd){client, POLLIN}, 1, 1);
        else
            break;
    }
    close(client);
    return reply;
}

static void expect_reply(struct rig *rig, int client, const char *start, const char *end)
{
    AUTO_BUF struct buf reply = hear(rig, client);
    expect(str_starts(reply.data, start) && str_ends(reply.data, end), "got \"%s\", not %s...%s",
           buf_text(&reply), start, end);
}

static void expect_probe_answered(struct rig *rig, int client)
{
    expect_reply(rig, client, "HTTP/1.1 200 OK\r\n", "\r\n\r\npath=/healthz");
}

static size_t bytes_heard(struct rig *rig, int client)
{
    AUTO_BUF struct buf reply = hear(rig, client);
    return reply.length;
}

TEST(each_request_gets_one_reply)
{
    static const struct {
        const char *request, *start, *header, *end;
    } rows[] = {
        {"GET /a?b=c HTTP/1.0\r\n\r\n", "HTTP/1.1 200 OK\r\n",
         "\r\nContent-Type: text/plain; charset=utf-8\r\n", "\r\n\r\npath=/a"},
        {"HEAD /a HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n", "\r\nContent-Length: 7\r\n",
         "\r\n\r\n"},
        {"GET /readyz HTTP/1.1\r\n\r\n", "HTTP/1.1 503 Service Unavailable\r\n",
         "\r\nContent-Type: text/x-empty\r\n", "\r\n\r\n"},
        {"GET /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n", "HTTP/1.1 200",
         "\r\nConnection: close\r\n", "path=/a"},
        {"POST /a HTTP/1.1\r\nContent-Length: 99\r\n\r\nx", "HTTP/1.1 405",
         "\r\nAllow: GET, HEAD\r\n", "Not Allowed\n"},
        {"GET /a HTTP/1.1\r\nno colon\r\n\r\n", "HTTP/1.1 400", "", ""},
    };
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    EACH_ROW (row, rows) {
        AUTO_BUF struct buf reply = hear(&rig, dial(&rig, row->request));
        const char *text = buf_text(&reply);
        expect(str_starts(text, row->start) && strstr(text, row->header) &&
                   str_ends(text, row->end),
               "\"%s\" got \"%s\"", row->request, text);
    }
}

TEST(what_is_not_http_reaches_no_handler)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    bytes_heard(&rig, dial(&rig, "\x16\x03\x01 a TLS greeting\r\n"));
    assert_int_equal(rig.answered, 0);
}

TEST(a_request_may_come_a_byte_at_a_time)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    int client = dial(&rig, "");
    for (const char *at = PROBE; *at; at++)
        say(&rig, client, at, 1);
    expect_probe_answered(&rig, client);
}

TEST(a_request_may_come_near_the_limit_and_not_pass_it)
{
    static const char form[] = "GET /healthz HTTP/1.1\r\nA: %0*d\r\n\r\n";
    AUTO_FREE char *large = xasprintf(form, SERVER_REQUEST_LIMIT - 1024, 0);
    AUTO_FREE char *too_large = xasprintf(form, SERVER_REQUEST_LIMIT, 0);
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    expect_probe_answered(&rig, dial(&rig, large));
    expect_reply(&rig, dial(&rig, too_large), "HTTP/1.1 431", "");
}

TEST(a_client_that_never_finishes_is_dropped)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    server_set_time_limit(rig.server, 1);
    assert_int_equal(bytes_heard(&rig, dial(&rig, "GET / HT")), 0);
}

TEST(idle_clients_make_way_for_a_probe)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    int idle[SERVER_CONNECTION_LIMIT];
    EACH_ROW (client, idle)
        *client = dial(&rig, "");
    expect_probe_answered(&rig, dial(&rig, PROBE));
    assert_int_equal(bytes_heard(&rig, idle[0]), 0);
    say(&rig, idle[1], PROBE, strlen(PROBE));
    expect_probe_answered(&rig, idle[1]);
    for (size_t i = 2; i < COUNT(idle); i++)
        close(idle[i]);
}

TEST(a_client_that_does_not_read_gives_up_its_reply)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    int stalled = dial(&rig, "GET /large HTTP/1.1\r\n\r\n");
    await_answers(&rig, 1);
    expect_probe_answered(&rig, dial(&rig, PROBE));
    assert_true(bytes_heard(&rig, stalled) < LARGE_BODY);
}

TEST(a_client_that_has_stopped_writing_gets_all_of_its_reply)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    int client = dial(&rig, "GET /large HTTP/1.1\r\n\r\n");
    shutdown(client, SHUT_WR);
    assert_true(bytes_heard(&rig, client) > LARGE_BODY);
}

TEST(either_side_may_go_in_the_middle_of_a_reply)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    close(dial(&rig, "GET /large HTTP/1.1\r\n\r\n"));
    int client = dial(&rig, "GET /large HTTP/1.1\r\n\r\n");
    await_answers(&rig, 2);
    server_free(TAKE(rig.server));
    assert_true(bytes_heard(&rig, client) < LARGE_BODY);
}

TEST(ipv6_is_served)
{
    struct rig rig = {0};
    bool has_loopback = rig_start_on(&rig, "[::1]");
    if (has_loopback)
        expect_probe_answered(&rig, dial(&rig, PROBE));
    rig_stop(&rig);
    if (!has_loopback)
        skip();
}

/* These are parsed and never bound. */
TEST(addresses_are_read_or_refused)
{
    static const struct {
        const char *text, *host;
    } rows[] = {
        {"127.0.0.1:8080", "127.0.0.1"},
        {"localhost:8080", "127.0.0.1"},
        {"[::1]:8080", "::1"},
        {"0.0.0.0:8080", "0.0.0.0"},
        {"8080"},
        {""},
        {":"},
        {":65536"},
        {":http"},
        {"::1:8080"},
        {"[::1]"},
        {"[]:8080"},
        {"[127.0.0.1]:8080"},
        {"host.invalid:8080"},
    };
    struct error err;
    struct sockaddr_storage address;
    char host[INET6_ADDRSTRLEN];
    EACH_ROW (row, rows) {
        bool parsed = server_address_parse(row->text, &address, &err) == 0 &&
                      uv_ip_name((struct sockaddr *)&address, host, sizeof host) == 0;
        expect_text(row->text, parsed ? host : NULL, row->host);
    }
    assert_int_equal(server_address_parse(":8080", &address, &err), 0);
    uv_ip_name((struct sockaddr *)&address, host, sizeof host);
    assert_true(str_in(host, "::", "0.0.0.0"));
}

TEST(a_failure_to_listen_names_the_address)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    struct error err;
    AUTO_FREE char *taken = xasprintf("localhost:%d", server_port(rig.server));
    assert_null(server_new(&rig.loop, taken, handle, NULL, &err));
    assert_contains(err.message, taken);
    assert_contains(err.message, "address already in use");
    assert_null(server_new(&rig.loop, "localhost", handle, NULL, &err));
    assert_contains(err.message, "cannot listen on \"localhost\": expected HOST:PORT");
}

RUN_TESTS(cmocka_unit_test(each_request_gets_one_reply),
          cmocka_unit_test(a_request_may_come_a_byte_at_a_time),
          cmocka_unit_test(what_is_not_http_reaches_no_handler),
          cmocka_unit_test(a_request_may_come_near_the_limit_and_not_pass_it),
          cmocka_unit_test(a_client_that_never_finishes_is_dropped),
          cmocka_unit_test(idle_clients_make_way_for_a_probe),
          cmocka_unit_test(a_client_that_does_not_read_gives_up_its_reply),
          cmocka_unit_test(a_client_that_has_stopped_writing_gets_all_of_its_reply),
          cmocka_unit_test(either_side_may_go_in_the_middle_of_a_reply),
          cmocka_unit_test(ipv6_is_served), cmocka_unit_test(addresses_are_read_or_refused),
          cmocka_unit_test(a_failure_to_listen_names_the_address))
