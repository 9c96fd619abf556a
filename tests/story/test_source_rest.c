/* The sources before a reduce are stopped in place of a pause, and stay down until their last batch
 * has come again. */
#include "tests/story/given.h"

STORY("the user's pause only stops the sources of such a reduce, until there is consent")
{
    GIVEN_A_PIPELINE("in > cat > dog > out", REDUCE(emptyDir));
    APPLY("p", PAUSED);
    EXPECT("patch p-0 pods=0,any,any,any",
           "status p waiting=WindowsOpen");
    CHECK("p", MESSAGE_HAS("sources stopped in place of a pause"));
    CONSENT("p");
    EXPECT("status p waiting=Draining [Undrained!]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "patch p-0 pods=any");
    CHECK_EVENT("Undrained", "are lost");
    APPLY("p", RUNNING);
    EXPECT_FLOW("p-0");
    CHECK("p-0", "vertices[in].scale=null");
}

STORY("a new scale that goes ahead of a held change starts no source that is to be stopped")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("p", SCALE(in, 0, 0));
    SETTLE();
    APPLY("p", RISKY, SCALE(in, 1, 2), PAUSED);
    EXPECT("status p upgrade=Blocked waiting=WindowsOpen [UpgradeBlocked!]", "patch p-0 [Updated]");
    CHECK("p-0", "vertices[in].scale.max=0");
    APPLY("p", RUNNING);
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=2");
}

STORY("a reduce behind a JetStream source stays paused until the last batch has come again")
{
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim));
    APPLY("p", RISKY);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=635",
           "... 30s later",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming waiting=Redelivery [Resuming]",
           "... 35s later",
           "patch p-0 desiredPhase=Running grace=usual");
}

STORY("so does an ordered one, though its source is stopped before the pause")
{
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim), ORDERED);
    APPLY("p", "vertices[in].priority=7");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]", "patch p-0 pods=0,any,any", "patch p-0 grace=635", "... 30s later", "patch p-0 desiredPhase=Paused", "... p-0 is Paused, drained", "update p-0 [Updated]", "status p upgrade=Deploying waiting=Deploying");
    SKIP_TO("waiting=Redelivery");
}

STORY("a source that was scaled to zero before a reduce gets the same rest")
{
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim));
    APPLY("p", SCALE(in, 0, 0));
    SKIP_TO("[Updated]");
    APPLY("p", SCALE(in, 1, 2));
    EXPECT("status p waiting=Redelivery", "... 1m5s later", "update p-0 pods=1-2,any,any [Updated]");

    CASE("in place of a pause");
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(emptyDir));
    APPLY("p", PAUSED);
    SKIP_TO("pods=0");
    APPLY("p", RUNNING);
    SKIP_TO("waiting=Redelivery");
    EXPECT("... 1m5s later", "patch p-0-in replicas=1", "patch p-0 pods=any");

    CASE("while another source runs");
    const char *reduces = REDUCE(persistentVolumeClaim);
    GIVEN_A_PIPELINE("in > side > cat > out", JETSTREAM, reduces, "vertices[side].udf=null",
                     "vertices[side].source={generator: {}}",
                     "edges=[{from: in, to: cat}, {from: side, to: cat}, {from: cat, to: out}]");
    APPLY("p", SCALE(in, 0, 0));
    SKIP_TO("[Updated]");
    APPLY("p", SCALE(in, 1, 2));
    EXPECT("status p waiting=Redelivery");
    EXPECT_NOTHING_FOR("1m");
    SKIP_TO("[Updated]");
}

STORY("a source that restarts before a reduce that cannot be paused is stopped for that rest")
{
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(emptyDir));
    APPLY("p", SCALE(in, 2, 3));
    PLAN("p", "Undrained, Update, Resuming");
    EXPECT("event p [Undrained!]", "update p-0 pods=0,any,any [Updated]", "status p waiting=Redelivery");
    EXPECT_NOTHING_FOR("1m");
    SKIP_TO("patch p-0 pods=2-3,any,any");
    EXPECT_FLOW("p-0");

    CASE("unless the strategy is to wait for nothing");
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(emptyDir));
    APPLY("p", SCALE(in, 2, 3), STRATEGY("no-strategy"));
    EXPECT("event p [Undrained!]", "update p-0 pods=2-3,any,any [Updated]");

    CASE("or the change leaves it running");
    GIVEN_A_PIPELINE("in > cat > dog > out", JETSTREAM, REDUCE(emptyDir));
    APPLY("p", DOG_CHANGES);
    PLAN("p", "Undrained, Update");
    EXPECT("event p [Undrained!]", "update p-0 spec=in>cat:v1>dog:v2>out [Updated]");
}

STORY("a risky change that spares a reduce starts no source before its rest is over")
{
    GIVEN_A_PIPELINE("in > cat > dog > out", JETSTREAM, REDUCE(emptyDir));
    APPLY("p", SCALE(in, 0, 0));
    SKIP_TO("[Updated]");
    APPLY("p", SCALE(in, 1, 2), DOG_CHANGES);
    EXPECT("status p waiting=Redelivery", "... 1m5s later", "event p [Undrained!]", "update p-0 spec=in>cat:v1>dog:v2>out pods=1-2,any,any,any [Updated]");
}

