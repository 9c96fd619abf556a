/* Which objects a rollout takes for its own, and whom a child with a name of its own wakes. */
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/plan/pass.h"
#include "tests/unit/support.h"

#include <string.h>

#define ROLLOUT(name, metadata, status)                                                            \
    "{metadata: {name: " name ", uid: " name ", finalizers: [" ROLLOUT_FINALIZER "], " metadata    \
    "}, status: {phase: Pending, " status                                                          \
    "}, spec: {pipeline: {spec: {edges: [{from: a, to: b}], vertices: "                            \
    "[{name: a, source: {generator: {}}}, {name: b, sink: {log: {}}}]}}}}"
#define OBJECT(name, metadata) "{metadata: {name: " name ", uid: object, " metadata "}, spec: {}}"
#define ADOPTS(name) "annotations: {" ANNOTATION_ADOPT ": " name "}"
#define CONTROLLED_BY(version, kind, name, uid)                                                    \
    "ownerReferences: [{apiVersion: " version ", kind: " kind ", name: " name ", uid: " uid        \
    ", controller: true}]"
#define CHILD_OF(name, uid) CONTROLLED_BY(NUMAPLANE("v1alpha1"), "PipelineRollout", name, uid)
#define DELETED "deletionTimestamp: '1970-01-01T00:59:59Z'"
#define LONG_NAME "a-name-that-leaves-no-room-for-the-name-of-a-vertex-xy"
#define KEY "ns/p/pipelinerollouts"

struct host {
    struct cluster *cluster;
    struct buf woken;
    int version;
};

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    (void)priority;
    struct host *host = context;
    buf_printf(&host->woken, "%s ", key);
}

/* Returns whom that wakes. */
static const char *put(struct host *host, enum store store, const char *text)
{
    AUTO_JSON json_t *object = yaml(text);
    json_put_at(object, json_string("ns"), "metadata", "namespace");
    json_put_at(object, json_sprintf("%d", ++host->version), "metadata", "resourceVersion");
    AUTO_BUF struct buf json = {0};
    json_write(&json, object);
    buf_truncate(&host->woken, 0);
    k8s_cache_event(cluster_cache(host->cluster, store), span_of_buf(&json), false);
    return buf_text(&host->woken);
}

static void host_open(struct host *host)
{
    *host = (struct host){0};
    host->cluster = cluster_new("system", (struct cluster_hooks){on_wake, .context = host});
    put(host, STORE_ISBS, "{metadata: {name: default}, status: {phase: Running}}");
}

static void host_close(struct host *host)
{
    cluster_free(host->cluster);
    buf_free(&host->woken);
}

/* Describes a pass up to its first write or dry run. No read finds anything. */
static void trace(const struct host *host, const char *key, struct buf *out)
{
    struct pass *pass = pass_new(host->cluster, key, NULL, NULL);
    const struct k8s_request *request;
    while ((request = pass_next(pass, HOUR))) {
        buf_printf(out, "%s %s %s; ", k8s_verb_name(request->verb), request->resource->kind,
                   request->name);
        if (request->verb != K8S_GET)
            break;
        pass_reply(pass, HTTP_NOT_FOUND, span_of(""), "not found");
    }
    if (request)
        json_write(out, request->body);
    pass_free(pass);
}

