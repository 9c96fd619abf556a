#include "core/server.h"

#include "core/table.h"
#include "core/text.h"

#include <errno.h>
#include <microhttpd.h>
#include <unistd.h>

/* libmicrohttpd speaks HTTP and owns the sockets. It has no thread: the loop watches its epoll
 * descriptor. Its own limits would turn new clients away and let a trickling one stay, so the
 * limits on time, on connections and on unsent replies are kept here. */
struct server {
    struct MHD_Daemon *daemon;
    uv_poll_t *poll;
    uv_timer_t *timer;
    server_handler_fn *handler;
    void *context;
    msec_t time_limit;
    struct connection *connections; /* oldest first, without those that have been dropped */
    size_t connection_count;
};

/* Lives from the daemon's accepting its socket to just before it closes that. */
struct connection {
    struct server *server;
    int socket;
    uv_timer_t *deadline; /* NULL once it has been dropped */
    size_t unsent;        /* the size of its reply */
    struct connection *prev, *next;
};

static void forget(struct connection *connection)
{
    if (!connection->deadline)
        return;
    DL_DELETE(connection->server->connections, connection);
    connection->server->connection_count--;
    handle_free(TAKE(connection->deadline));
}

/* The daemon has no call for this. It sees a hang-up, and closes the socket. */
static void drop(struct connection *connection)
{
    forget(connection);
    shutdown(connection->socket, SHUT_RDWR);
}

static void on_deadline(uv_timer_t *timer)
{
    drop(timer->data);
}

static struct connection *admit(struct server *server, int socket)
{
    if (server->connection_count == SERVER_CONNECTION_LIMIT)
        drop(server->connections);
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){server, socket, timer_new(server->timer->loop, connection)};
    timer_after(connection->deadline, server->time_limit, on_deadline);
    DL_APPEND(server->connections, connection);
    server->connection_count++;
    return connection;
}

static void on_connection(void *server, struct MHD_Connection *client, void **connection,
                          enum MHD_ConnectionNotificationCode news)
{
    if (news == MHD_CONNECTION_NOTIFY_STARTED) {
        int socket = MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *connection = admit(server, socket);
    } else {
        forget(*connection);
        free(*connection);
    }
}

/* Drops the oldest of the clients that have not taken their replies. */
static void limit_unsent(struct server *server)
{
    size_t unsent = 0;
    struct connection *connection;
    struct connection *next;
    DL_FOREACH (server->connections, connection)
        unsent += connection->unsent;
    DL_FOREACH_SAFE (server->connections, connection, next) {
        if (unsent > SERVER_UNSENT_LIMIT && connection->unsent > 0) {
            unsent -= connection->unsent;
            drop(connection);
        }
    }
}

/* Takes the reply's body. */
static enum MHD_Result send_reply(struct MHD_Connection *client, struct server_reply *reply)
{
    struct connection *connection =
        MHD_get_connection_info(client, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    limit_unsent(connection->server);
    connection->unsent = reply->body.length;

    struct MHD_Response *response = MHD_create_response_from_buffer(
        connection->unsent, buf_take(&reply->body), MHD_RESPMEM_MUST_FREE);
    if (!response)
        out_of_memory();
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result result = MHD_queue_response(client, (unsigned)reply->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Answers as soon as the headers are in, so a body is never read. */
static enum MHD_Result
on_request(void *owner, struct MHD_Connection *client, const char *path, const char *method,
           const char *version, const char *body,
           size_t *body_length, /* NOLINT(readability-non-const-parameter): it is prescribed */
           void **state)
{
    (void)version, (void)body, (void)body_length, (void)state;
    const struct server *server = owner;
    struct server_reply reply = {MHD_HTTP_OK, "text/plain; charset=utf-8"};
    if (str_in(method, MHD_HTTP_METHOD_GET, MHD_HTTP_METHOD_HEAD)) {
        server->handler(server->context, path, &reply);
    } else {
        reply.status = MHD_HTTP_METHOD_NOT_ALLOWED;
        buf_puts(&reply.body, "Method Not Allowed\n");
    }
    return send_reply(client, &reply);
}

/* The daemon takes one step for each client, and says when it has more to do. */
static void run_daemon(uv_timer_t *timer)
{
    const struct server *server = timer->data;
    MHD_UNSIGNED_LONG_LONG delay;
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &delay) == MHD_YES)
        timer_after(timer, (msec_t)delay, run_daemon);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    const struct server *server = poll->data;
    run_daemon(server->timer);
}

static bool has_ipv6(void)
{
    int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe >= 0)
        close(probe);
    return probe >= 0;
}

static bool parse_host(const char *host, int port, struct sockaddr_storage *ret)
{
    if (str_empty(host))
        host = has_ipv6() ? "[::]" : "0.0.0.0"; /* The first takes IPv4 as well. */
    if (streq(host, "localhost"))
        host = "127.0.0.1";
    if (!str_starts(host, "[") || !str_ends(host, "]"))
        return uv_ip4_addr(host, port, (struct sockaddr_in *)ret) == 0;
    AUTO_FREE char *bare = xstrndup(host + 1, strlen(host) - 2);
    return uv_ip6_addr(bare, port, (struct sockaddr_in6 *)ret) == 0;
}

int server_address_parse(const char *address, struct sockaddr_storage *ret, struct error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || !str_to_natural(colon + 1, &port) || port > UINT16_MAX)
        return error_set(err, "expected HOST:PORT or :PORT, with a port up to 65535");
    AUTO_FREE char *host = xstrndup(address, (size_t)(colon - address));
    if (!parse_host(host, (int)port, ret))
        return error_set(err, "the host must be localhost or an IP address, with IPv6 in brackets");
    return 0;
}

/* Returns a listening socket, or -1. The daemon would make one, but not say why it cannot. */
static int listen_on(const char *address, struct error *err)
{
    struct sockaddr_storage parsed = {0};
    if (server_address_parse(address, &parsed, err) < 0)
        return -1;
    int listener = socket(parsed.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return error_set(err, "%s", uv_strerror(-errno));
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int));
    if (parsed.ss_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){false}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&parsed, sizeof parsed) == 0 &&
        listen(listener, SERVER_CONNECTION_LIMIT) == 0)
        return listener;
    error_set(err, "%s", uv_strerror(-errno));
    close(listener);
    return -1;
}

static int start_daemon(struct server *server, const char *address, struct error *err)
{
    int listener = listen_on(address, err);
    if (listener < 0)
        return -1;
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)SERVER_REQUEST_LIMIT, MHD_OPTION_END);
    return server->daemon ? 0 : error_set(err, "libmicrohttpd did not start");
}

struct server *server_new(uv_loop_t *loop, const char *address, server_handler_fn *handler,
                          void *context, struct error *err)
{
    struct server *server = xmalloc(sizeof *server);
    *server =
        (struct server){.handler = handler, .context = context, .time_limit = SERVER_TIME_LIMIT};
    if (start_daemon(server, address, err) < 0) {
        error_wrap(err, "cannot listen on \"%s\"", address);
        free(server);
        return NULL;
    }
    server->timer = timer_new(loop, server);
    server->poll = xmalloc(sizeof *server->poll);
    uv_poll_init(loop, server->poll,
                 MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    server->poll->data = server;
    uv_poll_start(server->poll, UV_READABLE, on_poll);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    handle_free(server->poll); /* before its descriptor is closed */
    handle_free(server->timer);
    MHD_stop_daemon(server->daemon);
    free(server);
}

int server_port(const struct server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
}

void server_set_time_limit(struct server *server, msec_t limit)
{
    server->time_limit = limit;
}
