/* A slip is refused while its spec is new, and reported once that is deployed. */
#include "tests/story/given.h"

#define SLIP "vertices[cat].scael={max: 3}"
#define WARNING(field) CONDITION("SpecWarning", field)

/* As an earlier Trimtab, which knew of no slips, leaves a rollout. */
static void given_a_deployed_slip(void)
{
    GIVEN_A_PIPELINE();
    TRIMTAB_STOPS();
    APPLY("p", SLIP);
    REPORT("p", ".status.conditions[ChildResourceDeployed].observedGeneration=2");
    TRIMTAB_STARTS();
    SKIP_TO("[SpecWarning!]");
    SETTLE();
}

STORY("a new spec with a slip is refused, and its child is kept")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY, SLIP);
    SKIP_TO("[InvalidSpec!]");
    CHECK("p", ".status.phase=Failed", MESSAGE_HAS("did you mean \"scale\"?"));
    TRIMTAB_RESTARTS();
    EXPECT_NOTHING_FOR("10m");
    CHECK("p-0", IMAGE("cat:v1"));

    APPLY("p", "vertices[cat].scael=null");
    SKIP_TO("[UpgradeFinished]");
    CHECK("p-0", RISKY);
}

STORY("a new rollout with a slip gets no child, and does not say that one is on its way")
{
    GIVEN_A_PIPELINE(SLIP);
    CHECK("p", ".status.phase=Failed", CONDITION("ChildResourcesHealthy", "reason=PipelineFailed"),
          CONDITION("ChildResourcesHealthy", "message~scael"));
    CHECK_GONE("p-0");

    APPLY("p", "vertices[cat].scael=null");
    SKIP_TO("create p-0");
    CHECK("p", CONDITION("ChildResourcesHealthy", "reason=Progressing"));
}

STORY("a slip that is deployed is reported, and its child is still healed")
{
    given_a_deployed_slip();
    CHECK("p", ".status.phase=Deployed", WARNING("reason=Mistake"), MESSAGE_HAS("scael"));
    EXPECT_REST_FOR("1h");
    HAND_EDIT("p-0", DIRECT);
    SKIP_TO("[DriftHealed]");
}

STORY("a deployed slip outlasts a pause and a loss of status, but not a change")
{
    given_a_deployed_slip();
    APPLY("p", PAUSED);
    SETTLE();
    CHECK("p", ".status.phase=Deployed");
    LOSE_STATUS("p");
    SETTLE();
    CHECK("p", ".status.phase=Deployed");
    APPLY("p", DIRECT);
    SKIP_TO("[InvalidSpec!]");
}

STORY("a slip in the lifecycle is refused though the hash stays")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "lifecycle.desiredPhse=Paused");
    SKIP_TO("[InvalidSpec!]");
    CHECK("p", MESSAGE_HAS("did you mean \"desiredPhase\"?"));
}

STORY("a field that resembles no known one is deployed with a Warning")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "vertices[cat].novelty=1");
    SETTLE();
    CHECK("p-0", "vertices[cat].novelty=1");
    CHECK("p", ".status.phase=Deployed", WARNING("reason=UnknownField"));
    CHECK_EVENT("SpecWarning", "vertices[cat].novelty");
    EXPECT_REST_FOR("1h");

    APPLY("p", "vertices[cat].novelty=null");
    SETTLE();
    CHECK("p", WARNING("reason=NoWarning"));
}
