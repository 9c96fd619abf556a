#include "k8s/transport.h"

#include "core/clock.h"
#include "core/loop.h"
#include "core/table.h"
#include "core/text.h"

#include <sys/socket.h>

struct socket {
    uv_poll_t poll; /* first, so that handle_free() frees the whole */
    curl_socket_t fd;
    msec_t heard_at;
    struct socket *prev, *next;
};

struct transport {
    uv_loop_t *loop;
    CURLM *multi;
    uv_timer_t *timer;
    struct socket *sockets;
    struct transfer *with_news;
};

static void clear_news(struct transfer *transfer)
{
    if (transfer->has_news)
        DL_DELETE(transfer->transport->with_news, transfer);
    transfer->has_news = false;
}

void transfer_cancel(struct transfer *transfer)
{
    if (!transfer->transport)
        return;
    clear_news(transfer);
    handle_free(TAKE(transfer->timer));
    curl_multi_remove_handle(TAKE(transfer->transport)->multi, transfer->easy);
}

static void finish(struct transfer *transfer, CURLcode result, const char *problem)
{
    transfer->result = result;
    transfer_cancel(transfer);
    transfer->on_done(transfer, problem);
}

static const char *problem_of(struct transfer *transfer, CURLcode result)
{
    if (result == CURLE_OK)
        return NULL;
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return "the connection closed before the reply";
    if (result == CURLE_WRITE_ERROR)
        snprintf(transfer->detail, sizeof transfer->detail, "the reply is larger than %zu MiB",
                 transfer->limit >> 20);
    return str_or(transfer->detail, curl_easy_strerror(result));
}

static void deliver(struct transport *transport)
{
    for (struct transfer *transfer; (transfer = transport->with_news);) {
        clear_news(transfer);
        transfer->on_data(transfer);
    }
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(transport->multi, &left));) {
        void *owner;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct transfer *transfer = owner;
        CURLcode result = message->data.result;
        finish(transfer, result, problem_of(transfer, result));
    }
}

static void act(struct transport *transport, curl_socket_t fd, int events)
{
    int running;
    curl_multi_socket_action(transport->multi, fd, events, &running);
    deliver(transport);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct socket *socket = (struct socket *)poll;
    if (events & UV_READABLE)
        socket->heard_at = clock_steady();
    int ready = ((events & UV_READABLE) ? CURL_CSELECT_IN : 0) |
                ((events & UV_WRITABLE) ? CURL_CSELECT_OUT : 0);
    /* On an error libuv stops polling. Let libcurl use the socket, and so find the cause. */
    act(poll->data, socket->fd,
        status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT | CURL_CSELECT_ERR : ready);
}

static void forget_socket(struct transport *transport, struct socket *socket)
{
    DL_DELETE(transport->sockets, socket);
    handle_free(socket);
}

static int on_socket(CURL *easy, curl_socket_t fd, int what, void *owner, void *assigned)
{
    (void)easy;
    struct transport *transport = owner;
    struct socket *socket = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (socket)
            forget_socket(transport, socket);
        return 0;
    }
    if (!socket) {
        socket = xcalloc(1, sizeof *socket);
        if (uv_poll_init_socket(transport->loop, &socket->poll, fd) < 0) {
            free(socket);
            return 0; /* The transfer hears nothing, and ends at its deadline. */
        }
        socket->fd = fd;
        socket->heard_at = clock_steady();
        socket->poll.data = transport;
        DL_APPEND(transport->sockets, socket);
        curl_multi_assign(transport->multi, fd, socket);
    }
    uv_poll_start(&socket->poll,
                  ((what & CURL_POLL_IN) ? UV_READABLE : 0) |
                      ((what & CURL_POLL_OUT) ? UV_WRITABLE : 0),
                  on_poll);
    return 0;
}

static void on_timeout(uv_timer_t *timer)
{
    act(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long delay, void *owner)
{
    (void)multi;
    struct transport *transport = owner;
    if (delay < 0)
        uv_timer_stop(transport->timer);
    else
        timer_after(transport->timer, delay, on_timeout);
    return 0;
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *owner)
{
    struct transfer *transfer = owner;
    struct transport *transport = transfer->transport;
    if (!transport || transfer->received.length + size * count > transfer->limit)
        return 0;
    buf_add(&transfer->received, bytes, size * count);
    transfer->heard_at = clock_steady();
    if (transfer->on_data && !transfer->has_news) {
        transfer->has_news = true;
        DL_APPEND(transport->with_news, transfer);
    }
    return size * count;
}

/* When a connection that it has used before closes without a reply, libcurl sends the request
 * again on a new one, whatever the method, though the first may have been acted on. */
/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl prescribes the signature */
static int before_request(void *owner, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    struct transfer *transfer = owner;
    bool is_repeat = transfer->attempts++ > 0;
    return is_repeat && transfer->only_once ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

/* Transfers share an HTTP/2 connection. If that has died without a word, libcurl would put the
 * retry on it too; shutting it down makes everything on it fail and reconnect. Each is judged
 * alone, as after a GOAWAY or a new certificate a live one may stand beside the dead one. */
static void drop_quiet_connections(const struct transport *transport, msec_t quiet)
{
    for (const struct socket *socket = transport->sockets; socket; socket = socket->next)
        if (clock_steady() - socket->heard_at >= quiet)
            shutdown(socket->fd, SHUT_RDWR);
}

static void on_silence(uv_timer_t *timer)
{
    struct transfer *transfer = timer->data;
    msec_t left = transfer->heard_at + transfer->silence - clock_steady();
    if (left > 0) {
        timer_after(timer, left, on_silence);
        return;
    }
    drop_quiet_connections(transfer->transport, transfer->silence / 2);
    AUTO_FREE char *problem = xasprintf("silent for %s", duration_format(transfer->silence).text);
    finish(transfer, CURLE_OPERATION_TIMEDOUT, problem);
}

void transfer_start(struct transport *transport, struct transfer *transfer)
{
    transfer->transport = transport;
    transfer->detail[0] = '\0';
    transfer->attempts = 0;
    transfer->heard_at = clock_steady();
    transfer->timer = timer_new(transport->loop, transfer);
    timer_after(transfer->timer, transfer->silence, on_silence);
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(transfer->easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(transfer->easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(transfer->easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(transfer->easy, CURLOPT_PREREQFUNCTION, before_request);
    curl_easy_setopt(transfer->easy, CURLOPT_PREREQDATA, transfer);
    if (curl_multi_add_handle(transport->multi, transfer->easy) != CURLM_OK)
        out_of_memory();
}

struct transport *transport_new(uv_loop_t *loop)
{
    struct transport *transport = xcalloc(1, sizeof *transport);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        !(transport->multi = curl_multi_init()))
        out_of_memory();
    transport->loop = loop;
    transport->timer = timer_new(loop, transport);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETDATA, transport);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERDATA, transport);
    return transport;
}

void transport_free(struct transport *transport)
{
    if (!transport)
        return;
    curl_multi_cleanup(transport->multi);
    curl_global_cleanup();
    while (transport->sockets)
        forget_socket(transport, transport->sockets);
    handle_free(transport->timer);
    free(transport);
}
