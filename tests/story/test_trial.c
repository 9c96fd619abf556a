/* These stories follow a Pipeline's trial along each edge of the diagram in docs/progressive.md. */
#include "core/memo.h"
#include "core/text.h"
#include "tests/story/given.h"

static void given_a_trial_of(const char *change)
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", change);
    SETTLE();
}

STORY("a good change runs beside the old, is promoted, and the old is drained")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    PLAN("p", "Trial, Assess, Promote");
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 state=trial",
           "status p waiting=Assessing");
    CHECK("p", ".status.phase=Pending", ".status.upgradeInProgress=Progressive");
    PLAN("p", "Wait");
    EXPECT("... 1m10s later",
           "status p verdict=Success retired=p-0 [TrialPromoted]",
           "status p waiting=Recycling",
           "patch p-1 state=promoted result=succeeded",
           "patch p-0 desiredPhase=Paused state=recyclable",
           "... p-0 is Paused, drained",
           "delete p-0 [StandardDrain]",
           "status p retired=none",
           "... p-0 is gone");
    CHECK("p", ".status.phase=Deployed", CONDITION("ProgressiveUpgradeSucceeded", "status=True"));
    EXPECT_REST_FOR("1h");
    CHECK("p-1", LABELLED("upgrade-state-reason", "progressive-success"));
}

STORY("a destructive change loses nothing")
{
    given_a_trial_of("in > dog > out");
    SKIP_TO("p-0 is gone");
    EXPECT_FLOW("p-1");
}

STORY("a direct change gets no trial")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", DIRECT);
    PLAN("p", "Update");
    EXPECT("update p-0 batch=7 [Updated]");
}

STORY("a reduce is not run twice, and takes pause-and-drain")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, REDUCE(persistentVolumeClaim));
    APPLY("p", RISKY);
    PLAN("p", "NoTrial, Pausing, Update, Deploying, Resuming");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
    CHECK("p", MESSAGE_HAS("reduce vertex cat"));
}

STORY("the pods are shared out once, however many trials follow each other")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, SCALE(cat, 5, 9));
    APPLY("p", RISKY);
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 pods=any,3,any state=trial",
           "status p waiting=Assessing");
    APPLY("p", IMAGE("cat:v3"));
    EXPECT("status p trial=p-2 retired=p-1 [TrialReplaced] [TrialStarted]",
           "create p-2 spec=in>cat:v3>out isb=isb-0 pods=any,3,any state=trial",
           "patch p-1 desiredPhase=Paused state=recyclable",
           "... p-1 is Paused, drained",
           "delete p-1 [StandardDrain]",
           "status p retired=none",
           "... p-1 is gone");
    SKIP_TO("TrialPromoted");
    SETTLE();
    CHECK("p-2", SCALE(cat, 5, 9), "vertices[in].scale=null");
}

STORY("only a source that divides partitions makes room for the trial")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, KAFKA, SCALE(in, 4, 4), SCALE(cat, 4, 4));
    APPLY("p", RISKY);
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 pods=2,2,any state=trial",
           "patch p-0 pods=2,4,any",
           "status p waiting=Assessing");
}

STORY("the old Pipeline serves until the new one has restarted its pods, once")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, SCALE(in, 2, 9));
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    EXPECT("... 1m10s later",
           "status p verdict=Success retired=p-0 [TrialPromoted]",
           "patch p-1-in replicas=2",
           "patch p-1 state=promoted result=succeeded",
           "patch p-0 state=recyclable",
           "patch p-1 pods=2-9,any,any");
    CHECK("p-0", RUNNING);
    EXPECT("status p waiting=Recycling",
           "patch p-0 desiredPhase=Paused");
    CHECK("p", CONDITION("ChildResourcesHealthy", "status=True"));
}

STORY("a trial that has read no message, while the promoted child has, fails")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, HTTP);
    APPLY("p", IMAGE("cat:deaf"));
    SKIP_TO("waiting=Assessing");
    EXPECT_NOTHING_FOR("3m");
    CHECK("p", MESSAGE_HAS("it has read no message, while p-0 has"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    CHECK("p", MESSAGE_HAS("its clients have to use Service p-in"));
}

STORY("a trial passes where nobody reads a message")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, IMAGE("cat:deaf"));
    APPLY("p", IMAGE("cat:deafer"));
    SKIP_TO("[TrialPromoted]");
    CHECK("p", ".status.child.name=p-1");
}

