/* This file sends asynchronous requests to the API server, on a libuv loop. */
#pragma once

#include "core/scan.h"
#include "core/units.h"
#include "k8s/config.h"
#include "k8s/resource.h"

#include <uv.h>

/* Valid during the callback only. */
struct k8s_reply {
    int status; /* HTTP_NO_REPLY if the exchange broke off */
    struct span body;
    const char *problem; /* unless it succeeded: what went wrong, in a line */
    bool accepted;       /* the server answered with success, even if that reply then broke off */
};

typedef void k8s_reply_fn(void *context, const struct k8s_reply *reply);

/* Takes the next bytes of a successful reply. Returns false to break the exchange off. */
typedef bool k8s_data_fn(void *context, struct span data);

struct k8s_client;
struct k8s_call;

/* Borrows `config`, which must outlive the client. `agent` is the User-Agent; the server
 * takes the part before its first slash as the field manager of every write. */
struct k8s_client *k8s_client_new(uv_loop_t *loop, const struct k8s_config *config,
                                  const char *agent, struct error *err);

/* Cancels what is in flight, without calling back. Not to be called from a callback of its own. */
void k8s_client_free(struct k8s_client *client);

/* Says how K8S_CALL reaches a Service: by a K8S_ACCESS_*, or through the URL of something that
 * serves the API server's paths with no login, as `kubectl proxy` does. Borrows `access`. */
void k8s_client_set_service_access(struct k8s_client *client, const char *access);

uv_loop_t *k8s_client_loop(const struct k8s_client *client);
uint64_t k8s_client_request_count(const struct k8s_client *client);

/* Sends a request, copying what it needs. `done` is called exactly once, never before this
 * returns, unless the call is cancelled. The call is freed after `done`.
 *
 * A request that the server turned away unprocessed, with Retry-After or for a stale credential,
 * is sent again first. A write that got no reply never is. */
struct k8s_call *k8s_send(struct k8s_client *client, const struct k8s_request *request,
                          k8s_reply_fn *done, void *context);

/* Likewise for a GET of `target`, a path and query, whose reply goes to `data` as it arrives.
 * It is broken off when nothing has arrived for `silence`. */
struct k8s_call *k8s_stream(struct k8s_client *client, const char *target, msec_t silence,
                            k8s_data_fn *data, k8s_reply_fn *done, void *context);

/* How often no connection to the server could be made. */
uint64_t k8s_client_absences(const struct k8s_client *client);

/* Whether the server has begun a successful reply. */
bool k8s_call_is_accepted(const struct k8s_call *call);

/* Accepts NULL. Not to be called from a `data` callback. */
void k8s_cancel(struct k8s_call *call);