STORY("an ISB's next try waits for a pipeline that stays paused while its source rests")
{
    GIVEN_A_STALLED_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim));
    APPLY("isb", ISB_VERSION("2.0"), ON_UNDRAINED("Hold"));
    SKIP_TO("desiredPhase=Paused");
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", "phase=Failed", "message=outage");
    SKIP_TO("[UpgradeRetrying!]");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("desiredPhase=Running");
    CHECK("isb", ".status.upgrade.attempt=2");
    UNSTALL("p-0");
    SKIP_TO("update isb-0");
}

STORY("the source of an ordered reduce gets its new scale, though it is stopped on the way")
{
    CASE("in the pause");
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim), ORDERED);
    APPLY("p", SCALE(in, 2, 3));
    SKIP_TO("desiredPhase=Paused");
    SKIP_TO("[UpgradeFinished]");
    CHECK("p-0", "vertices[in].scale.max=3");
    EXPECT_NOTHING_FOR("10m");

    CASE("after a drain that has failed");
    GIVEN_A_STALLED_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim), ORDERED);
    APPLY("p", SCALE(in, 2, 3));
    SKIP_TO("[Undrained!]");
    SKIP_TO("patch p-0 pods=2-3");
    SETTLE();
    EXPECT_NOTHING_FOR("10m");
}

STORY("the stop of a source does not undo a hand edit of a reduce's scale")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("p", PAUSED);
    SKIP_TO("waiting=WindowsOpen");
    SETTLE();
    HAND_EDIT("p-0", SCALE(cat, 1, 2));
    SETTLE();
    APPLY("p", RUNNING);
    SKIP_TO("UpgradeBlocked");
    CHECK("p-0", "vertices[cat].scale.max=2", "vertices[in].scale=null");
}

STORY("a pause that is called off goes on draining for as long as its source has to rest")
{
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(persistentVolumeClaim), GRACE(5));
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    APPLY("p", IMAGE("cat:v1"));
    SKIP_TO("UpgradeCancelled");
    SETTLE();
    CHECK("p-0", PAUSED, "lifecycle.pauseGracePeriodSeconds=635");
    SKIP_TO("desiredPhase=Running");
    CHECK("p-0", GRACE(5));
}

STORY("a source that is stopped in place of a pause hides no change of scale")
{
    CASE("a commit");
    GIVEN_A_PIPELINE(REDUCE(emptyDir), SCALE(cat, 1, 2));
    APPLY("p", PAUSED, SCALE(cat, 1, 4), SCALE(in, 1, 4));
    SKIP_TO("UpgradeBlocked");
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=0", "vertices[cat].scale.max=2");

    CASE("a hand edit that Numaflow refuses");
    GIVEN_A_PIPELINE(REDUCE(emptyDir), SCALE(cat, 1, 2));
    APPLY("p", PAUSED);
    SETTLE();
    HAND_EDIT("p-0", "vertices[cat].scale=null", "edges=[{from: in, to: nowhere}]");
    SKIP_TO("DriftHealed");
    CHECK("p-0", "vertices[in].scale.max=0", "vertices[cat].scale.max=2");
}

STORY("the healing of an edit that Numaflow has refused starts no source that is to be stopped")
{
    CASE("in place of a pause");
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("p", PAUSED);
    SETTLE();
    HAND_EDIT("p-0", "vertices[in].scale=null", "edges=[{from: in, to: nowhere}]");
    EXPECT("... p-0 is Failed", "update p-0 pods=0,any,any [DriftHealed]");

    CASE("for its rest");
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(emptyDir));
    APPLY("p", SCALE(in, 2, 3));
    SKIP_TO("waiting=Redelivery");
    HAND_EDIT("p-0", SCALE(in, 2, 3), "edges=[{from: in, to: nowhere}]");
    EXPECT("... p-0 is Failed", "... 1m5s later", "update p-0 [DriftHealed]");
}

STORY("the end of a source's rest does not restart one that a hand edit has started")
{
    GIVEN_A_PIPELINE(JETSTREAM, REDUCE(emptyDir));
    APPLY("p", SCALE(in, 2, 3));
    SKIP_TO("waiting=Redelivery");
    HAND_EDIT("p-0", SCALE(in, 4, 5));
    EXPECT("... 1m5s later", "status p drifted=Healing [Undrained!]", "update p-0 pods=0,any,any [DriftHealed]");
}

static void check_upgrade_says_why(void)
{
    CHECK("p", ".status.upgrade.step=Pausing", ".status.waiting.reason=Scaling");
}

STORY("an upgrade that waits for a stop to be lifted says so while a false flag is cleared")
{
    GIVEN_A_STALLED_PIPELINE(REDUCE(emptyDir), STRATEGY("progressive"), ON_UNDRAINED("Proceed"));
    APPLY("p", RISKY, SCALE(in, 0, 0));
    SKIP_TO("desiredPhase=Paused");
    SETTLE();
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", RUNNING);
    SETTLE();
    REPORT("p-0", "drainedOnPause=true");
    ABORT("p");
    TRIMTAB_STARTS();
    JUST_AFTER("patch p-0-in", check_upgrade_says_why);
}

STORY("the stop that stands in for a pause outlasts a broken spec, a suspension and a lost status")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("p", "lifecycle=null", "edges=[{from: in, to: nowhere}]");
    SUSPEND("p");
    SETTLE();
    UNSUSPEND("p");
    SETTLE();
    LOSE_STATUS("p");
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=0");
}
