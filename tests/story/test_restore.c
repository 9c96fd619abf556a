/* These stories restore rollouts from a backup, or lose their status. */
#include "tests/story/given.h"

#define QUICK SCHEDULE("'0,20,10,1'")

static void given_a_failed_trial(void)
{
    GIVEN_A_PIPELINE(PROGRESSIVE, QUICK);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("[ForceDrain]");
    SETTLE();
}

STORY("a new rollout gets its status before its finalizer, and waits for nothing")
{
    CREATE("ISBServiceRollout", "isb", ISB_VERSION("1.0"));
    EXPECT("create isb-0 version=1.0", "create PodDisruptionBudget/isb-0");
    CHECK("isb", ".status.recovery=null");
}

STORY("a restored ISB rollout waits for its ISB, and its pipeline for both")
{
    GIVEN_A_PIPELINE();
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("isb-0 is gone");
    SETTLE();
    BEGIN_RESTORE();
    RESTORE("isb");
    RESTORE("p");
    RESTORE("p-1");
    EXPECT("status isb waiting=Restoring", "status p waiting=Restoring");
    CHECK("isb", MESSAGE_HAS("Waiting for its promoted ISB to be restored"));
    CHECK("p", MESSAGE_HAS("Waiting for ISB isb-1 to be restored"));
    EXPECT_NOTHING_FOR("5m");
    RESTORE("PodDisruptionBudget/isb-1");
    RESTORE("isb-1");
    SETTLE();
    CHECK("isb", ".status.child.name=isb-1", ".status.phase=Deployed", ".status.nameCount=2");
    CHECK("p", ".status.child.name=p-1", ".status.phase=Deployed");
    CHECK("PodDisruptionBudget/isb-1", ".metadata.ownerReferences[0].name=isb-1");
    EXPECT_NOTHING_FOR("6m");
    EXPECT_REST_FOR("1h");
}

STORY("a trial that has been retired is waited for, so that no new child takes its name")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    STALL("p-1");
    SETTLE();
    APPLY("p", IMAGE("cat:v1"));
    SETTLE();
    BEGIN_RESTORE();
    RESTORE("isb-0");
    RESTORE("PodDisruptionBudget/isb-0");
    RESTORE("isb");
    RESTORE("p-0");
    RESTORE("p");
    APPLY("p", IMAGE("cat:v3"));
    SETTLE();
    CHECK("p", ".status.waiting.reason=Restoring");
    RESTORE_THE_REST();
    SKIP_TO("create p-2");
}

STORY("a failed trial comes back as one, whichever child is first")
{
    for (int first = 0; first < 2; first++) {
        CASE(first ? "the trial" : "the promoted one");
        given_a_failed_trial();
        BEGIN_RESTORE();
        RESTORE("isb-0");
        RESTORE("PodDisruptionBudget/isb-0");
        RESTORE("isb");
        RESTORE("p");
        RESTORE(first ? "p-1" : "p-0");
        SETTLE();
        CHECK("p", ".status.waiting.reason=Restoring");
        RESTORE_THE_REST();
        SETTLE();
        CHECK("p", ".status.child.name=p-0", ".status.trial.name=p-1",
              ".status.waiting.reason=TrialFailed", ".status.backlog=null");
        CHECK("p-1", "vertices[cat].scale.max=0");
        CHECK_GONE("p-2");
        EXPECT_FLOW("p-0");
    }
}

STORY("children whose owner references are stale are taken back")
{
    GIVEN_A_PIPELINE();
    BEGIN_RESTORE_WITH_OWNERS();
    RESTORE_THE_REST();
    SETTLE();
    CHECK("p", ".status.child.name=p-0", ".status.phase=Deployed");
    CHECK_GONE("p-1");
    CHECK_GONE("isb-1");
    DELETE("p");
    SKIP_TO("delete p-0");
}

STORY("a rollout whose children are not in the backup makes new ones in the end")
{
    CONFIGURE("deadlines: {restore: 2m}");
    CREATE("ISBServiceRollout", "isb", ISB_VERSION("1.0"),
           ".metadata.finalizers=[numaplane.numaproj.io/numaplane-controller]");
    EXPECT("status isb waiting=Restoring", "... 2m later", "event isb [RestoreIncomplete!]",
           "create isb-0 version=1.0", "create PodDisruptionBudget/isb-0");
}

