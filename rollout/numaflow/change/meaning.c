#include "rollout/numaflow/change/meaning.h"

#include "core/text.h"
#include "core/units.h"
#include "heal/diff.h"
#include "rollout/numaflow/validate/schema.h"

#include <string.h>

enum trace {
    UNSEEN, /* writing the default out leaves a pod as it is */
    SEEN,
};

/* What Numaflow or Kubernetes assumes for an absent field. A type has those of the types that it
 * embeds too. Empty strings, lists and maps need no row. */
static const struct assumption {
    const char *type, *key;
    const char *value; /* JSON, or else a string */
    enum trace trace;
} assumptions[] = {
    {"ConfigMapVolume", "defaultMode", "420", SEEN},
    {"Container", "resources", "{}", UNSEEN},
    {"Container", "stdin", "false", UNSEEN},
    {"Container", "tty", "false", UNSEEN},
    {"ContainerPort", "protocol", "TCP", SEEN},
    {"ContainerTemplate", "resources", "{}", UNSEEN},
    {"DaemonTemplate", "replicas", "1", SEEN},
    {"Edge", "onFull", "retryUntilSuccess", SEEN},
    {"FieldRef", "apiVersion", "v1", SEEN},
    {"FixedWindow", "streaming", "false", UNSEEN},
    {"GeneratorSource", "duration", "1s", SEEN},
    {"GeneratorSource", "jitter", "0s", SEEN},
    {"GeneratorSource", "msgSize", "8", SEEN},
    {"GeneratorSource", "rpu", "5", SEEN},
    {"GroupBy", "allowedLateness", "0s", SEEN},
    {"GroupBy", "keyed", "false", UNSEEN},
    {"HttpSource", "service", "false", UNSEEN},
    {"IdleSource", "stepInterval", "0s", SEEN},
    {"InterStepBuffer", "compression", "{}", SEEN},
    {"JetStream", "containerTemplate", "{}", UNSEEN},
    {"JetStream", "encryption", "false", UNSEEN},
    {"JetStream", "metadata", "{}", UNSEEN},
    {"JetStream", "metricsContainerTemplate", "{}", UNSEEN},
    {"JetStream", "reloaderContainerTemplate", "{}", UNSEEN},
    {"JetStream", "replicas", "3", UNSEEN},
    {"JetStream", "tls", "false", UNSEEN},
    {"MonoVertexLimits", "readBatchSize", "500", UNSEEN},
    {"MonoVertexLimits", "readTimeout", "1s", UNSEEN},
    {"MonoVertexSpec", "containerTemplate", "{}", SEEN},
    {"MonoVertexSpec", "limits", "{}", UNSEEN},
    {"MonoVertexSpec", "scale", "{}", UNSEEN},
    {"MonoVertexSpec", "updateStrategy", "{}", SEEN},
    {"OptionalRef", "optional", "false", SEEN},
    {"Ordered", "enabled", "false", UNSEEN},
    {"Persistence", "accessMode", "ReadWriteOnce", UNSEEN},
    {"Persistence", "volumeSize", "20Gi", UNSEEN},
    {"PipelineLimits", "bufferMaxLength", "30000", UNSEEN},
    {"PipelineLimits", "bufferUsageLimit", "80", UNSEEN},
    {"PipelineLimits", "readBatchSize", "500", UNSEEN},
    {"PipelineLimits", "readTimeout", "1s", UNSEEN},
    {"PipelineSpec", "interStepBuffer", "{}", SEEN},
    {"PipelineSpec", "interStepBufferServiceName", "default", SEEN},
    {"PipelineSpec", "limits", "{}", UNSEEN},
    {"PipelineSpec", "ordered", "{}", UNSEEN},
    {"PipelineSpec", "templates", "{}", UNSEEN},
    {"PipelineSpec", "watermark", "{}", UNSEEN},
    {"PodTemplate", "metadata", "{}", SEEN},
    {"ProjectedVolume", "defaultMode", "420", SEEN},
    {"RetryStrategy", "onFailure", "retry", SEEN},
    {"RollingUpdate", "maxUnavailable", "25%", SEEN},
    {"Scale", "disabled", "false", UNSEEN},
    {"Scale", "max", "50", SEEN},
    {"Scale", "min", "0", SEEN},
    {"SecretVolume", "defaultMode", "420", SEEN},
    {"SecretVolume", "optional", "false", SEEN},
    {"Sink", "retryStrategy", "{}", UNSEEN},
    {"Tags", "operator", "or", SEEN},
    {"Templates", "daemon", "{}", UNSEEN},
    {"Templates", "job", "{}", UNSEEN},
    {"Templates", "sideInputsManager", "{}", UNSEEN},
    {"Templates", "vertex", "{}", UNSEEN},
    {"UpdateStrategy", "rollingUpdate", "{}", SEEN},
    {"UpdateStrategy", "type", "RollingUpdate", SEEN},
    {"Vertex", "limits", "{}", UNSEEN},
    {"Vertex", "partitions", "1", SEEN},
    {"Vertex", "scale", "{}", UNSEEN},
    {"Vertex", "updateStrategy", "{}", SEEN},
    {"VolumeMount", "readOnly", "false", UNSEEN},
    {"Watermark", "disabled", "false", UNSEEN},
    {"Watermark", "maxDelay", "0s", SEEN},
    {"WorkloadTemplate", "containerTemplate", "{}", SEEN},
    {"WorkloadTemplate", "initContainerTemplate", "{}", SEEN},
};

