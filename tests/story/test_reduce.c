/* These stories fill in the table "Reduce vertices" of docs/upgrades.md. */
#include "tests/story/given.h"

#define DOG_CHANGES "vertices[dog].udf.container.image=dog:v2"

/* In both, `cat` reduces, and `dog` maps what comes of that. */
static void given_windows_on_a_claim(void)
{
    GIVEN_A_PIPELINE("in > cat > dog > out", REDUCE(persistentVolumeClaim));
}

static void given_windows_that_go_with_their_pods(void)
{
    GIVEN_A_PIPELINE("in > cat > dog > out", REDUCE(emptyDir));
}

static void expect_a_block_with_no_pause(void)
{
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]");
    EXPECT_REST_FOR("1h");
    CHECK("p", CONDITION("UpgradeBlocked", "message~open windows of reduce vertex cat"));
}

STORY("a reduce on a claim is drained as usual")
{
    given_windows_on_a_claim();
    APPLY("p", RISKY);
    PLAN("p", "Pausing, Update, Deploying, Resuming");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>dog:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("a risky change that spares a reduce's pods is made with no pause")
{
    given_windows_that_go_with_their_pods();
    APPLY("p", DOG_CHANGES);
    PLAN("p", "Undrained, Update");
    EXPECT("event p [Undrained!]",
           "update p-0 spec=in>cat:v1>dog:v2>out [Updated]");
    CHECK_EVENT("Undrained", "open windows of reduce vertex cat");
}

STORY("under Hold, even a change that spares a reduce's pods is held")
{
    given_windows_that_go_with_their_pods();
    APPLY("p", DOG_CHANGES, ON_UNDRAINED("Hold"));
    expect_a_block_with_no_pause();
}

STORY("a restart of a reduce needs consent, and its buffers are still drained")
{
    given_windows_that_go_with_their_pods();
    APPLY("p", RISKY);
    PLAN("p", "Blocked, Pausing, Update, Deploying, Resuming");
    expect_a_block_with_no_pause();
    CONSENT("p");
    PLAN("p", "Undrained, Pausing, Update, Deploying, Resuming");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted] [Undrained!]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>dog:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK_EVENT("Undrained", "are lost");
}

STORY("a destructive change elsewhere needs consent, as its pause drops the windows")
{
    GIVEN_A_PIPELINE("in > cat > dog > elk > out", REDUCE(emptyDir));
    APPLY("p", "in > cat > dog > out");
    expect_a_block_with_no_pause();
}

STORY("removing a reduce needs consent, even on a claim")
{
    given_windows_on_a_claim();
    APPLY("p", "in > dog > out");
    expect_a_block_with_no_pause();
    CONSENT("p");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted] [Undrained!]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>dog:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK_EVENT("Undrained", "are lost");
}

STORY("deleting a reduce's rollout needs consent, even on a claim")
{
    given_windows_on_a_claim();
    DELETE("p");
    expect_a_block_with_no_pause();
    CONSENT("p");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted] [Undrained!]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "delete p-0",
           "status p upgrade=none waiting=ChildDeleting");
    CHECK_EVENT("Undrained", "are lost");
}

STORY("replacing a reduce's ISB needs consent, even on a claim")
{
    given_windows_on_a_claim();
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("status p upgrade=Blocked");
    CHECK("p", CONDITION("UpgradeBlocked", "message~open windows of reduce vertex cat"));
    CHECK("p-0", ".metadata.generation=1");
    CONSENT("isb");
    SKIP_TO("p-0 is Paused, drained");
    EXPECT_FLOW("p-1");
    CHECK_EVENT("Undrained", "are lost");
}

STORY("a new version of the ISB drains a reduce on a claim")
{
    given_windows_on_a_claim();
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying");
}

STORY("a new version of the ISB rolls under a reduce with an emptyDir")
{
    given_windows_that_go_with_their_pods();
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "event isb [Undrained!]",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]");
}

STORY("a new version of the ISB needs consent for a reduce that stores nothing")
{
    GIVEN_A_PIPELINE(REDUCE(no_store));
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
}

