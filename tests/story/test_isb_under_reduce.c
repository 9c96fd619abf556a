/* What the restart of an ISB's servers delays comes too late for a reduce that is running. */
#include "tests/story/given.h"

#define ISB_RESTART "jetstream.priority=7"

STORY("a new version of the ISB drains a reduce on a claim")
{
    GIVEN_A_PIPELINE(REDUCE(persistentVolumeClaim));
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying");
}

STORY("a new version of the ISB needs consent to roll under a reduce with an emptyDir")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_VERSION("2.0"));
    PLAN("isb", "Blocked, Pausing, Update, Deploying");
    EXPECT("status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
    EXPECT_REST_FOR("1h");
    CHECK("isb", MESSAGE_HAS("Pipeline p-0 may lose messages that the restart makes late"));
    CONSENT("isb");
    PLAN("isb", "Undrained, Pausing, Update, Deploying");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "event isb [Undrained!]",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]");
    CHECK_EVENT("Undrained", "may lose messages that the restart makes late");
}

STORY("any restart of an ISB is risky once a reduce runs on it")
{
    CASE("on a claim");
    GIVEN_A_PIPELINE(REDUCE(persistentVolumeClaim));
    APPLY("isb", ISB_RESTART);
    PLAN("isb", "Pausing, Update, Deploying");
    EXPECT("status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update isb-0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying");
    CHECK_EVENT("UpgradeStarted", "a reduce would drop what they then deliver late");

    CASE("with an emptyDir");
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_RESTART);
    EXPECT("status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");

    CASE("that came while the change was waiting");
    GIVEN_AN_ISB();
    SUSPEND("isb");
    APPLY("isb", ISB_RESTART);
    SETTLE();
    GIVEN_ANOTHER_PIPELINE(REDUCE(emptyDir));
    UNSUSPEND("isb");
    SKIP_TO("[UpgradeBlocked!]");
    CHECK("isb-0", ".metadata.generation=1");

    CASE("or may be yet to come from a backup");
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_RESTART);
    SKIP_TO("[UpgradeBlocked!]");
    BEGIN_RESTORE();
    RESTORE("isb-0");
    RESTORE("isb");
    SETTLE();
    CHECK("isb", ".status.waiting.reason=Restoring");
    CHECK("isb-0", ".metadata.generation=1");

    CASE("and does not go ahead of a change that is held");
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("[UpgradeBlocked!]");
    APPLY("isb", ISB_RESTART);
    SETTLE();
    CHECK("isb-0", ".metadata.generation=1");

    CASE("but not without one");
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_RESTART);
    EXPECT("update isb-0 [Updated]");
}

static void given_a_held_restart(const char *reduce)
{
    GIVEN_AN_ISB();
    CREATE("Pipeline", "plain", "in > cat > out", "interStepBufferServiceName=isb-0", reduce);
    SETTLE();
    APPLY("isb", ISB_RESTART);
    PLAN("isb", "Blocked, Pausing, Update, Deploying");
    EXPECT("status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UnmanagedPipelines!] [UpgradeBlocked!]");
    EXPECT_REST_FOR("1h");
}

STORY("a running reduce that has no rollout holds the restart of its ISB")
{
    CASE("until its user has paused it");
    given_a_held_restart(REDUCE(persistentVolumeClaim));
    CHECK("isb", MESSAGE_HAS("Pipeline plain has no rollout, and until you pause or adopt it"));
    HAND_EDIT("plain", PAUSED);
    SKIP_TO("update isb-0");
    CHECK("plain", ".status.phase=Paused");

    CASE("which takes more than to ask");
    given_a_held_restart(REDUCE(persistentVolumeClaim));
    NUMAFLOW_NOW(IS_DOWN);
    HAND_EDIT("plain", PAUSED);
    REPORT("plain", "phase=Failed");
    EXPECT("... plain is Failed");
    EXPECT_NOTHING_FOR("10m");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("update isb-0");

    CASE("or deleted it");
    given_a_held_restart(REDUCE(persistentVolumeClaim));
    DELETE("plain");
    SKIP_TO("update isb-0");
    CHECK_GONE("plain");

    CASE("or has had a rollout adopt it");
    given_a_held_restart(REDUCE(persistentVolumeClaim));
    CREATE("PipelineRollout", "p", "in > cat > out", "interStepBufferServiceName=isb",
           REDUCE(persistentVolumeClaim), ANNOTATED("adopt", "plain"));
    SKIP_TO("update isb-0");
    CHECK_UPDATES_WERE_DRAINED();

    CASE("or consents");
    given_a_held_restart(REDUCE(emptyDir));
    CHECK("isb", MESSAGE_HAS("a pause would drop the open windows"));
    CONSENT("isb");
    PLAN("isb", "Undrained, Pausing, Update, Deploying");
    SKIP_TO("update isb-0");
    CHECK_EVENT("Undrained", "Pipeline plain may lose messages");
    CHECK("plain", ".metadata.generation=1");
}

