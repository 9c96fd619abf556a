/* These stories are about the user's own pause, and about Numaflow's quirks in any pause. */
#include "tests/story/given.h"

STORY("the user's pause and resume are passed on, and are no upgrade")
{
    GIVEN_A_PIPELINE();
    APPLY("p", PAUSED);
    EXPECT("patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained");
    CHECK("p", CONDITION("PipelinePausingOrPaused", "reason=PipelinePaused"));
    APPLY("p", RUNNING);
    EXPECT("patch p-0 desiredPhase=Running",
           "... p-0 is Running");
}

STORY("other lifecycle fields are copied with no pause")
{
    GIVEN_A_PIPELINE();
    APPLY("p", GRACE(90), "lifecycle.deletionGracePeriodSeconds=10");
    EXPECT("patch p-0 grace=90");
    CHECK("p-0", "lifecycle.deletionGracePeriodSeconds=10");
    EXPECT_REST_FOR("1h");
}

STORY("a pause is withdrawn only once Numaflow has acknowledged it")
{
    GIVEN_A_PIPELINE();
    NUMAFLOW_NOW(IS_DOWN);
    APPLY("p", PAUSED);
    EXPECT("patch p-0 desiredPhase=Paused");
    APPLY("p", RUNNING);
    EXPECT("status p waiting=PauseUnacknowledged");
    EXPECT_NOTHING_FOR("30s");
    NUMAFLOW_NOW(IS_WELL);
    EXPECT("... p-0 is Paused, drained",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running");
    EXPECT_FLOW("p-0");
}

STORY("a resume by hand is undone")
{
    GIVEN_A_PIPELINE();
    APPLY("p", PAUSED);
    SETTLE();
    HAND_EDIT("p-0", RUNNING);
    EXPECT("... p-0 is Running",
           "patch p-0 desiredPhase=Paused [DriftHealed]",
           "... p-0 is Paused, drained");
    CHECK_EVENT("DriftHealed", "lifecycle.desiredPhase");
}

/* numaflow#1991 */
STORY("a rollout that is born paused takes changes, though Numaflow never says Paused")
{
    NUMAFLOW_NOW(BUILDS_NOTHING_PAUSED);
    GIVEN_A_PIPELINE(PAUSED);
    APPLY("p", "in > dog > out");
    EXPECT("update p-0 spec=in>dog:v1>out [Updated]");
    APPLY("p", RUNNING);
    EXPECT_FLOW("p-0");
}

/* numaflow#2057 */
STORY("the user's pause is nudged if it never ends, and takes changes once it has stalled")
{
    GIVEN_A_STALLED_PIPELINE();
    NUMAFLOW_NOW(NEVER_ENDS_A_PAUSE);
    APPLY("p", PAUSED, DIRECT);
    EXPECT("status p waiting=Draining",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "update p-0 batch=7 [Updated]",
           "... 1m later",
           "event p [PauseNudged!]");
    CHECK_EVENT("PauseNudged", "p-0");
    CHECK("p", MESSAGE_HAS("p-0"));
    CHECK("p-0", ".metadata.labels~numaplane.numaproj.io/nudge");
    APPLY("p", RISKY);
    SKIP_TO("update p-0 spec=in>cat:v2>out [Updated]");
    CHECK_EVENT("Undrained", "before vertex cat");
    UNSTALL("p-0");
    APPLY("p", RUNNING);
    EXPECT_FLOW("p-0");
}

STORY("a pause that leaves messages says when they expire")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    EXPECT("patch p-0 desiredPhase=Paused",
           "... 30s later",
           "... p-0 is Paused, not drained");
    CHECK("p", ".status.backlog.pipelines~p-0", ".status.backlog.expiresAt~2030-01-04T00:00");
    UNSTALL("p-0");
    APPLY("p", RUNNING);
    SETTLE();
    CHECK("p", ".status.backlog=null");
}

STORY("a rollout that is born paused takes changes, and runs once it is resumed")
{
    GIVEN_A_PIPELINE(PAUSED);
    APPLY("p", "in > dog > out");
    EXPECT("update p-0 spec=in>dog:v1>out [Updated]");
    APPLY("p", RUNNING);
    EXPECT_FLOW("p-0");
}

STORY("a commit that pauses a pipeline does not start its sources first")
{
    GIVEN_A_PIPELINE(SCALE(in, 0, 0), REDUCE(emptyDir));
    APPLY("p", SCALE(in, 1, 2), PAUSED);
    SETTLE();
    CHECK("p-0", PAUSED, "vertices[in].scale.max=2", ANNOTATED("requires-drain", "null"));
}
