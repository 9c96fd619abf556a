/* These stories have a RolloutPolicy send a commit to its canaries first, and let it soak there. */
#include "tests/story/policy.h"

static void given_a_canary(const char *field)
{
    GIVEN_PIPELINES("a", NULL);
    GIVEN_PIPELINES("z", TIER("canary"), field);
    POLICY(CANARY_FIRST);
}

STORY("a later wave names a rollout of the first only once that is the last to go")
{
    GIVEN_PIPELINES("yz", TIER("canary"));
    GIVEN_PIPELINES("a", NULL);
    STALL("z-0");
    POLICY("maxConcurrent=1", CANARY_FIRST);
    APPLY_TO_EACH("yza", DESTRUCTIVE);
    EXPECT_TURNS("y:Waiting z:Waiting a:Waiting y:Changing");
    CHECK("a", MESSAGE_HAS("wave 1 goes first, and has changes still to make"));
    EXPECT_TURNS("y:Done z:Changing");
    CHECK("a", MESSAGE_HAS("wave 1 goes first, with PipelineRollout z"));
}

STORY("a later wave waits for the canary and its soak, though it arrives first")
{
    given_a_canary(NULL);
    APPLY("a", RISKY);
    EXPECT("status a turn=Waiting waiting=PolicyGather");
    EXPECT_NOTHING_FOR("8s");
    APPLY("z", RISKY);
    EXPECT_TURNS("z:Waiting z:Changing");
    CHECK("a", MESSAGE_HAS("wave 1 goes first, with PipelineRollout z"));
    EXPECT_TURNS("z:Done");
    EXPECT("status a waiting=PolicySoak");
    CHECK("a", ".status.waiting.deadline~T00:10:");
    EXPECT_REST_FOR("9m50s");
    CHECK("fleet", ".status.wave=2", MESSAGE_HAS("wave 1 soaks until"));
    EXPECT_TURNS("a:Changing a:Done");
}

STORY("a canary that fails in its soak holds the later waves, whatever the limit on failures")
{
    given_a_canary(NULL);
    APPLY("fleet", "maxFailures=5");
    APPLY_TO_EACH("az", RISKY);
    SKIP_TO("PolicySoak");
    EXPECT_NOTHING_FOR("9m");
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("z-0", "phase=Failed", "message=crashed");
    EXPECT_TURNS("z:Failed");
    SKIP_TO("status a waiting=PolicyStopped");
    EXPECT_NOTHING_FOR("1h");
    REPORT("z-0", "phase=Running");
    EXPECT_TURNS("z:Mended");
    EXPECT("event fleet [FleetResumed]",
           "status a waiting=PolicySoak");
}

STORY("a canary that fails while Trimtab is away is found before the next wave starts")
{
    given_a_canary(NULL);
    APPLY_TO_EACH("az", RISKY);
    SKIP_TO("PolicySoak");
    TRIMTAB_STOPS();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("z-0", "phase=Failed", "message=crashed");
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    TRIMTAB_STARTS();
    EXPECT_TURNS("z:Failed");
    SETTLE();
    CHECK("a-0", ".metadata.generation=1");
}

STORY("a canary that has not run the commit is not passed over")
{
    CASE("it awaits approval");
    given_a_canary(APPROVE_FROM("risky"));
    APPLY_TO_EACH("az", RISKY);
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    CHECK("a", MESSAGE_HAS("PipelineRollout z, whose change has yet to start"));
    APPROVE("z", "");
    EXPECT_TURNS("z:Waiting z:Changing z:Done a:Changing");

    CASE("it is suspended");
    given_a_canary(NULL);
    APPLY_TO_EACH("az", RISKY);
    EXPECT_TURNS("a:Waiting z:Waiting");
    SUSPEND("z");
    EXPECT_TURNS("z:Aside");
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    UNSUSPEND("z");
    EXPECT_TURNS("z:Changing z:Done a:Changing");

    CASE("its spec is invalid");
    given_a_canary(NULL);
    APPLY("a", RISKY);
    APPLY("z", RISKY, "edges=[]");
    SETTLE();
    EXPECT_NOTHING_FOR("1h");

    CASE("it is paused");
    given_a_canary(NULL);
    APPLY("z", PAUSED);
    SETTLE();
    APPLY_TO_EACH("az", RISKY);
    EXPECT_TURNS("a:Waiting z:Waiting z:Changing z:Unproven");
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    CHECK("a", MESSAGE_HAS("has to run for its change to count"));
    APPLY("z", RUNNING);
    EXPECT_TURNS("z:Done a:Changing");

    CASE("it is aborted");
    given_a_canary(NULL);
    APPLY_TO_EACH("az", RISKY);
    EXPECT_TURNS("a:Waiting z:Waiting");
    ABORT("z");
    SKIP_TO("status a waiting=PolicyStopped");
}

