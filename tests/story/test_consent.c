/* These stories show that consent to a loss covers one change, and no other. */
#include "tests/story/given.h"

STORY("consent ends the wait for a drain")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(3600));
    APPLY("p", DESTRUCTIVE);
    SETTLE();
    CONSENT("p");
    EXPECT("event p [UpgradeStarted] [Undrained!]",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK_EVENT("Undrained", "That costs 12 messages");
    EXPECT_LOSS();
}

STORY("consent that is given ahead is for the next change, be that a risky one under Hold")
{
    GIVEN_A_STALLED_PIPELINE(ON_UNDRAINED("Hold"));
    CONSENT("p");
    EXPECT_REST_FOR("1h");
    APPLY("p", RISKY);
    PLAN("p", "Undrained, Update");
    EXPECT("status p upgrade=Pausing [UpgradeStarted] [Undrained!]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=none [Resuming] [UpgradeFinished]");
}

STORY("consent lets a replacement go ahead")
{
    GIVEN_A_STALLED_PIPELINE();
    CONSENT("p");
    APPLY("p", REPLACING);
    EXPECT("status p upgrade=Pausing [UpgradeStarted] [Undrained!]",
           "delete p-0",
           "status p upgrade=Deploying waiting=ChildDeleting",
           "... p-0 is gone",
           "create p-1 spec=in>cat:v1>out isb=isb-0 [Replaced]",
           "status p waiting=Deploying");
    EXPECT_LOSS();
}

/* It is left paused and undrained, so that what follows is blocked after one try. */
static void given_consent_that_is_used_up(void)
{
    GIVEN_A_STALLED_PIPELINE("in > cat > dog > elk > out", GRACE(1));
    CONSENT("p");
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("p", "in > cat > dog > out");
    SETTLE();
    CHECK("p", ".status.consent.covers=[]");
}

STORY("consent is used once, and the spec's hash gives it again")
{
    given_consent_that_is_used_up();
    APPLY("p", "in > cat > out");
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    CHECK("p", CONDITION("UpgradeBlocked", "message~allow-data-loss=v1-"));
    CONSENT_BY_HASH("p");
    EXPECT("status p upgrade=Pausing [UpgradeStarted] [Undrained!]",
           "update p-0 spec=in>cat:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("a deletion needs consent of its own, given by setting the annotation anew")
{
    given_consent_that_is_used_up();
    DELETE("p");
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    ANNOTATE("p", "allow-data-loss", "false");
    EXPECT_NOTHING_FOR("1m");
    CONSENT("p");
    EXPECT("status p upgrade=Pausing waiting=ChildDeleting [UpgradeStarted] [Undrained!]",
           "delete p-0",
           "status p upgrade=none");
    EXPECT_LOSS();
}

STORY("a hash consents for its own spec alone")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    CONSENT_BY_HASH("p");
    APPLY("p", PAUSED, DESTRUCTIVE);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused grace=usual",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 grace=1");
    ANNOTATE("p", "retry", "once");
    EXPECT("... p-0 is Paused, not drained",
           "event p [UpgradeStarted] [UpgradeBlocked!]");
    CHECK("p", ".status.upgrade.step=Blocked");
}

STORY("a hash whose change needed no consent does not cover a later deletion")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", DIRECT);
    SETTLE();
    CONSENT_BY_HASH("p");
    SETTLE();
    DELETE("p");
    SKIP_TO("UpgradeBlocked");
    CHECK("p", MESSAGE_HAS("allow-data-loss=true"));
}

static void retry_the_pipeline(void)
{
    ANNOTATE("p", "retry", "1");
}

STORY("an abort ends the consent to a change, however soon a retry follows")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    CONSENT("p");
    APPLY("p", RISKY);
    SKIP_TO("create p-1");
    SETTLE();
    ABORT("p");
    JUST_AFTER("[Aborted!]", retry_the_pipeline);
    SETTLE();
    CHECK("p", ".status.substitute=null", ".status.trial.name=p-1", ".status.consent.covers=[]");
}
