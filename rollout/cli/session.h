/* A session is a command's connection to the cluster. Its calls wait for their replies. */
#pragma once

#include "k8s/client.h"
#include "rollout/cluster/cluster.h"

struct session {
    struct k8s_config config;
    uv_loop_t loop;
    struct k8s_client *client;
    const char *namespace; /* from -n, else the context, else "default" */
};

#define AUTO_SESSION CLEANUP(session_close)

/* Opens a zeroed session by the shared flags. Close it also after a failure, or unopened. */
int session_open(struct session *session, struct error *err);
void session_close(struct session *session);

/* Each returns the HTTP status, and describes any but success in `err`. `body` may be NULL. */
int session_send(struct session *session, const struct k8s_request *request, struct buf *body,
                 struct error *err);
int session_get(struct session *session, const char *target, struct buf *body, struct error *err);

/* Fills a store's cache from one namespace, or from all (NULL). */
int session_list(struct session *session, struct cluster *cluster, enum store store,
                 const char *namespace, struct error *err);

/* What a user calls a rollout: NAME, or KIND/NAME with any start of the kind, such as isb/main. */
struct target {
    const struct rollout_kind *kind; /* NULL for any */
    const char *name;                /* borrowed; NULL for all */
};

/* `text` may be NULL. */
int target_parse(const char *text, struct target *ret, struct error *err);
bool target_matches(const struct target *target, const struct rollout_kind *kind, const char *name);

/* The one rollout that a target with a name means, as a new value. Fills in the target's kind. */
json_t *target_fetch(struct session *session, struct target *target, struct error *err);
