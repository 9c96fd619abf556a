#include "core/server.h"

#include "core/table.h"
#include "core/text.h"

#include <http_parser.h>
#include <unistd.h>

/* Below the connection limit, so that one burst cannot push out a client before it is read. */
enum {
    BACKLOG = SERVER_CONNECTION_LIMIT / 2
};

/* Freed by its socket's close callback, which follows that of a write in flight. */
struct connection {
    uv_tcp_t socket;
    struct server *server;
    uv_timer_t *deadline;
    http_parser parser;
    struct buf target;
    size_t received;
    bool headers_read;
    bool answered;
    bool peer_done;
    struct buf head, body; /* of the reply, until it is sent */
    uv_write_t write;
    uv_shutdown_t shutdown;
    struct connection *prev, *next;
};

struct server {
    uv_tcp_t *listener;
    server_handler_fn *handler;
    void *context;
    msec_t time_limit;
    struct connection *connections; /* oldest first */
    size_t connection_count;
    char input[4096]; /* shared, since each read is parsed before the next */
};

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->socket;
}

static void on_closed(uv_handle_t *socket)
{
    struct connection *connection = socket->data;
    buf_free(&connection->target);
    buf_free(&connection->head);
    buf_free(&connection->body);
    free(connection);
}

static void drop(struct connection *connection)
{
    uv_handle_t *socket = (uv_handle_t *)&connection->socket;
    if (uv_is_closing(socket))
        return;
    DL_DELETE(connection->server->connections, connection);
    connection->server->connection_count--;
    handle_free(connection->deadline);
    uv_close(socket, on_closed);
}

static void on_deadline(uv_timer_t *timer)
{
    drop(timer->data);
}

/* Closing a socket that has unread input resets it, which can lose the reply on its way. So only
 * our half is shut, and the client's end of input or the deadline does the rest. */
static void on_written(uv_write_t *write, int status)
{
    struct connection *connection = write->handle->data;
    buf_free(&connection->head);
    buf_free(&connection->body);
    if (status < 0 || connection->peer_done ||
        uv_shutdown(&connection->shutdown, stream_of(connection), NULL) < 0)
        drop(connection);
}

/* Drops the oldest of the clients that have not taken their replies. */
static void limit_unsent(struct server *server)
{
    size_t unsent = 0;
    struct connection *connection;
    struct connection *next;
    DL_FOREACH (server->connections, connection)
        unsent += connection->body.length;
    DL_FOREACH_SAFE (server->connections, connection, next) {
        if (unsent > SERVER_UNSENT_LIMIT && connection->body.length > 0) {
            unsent -= connection->body.length;
            drop(connection);
        }
    }
}

/* Takes the reply's body. */
static void send_reply(struct connection *connection, struct server_reply *reply)
{
    limit_unsent(connection->server);
    connection->answered = true;
    connection->body = reply->body;
    buf_printf(&connection->head,
               "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
               "Allow: GET, HEAD\r\nConnection: close\r\n\r\n",
               reply->status, http_status_str((enum http_status)reply->status), reply->content_type,
               reply->body.length);
    if (connection->parser.method == HTTP_HEAD)
        buf_free(&connection->body);

    uv_buf_t parts[] = {{.base = connection->head.data, .len = connection->head.length},
                        {.base = connection->body.data, .len = connection->body.length}};
    if (uv_write(&connection->write, stream_of(connection), parts, COUNT(parts), on_written) < 0)
        drop(connection);
}

static struct server_reply plain_reply(int status)
{
    return (struct server_reply){.status = status, .content_type = "text/plain; charset=utf-8"};
}

static void refuse(struct connection *connection, enum http_status status)
{
    struct server_reply reply = plain_reply((int)status);
    buf_printf(&reply.body, "%s\n", http_status_str(status));
    send_reply(connection, &reply);
}

static void answer(struct connection *connection)
{
    const char *target = buf_text(&connection->target);
    struct http_parser_url url = {0};
    if (connection->parser.method != HTTP_GET && connection->parser.method != HTTP_HEAD) {
        refuse(connection, HTTP_STATUS_METHOD_NOT_ALLOWED);
    } else if (http_parser_parse_url(target, connection->target.length, false, &url) != 0) {
        refuse(connection, HTTP_STATUS_BAD_REQUEST);
    } else {
        AUTO_FREE char *path =
            xstrndup(target + url.field_data[UF_PATH].off, url.field_data[UF_PATH].len);
        struct server_reply reply = plain_reply(HTTP_STATUS_OK);
        connection->server->handler(connection->server->context, str_or(path, "/"), &reply);
        send_reply(connection, &reply);
    }
}

