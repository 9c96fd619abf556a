/* These stories have a RolloutPolicy stage one commit across several rollouts. */
#include "tests/story/policy.h"

STORY("a commit takes one place after another, in the order of arrival")
{
    GIVEN_PIPELINES("abc", NULL);
    POLICY("maxConcurrent=1");
    APPLY("c", RISKY);
    EXPECT("status c turn=Waiting waiting=PolicyGather");
    EXPECT_NOTHING_FOR("2s");
    APPLY_TO_EACH("ba", RISKY);
    PLAN("a", "Policy, Pausing, Update, Deploying, Resuming");
    EXPECT_TURNS("b:Waiting a:Waiting c:Changing");
    CHECK("fleet", ".status.phase=Progressing", ".status.selected=4");
    EXPECT_TURNS("c:Done a:Changing");
    CHECK("b", ".status.phase=Pending", ".status.waiting.reason=PolicyPlace",
          MESSAGE_HAS("waits for RolloutPolicy fleet, as that lets 1 change at a time; this one is "
                      "behind PipelineRollout a"));
    CHECK("b-0", GOOD, ".metadata.generation=1");
    EXPECT_TURNS("a:Done b:Changing b:Done");
    SETTLE();
    CHECK("fleet", ".status.phase=Idle", ".status.done=3", ".status.waiting=0",
          ".status.grants=null");
    CHECK_EVENT("FleetFinished", "3 done, 0 failed");
    EXPECT_REST_FOR("1h");
}

STORY("the first in line names the last to have started, and only while that changes")
{
    GIVEN_PIPELINES("abc", NULL);
    STALL("a-0");
    STALL("b-0");
    POLICY("maxConcurrent=2");
    APPLY_TO_EACH("abc", DESTRUCTIVE);
    EXPECT_TURNS("a:Waiting b:Waiting c:Waiting a:Changing b:Changing");
    SETTLE();
    CHECK("c", MESSAGE_HAS("behind PipelineRollout b"));
    APPLY("fleet", "maxConcurrent=1");
    SETTLE();
    UNSTALL("b-0");
    EXPECT_TURNS("b:Done");
    SETTLE();
    CHECK("c", MESSAGE_HAS("behind PipelineRollout a"));
}

