#include "tests/story/facts.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "tests/story/catalog.h"

enum {
    DEFAULT_DRAIN_SECONDS = 600
};

struct fact {
    const char *name;
    const char *const *path;                              /* to a string or a number, */
    void (*read)(const json_t *object, struct buf *text); /* or else how to work it out */
    const char *unset; /* what to call its absence; NULL if its end is not told */
};

static void read_failure(const json_t *rollout, struct buf *text)
{
    if (streq(json_str_at(rollout, "status", "phase"), "Failed"))
        buf_puts(text, "Failed");
}

static void read_attempt(const json_t *rollout, struct buf *text)
{
    int64_t attempt = json_int_at(rollout, "status", "upgrade", "attempt");
    if (attempt > 1)
        buf_printf(text, "%d", (int)attempt);
}

static void read_verdict(const json_t *rollout, struct buf *text)
{
    JSON_EACH_MEMBER (key, report, json_at(rollout, "status", "progressiveStatus")) {
        const char *result = json_str_at(report, "assessmentResult");
        if (json_true_at(report, "discontinued"))
            buf_puts(text, "Discontinued");
        else if (str_in(result, "Success", "Failure"))
            buf_puts(text, result);
    }
}

static void read_retired(const json_t *rollout, struct buf *text)
{
    JSON_EACH_MEMBER (name, record, json_at(rollout, "status", "retired")) {
        buf_separate(text, ",");
        buf_puts(text, name);
    }
}

static void read_drift(const json_t *rollout, struct buf *text)
{
    if (k8s_condition_is_true(rollout, CONDITION_DRIFTED))
        buf_puts(text, json_str_at(k8s_condition(rollout, CONDITION_DRIFTED), "reason"));
}

static const struct fact rollout_facts[] = {
    {"phase", .read = read_failure},
    {"upgrade", JSON_PATH("status", "upgrade", "step"), .unset = "none"},
    {"attempt", .read = read_attempt},
    {"trial", JSON_PATH("status", "trial", "name")},
    {"verdict", .read = read_verdict},
    {"retired", .read = read_retired, "none"},
    {"substitute", JSON_PATH("status", "substitute", "reason"), .unset = "none"},
    {"turn", JSON_PATH("status", "turn", "state"), .unset = "none"},
    {"drifted", .read = read_drift},
    {NULL},
};

/* "in>cat:v1>out", or a MonoVertex's image. */
static void read_code(const json_t *child, struct buf *text)
{
    buf_puts(text, str_or(json_str_at(child, "spec", "sink", "udsink", "container", "image"), ""));
    JSON_EACH (vertex, json_at(child, "spec", "vertices")) {
        buf_separate(text, ">");
        buf_puts(text, str_or(json_str_at(vertex, "udf", "container", "image"),
                              json_str_at(vertex, "name")));
    }
}

static void put_bounds(const json_t *scale, struct buf *text)
{
    int min = (int)json_int_at(scale, "min");
    int max = (int)json_int_at(scale, "max");
    buf_separate(text, ",");
    if (!json_at(scale, "max"))
        buf_puts(text, "any");
    else if (min == max)
        buf_printf(text, "%d", max);
    else
        buf_printf(text, "%d-%d", min, max);
}

/* "0,2-4,any": the bounds on the pods of each vertex, if any of them has one. */
static void read_pods(const json_t *child, struct buf *text)
{
    bool bounded = json_at(child, "spec", "scale", "max");
    if (bounded)
        put_bounds(json_at(child, "spec", "scale"), text);
    JSON_EACH (vertex, json_at(child, "spec", "vertices")) {
        bounded |= json_at(vertex, "scale", "max") != NULL;
        put_bounds(json_at(vertex, "scale"), text);
    }
    if (!bounded)
        buf_truncate(text, 0);
}

static void read_pause(const json_t *child, struct buf *text)
{
    if (streq(json_str_at(child, "spec", "lifecycle", "desiredPhase"), "Paused"))
        buf_puts(text, "Paused");
}

