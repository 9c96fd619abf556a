/* These stories take a change back: by itself when it fails, or because the user aborts it. */
#include "tests/story/given.h"

static void given_a_rollback(void)
{
    GIVEN_A_PIPELINE(ROLLS_BACK);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("phase=Failed");
    SETTLE();
}

STORY("a crashing image is rolled back, and then the rollout rests")
{
    GIVEN_A_PIPELINE(ROLLS_BACK);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("p-0 is Running");
    EXPECT("... 30s later",
           "status p substitute=RolledBack [RolledBack!]",
           "event p [Undrained!]",
           "update p-0 spec=in>cat:v1>out [Updated]",
           "status p phase=Failed",
           "status p upgrade=none [UpgradeFinished]");
    EXPECT_FLOW("p-0");
    CHECK("p", ".status.phase=Failed", CONDITION("RolledBack", "reason=Failed"),
          MESSAGE_HAS("kept failing for 30s"), IMAGE("cat:crash"));
    CHECK("p-pipeline-2", ".metadata.annotations~RolledBack");
    EXPECT_REST_FOR("1h");
}

STORY("by default a crashing image stays")
{
    GIVEN_A_PIPELINE();
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("DeadlineExceeded");
    EXPECT_NOTHING_FOR("1h");
    CHECK("p", ".status.history.current.outcome=Unhealthy", ".status.substitute=null");
}

STORY("pods that never start are rolled back at the deadline")
{
    GIVEN_A_PIPELINE(ROLLS_BACK);
    APPLY("p", IMAGE("cat:pending"));
    SKIP_TO("substitute=RolledBack");
    CHECK("p", ".status.substitute.cause~was not healthy within 10m");
    SKIP_TO("phase=Failed");
    EXPECT_FLOW("p-0");
}

STORY("a rollout that is rolled back heals towards the good spec, and can be paused")
{
    given_a_rollback();
    HAND_EDIT("p-0", DIRECT);
    SKIP_TO("DriftHealed");
    DELETE("p-0");
    SKIP_TO("create p-1 spec=in>cat:v1>out");
    APPLY("p", PAUSED);
    SKIP_TO("p-1 is Paused");
    SETTLE();
    CHECK("p", ".status.phase=Failed");
}

STORY("a rollback ends with a new spec, a revert or a retry")
{
    CASE("a new spec");
    given_a_rollback();
    APPLY("p", RISKY);
    SKIP_TO("UpgradeFinished");
    CHECK("p", ".status.phase=Deployed", CONDITION("RolledBack", "status='False'"));

    CASE("a revert");
    given_a_rollback();
    APPLY("p", IMAGE("cat:v1"));
    EXPECT("status p substitute=none");
    CHECK("p", ".status.phase=Deployed");

    CASE("a retry, which fails again and is rolled back once more");
    given_a_rollback();
    ANNOTATE("p", "retry", "1");
    SKIP_TO("update p-0 spec=in>cat:crash>out");
    SKIP_TO("phase=Failed");
    EXPECT_FLOW("p-0");
    EXPECT_REST_FOR("1h");
}

STORY("a rollback outlasts the loss of status")
{
    given_a_rollback();
    LOSE_STATUS("p");
    SKIP_TO("substitute=RolledBack");
    SETTLE();
    CHECK("p", ".status.phase=Failed");
    CHECK("p-0", IMAGE("cat:v1"));
}

STORY("a rollback that would delete messages waits for consent")
{
    GIVEN_A_PIPELINE(ROLLS_BACK);
    APPLY("p", "in > cat > crash > out");
    SKIP_TO("UpgradeBlocked");
    CHECK("p", ".status.substitute.reason=RolledBack");
    ANNOTATE("p", "retry", "1");
    SKIP_TO("UpgradeBlocked");
    CHECK("p", ".status.substitute.reason=RolledBack");
    CONSENT("p");
    SKIP_TO("update p-0 spec=in>cat:v1>out");
    EXPECT_LOSS();
}