STORY("a share of the places counts all that are selected, and is never none")
{
    GIVEN_PIPELINES("abc", NULL);
    POLICY("maxConcurrent=50%");
    APPLY_TO_EACH("abc", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting c:Waiting a:Changing b:Changing a:Done");
    SETTLE();
    APPLY("fleet", "maxConcurrent=1%");
    APPLY_TO_EACH("ab", IMAGE("cat:v3"));
    EXPECT_TURNS("a:Waiting b:Waiting a:Changing a:Done b:Changing");
}

static void given_a_fleet_that_has_stopped(const char *strategy)
{
    GIVEN_PIPELINES("abc", strategy);
    POLICY("maxConcurrent=1", "maxFailures=1");
    APPLY_TO_EACH("abc", BAD);
    EXPECT_TURNS("a:Waiting b:Waiting c:Waiting a:Changing a:Failed");
    SKIP_TO("status c waiting=PolicyStopped");
    SETTLE();
    CHECK("fleet", ".status.phase=Stopped", ".status.failed=1", ".status.failures[0].name=a");
    CHECK("c", MESSAGE_HAS("the failed change of PipelineRollout a"));
    CHECK_EVENT("FleetStopped", "PipelineRollout a");
}

STORY("a failure stops the fleet, however the rollout deals with it")
{
    const char *const strategies[] = {STRATEGY("pause-and-drain"), ROLLS_BACK, PROGRESSIVE,
                                      STRATEGY("no-strategy")};
    for (size_t i = 0; i < COUNT(strategies); i++) {
        CASE(strategies[i]);
        given_a_fleet_that_has_stopped(strategies[i]);
        TRIMTAB_RESTARTS();
        EXPECT_TURNS("");
        APPLY_TO_EACH("abc", GOOD);
        SKIP_TO("turn=Mended");
        SETTLE();
        CHECK("b-0", ".metadata.generation=1");
        CHECK("fleet", ".status.phase=Idle", ".status.failed=0");
    }
}

STORY("a mended spec goes through at once, and the fleet follows when it is healthy")
{
    given_a_fleet_that_has_stopped(STRATEGY("pause-and-drain"));
    APPLY_TO_EACH("abc", RISKY);
    EXPECT("status a upgrade=Pausing [UpgradeStarted] [Undrained!]",
           "update a-0 spec=in>cat:v2>out [Updated]",
           "status a upgrade=Deploying waiting=Deploying");
    EXPECT_TURNS("a:Mended b:Changing b:Done c:Changing c:Done");
    CHECK_EVENT("FleetResumed", "");
}

STORY("a revert that reaches the failed rollout first starts the bad spec on no other")
{
    given_a_fleet_that_has_stopped(ROLLS_BACK);
    CHECK("a", ".status.substitute.reason=RolledBack");
    APPLY("a", GOOD);
    EXPECT_TURNS("a:Mended");
    SETTLE();
    APPLY_TO_EACH("bc", GOOD);
    EXPECT_TURNS("b:none c:none");
}

STORY("to pause what has failed does not let the others go on, and to delete it does")
{
    given_a_fleet_that_has_stopped(STRATEGY("pause-and-drain"));
    APPLY("a", PAUSED);
    SKIP_TO("a-0 is Paused");
    SETTLE();
    CHECK("fleet", ".status.phase=Stopped");
    APPLY_TO_EACH("bc", RISKY);
    CONSENT("a");
    DELETE("a");
    EXPECT_TURNS("a:none b:Changing b:Done c:Changing");
    EXPECT_LOSS();
}

STORY("with no limit on failures, one only frees its place")
{
    GIVEN_PIPELINES("ab", NULL);
    POLICY("maxConcurrent=1");
    APPLY("a", BAD);
    APPLY("b", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting a:Changing a:Failed b:Changing b:Done");
}

STORY("a change that is blocked has failed")
{
    GIVEN_ANOTHER_PIPELINE();
    GIVEN_A_STALLED_PIPELINE();
    POLICY("maxConcurrent=1", "maxFailures=1");
    APPLY_TO_EACH("pq", DESTRUCTIVE);
    EXPECT_TURNS("q:Waiting p:Waiting p:Changing p:Failed");
    UNSTALL("p-0");
    ANNOTATE("p", "retry", "1");
    EXPECT_TURNS("p:Mended q:Changing");
}

/* The story's clock begins on Tuesday, at 01:00 in Berlin. */
STORY("changes start only in a window, and one that has started is seen through")
{
    GIVEN_PIPELINES("ab", NULL);
    POLICY("maxConcurrent=1",
           "windows=[{days: [Tue], from: '01:30', to: '01:31', timeZone: Europe/Berlin}]");
    PACE("a-0", 4);
    APPLY_TO_EACH("ab", RISKY);
    EXPECT("status a turn=Waiting waiting=PolicyWindow",
           "status b turn=Waiting waiting=PolicyWindow");
    CHECK("a", ".status.waiting.deadline=2030-01-01T00:30:00Z");
    EXPECT_REST_FOR("29m");
    EXPECT_TURNS("a:Changing a:Done");
    CHECK("b", MESSAGE_HAS("its next window opens at 2030-01-08T00:30:00Z"));
}

STORY("a policy delays nothing but the start of a change above direct")
{
    POLICY("paused=true");
    GIVEN_A_PIPELINE();
    APPLY("p", DIRECT);
    EXPECT("update p-0 batch=7 [Updated]");
    SETTLE();
    HAND_EDIT("p-0", IMAGE("cat:v9"));
    SKIP_TO("DriftHealed");
    SETTLE();
    APPLY("p", RISKY);
    EXPECT("status p turn=Waiting waiting=PolicyPaused");
    APPLY("p", BATCH(8));
    SKIP_TO("patch p-0 batch=8");
    APPLY("p", PAUSED);
    SKIP_TO("p-0 is Paused");
    CHECK("p-0", GOOD);
    CHECK("fleet", ".status.phase=Paused");
    DELETE("p");
    SKIP_TO("release p");
}

STORY("a return to the last good spec does not wait, and a restart does")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SETTLE();
    POLICY("paused=true");
    APPLY("p", GOOD);
    PLAN("p", "Pausing, Update, Deploying, Resuming");
    EXPECT_TURNS("p:Changing p:Done");
    SETTLE();
    RESTART("p");
    EXPECT("status p turn=Waiting waiting=PolicyPaused");
    APPLY("fleet", "paused=false");
    EXPECT_TURNS("p:Changing p:Done");
}

STORY("a rollout that has failed by itself is mended at once")
{
    GIVEN_A_PIPELINE(BAD);
    POLICY("paused=true");
    APPLY("p", RISKY);
    EXPECT_TURNS("p:Changing p:Done");
}

STORY("a commit that overtakes a change joins the line, unless it is direct")
{
    GIVEN_A_PIPELINE();
    POLICY("maxConcurrent=1");
    PACE("p-0", 2);
    APPLY("p", RISKY);
    EXPECT_TURNS("p:Waiting p:Changing");
    APPLY("fleet", "paused=true");
    APPLY("p", DIRECT);
    SETTLE();
    CHECK("p", ".status.upgrade.step=Pausing");
    APPLY("p", IMAGE("cat:v3"));
    EXPECT_TURNS("p:Done p:Waiting");
    CHECK("p-0", GOOD, RUNNING);
}

STORY("a policy counts a change that began before it, and does not interrupt it")
{
    CASE("a drain");
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    POLICY("paused=true");
    EXPECT_TURNS("p:Changing p:Done");

    CASE("a trial");
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("create p-1");
    POLICY("paused=true");
    EXPECT_TURNS("p:Changing p:Done");
    EXPECT_FLOW("p-1");
}

STORY("a deleted rollout or policy frees its places")
{
    GIVEN_PIPELINES("abc", PROGRESSIVE);
    POLICY("maxConcurrent=1");
    APPLY_TO_EACH("abc", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting c:Waiting a:Changing");
    DELETE("a");
    SKIP_TO("status b trial=b-1");
    CHECK("c", ".status.turn.state=Waiting");
    DELETE("fleet");
    SKIP_TO("status c trial=c-1");
    CHECK("c", ".status.turn=null");
}

STORY("an upgrade of a platform takes one place, and pauses its pipelines whatever they wait for")
{
    CASE("an ISB");
    GIVEN_PIPELINES("p", NULL);
    POLICY("maxConcurrent=1");
    APPLY("isb", ISB_VERSION("2.0"));
    APPLY("p", RISKY);
    EXPECT_TURNS("isb:Waiting p:Waiting isb:Changing p:Aside isb:Done p:Waiting p:Changing p:Done");

    CASE("a controller");
    GIVEN_A_CONTROLLER();
    GIVEN_PIPELINES("p", NULL);
    POLICY("maxConcurrent=1");
    APPLY(CONTROLLER, "version='2.2'");
    APPLY("p", RISKY);
    EXPECT_TURNS(CONTROLLER ":Waiting p:Waiting " CONTROLLER ":Changing p:Aside " CONTROLLER
                            ":Done p:Waiting p:Changing p:Done");
}

STORY("a MonoVertex takes its turn too")
{
    GIVEN_A_MONO_VERTEX();
    POLICY("maxConcurrent=1", "gather=0s");
    APPLY("mv", SINK("sink:v2"));
    EXPECT_TURNS("mv:Waiting mv:Changing mv:Done");
}

STORY("a fleet that has stopped stays so when all status is lost")
{
    given_a_fleet_that_has_stopped(STRATEGY("pause-and-drain"));
    LOSE_STATUS("a");
    LOSE_STATUS("b");
    LOSE_STATUS("fleet");
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    CHECK("fleet", ".status.phase=Stopped", ".status.waiting=2");
    CHECK("b-0", GOOD);
}

STORY("an ISB's trial keeps its place until the new ISB is healthy")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    POLICY("maxConcurrent=1");
    APPLY("isb", ISB_VERSION("broken"));
    EXPECT_TURNS("isb:Waiting isb:Changing isb:Failed");
}

STORY("when one policy lets go, the other grants its place")
{
    for (int deleted = 0; deleted <= 1; deleted++) {
        CASE(deleted ? "deleted" : "unpaused");
        GIVEN_PIPELINES("a", NULL);
        POLICY("maxConcurrent=1");
        CREATE("RolloutPolicy", "team", "paused=true");
        APPLY("a", RISKY);
        SETTLE();
        EXPECT_NOTHING_FOR("1m");
        if (deleted)
            DELETE("team");
        else
            APPLY("team", "paused=false");
        EXPECT_TURNS("a:Changing a:Done");
    }
}

STORY("an outage does not let a commit that waits past a stop")
{
    GIVEN_PIPELINES("abc", NULL);
    POLICY("maxConcurrent=1", "maxFailures=1");
    APPLY_TO_EACH("abc", BAD);
    SKIP_TO("status c waiting=PolicyStopped");
    SETTLE();
    REPORT("b-0", "phase=Failed", "message=outage");
    SETTLE();
    CHECK("b-0", GOOD);
    CHECK("b", ".status.turn.state=Waiting");

    APPLY("b", RISKY);
    SKIP_TO("turn=Changing");
}

STORY("a commit for a child that was not ready goes ahead once that has failed")
{
    GIVEN_PIPELINES("a", NULL);
    POLICY("paused=true");
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("a-0", UNREADY);
    SETTLE();
    APPLY("a", RISKY);
    SKIP_TO("PolicyPaused");
    EXPECT_TURNS("a:Changing");
}

STORY("an ISB's trial is not held to the health of the ISB that it replaces")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_PIPELINES("a", TIER("late"));
    POLICY("maxFailures=1");
    CREATE("RolloutPolicy", "team", "paused=true", "selector.matchLabels.tier=late");
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("turn=Done");
    SETTLE();
    REPORT("isb-0", "phase=Failed", "message=outage");
    SETTLE();
    CHECK("isb", ".status.turn.state=Done");
}

