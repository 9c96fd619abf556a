/* These stories see a retired child out: it goes once it is empty, or once its user says so. */
#include "tests/story/given.h"

static void promote_a_successor(void)
{
    APPLY("p", PROGRESSIVE, RISKY);
    SKIP_TO("waiting=Assessing");
    SKIP_TO("TrialPromoted");
}

/* It has failed to drain on its own spec and on the promoted one. */
static void given_a_parked_pipeline(void)
{
    GIVEN_A_STALLED_PIPELINE(GRACE(1));
    promote_a_successor();
    SKIP_TO("pods=0,0,0");
    SETTLE();
}

STORY(
    "a retired Pipeline drains behind stopped sources, on the share of its pods that is asked for")
{
    GIVEN_A_STALLED_PIPELINE(".spec.strategy.recycleStrategy.scaleFactor=60", SCALE(cat, 5, 9),
                             GRACE(600));
    promote_a_successor();
    SETTLE();
    CHECK("p-0", PAUSED, "vertices[in].scale.max=0", "vertices[cat].scale.max=3",
          ".metadata.annotations~recyclable-start-time");
    CHECK("p-0", LABELLED("upgrade-state", "recyclable"));
    CHECK("p", ".status.phase=Deployed", MESSAGE_HAS("retired Pipeline p-0"));
    UNSTALL("p-0");
    SKIP_TO("delete p-0 [StandardDrain]");
}

STORY("a vertex that the user has stopped gets no pods for a drain")
{
    GIVEN_A_STALLED_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY, SCALE(out, 0, 0));
    SKIP_TO("TrialPromoted");
    SETTLE();
    CHECK("p-0", "vertices[cat].scale.max=1", "vertices[out].scale.max=0");
}

STORY("a retired Pipeline that has never ingested goes at once")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("p", RISKY);
    SETTLE();
    APPLY("p", IMAGE("cat:v1"));
    EXPECT("status p verdict=Discontinued retired=p-1 waiting=Recycling [TrialDiscontinued]",
           "delete p-1 [DrainNotRequired]",
           "status p retired=none",
           "... p-1 is gone");
}

STORY("a retired Pipeline that crashes is drained on the promoted spec")
{
    GIVEN_A_PIPELINE(IMAGE("cat:crash"));
    promote_a_successor();
    EXPECT("... 30s later",
           "patch p-0 spec=in>cat:v2>out pods=0,1,1 desiredPhase=Running [ForceDrainStarted]",
           "... p-0 is Running",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "delete p-0 [ForceDrain]",
           "status p retired=none",
           "... p-0 is gone");
}

STORY("a retired Pipeline is not given a spec that lacks one of its buffers")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, IMAGE("cat:crash"));
    APPLY("p", "in > dog > out");
    SKIP_TO("TrialPromoted");
    EXPECT("... 30s later",
           "patch p-0 pods=0,1,1 desiredPhase=Running [ForceDrainStarted]",
           "... p-0 is Running",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "patch p-0 pods=0,0,0",
           "patch p-0 grace=30");
}

STORY("a retired Pipeline that drains on no spec is parked")
{
    GIVEN_A_STALLED_PIPELINE();
    promote_a_successor();
    EXPECT("... 30s later",
           "patch p-0 spec=in>cat:v2>out pods=0,1,1 desiredPhase=Running [ForceDrainStarted]",
           "... p-0 is Running",
           "patch p-0 desiredPhase=Paused",
           "... 30s later",
           "patch p-0 pods=0,0,0",
           "patch p-0 grace=30");
}

STORY("a parked Pipeline gets another try on the next promoted spec")
{
    given_a_parked_pipeline();
    UNSTALL("p-0");
    APPLY("p", IMAGE("cat:v3"));
    SKIP_TO("delete p-0 [ForceDrain]");
    CHECK("p", ".status.child.name=p-2");
}

STORY("a parked Pipeline expires and is left to the user, until it is marked for deletion")
{
    given_a_parked_pipeline();
    EXPECT("... 59m50s later",
           "patch p-0 state=recyclable-expired [DrainIncomplete!]");
    CHECK_EVENT("DrainIncomplete", "p-0");
    CHECK("p", ".status.phase=Deployed", CONDITION("UndrainedPipelines", "message~p-0"),
          CONDITION("UndrainedPipelines", "message~marked-for-deletion"));
    CHECK("p-0", ANNOTATED("force-drain-specs-started", "p-1,"),
          ANNOTATED("force-drain-specs-completed", "p-1,"));
    HAND_EDIT("p-0", RUNNING);
    EXPECT("... p-0 is Running");
    EXPECT_REST_FOR("1h");
    ANNOTATE("p-0", "marked-for-deletion", "true");
    EXPECT("event p [Undrained!]",
           "delete p-0",
           "status p retired=none",
           "... p-0 is gone");
    CHECK_EVENT("Undrained", "marked for deletion");
    CHECK("p", CONDITION("UndrainedPipelines", "status=False"));
    EXPECT_LOSS();
}

