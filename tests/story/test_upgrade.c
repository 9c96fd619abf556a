/* These stories follow a Pipeline's upgrade along each edge of the diagram in docs/upgrades.md. */
#include "tests/story/given.h"

STORY("a removed vertex waits for the drain")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "in > out");
    PLAN("p", "Pausing, Update, Deploying, Resuming");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
    CHECK("p", ".status.phase=Deployed", ".status.waiting=null", ".status.pendingChange=null");
    EXPECT_REST_FOR("1h");
}

STORY("a direct change is made at once")
{
    GIVEN_A_PIPELINE();
    APPLY("p", DIRECT);
    PLAN("p", "Update");
    EXPECT("update p-0 batch=7 [Updated]");
    EXPECT_REST_FOR("1h");
}

STORY("a direct change waits with the risky one that it came with")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", RISKY, DIRECT);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused");
    EXPECT_NOTHING_FOR("10s");
    CHECK("p", ".status.phase=Pending", ".status.pendingChange.class=risky", MESSAGE_HAS("p-0"));
    CHECK("p", ".status.pendingChange.paths~vertices[cat].udf.container.image");
    UNSTALL("p-0");
    SKIP_TO("update p-0");
    CHECK("p-0", RISKY, DIRECT, PAUSED);
}

STORY("a replacement deletes the drained Pipeline before it creates the next")
{
    GIVEN_A_PIPELINE();
    APPLY("p", REPLACING);
    PLAN("p", "Pausing, Replace, Deploying, Resuming");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "delete p-0",
           "status p upgrade=Deploying waiting=ChildDeleting",
           "... p-0 is gone",
           "create p-1 spec=in>cat:v1>out isb=isb-0 [Replaced]",
           "status p waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "status p upgrade=none [UpgradeFinished]");
    EXPECT_FLOW("p-1");
}

STORY("a move to another ISB waits unpaused until that is there")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "interStepBufferServiceName=other");
    PLAN("p", "Wait, Pausing, Replace, Deploying, Resuming");
    EXPECT("status p waiting=ISBNotReady");
    CHECK("p", MESSAGE_HAS("other"));
    CREATE("ISBServiceRollout", "other", ISB_VERSION("1.0"));
    SKIP_TO("p-0 is Paused, drained");
    EXPECT_FLOW("p-1");
    CHECK("p-1", "interStepBufferServiceName=other-0");
}

STORY("what cannot be applied pauses nothing")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY, "edges=[{from: in, to: nowhere}]");
    EXPECT("status p phase=Failed [InvalidSpec!]");
    EXPECT_REST_FOR("1h");
}

STORY("a pipeline that has never ingested has nothing to drain")
{
    GIVEN_A_PIPELINE(SCALE(in, 0, 0), IMAGE("cat:crash"), ON_UNDRAINED("Hold"));
    CHECK("p-0", ANNOTATED("requires-drain", "null"));
    APPLY("p", RISKY, "vertices[in].scale=null");
    PLAN("p", "Update");
    EXPECT("update p-0 spec=in>cat:v2>out pods=any [Updated]");
    SETTLE();
    CHECK("p-0", ANNOTATED("requires-drain", "true"));
}

STORY("no-strategy skips the drain, and says so")
{
    GIVEN_A_PIPELINE(STRATEGY("no-strategy"));
    APPLY("p", RISKY);
    PLAN("p", "Undrained, Update");
    EXPECT("event p [Undrained!]",
           "update p-0 spec=in>cat:v2>out [Updated]");
}

STORY("a MonoVertex is never paused for a change")
{
    GIVEN_A_MONO_VERTEX();
    APPLY("mv", SINK("sink:v2"));
    PLAN("mv", "Update");
    EXPECT("update mv-0 spec=sink:v2 [Updated]");
}