STORY("one that starts from the middle of the line is no longer said to be ahead")
{
    GIVEN_PIPELINES("abc", NULL);
    POLICY("maxConcurrent=1");
    APPLY_TO_EACH("abc", RISKY);
    STALL("b-0");
    SKIP_TO("status c turn=Waiting");
    EXPECT_NOTHING_FOR("5s");
    APPLY("a", IMAGE("cat:v3"));
    SKIP_TO("turn=Changing");
    CHECK("b", ".status.turn.state=Changing");
    SKIP_TO("status a waiting=PolicyPlace");
    CHECK("c", MESSAGE_HAS("behind PipelineRollout a"));
}

STORY("a policy that cannot be read holds what it would select, and says why")
{
    GIVEN_PIPELINES("a", TIER("canary"));
    GIVEN_PIPELINES("b", NULL);
    POLICY("selector={matchLabels: {tier: canary}}", "maxConcurent=1");
    APPLY_TO_EACH("ab", RISKY);
    SETTLE();
    EXPECT_REST_FOR("1h");
    CHECK("a", ".status.waiting.reason=PolicyInvalid",
          MESSAGE_HAS("did you mean \"maxConcurrent\""));
    CHECK("b-0", RISKY);
    CHECK("fleet", ".status.phase=Invalid");
    CHECK_EVENT("InvalidSpec", "spec.maxConcurent");
    APPLY("fleet", "selector={matchLabel: {tier: canary}}");
    APPLY("b", IMAGE("cat:v3"));
    SKIP_TO("status b turn=Waiting waiting=PolicyInvalid");
    APPLY("fleet", "selector=null", "maxConcurent=null");
    EXPECT_TURNS("a:Changing");
}

