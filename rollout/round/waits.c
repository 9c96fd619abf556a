#include "rollout/round/waits.h"

#include "rollout/record/peek.h"

const struct wait_row waits[WAIT_COUNT] = {
    [WAIT_API_SERVER] = {"APIServer", RANK_SERVER, LIMIT_UNREADY, THEN_WARN, "the API server"},
    [WAIT_SUSPENDED] = {"Suspended", RANK_SUSPENSION, LIMIT_OWN, THEN_GO_ON},
    [WAIT_INVALID_CONFIG] = {"InvalidConfig", RANK_CHANGE, LIMIT_UNREADY, THEN_WARN,
                             "its settings"},
    [WAIT_DRIFT_FIGHT] = {"DriftFight", RANK_CHANGE, LIMIT_OWN, THEN_GO_ON},
    [WAIT_RESTORING] = {"Restoring", RANK_CHANGE, LIMIT_OWN, THEN_GO_ON},
    [WAIT_PLATFORM_RESTORING] = {"Restoring", RANK_CHANGE, LIMIT_PIPELINES, THEN_WARN, "a restore"},
    [WAIT_APPROVAL] = {"Approval", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},

    [WAIT_POLICY_INVALID] = {REASON_POLICY_INVALID, RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},
    [WAIT_POLICY_PAUSED] = {"PolicyPaused", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},
    [WAIT_POLICY_STOPPED] = {REASON_POLICY_STOPPED, RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},
    [WAIT_POLICY_WAVE] = {"PolicyWave", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},
    [WAIT_POLICY_SOAK] = {"PolicySoak", RANK_TRIAL, LIMIT_OWN, THEN_GO_ON},
    [WAIT_POLICY_WINDOW] = {"PolicyWindow", RANK_TRIAL, LIMIT_OWN, THEN_GO_ON},
    [WAIT_POLICY_GATHER] = {"PolicyGather", RANK_TRIAL, LIMIT_OWN, THEN_GO_ON},
    [WAIT_POLICY_PLACE] = {"PolicyPlace", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},
    [WAIT_POLICY_MOVES] = {"PolicyMoves", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},

    [WAIT_ISB_NOT_READY] = {REASON_ISB_NOT_READY, RANK_CHANGE, LIMIT_UNREADY, THEN_FAIL, "its ISB"},
    [WAIT_PLAIN_PIPELINES] = {"PlainPipelines", RANK_CHANGE, LIMIT_UNREADY, THEN_WARN, "adoptions"},
    [WAIT_CREATING] = {"Creating", RANK_CHANGE, LIMIT_DEPLOY, THEN_WARN, "a creation"},
    [WAIT_UPDATING] = {REASON_UPDATING, RANK_CHANGE, LIMIT_DEPLOY, THEN_WARN, "an update"},
    [WAIT_REPLACING] = {"Replacing", RANK_CHANGE, LIMIT_DEPLOY, THEN_WARN, "a replacement"},
    [WAIT_SCALING] = {"Scaling", RANK_HEALTH, LIMIT_DEPLOY, THEN_WARN, "a change of scale"},
    [WAIT_OBJECT_DELETING] = {"ObjectDeleting", RANK_CHANGE, LIMIT_DELETION, THEN_WARN,
                              "a deletion"},
    [WAIT_CHILD_UNREADY] = {"ChildUnready", RANK_HEALTH, LIMIT_UNREADY, THEN_GIVE_UP},
    [WAIT_CHILD_OVERDUE] = {"ChildOverdue", RANK_HEALTH, LIMIT_NONE, THEN_NOTHING},
    [WAIT_CHILD_FAILED] = {"ChildFailed", RANK_HEALTH, LIMIT_NONE, THEN_NOTHING},

    [WAIT_NUMAFLOW_VERDICT] = {"NumaflowVerdict", RANK_CHANGE, LIMIT_MARGIN, THEN_GO_ON},
    [WAIT_NUMAFLOW_BEHIND] = {"NumaflowBehind", RANK_CHANGE, LIMIT_MARGIN, THEN_GO_ON},
    [WAIT_PAUSE_UNACKNOWLEDGED] = {"PauseUnacknowledged", RANK_CHANGE, LIMIT_MARGIN, THEN_GO_ON},
    [WAIT_PAUSING] = {"Pausing", RANK_CHANGE, LIMIT_OWN, THEN_GIVE_UP},
    [WAIT_PAUSE_OVERDUE] = {"PauseOverdue", RANK_CHANGE, LIMIT_NONE, IS_OVERDUE},
    [WAIT_REDELIVERY] = {"Redelivery", RANK_CHANGE, LIMIT_OWN, THEN_GO_ON},
    [WAIT_WINDOWS_OPEN] = {"WindowsOpen", RANK_CHANGE, LIMIT_NONE, THEN_NOTHING},

    [WAIT_DRAINING] = {"Draining", RANK_CHANGE, LIMIT_OWN, THEN_GIVE_UP},
    [WAIT_RETRYING] = {"Retrying", RANK_CHANGE, LIMIT_TWO_MARGINS, THEN_GO_ON},
    [WAIT_UPGRADE_BLOCKED] = {"UpgradeBlocked", RANK_CHANGE, LIMIT_NONE, THEN_NOTHING},
    [WAIT_DEPLOYING] = {"Deploying", RANK_CHANGE, LIMIT_DEPLOY, THEN_GIVE_UP},
    [WAIT_RESUMING] = {"Resuming", RANK_CHANGE, LIMIT_OWN, THEN_GIVE_UP},
    [WAIT_ISB_UPGRADE] = {"ISBUpgrade", RANK_CHANGE, LIMIT_PIPELINES, THEN_WARN,
                          "its ISB's upgrade"},
    [WAIT_CONTROLLER_UPGRADE] = {"ControllerUpgrade", RANK_CHANGE, LIMIT_PIPELINES, THEN_WARN,
                                 "an upgrade"},

    [WAIT_ASSESSING] = {"Assessing", RANK_TRIAL, LIMIT_OWN, THEN_GIVE_UP},
    [WAIT_ISB_HEALTH] = {"Assessing", RANK_TRIAL, LIMIT_DEPLOY, THEN_GIVE_UP},
    [WAIT_ISB_MOVES] = {"Assessing", RANK_TRIAL, LIMIT_PIPELINES, THEN_GIVE_UP},
    [WAIT_ANALYSIS_START] = {"Analysing", RANK_TRIAL, LIMIT_UNREADY, THEN_WARN, "an AnalysisRun"},
    [WAIT_ANALYSING] = {"Analysing", RANK_TRIAL, LIMIT_OWN, THEN_GIVE_UP},
    [WAIT_PROMOTING] = {"Promoting", RANK_CHANGE, LIMIT_DEPLOY, THEN_WARN, "a promotion"},
    [WAIT_TRIAL_HELD] = {"TrialHeld", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},
    [WAIT_TRIAL_FAILED] = {"TrialFailed", RANK_TRIAL, LIMIT_NONE, THEN_NOTHING},

    [WAIT_RECYCLING] = {"Recycling", RANK_BACKGROUND, LIMIT_OWN, THEN_GIVE_UP},
    [WAIT_MOVING] = {"Moving", RANK_BACKGROUND, LIMIT_PIPELINES, THEN_FAIL, "pipelines to move"},
    [WAIT_OLD_ISB_IN_USE] = {"OldISBInUse", RANK_BACKGROUND, LIMIT_PIPELINES, THEN_WARN,
                             "an old ISB"},
    [WAIT_ISB_IN_USE] = {"ISBInUse", RANK_CHANGE, LIMIT_PIPELINES, THEN_WARN,
                         "its pipelines to go"},
    [WAIT_CONTROLLER_IN_USE] = {"ControllerInUse", RANK_CHANGE, LIMIT_PIPELINES, THEN_WARN,
                                "its users to go"},
    [WAIT_CHILD_DELETING] = {"ChildDeleting", RANK_CHANGE, LIMIT_DELETION, THEN_GIVE_UP},
    [WAIT_DELETION_OVERDUE] = {"DeletionOverdue", RANK_TRIAL, LIMIT_NONE, IS_OVERDUE},
    [WAIT_LATE_CHILD] = {"ChildDeleting", RANK_CHANGE, LIMIT_OWN, THEN_GO_ON},
    [WAIT_CLEANUP] = {"Cleanup", RANK_CHANGE, LIMIT_CLEANUP, THEN_GO_ON},
};

msec_t wait_limit(const struct wait_row *row, const struct deadlines *deadlines)
{
    const msec_t limits[] = {
        [LIMIT_UNREADY] = deadlines->unready,
        [LIMIT_MARGIN] = deadlines->pause_margin,
        [LIMIT_TWO_MARGINS] = 2 * deadlines->pause_margin,
        [LIMIT_DEPLOY] = deadlines->deploy,
        [LIMIT_CLEANUP] = deadlines->cleanup,
        [LIMIT_DELETION] = deadlines->deletion,
        [LIMIT_PIPELINES] = deadlines->pipelines,
    };
    return limits[row->limit];
}
