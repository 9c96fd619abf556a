/* What Numaflow v1.8.3 accepts in a spec, and then makes a pod of that the API server refuses or
 * that never works. Sources and sinks are in connectors.c. */
#include "core/spelling.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/validate/rules.h"

#include <string.h>

enum {
    SHORTEST_WINDOW_NANOSECONDS = 1000000
};

static bool is_workload(const struct frame *frame)
{
    return str_in(frame->type->name, "Vertex", "MonoVertexSpec");
}

/* The vertex or the MonoVertex that the frame is part of, or NULL. */
static const struct frame *workload_of(const struct frame *frame)
{
    while (frame && !is_workload(frame))
        frame = frame->parent;
    return frame;
}

/* `taken` is the set of the names that the pod has so far. */
static void check_names(const struct place *list, json_t *taken)
{
    for (size_t i = 0; i < place_count(list); i++) {
        const struct place *name = MEMBER(ITEM(list, i), "name");
        const char *text = str_or(place_text(name), "");
        if (!k8s_is_dns_name(text) || strchr(text, '.') || !k8s_is_label_value(text))
            note_slip(name, "must be up to 63 lower-case letters, digits and '-'");
        else if (json_at(taken, text))
            note_slip(name, "is taken in the pod, by Numaflow or by another; choose another name");
        json_put_at(taken, json_true(), text);
    }
}

static void check_workload_pod(const struct frame *frame)
{
    const struct place *sidecars = MEMBER(frame->place, "sidecars");
    AUTO_JSON json_t *containers = json_pack("{s:b}", "monitor", true);
    AUTO_JSON json_t *volumes =
        json_pack("{s:b, s:b}", "var-run-numaflow", true, "runtime-vol", true);
    check_names(MEMBER(frame->place, "initContainers"), containers);
    check_names(sidecars, containers);
    check_names(MEMBER(frame->place, "volumes"), volumes);
    if (streq(frame->type->name, "MonoVertexSpec") && place_count(sidecars) > 0)
        note_slip(sidecars, "Numaflow puts each into a MonoVertex's pod twice, which the API "
                            "server refuses; make them initContainers with restartPolicy: Always");
}

static void check_container(const struct frame *frame)
{
    need_members(frame->place, "image");
}

static bool is_numaflows_volume(const char *name)
{
    return str_starts(name, "secret-") || str_starts(name, "cm-") || str_starts(name, "var-run-") ||
           str_in(name, "runtime-vol", "pbq-vol");
}

static void check_mount(const struct frame *frame)
{
    const struct place *path = MEMBER(frame->place, "mountPath");
    const struct place *name = MEMBER(frame->place, "name");
    const struct frame *workload = workload_of(frame);
    if (!workload)
        return;
    if (streq(frame->parent->type->name, "UserContainer") &&
        str_in(place_text(path), "/var/run/numaflow", "/var/numaflow/runtime"))
        note_slip(path, "is where Numaflow mounts a volume of its own; choose another path");
    else if (!is_numaflows_volume(place_text(name)) &&
             !json_find(json_at(workload->place->value, "volumes"), "name",
                        str_or(place_text(name), "")))
        note_slip(name, "is not among the volumes; correct the name, or add one");
}

static void check_variable(const struct frame *frame)
{
    need_members(frame->place, "name");
}

static void check_resources(const struct frame *frame)
{
    for (const char *const *list = JSON_PATH("limits", "requests"); *list; list++) {
        const struct place *amounts = MEMBER(frame->place, *list);
        JSON_EACH_MEMBER (key, amount, amounts->value) {
            const char *meant =
                spelling_guess(key, JSON_PATH("cpu", "memory", "ephemeral-storage"));
            if (meant && !streq(key, meant))
                note_slip(MEMBER(amounts, key), "is no resource; did you mean \"%s\"?", meant);
        }
    }
}

static void check_probe(const struct frame *frame)
{
    const struct place *threshold = MEMBER(frame->place, "successThreshold");
    if (streq(frame->place->key, "livenessProbe") && json_int_or(threshold->value, 1) > 1)
        note_slip(threshold, "must be 1 for a liveness probe");
}

/* Numaflow mounts whatever a vertex refers to, even from `env`, as a volume that is named after
 * it. */
static void check_reference(const struct frame *frame)
{
    const struct place *name = MEMBER(frame->place, "name");
    const char *text = str_or(place_text(name), "");
    size_t limit = streq(frame->place->key, "configMapKeyRef") ? 60 : 56;
    need_members(frame->place, "name", "key");
    if (workload_of(frame) && (strchr(text, '.') || strlen(text) > limit))
        note_slip(name,
                  "Numaflow names a volume after it, so it can have no '.' and at most %zu "
                  "characters; rename the object",
                  limit);
}

