/* These stories follow an ISB's trial, which takes its pipelines along and is judged by them. */
#include "tests/story/given.h"

static void given_an_isb_on_trial(void)
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("isb", ISB_VERSION("2.0"));
    SETTLE();
}

/* As if it could not reach the new ISB. */
static void fail_the_trial_of_p(void)
{
    REPORT("p-1-cat", "readyReplicas=0");
    SKIP_TO("status isb verdict=Failure");
    SETTLE();
}

STORY("an ISB passes once its pipeline has, and the old one goes last")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("isb", ISB_VERSION("2.0"));
    PLAN("isb", "Trial, Assess, Promote");
    EXPECT("status isb trial=isb-1 [TrialStarted]",
           "create isb-1 version=2.0 state=trial",
           "status isb waiting=Assessing",
           "create PodDisruptionBudget/isb-1",
           "... StatefulSet/isbsvc-isb-1-js has rolled",
           "status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v1>out isb=isb-1 state=trial",
           "status p waiting=Assessing",
           "... 1m10s later",
           "status p verdict=Success retired=p-0 [TrialPromoted]",
           "status p waiting=Recycling",
           "patch p-1 state=promoted result=succeeded",
           "patch p-0 desiredPhase=Paused state=recyclable",
           "status isb verdict=Success retired=isb-0 [TrialPromoted]",
           "patch isb-0 state=recyclable",
           "patch isb-1 state=promoted result=succeeded",
           "status isb waiting=OldISBInUse",
           "... p-0 is Paused, drained",
           "delete p-0 [StandardDrain]",
           "status p retired=none",
           "status isb waiting=Moving",
           "... p-0 is gone",
           "status isb waiting=Cleanup",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting",
           "... isb-0 is gone");
    EXPECT_FLOW("p-1");
    CHECK_GONE("PodDisruptionBudget/isb-0");
}

STORY("an ISB with no pipeline passes by its health")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb trial=isb-1 [TrialStarted]",
           "create isb-1 version=2.0 state=trial",
           "status isb waiting=Assessing",
           "create PodDisruptionBudget/isb-1",
           "... StatefulSet/isbsvc-isb-1-js has rolled",
           "status isb verdict=Success retired=isb-0 [TrialPromoted]",
           "patch isb-0 state=recyclable",
           "patch isb-1 state=promoted result=succeeded",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting",
           "... isb-0 is gone");
}

STORY("a pipeline moves to a trial ISB by its own strategy")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("create isb-1");
    EXPECT("... StatefulSet/isbsvc-isb-1-js has rolled",
           "status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "delete p-0",
           "status p upgrade=Deploying waiting=ChildDeleting",
           "... p-0 is gone",
           "create p-1 spec=in>cat:v1>out isb=isb-1 [Replaced]",
           "status p waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "status p upgrade=none [UpgradeFinished]",
           "status isb verdict=Success retired=isb-0 [TrialPromoted]",
           "patch isb-0 state=recyclable",
           "patch isb-1 state=promoted result=succeeded",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting");
}

STORY("an ISB that never gets healthy fails, and disturbs no pipeline")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("isb", ISB_VERSION("broken"));
    EXPECT("status isb trial=isb-1 [TrialStarted]",
           "create isb-1 version=broken state=trial",
           "status isb waiting=Assessing",
           "create PodDisruptionBudget/isb-1",
           "... 5m later",
           "status isb verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch isb-1 result=failed");
    CHECK("isb", MESSAGE_HAS("not healthy within 5m"));
    EXPECT_REST_FOR("1h");
}

