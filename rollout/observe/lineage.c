#include "rollout/observe/lineage.h"

#include "rollout/api/render.h"
#include "rollout/numaflow/consumer.h"
#include "rollout/numaflow/http.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/address.h"

#include <string.h>

/* Stands for a child's name in a pattern. No consumer's name can have it. */
#define ANY_NAME "*"

static const json_t *workloads_of(struct round *r, const json_t *spec)
{
    return round_keep(r, scale_workloads(spec));
}

static bool reads_stream(const json_t *workload)
{
    return json_at(workload, "source", "jetstream") != NULL;
}

/* The consumer that a declared workload would use in a child of that name. The caller frees it. */
static char *consumer_for(const struct round *r, const json_t *declared, const char *name)
{
    AUTO_JSON json_t *workload = render_for_child(declared, r->kind, r->namespace, name);
    return consumer_in_use(workload, name);
}

/* What stands in `text` where `pattern` has its first ANY_NAME, or NULL if they do not match. */
static const char *name_in(struct round *r, const char *text, const char *pattern)
{
    const char *first = pattern ? strstr(pattern, ANY_NAME) : NULL;
    if (!first)
        return NULL;
    size_t prefix = (size_t)(first - pattern);
    size_t names = 0;
    for (const char *c = first; *c; c++)
        names += *c == *ANY_NAME;
    /* All of them stand for the same name, so only one length can fit. */
    size_t fixed = strlen(pattern) - names;
    size_t length = names && strlen(text) > fixed ? (strlen(text) - fixed) / names : 0;
    if (length == 0 || length >= K8S_NAME_SIZE)
        return NULL;
    AUTO_BUF struct buf filled = {0};
    for (const char *c = pattern; *c; c++)
        buf_add(&filled, *c == *ANY_NAME ? text + prefix : c, *c == *ANY_NAME ? length : 1);
    return streq(buf_text(&filled), text) ? round_text(r, "%.*s", (int)length, text + prefix)
                                          : NULL;
}

/* The child after which the live consumers are named, or NULL if none follows a name. */
static const char *origin_in_spec(struct round *r, const struct child *child)
{
    const json_t *declared = workloads_of(r, r->rollout->spec);
    const char *found = NULL;
    JSON_EACH_MEMBER (name, workload, workloads_of(r, child_spec(child))) {
        if (!reads_stream(workload))
            continue;
        AUTO_FREE char *in_use = consumer_in_use(workload, child->name);
        AUTO_FREE char *templated = consumer_for(r, json_at(declared, name), ANY_NAME);
        AUTO_FREE char *derived = consumer_by_default(workload, ANY_NAME);
        const char *origin = str_or(name_in(r, in_use, templated), name_in(r, in_use, derived));
        /* A consumer that Numaflow has named is better proof than one that a user has. */
        if (!found || streq(origin, child->name))
            found = origin;
    }
    return found;
}

static const char *origin_of(struct round *r, const struct child *child)
{
    const struct child_record *promoted = &r->stored->promoted.record;
    const char *origin = child->object ? child->record->origin : NULL;
    /* A successor that has just been created has the same, whatever a hand edit has made of it. */
    bool is_successor = promoted->name && streq(child->stored->pending_name, child->name);
    if (!origin && child->object && !is_successor)
        origin = origin_in_spec(r, child);
    if (!origin)
        origin = str_or(promoted->origin, r->status->promoted.record.origin);
    if (!origin)
        origin = str_or(promoted->name, str_or(r->status->promoted.record.name, child->name));
    /* What it was to adopt may have been pruned first. */
    const char *adoptee = k8s_annotation(r->rollout->object, ANNOTATION_ADOPT);
    if (!origin && adoptee && k8s_is_dns_name(adoptee))
        origin = adoptee;
    /* A rollout that is made again goes on where it left off, also if its first name is taken. */
    return origin ? origin : round_text(r, "%s-0", r->rollout->name);
}

void lineage_record(struct round *r, const struct child *child)
{
    if (!child->object || !r->kind->pauses || child->record->origin)
        return;
    bool matters = r->stored->promoted.record.origin != NULL;
    JSON_EACH_MEMBER (name, workload, workloads_of(r, child_spec(child)))
        matters |= reads_stream(workload);
    if (!matters)
        return;
    child->record->origin = origin_of(r, child);
    /* Later children go by the promoted one, which may read no stream itself, or be gone. */
    struct child_record *promoted = &r->status->promoted.record;
    promoted->origin = str_or(promoted->origin, child->record->origin);
}