STORY("policies whose waves contradict each other do not deadlock")
{
    CASE("two");
    GIVEN_PIPELINES("a", TIER("one"));
    GIVEN_PIPELINES("b", TIER("two"));
    POLICY("waves=[" WAVE("two") "]", "maxConcurrent=1");
    CREATE("RolloutPolicy", "team", "waves=[" WAVE("one") "]", "maxConcurrent=1");
    APPLY_TO_EACH("ab", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting b:Changing b:Done a:Changing a:Done");

    CASE("a circle of three");
    GIVEN_PIPELINES("a", TIER("a"));
    GIVEN_PIPELINES("b", TIER("b"));
    GIVEN_PIPELINES("c", TIER("c"));
#define BUT(tier) "selector={matchExpressions: [{key: tier, operator: NotIn, values: [" tier "]}]}"
    CREATE("RolloutPolicy", "p1", BUT("c"), "waves=[" WAVE("a") "]");
    CREATE("RolloutPolicy", "p2", BUT("a"), "waves=[" WAVE("b") "]");
    CREATE("RolloutPolicy", "p3", BUT("b"), "waves=[" WAVE("c") "]");
    APPLY_TO_EACH("abc", RISKY);
    SKIP_TO("turn=Changing");
    SETTLE();
    CHECK("a-0", RISKY);
    CHECK("b-0", RISKY);
    CHECK("c-0", RISKY);
}

STORY("a policy's waves are not overruled by another that agrees with them")
{
    GIVEN_PIPELINES("a", TIER("one"));
    GIVEN_PIPELINES("b", TIER("two"));
    GIVEN_PIPELINES("c", TIER("three"));
    POLICY("waves=[" WAVE("three") "]");
    CREATE("RolloutPolicy", "team", BUT("three"), "waves=[" WAVE("two") "]");
    APPLY_TO_EACH("abc", RISKY);
    EXPECT_TURNS("a:Waiting b:Waiting c:Waiting c:Changing c:Done b:Changing b:Done a:Changing");
}

STORY("pipelines move to a new ISB in turn, each paused only for its own move")
{
    const char *const strategies[] = {STRATEGY("pause-and-drain"), PROGRESSIVE};
    for (size_t i = 0; i < COUNT(strategies); i++) {
        CASE(strategies[i]);
        GIVEN_AN_ISB(strategies[i]);
        GIVEN_PIPELINES("a", NULL);
        GIVEN_PIPELINES("z", TIER("canary"));
        POLICY("maxConcurrent=1", "waves=[{selector: {matchLabels: {tier: canary}}, soak: 90m}]");
        APPLY("isb", ISB_REPLICAS(5));
        SKIP_TO("status z upgrade=none turn=Done");
        SETTLE();
        EXPECT_NOTHING_FOR("89m");
        CHECK("a-0", ".metadata.generation=1");
        CHECK("isb", ".status.phase=Pending", ".status.waiting.reason=PolicyMoves");
        SKIP_TO("isb-0 is gone");
        EXPECT_FLOW("a-1");
        CHECK("isb", ".status.phase=Deployed");
    }
}

STORY("an ISB on trial lets its pipelines in a later wave move")
{
    GIVEN_AN_ISB(PROGRESSIVE, TIER("canary"));
    GIVEN_PIPELINES("a", NULL);
    POLICY("waves=[" WAVE("canary") "]");
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("isb-0 is gone");
    CHECK("a-1", GOOD);
}

static void given_a_canary_in_its_soak(void)
{
    GIVEN_PIPELINES("a", NULL);
    GIVEN_PIPELINES("z", TIER("canary"));
    POLICY(CANARY_FIRST);
    APPLY_TO_EACH("az", RISKY);
    SKIP_TO("PolicySoak");
    SETTLE();
    EXPECT_NOTHING_FOR("1m");
}

STORY("a soak does not end on a canary that is not ready")
{
    given_a_canary_in_its_soak();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("z-0", UNREADY);
    SKIP_TO("status a waiting=PolicyWave");
    CHECK("a", ".status.message~which is not ready");
    SKIP_TO("status a waiting=PolicyStopped");
    CHECK("a-0", GOOD);
}

STORY("a moment of unreadiness neither starts a soak again nor troubles those who wait")
{
    given_a_canary_in_its_soak();
    REPORT("z-0", UNREADY);
    EXPECT_TURNS("z:Unsteady");
    REPORT("z-0", "conditions[VerticesHealthy].status='True'",
           "conditions[VerticesHealthy].reason=Successful");
    EXPECT("status z turn=Done");
    EXPECT_NOTHING_FOR("8m");
    SKIP_TO("55s later");
}

STORY("a canary that is paused in its soak has to run through a whole one")
{
    given_a_canary_in_its_soak();
    APPLY("z", PAUSED);
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    APPLY("z", "lifecycle.desiredPhase=Running");
    SKIP_TO("status a waiting=PolicySoak");
    SETTLE();
    EXPECT_NOTHING_FOR("9m");
    EXPECT_TURNS("a:Changing a:Done");
}

STORY("a commit that is withdrawn leaves the canary on probation")
{
    given_a_canary_in_its_soak();
    APPLY("z", IMAGE("cat:v3"));
    EXPECT_TURNS("z:Waiting");
    APPLY("z", RISKY);
    EXPECT_TURNS("z:Done");
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("z-0", "phase=Failed", "message=crashed");
    SKIP_TO("status a waiting=PolicyStopped");
}

STORY("a direct commit to the canary costs those who wait nothing")
{
    given_a_canary_in_its_soak();
    APPLY("z", DIRECT);
    EXPECT("update z-0 batch=7 [Updated]", "status z turn=Unsteady");
    EXPECT("status z turn=Done");
    EXPECT_NOTHING_FOR("8m");
}

STORY("to scale the vertex that crashes to zero mends nothing")
{
    GIVEN_PIPELINES("a", NULL);
    GIVEN_PIPELINES("z", TIER("canary"));
    POLICY(CANARY_FIRST);
    APPLY_TO_EACH("az", BAD);
    SKIP_TO("status a waiting=PolicyStopped");
    APPLY("z", "vertices[cat].scale={min: 0, max: 0}");
    SETTLE();
    EXPECT_NOTHING_FOR("1h");
    CHECK("z", ".status.turn.state=Failed");
}

STORY("what a wave has proved follows from its members as they are now")
{
    GIVEN_PIPELINES("a", NULL);
    GIVEN_PIPELINES("xy", TIER("canary"));
    GIVEN_PIPELINES("z", TIER("canary"), PAUSED);
    POLICY(CANARY_FIRST);
    APPLY_TO_EACH("axz", RISKY);
    SKIP_TO("PolicySoak");
    SETTLE();
    APPLY("y", PAUSED, RISKY);
    SKIP_TO("status y upgrade=none turn=Unproven");
    SETTLE();
    CHECK("a", ".status.waiting.reason=PolicyWave");
    APPLY("y", TIER("late"));
    SETTLE();
    CHECK("a", ".status.waiting.reason=PolicySoak");
}
