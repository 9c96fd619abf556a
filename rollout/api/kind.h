/* The kinds of rollout, as rows of a table, and how to read a rollout of any of them. */
#pragma once

#include "core/units.h"
#include "k8s/resource.h"
#include "rollout/numaflow/change.h"
#include "rollout/numaflow/health.h"
#include "rollout/numaflow/problems.h"

enum kind_id {
    KIND_PIPELINE,
    KIND_ISB,
    KIND_MONO_VERTEX,
    KIND_CONTROLLER,
    KIND_COUNT,
    KIND_INSTALLATION = KIND_COUNT, /* no rollout, but planned for like one: see installation.c */
    PLANNED_KIND_COUNT,
};

struct rollout_kind {
    enum kind_id id;
    struct k8s_resource resource;
    const struct k8s_resource *child;
    const char *noun;        /* the child in a message */
    const char *definition;  /* the member of `spec` that holds the child's metadata and spec */
    bool bare;               /* that member, or `spec` if there is none, is the spec itself */
    const char *variable;    /* K in the templates {{.K-name}} and {{.K-namespace}}, or NULL */
    const char *rules_key;   /* in the ConfigMap of change rules */
    const char *reason_stem; /* as in the reason PipelineFailed; NULL for Degraded */
    const char *finalizer;   /* that Numaflow puts on the child, or NULL */
    const char *autoscaled;  /* a member of the child's spec that is its autoscaler's, or NULL */
    const char *paused_condition;
    struct {
        const char *upgrading, *promoted; /* members of `status.progressiveStatus` */
    } trial;
    bool pauses; /* its child has `lifecycle.desiredPhase`, and workloads that scale */
    bool uses_isb;
    bool holds_messages;
    bool is_platform; /* pipelines run on its child, and pause for its upgrades */
    struct health (*health)(const json_t *child); /* NULL if that takes more than the child */
    void (*validate)(const json_t *spec, size_t name_length, struct problems *problems);
    hazards_fn *hazards;
    json_t *(*risky_rules)(void);
};

extern const struct rollout_kind rollout_kinds[PLANNED_KIND_COUNT];

#define PIPELINE_ROLLOUT (&rollout_kinds[KIND_PIPELINE])
#define ISB_ROLLOUT (&rollout_kinds[KIND_ISB])
#define MONO_VERTEX_ROLLOUT (&rollout_kinds[KIND_MONO_VERTEX])
#define CONTROLLER_ROLLOUT (&rollout_kinds[KIND_CONTROLLER])
#define INSTALLATION (&rollout_kinds[KIND_INSTALLATION])

/* The child's spec and metadata as the user wrote them. Borrowed; NULL if absent. */
const json_t *rollout_spec(const struct rollout_kind *kind, const json_t *rollout);
const json_t *rollout_metadata(const struct rollout_kind *kind, const json_t *rollout);

/* A value of the annotation that is neither a boolean nor a time suspends too: its writer wanted
 * hands off. */
bool rollout_is_suspended(const json_t *rollout, msec_t now);