STORY("or at once, when it is asked to retry")
{
    CREATE("ISBServiceRollout", "isb", ISB_VERSION("1.0"), ANNOTATED("retry", "old"),
           ".metadata.finalizers=[numaplane.numaproj.io/numaplane-controller]");
    EXPECT("status isb waiting=Restoring");
    EXPECT_NOTHING_FOR("1m");
    ANNOTATE("isb", "retry", "new");
    EXPECT("event isb [RestoreIncomplete!]", "create isb-0 version=1.0", "create PodDisruptionBudget/isb-0");
}

STORY("a Pipeline whose ISB never comes back is not taken for empty")
{
    CONFIGURE("deadlines: {restore: 1m}");
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    CREATE("InterStepBufferService", "other", ISB_VERSION("1.0"));
    SETTLE();
    BEGIN_RESTORE();
    APPLY("p", "interStepBufferServiceName=other");
    RESTORE("other");
    RESTORE("p");
    RESTORE("p-0");
    SKIP_TO("RestoreIncomplete");
    SKIP_TO("UpgradeBlocked");
    CHECK("p-0", ".metadata.deletionTimestamp=null");
}

STORY("a restored ISB keeps the one that it has replaced, for pipelines that are yet to come")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, QUICK);
    SUSPEND("p");
    APPLY("isb", PROGRESSIVE, ISB_VERSION("2.0"), ".spec.strategy.progressive.forcePromote=true");
    SKIP_TO("waiting=Moving");
    SETTLE();
    BEGIN_RESTORE();
    RESTORE("isb-0");
    RESTORE("isb-1");
    RESTORE("PodDisruptionBudget/isb-1");
    RESTORE("isb");
    SETTLE();
    CHECK("isb", ".status.child.name=isb-1", MESSAGE_HAS("before the old ISB isb-0 is deleted"));
    EXPECT_NOTHING_FOR("5m");
    RESTORE_THE_REST();
    SKIP_TO("waiting=Moving");
}

STORY("nor does it make a change, or end a trial, behind their backs")
{
    CASE("a change");
    GIVEN_A_STALLED_PIPELINE(GRACE(3600));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    BEGIN_RESTORE();
    RESTORE("isb-0");
    RESTORE("PodDisruptionBudget/isb-0");
    RESTORE("isb");
    SETTLE();
    EXPECT_NOTHING_FOR("5m");
    CHECK("isb", MESSAGE_HAS("before a change of class risky"));
    UNSTALL("p-0");
    RESTORE_THE_REST();
    SKIP_TO("update isb-0");
    CHECK_UPDATES_WERE_DRAINED();

    CASE("a trial");
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    APPLY("isb", PROGRESSIVE, ISB_VERSION("2.0"));
    SETTLE();
    BEGIN_RESTORE();
    RESTORE("isb-0");
    RESTORE("isb-1");
    RESTORE("PodDisruptionBudget/isb-0");
    RESTORE("PodDisruptionBudget/isb-1");
    RESTORE("isb");
    SETTLE();
    EXPECT_NOTHING_FOR("5m");
    CHECK("isb", ".status.child.name=isb-0", ".status.trial.name=isb-1");
}

STORY("pipelines stay paused for an ISB's roll, whoever loses its status")
{
    static const char *const losers[][2] = {{"isb", "isb"}, {"p", "p"}, {"isb", "p"}};
    for (size_t i = 0; i < COUNT(losers); i++) {
        CASE(i == 2 ? "both" : losers[i][0]);
        GIVEN_A_PIPELINE();
        APPLY("isb", ISB_VERSION("broken"));
        SKIP_TO("status isb upgrade=Deploying");
        LOSE_STATUS(losers[i][0]);
        LOSE_STATUS(losers[i][1]);
        SETTLE();
        EXPECT_NOTHING_FOR("3m");
        CHECK("p-0", PAUSED, ".metadata.generation=2");
        APPLY("isb", ISB_VERSION("2.0"));
        SKIP_TO("desiredPhase=Running");
    }
}

STORY("a Pipeline stays paused until its new spec is deployed")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("update p-0");
    NUMAFLOW_NOW(IS_DOWN);
    LOSE_STATUS("p");
    SETTLE();
    CHECK("p-0", PAUSED);
    CHECK("p", ".status.upgrade.step=Deploying");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("UpgradeFinished");
}

