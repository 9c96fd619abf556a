/* A kind of rollout is a row of a table, which holds all that sets it apart from the others. The
 * table itself is in plan/kinds.c, since it names functions of every layer. */
#pragma once

#include "core/units.h"
#include "k8s/resource.h"
#include "rollout/numaflow/change/change.h"
#include "rollout/numaflow/health.h"
#include "rollout/numaflow/validate/problems.h"

enum kind_id {
    KIND_PIPELINE,
    KIND_ISB,
    KIND_MONO_VERTEX,
    KIND_CONTROLLER,
    KIND_COUNT,
    KIND_INSTALLATION = KIND_COUNT, /* no rollout, but planned for like one: sync/installation.h */
    PLANNED_KIND_COUNT,
    KIND_POLICY = PLANNED_KIND_COUNT, /* no rollout either, and has no child: fleet/report.h */
    KEYED_KIND_COUNT,
};

struct round;
struct child;
struct family;
struct route;

typedef void child_fn(struct round *r, struct child *child);
typedef void family_fn(struct round *r, struct family *family);

/* A stage of a round is about all children, or about the promoted one. A list ends in neither. */
struct stage {
    family_fn *of_family;
    child_fn *of_promoted;
};

/* What a kind whose child runs pipelines adds. Both return arrays of names. */
struct platform_kind {
    /* The Pipelines that run on `object`, which is one of the rollout's children. */
    const json_t *(*pipelines)(struct round *r, const json_t *object);

    /* The PipelineRollouts that name the rollout, or run on a child of it. */
    json_t *(*rollouts)(struct round *r, const struct child *child);

    /* Says who keeps the rollout from being deleted, and returns whether anybody does. */
    bool (*is_in_use)(struct round *r, struct family *family);

    /* What goes on meanwhile. If that is NULL, any upgrade ends. */
    const struct stage *while_in_use;

    /* Whether the change of `child` leaves the vertices on it their pods. May be NULL. */
    bool (*spares_pods)(const struct round *r, const struct child *child);
};

/* What a kind that has trials adds. */
struct trial_kind {
    const char *upgrading, *promoted; /* members of `status.progressiveStatus` */
    void (*assess)(struct round *r, struct family *family);

    /* The child's pods by workload, or NULL while they are not known. May itself be NULL. */
    const json_t *(*count_pods)(struct round *r, const struct child *child);
};

struct rollout_kind {
    enum kind_id id;
    struct k8s_resource resource;
    const struct k8s_resource *child;
    const struct rollout_kind *parent; /* whose child it is, or NULL */

    const char *noun;        /* the child in a message */
    const char *definition;  /* the member of `spec` that holds the child's metadata and spec */
    const char *name_prefix; /* that the rollout's name must have, or NULL */
    const char *variable;    /* K in the templates {{.K-name}} and {{.K-namespace}}, or NULL */
    const char *rules_key;   /* in the ConfigMap of change rules */
    const char *reason_stem; /* as in the reason PipelineFailed; NULL for Degraded */
    const char *finalizer;   /* that Numaflow puts on the child, or NULL */
    const char *autoscaled;  /* a member of the child's spec that is its autoscaler's, or NULL */
    const char *paused_condition;
    const char *const *pod_metadata; /* the path to that in the child's spec, or NULL */
    const char *pod_selector; /* of the child's pods, up to its name; NULL if status has none */

    bool bare;     /* `definition` is the spec itself, and the only child has the rollout's name */
    bool pauses;   /* its child has `lifecycle.desiredPhase`, and workloads that scale */
    bool uses_isb; /* its child has buffers there, and drains when it pauses */
    bool hosts_buffers; /* so a replacement is made beside its child, which goes last */
    const struct platform_kind *platform; /* or NULL */
    struct trial_kind trial;

    /* What a spec and an object of its child's kind mean. */
    void (*validate)(const json_t *spec, size_t name_length, struct problems *problems);
    hazards_fn *hazards;
    json_t *(*risky_rules)(void);
    struct health (*health)(const json_t *child); /* NULL if that takes more than the child */

    /* As pods_of_pipeline() in observe/health.h. NULL unless it `pauses`. */
    bool (*find_unready_pods)(struct round *r, const json_t *child, msec_t poll, json_t *faults);

    /* Says how a change above direct is made without a trial. NULL if that is always at once. */
    void (*route)(struct round *r, const struct child *child, struct route *route);

    /* For each child, up to a NULL: what is found out about it, and what is kept in line. */
    child_fn *const *look, *const *tend;
    const struct stage *alive, *deleted, *previewed;

    /* In place of all that, for a kind that has no child. It writes its own status. */
    void (*plan)(struct round *r);
};

extern const struct rollout_kind rollout_kinds[KEYED_KIND_COUNT];

#define PIPELINE_ROLLOUT (&rollout_kinds[KIND_PIPELINE])
#define ISB_ROLLOUT (&rollout_kinds[KIND_ISB])
#define MONO_VERTEX_ROLLOUT (&rollout_kinds[KIND_MONO_VERTEX])
#define CONTROLLER_ROLLOUT (&rollout_kinds[KIND_CONTROLLER])
#define INSTALLATION (&rollout_kinds[KIND_INSTALLATION])
#define POLICY (&rollout_kinds[KIND_POLICY])

/* The child's spec and metadata as the user wrote them. Borrowed; NULL if absent. */
const json_t *rollout_spec(const struct rollout_kind *kind, const json_t *rollout);
const json_t *rollout_metadata(const struct rollout_kind *kind, const json_t *rollout);

/* A new rollout that has `content` for its child's spec, apart from its own `lifecycle`. It shares
 * all else with `rollout`, whose kind is not bare. */
json_t *rollout_with_content(const struct rollout_kind *kind, const json_t *rollout,
                             const json_t *content);

/* Whether a request's value is this spec hash. Any text may follow it, to make the value new. */
bool request_names(const char *value, const char *hash);

/* A value of the annotation that is neither a boolean nor a time suspends too: its writer wanted
 * hands off. */
bool rollout_is_suspended(const json_t *rollout, msec_t now);
