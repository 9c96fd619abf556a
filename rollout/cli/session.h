/* A session is a command's connection to the cluster. Its calls wait for their replies. */
#pragma once

#include "k8s/client.h"
#include "rollout/cluster/cluster.h"

struct session {
    struct k8s_config config;
    uv_loop_t loop;
    struct k8s_client *client;
    const char *namespace; /* from -n, else the context, else "default" */
    int last_status;       /* of HTTP */
    uv_timer_t *limit;     /* NULL if it may take any time */
    bool is_out_of_time;
};

#define AUTO_SESSION CLEANUP(session_close)

/* Where the shared flags say to connect, and as whom. As k8s_config_load(). */
int session_load_config(struct k8s_config *ret, struct error *err);

/* Opens a zeroed session by the shared flags. Close it also after a failure, or unopened. */
int session_open(struct session *session, struct error *err);
void session_close(struct session *session);

/* For where nobody can wait, or answer a login's questions: all calls fail once `limit` is over. */
int session_open_briefly(struct session *session, msec_t limit, struct error *err);

/* Whether the last call has failed as any further one would: for want of a server or a login. */
bool session_is_lost(const struct session *session);

/* Each returns the HTTP status, and describes any but success in `err`. `body` may be NULL. */
int session_send(struct session *session, const struct k8s_request *request, struct buf *body,
                 struct error *err);
int session_get(struct session *session, const char *target, struct buf *body, struct error *err);

/* Lists a store's objects in one namespace, or in all (NULL). `labels` is a selector as -l takes
 * it, or NULL for the store's own. If the store is optional and the cluster lacks it, `body` stays
 * empty. */
int session_read_list(struct session *session, enum store store, const char *namespace,
                      const char *labels, struct buf *body, struct error *err);

/* Likewise, into the store's cache. */
int session_list(struct session *session, struct cluster *cluster, enum store store,
                 const char *namespace, const char *labels, struct error *err);