STORY("nothing is rolled back for a failure long after the change, or of the first spec")
{
    CASE("long after");
    GIVEN_A_PIPELINE(ROLLS_BACK);
    APPLY("p", RISKY);
    SKIP_TO("UpgradeFinished");
    EXPECT_REST_FOR("11m");
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", ".status.phase=Failed");
    SKIP_TO("ChildFailed");
    EXPECT_NOTHING_FOR("1h");

    CASE("the first");
    GIVEN_A_PIPELINE(ROLLS_BACK, IMAGE("cat:crash"));
    EXPECT_NOTHING_FOR("1h");
}

STORY("a MonoVertex and an ISB are rolled back too")
{
    CASE("a MonoVertex");
    GIVEN_A_MONO_VERTEX(ROLLS_BACK);
    APPLY("mv", SINK("sink:crash"));
    SKIP_TO("phase=Failed");
    CHECK("mv-0", SINK("sink:v1"));

    CASE("an ISB");
    GIVEN_AN_ISB(ROLLS_BACK);
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_VERSION("broken"));
    SKIP_TO("substitute=RolledBack");
    SKIP_TO("p-0 is Running");
    CHECK("isb", ".status.phase=Failed");
    CHECK("isb-0", ISB_VERSION("1.0"));
    EXPECT_FLOW("p-0");
}

STORY("an abort during the drain resumes the pipeline as it was, and acts once")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("desiredPhase=Paused");
    ABORT("p");
    EXPECT("status p substitute=Aborted [Aborted!]",
           "status p phase=Failed upgrade=Resuming [UpgradeCancelled]",
           "patch p-0 desiredPhase=Running");
    UNSTALL("p-0");
    SETTLE();
    CHECK("p", ".status.phase=Failed", CONDITION("RolledBack", "reason=Aborted"));
    ANNOTATE("p", "retry", "1");
    SKIP_TO("UpgradeFinished");
    CHECK("p-0", "vertices[cat]=null");
    EXPECT_REST_FOR("1h");
}

STORY("an abort ends a trial")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("create p-1");
    ABORT("p");
    SKIP_TO("p-1 is gone");
    EXPECT_FLOW("p-0");
    CHECK("p", ".status.phase=Failed");
}

STORY("an abort with nothing to go back to says so")
{
    GIVEN_A_PIPELINE();
    ABORT("p");
    EXPECT("event p [NoWayBack!]");
    EXPECT_REST_FOR("1h");
}

STORY("history keeps as many specs as it is told to, and the last good one")
{
    GIVEN_A_PIPELINE(".spec.revisionHistoryLimit=1");
    CHECK_GONE("ControllerRevision/p-pipeline-1");
    APPLY("p", RISKY);
    SKIP_TO("UpgradeFinished");
    CHECK("p-pipeline-1", ".data.spec.vertices[cat].udf.container.image=cat:v1",
          ".data.spec.interStepBufferServiceName=isb");
    CHECK("p", ".status.history.current.class=risky", ".status.history.current.outcome=Healthy");
    APPLY("p", IMAGE("cat:crash"));
    SETTLE();
    CHECK_GONE("ControllerRevision/p-pipeline-1");
    APPLY("p", BATCH(1));
    SETTLE();
    APPLY("p", BATCH(2));
    SETTLE();
    CHECK_GONE("ControllerRevision/p-pipeline-3");
    CHECK("p-pipeline-2", ".revision=2");
    CHECK("p", ".status.history.lastGood=2", ".status.history.current.revision=5");
}

STORY("a suspension does not count towards a rollback")
{
    GIVEN_A_PIPELINE(ROLLS_BACK);
    APPLY("p", IMAGE("cat:pending"));
    SKIP_TO("p-0 is Running");
    SUSPEND("p");
    SKIP_TO("DeadlineExceeded");
    SKIP_TO("ChildOverdue");
    UNSUSPEND("p");
    SETTLE();
    CHECK("p", ".status.substitute=null");
    SKIP_TO("substitute=RolledBack");
}