/* One workload of the child that is wanted. */
struct workload {
    const char *name; /* of its child */
    const json_t *declared, *rendered;
    const json_t *live; /* NULL if the child or the workload is yet to be made */
    json_t *patch;
};

static void keep_consumer(const struct round *r, const struct workload *workload,
                          const char *origin)
{
    AUTO_FREE char *inherited = consumer_for(r, workload->declared, origin);
    AUTO_FREE char *own = consumer_in_use(workload->rendered, workload->name);
    if (!streq(inherited, own))
        json_put_at(workload->patch, json_string(inherited), "source", "jetstream", "consumer");
}

/* What runs keeps the form that it has, apart from a retired child that is given a new spec. */
static bool needs_own_producer(const struct round *r, const struct child *child,
                               const char *declared, const char *live, const char *suffix)
{
    if (child->role == ROLE_RETIRED)
        return true;
    if (child->role == ROLE_TRIAL)
        return !streq(live, declared);
    if (child->held)
        return false; /* that is a copy of what it has */
    return live ? str_ends(live, suffix) : r->status->retired != NULL;
}

/* `path` leads from the workload to a `producerName`. */
static void part_producer(struct round *r, const struct child *child,
                          const struct workload *workload, const char *const *path)
{
    const json_t *value = json_at_path(workload->rendered, path);
    const char *declared = str_or(json_string_value(value), NULL);
    if (!declared)
        return;
    const char *suffix = round_text(r, "-%s", workload->name);
    bool is_own_already =
        str_ends(declared, suffix) || (strstr(declared, workload->name) &&
                                       !json_equal(value, json_at_path(workload->declared, path)));
    const char *live = json_string_value(json_at_path(workload->live, path));
    if (!is_own_already && needs_own_producer(r, child, declared, live, suffix))
        json_put_path(workload->patch, json_sprintf("%s%s", declared, suffix), path);
}

static bool writes_to_pulsar(const json_t *workload)
{
    const json_t *sink = json_at(workload, "sink");
    return json_at(sink, "pulsar") || json_at(sink, "fallback", "pulsar") ||
           json_at(sink, "onSuccess", "pulsar");
}

static void part_producers(struct round *r, const struct child *child,
                           const struct workload *workload)
{
    part_producer(r, child, workload, JSON_PATH("sink", "pulsar", "producerName"));
    part_producer(r, child, workload, JSON_PATH("sink", "fallback", "pulsar", "producerName"));
    part_producer(r, child, workload, JSON_PATH("sink", "onSuccess", "pulsar", "producerName"));
}

static void keep_address(struct round *r, const struct workload *workload)
{
    bool runs_without = http_has_service(workload->live) && !address_is_labelled(r, workload->live);
    if (r->kind->uses_isb && http_has_service(workload->rendered) && !runs_without)
        address_label(r, workload->rendered, workload->patch);
}

/* By position, since a vertex's name may hold a template too. */
static const json_t *workload_at(const json_t *spec, size_t index)
{
    if (json_at(spec, "source"))
        return index == 0 ? spec : NULL;
    return json_array_get(json_at(spec, "vertices"), index);
}

const json_t *lineage_patches(struct round *r, const struct child *child, const json_t *declared,
                              const json_t *spec, const char *name)
{
    json_t *patches = round_keep(r, json_object());
    const char *origin = NULL;
    const json_t *live = NULL;
    for (size_t i = 0; workload_at(spec, i); i++) {
        const json_t *rendered = workload_at(spec, i);
        if (!reads_stream(rendered) && !writes_to_pulsar(rendered) && !http_has_service(rendered))
            continue;
        if (!origin) {
            origin = origin_of(r, child);
            live = streq(name, child->name) ? workloads_of(r, child_spec(child)) : NULL;
        }
        const char *key = str_or(json_str_at(rendered, "name"), SOLE_WORKLOAD);
        AUTO_JSON json_t *patch = json_object();
        const struct workload workload = {name, workload_at(declared, i), rendered,
                                          json_at(live, key), patch};
        keep_consumer(r, &workload, origin);
        part_producers(r, child, &workload);
        keep_address(r, &workload);
        if (json_object_size(patch) > 0)
            json_object_set(patches, key, patch);
    }
    return patches;
}

const json_t *lineage_apply(struct round *r, const json_t *spec, const json_t *patches)
{
    if (json_object_size(patches) == 0)
        return spec;
    json_t *copy = round_keep(r, json_deep_copy(spec));
    const json_t *workloads = workloads_of(r, copy);
    JSON_EACH_MEMBER (name, patch, patches)
        json_merge_patch(json_at(workloads, name), patch);
    return copy;
}
