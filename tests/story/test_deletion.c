/* These stories delete rollouts, in each manner and order that docs/deletion.md has. */
#include "tests/story/given.h"

static void expect_a_drain_and_then_the_end(void)
{
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "delete p-0",
           "status p upgrade=none waiting=ChildDeleting",
           "... p-0 is gone",
           "status p waiting=Cleanup",
           "release p");
    CHECK_GONE("p");
}

STORY("a deleted rollout's Pipeline is drained first")
{
    GIVEN_A_PIPELINE();
    DELETE("p");
    expect_a_drain_and_then_the_end();
}

STORY("a deletion drains under no-strategy and during a suspension too")
{
    GIVEN_A_PIPELINE(STRATEGY("no-strategy"));
    SUSPEND("p");
    DELETE("p");
    expect_a_drain_and_then_the_end();
}

STORY("a deletion in the foreground is the same, though the collector comes first")
{
    GIVEN_A_PIPELINE();
    TRIMTAB_STOPS();
    DELETE_IN_FOREGROUND("p");
    EXPECT_NOTHING_FOR("1m");
    TRIMTAB_STARTS();
    expect_a_drain_and_then_the_end();
}

STORY("an orphaning deletion leaves the Pipeline running, and a new rollout takes it back")
{
    GIVEN_A_PIPELINE();
    DELETE_AND_ORPHAN("p");
    EXPECT("release p");
    CHECK("p-0", ".metadata.ownerReferences=null", ".metadata.generation=1");
    EXPECT_FLOW("p-0");
    GIVEN_A_PIPELINE();
    CHECK("p", ".status.child.name=p-0");
    CHECK("p-0", ".metadata.generation=1");
}

STORY("a Pipeline that is orphaned gets back the label by which a new rollout finds it")
{
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    HAND_EDIT("p-0", ".metadata.labels=null");
    SETTLE();
    DELETE_AND_ORPHAN("p");
    SKIP_TO("release p");
    GIVEN_A_PIPELINE();
    CHECK("p", ".status.child.name=p-0");
    CHECK_GONE("p-1");
}

STORY("a pipeline that has never ingested goes at once")
{
    GIVEN_A_PIPELINE(PAUSED);
    NUMAFLOW_NOW(IS_DOWN);
    DELETE("p");
    EXPECT("delete p-0",
           "status p waiting=ChildDeleting");
}

STORY("a rollout with no child goes at once")
{
    CREATE("PipelineRollout", "p", "in > out");
    CREATE("ISBServiceRollout", "isb", "jetstream=null");
    EXPECT("status isb phase=Failed [InvalidSpec!]",
           "status p waiting=ISBNotReady");
    DELETE("p");
    DELETE("isb");
    EXPECT("release isb",
           "release p");
}

STORY("a MonoVertex goes at once, and its trial with it")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:v2"));
    SETTLE();
    DELETE("mv");
    EXPECT("delete mv-0",
           "delete mv-1",
           "release mv");
}

STORY("a trial is drained and deleted before the promoted Pipeline")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SETTLE();
    DELETE("p");
    EXPECT("status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]",
           "status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "patch p-1 desiredPhase=Paused state=recyclable",
           "... p-0 is Paused, drained",
           "... p-1 is Paused, drained",
           "status p waiting=Recycling",
           "delete p-1 [StandardDrain]",
           "status p retired=none waiting=ChildDeleting",
           "delete p-0",
           "status p upgrade=none",
           "... p-1 is gone",
           "... p-0 is gone",
           "status p waiting=Cleanup",
           "release p");
}

STORY("a deletion takes over the pause of an upgrade")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    DELETE("p");
    EXPECT("... p-0 is Paused, drained",
           "status p waiting=ChildDeleting [UpgradeStarted]",
           "delete p-0",
           "status p upgrade=none",
           "... p-0 is gone",
           "status p waiting=Cleanup",
           "release p");
}

static void given_a_held_deletion(void)
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    DELETE("p");
    SKIP_TO("upgrade=Blocked");
    SETTLE();
}

STORY("a deletion that cannot drain is blocked, and the pipeline left running")
{
    GIVEN_A_STALLED_PIPELINE();
    DELETE_IN_FOREGROUND("p");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running");
    EXPECT_REST_FOR("1h");
    CHECK("p", CONDITION("UpgradeBlocked", "message~deletion of the rollout is held back"));
}

STORY("Hold holds a deletion")
{
    GIVEN_A_STALLED_PIPELINE(ON_UNDRAINED("Hold"));
    DELETE("p");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running");
}

STORY("Proceed goes on with a deletion, after one drain")
{
    GIVEN_A_STALLED_PIPELINE(ON_UNDRAINED("Proceed"));
    DELETE("p");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "status p waiting=ChildDeleting [Undrained!]",
           "delete p-0",
           "status p upgrade=none",
           "... p-0 is gone",
           "status p waiting=Cleanup");
    EXPECT_LOSS();
}