STORY("the restart of an ISB that is being adopted needs no consent for a reduce on a claim")
{
    CREATE("InterStepBufferService", "old", ISB_VERSION("1.0"), PERSISTENT);
    CREATE("Pipeline", "plain", "in > cat > out", "interStepBufferServiceName=old",
           REDUCE(persistentVolumeClaim));
    SETTLE();
    CREATE("ISBServiceRollout", "isb", ISB_VERSION("1.0"), PERSISTENT, ISB_RESTART,
           ANNOTATED("adopt", "old"));
    PLAN("isb", "Adopt, Wait, Pausing, Update, Deploying");
    SKIP_TO("waiting=PlainPipelines");
    CREATE("PipelineRollout", "p", "in > cat > out", "interStepBufferServiceName=isb",
           REDUCE(persistentVolumeClaim), ANNOTATED("adopt", "plain"));
    SKIP_TO("update old");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("a reduce that first gets messages as its ISB is about to restart holds that back")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir), SCALE(in, 0, 0));
    TRIMTAB_STOPS();
    APPLY("isb", ISB_RESTART);
    PLAN("isb", "Pausing, Update, Deploying");
    SUSPEND("isb");
    APPLY("p", SCALE(in, 1, 2));
    TRIMTAB_STARTS();
    SETTLE();
    UNSUSPEND("isb");
    SKIP_TO("[UpgradeBlocked!]");
    CHECK("isb-0", ".metadata.generation=1");
}

STORY("a new version of the ISB needs consent for a reduce that stores nothing")
{
    GIVEN_A_PIPELINE(REDUCE(no_store));
    APPLY("isb", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Blocked waiting=UpgradeBlocked [UpgradeStarted] [UpgradeBlocked!]");
}

STORY("a restart of an ISB does not go on when the drain of a reduce fails")
{
    GIVEN_A_STALLED_PIPELINE(REDUCE(persistentVolumeClaim));
    APPLY("isb", ISB_RESTART);
    SKIP_TO("[UpgradeBlocked!]");
    CHECK_EVENT("UpgradeBlocked", "accept losing what comes too late for a reduce");
    CHECK("isb-0", ".metadata.generation=1");
    CONSENT("isb");
    SKIP_TO("update isb-0");
    CHECK_EVENT("Undrained", "a reduce drops those that come late");
}

STORY("the drain of a reduce gets the benefit of the doubt, as its failure would hold the restart")
{
    GIVEN_A_STALLED_PIPELINE(REDUCE(persistentVolumeClaim));
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    APPLY("isb", ISB_RESTART);
    SKIP_TO("[UpgradeBlocked!]");
    CHECK_EVENT("UpgradeBlocked", "did not drain within 2m");
}

STORY("a restart that is risky only for a reduce gets no trial, which would drop its windows")
{
    GIVEN_A_PIPELINE(REDUCE(persistentVolumeClaim));
    APPLY("isb", ISB_RESTART, PROGRESSIVE);
    PLAN("isb", "Pausing, Update, Deploying");
    SKIP_TO("update isb-0");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("a restart that is held stays risky while the reduce is moved to a claim")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_RESTART);
    SKIP_TO("[UpgradeBlocked!]");
    SUSPEND("isb");
    APPLY("p", REDUCE(persistentVolumeClaim));
    SUSPEND("p");
    SETTLE();
    DELETE("p-0");
    SETTLE();
    CHECK("isb", ".status.pendingChange.class=risky");
}

STORY("the class of a suspended ISB's change follows its pipelines")
{
    GIVEN_AN_ISB();
    SUSPEND("isb");
    APPLY("isb", ISB_RESTART);
    SETTLE();
    CHECK("isb", ".status.pendingChange.class=direct");
    GIVEN_ANOTHER_PIPELINE(REDUCE(emptyDir));
    CHECK("isb", ".status.pendingChange.class=risky");
}

STORY("a return from an ISB that has failed needs no second consent")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_VERSION("broken"));
    SKIP_TO("[UpgradeBlocked!]");
    CONSENT("isb");
    SKIP_TO("[DeadlineExceeded!]");
    ANNOTATE("isb", "allow-data-loss", NULL);
    APPLY("isb", ISB_VERSION("1.0"));
    PLAN("isb", "Undrained, Update");
    SKIP_TO("has rolled");
    CHECK_EVENT("Undrained", "a return from a failed spec skips the drain of p-0");
}
