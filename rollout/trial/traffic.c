#include "rollout/trial/traffic.h"

#include "rollout/numaflow/http.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/address.h"
#include "rollout/observe/count.h"

enum {
    /* Each takes a round of the pass to ask about. */
    ASKED_SOURCES = 8
};

/* The name of a source that has read a message in the last minute or, `ever`, in the longest time
 * that the daemon keeps; or NULL. */
static const char *busy_source(struct round *r, const struct child *child, bool ever)
{
    int asked = 0;
    JSON_EACH_MEMBER (name, workload, round_keep(r, scale_workloads(child_spec(child)))) {
        if (vertex_type_of(workload) != VERTEX_SOURCE || asked++ >= ASKED_SOURCES || r->halted)
            continue;
        if (count_rate(r, child, name, "1m") > 0 || (ever && count_rate(r, child, name, "15m") > 0))
            return name;
    }
    return NULL;
}

const char *traffic_missed(struct round *r, const struct family *family)
{
    const struct child *promoted = &family->promoted;
    const char *source = busy_source(r, promoted, false);
    if (!source || busy_source(r, &family->trial, true))
        return NULL;
    AUTO_JSON json_t *workloads = scale_workloads(child_spec(promoted));
    const char *advice =
        http_has_service(json_at(workloads, source))
            ? round_text(r, "; its clients have to use Service %s", address_service(r, source))
            : "";
    return round_text(r, "it has read no message, while %s has%s", promoted->name, advice);
}