static int on_target(http_parser *parser, const char *bytes, size_t length)
{
    struct connection *connection = parser->data;
    buf_add(&connection->target, bytes, length);
    return 0;
}

/* Stops the parser: nothing after the headers matters. */
static int on_headers_read(http_parser *parser)
{
    struct connection *connection = parser->data;
    connection->headers_read = true;
    return -1;
}

static void take_input(struct connection *connection, const char *bytes, size_t length)
{
    static const http_parser_settings settings = {.on_url = on_target,
                                                  .on_headers_complete = on_headers_read};
    length = MIN(length, SERVER_REQUEST_LIMIT - connection->received);
    connection->received += length;
    http_parser_execute(&connection->parser, &settings, bytes, length);
    if (connection->headers_read)
        answer(connection);
    else if (connection->parser.http_errno != HPE_OK)
        refuse(connection, HTTP_STATUS_BAD_REQUEST);
    else if (connection->received == SERVER_REQUEST_LIMIT)
        refuse(connection, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE);
}

static void lend_input(uv_handle_t *socket, size_t suggested, uv_buf_t *ret)
{
    (void)suggested;
    struct connection *connection = socket->data;
    *ret = uv_buf_init(connection->server->input, sizeof connection->server->input);
}

static void on_read(uv_stream_t *socket, ssize_t length, const uv_buf_t *input)
{
    struct connection *connection = socket->data;
    if (length == UV_EOF && connection->head.length > 0)
        connection->peer_done = true; /* It may still be reading. */
    else if (length < 0)
        drop(connection);
    else if (length > 0 && !connection->answered)
        take_input(connection, input->base, (size_t)length);
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct server *server = listener->data;
    if (status < 0)
        return;
    if (server->connection_count == SERVER_CONNECTION_LIMIT)
        drop(server->connections);

    struct connection *connection = xcalloc(1, sizeof *connection);
    uv_tcp_init(listener->loop, &connection->socket);
    http_parser_init(&connection->parser, HTTP_REQUEST);
    connection->socket.data = connection->parser.data = connection;
    connection->server = server;
    connection->deadline = timer_new(listener->loop, connection);
    timer_after(connection->deadline, server->time_limit, on_deadline);
    DL_APPEND(server->connections, connection);
    server->connection_count++;
    if (uv_accept(listener, stream_of(connection)) < 0 ||
        uv_read_start(stream_of(connection), lend_input, on_read) < 0)
        drop(connection);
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

static int listen_on(uv_tcp_t *listener, const char *address, struct error *err)
{
    struct sockaddr_storage parsed;
    if (server_address_parse(address, &parsed, err) < 0)
        return -1;
    int result = uv_tcp_bind(listener, (struct sockaddr *)&parsed, 0);
    if (result == 0)
        result = uv_listen((uv_stream_t *)listener, BACKLOG, on_connection);
    return result < 0 ? error_set(err, "%s", uv_strerror(result)) : 0;
}

struct server *server_new(uv_loop_t *loop, const char *address, server_handler_fn *handler,
                          void *context, struct error *err)
{
    struct server *server = xmalloc(sizeof *server);
    *server = (struct server){.listener = xmalloc(sizeof(uv_tcp_t)),
                              .handler = handler,
                              .context = context,
                              .time_limit = SERVER_TIME_LIMIT};
    uv_tcp_init(loop, server->listener);
    server->listener->data = server;
    if (listen_on(server->listener, address, err) < 0) {
        error_wrap(err, "cannot listen on \"%s\"", address);
        server_free(server);
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN); /* libuv writes without MSG_NOSIGNAL. */
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    struct connection *connection;
    struct connection *next;
    DL_FOREACH_SAFE (server->connections, connection, next)
        drop(connection);
    handle_free(server->listener);
    free(server);
}

int server_port(const struct server *server)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    int size = sizeof bound;
    uv_tcp_getsockname(server->listener, &bound.any, &size);
    return ntohs(bound.any.sa_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
}

void server_set_time_limit(struct server *server, msec_t limit)
{
    server->time_limit = limit;
}
