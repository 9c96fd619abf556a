/* These records hold a trial. `progressiveStatus` has Numaplane's fields and outlasts it, and
 * `trial` has what Trimtab needs besides. Which child is which follows from status alone; their
 * labels only report it. */
#pragma once

#include "rollout/record/child.h"

/* See trial/salvage.h. */
enum salvage_step {
    SALVAGE_NONE,
    SALVAGE_DUE,
    SALVAGE_DRAINING,
    SALVAGE_STUCK,
    SALVAGE_RESTORING,
    SALVAGE_OVER,
};

struct trial_record {
    const json_t *source;
    const char *name;      /* of its child; NULL if there is no record */
    const char *hash;      /* of the spec that its child has */
    const char *code_hash; /* set if it brings a new spec, and is no mere move */
    enum change_class class;
    const char *cause, *paths, *failure;
    msec_t since;
    bool heals;                 /* it undoes a hand edit */
    bool never_ran;             /* the user has kept it from ingesting all along */
    bool stopped;               /* the user has scaled its sources to zero */
    bool retry;                 /* the user has asked for another */
    bool holds_edit;            /* the promoted child may have had a hand edit when it was held */
    const json_t *pods;         /* by workload */
    const json_t *autoscalers;  /* manifests of the promoted child's, which are set aside */
    const json_t *held_riders;  /* likewise of its riders that the rollout has changed since */
    const json_t *tried_riders; /* a set of the hashes of those that changed along with the code */

    /* The content that the promoted child keeps meanwhile. */
    struct held_record {
        const json_t *source;
        const char *hash;
        const json_t *spec;
    } held;

    struct salvage_record {
        const json_t *source;
        enum salvage_step step;
        const json_t *tried; /* its own spec, while it may have the promoted one */
        const char *cause;
        bool drained;
    } salvage;

    struct child_status child;
};

enum result {
    RESULT_NONE,
    RESULT_UNKNOWN,
    RESULT_SUCCESS,
    RESULT_FAILURE,
};

/* How the latest trial has fared since its pods last started. */
struct assessment_record {
    msec_t start, end;
    msec_t healthy_since;
    enum result result; /* of its health alone */
    const json_t *faults, *child_status;
    struct analysis_record {
        const json_t *source;
        const char *run, *phase;
        msec_t start, end;
    } analysis;
};

struct trial_report {
    const json_t *source;
    const char *name, *isb;
    enum result result;
    bool initialized, discontinued, forced;
    const char *forced_reason;
    struct assessment_record assessment;
    /* Trimtab does not read these back; they are for whoever reads Numaplane's status. */
    const json_t *riders, *bounds, *scale, *scales;
};

struct promoted_report {
    const json_t *source;
    const char *name;
    const json_t *shares; /* by workload: see share_read() */
    bool restored;
};

struct progressive_record {
    const json_t *source;
    struct trial_report trial;
    struct promoted_report promoted;
    const json_t *pod_counts; /* of the promoted Pipeline's vertices before the trial */
};

/* What one workload of the promoted child had before the trial, and what it keeps. */
struct share {
    const json_t *source;
    int64_t initial, kept;
    bool is_untouched;  /* it keeps its own bounds too, and the trial's pods come on top */
    const char *bounds; /* as JSON */
    const json_t *autoscaler;
};

extern const struct field trial_fields[], trial_report_fields[], promoted_report_fields[];

struct share share_read(const json_t *object);
json_t *share_write(const struct share *share);