STORY("a revert while Pausing resumes on the old spec")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", RISKY);
    SETTLE();
    APPLY("p", IMAGE("cat:v1"));
    EXPECT("status p upgrade=Resuming [UpgradeCancelled]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("a new spec while Pausing takes the place of the first")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "in > dog > out");
    SKIP_TO("desiredPhase=Paused");
    APPLY("p", "in > fox > out");
    EXPECT("... p-0 is Paused, drained",
           "event p [UpgradeStarted]",
           "update p-0 spec=in>fox:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("a new spec while Deploying is written in the same pause")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "in > dog > out");
    SKIP_TO("upgrade=Deploying");
    APPLY("p", "in > fox > out");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "update p-0 spec=in>fox:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0-fox replicas=any",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("a new spec while Resuming gets a drain of its own")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "in > dog > out");
    SKIP_TO("upgrade=Resuming");
    APPLY("p", "in > fox > out");
    EXPECT("... p-0 is Running",
           "status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>fox:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("the user's pause outlasts the upgrade")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    APPLY("p", PAUSED);
    EXPECT("... p-0 is Paused, drained",
           "event p [UpgradeStarted]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=none [UpgradeFinished]",
           "patch p-0");
    EXPECT_REST_FOR("1h");
}

STORY("a paused pipeline takes any change and stays paused")
{
    GIVEN_A_PIPELINE();
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("p", RISKY);
    PLAN("p", "Pausing, Update, Deploying");
    EXPECT("status p upgrade=Pausing [UpgradeStarted]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=none [UpgradeFinished]");
    APPLY("p", REPLACING);
    EXPECT("status p upgrade=Pausing [UpgradeStarted]",
           "delete p-0",
           "status p upgrade=Deploying waiting=ChildDeleting",
           "... p-0 is gone",
           "create p-1 spec=in>cat:v2>out isb=isb-0 desiredPhase=Paused [Replaced]",
           "status p waiting=Deploying",
           "status p upgrade=none [UpgradeFinished]",
           "... p-1 is Paused, drained");
}

STORY("a suspension freezes the upgrade where it is")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    SUSPEND("p");
    EXPECT("... p-0 is Paused, drained",
           "status p waiting=Suspended");
    EXPECT_REST_FOR("1h");
    UNSUSPEND("p");
    EXPECT("update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("a restart takes the upgrade up from status")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("upgrade=Deploying");
    TRIMTAB_RESTARTS();
    EXPECT("status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("a change that Numaflow does not deploy releases the pause at its deadline")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("upgrade=Deploying");
    NUMAFLOW_NOW(IS_DOWN);
    EXPECT("... 5m later",
           "status p upgrade=Resuming [DeadlineExceeded!] [Resuming]",
           "patch p-0 desiredPhase=Running");
    CHECK("p", CONDITION("ChildResourcesHealthy", "reason=PipelineFailed"));
    NUMAFLOW_NOW(IS_WELL);
    EXPECT_FLOW("p-0");
}

STORY("an upgrade whose pods do not get ready ends at its deadline")
{
    GIVEN_A_PIPELINE();
    APPLY("p", IMAGE("cat:pending"));
    SKIP_TO("p-0 is Running");
    EXPECT("... 5m later",
           "status p upgrade=none [DeadlineExceeded!]");
    CHECK("p", CONDITION("ChildResourcesHealthy", "status=False"));
}

STORY("a change waits while the settings cannot be read")
{
    GIVEN_A_PIPELINE();
    CONFIGURE("defaultUpgradeStrategy: progresive");
    TRIMTAB_RESTARTS();
    APPLY("p", RISKY);
    EXPECT("status p waiting=InvalidConfig");
    CONFIGURE("");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused");
}

STORY("no pause begins while Numaflow has yet to pass the last edit on to every Vertex")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(IS_DOWN);
    APPLY("p", DIRECT);
    SKIP_TO("update p-0");
    REPORT("p-0", "observedGeneration=2", "phase=Failed", "conditions[Deployed].status='False'");
    APPLY("p", RISKY);
    SKIP_TO("UpgradeStarted");
    EXPECT_NOTHING_FOR("20s");
    CHECK("p-0", RUNNING);
    REPORT("p-0", "phase=Running", "conditions[Deployed].status='True'");
    SKIP_TO("patch p-0 desiredPhase=Paused");
}