STORY("a trial that crashes fails when its time is out, and then costs nothing")
{
    given_a_trial_of(IMAGE("cat:crash"));
    EXPECT("... 3m25s later",
           "status p verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch p-1 spec=in>cat:v1>out pods=0,1,1 [ForceDrainStarted]",
           "patch p-1 result=failed");
    EXPECT_FLOW("p-0");
    TRIMTAB_RESTARTS();
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.phase=Pending", MESSAGE_HAS("trimtab promote"),
          CONDITION("ProgressiveUpgradeSucceeded", "status=False"));
    CHECK("p-0", "vertices[cat].scale=null");
    CHECK("p", ".status.upgradeInProgress=Progressive",
          TRIAL_REPORT(Pipeline, "basicAssessmentResult=Failure"),
          TRIAL_REPORT(Pipeline, "failureReasons~cat"),
          ".status.progressiveStatus.promotedPipelineStatus.scaleValues=null");
    CHECK_EVENT("TrialFailed", "p-1");
    PLAN("p", "Wait");
}

STORY("a trial fails if only the count of its ready pods tells")
{
    given_a_trial_of(IMAGE("cat:pending"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    CHECK("p", MESSAGE_HAS("vertex cat has 0 of 1 pods ready"));
}

/* numaplane#570: one good sample is not enough. The Pipeline's own status never wavers. */
STORY("a break in its health starts a trial's period again")
{
    given_a_trial_of(RISKY);
    EXPECT_NOTHING_FOR("50s");
    REPORT("p-1-out", "readyReplicas=0");
    EXPECT_NOTHING_FOR("1m");
    CHECK("p", MESSAGE_HAS("vertex out has 0 of 1"));
    CHECK("p", TRIAL_REPORT(Pipeline, "failureReasons=[vertex out has 0 of 1 pods ready]"),
          TRIAL_REPORT(Pipeline, "trialWindowStartTime=null"),
          TRIAL_REPORT(Pipeline, "childStatus.phase=Running"));
    REPORT("p-1-out", "readyReplicas=1");
    EXPECT_NOTHING_FOR("55s");
    SKIP_TO("TrialPromoted");
}

STORY("a trial is forced by its label")
{
    given_a_trial_of(IMAGE("cat:pending"));
    LABEL("p-1", "force-promote", "true");
    EXPECT("status p verdict=Success retired=p-0 [TrialForced!]",
           "patch p-1 state=promoted result=force-promoted",
           "patch p-0 state=recyclable");
    CHECK_EVENT("TrialForced", "force_promote");
    CHECK("p", TRIAL_REPORT(Pipeline, "forcedSuccess=true"),
          TRIAL_REPORT(Pipeline, "forcedSuccessReason=force_promote"));
}

STORY("forcePromote skips the assessment")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, ".spec.strategy.progressive.forcePromote=true");
    APPLY("p", RISKY);
    PLAN("p", "Trial, Unassessed, Promote");
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 state=trial",
           "status p verdict=Success retired=p-0 [TrialForced!]",
           "patch p-1 state=promoted result=force-promoted",
           "patch p-0 state=recyclable",
           "status p waiting=Recycling",
           "patch p-0 desiredPhase=Paused");
    CHECK_EVENT("TrialForced", "rollout_configuration");
    CHECK("p", TRIAL_REPORT(Pipeline, "forcedSuccessReason=rollout_configuration"));
    SETTLE();
    CHECK("p-1", "vertices[cat].scale=null");
}

STORY("new code replaces the trial")
{
    given_a_trial_of(RISKY);
    APPLY("p", IMAGE("cat:v3"));
    PLAN("p", "Retire, Trial, Assess, Promote");
    EXPECT("status p trial=p-2 retired=p-1 [TrialReplaced] [TrialStarted]",
           "create p-2 spec=in>cat:v3>out isb=isb-0 state=trial",
           "patch p-1 desiredPhase=Paused state=recyclable");
    CHECK("p", ".status.retired.p-1.reason=progressive-replaced");
    CHECK("p-1", LABELLED("upgrade-state-reason", "progressive-replaced"));
}

STORY("a revert ends the trial, and pauses nothing that stays")
{
    given_a_trial_of(RISKY);
    APPLY("p", IMAGE("cat:v1"));
    PLAN("p", "Retire");
    EXPECT("status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]",
           "patch p-1 desiredPhase=Paused state=recyclable",
           "... p-1 is Paused, drained",
           "delete p-1 [StandardDrain]",
           "status p retired=none");
    CHECK("p-1", LABELLED("upgrade-state-reason", "discontinue-progressive"));
    EXPECT("... p-1 is gone");
    CHECK("p", CONDITION("ProgressiveUpgradeSucceeded", "status=True"),
          CONDITION("ProgressiveUpgradeSucceeded", "message=Discontinued"));
}

