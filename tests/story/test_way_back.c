/* These stories go back from a change whose code crashes. */
#include "tests/story/given.h"

#define GOOD "in > cat > out"

static void given_a_bad_change(const char *policy, const char *change)
{
    GIVEN_A_PIPELINE(policy);
    APPLY("p", change);
    SKIP_TO("p-0 is Running");
    SETTLE();
}

STORY("a return to the last good spec does not wait for broken code, even under Hold")
{
    given_a_bad_change(ON_UNDRAINED("Hold"), IMAGE("cat:crash"));
    APPLY("p", IMAGE("cat:v1"));
    PLAN("p", "Undrained, Update");
    EXPECT("event p [Undrained!]",
           "update p-0 spec=in>cat:v1>out [Updated]");
    CHECK("p", ".status.undrained.messages=0");
    EXPECT_FLOW("p-0");
}

STORY("a return from code that only stalls goes on under Hold, after one drain")
{
    given_a_bad_change(ON_UNDRAINED("Hold"), RISKY);
    STALL("p-0");
    APPLY("p", IMAGE("cat:v1"));
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 30s later",
           "event p [Undrained!]",
           "update p-0 spec=in>cat:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("new code for a vertex that crashes pauses nothing, unless Hold holds it")
{
    CASE("Auto");
    given_a_bad_change(ON_UNDRAINED("Auto"), IMAGE("cat:crash"));
    APPLY("p", IMAGE("cat:v3"));
    EXPECT("status p upgrade=Pausing [UpgradeStarted] [Undrained!]",
           "update p-0 spec=in>cat:v3>out [Updated]",
           "status p upgrade=Deploying");

    CASE("Hold");
    given_a_bad_change(ON_UNDRAINED("Hold"), IMAGE("cat:crash"));
    APPLY("p", IMAGE("cat:v3"));
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    CHECK("p", MESSAGE_HAS("has onUndrained: Auto"), MESSAGE_HAS("losing no message"));
}

static void given_a_blocked_revert(void)
{
    given_a_bad_change(ON_UNDRAINED("Auto"), "in > cat > crash > out");
    APPLY("p", GOOD);
    EXPECT("status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
}

STORY("a revert that would delete messages says at once which, how many, and the ways out")
{
    given_a_blocked_revert();
    CHECK_EVENT(
        "UpgradeBlocked",
        "24 messages are left, before vertex crash, whose pods crash (CrashLoopBackOff after "
        "Error). Mend vertex crash first, by a spec that keeps it, or accept losing 24 "
        "messages (as counted at");
    EXPECT_REST_FOR("1h");
}

STORY("each of those ways out works")
{
    CASE("mending the vertex");
    given_a_blocked_revert();
    APPLY("p", "in > cat > crash > out", "vertices[crash].udf.container.image=mended");
    SKIP_TO("[UpgradeFinished]");
    APPLY("p", GOOD);
    SKIP_TO("update p-0 spec=in>cat:v1>out");
    EXPECT_FLOW("p-0");

    CASE("consent");
    given_a_blocked_revert();
    CONSENT("p");
    SKIP_TO("update p-0 spec=in>cat:v1>out");
    EXPECT_FLOW("p-0");
    EXPECT_LOSS();
}

STORY("a blocked change is tried again when the pods recover by themselves")
{
    given_a_blocked_revert();
    HAND_EDIT("Vertex/p-0-crash", "udf.container.image=recovered");
    SKIP_TO("[UpgradeRetrying]");
    SKIP_TO("update p-0 spec=in>cat:v1>out");
    EXPECT_FLOW("p-0");
}

STORY("an abort goes back to the spec that the child was given, and not to a hand edit of it")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, PAUSED);
    APPLY("p", RISKY);
    SKIP_TO("waiting=TrialHeld");
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", IMAGE("cat:v9"));
    ABORT("p");
    TRIMTAB_STARTS();
    SKIP_TO("Aborted");
    CHECK("p", ".status.substitute.spec.vertices[cat].udf.container.image=cat:v1");
}

STORY("nor to one that was made during the trial of a restart")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    SETTLE();
    RESTART("p");
    SKIP_TO("waiting=Assessing");
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", IMAGE("cat:v9"));
    APPLY("p", RISKY);
    TRIMTAB_STARTS();
    SKIP_TO("TrialReplaced");
    ABORT("p");
    SKIP_TO("Aborted");
    CHECK("p", ".status.substitute.spec.vertices[cat].udf.container.image=cat:v1");
}

STORY("pods that crashed before a mend do not spare the next change its drain")
{
    given_a_bad_change(ON_UNDRAINED("Auto"), IMAGE("cat:crash"));
    APPLY("p", IMAGE("cat:v3"));
    JUST_AFTER("update p-0", freeze_trimtab);
    SETTLE();
    HAND_EDIT("p-0", IMAGE("cat:v4"));
    SETTLE();
    TRIMTAB_RESTARTS();
    SKIP_TO("patch p-0 desiredPhase=Paused");
    CHECK("p-0", IMAGE("cat:v4"));
}
