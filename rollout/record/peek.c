#include "rollout/record/peek.h"

#define IN_STATUS(...) JSON_PATH("status", __VA_ARGS__)

static const char *const *const paths[] = {
    [PEEK_CHILD_NAME] = IN_STATUS("child", "name"),
    [PEEK_CHILD_UID] = IN_STATUS("child", "uid"),
    [PEEK_CHILD_HASH] = IN_STATUS("child", "hash"),
    [PEEK_CHILD_ISB] = IN_STATUS("child", "isb"),
    [PEEK_CHILD_INSTANCE] = IN_STATUS("child", "instance"),
    [PEEK_CHILD_DELETED] = IN_STATUS("child", "deleted"),
    [PEEK_PENDING_CHILD] = IN_STATUS("pendingChild"),
    [PEEK_PENDING_CHANGE] = IN_STATUS("pendingChange"),
    [PEEK_SPEC_HASH] = IN_STATUS("specHash"),
    [PEEK_WAITING] = IN_STATUS("waiting"),
    [PEEK_IN_PROGRESS] = IN_STATUS("upgradeInProgress"),
    [PEEK_CONSENT] = IN_STATUS("consent"),
    [PEEK_UPGRADE] = IN_STATUS("upgrade"),
    [PEEK_STEP] = IN_STATUS("upgrade", "step"),
    [PEEK_REQUEST] = IN_STATUS("upgrade", "id"),
    [PEEK_THRESHOLD] = IN_STATUS("upgrade", "thresholdSeconds"),
    [PEEK_PAUSED_FOR] = IN_STATUS("upgrade", "pausedFor"),
    [PEEK_TRIAL] = IN_STATUS("trial"),
    [PEEK_TRIAL_NAME] = IN_STATUS("trial", "name"),
    [PEEK_PROGRESSIVE] = IN_STATUS("progressiveStatus"),
    [PEEK_RETIRED] = IN_STATUS("retired"),
    [PEEK_RECOVERING] = IN_STATUS("recovery", "pending"),
    [PEEK_GENERATION] = IN_STATUS("observedGeneration"),
    [PEEK_SUBSTITUTE] = IN_STATUS("substitute"),
    [PEEK_TURN] = IN_STATUS("turn"),
    [PEEK_PHASE] = IN_STATUS("phase"),
    [PEEK_CONDITIONS] = IN_STATUS("conditions"),
    [PEEK_PAUSE_BEGAN] = IN_STATUS("pauseStatus", "lastPauseBeginTime"),
    [PEEK_PAUSED_AT] = IN_STATUS("pauseStatus", "lastPausePhaseChangeTime"),
    [PEEK_REQUEST_BEGAN] = IN_STATUS("pauseRequestStatus", "lastPauseBeginTime"),
    [PEEK_WAITING_SINCE] = IN_STATUS("waiting", "since"),
    [PEEK_WAITING_REASON] = IN_STATUS("waiting", "reason"),
    [PEEK_UNDRAINED_AT] = IN_STATUS("undrained", "time"),
    [PEEK_BACKLOG_EXPIRY] = IN_STATUS("backlog", "expiresAt"),
    [PEEK_BACKLOG_MESSAGES] = IN_STATUS("backlog", "messages"),
    [PEEK_BACKLOG_BY_VERTEX] = IN_STATUS("backlog", "byVertex"),
    [PEEK_BACKLOG_EMPTY_AT] = IN_STATUS("backlog", "emptyAt"),
};

struct span peek_status(struct span rollout)
{
    return scan_at(rollout, "status");
}

struct span peek(struct span status, enum peek field)
{
    return scan_path(status, paths[field] + 1);
}

struct peeked_trial peek_trial(const struct rollout_kind *kind, struct span status)
{
    struct span report = scan_at(peek(status, PEEK_PROGRESSIVE), kind->trial.upgrading);
    return (struct peeked_trial){scan_at(report, "name"), scan_at(report, "assessmentResult"),
                                 scan_at(report, "basicAssessmentResult"),
                                 scan_at(report, "forcedSuccessReason"),
                                 scan_at(report, "discontinued")};
}

struct span peek_reason(struct span status, const char *type, const char *truth)
{
    for (struct span item, rest = peek(status, PEEK_CONDITIONS); scan_item(&rest, &item);)
        if (span_is_string(scan_at(item, "type"), type) &&
            span_is_string(scan_at(item, "status"), truth))
            return scan_at(item, "reason");
    return (struct span){0};
}

const char *const *peek_path(enum peek field)
{
    return paths[field];
}

struct span peek_isb_name(struct span rollout)
{
    struct span substitute = scan_at(peek(peek_status(rollout), PEEK_SUBSTITUTE), "spec");
    struct span spec = substitute.start ? substitute : scan_at(rollout, "spec", "pipeline", "spec");
    return scan_at(spec, "interStepBufferServiceName");
}

bool peek_has_failed_on(struct span status, const char *isb)
{
    struct span report = scan_at(peek(status, PEEK_PROGRESSIVE), PIPELINE_ROLLOUT->trial.upgrading);
    return peek(status, PEEK_TRIAL).start &&
           span_is_string(scan_at(report, "interStepBufferServiceName"), isb) &&
           span_is_string(scan_at(report, "assessmentResult"), "Failure");
}

bool peek_lacks_records(struct span status)
{
    struct span rest = status;
    struct span key;
    struct span value;
    bool is_blank = !scan_member(&rest, &key, &value) ||
                    (span_equals(value, span_of("-1")) && !scan_member(&rest, &key, &value));
    return is_blank || peek(status, PEEK_RECOVERING).start;
}
