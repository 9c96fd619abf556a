/* This file runs libcurl's multi interface on a libuv loop. Internal to k8s/.
 *
 * libcurl forbids most calls from within its callbacks, so what arrives is collected and handed on
 * after libcurl has returned. The callbacks here may start and cancel transfers. */
#pragma once

#include "core/buf.h"
#include "core/units.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <uv.h>

/* Of what a transfer from the API server may hold unconsumed. */
enum {
    TRANSFER_LIMIT = 256 << 20
};

struct transport;

/* Belongs to the caller, who sets the first six members and releases `easy` and `received`. */
struct transfer {
    CURL *easy;
    msec_t silence;                             /* give up when nothing has arrived for this long */
    size_t limit;                               /* or when more than this is held unconsumed */
    bool only_once;                             /* the request must not be repeated unseen */
    void (*on_data)(struct transfer *transfer); /* may consume `received`; may be NULL */
    void (*on_done)(struct transfer *transfer, const char *problem); /* NULL for none */

    struct buf received;
    CURLcode result;   /* for `on_done`; CURLE_OPERATION_TIMEDOUT after a silence */
    unsigned attempts; /* how often a connection stood ready for the request */

    struct transport *transport; /* while it runs */
    uv_timer_t *timer;
    msec_t heard_at;
    bool has_news;
    struct transfer *prev, *next; /* among those with news */
    char detail[CURL_ERROR_SIZE];
};

struct transport *transport_new(uv_loop_t *loop);

/* Every transfer must have ended or been cancelled. */
void transport_free(struct transport *transport);

void transfer_start(struct transport *transport, struct transfer *transfer);

/* Does nothing unless the transfer is running. */
void transfer_cancel(struct transfer *transfer);
