/* What Helm, Flux and `kubectl wait` make of a rollout. The model checks it at every write. */
#include "tests/story/given.h"

#define READY(status, reason)                                                                      \
    ".status.conditions[Ready].status='" status "'", ".status.conditions[Ready].reason=" reason
#define CRASHES                                                                                    \
    "conditions[VerticesHealthy].status='False'", "conditions[VerticesHealthy].reason=Unavailable"
#define HAS(type) ".status.conditions[" type "].status='True'"
#define LACKS(type) ".status.conditions[" type "]=null"

STORY("a rollout is ready when its spec runs well, or is paused as declared")
{
    GIVEN_PIPELINES("a", NULL);
    CHECK("a", READY("True", "Healthy"), LACKS("Reconciling"), LACKS("Stalled"));
    APPLY("a", RISKY);
    SKIP_TO("upgrade=Pausing");
    CHECK("a", READY("False", "Progressing"), HAS("Reconciling"), LACKS("Stalled"));
    SETTLE();
    CHECK("a", READY("True", "Healthy"), LACKS("Reconciling"));
    APPLY("a", PAUSED);
    SETTLE();
    CHECK("a", READY("True", "Paused"));
}

STORY("a crashing image stalls a rollout, and the commit that mends it does not")
{
    const char *const strategies[] = {STRATEGY("pause-and-drain"), PROGRESSIVE};
    for (size_t i = 0; i < COUNT(strategies); i++) {
        CASE(strategies[i]);
        GIVEN_PIPELINES("a", strategies[i]);
        APPLY("a", IMAGE("crash:v1"));
        SKIP_TO(i == 0 ? "DeadlineExceeded" : "TrialFailed");
        CHECK("a", READY("False", "Failed"), HAS("Stalled"), LACKS("Reconciling"));
        APPLY("a", RISKY);
        SKIP_TO("status a");
        CHECK("a", READY("False", "Progressing"), LACKS("Stalled"));
    }
}

STORY("a policy's stop stalls only the rollout that has failed")
{
    GIVEN_PIPELINES("ab", NULL);
    CREATE("RolloutPolicy", "fleet", "maxConcurrent=1", "maxFailures=1");
    APPLY_TO_EACH("ab", IMAGE("crash:v1"));
    SKIP_TO("status b waiting=PolicyStopped");
    SETTLE();
    CHECK("a", HAS("Stalled"));
    CHECK("b", READY("False", "Blocked"), HAS("Reconciling"), LACKS("Stalled"));
    CHECK("fleet", ".status.phase=Stopped", READY("True", "InForce"));
    APPLY("fleet", "pausd=true");
    SETTLE();
    CHECK("fleet", READY("False", "Invalid"), HAS("Stalled"));
}

STORY("a child that fails has a while to recover before the rollout stalls")
{
    GIVEN_PIPELINES("a", NULL);
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("a-0", CRASHES);
    SETTLE();
    CHECK("a", READY("False", "Failed"), HAS("Reconciling"));
    EXPECT_NOTHING_FOR("32s");
    CHECK("a", HAS("Stalled"));
}

STORY("the pods that a direct change is to mend do not stall it")
{
    GIVEN_PIPELINES("a", NULL);
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("a-0", CRASHES);
    SETTLE();
    EXPECT_NOTHING_FOR("1m");
    APPLY("a", DIRECT);
    SETTLE();
    REPORT("a-0", "observedGeneration=2");
    SETTLE();
    EXPECT_NOTHING_FOR("9m");
    CHECK("a", READY("False", "Failed"), HAS("Reconciling"));
    EXPECT_NOTHING_FOR("2m");
    CHECK("a", HAS("Stalled"));
}

STORY("a rollout is not Ready while its pins keep it from being compared")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, SCALE(cat, 2, 4));
    APPLY("p", RISKY);
    JUST_AFTER("[TrialPromoted]", freeze_trimtab);
    SUSPEND("p");
    APPLY("p", IMAGE("cat:v3"));
    TRIMTAB_RESTARTS();
    SETTLE();
    EXPECT_NOTHING_FOR("1m");
    REPORT("p-1", "drainedOnPause=true");
    UNSUSPEND("p");
    JUST_AFTER("patch p-0 state=recyclable", freeze_trimtab);
    CHECK("p", READY("False", "Progressing"));
}