STORY("a new version of the controller needs consent for a reduce with an emptyDir")
{
    GIVEN_A_CONTROLLER();
    given_windows_that_go_with_their_pods();
    APPLY(CONTROLLER, "version='2.2'");
    EXPECT("status numaflow-controller upgrade=Blocked waiting=UpgradeBlocked"
           " [UpgradeStarted] [UpgradeBlocked!]");
}

STORY("the user's pause only stops the sources of such a reduce, until there is consent")
{
    given_windows_that_go_with_their_pods();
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

STORY("consent to one pipeline's windows on the ISB skips the drain of no other")
{
    GIVEN_A_PIPELINE(REDUCE(persistentVolumeClaim));
    GIVEN_ANOTHER_PIPELINE(GRACE(3600));
    STALL("q-0");
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("UpgradeBlocked");
    CONSENT("isb");
    SKIP_TO("create p-1");
    SETTLE();
    CHECK("q", ".status.upgrade.step=Pausing", MESSAGE_HAS("Waiting for Pipeline q-0"));
    UNSTALL("q-0");
    SKIP_TO("create q-1");
    EXPECT_FLOW("q-1");
}

STORY("more time for the drain that follows consent to windows does not end it")
{
    GIVEN_A_STALLED_PIPELINE(REDUCE(emptyDir), GRACE(600));
    DELETE("p");
    SKIP_TO("UpgradeBlocked");
    CONSENT("p");
    SKIP_TO("desiredPhase=Paused");
    APPLY("p", GRACE(3600));
    SETTLE();
    EXPECT_NOTHING_FOR("20m");
    UNSTALL("p-0");
    SKIP_TO("release p");
}

STORY("a controller's change that pauses nothing still needs consent to restarting a reduce")
{
    CONFIGURE("defaultUpgradeStrategy: progressive");
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY(CONTROLLER, "version='2.2'");
    PLAN(CONTROLLER, "Blocked, Undrained, Update");
    SKIP_TO("UpgradeBlocked");
    EXPECT_REST_FOR("1h");
    CHECK("NumaflowController/" CONTROLLER, "version='2.1'");
    CONSENT(CONTROLLER);
    SKIP_TO("UpgradeFinished");
    CHECK_EVENT("Undrained", "open windows of reduce vertex cat");
}

STORY("a half pause is not mended at the cost of windows")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    HAND_EDIT(
        "p-0",
        ".metadata.annotations[\"numaflow.numaproj.io/pause-timestamp\"]=\"2020-01-01T00:00:00Z\"");
    EXPECT("status p waiting=WindowsOpen");
    EXPECT_REST_FOR("1h");
}

STORY("a plan for a platform counts the consent that a pipeline has not yet used")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE(REDUCE(emptyDir), ANNOTATED("allow-data-loss", "'true'"));
    APPLY(CONTROLLER, "version='2.2'");
    PLAN(CONTROLLER, "Undrained, Pausing, Update, Deploying");
    SKIP_TO("UpgradeFinished");
    CHECK("NumaflowController/" CONTROLLER, "version='2.2'");
}

static void check_plan_is_not_blocked(void)
{
    PLAN("p", "PausedForController, Pausing, Update, Deploying, Resuming");
}

STORY("the plan of a change counts on the pause that a controller has consent for")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("[UpgradeBlocked!]");
    APPLY(CONTROLLER, "version='2.2'", ON_UNDRAINED("Proceed"));
    JUST_AFTER("upgrade=Pausing", check_plan_is_not_blocked);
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

STORY("windows that open after a resume by hand are owned up to again")
{
    GIVEN_A_STALLED_PIPELINE(REDUCE(emptyDir), ON_UNDRAINED("Proceed"));
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    SETTLE();
    HAND_EDIT("p-0", RUNNING);
    SKIP_TO("[Undrained!]");
    CHECK_EVENT("Undrained", "open windows of reduce vertex cat are lost");
    CHECK("p-0", IMAGE("cat:v1"));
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
