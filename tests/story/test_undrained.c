/* These stories fill in the table "When a drain fails" of docs/drains.md, and try each way out of
 * a hold. */
#include "tests/story/given.h"

STORY("Auto goes on with a risky change, whose messages stay in their buffers")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", RISKY);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "event p [Undrained!]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    CHECK_EVENT("Undrained", "p-0");
    UNSTALL("p-0");
    EXPECT_FLOW("p-0");
}

STORY("Auto holds a destructive change, with no second try, and says what consent would cost")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", DESTRUCTIVE);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running");
    CHECK("p", MESSAGE_HAS("12 messages are left, before vertex cat"),
          MESSAGE_HAS("accept losing 12 messages (as counted at"), ".status.backlog.messages=12");
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.upgradeInProgress=PipelinePauseAndDrain",
          CONDITION("UpgradeBlocked", "message~allow-data-loss"));
    CHECK("p-0", "lifecycle.pauseGracePeriodSeconds=null");
}

static void first_drain_fails(const char *policy, const char *change)
{
    GIVEN_A_STALLED_PIPELINE(policy);
    APPLY("p", change);
    SKIP_TO("desiredPhase=Paused");
}

static void expect_a_hold(void)
{
    EXPECT("... 30s later",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running");
}

STORY("Auto holds a replacement")
{
    first_drain_fails(ON_UNDRAINED("Auto"), REPLACING);
    expect_a_hold();
}

STORY("Hold holds a risky change")
{
    first_drain_fails(ON_UNDRAINED("Hold"), RISKY);
    expect_a_hold();
}

STORY("Hold holds a destructive change")
{
    first_drain_fails(ON_UNDRAINED("Hold"), DESTRUCTIVE);
    expect_a_hold();
}

STORY("Hold holds a replacement")
{
    first_drain_fails(ON_UNDRAINED("Hold"), REPLACING);
    expect_a_hold();
}

STORY("Proceed goes on with a risky change, after one drain")
{
    first_drain_fails(ON_UNDRAINED("Proceed"), RISKY);
    EXPECT("... 30s later",
           "event p [Undrained!]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
}

STORY("Proceed goes on with a destructive change, after one drain")
{
    first_drain_fails(ON_UNDRAINED("Proceed"), DESTRUCTIVE);
    EXPECT("... 30s later",
           "event p [Undrained!]",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "... p-0 is Paused, drained",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    EXPECT_LOSS();
}

STORY("Proceed goes on with a replacement, after one drain")
{
    first_drain_fails(ON_UNDRAINED("Proceed"), REPLACING);
    EXPECT("... 30s later",
           "event p [Undrained!]",
           "delete p-0",
           "status p upgrade=Deploying waiting=ChildDeleting",
           "... p-0 is gone",
           "create p-1 spec=in>cat:v1>out isb=isb-0 [Replaced]",
           "status p waiting=Deploying");
    EXPECT_LOSS();
}

/* Numaflow has ended a pause that was not this change's, so that says nothing of its drain. */
static void meets_a_pause_that_is_over(void)
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    SKIP_TO("not drained");
    APPLY("p", RUNNING, DESTRUCTIVE);
    EXPECT("status p upgrade=Retrying waiting=Retrying [UpgradeStarted] [UpgradeRetrying!]",
           "patch p-0 desiredPhase=Running");
}

STORY("a later try that drains goes ahead")
{
    meets_a_pause_that_is_over();
    UNSTALL("p-0");
    EXPECT("... p-0 is Running",
           "status p upgrade=Pausing attempt=2 waiting=Draining",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    SETTLE();
    CHECK("p-0", "lifecycle.pauseGracePeriodSeconds=null");
}

STORY("a revert while Retrying ends the upgrade")
{
    meets_a_pause_that_is_over();
    APPLY("p", "in > cat > out");
    EXPECT("... p-0 is Running",
           "status p upgrade=none [UpgradeCancelled] [UpgradeFinished]");
}

STORY("scale reaches a pipeline whose change is held")
{
    first_drain_fails(ON_UNDRAINED("Auto"), DESTRUCTIVE);
    expect_a_hold();
    APPLY("p", SCALE(in, 0, 0));
    SETTLE();
    CHECK("p-0", SCALE(in, 0, 0), IMAGE("cat:v1"));
}

STORY("and a hand edit that also changes what is held does not take that scale away")
{
    first_drain_fails(ON_UNDRAINED("Auto"), DESTRUCTIVE);
    expect_a_hold();
    APPLY("p", SCALE(in, 2, 4));
    SKIP_TO("upgrade=Blocked");
    SETTLE();
    HAND_EDIT("p-0", SCALE(in, 0, 0), "vertices[out].partitions=2");
    SETTLE();
    CHECK("p-0", SCALE(in, 2, 4));
}

STORY("a hold never resumes what the user has paused")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    SKIP_TO("not drained");
    APPLY("p", DESTRUCTIVE);
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    EXPECT_REST_FOR("1h");
    UNSTALL("p-0");
    APPLY("p", RUNNING);
    EXPECT("status p upgrade=Retrying waiting=Retrying [UpgradeStarted] [UpgradeRetrying!]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=Pausing attempt=2 waiting=Draining",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

/* numaflow#2535 */
STORY("a vertex that is scaled to zero is named as the cause")
{
    GIVEN_A_PIPELINE(SCALE(cat, 0, 0));
    APPLY("p", "vertices[out].sink={blackhole: {}}");
    SKIP_TO("[Undrained!]");
    CHECK_EVENT("Undrained", "vertex cat, which is scaled to zero");
}

/* numaflow#1992 */
STORY("a pause that Numaflow never ends holds nothing up")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(NEVER_ENDS_A_PAUSE);
    APPLY("p", DESTRUCTIVE);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    EXPECT_FLOW("p-0");
}

static void fails_while_pausing(void)
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", RISKY, GRACE(600));
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", "phase=Failed");
}

STORY("a Pipeline that stays Failed counts as undrained")
{
    fails_while_pausing();
    EXPECT("... p-0 is Failed",
           "... 30s later",
           "event p [Undrained!]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK_EVENT("Undrained", "ailed");
}

/* numaplane#879 */
STORY("a short failure is waited out")
{
    fails_while_pausing();
    EXPECT("... p-0 is Failed");
    EXPECT_NOTHING_FOR("20s");
    CHECK("p", ".status.child.failedSince~2030");
    REPORT("p-0", "phase=Pausing");
    EXPECT_NOTHING_FOR("1m");
    UNSTALL("p-0");
    NUMAFLOW_NOW(IS_WELL);
    EXPECT("update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "... p-0 is Paused, drained",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
}

static void given_a_blocked_change(void)
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("upgrade=Blocked");
    SETTLE();
}

STORY("a revert ends a block")
{
    given_a_blocked_change();
    APPLY("p", "in > cat > out");
    EXPECT("status p upgrade=none [UpgradeCancelled] [UpgradeFinished]");
    CHECK("p", CONDITION("UpgradeBlocked", "status=False"));
}

STORY("a new spec ends a block")
{
    given_a_blocked_change();
    UNSTALL("p-0");
    APPLY("p", "in > dog > out");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=usual",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>dog:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK("p", CONDITION("UpgradeBlocked", "status=False"));
}

STORY("a retry ends a block, once for each value")
{
    given_a_blocked_change();
    ANNOTATE("p", "retry", "1");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=usual");
    SKIP_TO("upgrade=Blocked");
    SETTLE();
    EXPECT_REST_FOR("1h");
}

STORY("consent ends a block")
{
    given_a_blocked_change();
    CONSENT("p");
    EXPECT("status p upgrade=Pausing [UpgradeStarted] [Undrained!]",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=none [Resuming] [UpgradeFinished]");
    CHECK("p", CONDITION("UpgradeBlocked", "status=False"));
    EXPECT_LOSS();
}

STORY("Proceed ends a block")
{
    given_a_blocked_change();
    APPLY("p", ON_UNDRAINED("Proceed"));
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=usual",
           "event p [Undrained!]",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "... p-0 is Paused, drained",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running grace=1");
    EXPECT_LOSS();
}

STORY("a pause of the user's that drains ends a block")
{
    given_a_blocked_change();
    UNSTALL("p-0");
    APPLY("p", PAUSED, GRACE(30));
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=usual",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=none [UpgradeFinished]",
           "patch p-0 grace=30");
}

STORY("a change that was owned up to and never made is owned up to afresh when it comes back")
{
    GIVEN_A_PIPELINE(STRATEGY("no-strategy"));
    for (const char *const *image = LIST(IMAGE("cat:v2"), IMAGE("cat:v3")); *image; image++) {
        NEXT_WRITE_FAILS("p-0");
        APPLY("p", *image);
        SKIP_TO("[Undrained!]");
    }
    APPLY("p", IMAGE("cat:v2"));
    EXPECT("event p [Undrained!]", "update p-0 spec=in>cat:v2>out [Updated]");
}

STORY("no-strategy skips nothing for a pipeline that stands drained, and the plan says so")
{
    GIVEN_A_PIPELINE(STRATEGY("no-strategy"));
    APPLY("p", PAUSED);
    SKIP_TO("p-0 is Paused, drained");
    SETTLE();
    APPLY("p", DESTRUCTIVE);
    PLAN("p", "Update");
    EXPECT("update p-0 spec=in>out [Updated]");
}

STORY("a plan knows what comes of a pause that has not drained")
{
    CASE("the pipeline is resumed, and drained again");
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    SKIP_TO("p-0 is Paused");
    SETTLE();
    APPLY("p", RUNNING, DESTRUCTIVE);
    PLAN("p", "Resuming, Pausing, Update, Deploying, Resuming");
    SKIP_TO("UpgradeRetrying");

    CASE("the messages are where the change loses none");
    GIVEN_A_PIPELINE();
    APPLY("p", SCALE(out, 0, 0));
    SETTLE();
    APPLY("p", PAUSED);
    SKIP_TO("p-0 is Paused");
    SETTLE();
    APPLY("p", DESTRUCTIVE);
    PLAN("p", "Pausing, Update, Deploying");
    SKIP_TO("UpgradeFinished");
}
