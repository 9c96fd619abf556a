#include "rollout/numaflow/meaning.h"

#include "core/text.h"
#include "core/units.h"
#include "core/yaml.h"
#include "heal/diff.h"
#include "rollout/numaflow/validate_schema.h"

#include <string.h>

/* What Numaflow or Kubernetes assumes for an absent field. A type has those of the types that it
 * embeds too. Empty strings, lists and maps need no row. */
static const struct {
    const char *type;
    const char *unseen; /* YAML for those that leave no trace in a pod */
    const char *seen;   /* and for those that do */
} defaults[] = {
    {"ConfigMapVolume", NULL, "defaultMode: 420"},
    {"Container", "{resources: {}, stdin: false, stdinOnce: false, tty: false}"},
    {"ContainerPort", NULL, "protocol: TCP"},
    {"ContainerTemplate", "resources: {}"},
    {"DaemonTemplate", NULL, "replicas: 1"},
    {"Edge", NULL, "onFull: retryUntilSuccess"},
    {"FieldRef", NULL, "apiVersion: v1"},
    {"FixedWindow", "streaming: false"},
    {"GeneratorSource", NULL, "{rpu: 5, duration: 1s, msgSize: 8, jitter: 0s}"},
    {"GroupBy", "keyed: false", "allowedLateness: 0s"},
    {"HttpSource", "service: false"},
    {"IdleSource", NULL, "stepInterval: 0s"},
    {"InterStepBuffer", NULL, "compression: {}"},
    {"JetStream", "{replicas: 3, encryption: false, tls: false, containerTemplate: {},"
                  " reloaderContainerTemplate: {}, metricsContainerTemplate: {}, metadata: {}}"},
    {"MonoVertexSpec", "{scale: {}, limits: {readBatchSize: 500, readTimeout: 1s}}",
     "containerTemplate: {}"},
    {"OptionalRef", NULL, "optional: false"},
    {"Ordered", "enabled: false"},
    {"Persistence", "{volumeSize: 20Gi, accessMode: ReadWriteOnce}"},
    {"PipelineSpec",
     "{watermark: {}, templates: {}, ordered: {}, limits: {readBatchSize: 500, readTimeout: 1s,"
     " bufferMaxLength: 30000, bufferUsageLimit: 80}}",
     "{interStepBuffer: {}, interStepBufferServiceName: default}"},
    {"PodTemplate", NULL, "metadata: {}"},
    {"ProjectedVolume", NULL, "defaultMode: 420"},
    {"RetryStrategy", NULL, "onFailure: retry"},
    {"Scale", "disabled: false", "{min: 0, max: 50}"},
    {"SecretVolume", NULL, "{defaultMode: 420, optional: false}"},
    {"Sink", "retryStrategy: {}"},
    {"Tags", NULL, "operator: or"},
    {"Templates", "{daemon: {}, job: {}, sideInputsManager: {}, vertex: {}}"},
    {"Vertex", "{scale: {}, limits: {}}", "partitions: 1"},
    {"VolumeMount", "readOnly: false"},
    {"Watermark", "disabled: false", "maxDelay: 0s"},
    {"WorkloadTemplate", NULL, "{containerTemplate: {}, initContainerTemplate: {}}"},
};

struct walk {
    bool as_encoded;
    json_t *defaults; /* by type, in the same form; NULL while those are being read */
};

static json_t *form_of(const struct walk *walk, const json_t *value, const char *type);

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

static json_t *quantity_form(const struct walk *walk, const json_t *value)
{
    AUTO_FREE char *number =
        json_is_number(value) ? xasprintf("%.15g", json_number_value(value)) : NULL;
    const char *text = number ? number : json_string_value(value);
    struct quantity quantity;
    if (!quantity_parse(text, &quantity) || (walk->as_encoded && is_kept_verbatim(text)))
        return json_incref((json_t *)value);
    return json_sprintf("%llde%lld/%d", (long long)quantity.digits, (long long)quantity.exponent,
                        walk->as_encoded ? (int)quantity.notation : 0);
}

static bool is_empty(const char *key, const json_t *value, const char *type)
{
    if (*type == '[' || *type == '{')
        return json_array_size(value) + json_object_size(value) == 0;
    /* For these two, an empty name asks for no class, and an absent one for the default class. */
    return streq(json_string_value(value), "") &&
           !str_in(key, "storageClassName", "runtimeClassName");
}

static void drop_defaults(json_t *object, const json_t *assumed)
{
    JSON_EACH_MEMBER (key, fallback, assumed) {
        json_t *value = json_object_get(object, key);
        if (json_is_object(value))
            drop_defaults(value, fallback);
        bool is_default = json_is_object(value) && json_is_object(fallback)
                              ? json_object_size(value) == 0
                              : diff_is_empty(value, fallback);
        if (is_default)
            json_object_del(object, key);
    }
}

static json_t *object_form(const struct walk *walk, const json_t *object,
                           const struct object_type *type)
{
    json_t *form = json_object();
    JSON_EACH_MEMBER (key, value, object) {
        const char *member_type = schema_field_type(type, key);
        if (json_is_null(value) || (member_type && is_empty(key, value, member_type)))
            continue;
        json_object_set_new(form, key,
                            member_type ? form_of(walk, value, member_type) : json_incref(value));
    }
    for (; type; type = type->embeds ? schema_object_type(type->embeds) : NULL)
        drop_defaults(form, json_at(walk->defaults, type->name));
    return form;
}

static json_t *form_of(const struct walk *walk, const json_t *value, const char *type)
{
    if (*type == '[' && json_is_array(value)) {
        json_t *list = json_array();
        JSON_EACH (item, value)
            json_array_append_new(list, form_of(walk, item, type + strlen("[]")));
        return list;
    }
    if (*type == '{' && json_is_object(value)) {
        json_t *map = json_object();
        JSON_EACH_MEMBER (key, member, value)
            json_object_set_new(map, key, form_of(walk, member, type + strlen("{}")));
        return map;
    }
    if (schema_type_is(type, "duration"))
        return duration_form(value);
    if (schema_type_is(type, "quantity"))
        return quantity_form(walk, value);
    return json_is_object(value) ? object_form(walk, value, schema_object_type(type))
                                 : json_incref((json_t *)value);
}

static void add_defaults(json_t *by_type, bool as_encoded, const char *type, const char *text)
{
    if (!text)
        return;
    AUTO_JSON json_t *written = yaml_parse_one(span_of(text), NULL, &(struct error){0});
    AUTO_JSON json_t *form = form_of(&(struct walk){as_encoded}, written, type);
    JSON_EACH_MEMBER (key, value, form)
        json_put_at(by_type, json_incref(value), type, key);
}

static json_t *spec_form(const json_t *spec, bool as_encoded)
{
    AUTO_JSON json_t *by_type = json_object();
    for (size_t i = 0; i < COUNT(defaults); i++) {
        add_defaults(by_type, as_encoded, defaults[i].type, defaults[i].unseen);
        add_defaults(by_type, as_encoded, defaults[i].type, as_encoded ? NULL : defaults[i].seen);
    }
    const char *type = json_at(spec, "vertices") ? "PipelineSpec"
                       : json_at(spec, "source") ? "MonoVertexSpec"
                                                 : "IsbSpec";
    return form_of(&(struct walk){as_encoded, by_type}, spec, type);
}

json_t *spec_meaning(const json_t *spec)
{
    return spec_form(spec, false);
}

json_t *spec_as_encoded(const json_t *spec)
{
    return spec_form(spec, true);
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