STORY("a trial that is deleted is begun again")
{
    given_a_trial_of(RISKY);
    DELETE("p-1");
    EXPECT("... p-1 is gone",
           "status p trial=p-2 [TrialReplaced] [TrialStarted]",
           "create p-2 spec=in>cat:v2>out isb=isb-0 state=trial");
}

STORY("the promoted child's deletion ends the trial, and the spec is applied as it is")
{
    given_a_trial_of(RISKY);
    DELETE("p-0");
    EXPECT("... p-0 is gone",
           "status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]",
           "create p-2 spec=in>cat:v2>out isb=isb-0 [Replaced]",
           "patch p-1 desiredPhase=Paused state=recyclable",
           "... p-1 is Paused, drained",
           "delete p-1 [StandardDrain]",
           "status p retired=none",
           "... p-1 is gone");
}

STORY("drift is healed on both children, the temporary scale included")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, KAFKA, SCALE(in, 2, 2));
    APPLY("p", RISKY);
    SETTLE();
    HAND_EDIT("p-0", DIRECT);
    EXPECT("update p-0 batch=default [DriftHealed]");
    HAND_EDIT("p-1", DIRECT);
    EXPECT("update p-1 batch=default [DriftHealed]");
    HAND_EDIT("p-0", SCALE(in, 1, 9));
    EXPECT("patch p-0 pods=1,any,any [DriftHealed]");
    HAND_EDIT("p-1", SCALE(in, 1, 9));
    EXPECT("patch p-1 pods=1,any,any [DriftHealed]");
}

STORY("a trial whose code is edited by hand starts over")
{
    given_a_trial_of(RISKY);
    HAND_EDIT("p-1", IMAGE("cat:hotfix"));
    EXPECT("status p trial=p-2 retired=p-1 [TrialReplaced] [TrialStarted]",
           "create p-2 spec=in>cat:v2>out isb=isb-0 state=trial",
           "patch p-1 desiredPhase=Paused state=recyclable",
           "... p-1 is Paused, drained",
           "delete p-1 [StandardDrain]",
           "status p retired=none");
}

STORY("a hand edit above direct is healed by a trial")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    HAND_EDIT("p-0", IMAGE("cat:hotfix"));
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v1>out isb=isb-0 state=trial",
           "status p drifted=Healing waiting=Assessing");
}

STORY("a later direct change reaches both children, and one that came with the code only the trial")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY, DIRECT);
    SETTLE();
    EXPECT_NOTHING_FOR("50s");
    APPLY("p", SCALE(cat, 8, 9), "limits.readTimeout=2s");
    PLAN("p", "Update, Wait");
    EXPECT("update p-1 [Updated]",
           "update p-0 pods=any,8-9,any [Updated]",
           "patch p-1 pods=any,4,any");
    CHECK("p-0", "limits={readTimeout: 2s}");
    CHECK("p-1", "limits={readTimeout: 2s, readBatchSize: 7}");
    EXPECT_NOTHING_FOR("1m");
    SKIP_TO("TrialPromoted");
    CHECK("p-1", DIRECT);
}

STORY("an ISB that pauses for its change drains both children of a trial")
{
    given_a_trial_of(RISKY);
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-1 desiredPhase=Paused",
           "patch p-0 desiredPhase=Paused",
           "... p-1 is Paused, drained",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying");
    SKIP_TO("TrialPromoted");
    EXPECT_FLOW("p-1");
}

STORY("pods are counted from a list of Vertices that has more values than one object may")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, SCALE(cat, 1, 9));
    HAND_EDIT("Vertex/p-0-cat", "replicas=6");
    SETTLE();
    AUTO_BUF struct buf padding = {0};
    buf_puts(&padding, ".padding=[1");
    for (int i = 0; i < MEMO_VALUE_LIMIT / 2; i++)
        buf_puts(&padding, ",1");
    buf_puts(&padding, "]");
    HAND_EDIT("Vertex/p-0-in", padding.data);
    HAND_EDIT("Vertex/p-0-out", padding.data);
    APPLY("p", RISKY);
    SKIP_TO("create p-1");
    CHECK("p-1", "vertices[cat].scale.max=3");
}

STORY("a trial goes on with the stream's consumer, though a hand edit meets it before its record")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, JETSTREAM);
    APPLY("p", RISKY);
    JUST_AFTER("create p-1", freeze_trimtab);
    HAND_EDIT("p-1", "vertices[in].source.jetstream.consumer=null");
    TRIMTAB_RESTARTS();
    SKIP_TO("[TrialPromoted]");
    CHECK("p", ".status.child.origin=p-0");
}
