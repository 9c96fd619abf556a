/* In these stories Trimtab does not see the cluster for a while. */
#include "tests/story/given.h"

static void given_a_healthy_trial(void)
{
    GIVEN_A_PIPELINE(PROGRESSIVE, SCHEDULE("'0,90,60,10'"));
    APPLY("p", RISKY);
    SETTLE();
}

STORY("a pause of the process is no healthy time, and does not use up the trial's")
{
    given_a_healthy_trial();
    TRIMTAB_FREEZES();
    EXPECT_NOTHING_FOR("10m");
    TRIMTAB_THAWS();
    EXPECT_NOTHING_FOR("55s");
    SKIP_TO("TrialPromoted");
}

STORY("a verdict rests on a fresh read, and not on a watch that has died")
{
    given_a_healthy_trial();
    WATCHES_DIE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("Vertex/p-1-cat", "readyReplicas=0");
    SKIP_TO("TrialFailed");
    CHECK("p", ".status.child.name=p-0", ".status.trial.failure~vertex cat has 0 of 1 pods ready");
}

STORY("a change is not healthy by a watch of Vertices that lags")
{
    GIVEN_A_PIPELINE();
    APPLY("p", IMAGE("cat:pending"));
    SKIP_TO("desiredPhase=Running");
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    TRIMTAB_FREEZES();
    REPORT("Vertex/p-0-cat", "readyReplicas=1", "currentHash=new", "updateHash=new");
    VERTEX_WATCH_LAGS();
    REPORT("Vertex/p-0-cat", "readyReplicas=0");
    TRIMTAB_THAWS();
    SETTLE();
    CHECK("p", MESSAGE_HAS("vertex cat has 0 of 1 pods ready"));
}

STORY("a deadline moves by the time that was not seen")
{
    CREATE("PipelineRollout", "p", "in > out");
    SKIP_TO("waiting=ISBNotReady");
    EXPECT_NOTHING_FOR("4m");
    TRIMTAB_FREEZES();
    EXPECT_NOTHING_FOR("1h");
    TRIMTAB_THAWS();
    EXPECT("... 6m later", "status p phase=Failed [DeadlineExceeded!]");
}