STORY("a trial keeps its share of the pods, and the promoted child is not halved again")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, KAFKA, SCALE(in, 1, 9));
    HAND_EDIT("Vertex/p-0-in", "replicas=7");
    SETTLE();
    APPLY("p", RISKY);
    SETTLE();
    LOSE_STATUS("p");
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=3");
    CHECK("p-1", "vertices[in].scale.max=4");
    SKIP_TO("TrialPromoted");
    SETTLE();
    CHECK("Vertex/p-1-in", ".status.replicas=7");
}

STORY("a failed trial that is being drained on the promoted spec is not tried again")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, QUICK);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("ForceDrainStarted");
    LOSE_STATUS("p");
    SKIP_TO("[ForceDrain]");
    SETTLE();
    CHECK("p", ".status.trial.name=p-1", ".status.waiting.reason=TrialFailed");
    CHECK("p-1", IMAGE("cat:crash"), "vertices[cat].scale.max=0");
}

STORY("consent that was used does not count again")
{
    GIVEN_A_PIPELINE();
    CONSENT("p");
    APPLY("p", RISKY);
    SETTLE();
    LOSE_STATUS("p");
    SETTLE();
    STALL("p-0");
    DELETE("p");
    SKIP_TO("UpgradeBlocked");
    CHECK("p", MESSAGE_HAS("its present value is for another change"));
}

STORY("a rebuilt status knows the spec of a child whose drift is left standing")
{
    GIVEN_A_PIPELINE(".spec.heal.mode=Warn");
    HAND_EDIT("p-0", RISKY);
    SETTLE();
    LOSE_STATUS("p");
    SKIP_TO("[Recovered]");
    SETTLE();
    CHECK("p", ".status.child.hash~v1-", CONDITION("Drifted", "reason=WarnMode"));
}

STORY("a spec that Numaflow has refused says nothing of the buffers, also to a rebuilt status")
{
    GIVEN_A_STALLED_PIPELINE();
    SUSPEND("p");
    HAND_EDIT("p-0", "in > out", "edges=[{from: in, to: nowhere}]");
    APPLY("p", "in > dog > out");
    SETTLE();
    LOSE_STATUS("p");
    UNSUSPEND("p");
    SKIP_TO("[UpgradeBlocked!]");
    CHECK_EVENT("UpgradeBlocked", "which buffers exist is not known");
}

STORY("nor does an edit that it has yet to refuse, while the rebuilt status has a change waiting")
{
    GIVEN_A_STALLED_PIPELINE("in > cat > dog > elk > out", REDUCE(emptyDir));
    APPLY("p", "in > cat > dog > out");
    SKIP_TO("[UpgradeBlocked!]");
    LOSE_STATUS("p");
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    HAND_EDIT("p-0", "in > cat > dog > out",
              "edges=[{from: in, to: cat}, {from: cat, to: dog}, {from: dog, to: nowhere}]");
    SETTLE();
    NUMAFLOW_NOW(IS_WELL);
    SETTLE();
    CHECK("p", ".status.upgrade.step=Blocked");
    CHECK("p-0", ".metadata.generation=2");
}

STORY("a rebuilt status does not vouch for the promoted Pipeline of a trial")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    HAND_EDIT("p-0", "in > cat > dog > out");
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    LOSE_STATUS("p");
    SETTLE();
    HAND_EDIT("p-0", "in > cat > out");
    SETTLE();
    CHECK("p", CONDITION("Drifted", "reason=Trial"));
    CHECK("p-0", "vertices[dog]=null");
}

STORY("a rebuilt status learns the consumer from a trial, if only that reads the stream")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, JETSTREAM);
    APPLY("p", "vertices[in].source={generator: {}}");
    SKIP_TO("p-0 is gone");
    APPLY("p", JETSTREAM, IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    LOSE_STATUS("p");
    SETTLE();
    APPLY("p", RISKY);
    SKIP_TO("create p-3");
    CHECK("p-3", "vertices[in].source.jetstream.consumer=numaflow-p-0-in-orders");
}

STORY("a rebuilt status learns the consumer from a trial, if the promoted child is gone")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("p-0 is gone");
    APPLY("p", JETSTREAM);
    SKIP_TO("create p-2");
    TRIMTAB_STOPS();
    DELETE("p-1");
    SKIP_TO("p-1 is gone");
    LOSE_STATUS("p");
    TRIMTAB_STARTS();
    SKIP_TO("create p-3");
    CHECK("p-3", "vertices[in].source.jetstream.consumer=numaflow-p-1-in-orders");
}