STORY("an expired Pipeline is discarded if so configured, but not while its rollout is paused")
{
    CONFIGURE("pipeline: {keepUndrainedPipelines: false}");
    given_a_parked_pipeline();
    APPLY("p", PAUSED);
    SETTLE();
    EXPECT_NOTHING_FOR("90m");
    APPLY("p", RUNNING);
    EXPECT("patch p-1 desiredPhase=Running",
           "... p-1 is Running",
           "... 59m50s later",
           "event p [Undrained!]",
           "delete p-0",
           "status p retired=none");
    CHECK_EVENT("Undrained", "keepUndrainedPipelines is false");
    EXPECT_LOSS();
}

/* numaplane#879 */
STORY("only a lasting failure ends a retired Pipeline's drain")
{
    GIVEN_A_STALLED_PIPELINE(GRACE(600));
    promote_a_successor();
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", "phase=Failed");
    EXPECT("... p-0 is Failed");
    EXPECT_NOTHING_FOR("10s");
    REPORT("p-0", "phase=Pausing");
    EXPECT_NOTHING_FOR("1m");
    REPORT("p-0", "phase=Failed");
    EXPECT("... p-0 is Failed",
           "... 15s later",
           "patch p-0 spec=in>cat:v2>out pods=0,1,1 desiredPhase=Running [ForceDrainStarted]");

    /* The same goes for the drain on the promoted spec. */
    NUMAFLOW_NOW(IS_WELL);
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0", "phase=Failed");
    EXPECT("... p-0 is Failed");
    EXPECT_NOTHING_FOR("10s");
    CHECK("p-0", ".metadata.annotations~drain-failure-start-time");
    REPORT("p-0", "phase=Pausing");
    EXPECT_NOTHING_FOR("1m");
    CHECK("p-0", ANNOTATED("drain-failure-start-time", "null"));
    UNSTALL("p-0");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("delete p-0 [ForceDrain]");
}

STORY("an old ISB stays for as long as a retired Pipeline is on it")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_STALLED_PIPELINE(PROGRESSIVE, GRACE(1));
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("pods=0,0,0");
    SETTLE();
    CHECK("p-0", "interStepBufferServiceName=isb-0");
    CHECK("isb", ".status.child.name=isb-1", ".status.waiting.reason=OldISBInUse");
    ANNOTATE("p-0", "marked-for-deletion", "true");
    EXPECT("event p [Undrained!]",
           "delete p-0",
           "status p retired=none",
           "status isb waiting=Moving",
           "... p-0 is gone",
           "status isb waiting=Cleanup",
           "delete isb-0",
           "status isb retired=none waiting=ChildDeleting",
           "... isb-0 is gone");
    EXPECT_LOSS();
}

/* numaplane#749 and #892 */
STORY("a drain on the promoted spec keeps nothing of the old spec but its ISB")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE(PROGRESSIVE, "vertices[cat].udf.container={image: crash, args: [--old]}");
    APPLY("isb", ISB_VERSION("2.0"));
    SETTLE();
    APPLY("p", "vertices[cat].udf.container={image: good}");
    SKIP_TO("status p verdict=Success");
    SKIP_TO("patch p-0 spec=in>good>out");
    CHECK("p-0", "vertices[cat].udf.container={image: good}", "interStepBufferServiceName=isb-0",
          ANNOTATED("force-drain-specs-started", "p-2,"));
    CHECK_EVENT("ForceDrainStarted", "promoted spec");
    SKIP_TO("delete p-0 [ForceDrain]");
    SKIP_TO("delete isb-0");
}

STORY("a retired pipeline that a hand edit has given a reduce is stopped, and not paused")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    TRIMTAB_STOPS();
    HAND_EDIT("p-1", REDUCE(emptyDir));
    SETTLE();
    APPLY("p", IMAGE("cat:v1"));
    TRIMTAB_STARTS();
    SETTLE();
    CHECK("p-1", "lifecycle.desiredPhase=Running", "vertices[in].scale.max=0");
    CHECK("p", MESSAGE_HAS("It runs with its sources stopped"));
    ANNOTATE("p-1", "marked-for-deletion", "true");
    SKIP_TO("p-1 is gone");
}

STORY("a trial that is set to drain on the promoted spec is labelled as retired by then")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("waiting=Assessing");
    EXPECT_NOTHING_FOR("20s");
    APPLY("p", PAUSED);
    SKIP_TO("p-1 is Paused");
    SETTLE();
    APPLY("p", RUNNING, IMAGE("cat:v1"));
    SKIP_TO("pods=0,1,1 desiredPhase=Running state=recyclable [ForceDrainStarted]");
}
