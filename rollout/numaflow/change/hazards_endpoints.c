/* The hazards of changing where a workload reads from or writes to. No message here quotes a value,
 * as an address may hold a password. */
#include "core/text.h"
#include "heal/diff.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/pipeline.h"

#include <string.h>

/* Of one type of source or sink: the fields that say which messages are meant. */
struct endpoint {
    const char *type;
    const char *servers; /* a list of them, or a string with commas; NULL if there is none */
    const char *keys[5];
};

/* A broker keeps a reader's position under these. Core NATS keeps none. */
static const struct endpoint sources[] = {
    {"jetstream", "url", {"stream", "consumer"}},
    {"kafka", "brokers", {"topic", "consumerGroup"}},
    {"pulsar", "serverAddr", {"topic", "subscriptionName"}},
    {"sqs", NULL, {"queueName", "awsRegion", "queueOwnerAWSAccountID", "endpointUrl"}},
};

static const struct endpoint sinks[] = {
    {"kafka", "brokers", {"topic"}},
    {"pulsar", "serverAddr", {"topic"}},
    {"sqs", NULL, {"queueName", "awsRegion", "queueOwnerAWSAccountID"}},
};

static void add_servers(json_t *set, const json_t *servers)
{
    JSON_EACH (server, servers)
        add_servers(set, server);
    for (const char *rest = str_or(json_string_value(servers), ""); *rest;) {
        size_t length = strcspn(rest, ", ");
        if (length > 0)
            json_object_setn(set, rest, length, json_true());
        rest += length + (rest[length] != '\0');
    }
}

/* Lists with a server in common lead to one cluster, which is how its members come and go. */
static bool is_same_cluster(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *old = json_object();
    AUTO_JSON json_t *new = json_object();
    add_servers(old, before);
    add_servers(new, after);
    JSON_EACH_MEMBER (server, value, old)
        if (json_object_get(new, server))
            return true;
    return diff_is_empty(before, after);
}

/* A new array of the fields by which the endpoint in `after` is another than that in `before`. */
static json_t *moved_by(const struct endpoint *endpoint, const json_t *before, const json_t *after)
{
    json_t *keys = json_array();
    before = json_at(before, endpoint->type);
    after = json_at(after, endpoint->type);
    if (!before || !after)
        return keys;
    for (const char *const *key = endpoint->keys; *key; key++)
        if (!diff_is_empty(json_at(before, *key), json_at(after, *key)))
            json_array_append_new(keys, json_string(*key));
    const char *servers = endpoint->servers;
    if (servers && !is_same_cluster(json_at(before, servers), json_at(after, servers)))
        json_array_append_new(keys, json_string(servers));
    return keys;
}

/* "source in", or "its source" for a MonoVertex. The caller frees it. */
static char *title_of(const struct workload_pair *workload, const char *part)
{
    return workload->name ? xasprintf("%s %s", part, workload->name) : xasprintf("its %s", part);
}

void source_hazards(const struct transition *change, const struct workload_pair *workload)
{
    AUTO_FREE char *title = title_of(workload, "source");
    for (const struct endpoint *source = sources; source < sources + COUNT(sources); source++) {
        AUTO_JSON json_t *keys = moved_by(source, json_at(workload->before, "source"),
                                          json_at(workload->after, "source"));
        JSON_EACH (key, keys)
            assessment_add_hazard(
                change->assessment,
                workload_path(workload->name, "source", source->type, json_string_value(key)),
                CHANGE_DESTRUCTIVE,
                "%s changes its %s, so it leaves its backlog behind and may read from the start",
                title, json_string_value(key));
    }
}

/* `role` is the member of the sink that holds the target, or NULL for the sink's own. */
static void target_hazards(const struct transition *change, const struct workload_pair *workload,
                           const char *role)
{
    AUTO_FREE char *title = title_of(workload, "sink");
    for (const struct endpoint *sink = sinks; sink < sinks + COUNT(sinks); sink++) {
        AUTO_JSON json_t *keys = moved_by(sink, json_at(workload->before, "sink", role),
                                          json_at(workload->after, "sink", role));
        JSON_EACH (key, keys) {
            json_t *path = workload_path(workload->name, "sink", role);
            json_array_append_new(path, json_string(sink->type));
            json_array_append(path, key);
            assessment_add_hazard(change->assessment, path, CHANGE_RISKY,
                                  "%s changes its %s, so messages in flight go elsewhere", title,
                                  json_string_value(key));
        }
    }
}

static bool drops(const json_t *workload)
{
    return streq(json_str_at(workload, "sink", "retryStrategy", "onFailure"), "drop");
}

void sink_hazards(const struct transition *change, const struct workload_pair *workload)
{
    if (drops(workload->after) && !drops(workload->before)) {
        AUTO_FREE char *title = title_of(workload, "sink");
        assessment_add_hazard(
            change->assessment, workload_path(workload->name, "sink", "retryStrategy", "onFailure"),
            CHANGE_DESTRUCTIVE, "%s starts to drop the messages that it cannot write", title);
    }
    if (!change->rules->built_in)
        return;
    target_hazards(change, workload, NULL);
    target_hazards(change, workload, "fallback");
    target_hazards(change, workload, "onSuccess");
}

static const char *stream_of(const json_t *vertex)
{
    return json_str_at(vertex, "source", "jetstream", "stream");
}

static const char *consumer_of(const json_t *vertex)
{
    return json_str_at(vertex, "source", "jetstream", "consumer");
}

/* A consumer that is not named is named after its vertex, so no other vertex can have it. */
void renamed_source_hazards(const struct transition *change)
{
    AUTO_JSON json_t *before = pipeline_vertices(change->before);
    AUTO_JSON json_t *after = pipeline_vertices(change->after);
    AUTO_JSON json_t *newcomers = json_object(); /* by stream, then by consumer */
    JSON_EACH_MEMBER (name, vertex, after)
        if (stream_of(vertex) && !stream_of(json_object_get(before, name)))
            json_put_at(newcomers, json_true(), stream_of(vertex), str_or(consumer_of(vertex), ""));
    JSON_EACH_MEMBER (name, vertex, before) {
        const json_t *heirs = stream_of(vertex) ? json_at(newcomers, stream_of(vertex)) : NULL;
        bool is_handed_on = consumer_of(vertex) && json_at(heirs, consumer_of(vertex));
        if (heirs && !is_handed_on && !stream_of(json_object_get(after, name)))
            assessment_add_hazard(change->assessment, workload_path(name, NULL), CHANGE_DESTRUCTIVE,
                                  "source %s is renamed, so a new consumer replays its stream; set "
                                  "`consumer` to the present one to avoid that",
                                  name);
    }
}
