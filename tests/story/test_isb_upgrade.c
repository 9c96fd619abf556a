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

STORY(
    "a pipeline that cannot drain stays on the old ISB until there is consent, and holds no other")
{
    GIVEN_ANOTHER_PIPELINE();
    GIVEN_A_STALLED_PIPELINE();
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("status q upgrade=none");
    CHECK("p", ".status.upgrade.step=Pausing");
    EXPECT_FLOW("q-1");
    SKIP_TO("status p upgrade=Blocked");
    SKIP_TO("status isb phase=Failed");
    EXPECT_REST_FOR("1h");
    CHECK("isb", MESSAGE_HAS("p-0 to move"), CONDITION("PausingPipelines", "status=False"));
    CONSENT("isb");
    SKIP_TO("status p upgrade=Pausing");
    SKIP_TO("event p [Undrained!]");
    SKIP_TO("isb-0 is gone");
    EXPECT_FLOW("p-1");
    EXPECT_LOSS();
}

STORY("a retry starts a blocked ISB afresh")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1), ON_UNDRAINED("Hold"));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("upgrade=Blocked");
    SETTLE();
    EXPECT_REST_FOR("1h");
    CHECK("isb", CONDITION("UpgradeBlocked", "message~p-0"),
          CONDITION("PausingPipelines", "status=False"));
    UNSTALL("p-0");
    ANNOTATE("isb", "retry", "1");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused grace=usual");
}

STORY("consent on a pipeline counts for its ISB's replacement")
{
    GIVEN_A_STALLED_PIPELINE();
    CONSENT("p");
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("delete p-0");
    CHECK_EVENT("Undrained", "loss is allowed");
    CHECK("p", ".status.pauseStatus=null");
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
    PLAN("isb", "Replace, Deploying, Moving");
    EXPECT("status isb upgrade=Deploying",
           "create isb-1 version=1.0 [Replaced]",
           "status isb retired=isb-0 waiting=Deploying",
           "patch isb-0 state=recyclable",
           "create PodDisruptionBudget/isb-1",
           "... StatefulSet/isbsvc-isb-1-js has rolled",
           "status isb upgrade=Moving waiting=Moving [Moving]",
           "status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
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
    SKIP_TO("status p waiting=ISBUpgrade");
    SKIP_TO("delete p-0");
    CHECK_EVENT("UpgradeStarted", "it moves to ISB isb-1");
    SKIP_TO("isb-0 is gone");
    CHECK("p-1", RISKY, "interStepBufferServiceName=isb-1");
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
    CHECK("isb", MESSAGE_HAS("stays for plain, which no PipelineRollout manages"));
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

/* p-0 takes over a minute to drain, and q-0 no time. */
static void given_a_slow_and_a_quick_pipeline(void)
{
    GIVEN_AN_ISB(ON_UNDRAINED("Hold"));
    GIVEN_ANOTHER_PIPELINE();
    GIVEN_A_PIPELINE();
    PACE("p-0", 2);
    EXPECT_NOTHING_FOR("1m");
}

STORY("the slowest pipeline pauses first, and the others when it is nearly drained")
{
    given_a_slow_and_a_quick_pipeline();
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused");
    EXPECT_NOTHING_FOR("1m");
    CHECK("isb", MESSAGE_HAS("Waiting for p-0 to pause and drain, and then for 1 more"));
    SKIP_TO("patch q-0 desiredPhase=Paused");
    CHECK("p-0", ".status.phase=Pausing");
    SKIP_TO("update isb-0");
    CHECK_UPDATES_WERE_DRAINED();
    EXPECT_FLOW("q-0");
    CHECK("q", ".status.standby=null");
}

STORY("no pipeline pauses for the sake of one that cannot finish")
{
    CASE("it is stuck from the start");
    given_a_slow_and_a_quick_pipeline();
    STALL("p-0");
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("status isb upgrade=Blocked");
    SETTLE();
    CHECK("q-0", ".metadata.generation=1");
    CHECK("q", ".status.standby=null");

    CASE("it would take longer than it may");
    given_a_slow_and_a_quick_pipeline();
    APPLY("p", DRAIN_LIMIT(30));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("status isb upgrade=Blocked");
    CHECK("q-0", ".metadata.generation=1");
}

STORY("with no counts, all pipelines pause at once")
{
    given_a_slow_and_a_quick_pipeline();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    CHECK("p-0", PAUSED);
    CHECK("q-0", PAUSED);
}

STORY("pipelines that stand by do so through a restart, and follow a revert")
{
    given_a_slow_and_a_quick_pipeline();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("patch p-0 desiredPhase=Paused");
    TRIMTAB_RESTARTS();
    EXPECT_NOTHING_FOR("20s");
    APPLY("isb", ISB_VERSION("1.0"));
    SKIP_TO("status p upgrade=none");
    CHECK("q-0", ".metadata.generation=1");
}

STORY("a pipeline that is left without a child says whose upgrade it stands by for")
{
    GIVEN_A_PIPELINE(".spec.heal.mode=Warn");
    DELETE("p-0");
    SETTLE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("status p upgrade=PausedForISB");
    CHECK("p", ".status.waiting.reason=ISBUpgrade");
}

STORY("an ISB that has lost its labels does not get them back beside its successor")
{
    GIVEN_AN_ISB();
    TRIMTAB_STOPS();
    LABEL("isb-0", "upgrade-state", NULL);
    APPLY("isb", ISB_REPLICAS(5));
    TRIMTAB_STARTS();
    EXPECT("status isb upgrade=Deploying",
           "create isb-1 version=1.0 [Replaced]",
           "status isb retired=isb-0 waiting=Deploying",
           "patch isb-0 state=recyclable",
           "create PodDisruptionBudget/isb-1",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting");
}

static void change_isb_before_status(void)
{
    NEXT_WRITE_FAILS("p");
    TRIMTAB_FREEZES();
    APPLY("isb", ISB_VERSION("1.1"));
}

STORY("a pipeline that is mended just as its ISB changes gets its drain")
{
    GIVEN_A_PIPELINE();
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("waiting=ChildFailed");
    SETTLE();
    APPLY("p", RISKY);
    JUST_AFTER("update p-0", change_isb_before_status);
    SETTLE();
    TRIMTAB_THAWS();
    SKIP_TO("update isb-0");
    CHECK("isb", ".status.undrained=null");
}
