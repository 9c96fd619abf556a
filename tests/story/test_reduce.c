/* These stories fill in the table "Reduce vertices" of docs/upgrades.md. */
#include "tests/story/given.h"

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

STORY("a new version of the controller needs consent for a reduce with an emptyDir")
{
    GIVEN_A_CONTROLLER();
    given_windows_that_go_with_their_pods();
    APPLY(CONTROLLER, "version='2.2'");
    EXPECT("status numaflow-controller upgrade=Blocked waiting=UpgradeBlocked"
           " [UpgradeStarted] [UpgradeBlocked!]");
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
