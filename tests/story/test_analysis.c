/* These stories judge a trial by an AnalysisRun. The story plays Argo Rollouts. */
#include "tests/story/given.h"

#define ANALYSED ".spec.strategy.analysis.templates=[{templateName: check}]"
#define RUN "monovertex-mv-1"

static void given_a_template(void)
{
    CREATE("AnalysisTemplate", "check", "metrics=[{name: errors}]");
}

static void given_a_run(void)
{
    given_a_template();
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, ANALYSED);
    APPLY("mv", SINK("sink:v2"));
    SKIP_TO("create AnalysisRun");
}

static void expect_the_trial_to_fail(void)
{
    EXPECT("status mv verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch mv-1 pods=0",
           "patch mv-0 pods=any",
           "patch mv-1 result=failed");
}

STORY("a healthy trial gets a run, and passes with it")
{
    given_a_template();
    GIVEN_A_PIPELINE(PROGRESSIVE, ANALYSED);
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    EXPECT("... 1m10s later",
           "status p waiting=Analysing",
           "create AnalysisRun/pipeline-p-1 [AnalysisStarted]");
    REPORT("pipeline-p-1", "phase=Running");
    EXPECT_NOTHING_FOR("10m");
    REPORT("pipeline-p-1", "phase=Successful");
    EXPECT("status p verdict=Success retired=p-0 [TrialPromoted]",
           "status p waiting=Recycling",
           "patch p-1 state=promoted result=succeeded",
           "patch p-0 desiredPhase=Paused state=recyclable",
           "... p-0 is Paused, drained",
           "delete p-0 [StandardDrain]",
           "status p retired=none");
}

STORY("a run that fails fails the trial")
{
    given_a_run();
    REPORT(RUN, "phase=Failed");
    expect_the_trial_to_fail();
    CHECK("mv", MESSAGE_HAS(RUN " ended as Failed"));
}

STORY("a run that ends in an error fails the trial")
{
    given_a_run();
    REPORT(RUN, "phase=Error");
    expect_the_trial_to_fail();
    CHECK("mv", MESSAGE_HAS("ended as Error"));
}

STORY("a run that is inconclusive fails the trial")
{
    given_a_run();
    REPORT(RUN, "phase=Inconclusive");
    expect_the_trial_to_fail();
    CHECK("mv", MESSAGE_HAS("ended as Inconclusive"));
}

STORY("a run that does not end in time fails the trial")
{
    CONFIGURE("progressive: {analysisRunTimeout: 300}");
    given_a_run();
    EXPECT("... 5m later",
           "status mv verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch mv-1 pods=0",
           "patch mv-0 pods=any",
           "patch mv-1 result=failed");
    CHECK("mv", MESSAGE_HAS("did not end within 5m"));
}

STORY("a trial that is being analysed can be forced")
{
    given_a_run();
    LABEL("mv-1", "force-promote", "true");
    EXPECT("status mv verdict=Success retired=mv-0 [TrialForced!]",
           "patch mv-1 pods=any",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=force-promoted");
}

STORY("a revert ends a trial that is being analysed, and its run goes with it")
{
    given_a_run();
    APPLY("mv", SINK("sink:v1"));
    EXPECT("status mv verdict=Discontinued retired=mv-1 waiting=Recycling [TrialDiscontinued]",
           "patch mv-0 pods=any",
           "delete mv-1",
           "status mv retired=none");
    SETTLE();
    CHECK_GONE(RUN);
}

STORY("a run that has measured a pause does not count")
{
    given_a_run();
    APPLY("mv", PAUSED);
    SETTLE();
    REPORT(RUN, "phase=Failed");
    EXPECT_REST_FOR("1h");
    APPLY("mv", RUNNING);
    EXPECT("status mv waiting=Assessing",
           "patch mv-1 desiredPhase=Running",
           "patch mv-0 desiredPhase=Running",
           "... 1m10s later",
           "status mv waiting=Analysing",
           "delete AnalysisRun/monovertex-mv-1",
           "create AnalysisRun/monovertex-mv-1 [AnalysisStarted]");
    REPORT(RUN, "phase=Successful");
    SKIP_TO("verdict=Success");
}

STORY("a missing template fails the rollout before any pod is moved")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, ANALYSED);
    APPLY("mv", SINK("sink:v2"));
    EXPECT("status mv phase=Failed [InvalidAnalysis!]");
    CHECK("mv", MESSAGE_HAS("no AnalysisTemplate check"));
    given_a_template();
    SKIP_TO("TrialStarted");
}
