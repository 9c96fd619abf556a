/* These stories back off from another writer that keeps undoing a heal. */
#include "tests/story/given.h"

static void drift_and_heal(void)
{
    HAND_EDIT("mv-0", DIRECT);
    SKIP_TO("DriftHealed");
}

static void given_five_heals_within_a_minute(void)
{
    GIVEN_A_MONO_VERTEX();
    for (int i = 0; i < 5; i++)
        drift_and_heal();
}

STORY("in a fight the wait doubles, up to its cap")
{
    CONFIGURE("heal: {backoff: 10s, maxBackoff: 30s}");
    given_five_heals_within_a_minute();
    HAND_EDIT("mv-0", DIRECT);
    EXPECT("status mv drifted=BackingOff waiting=DriftFight [DriftFight!]",
           "... 10s later",
           "update mv-0 batch=default [DriftHealed]");
    HAND_EDIT("mv-0", DIRECT);
    EXPECT("status mv drifted=BackingOff [DriftFight!]",
           "... 20s later",
           "update mv-0 batch=default [DriftHealed]");
    HAND_EDIT("mv-0", DIRECT);
    EXPECT("status mv drifted=BackingOff [DriftFight!]",
           "... 30s later",
           "update mv-0 batch=default [DriftHealed]");
}

STORY("a new generation ends a fight")
{
    given_five_heals_within_a_minute();
    HAND_EDIT("mv-0", DIRECT);
    SKIP_TO("BackingOff");
    APPLY("mv", "scale.min=1");
    EXPECT("update mv-0 batch=default [Updated]");
    HAND_EDIT("mv-0", DIRECT);
    EXPECT("update mv-0 batch=default [DriftHealed]");
}

STORY("a quiet minute ends a fight")
{
    given_five_heals_within_a_minute();
    drift_and_heal();
    EXPECT_NOTHING_FOR("90s");
    drift_and_heal();
    HAND_EDIT("mv-0", DIRECT);
    EXPECT("update mv-0 batch=default [DriftHealed]");
}

STORY("a writer that deletes every trial gets only a few")
{
    CONFIGURE("heal: {fightCount: 2, backoff: 5m}");
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:v2"));
    SKIP_TO("create mv-1");
    DELETE("mv-1");
    SKIP_TO("create mv-2");
    DELETE("mv-2");
    SKIP_TO("create mv-3");
    DELETE("mv-3");
    EXPECT("status mv drifted=BackingOff waiting=DriftFight [DriftFight!]");
    CHECK("mv", CONDITION("Drifted", "message~mv-3, which was deleted"));
    EXPECT_NOTHING_FOR("4m");
}