STORY("a rollout obeys every policy, and one that is held leaves its other places to others")
{
    GIVEN_PIPELINES("a", TIER("canary"));
    GIVEN_PIPELINES("bc", NULL);
    POLICY("maxConcurrent=1");
    CREATE("RolloutPolicy", "team", "selector={matchLabels: {tier: canary}}", "maxConcurrent=1",
           "paused=true");
    APPLY_TO_EACH("abc", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting c:Waiting b:Changing");
    CHECK("a", ".status.turn.policy=team");
    APPLY("team", "paused=false");
    EXPECT_TURNS("b:Done a:Changing a:Done c:Changing");
}

STORY("a child that is left paused by hand frees its place")
{
    GIVEN_PIPELINES("ab", ".spec.heal.mode=Warn");
    POLICY("maxConcurrent=1");
    APPLY_TO_EACH("ab", IMAGE("cat:pending"));
    SKIP_TO("update a-0");
    SETTLE();
    HAND_EDIT("a-0", PAUSED);
    EXPECT_TURNS("a:Unproven b:Changing");
}

STORY("a direct commit joins no line for the hand edit that a trial is undoing")
{
    GIVEN_PIPELINES("a", PROGRESSIVE);
    POLICY("maxConcurrent=1");
    HAND_EDIT("a-0", RISKY);
    SKIP_TO("waiting=Assessing");
    APPLY("a", "vertices[out].partitions=1");
    SKIP_TO("update a-1");
    SETTLE();
    CHECK("a", ".status.waiting.reason=Assessing");
}

STORY("places that are granted and not yet taken do not outlast a lower limit")
{
    GIVEN_PIPELINES("ab", NULL);
    POLICY("maxConcurrent=2");
    APPLY_TO_EACH("ab", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting");
    EXPECT_NOTHING_FOR("8s");
    TRIMTAB_RESTARTS(); /* so they wait a while longer, with their grants */
    SETTLE();
    CHECK("fleet", ".status.grants~/b/");
    APPLY("fleet", "maxConcurrent=1");
    EXPECT_TURNS("a:Changing a:Done b:Changing b:Done");
}