STORY("of several retired children, it learns the consumer from the newest")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, JETSTREAM);
    HAND_EDIT("p-0", ".metadata.finalizers=[example.com/hold]");
    APPLY("p", RISKY);
    SKIP_TO("delete p-0");
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", "vertices[in].source.jetstream.consumer=numaflow-p-7-in-orders");
    HAND_EDIT("p-1", LABELLED("upgrade-state", "recyclable"));
    LOSE_STATUS("p");
    TRIMTAB_STARTS();
    SETTLE();
    CHECK("p", ".status.child.origin=p-0");
}

STORY("a new scale that comes while the status of a trial is lost reaches the promoted child")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("[ForceDrain]");
    SETTLE();
    LOSE_STATUS("p");
    APPLY("p", SCALE(out, 2, 3));
    SKIP_TO("[Recovered]");
    SETTLE();
    CHECK("p-0", "vertices[out].scale.max=3");
}

STORY("an adopted child that has lost its labels is found again without status")
{
    CREATE("MonoVertex", "plain", "source={generator: {}}", SINK("sink:v1"));
    GIVEN_A_MONO_VERTEX(ANNOTATED("adopt", "plain"));
    CHECK("mv", ".status.child.name=plain");
    HAND_EDIT("plain", ".metadata.labels=null");
    LOSE_STATUS("mv");
    SKIP_TO("[Recovered]");
    SETTLE();
    CHECK("plain", LABELLED("parent-rollout-name", "mv"));
}

STORY("a retired child gets back the label by which a restored rollout knows it")
{
    GIVEN_A_PIPELINE(REDUCE(emptyDir));
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("UpgradeBlocked");
    HAND_EDIT("isb-0", ".metadata.labels=null");
    SETTLE();
    CHECK("isb-0", LABELLED("parent-rollout-name", "isb"));
}

STORY("a failed trial that is being drained stays failed, though its status is lost while invalid")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("[ForceDrainStarted]");
    APPLY("p", ".spec.heal.ignore=['vertices[']");
    LOSE_STATUS("p");
    SKIP_TO("[Recovered]");
    SETTLE();
    APPLY("p", ".spec.heal=null");
    EXPECT_FLOW("p-0");
    CHECK("p", ".status.trial.name=p-1");
}

STORY("a child gets back the labels that a restore goes by, though the spec is broken")
{
    GIVEN_A_PIPELINE();
    APPLY("p", "edges=[{from: in, to: nowhere}]");
    SKIP_TO("InvalidSpec");
    HAND_EDIT("p-0", ".metadata.labels=null");
    SETTLE();
    CHECK("p-0", LABELLED("parent-rollout-name", "p"), LABELLED("upgrade-state", "promoted"));
}

STORY("a failed trial that cannot be drained stays so, if only a retired child knows the consumer")
{
    GIVEN_A_STALLED_PIPELINE(PROGRESSIVE, JETSTREAM);
    APPLY("p", "vertices[in].source={generator: {}}");
    SKIP_TO("patch p-0 desiredPhase=Paused");
    APPLY("p", JETSTREAM, IMAGE("cat:crash"));
    SKIP_TO("create p-2");
    STALL("p-2");
    SKIP_TO("DrainIncomplete");
    SETTLE();
    LOSE_STATUS("p");
    SETTLE();
    CHECK("p", ".status.trial.name=p-2");
}

STORY("the declared scale reaches a pipeline whose held heal has become a held move")
{
    GIVEN_A_STALLED_PIPELINE(SCALE(in, 1, 2));
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", "interStepBuffer.compression.type=gzip", "vertices[in].scale=null");
    LOSE_STATUS("p");
    TRIMTAB_STARTS();
    SKIP_TO("UpgradeBlocked");
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("UpgradeBlocked");
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=2");
}

STORY("a failed trial that is being drained keeps the consumer that it was tried with")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", JETSTREAM, IMAGE("cat:crash"));
    SKIP_TO("[ForceDrainStarted]");
    LOSE_STATUS("p");
    SKIP_TO("[ForceDrain]");
    SETTLE();
    CHECK("p-1", "vertices[in].source.jetstream.consumer=numaflow-p-0-in-orders");
}