/* Usually a Pipeline has none, or during a drain the default limit. */
static void read_grace(const json_t *child, struct buf *text)
{
    const json_t *grace = json_at(child, "spec", "lifecycle", "pauseGracePeriodSeconds");
    if (grace && json_int_or(grace, 0) != DEFAULT_DRAIN_SECONDS)
        json_write(text, grace);
}

static void read_state(const json_t *child, struct buf *text)
{
    const char *state = k8s_label(child, LABEL_STATE);
    if (state && !streq(state, STATE_PROMOTED))
        buf_puts(text, state);
}

static const struct fact child_facts[] = {
    {"spec", .read = read_code},
    {"isb", JSON_PATH("spec", "interStepBufferServiceName")},
    {"version", JSON_PATH("spec", "jetstream", "version")},
    {"version", JSON_PATH("spec", "version")},
    {"image", JSON_PATH("spec", "image")},
    {"batch", JSON_PATH("spec", "limits", "readBatchSize"), .unset = "default"},
    {"replicas", JSON_PATH("spec", "replicas"), .unset = "any"},
    {"pods", .read = read_pods, "any"},
    {"desiredPhase", .read = read_pause, "Running"},
    {"grace", .read = read_grace, "usual"},
    {"state", .read = read_state, STATE_PROMOTED},
    {"result", JSON_PATH("metadata", "labels", LABEL_RESULT)},
    {NULL},
};

static void read_fact(const struct fact *fact, const json_t *object, struct buf *text)
{
    const json_t *value = fact->path ? json_at_path(object, fact->path) : NULL;
    if (fact->read)
        fact->read(object, text);
    else if (json_is_string(value))
        buf_puts(text, json_string_value(value));
    else if (value)
        json_write(text, value);
}

void facts_tell_moves(const struct k8s_resource *resource, const json_t *before,
                      const json_t *after, struct buf *out)
{
    const struct fact *facts = catalog_is_rollout(resource) ? rollout_facts : child_facts;
    for (const struct fact *fact = facts; fact->name; fact++) {
        AUTO_BUF struct buf was = {0};
        AUTO_BUF struct buf is = {0};
        read_fact(fact, before, &was);
        read_fact(fact, after, &is);
        const char *value = str_or(buf_text(&is), fact->unset);
        if (value && !streq(buf_text(&was), buf_text(&is)))
            buf_printf(out, " %s=%s", fact->name, value);
    }
}

static const char *pipeline_news(const json_t *before, const json_t *after)
{
    const char *phase = numaflow_phase(after);
    if (streq(phase, numaflow_phase(before)))
        return NULL;
    if (streq(phase, "Paused"))
        return json_true_at(after, "status", "drainedOnPause") ? "is Paused, drained"
                                                               : "is Paused, not drained";
    if (streq(phase, "Running") && str_in(numaflow_phase(before), "Pausing", "Paused", "Failed"))
        return "is Running";
    return streq(phase, "Failed") ? "is Failed" : NULL;
}

static bool has_rolled(const json_t *workload)
{
    const json_t *status = json_at(workload, "status");
    return k8s_is_observed(workload) &&
           json_int_at(status, "availableReplicas") == json_int_at(status, "replicas") &&
           streq(json_str_at(status, "currentRevision"), json_str_at(status, "updateRevision"));
}

const char *facts_news(const struct k8s_resource *resource, const json_t *before,
                       const json_t *after)
{
    bool has_finalizer = resource == &numaflow_pipelines || resource == &numaflow_isbs;
    if (!after)
        return has_finalizer ? "is gone" : NULL;
    if (!before)
        return NULL;
    if (resource == &numaflow_pipelines)
        return pipeline_news(before, after);
    if (resource == &k8s_deployments || resource == &k8s_stateful_sets)
        return !has_rolled(before) && has_rolled(after) ? "has rolled" : NULL;
    return NULL;
}
