/* These stories follow a MonoVertex's trial along each edge of the diagram in docs/progressive.md.
 */
#include "tests/story/given.h"

static void given_a_trial_of(const char *change)
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, "scale={min: 3, max: 6}");
    APPLY("mv", change);
    SETTLE();
}

static void given_a_failed_trial(void)
{
    given_a_trial_of(SINK("sink:crash"));
    SKIP_TO("verdict=Failure");
}

STORY("a good MonoVertex is promoted, and the old one deleted at once")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, "scale={min: 3, max: 6}");
    APPLY("mv", SINK("sink:v2"));
    PLAN("mv", "Trial, Assess, Promote");
    EXPECT("status mv trial=mv-1 [TrialStarted]",
           "create mv-1 spec=sink:v2 pods=2 state=trial",
           "patch mv-0 pods=1",
           "status mv waiting=Assessing");
    EXPECT("... 1m10s later",
           "status mv verdict=Success retired=mv-0 [TrialPromoted]",
           "patch mv-1 pods=3-6",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=succeeded");
    EXPECT_REST_FOR("1h");
}

STORY("a bad MonoVertex fails, and stays with no pods")
{
    given_a_trial_of(SINK("sink:pending"));
    EXPECT("... 3m25s later",
           "status mv verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch mv-1 pods=0",
           "patch mv-0 pods=3-6",
           "patch mv-1 result=failed");
    TRIMTAB_RESTARTS();
    EXPECT_REST_FOR("1h");
    CHECK("mv", ".status.phase=Pending", MESSAGE_HAS("trimtab promote"),
          TRIAL_REPORT(MonoVertex, "failureReasons~0 of 2"));
}

STORY("a MonoVertex on trial is forced")
{
    given_a_trial_of(SINK("sink:pending"));
    LABEL("mv-1", "force-promote", "true");
    EXPECT("status mv verdict=Success retired=mv-0 [TrialForced!]",
           "patch mv-1 pods=3-6",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=force-promoted");
    CHECK_EVENT("TrialForced", "force_promote");
}

STORY("a MonoVertex that has failed is forced")
{
    given_a_failed_trial();
    LABEL("mv-1", "force-promote", "true");
    EXPECT("status mv verdict=Success retired=mv-0 [TrialForced!]",
           "patch mv-1 pods=3-6",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=force-promoted",
           "status mv waiting=ChildFailed");
}

STORY("new code replaces a MonoVertex on trial")
{
    given_a_trial_of(SINK("sink:v2"));
    APPLY("mv", SINK("sink:v3"));
    EXPECT("status mv trial=mv-2 retired=mv-1 [TrialReplaced] [TrialStarted]",
           "create mv-2 spec=sink:v3 pods=2 state=trial",
           "delete mv-1",
           "status mv retired=none");
}

STORY("new code replaces a MonoVertex that has failed")
{
    given_a_failed_trial();
    APPLY("mv", SINK("sink:v3"));
    EXPECT("status mv trial=mv-2 retired=mv-1 [TrialReplaced] [TrialStarted]",
           "create mv-2 spec=sink:v3 pods=2 state=trial",
           "delete mv-1",
           "status mv retired=none",
           "patch mv-0 pods=1",
           "status mv waiting=Assessing");
    SKIP_TO("TrialPromoted");
    CHECK("mv-2", "scale={min: 3, max: 6}");
}

STORY("a direct change retries no MonoVertex, and the annotation does")
{
    given_a_failed_trial();
    APPLY("mv", "scale={min: 4, max: 7}", DIRECT);
    EXPECT("update mv-1 batch=7 [Updated]",
           "update mv-0 batch=7 pods=4-7 [Updated]");
    EXPECT_REST_FOR("1h");
    ANNOTATE("mv", "retry", "1");
    EXPECT("status mv trial=mv-2 retired=mv-1 [TrialReplaced] [TrialStarted]",
           "create mv-2 spec=sink:crash batch=7 pods=2 state=trial",
           "delete mv-1",
           "status mv retired=none",
           "patch mv-0 pods=2",
           "status mv waiting=Assessing");
}

STORY("a direct change reaches both MonoVertices of a trial")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:v2"), DIRECT);
    SETTLE();
    APPLY("mv", "scale={min: 8, max: 9}", "limits.readTimeout=2s");
    EXPECT("update mv-1 [Updated]",
           "update mv-0 [Updated]",
           "patch mv-1 pods=4",
           "patch mv-0 pods=4");
    CHECK("mv-0", "limits={readTimeout: 2s}");
    CHECK("mv-1", "limits={readTimeout: 2s, readBatchSize: 7}");
}

STORY("a revert ends a MonoVertex's trial")
{
    given_a_trial_of(SINK("sink:v2"));
    APPLY("mv", SINK("sink:v1"));
    EXPECT("status mv verdict=Discontinued retired=mv-1 waiting=Recycling [TrialDiscontinued]",
           "patch mv-0 pods=3-6",
           "delete mv-1",
           "status mv retired=none");
    CHECK("mv", CONDITION("ProgressiveUpgradeSucceeded", "message=Discontinued"));
}

