/* Every wait is a row in one table, which has its reason, its time limit and what follows that. */
#pragma once

#include "rollout/api/config_global.h"

enum wait_id {
    WAIT_API_SERVER,
    WAIT_SUSPENDED,
    WAIT_INVALID_CONFIG,
    WAIT_DRIFT_FIGHT,
    WAIT_RESTORING,
    WAIT_PLATFORM_RESTORING,
    WAIT_APPROVAL,

    WAIT_POLICY_INVALID,
    WAIT_POLICY_PAUSED,
    WAIT_POLICY_STOPPED,
    WAIT_POLICY_WAVE,
    WAIT_POLICY_SOAK,
    WAIT_POLICY_WINDOW,
    WAIT_POLICY_GATHER,
    WAIT_POLICY_PLACE,
    WAIT_POLICY_MOVES,

    WAIT_ISB_NOT_READY,
    WAIT_PLAIN_PIPELINES,
    WAIT_CREATING,
    WAIT_UPDATING,
    WAIT_REPLACING,
    WAIT_SCALING,
    WAIT_OBJECT_DELETING,
    WAIT_CHILD_UNREADY,
    WAIT_CHILD_OVERDUE,
    WAIT_CHILD_FAILED,

    WAIT_NUMAFLOW_VERDICT,
    WAIT_NUMAFLOW_BEHIND,
    WAIT_PAUSE_UNACKNOWLEDGED,
    WAIT_PAUSING,
    WAIT_PAUSE_OVERDUE,
    WAIT_REDELIVERY,
    WAIT_WINDOWS_OPEN,

    WAIT_DRAINING,
    WAIT_RETRYING,
    WAIT_UPGRADE_BLOCKED,
    WAIT_DEPLOYING,
    WAIT_RESUMING,
    WAIT_ISB_UPGRADE,
    WAIT_CONTROLLER_UPGRADE,

    WAIT_ASSESSING,
    WAIT_ISB_HEALTH,
    WAIT_ISB_MOVES,
    WAIT_ANALYSIS_START,
    WAIT_ANALYSING,
    WAIT_PROMOTING,
    WAIT_TRIAL_HELD,
    WAIT_TRIAL_FAILED,

    WAIT_RECYCLING,
    WAIT_MOVING,
    WAIT_OLD_ISB_IN_USE,
    WAIT_ISB_IN_USE,
    WAIT_CONTROLLER_IN_USE,
    WAIT_CHILD_DELETING,
    WAIT_DELETION_OVERDUE,
    WAIT_LATE_CHILD,
    WAIT_CLEANUP,
    WAIT_COUNT,
};

/* Which of several waits status shows. */
enum wait_rank {
    RANK_BACKGROUND, /* it can stand for long, beside anything else */
    RANK_HEALTH,
    RANK_TRIAL,
    RANK_CHANGE,
    RANK_SUSPENSION,
    RANK_SERVER,
};

/* A member of `struct deadlines`, or none. */
enum wait_limit {
    LIMIT_OWN,  /* the rule works a deadline out, from a grace period or a schedule */
    LIMIT_NONE, /* a user has been told, or has asked for it, and only a user ends it */
    LIMIT_UNREADY,
    LIMIT_MARGIN,
    LIMIT_TWO_MARGINS,
    LIMIT_DEPLOY,
    LIMIT_CLEANUP,
    LIMIT_DELETION,
    LIMIT_PIPELINES,
};

enum wait_outcome {
    THEN_NOTHING,
    THEN_GO_ON,   /* as if what was awaited had come */
    THEN_GIVE_UP, /* the rule takes its other way: the drain or the trial fails, a pause ends */
    THEN_WARN,    /* once, and the wait goes on, since nothing else is safe */
    THEN_FAIL,    /* likewise, with the phase Failed */
    IS_OVERDUE,   /* it has taken over from a wait that is past its deadline, with a Warning */
};

struct wait_row {
    const char *reason;
    enum wait_rank rank;
    enum wait_limit limit;
    enum wait_outcome then;
    const char *awaited; /* for the Event of THEN_WARN and THEN_FAIL */
};

extern const struct wait_row waits[WAIT_COUNT];

/* What a round waits for. */
struct wait {
    const struct wait_row *row; /* NULL if nothing */
    msec_t deadline, since;
    const char *message;
};

msec_t wait_limit(const struct wait_row *row, const struct deadlines *deadlines);
