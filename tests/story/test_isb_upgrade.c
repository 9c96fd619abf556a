/* These stories follow an ISB's upgrade and its replacement, with the pipelines that run on it. */
#include "tests/story/given.h"

STORY("an ISB is updated while its pipeline is drained")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    PLAN("isb", "Pausing, Update, Deploying");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
    EXPECT_REST_FOR("1h");
    CHECK_EVENT("PausedForISB", "isb");
}

STORY("a direct change of an ISB pauses nothing")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", "jetstream.priority=7");
    PLAN("isb", "Update");
    EXPECT("update isb-0 [Updated]",
           "... StatefulSet/isbsvc-isb-0-js has rolled");
}

STORY("an ISB waits for its slowest pipeline, and a newcomer starts paused")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SETTLE();
    CHECK("isb", ".status.upgrade.step=Pausing", MESSAGE_HAS("p-0"));
    CREATE("PipelineRollout", "q", "in > out", "interStepBufferServiceName=isb");
    EXPECT("status q upgrade=PausedForISB [PausedForISB]",
           "create q-0 spec=in>out isb=isb-0 desiredPhase=Paused",
           "status q waiting=ISBUpgrade",
           "... q-0 is Paused, drained");
    UNSTALL("p-0");
    EXPECT("... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status q upgrade=Resuming [Resuming]",
           "patch q-0-in replicas=any",
           "patch q-0-out replicas=any",
           "patch q-0 desiredPhase=Running",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... q-0 is Running",
           "... p-0 is Running",
           "status q upgrade=none [UpgradeFinished]",
           "status p upgrade=none [UpgradeFinished]");
    EXPECT_FLOW("q-0");
}

STORY("a pipeline's own change waits for its ISB's")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    APPLY("p", RISKY);
    PLAN("p", "PausedForISB, Pausing, Update, Deploying, Resuming");
    EXPECT("... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Pausing [UpgradeStarted]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("the user's pause outlasts an ISB's upgrade")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    APPLY("p", PAUSED);
    EXPECT("... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=none [UpgradeFinished]",
           "patch p-0");
}

STORY("a rollout with a bad spec still pauses for its ISB")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "edges=[]");
    SKIP_TO("phase=Failed");
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("a suspended pipeline holds its ISB back")
{
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    SETTLE();
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    CHECK("isb", MESSAGE_HAS("p-0"));
    UNSUSPEND("p");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying");
}

/* numaplane#245 */
STORY("a pipeline without a rollout is named, and neither paused nor waited for")
{
    GIVEN_AN_ISB();
    CREATE("Pipeline", "plain", "in > out", "interStepBufferServiceName=isb-0");
    SETTLE();
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted] [UnmanagedPipelines!]",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]");
    CHECK_EVENT("UnmanagedPipelines", "plain");
}

STORY("a revert of an ISB lets its pipelines go")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SETTLE();
    APPLY("isb", ISB_VERSION("1.0"));
    EXPECT("status isb upgrade=none [UpgradeCancelled]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("a suspended ISB lets go of pipelines that it was waiting for")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SETTLE();
    SUSPEND("isb");
    EXPECT("status isb upgrade=none waiting=Suspended [UpgradeCancelled]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("an ISB's risky change goes on past a pipeline that does not drain")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 30s later",
           "event isb [Undrained!]",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    UNSTALL("p-0");
    EXPECT_FLOW("p-0");
}

STORY("a pipeline's own policy comes before its ISB's")
{
    GIVEN_AN_ISB(ON_UNDRAINED("Proceed"));
    GIVEN_A_STALLED_PIPELINE(ON_UNDRAINED("Hold"));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 30s later",
           "status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
}

STORY("an ISB's replacement is blocked until there is consent")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 30s later",
           "status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    SETTLE();
    EXPECT_REST_FOR("1h");
    CHECK("isb", CONDITION("UpgradeBlocked", "message~p-0"),
          CONDITION("PausingPipelines", "status=False"));
    CONSENT("isb");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "event isb [Undrained!]",
           "create isb-1 version=1.0 [Replaced]",
           "status isb upgrade=Deploying retired=isb-0 waiting=Deploying",
           "patch isb-0 state=recyclable",
           "create PodDisruptionBudget/isb-1",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused");
    EXPECT_FLOW("p-1");
    EXPECT_LOSS();
}

STORY("a retry starts a blocked ISB afresh")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("upgrade=Blocked");
    SETTLE();
    UNSTALL("p-0");
    ANNOTATE("isb", "retry", "1");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused grace=usual",
           "... p-0 is Paused, drained",
           "create isb-1 version=1.0 [Replaced]",
           "status isb upgrade=Deploying retired=isb-0 waiting=Deploying",
           "patch isb-0 state=recyclable",
           "create PodDisruptionBudget/isb-1");
}