STORY("consent ends a held deletion")
{
    given_a_held_deletion();
    CONSENT("p");
    EXPECT("status p upgrade=Pausing waiting=ChildDeleting [UpgradeStarted] [Undrained!]",
           "delete p-0",
           "status p upgrade=none",
           "... p-0 is gone",
           "status p waiting=Cleanup",
           "release p");
    CHECK_EVENT("Undrained", "deletion");
    EXPECT_LOSS();
}

STORY("a longer grace period ends a held deletion")
{
    given_a_held_deletion();
    UNSTALL("p-0");
    APPLY("p", GRACE(60));
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=usual",
           "... p-0 is Paused, drained",
           "delete p-0",
           "status p upgrade=none waiting=ChildDeleting");
}

STORY("orphaning ends a held deletion, and keeps the Pipeline")
{
    given_a_held_deletion();
    DELETE_AND_ORPHAN("p");
    EXPECT("status p upgrade=none",
           "release p");
    UNSTALL("p-0");
    EXPECT_FLOW("p-0");
}

/* numaplane#796, numaflow#2224 */
STORY("a rollout outlasts its child, and names the finalizer that holds that")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("p-0", ".metadata.finalizers=[example.com/hold]");
    DELETE("p");
    SKIP_TO("delete p-0");
    EXPECT("... 5m later",
           "status p waiting=DeletionOverdue [DeadlineExceeded!]");
    CHECK("p", MESSAGE_HAS("example.com/hold"));
    HAND_EDIT("p-0", ".metadata.finalizers=null");
    SKIP_TO("release p");
}

/* numaplane#73 */
STORY("an ISB in use stays and names its users, which can still be changed")
{
    GIVEN_A_PIPELINE();
    CREATE("Pipeline", "plain", "in > out", "interStepBufferServiceName=isb-0");
    DELETE("isb");
    EXPECT("status isb waiting=ISBInUse");
    CHECK("isb", MESSAGE_HAS("PipelineRollout p"), MESSAGE_HAS("plain"));
    APPLY("p", DIRECT);
    EXPECT("update p-0 batch=7 [Updated]");
    DELETE("p");
    SKIP_TO("release p");
    EXPECT_REST_FOR("59m");
    SKIP_TO("event isb [DeadlineExceeded!]");
    EXPECT_REST_FOR("2h");
    DELETE("plain");
    EXPECT("... plain is gone",
           "status isb waiting=Cleanup",
           "delete isb-0",
           "status isb waiting=ChildDeleting",
           "... isb-0 is gone",
           "release isb");
}

STORY("an ISB goes after its pipeline and that one's clean-up")
{
    GIVEN_A_PIPELINE();
    DELETE("isb");
    DELETE("p");
    SKIP_TO("delete p-0");
    EXPECT("... p-0 is gone",
           "status p waiting=Cleanup",
           "status isb waiting=Cleanup",
           "release p",
           "delete isb-0",
           "status isb waiting=ChildDeleting",
           "... isb-0 is gone",
           "release isb");
}

STORY("a clean-up is awaited until its deadline")
{
    GIVEN_A_PIPELINE();
    DELETE("isb");
    DELETE("p");
    SKIP_TO("p-0 is gone");
    NUMAFLOW_NOW(IS_DOWN);
    CHECK("isb", MESSAGE_HAS("p-0-cln-"), ".status.waiting.deadline~2030");
    EXPECT("... 2m later",
           "release p",
           "delete isb-0",
           "status isb waiting=ChildDeleting");
}

STORY("an ISB's rollout outlasts its child too")
{
    GIVEN_AN_ISB();
    HAND_EDIT("isb-0", ".metadata.finalizers=[example.com/hold]");
    DELETE("isb");
    EXPECT("delete isb-0",
           "status isb waiting=ChildDeleting",
           "... 5m later",
           "status isb waiting=DeletionOverdue [DeadlineExceeded!]");
    CHECK("isb", MESSAGE_HAS("example.com/hold"));
    HAND_EDIT("isb-0", ".metadata.finalizers=null");
    EXPECT("... isb-0 is gone",
           "release isb");
}

STORY("consent deletes an ISB that is in use")
{
    GIVEN_A_PIPELINE();
    DELETE("isb");
    SKIP_TO("ISBInUse");
    CONSENT("isb");
    EXPECT("delete isb-0",
           "status isb waiting=ChildDeleting");
    DELETE("p");
    SKIP_TO("release isb");
}