STORY("a revert ends a MonoVertex's failed trial")
{
    given_a_failed_trial();
    APPLY("mv", SINK("sink:v1"));
    EXPECT("status mv verdict=Discontinued retired=mv-1 waiting=Recycling [TrialDiscontinued]",
           "delete mv-1",
           "status mv retired=none");
    CHECK("mv", CONDITION("ProgressiveUpgradeSucceeded", "message=Discontinued"));
}

STORY("either MonoVertex of a trial may be deleted")
{
    given_a_trial_of(SINK("sink:v2"));
    DELETE("mv-1");
    EXPECT("status mv trial=mv-2 [TrialReplaced] [TrialStarted]",
           "create mv-2 spec=sink:v2 pods=2 state=trial");
    DELETE("mv-0");
    EXPECT("status mv verdict=Discontinued retired=mv-2 waiting=Recycling [TrialDiscontinued]",
           "create mv-3 spec=sink:v2 pods=3-6 [Replaced]",
           "delete mv-2",
           "status mv retired=none");
}

STORY("drift is healed on both MonoVertices, and a trial with other code starts over")
{
    given_a_trial_of(SINK("sink:v2"));
    HAND_EDIT("mv-0", DIRECT, "scale.max=9");
    EXPECT("update mv-0 batch=default [DriftHealed]",
           "patch mv-0 pods=1 [DriftHealed]");
    HAND_EDIT("mv-1", DIRECT, "scale.max=9");
    EXPECT("update mv-1 batch=default [DriftHealed]",
           "patch mv-1 pods=2 [DriftHealed]");
    HAND_EDIT("mv-1", SINK("sink:hotfix"));
    EXPECT("status mv trial=mv-2 retired=mv-1 [TrialReplaced] [TrialStarted]",
           "create mv-2 spec=sink:v2 pods=2 state=trial",
           "delete mv-1",
           "status mv retired=none");
}

STORY("a malformed schedule gives way to the configured one")
{
    CONFIGURE(
        "progressive: {defaultAssessmentSchedule: [{kind: MonoVertex, schedule: '5,60,15,5'}]}");
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, SCHEDULE("10,soon"));
    APPLY("mv", SINK("sink:v2"));
    EXPECT("status mv trial=mv-1 [TrialStarted] [InvalidSchedule!]",
           "create mv-1 spec=sink:v2 pods=1 state=trial",
           "patch mv-0 pods=1",
           "status mv waiting=Assessing",
           "... 20s later",
           "status mv verdict=Success retired=mv-0 [TrialPromoted]",
           "patch mv-1 pods=any",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=succeeded");
    CHECK_EVENT("InvalidSchedule", "assessmentSchedule");
}

STORY("forcePromote skips a MonoVertex's assessment")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, ".spec.strategy.progressive.forcePromote=true");
    APPLY("mv", SINK("sink:pending"));
    EXPECT("status mv trial=mv-1 [TrialStarted]",
           "create mv-1 spec=sink:pending pods=1 state=trial",
           "status mv verdict=Success retired=mv-0 [TrialForced!]",
           "patch mv-1 pods=any",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=force-promoted");
    CHECK("mv", TRIAL_REPORT(MonoVertex, "forcedSuccess=true"),
          TRIAL_REPORT(MonoVertex, "forcedSuccessReason=rollout_configuration"));
}

STORY("replicas that change after a failed trial outlast a pause and the next trial")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, "scale.disabled=true", "replicas=2");
    APPLY("mv", SINK("sink:crash"));
    SKIP_TO("TrialFailed");
    APPLY("mv", "replicas=6");
    SETTLE();
    APPLY("mv", PAUSED);
    SETTLE();
    APPLY("mv", RUNNING);
    SETTLE();
    CHECK("mv-0", "replicas=6");
    APPLY("mv", SINK("sink:crash2"));
    SKIP_TO("TrialFailed");
    SETTLE();
    CHECK("mv-0", "replicas=6");
}

STORY("no replicas stop both children of a trial")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, "scale.disabled=true", "replicas=4");
    APPLY("mv", SINK("sink:v2"));
    SETTLE();
    APPLY("mv", "replicas=0");
    SETTLE();
    CHECK("mv-0", "scale.max=0");
    CHECK("mv-1", "scale.max=0");
}

STORY("a trial that a hand edit leaves no pod does not pass")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, ".spec.heal.mode=Warn");
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    APPLY("mv", SINK("sink:crash"));
    SKIP_TO("waiting=Assessing");
    HAND_EDIT("mv-1", "scale.max=0");
    SKIP_TO("verdict=");
    CHECK("mv", ".status.child.name=mv-0", MESSAGE_HAS("it is scaled to zero"));
}

STORY("the end of a trial does not bring back a stop that has been lifted")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:v2"), "scale={max: 0}");
    SKIP_TO("waiting=TrialHeld");
    SETTLE();
    HAND_EDIT("mv-0", "scale={min: 1, max: 1}");
    APPLY("mv", SINK("sink:v1"), "scale={min: 1, max: 2}");
    SKIP_TO("patch mv-0");
    CHECK("mv-0", "scale={min: 1, max: 2}");
}