STORY("consent on a pipeline counts for its ISB's replacement")
{
    GIVEN_A_STALLED_PIPELINE();
    CONSENT("p");
    APPLY("isb", ISB_REPLICAS(5));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "event isb [Undrained!]",
           "create isb-1 version=1.0 [Replaced]",
           "status isb upgrade=Deploying retired=isb-0 waiting=Deploying",
           "patch isb-0 state=recyclable",
           "create PodDisruptionBudget/isb-1");
    EXPECT_FLOW("p-1");
    EXPECT_LOSS();
}

/* numaplane#379 */
STORY("an ISB that does not roll releases the pause at its deadline, and a revert recovers")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("broken"));
    SKIP_TO("upgrade=Deploying");
    EXPECT("... 5m later",
           "status isb upgrade=none waiting=ChildOverdue [DeadlineExceeded!]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    CHECK("isb", CONDITION("ChildResourcesHealthy", "reason=ISBSvcFailed"),
          CONDITION("ChildResourcesHealthy", "message~StatefulSet"));
    APPLY("isb", ISB_VERSION("1.0"));
    PLAN("isb", "Undrained, Update");
    SKIP_TO("has rolled");
    CHECK_EVENT("Undrained", "a return from a failed spec skips the drain of p-0");
    EXPECT_FLOW("p-0");
}

STORY("an ISB that Numaflow refuses is reported, and a revert recovers")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("unknown"));
    SKIP_TO("upgrade=Deploying");
    EXPECT("... 5m later",
           "status isb upgrade=none waiting=ChildFailed [DeadlineExceeded!]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    CHECK("isb", CONDITION("ChildResourcesHealthy", "reason=ISBSvcFailed"),
          CONDITION("ChildResourcesHealthy", "message~unknown"));
    APPLY("isb", ISB_VERSION("1.0"));
    SKIP_TO("update isb-0");
    SKIP_TO("p-0 is Running");
    EXPECT_FLOW("p-0");
}

STORY("a replacement moves each pipeline, and deletes the old ISB last")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", PERSISTENT);
    PLAN("isb", "Pausing, Replace, Deploying, Moving");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "create isb-1 version=1.0 [Replaced]",
           "status isb upgrade=Deploying retired=isb-0 waiting=Deploying",
           "patch isb-0 state=recyclable",
           "create PodDisruptionBudget/isb-1",
           "... StatefulSet/isbsvc-isb-1-js has rolled",
           "status isb upgrade=Moving waiting=Moving [Moving]",
           "status p upgrade=Pausing [UpgradeStarted]",
           "delete p-0",
           "status p upgrade=Deploying waiting=ChildDeleting",
           "... p-0 is gone",
           "create p-1 spec=in>cat:v1>out isb=isb-1 [Replaced]",
           "status p waiting=Deploying",
           "status isb waiting=Cleanup",
           "status p upgrade=Resuming [Resuming]",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting",
           "... isb-0 is gone",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=none [UpgradeFinished]");
    CHECK_GONE("PodDisruptionBudget/isb-0");
    EXPECT_FLOW("p-1");
}

STORY("a pipeline's own change arrives with its move to the next ISB")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_REPLICAS(5));
    APPLY("p", RISKY);
    SKIP_TO("upgrade=Moving");
    EXPECT("... p-0 is gone",
           "create p-1 spec=in>cat:v2>out isb=isb-1 [Replaced]",
           "status p waiting=Deploying",
           "status isb waiting=Cleanup");
}

STORY("a pipeline without a rollout keeps the old ISB alive")
{
    GIVEN_A_PIPELINE();
    CREATE("Pipeline", "plain", "in > out", "interStepBufferServiceName=isb-0");
    APPLY("isb", ISB_REPLICAS(5));
    SETTLE();
    EXPECT_REST_FOR("59m");
    SKIP_TO("event isb [DeadlineExceeded!]");
    EXPECT_REST_FOR("2h");
    CHECK("isb", ".status.waiting.reason=OldISBInUse",
          CONDITION("PausingPipelines", "status=False"));
    CHECK_EVENT("UnmanagedPipelines", "plain");
    CHECK("plain", ".metadata.generation=1");
    DELETE("plain");
    EXPECT("... plain is gone",
           "status isb waiting=Cleanup",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting",
           "... isb-0 is gone");
}

STORY("a stop that is committed during the ISB's pause does not wait for the change beside it")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("PausedForISB");
    APPLY("p", DESTRUCTIVE, SCALE(in, 0, 0));
    SKIP_TO("status p upgrade=Blocked");
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=0");
}
