/* These stories let a wait for other rollouts run past `deadlines.pipelines`. */
#include "tests/story/given.h"

STORY("an ISB's trial fails if a pipeline does not come over in time")
{
    CONFIGURE("{defaultUpgradeStrategy: progressive, deadlines: {pipelines: 10m}}");
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("create isb-1");
    SETTLE();
    EXPECT_NOTHING_FOR("9m");
    SKIP_TO("TrialFailed!");
    CHECK("isb", ".status.child.name=isb-0", MESSAGE_HAS("p"));
    EXPECT_FLOW("p-0");
}

STORY("an ISB whose pipelines do not move has failed, and finishes once they do")
{
    CONFIGURE("{defaultUpgradeStrategy: progressive, deadlines: {pipelines: 10m}}");
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    APPLY("isb", ISB_VERSION("2.0"), ".spec.strategy.progressive.forcePromote=true");
    SKIP_TO("waiting=Moving");
    SETTLE();
    EXPECT_NOTHING_FOR("9m");
    SKIP_TO("status isb phase=Failed [DeadlineExceeded!]");
    EXPECT_FLOW("p-0");
    UNSUSPEND("p");
    SKIP_TO("isb-0 is gone");
    SETTLE();
    CHECK("isb", ".status.phase=Deployed");
}

STORY("a pipeline that is paused for its ISB for too long warns once, and stays paused")
{
    CONFIGURE("deadlines: {pipelines: 2m}");
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("broken"));
    SKIP_TO("update isb-0");
    SKIP_TO("event p [DeadlineExceeded!]");
    CHECK("p", ".status.waiting.reason=ISBUpgrade", MESSAGE_HAS("Has waited over 2m"));
    CHECK("p-0", PAUSED);
    EXPECT_NOTHING_FOR("2m");
}

STORY("so does one that is paused for its controller")
{
    CONFIGURE("deadlines: {pipelines: 2m}");
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, "version=broken");
    SKIP_TO("event p [DeadlineExceeded!]");
    CHECK("p", ".status.waiting.reason=ControllerUpgrade");
}