static void check_udf(const struct frame *frame)
{
    if (place_has(frame->place, "groupBy") && !place_has(frame->place, "container"))
        note_slip(MEMBER(frame->place, "container"),
                  "is missing; a reduce needs one, with the image to run");
}

static void check_window(const struct frame *frame)
{
    for (const char *const *key = JSON_PATH("length", "slide"); *key; key++)
        if (place_duration(MEMBER(frame->place, *key), INT64_MAX) < SHORTEST_WINDOW_NANOSECONDS)
            note_slip(MEMBER(frame->place, *key), "must be at least 1ms");
}

static void check_compression(const struct frame *frame)
{
    if (place_is_blank(MEMBER(frame->place, "type")))
        note_slip(frame->place, "needs a type, as Numaflow's full CRDs fill in one that its pods "
                                "refuse; for no compression, leave it out");
}

static void check_limits(const struct frame *frame)
{
    need_range(MEMBER(frame->place, "readBatchSize"), 1, INT64_MAX);
    if (!place_has(frame->parent->place, "source") || place_has(frame->parent->place, "udf"))
        need_range(MEMBER(frame->place, "concurrency"), 1, INT64_MAX);
}

/* A vertex takes what its own lacks from the pipeline's. With none there, Numaflow's controller
 * panics. */
static void check_rate_limit(const struct frame *frame)
{
    const struct frame *owner = frame->parent->parent;
    bool of_vertex = streq(owner->type->name, "Vertex");
    const json_t *inherited =
        of_vertex ? json_at(owner->parent->place->value, "limits", "rateLimit") : NULL;
    const struct place *max = MEMBER(frame->place, "max");
    bool stands_alone = of_vertex && !inherited;
    if (stands_alone && place_has_of(frame->place, "max", "store") < 2)
        note_slip(frame->place, "needs max and store, or else a limits.rateLimit of the pipeline's "
                                "to take them from");
    else if (stands_alone && place_has_of(frame->place, "min", "rampUpDuration") < 2)
        place_record(frame->place, frame->place->problems->doubts,
                     "should have min and rampUpDuration, which only Numaflow's full CRDs fill in");
    else if (json_int_or(max->value, json_int_or(json_at(inherited, "max"), 0)) == 0 &&
             !streq(owner->type->name, "PipelineSpec"))
        note_slip(max, "must be set to 1 or more");
    else if (json_true_at(frame->place->value, "resumedRampUp") &&
             json_int_at(frame->place->value, "min") > json_int_or(max->value, INT64_MAX))
        note_slip(max, "must be at least min");
}

static void check_redis(const struct frame *frame)
{
    bool has_sentinel = streq(place_text(MEMBER(frame->place, "mode")), "sentinel");
    need_members(frame->place, "mode", has_sentinel ? "sentinel" : "url");
    need_members(MEMBER(frame->place, "sentinel"), "endpoints");
}

static void check_rolling_update(const struct frame *frame)
{
    const struct place *limit = MEMBER(frame->place, "maxUnavailable");
    if (json_int_or(limit->value, 1) < 1 || streq(place_text(limit), "0%"))
        note_slip(limit, "must be above 0, or no pod is ever updated");
}

/* It is read by another parser than `scale.cron` is. */
static void check_trigger(const struct frame *frame)
{
    const struct place *schedule = MEMBER(frame->place, "schedule");
    const char *text = place_text(schedule);
    size_t fields = 0;
    for (const char *at = text; at && *(at += strspn(at, " \t")); at += strcspn(at, " \t"))
        fields++;
    if (fields > 0 && fields != 6 && fields != 7 &&
        !str_in(text, "@yearly", "@monthly", "@weekly", "@daily", "@hourly"))
        note_slip(schedule, "must be a cron expression of six or seven fields that starts with "
                            "the second, or @hourly, @daily, @weekly, @monthly or @yearly");
}

void check_pod_part(const struct frame *frame)
{
    static const struct type_rule rules[] = {
        {"Compression", check_compression},
        {"Container", check_container},
        {"EnvVar", check_variable},
        {"FixedWindow", check_window},
        {"KeyRef", check_reference},
        {"Limits", check_limits},
        {"MonoVertexLimits", check_limits},
        {"MonoVertexSpec", check_workload_pod},
        {"PipelineLimits", check_limits},
        {"Probe", check_probe},
        {"ProbeTimes", check_probe},
        {"RateLimit", check_rate_limit},
        {"RedisStore", check_redis},
        {"Resources", check_resources},
        {"RollingUpdate", check_rolling_update},
        {"SlidingWindow", check_window},
        {"Trigger", check_trigger},
        {"Udf", check_udf},
        {"Vertex", check_workload_pod},
        {"VolumeMount", check_mount},
    };
    apply_type_rule(frame, rules, COUNT(rules));
}