STORY("a spec that was aborted with no child to go back to can be tried again")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("[UpgradeBlocked!]");
    SUSPEND("p");
    APPLY("p", DIRECT);
    SETTLE();
    ABORT("p");
    DELETE("p-0");
    SKIP_TO("p-0 is gone");
    DELETE("ControllerRevision/p-pipeline-1");
    DELETE("ControllerRevision/p-pipeline-2");
    UNSUSPEND("p");
    SETTLE();
    CHECK("p", MESSAGE_HAS("nothing takes its place"), ".status.upgrade=null");
    ANNOTATE("p", "retry", "1");
    SKIP_TO("create p-1");
    EXPECT_LOSS();
}

STORY("a plan knows what an abort and a retry do")
{
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    APPLY("p", RISKY);
    SETTLE();
    ABORT("p");
    UNSUSPEND("p");
    PLAN("p", "");
    SETTLE();
    PLAN("p", "");
    ANNOTATE("p", "retry", "1");
    PLAN("p", "Pausing, Update, Deploying, Resuming");

    CASE("the spec runs already");
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("UpgradeFinished");
    SETTLE();
    ABORT("p");
    PLAN("p", "Pausing, Update, Deploying, Resuming");

    CASE("its trial has failed");
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    PLAN("p", "Wait");
    ANNOTATE("p", "retry", "1");
    PLAN("p", "Retire, Trial, Assess, Promote");
}

STORY("a hand edit that Numaflow refuses is not taken for the first spec")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir), ".spec.heal.mode=Warn");
    HAND_EDIT("p-0", "edges=[{from: in, to: nowhere}]");
    SETTLE();
    APPLY("p", RISKY);
    SKIP_TO("UpgradeBlocked");
    ABORT("p");
    SKIP_TO("[NoWayBack!]");
    CHECK("p", ".status.substitute=null");
}

/* Trimtab ends before the good spec has its revision. */
static void given_an_abort_half_done(void)
{
    GIVEN_A_PIPELINE(APPROVE_FROM("destructive"));
    APPLY("p", RISKY);
    SKIP_TO("UpgradeFinished");
    ABORT("p");
    JUST_AFTER("substitute=Aborted", freeze_trimtab);
    TRIMTAB_STOPS();
}

STORY("an aborted spec does not stand in for the next one, which awaits approval")
{
    given_an_abort_half_done();
    APPLY("p", DESTRUCTIVE);
    TRIMTAB_STARTS();
    SKIP_TO("update p-0 spec=in>cat:v1>out");
    SETTLE();
    CHECK("p", CONDITION("AwaitingApproval", "status='True'"));
}

STORY("a spec that is tried again gets a revision, however soon that is")
{
    given_an_abort_half_done();
    ANNOTATE("p", "retry", "1");
    TRIMTAB_STARTS();
    SETTLE();
    CHECK("p", ".status.history.current.revision=3", ".status.phase=Deployed");
}

STORY("an abort that acts again after a loss of status goes back no further than it did")
{
    GIVEN_A_PIPELINE(APPROVE_FROM("destructive"));
    APPLY("p", RISKY);
    SKIP_TO("UpgradeFinished");
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("AwaitingApproval");
    ABORT("p");
    SETTLE();
    LOSE_STATUS("p");
    SKIP_TO("substitute=Aborted");
    SETTLE();
    CHECK("p-0", RISKY);
}

STORY("an abort finds the last good spec, though status is lost while a revision is being added")
{
    GIVEN_A_PIPELINE();
    APPLY("p", BATCH(7));
    SETTLE();
    NEXT_WRITE_FAILS("p-pipeline-2");
    APPLY("p", BATCH(8));
    JUST_AFTER("waiting=APIServer", freeze_trimtab);
    ABORT("p");
    LOSE_STATUS("p");
    TRIMTAB_RESTARTS();
    SETTLE();
    CHECK("p-0", BATCH(7));
}
