/* These stories begin where a Pipeline's trial has failed: its messages are drained or named, and
 * users still steer what runs. */
#include "tests/story/given.h"

static void given_a_trial_that_has_just_failed(void)
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
}

static void given_a_failed_trial(void)
{
    given_a_trial_that_has_just_failed();
    SETTLE();
}

STORY("a failed trial is drained on the promoted spec, and gets its own back with no pods")
{
    given_a_trial_that_has_just_failed();
    EXPECT("patch p-1 desiredPhase=Paused",
           "event p [ForceDrain]",
           "patch p-1 spec=in>cat:crash>out pods=0,0,0",
           "patch p-1");
    CHECK("p", ".status.backlog=null");
    DELETE("p");
    SKIP_TO("release p");
}

STORY("a failed trial that has been drained stays paused until it goes")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, ORDERED);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("[ForceDrain]");
    SETTLE();
    NEXT_WRITE_FAILS("p-pipeline-3");
    APPLY("p", IMAGE("cat:v1"));
    EXPECT("status p waiting=APIServer", "status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]", "delete p-1 [StandardDrain]", "status p retired=none");
}

STORY("a failed trial gets no pods to drain with before it has the promoted spec")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("waiting=Assessing");
    NEXT_WRITE_FAILS("p-1");
    EXPECT("... 3m30s later", "status p verdict=Failure waiting=TrialFailed [TrialFailed!]", "patch p-1 pods=0,0,0", "patch p-1 result=failed");
    SKIP_TO("[ForceDrain]");
}

STORY("a failed trial that cannot be drained is named, and holds the deletion")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", "in > cat > dog > out", IMAGE("cat:crash"));
    SKIP_TO("waiting=Assessing");
    EXPECT("... 3m30s later",
           "status p verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch p-1 pods=0,0,0,0",
           "patch p-1 result=failed");
    SETTLE();
    CHECK("p", ".status.backlog.pipelines~p-1",
          CONDITION("UndrainedPipelines", "message~p-1 holds 1052 messages"));
    DELETE("p");
    SKIP_TO("[UpgradeBlocked!]");
    CHECK("p", CONDITION("UpgradeBlocked", "message~p-1"));
}

STORY("the heal of a failed trial takes its pods away in the same write")
{
    given_a_failed_trial();
    HAND_EDIT("p-1", BATCH(7), SCALE(cat, 1, 2));
    EXPECT("update p-1 batch=default pods=0,0,0 [DriftHealed]");

    CASE("also those of a vertex that the edit has removed");
    given_a_failed_trial();
    HAND_EDIT("p-1", "in > out", "edges=[{from: in, to: nowhere}]");
    EXPECT("... p-1 is Failed", "update p-1 spec=in>cat:crash>out pods=0,0,0 [DriftHealed]");
}

/* numaplane#918: the label that ArgoCD reads must not go on saying that it failed. */
STORY("a failed trial is forced")
{
    given_a_failed_trial();
    LABEL("p-1", "force-promote", "true");
    EXPECT("patch p-1-in replicas=any",
           "patch p-1-cat replicas=any",
           "patch p-1-out replicas=any",
           "patch p-1 desiredPhase=Running",
           "status p verdict=Success retired=p-0 [TrialForced!]",
           "patch p-1 state=promoted result=force-promoted",
           "patch p-0 state=recyclable",
           "... p-1 is Running",
           "patch p-1 pods=any",
           "status p waiting=ChildFailed",
           "patch p-0 desiredPhase=Paused");
}

STORY("a failed trial that is forced in the midst of its drain runs the code that was tried")
{
    given_a_trial_that_has_just_failed();
    LABEL("p-1", "force-promote", "true");
    SKIP_TO("p-0 is gone");
    SETTLE();
    CHECK("p-1", IMAGE("cat:crash"), ".status.phase=Running");
    CHECK("p", ".status.child.name=p-1");
}

STORY("a failed trial that is forced, and then edited by hand, loses no buffer to its own spec")
{
    given_a_trial_that_has_just_failed();
    STALL("p-1");
    SKIP_TO("desiredPhase=Paused");
    SETTLE();
    LABEL("p-1", "force-promote", "true");
    TRIMTAB_STOPS();
    REPORT("p", "trial.salvage.step=Restoring");
    HAND_EDIT("p-1", "in > cat > dog > out");
    SETTLE();
    TRIMTAB_STARTS();
    SKIP_TO("TrialReplaced");
    CHECK("p-1", "vertices[dog].name=dog");
}