enum depth {
    AS_MEANT,
    AS_ENCODED,
};

static json_t *form_of(enum depth depth, const json_t *value, const char *type);

static json_t *duration_form(const json_t *value)
{
    int64_t nanoseconds;
    return duration_parse(json_string_value(value), &nanoseconds) ? json_integer(nanoseconds)
                                                                  : json_incref((json_t *)value);
}

/* Go writes these back as it found them, and any other in the shortest form of its notation. */
static bool is_kept_verbatim(const char *text)
{
    const char *point = strchr(text, '.');
    return *text == '+' || (point && *text != '0' && strspn(point + 1, "0123456789") % 3 == 0);
}

static json_t *quantity_form(enum depth depth, const json_t *value)
{
    AUTO_FREE char *number =
        json_is_number(value) ? xasprintf("%.15g", json_number_value(value)) : NULL;
    const char *text = number ? number : json_string_value(value);
    struct quantity quantity;
    if (!quantity_parse(text, &quantity) || (depth == AS_ENCODED && is_kept_verbatim(text)))
        return json_incref((json_t *)value);
    return json_sprintf("%llde%lld/%d", (long long)quantity.digits, (long long)quantity.exponent,
                        depth == AS_ENCODED ? (int)quantity.notation : 0);
}

static bool is_empty(const char *key, const json_t *value, const char *type)
{
    if (*type == '[' || *type == '{')
        return json_array_size(value) + json_object_size(value) == 0;
    /* For these two, an empty name asks for no class, and an absent one for the default class. */
    return streq(json_string_value(value), "") &&
           !str_in(key, "storageClassName", "runtimeClassName");
}

static bool is_assumed(enum depth depth, const json_t *form, const struct assumption *assumption,
                       const char *type)
{
    if (depth == AS_ENCODED && assumption->trace == SEEN)
        return false;
    json_t *parsed = json_loads(assumption->value, JSON_DECODE_ANY, NULL);
    AUTO_JSON json_t *written = parsed ? parsed : json_string(assumption->value);
    AUTO_JSON json_t *assumed = form_of(depth, written, type);
    return diff_is_empty(form, assumed);
}

static void drop_defaults(enum depth depth, json_t *form, const struct object_type *type)
{
    for (const struct assumption *row = assumptions; row < assumptions + COUNT(assumptions); row++)
        if (*row->type == *type->name && strcmp(row->type, type->name) == 0 &&
            json_at(form, row->key) &&
            is_assumed(depth, json_at(form, row->key), row, schema_field_type(type, row->key)))
            json_object_del(form, row->key);
}

