/* These stories have a change or a promotion wait for the user, or restart pods at their wish. */
#include "tests/story/given.h"

#define MANUAL ".spec.strategy.progressive.manualPromotion=true"

STORY("a change waits for approval with nothing paused, and a smaller one does not")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("risky"));
    APPLY("p", DIRECT);
    EXPECT("update p-0 batch=7 [Updated]");
    APPLY("p", RISKY);
    PLAN("p", "Approval, Pausing, Update, Deploying, Resuming");
    EXPECT("status p substitute=AwaitingApproval waiting=Approval [AwaitingApproval]");
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.phase=Pending", MESSAGE_HAS("trimtab approve pipelinerollouts/p -n"));
    APPROVE("p", "");
    SKIP_TO("update p-0 spec=in>cat:v2>out");
    SKIP_TO("UpgradeFinished");
    CHECK("p", CONDITION("AwaitingApproval", "status='False'"));
}

STORY("an approval covers no later commit, and is used once")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("direct"));
    APPLY("p", BATCH(7));
    SKIP_TO("waiting=Approval");
    APPROVE("p", "");
    APPLY("p", BATCH(8));
    EXPECT("event p [AwaitingApproval]");
    APPLY("p", BATCH(7));
    SKIP_TO("update p-0 batch=7");
    APPLY("p", ".spec.strategy=null", BATCH(8));
    SKIP_TO("update p-0 batch=8");
    APPLY("p", APPROVE_FROM("direct"), BATCH(7));
    SKIP_TO("substitute=AwaitingApproval");
    EXPECT_REST_FOR("1h");
}

STORY("neither a heal nor a move brings a spec that is not approved")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("risky"));
    APPLY("p", RISKY);
    SKIP_TO("waiting=Approval");
    DELETE("p-0");
    SKIP_TO("create p-1 spec=in>cat:v1>out");
    SETTLE();
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("create p-2 spec=in>cat:v1>out isb=isb-1");
    EXPECT_FLOW("p-2");
    CHECK("p", ".status.substitute.reason=AwaitingApproval");
}

STORY("a trial that a revert and a hand edit have left a mere move needs no approval")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, MANUAL);
    APPLY("isb", ISB_REPLICAS(5));
    APPLY("p", RISKY);
    SKIP_TO("waiting=Approval");
    TRIMTAB_STOPS();
    APPLY("p", IMAGE("cat:v1"));
    HAND_EDIT("p-1", IMAGE("cat:v1"));
    SETTLE();
    TRIMTAB_STARTS();
    SKIP_TO("[TrialPromoted]");
    CHECK("p-1", IMAGE("cat:v1"), "interStepBufferServiceName=isb-1");
}

STORY("a change that awaits approval can be aborted")
{
    GIVEN_A_MONO_VERTEX(APPROVE_FROM("direct"));
    APPLY("mv", SINK("sink:v2"));
    SKIP_TO("waiting=Approval");
    ABORT("mv");
    SKIP_TO("phase=Failed");
    APPROVE("mv", "");
    EXPECT_NOTHING_FOR("1h");
}

STORY("a trial needs one approval to start and another to be promoted")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, MANUAL, APPROVE_FROM("risky"));
    APPLY("p", RISKY);
    SKIP_TO("waiting=Approval");
    APPROVE("p", "");
    SKIP_TO("create p-1");
    SKIP_TO("waiting=Approval");
    CHECK("p", MESSAGE_HAS("Pipeline p-1 has passed its trial"));
    EXPECT_NOTHING_FOR("1h");
    APPROVE("p", ".2");
    SKIP_TO("TrialPromoted");
}

STORY("an ISB's change and its promotion wait too")
{
    GIVEN_AN_ISB(PROGRESSIVE, MANUAL, APPROVE_FROM("risky"));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("waiting=Approval");
    APPROVE("isb", "");
    SKIP_TO("create isb-1");
    SKIP_TO("waiting=Approval");
    EXPECT_NOTHING_FOR("1h");
    APPROVE("isb", ".2");
    SKIP_TO("TrialPromoted");
}

STORY("a restart drains first, acts once, and is neither drift nor a revision")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("direct"));
    RESTART("p");
    PLAN("p", "Pausing, Update, Deploying, Resuming");
    SKIP_TO("p-0 is Paused, drained");
    EXPECT("status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    CHECK_EVENT("UpgradeStarted", "a restart is asked for");
    SKIP_TO("UpgradeFinished");
    CHECK("p", ".status.history=null", ".status.phase=Deployed");
    ANNOTATE("p", "restart", NULL);
    EXPECT_REST_FOR("1h");
    LOSE_STATUS("p");
    SKIP_TO("Recovered");
    EXPECT_NOTHING_FOR("1h");
}

STORY("a restart takes the route of the strategy")
{
    CASE("a trial");
    GIVEN_A_PIPELINE(PROGRESSIVE, MANUAL);
    RESTART("p");
    SKIP_TO("TrialPromoted");
    SKIP_TO("p-0 is gone");
    EXPECT_FLOW("p-1");
    EXPECT_REST_FOR("1h");

    CASE("an ISB");
    GIVEN_A_PIPELINE();
    RESTART("isb");
    SKIP_TO("update isb-0");
    CHECK_UPDATES_WERE_DRAINED();
    EXPECT_FLOW("p-0");

    CASE("a MonoVertex");
    GIVEN_A_MONO_VERTEX();
    RESTART("mv");
    EXPECT("update mv-0 [Updated]");
    SETTLE();
    EXPECT_REST_FOR("1h");
}

STORY("an abort of a later commit promotes no trial that awaits approval")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, MANUAL);
    APPLY("p", RISKY);
    SKIP_TO("waiting=Approval");
    APPLY("p", APPROVE_FROM("risky"), IMAGE("cat:v3"));
    SKIP_TO("substitute=AwaitingApproval");
    ABORT("p");
    SKIP_TO("p-1 is gone");
    EXPECT_FLOW("p-0");
    CHECK("p-0", IMAGE("cat:v1"));
}

STORY("a pause is followed though no earlier spec can stand in for the one that waits")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("risky"), ".spec.heal.mode=Warn");
    HAND_EDIT("p-0", "edges=[{from: in, to: nowhere}]");
    SETTLE();
    APPLY("p", RISKY);
    SKIP_TO("[AwaitingApproval]");
    APPLY("p", PAUSED);
    SKIP_TO("patch p-0 desiredPhase=Paused");
    CHECK("p-0", IMAGE("cat:v1"));
}

STORY("a second commit that awaits approval takes no hand edit for the spec that runs")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("risky"), ".spec.heal.mode=Warn");
    APPLY("p", RISKY);
    SKIP_TO("waiting=Approval");
    HAND_EDIT("p-0", IMAGE("cat:edited"));
    SETTLE();
    APPLY("p", IMAGE("cat:v3"));
    SETTLE();
    CHECK("p", ".status.substitute.spec." IMAGE("cat:v1"));
}
