/* These stories fill in the table "What counts as drained" of docs/drains.md. */
#include "tests/story/given.h"

STORY("a flag that was seen off needs no count")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    APPLY("p", DESTRUCTIVE);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("a count is forgotten once such a flag says that its messages are gone")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    SETTLE();
    CHECK("p", MESSAGE_HAS("messages are left"));
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    UNSTALL("p-0");
    SKIP_TO("p-0 is Paused, drained");
    SETTLE();
    CHECK("p", ".status.backlog=null");
}

STORY("a flag that was seen off is still refuted by a count")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", DESTRUCTIVE);
    SETTLE();
    REPORT("p-0", "phase=Paused", "drainedOnPause=true");
    EXPECT("... p-0 is Paused, drained",
           "status p upgrade=Retrying waiting=Retrying [UpgradeRetrying!]",
           "event p [DrainFlagCleared]",
           "patch p-0 desiredPhase=Running");
}

/* The pause begins and ends while Trimtab is away, so it never sees the flag off. */
static void pause_unseen(void)
{
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", PAUSED);
    SKIP_TO("p-0 is Paused");
    REPORT("p-0", "drainedOnPause=true");
    APPLY("p", PAUSED, DESTRUCTIVE);
    TRIMTAB_STARTS();
}

STORY("a flag that was never seen off is proved by a count of none")
{
    GIVEN_A_PIPELINE();
    pause_unseen();
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("a flag that was never seen off is refuted by a count")
{
    GIVEN_A_STALLED_PIPELINE();
    pause_unseen();
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]",
           "event p [DrainFlagCleared]");
    CHECK("p", CONDITION("UpgradeBlocked", "message~messages are left"));
}

STORY("a flag that was never seen off proves nothing without a count")
{
    GIVEN_A_STALLED_PIPELINE();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    pause_unseen();
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    CHECK("p", CONDITION("UpgradeBlocked", "message~gives no count"));
}

STORY("a change that is held for want of a count goes on when the daemon is back")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    pause_unseen();
    SKIP_TO("UpgradeBlocked");
    EXPECT_NOTHING_FOR("5m");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("update p-0 spec=in>out");
}

STORY("a count of none that the daemon fails to confirm is confirmed later")
{
    GIVEN_A_PIPELINE();
    APPLY("p", PAUSED);
    JUST_AFTER("desiredPhase=Paused", freeze_trimtab);
    SKIP_TO("p-0 is Paused");
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", "drainedOnPause=null");
    DAEMONS_HIDE_AFTER(1);
    TRIMTAB_RESTARTS();
    EXPECT_NOTHING_FOR("5s");
    CHECK("p", MESSAGE_HAS("not drained; its daemon counts no message"));
    NUMAFLOW_NOW(IS_DOWN); /* but its daemons answer again */
    EXPECT_NOTHING_FOR("1m");
    CHECK("p", ".status.child.drain.proved=true", ".status.backlog=null");
    EXPECT_REST_FOR("1h");
}

STORY("a daemon that stays silent for an hour is left alone")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    pause_unseen();
    SKIP_TO("UpgradeBlocked");
    EXPECT_NOTHING_FOR("2h");
    EXPECT_REST_FOR("10h");
}

STORY("at rest, a daemon that gave no count is asked again only for an upgrade")
{
    GIVEN_A_PIPELINE();
    APPLY("p", PAUSED);
    SKIP_TO("p-0 is Paused");
    SETTLE();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    LOSE_STATUS("p");
    SKIP_TO("[Recovered]");
    EXPECT_NOTHING_FOR("1m");
    CHECK("p", ".status.child.drain.proved=false");
    NUMAFLOW_NOW(IS_WELL);
    TRIMTAB_RESTARTS();
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.child.drain.proved=false");

    APPLY("isb", ISB_VERSION("1.1"), ON_UNDRAINED("Hold"));
    PLAN("isb", "Pausing, Update, Deploying");
    SKIP_TO("update isb-0");
}

STORY("a flag that outlives a resume is cleared")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(REVIVES_THE_FLAG);
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Running");
    EXPECT("... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]",
           "event p [DrainFlagCleared]");
    CHECK("p-0", ".status.drainedOnPause=null");
}

STORY("a JetStream source gets the time to be killed on top of the grace period")
{
    GIVEN_A_PIPELINE(JETSTREAM, GRACE(1));
    APPLY("p", RISKY);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=635",
           "... 30s later",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running grace=1");
}

STORY("a drained pipeline that fails while its ISB rolls is not nudged")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("broken"));
    SKIP_TO("upgrade=Deploying");
    SETTLE();
    LABEL("p-0", "woken", "yes");
    EXPECT("... p-0 is Failed");
    EXPECT_NOTHING_FOR("4m");
}

static void check_the_wait(void)
{
    CHECK("p", ".status.waiting.reason=Resuming");
}

STORY("a resume that has to clear the flag first says what it waits for")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", RISKY);
    JUST_AFTER("upgrade=Deploying", freeze_trimtab);
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", "phase=Pausing", "drainedOnPause=true");
    TRIMTAB_THAWS();
    JUST_AFTER("upgrade=Resuming", check_the_wait);
}