STORY("new code replaces a failed trial")
{
    given_a_failed_trial();
    APPLY("p", IMAGE("cat:v3"));
    EXPECT("status p trial=p-2 retired=p-1 [TrialReplaced] [TrialStarted]",
           "create p-2 spec=in>cat:v3>out isb=isb-0 state=trial",
           "delete p-1 [StandardDrain]",
           "status p retired=none waiting=Assessing",
           "... p-1 is gone");
    CHECK("p", CONDITION("ProgressiveUpgradeSucceeded", "status=Unknown"));
}

STORY("a retry gives the same code another trial")
{
    given_a_failed_trial();
    ANNOTATE("p", "retry", "1");
    EXPECT("status p trial=p-2 retired=p-1 [TrialReplaced] [TrialStarted]",
           "create p-2 spec=in>cat:crash>out isb=isb-0 state=trial",
           "delete p-1 [StandardDrain]",
           "status p retired=none waiting=Assessing",
           "... p-1 is gone");
}

/* numaplane#810 */
STORY("a revert ends a failed trial")
{
    given_a_failed_trial();
    APPLY("p", IMAGE("cat:v1"));
    EXPECT("status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]",
           "delete p-1 [StandardDrain]",
           "status p retired=none",
           "... p-1 is gone");
    CHECK("p", ".status.phase=Deployed", CONDITION("ProgressiveUpgradeSucceeded", "status=True"));
}

STORY("a direct change after a failure reaches both children, and retries nothing")
{
    given_a_failed_trial();
    APPLY("p", SCALE(cat, 4, 7), DIRECT);
    EXPECT("update p-1 batch=7 [Updated]",
           "update p-0 batch=7 pods=any,4-7,any [Updated]");
    EXPECT_REST_FOR("1h");
}

static void check_it_is_replaced(void)
{
    CHECK("p", ".status.retired.p-1.reason=progressive-replaced-failed");
}

static void check_it_is_discontinued(void)
{
    CHECK("p", ".status.retired.p-1.reason=discontinue-progressive");
}

STORY("a failed trial is retired with the reason for that")
{
    CASE("new code");
    given_a_failed_trial();
    APPLY("p", IMAGE("cat:v3"));
    JUST_AFTER("retired=p-1", check_it_is_replaced);

    CASE("a revert");
    given_a_failed_trial();
    APPLY("p", IMAGE("cat:v1"));
    JUST_AFTER("retired=p-1", check_it_is_discontinued);
}

STORY("a failed trial that Numaflow does not catch up with is said to hold messages")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("crash:v1"));
    SKIP_TO("status p waiting=Assessing");
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    APPLY("p", SCALE(out, 2, 4));
    SKIP_TO("verdict=Failure");
    SKIP_TO("DeadlineExceeded");
    CHECK("p", MESSAGE_HAS("Numaflow's controller has not caught up"));
}

STORY("a failed trial whose drain a suspension cuts short is said to hold messages")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    JUST_AFTER("spec=in>cat:v1>out", suspend_the_pipeline);
    SETTLE();
    CHECK("p-1", RUNNING);
    CHECK("p", CONDITION("UndrainedPipelines", "message~p-1"));
}

STORY("force that cannot be followed yet does not hide a failed trial's messages")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", "in > cat > dog > out", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    SUSPEND("p");
    LABEL("p-1", "force-promote", "true");
    SETTLE();
    CHECK("p", CONDITION("UndrainedPipelines", "message~p-1"));
}

STORY("a failed trial that is given a reduce by hand during its drain keeps its windows")
{
    given_a_trial_that_has_just_failed();
    STALL("p-1");
    SKIP_TO("desiredPhase=Paused");
    HAND_EDIT("p-1", REDUCE(emptyDir), RUNNING, "vertices[cat].scale=null");
    SKIP_TO("retired=p-1");
    SETTLE();
    CHECK("p-1", RUNNING, "vertices[cat].scale=null");
}

STORY("a failed trial that was paused by hand is resumed only once it has no pods")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, GRACE(300), SCHEDULE("0,30,10,5"));
    APPLY("p", "in > cat > dog > out", IMAGE("cat:crash"));
    SKIP_TO("waiting=Assessing");
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    HAND_EDIT("p-1", PAUSED);
    SKIP_TO("verdict=Failure");
    SKIP_TO("patch p-1 pods=0,0,0,0");
    CHECK("p-1", PAUSED);
}

STORY("a failed trial loses its pods if a hand edit gives it its own code back during the drain")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    JUST_AFTER("[ForceDrainStarted]", freeze_trimtab);
    HAND_EDIT("p-1", IMAGE("cat:crash"), SCALE(cat, 0, 0));
    TRIMTAB_RESTARTS();
    SETTLE();
    CHECK("p-1", "vertices[cat].scale.max=0");
    CHECK_EVENT("DrainIncomplete", "was given its own code again by hand");
}