STORY("an ISB that is deleted in the midst of its upgrade lets its pipeline go")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    DELETE("isb");
    EXPECT("... p-0 is Paused, drained",
           "status isb upgrade=none waiting=ISBInUse",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("a pipeline that is deleted in the midst of its ISB's upgrade goes once that is over")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    DELETE("p");
    EXPECT("... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Pausing waiting=ChildDeleting [UpgradeStarted]",
           "delete p-0",
           "status p upgrade=none",
           "... p-0 is gone",
           "status p waiting=Cleanup",
           "release p");
}

STORY("a controller stays until the last rollout that needs it has gone")
{
    GIVEN_A_CONTROLLER();
    GIVEN_AN_ISB();
    DELETE(CONTROLLER);
    EXPECT("status numaflow-controller waiting=ControllerInUse");
    EXPECT_REST_FOR("59m");
    SKIP_TO("event numaflow-controller [DeadlineExceeded!]");
    EXPECT_REST_FOR("2h");
    DELETE("isb");
    EXPECT("delete isb-0",
           "status isb waiting=ChildDeleting",
           "... isb-0 is gone",
           "release isb",
           "delete NumaflowController/numaflow-controller",
           "status numaflow-controller waiting=ChildDeleting",
           "delete ServiceAccount/account-0 [Pruned]",
           "delete Deployment/numaflow-controller [Pruned]",
           "release NumaflowController/numaflow-controller",
           "release numaflow-controller");
}

STORY("consent deletes a controller that is in use")
{
    GIVEN_A_CONTROLLER();
    GIVEN_AN_ISB();
    DELETE(CONTROLLER);
    SKIP_TO("ControllerInUse");
    CONSENT(CONTROLLER);
    EXPECT("delete NumaflowController/numaflow-controller",
           "status numaflow-controller waiting=ChildDeleting",
           "delete ServiceAccount/account-0 [Pruned]",
           "delete Deployment/numaflow-controller [Pruned]",
           "release NumaflowController/numaflow-controller",
           "release numaflow-controller");
}

STORY("a direct change reaches a pipeline whose deletion is blocked")
{
    GIVEN_A_PIPELINE(SCALE(cat, 0, 0), GRACE(5));
    DELETE("p");
    SKIP_TO("UpgradeBlocked");
    CHECK("p", MESSAGE_HAS("scaled to zero"));
    APPLY("p", SCALE(cat, 1, 1), GRACE(60));
    SKIP_TO("release p");
}

STORY("a block for a pipeline that its user has paused says to resume it")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(5));
    APPLY("p", PAUSED);
    SKIP_TO("not drained");
    APPLY("isb", ISB_VERSION("2.0"), ON_UNDRAINED("Hold"));
    SKIP_TO("UpgradeBlocked");
    CHECK("isb", MESSAGE_HAS("until its user resumes"));
    APPLY("isb", ISB_VERSION("1.0"));
    DELETE("p");
    SKIP_TO("status p upgrade=Blocked");
    CHECK("p", MESSAGE_HAS("Resume it"));
    UNSTALL("p-0");
    APPLY("p", RUNNING);
    SKIP_TO("release p");
}

STORY("a plan foresees no loss where a pause has drained the pipeline already")
{
    GIVEN_A_PIPELINE();
    APPLY("p", PAUSED);
    SETTLE();
    CONSENT("p");
    DELETE("p");
    PLAN("p", "Pausing, Delete");
}

STORY("a plan says that consent does not take an ISB from under its pipelines")
{
    GIVEN_A_PIPELINE();
    CONSENT("isb");
    DELETE("isb");
    PLAN("isb", "Delete, Wait");
}

static void given_a_creation_with_no_reply(void)
{
    GIVEN_AN_ISB();
    NEXT_WRITE_FAILS("p-0");
    CREATE("PipelineRollout", "p", "in > cat > out", "interStepBufferServiceName=isb");
    SKIP_TO("waiting=APIServer");
}

STORY("a rollout outlasts a creation that had no reply, as that may yet land")
{
    CASE("before a second try");
    given_a_creation_with_no_reply();
    DELETE("p");
    EXPECT("status p waiting=ChildDeleting", "... 35s later", "release p");

    CASE("after one");
    given_a_creation_with_no_reply();
    SKIP_TO("create p-0");
    APPLY("p", DIRECT);
    SETTLE();
    DELETE("p");
    SKIP_TO("p-0 is gone");
    SETTLE();
    CHECK("p", MESSAGE_HAS("a request that had no reply"));
    SKIP_TO("release p");

    CASE("of a controller");
    CREATE("NumaflowControllerRollout", CONTROLLER, "version='2.1'");
    NEXT_WRITE_FAILS("NumaflowController/" CONTROLLER);
    SKIP_TO("create NumaflowController/");
    SETTLE();
    DELETE("NumaflowControllerRollout/" CONTROLLER);
    SETTLE();
    CHECK("NumaflowControllerRollout/" CONTROLLER, MESSAGE_HAS("a request that had no reply"));
}