static json_t *object_form(enum depth depth, const json_t *object, const struct object_type *type)
{
    json_t *form = json_object();
    JSON_EACH_MEMBER (key, value, object) {
        const char *member_type = schema_field_type(type, key);
        if (json_is_null(value) || (member_type && is_empty(key, value, member_type)))
            continue;
        json_object_set_new(form, key,
                            member_type ? form_of(depth, value, member_type) : json_incref(value));
    }
    for (; type; type = type->embeds ? schema_object_type(type->embeds) : NULL)
        drop_defaults(depth, form, type);
    return form;
}

static json_t *rebuilt(enum depth depth, const json_t *value, const char *type)
{
    if (*type == '[' && json_is_array(value)) {
        json_t *list = json_array();
        JSON_EACH (item, value)
            json_array_append_new(list, form_of(depth, item, type + strlen("[]")));
        return list;
    }
    if (*type == '{' && json_is_object(value)) {
        json_t *map = json_object();
        JSON_EACH_MEMBER (key, member, value)
            json_object_set_new(map, key, form_of(depth, member, type + strlen("{}")));
        return map;
    }
    if (schema_type_is(type, "duration"))
        return duration_form(value);
    if (schema_type_is(type, "quantity"))
        return quantity_form(depth, value);
    return json_is_object(value) ? object_form(depth, value, schema_object_type(type))
                                 : json_incref((json_t *)value);
}

static bool has_same_parts(const json_t *form, const json_t *value)
{
    JSON_EACH (item, form)
        if (item != json_array_get(value, item_index))
            return false;
    JSON_EACH_MEMBER (key, member, form)
        if (member != json_object_get(value, key))
            return false;
    return json_is_array(form) ||
           (json_is_object(form) && json_object_size(form) == json_object_size(value));
}

/* Most of a spec is its own form, and is shared. */
static json_t *form_of(enum depth depth, const json_t *value, const char *type)
{
    AUTO_JSON json_t *form = rebuilt(depth, value, type);
    return has_same_parts(form, value) ? json_incref((json_t *)value) : TAKE(form);
}

static json_t *spec_form(const json_t *spec, enum depth depth)
{
    const char *type = json_at(spec, "vertices") ? "PipelineSpec"
                       : json_at(spec, "source") ? "MonoVertexSpec"
                                                 : "IsbSpec";
    return form_of(depth, spec, type);
}

json_t *spec_meaning(const json_t *spec)
{
    return spec_form(spec, AS_MEANT);
}

json_t *spec_as_encoded(const json_t *spec)
{
    return spec_form(spec, AS_ENCODED);
}

bool spec_key_is_choice(const char *key)
{
    bool is_workload = str_in(key, "source", "udf", "sink", "transformer", "groupBy", "fallback",
                              "onSuccess", "bypass", "conditions");
    bool is_endpoint = str_in(key, "generator", "http", "jetstream", "kafka", "nats", "pulsar",
                              "sqs", "udsource", "udsink");
    bool is_window = str_in(key, "fixed", "sliding", "session", "accumulator", "idleSource");
    bool is_storage = str_in(key, "persistence", "persistentVolumeClaim", "emptyDir", "configMap",
                             "secret", "projected", "hostPath", "csi", "ephemeral", "nfs");
    bool is_reference = str_in(key, "valueFrom", "configMapKeyRef", "secretKeyRef", "configMapRef",
                               "secretRef", "fieldRef", "resourceFieldRef");
    bool is_login = str_in(key, "tls", "auth", "basic", "basicAuth", "token", "nkey", "assumeRole",
                           "sasl", "gssapi", "plain", "scramsha256", "scramsha512", "oauth");
    return is_workload || is_endpoint || is_window || is_storage || is_reference || is_login;
}
