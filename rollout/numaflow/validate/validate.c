/* The rules that belong to one kind. Types come first: while any is wrong, the rules stay silent,
 * since they would take an ill-typed value for a missing one. */
#include "rollout/numaflow/validate/validate.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/validate/rules.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* The Service `<pipeline>-<vertex>-headless` must be a DNS label. The pipeline's other names
     * then fit as well. */
    PIPELINE_AND_VERTEX_LIMIT = 53,
    /* `<pipeline>-si-<side input>` is the value of a label. */
    PIPELINE_AND_SIDE_INPUT_LIMIT = 59,
    /* Pods get `isbsvc-<isb>-js-<10 characters>` as the value of their revision label. */
    ISB_NAME_LIMIT = 42,
    /* The Service `<name>-mv-daemon-svc` must be a DNS label. */
    MONO_VERTEX_NAME_LIMIT = 49,
    DEFAULT_MAX_REPLICAS = 50,
};

static bool is_reduce(const struct place *vertex)
{
    return place_has(MEMBER(vertex, "udf"), "groupBy");
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* `name` belongs to a vertex or a side input, as `owner` says. */
static void check_name_length(const struct place *name, const char *owner, size_t pipeline_length,
                              size_t limit)
{
    size_t length = pipeline_length + json_string_length(name->value);
    if (length > limit)
        refuse(name,
               "gives Numaflow's objects names that are too long; shorten the rollout's name or "
               "the %s's by %zu character%s",
               owner, length - limit, plural(length - limit));
}

static void check_scale(const struct place *scale)
{
    int64_t min = json_int_at(scale->value, "min");
    int64_t max = json_int_or(json_at(scale->value, "max"), DEFAULT_MAX_REPLICAS);
    if (min < 0)
        refuse(MEMBER(scale, "min"), "must be 0 or more");
    else if (min > max && place_has(scale, "max"))
        refuse(MEMBER(scale, "max"), "must be at least min, which is %" PRId64, min);
    else if (min > max)
        refuse(MEMBER(scale, "min"), "is above the default max of %d; lower it, or set max",
               DEFAULT_MAX_REPLICAS);
}

static void check_partitions(const struct place *vertex)
{
    const struct place *partitions = MEMBER(vertex, "partitions");
    int64_t count = json_int_or(partitions->value, 1);
    if (count < 0)
        refuse(partitions, "must be 0 or more");
    else if (count > 1 && place_has(vertex, "source"))
        refuse(partitions, "a source has one partition; remove the field");
    else if (count > 1 && is_reduce(vertex) &&
             !json_true_at(vertex->value, "udf", "groupBy", "keyed"))
        refuse(partitions, "a reduce without keys has one partition; remove the field, or set "
                           "udf.groupBy.keyed");
}

/* A vertex's own `ordered`, even an empty one, overrides the pipeline's. */
static void check_ordering(const struct place *spec, const struct place *vertex)
{
    const struct place *decides = place_has(vertex, "ordered") ? vertex : spec;
    const struct place *scale = MEMBER(vertex, "scale");
    if (json_true_at(decides->value, "ordered", "enabled") && !place_has(vertex, "source") &&
        !is_reduce(vertex) && place_has_of(scale, "min", "max") > 0)
        refuse(scale, "an ordered vertex runs one pod for each partition; remove min and max, or "
                      "turn ordered off");
}

static void check_vertex(const struct place *spec, const struct place *vertex, size_t name_length)
{
    const struct place *scale = MEMBER(vertex, "scale");
    const struct place *sidecars = MEMBER(vertex, "sidecars");
    const struct place *serve = MEMBER(MEMBER(vertex, "sink"), "serve");
    bool is_source = place_has(vertex, "source");

    check_name_length(MEMBER(vertex, "name"), "vertex", name_length, PIPELINE_AND_VERTEX_LIMIT);
    check_scale(scale);
    check_partitions(vertex);
    check_ordering(spec, vertex);
    if (!is_source && place_has(scale, "cron"))
        refuse(MEMBER(scale, "cron"), "only a source can scale by schedule; remove it");
    if (is_source && place_count(sidecars) > 0)
        refuse(sidecars, "a source cannot have sidecars; remove them");
    if (serve->value)
        refuse(serve, "works only in a ServingPipeline; choose another sink");
    check_workload(vertex);
}

static void check_serving(const struct place *vertices)
{
    bool serves = false;
    JSON_EACH (vertex, vertices->value)
        serves |= json_at(vertex, "source", "serving") != NULL;
    for (size_t i = 0; serves && i < place_count(vertices); i++)
        if (is_reduce(ITEM(vertices, i)))
            refuse(ITEM(vertices, i), "a pipeline with a serving source cannot have a reduce; "
                                      "remove one of the two");
}

static void check_conditions(const struct place *edge)
{
    const struct place *conditions = MEMBER(edge, "conditions");
    const struct place *values = MEMBER(MEMBER(conditions, "tags"), "values");
    if (conditions->value && place_count(values) == 0)
        refuse(values, "is missing or empty; list a tag, or remove the conditions");
}

/* Adds `name` to the set `names`. Returns whether it was new. */
static bool add_to_set(json_t *names, const char *name)
{
    bool is_new = !json_object_get(names, name);
    json_object_set_new_nocheck(names, name, json_true());
    return is_new;
}

static void check_side_input(const struct place *side_input, size_t name_length, json_t *defined)
{
    const struct place *name = MEMBER(side_input, "name");
    const char *text = place_text(name);
    bool is_new = add_to_set(defined, str_or(text, ""));
    /* Numaflow makes it the end of a Deployment's name. */
    if (!k8s_is_dns_name(text))
        refuse(name, "must be lower-case letters, digits, '-' and '.', with a letter or "
                     "digit at each end");
    else if (!is_new)
        refuse(name, "another side input is named \"%s\"; rename one", text);
    check_name_length(name, "side input", name_length, PIPELINE_AND_SIDE_INPUT_LIMIT);
    require_text(MEMBER(MEMBER(side_input, "container"), "image"), "the image to run");
    require_text(MEMBER(MEMBER(side_input, "trigger"), "schedule"), "a cron expression");
}

static void check_side_input_uses(const struct place *uses, const json_t *defined)
{
    if (place_count(uses) == 0)
        return;
    AUTO_JSON json_t *used = json_object();
    for (size_t i = 0; i < place_count(uses); i++) {
        const char *name = place_text(ITEM(uses, i));
        if (!name || !json_object_get(defined, name))
            refuse(ITEM(uses, i), "is not among the pipeline's sideInputs; correct the name or "
                                  "define it there");
        else if (!add_to_set(used, name))
            refuse(ITEM(uses, i), "is listed twice; remove one");
    }
}

static void check_side_inputs(const struct place *side_inputs, const struct place *vertices,
                              size_t name_length)
{
    AUTO_JSON json_t *defined = json_object();
    for (size_t i = 0; i < place_count(side_inputs); i++)
        check_side_input(ITEM(side_inputs, i), name_length, defined);
    for (size_t i = 0; i < place_count(vertices); i++)
        check_side_input_uses(MEMBER(ITEM(vertices, i), "sideInputs"), defined);
}

static void check_idle_source(const struct place *idle)
{
    if (!idle->value)
        return;
    const struct place *threshold = MEMBER(idle, "threshold");
    const struct place *increment = MEMBER(idle, "incrementBy");
    const struct place *delay = MEMBER(idle, "initSourceDelay");
    int64_t limit = place_duration(threshold, 0);
    if (limit <= 0)
        refuse(threshold, "must be set to a duration above 0");
    if (place_duration(increment, 0) <= 0)
        refuse(increment, "must be set to a duration above 0");
    else if (limit > 0 && place_duration(increment, 0) > limit)
        refuse(increment, "must be at most the threshold");
    if (place_duration(delay, limit) < limit)
        refuse(delay, "must be at least the threshold, or left out");
}

/* Numaflow would read a misspelt Paused as Running. */
static void check_desired_phase(const struct place *phase)
{
    if (phase->value && !str_in(place_text(phase), "", "Running", "Paused"))
        refuse(phase, "must be Running or Paused");
}

void validate_pipeline(const json_t *spec, size_t name_length, struct problems *problems)
{
    const struct place *root = &(struct place){.value = spec, .problems = problems};
    if (!check_types(root, "PipelineSpec"))
        return;
    const struct place *isb = MEMBER(root, "interStepBufferServiceName");
    const struct place *vertices = MEMBER(root, "vertices");
    const struct place *edges = MEMBER(root, "edges");

    if (isb->value && !place_text(isb))
        refuse(isb, "contains a NUL character; remove it");
    check_graph(root);
    for (size_t i = 0; i < place_count(vertices); i++)
        check_vertex(root, ITEM(vertices, i), name_length);
    for (size_t i = 0; i < place_count(edges); i++)
        check_conditions(ITEM(edges, i));
    check_serving(vertices);
    check_side_inputs(MEMBER(root, "sideInputs"), vertices, name_length);
    check_idle_source(MEMBER(MEMBER(root, "watermark"), "idleSource"));
    check_desired_phase(MEMBER(MEMBER(root, "lifecycle"), "desiredPhase"));
}

static void check_own_name(const struct place *root, const char *what, size_t length, size_t limit)
{
    if (length > limit)
        refuse(root,
               "Numaflow's %s that is too long; shorten the rollout's name by %zu character%s",
               what, length - limit, plural(length - limit));
}

void validate_mono_vertex(const json_t *spec, size_t name_length, struct problems *problems)
{
    const struct place *root = &(struct place){.value = spec, .problems = problems};
    if (!check_types(root, "MonoVertexSpec"))
        return;
    const struct place *source = MEMBER(root, "source");
    check_own_name(root, "daemon would get a name", name_length, MONO_VERTEX_NAME_LIMIT);
    if (!source->value)
        refuse(source, "is missing; a MonoVertex reads from one source");
    if (!place_has(root, "sink"))
        refuse(MEMBER(root, "sink"), "is missing; a MonoVertex writes to one sink");
    if (place_has(source, "serving"))
        refuse(MEMBER(source, "serving"), "does not work in a MonoVertex; choose another source");
    if (is_reduce(root))
        refuse(MEMBER(MEMBER(root, "udf"), "groupBy"),
               "a MonoVertex cannot reduce; use a PipelineRollout");
    else
        check_workload(root);
    if (place_has(MEMBER(root, "scale"), "cron")) /* only then does Numaflow mind the bounds */
        check_scale(MEMBER(root, "scale"));
    check_desired_phase(MEMBER(MEMBER(root, "lifecycle"), "desiredPhase"));
}

static void check_jetstream(const struct place *jetstream)
{
    require_text(MEMBER(jetstream, "version"), "a version that Numaflow's controller lists");
    const struct place *replicas = MEMBER(jetstream, "replicas");
    int64_t count = json_int_or(replicas->value, 1);
    if (count < 1 || count == 2)
        refuse(replicas, "must be 1, or 3 or more");
}

void validate_isb(const json_t *spec, size_t name_length, struct problems *problems)
{
    const struct place *root = &(struct place){.value = spec, .problems = problems};
    if (!check_types(root, "IsbSpec"))
        return;
    check_own_name(root, "pods would get a label", name_length, ISB_NAME_LIMIT);
    if (place_has(root, "jetstream"))
        check_jetstream(MEMBER(root, "jetstream"));
    else if (place_has(root, "redis"))
        refuse(MEMBER(root, "redis"), "Numaflow dropped Redis in v1.7.0, and v1.8.3 refuses it; "
                                      "use jetstream instead");
    else
        refuse(MEMBER(root, "jetstream"), "is missing; add it, with a version");
}
