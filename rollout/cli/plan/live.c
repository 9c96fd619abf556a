#include "rollout/cli/plan/live.h"

static int list_store(void *session, struct cluster *cluster, enum store store,
                      const char *namespace, struct error *err)
{
    return session_list(session, cluster, store, namespace, NULL, err);
}

static int send_request(void *session, const struct k8s_request *request, struct buf *body,
                        struct error *err)
{
    return session_send(session, request, body, err);
}

struct forecast_source live_source(struct session *session)
{
    return (struct forecast_source){list_store, send_request, session};
}
