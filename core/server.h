/* This file has a small HTTP server for probes and metrics: GET and HEAD, one request to a
 * connection.
 *
 * It never blocks the loop, and past a limit it drops its oldest connections rather than refuse
 * new ones, so slow clients cannot keep a probe out. */
#pragma once

#include "core/buf.h"
#include "core/loop.h"

enum {
    SERVER_REQUEST_LIMIT = 16 << 10, /* bytes for the headers of a request and of its reply */
    SERVER_CONNECTION_LIMIT = 128,
    SERVER_UNSENT_LIMIT = 16 << 20, /* bytes held for clients, beside the newest reply */
};

/* From accepting a connection to closing it, whatever the client does. */
#define SERVER_TIME_LIMIT (10 * SECOND)

/* A handler gets status 200, plain text and an empty body. The server owns the body. */
struct server_reply {
    int status;
    const char *content_type; /* a static string */
    struct buf body;
};

/* `path` is decoded, has no query, and is borrowed. A handler must not free the server. */
typedef void server_handler_fn(void *context, const char *path, struct server_reply *reply);

/* Reads "127.0.0.1:8080", "[::1]:8080", "localhost:8080", or ":8080" for every interface. */
int server_address_parse(const char *address, struct sockaddr_storage *ret, struct error *err);

/* Listens on `address`; port 0 picks a free one. Returns NULL with an error that names it. */
struct server *server_new(uv_loop_t *loop, const char *address, server_handler_fn *handler,
                          void *context, struct error *err);

/* Stops listening and drops every connection. Accepts NULL. */
void server_free(struct server *server);

int server_port(const struct server *server);

/* Replaces SERVER_TIME_LIMIT for connections to come. */
void server_set_time_limit(struct server *server, msec_t limit);