STORY("an ISB fails with one pipeline, those that have moved stay, and a revert brings all back")
{
    GIVEN_ANOTHER_PIPELINE(PROGRESSIVE);
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("isb", PROGRESSIVE, ISB_VERSION("2.0"));
    SETTLE();
    fail_the_trial_of_p();
    CHECK("isb", MESSAGE_HAS("PipelineRollout p"));
    CHECK("q", ".status.child.name=q-1");
    EXPECT_FLOW("p-0");
    EXPECT_REST_FOR("1h");
    APPLY("isb", ISB_VERSION("1.0"));
    SKIP_TO("isb-1 is gone");
    CHECK("isb", ".status.child.name=isb-0",
          CONDITION("ProgressiveUpgradeSucceeded", "message=Discontinued"));
    CHECK("p", ".status.child.name=p-0");
    CHECK("q-2", "interStepBufferServiceName=isb-0");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("a revert of an ISB ends the trials on it, and it goes after them")
{
    given_an_isb_on_trial();
    APPLY("isb", ISB_VERSION("1.0"));
    EXPECT("status isb verdict=Discontinued retired=isb-1 waiting=Recycling [TrialDiscontinued]",
           "patch isb-1 state=recyclable",
           "status isb waiting=OldISBInUse",
           "status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]",
           "patch p-1 desiredPhase=Paused state=recyclable",
           "... p-1 is Paused, drained",
           "delete p-1 [StandardDrain]",
           "status p retired=none",
           "status isb waiting=Moving",
           "... p-1 is gone",
           "status isb waiting=Cleanup",
           "delete isb-1",
           "status isb retired=none waiting=ChildDeleting",
           "... isb-1 is gone");
}

STORY("a new spec of an ISB takes the trials on to the next")
{
    given_an_isb_on_trial();
    APPLY("isb", ISB_VERSION("3.0"));
    SKIP_TO("isb-1 is gone");
    SETTLE();
    CHECK("p", ".status.child.name=p-0", ".status.trial.name=p-2");
    CHECK("p-2", "interStepBufferServiceName=isb-2");
}

STORY("forcing an ISB forces the trials on it")
{
    given_an_isb_on_trial();
    LABEL("isb-1", "force-promote", "true");
    EXPECT("status isb verdict=Success retired=isb-0 [TrialForced!]",
           "patch isb-0 state=recyclable",
           "patch isb-1 state=promoted result=force-promoted",
           "status isb waiting=Moving",
           "status p verdict=Success retired=p-0 [TrialForced!]",
           "status p waiting=Recycling",
           "patch p-1 state=promoted result=force-promoted",
           "patch p-0 desiredPhase=Paused state=recyclable",
           "status isb waiting=OldISBInUse",
           "... p-0 is Paused, drained",
           "delete p-0 [StandardDrain]",
           "status p retired=none",
           "status isb waiting=Moving");
    CHECK_EVENT("TrialForced", "force_promote");
    CHECK("isb", TRIAL_REPORT(ISBService, "forcedSuccessReason=force_promote"));
    SKIP_TO("isb-0 is gone");
}

STORY("forcing an ISB that has failed forces the trial that failed on it")
{
    given_an_isb_on_trial();
    fail_the_trial_of_p();
    LABEL("isb-1", "force-promote", "true");
    SKIP_TO("isb-0 is gone");
    CHECK("p", ".status.child.name=p-1");
    EXPECT_FLOW("p-1");
}

STORY("forcing an ISB forces no new spec of a pipeline")
{
    GIVEN_AN_ISB(PROGRESSIVE, ".spec.strategy.progressive.forcePromote=true");
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("trial=p-2");
    SKIP_TO("status p verdict=Failure");
    CHECK("p", ".status.child.name=p-0");
    CHECK("isb", ".status.child.name=isb-1");
}

STORY("a trial runs on the old ISB if its replacement is not ready in time")
{
    GIVEN_AN_ISB(STRATEGY("no-strategy"));
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("isb", ISB_VERSION("broken"), ISB_REPLICAS(5));
    SETTLE();
    APPLY("p", RISKY);
    EXPECT("status p waiting=ISBUpgrade",
           "... 4m55s later",
           "status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 state=trial",
           "status p waiting=Assessing");
    SKIP_TO("status p verdict=Success");
}

STORY("a pipeline's own change arrives with its move to the trial of its ISB")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("create isb-1");
    APPLY("p", RISKY);
    SKIP_TO("delete p-0");
    CHECK("p-0", IMAGE("cat:v1"));
    SKIP_TO("create p-1");
    CHECK("p-1", RISKY, "interStepBufferServiceName=isb-1");
}