static const struct {
    const char *title, *rollout, *pipeline, *other_rollout, *expected;
} firsts[] = {
    {"a plain namesake is refused", ROLLOUT("p", "", ""), OBJECT("p", ""), NULL,
     ANNOTATION_ADOPT "=p on the rollout"},
    {"also if the annotation names nothing", ROLLOUT("p", ADOPTS("typo"), ""), OBJECT("p", ""),
     NULL, "Pipeline p exists already"},
    {"a namesake that is leaving is awaited", ROLLOUT("p", "", ""), OBJECT("p", DELETED), NULL,
     "Waiting for Pipeline p to go"},
    {"another rollout's child is no namesake", ROLLOUT("p", "", ""),
     OBJECT("p", CHILD_OF("q", "q")), ROLLOUT("q", ADOPTS("p"), ""), "\"pendingChild\":\"p-0\""},
    {"adopting is a label", ROLLOUT("p", ADOPTS("x"), ""), OBJECT("x", ""), NULL,
     "patch Pipeline x; {\"metadata\":{\"resourceVersion\":\"3\",\"labels\":{\"" LABEL_PARENT
     "\":\"p\""},
    {"absence is confirmed", ROLLOUT("p", ADOPTS("x"), ""), NULL, NULL, "get Pipeline x; "},
    {"and then it creates", ROLLOUT("p", ADOPTS("x"), ""), NULL, NULL, "\"pendingChild\":\"p-0\""},
    {"a creation may have landed", ROLLOUT("p", ADOPTS("x"), "pendingChild: p-0"), OBJECT("x", ""),
     NULL, "get Pipeline p-0; patch Pipeline x"},
    {"another controller's is not taken", ROLLOUT("p", ADOPTS("x"), ""),
     OBJECT("x", CONTROLLED_BY("v1", "ServingPipeline", "s", "s")), NULL,
     "belongs to ServingPipeline s"},
    {"nor one that a rival has just labelled", ROLLOUT("p", ADOPTS("x"), ""),
     OBJECT("x", "labels: {" LABEL_PARENT ": q}"), ROLLOUT("q", ADOPTS("x"), ""),
     "belongs to PipelineRollout q"},
    {"one whose rollout is gone is", ROLLOUT("p", ADOPTS("q-0"), ""),
     OBJECT("q-0", CHILD_OF("q", "q")), NULL, "get PipelineRollout q; patch Pipeline q-0"},
    {"an earlier rollout's child comes back unasked", ROLLOUT("p", "", ""),
     OBJECT("p-0", CHILD_OF("p", "earlier")), NULL, "update Pipeline p-0"},
    {"but not that of another kind", ROLLOUT("p", "", ""),
     OBJECT("p-0", CONTROLLED_BY("v1", "Other", "p", "o")), NULL, "\"pendingChild\":\"p-1\""},
    {"the annotation acts once",
     ROLLOUT("p", ADOPTS("x"), "nameCount: 1, child: {name: p-0, deleted: true}"), OBJECT("x", ""),
     NULL, "\"pendingChild\":\"p-1\""},
    {"a namesake that was applied again is not taken",
     ROLLOUT("p", ADOPTS("p"), "child: {name: p, deleted: true}"), OBJECT("p", ""), NULL,
     "stop whatever applies it"},
    {"a suspended rollout adopts nothing",
     ROLLOUT("p", "annotations: {" ANNOTATION_ADOPT ": x, " ANNOTATION_SUSPEND ": 'true'}", ""),
     OBJECT("x", ""), NULL, "a change is waiting"},
    {"the value is a name", ROLLOUT("p", ADOPTS("a/b"), ""), NULL, NULL, "must be the name of"},
    {"the spec must fit the name", ROLLOUT("p", ADOPTS(LONG_NAME), ""), OBJECT(LONG_NAME, ""), NULL,
     "For Pipeline " LONG_NAME ", spec.pipeline.spec.vertices"},
};

TEST(a_rollout_with_no_child_adopts_refuses_or_creates)
{
    EACH_ROW (row, firsts) {
        CLEANUP(host_close) struct host host;
        host_open(&host);
        put(&host, STORE_PIPELINE_ROLLOUTS, row->rollout);
        if (row->pipeline)
            put(&host, STORE_PIPELINES, row->pipeline);
        if (row->other_rollout)
            put(&host, STORE_PIPELINE_ROLLOUTS, row->other_rollout);
        AUTO_BUF struct buf text = {0};
        trace(&host, KEY, &text);
        expect(strstr(buf_text(&text), row->expected), "%s: %s", row->title, buf_text(&text));
    }
}

#define ISB_KEY "ns/main/isbservicerollouts"
#define ISB_ROLLOUT_WITH(status)                                                                   \
    "{metadata: {name: main}, status: {child: {name: bus}, " status "}}"

TEST(what_concerns_an_adopted_child_wakes_its_rollout)
{
    static const struct {
        enum store store;
        const char *object, *woken;
    } rows[] = {
        {STORE_PIPELINES, "metadata: {name: x}", KEY},
        {STORE_PIPELINES, "metadata: {name: old}", KEY},
        {STORE_JOBS, "metadata: {name: old-cln-abc123}", KEY},
        {STORE_ISB_ROLLOUTS, ISB_ROLLOUT_WITH("waiting: {}, upgrade: {id: a}"), KEY},
        {STORE_ISBS, "metadata: {name: bus}", ISB_KEY},
        {STORE_PIPELINES, "{metadata: {name: z}, spec: {interStepBufferServiceName: bus}}",
         ISB_KEY},
        {STORE_STATEFUL_SETS,
         "metadata: {name: s, labels: {numaflow.numaproj.io/isbsvc-name: bus}}", ISB_KEY},
        {STORE_BUDGETS, "metadata: {name: bus-jetstream}", ISB_KEY},
        {STORE_BUDGETS,
         "{metadata: {name: mine}, spec: {selector: {matchLabels: "
         "{numaflow.numaproj.io/isbsvc-name: bus}}}}",
         ISB_KEY},
    };
    CLEANUP(host_close) struct host host;
    host_open(&host);
    put(&host, STORE_ISB_ROLLOUTS, ISB_ROLLOUT_WITH(""));
    put(&host, STORE_PIPELINE_ROLLOUTS,
        ROLLOUT("p", "", "child: {name: x, isb: bus}, retired: {old: {}}, waiting: {}"));
    EACH_ROW (row, rows)
        expect(strstr(put(&host, row->store, row->object), row->woken), "%s", row->object);
}

RUN_TESTS(cmocka_unit_test(a_rollout_with_no_child_adopts_refuses_or_creates),
          cmocka_unit_test(what_concerns_an_adopted_child_wakes_its_rollout))
