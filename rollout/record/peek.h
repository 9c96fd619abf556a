/* This file finds single fields in the text of a status, for those who look at thousands of
 * rollouts and cannot afford to parse them. */
#pragma once

#include "core/scan.h"
#include "rollout/api/kind.h"

/* The step and the waits that are told from others in text. */
#define STEP_RESUMING "Resuming"
#define REASON_ISB_NOT_READY "ISBNotReady"
#define REASON_POLICY_INVALID "PolicyInvalid"
#define REASON_POLICY_STOPPED "PolicyStopped"
#define REASON_UPDATING "Updating"

enum peek {
    /* These can also be found in PEEK_TRIAL, and in each member of PEEK_RETIRED. */
    PEEK_CHILD_NAME,
    PEEK_CHILD_UID,
    PEEK_CHILD_HASH,
    PEEK_CHILD_ISB,
    PEEK_CHILD_INSTANCE,
    PEEK_CHILD_DELETED,
    PEEK_PENDING_CHILD,
    PEEK_PENDING_CHANGE,

    PEEK_SPEC_HASH,
    PEEK_WAITING,
    PEEK_IN_PROGRESS,
    PEEK_CONSENT,
    PEEK_UPGRADE,
    PEEK_STEP,
    PEEK_REQUEST,
    PEEK_THRESHOLD,
    PEEK_PAUSED_FOR,
    PEEK_TRIAL,
    PEEK_TRIAL_NAME,
    PEEK_PROGRESSIVE,
    PEEK_RETIRED,
    PEEK_RECOVERING,
    PEEK_GENERATION,
    PEEK_SUBSTITUTE,
    PEEK_TURN,

    PEEK_PHASE,
    PEEK_CONDITIONS,
    PEEK_PAUSE_BEGAN,
    PEEK_PAUSED_AT,
    PEEK_REQUEST_BEGAN,
    PEEK_WAITING_SINCE,
    PEEK_WAITING_REASON,
    PEEK_UNDRAINED_AT,
    PEEK_BACKLOG_EXPIRY,
    PEEK_BACKLOG_MESSAGES,
    PEEK_BACKLOG_BY_VERTEX,
    PEEK_BACKLOG_EMPTY_AT,
};

/* The latest trial. Each is absent where status lacks it. */
struct peeked_trial {
    struct span name, result, health_result, forced_reason, discontinued;
};

struct span peek_status(struct span rollout);
struct span peek(struct span status, enum peek field);

struct peeked_trial peek_trial(const struct rollout_kind *kind, struct span status);

/* The reason of a condition. It is absent unless that has this `truth`, such as "True". */
struct span peek_reason(struct span status, const char *type, const char *truth);

/* The field's path from the root of a rollout. */
const char *const *peek_path(enum peek field);

/* What a PipelineRollout's spec, or the one that stands in for it, calls its ISB. */
struct span peek_isb_name(struct span rollout);

/* Whether a PipelineRollout has a trial that has failed on this ISB. */
bool peek_has_failed_on(struct span status, const char *isb);

/* As rollout_lacks_records(). */
bool peek_lacks_records(struct span status);
