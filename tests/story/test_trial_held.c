/* These stories show that a user's pause or stop holds a trial, and gets no bad spec promoted. */
#include "tests/story/given.h"

#define STOPPED SCALE(in, 0, 0)
#define STARTED "vertices[in].scale=null"

/* The assessment starts from its delay again. */
static void expect_promotion_after_a_whole_schedule(void)
{
    SETTLE();
    EXPECT_NOTHING_FOR("1m");
    SKIP_TO("verdict=Success");
}

STORY("a pause holds both children, and stops the trial's clock")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SETTLE();
    EXPECT_NOTHING_FOR("50s");
    APPLY("p", PAUSED);
    EXPECT("status p waiting=TrialHeld",
           "patch p-1 desiredPhase=Paused",
           "patch p-0 desiredPhase=Paused",
           "... p-1 is Paused, drained",
           "... p-0 is Paused, drained");
    EXPECT_REST_FOR("1h");
    APPLY("p", RUNNING);
    expect_promotion_after_a_whole_schedule();
    EXPECT_FLOW("p-1");
}

STORY("a stop holds both children, and stops the trial's clock")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SETTLE();
    EXPECT_NOTHING_FOR("50s");
    APPLY("p", STOPPED);
    EXPECT("status p waiting=TrialHeld",
           "patch p-1 pods=0,any,any",
           "patch p-0 pods=0,any,any");
    EXPECT_REST_FOR("1h");
    APPLY("p", STARTED);
    expect_promotion_after_a_whole_schedule();
    EXPECT_FLOW("p-1");
}

STORY("a pause or a stop holds both MonoVertices, and stops the trial's clock")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:v2"));
    SETTLE();
    APPLY("mv", PAUSED);
    EXPECT("status mv waiting=TrialHeld",
           "patch mv-1 desiredPhase=Paused",
           "patch mv-0 desiredPhase=Paused");
    EXPECT_REST_FOR("1h");
    APPLY("mv", RUNNING, "scale={min: 0, max: 0}");
    EXPECT("patch mv-1 pods=0",
           "patch mv-0 pods=0",
           "patch mv-1 desiredPhase=Running",
           "patch mv-0 desiredPhase=Running");
    EXPECT_REST_FOR("1h");
    APPLY("mv", "scale=null");
    expect_promotion_after_a_whole_schedule();
}

STORY("a change to a paused pipeline gets a trial that waits to be assessed")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("p", RISKY);
    PLAN("p", "Trial, Wait, Promote");
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 desiredPhase=Paused state=trial",
           "... p-1 is Paused, drained",
           "status p waiting=TrialHeld");
    EXPECT_REST_FOR("1h");
    APPLY("p", RUNNING);
    expect_promotion_after_a_whole_schedule();
}

STORY("a change to a stopped pipeline gets a trial that waits to be assessed")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", STOPPED);
    SETTLE();
    APPLY("p", RISKY);
    SKIP_TO("create p-1 spec=in>cat:v2>out isb=isb-0 pods=0,any,any");
    SETTLE();
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.waiting.reason=TrialHeld");
    CHECK("p-0", "vertices[in].scale.max=0");
    APPLY("p", STARTED);
    expect_promotion_after_a_whole_schedule();
}

static void change_an_idle_mono_vertex(const char *halt)
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", halt);
    SETTLE();
    APPLY("mv", SINK("sink:v2"));
}

STORY("a change to a paused MonoVertex gets a trial that waits to be assessed")
{
    change_an_idle_mono_vertex(PAUSED);
    EXPECT("status mv trial=mv-1 [TrialStarted]",
           "create mv-1 spec=sink:v2 pods=1 desiredPhase=Paused state=trial",
           "patch mv-0 pods=1",
           "status mv waiting=TrialHeld");
    EXPECT_REST_FOR("1h");
    APPLY("mv", RUNNING);
    expect_promotion_after_a_whole_schedule();
}

STORY("a change to a stopped MonoVertex gets a trial that waits to be assessed")
{
    change_an_idle_mono_vertex("scale={min: 0, max: 0}");
    SKIP_TO("create mv-1 spec=sink:v2 pods=0");
    SETTLE();
    EXPECT_REST_FOR("1h");
    CHECK("mv", ".status.waiting.reason=TrialHeld");
    CHECK("mv-0", "scale.max=0");
    APPLY("mv", "scale=null");
    expect_promotion_after_a_whole_schedule();
}

STORY("a change that comes with a resume leaves the old version a pod")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("p", RISKY, RUNNING);
    EXPECT("status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v2>out isb=isb-0 state=trial",
           "patch p-0 desiredPhase=Running",
           "status p waiting=Assessing",
           "... p-0 is Running");
}

/* After a revert no trial stands to remember that the code is bad. */
static void fail_and_halt(const char *name, const char *good, const char *bad, const char *halt,
                          const char *go_on)
{
    APPLY(name, bad);
    SKIP_TO("verdict=Failure");
    SETTLE();
    APPLY(name, halt);
    SETTLE();
    EXPECT_REST_FOR("1h");
    APPLY(name, go_on);
    SETTLE();
    CHECK(name, ".status.child.name~-0", CONDITION("ProgressiveUpgradeSucceeded", "status=False"));

    APPLY(name, good);
    SETTLE();
    APPLY(name, halt, bad);
    SETTLE();
    EXPECT_REST_FOR("1h");
    CHECK(name, ".status.child.name~-0", ".status.waiting.reason=TrialHeld");
}

STORY("a pause or a stop gets no spec promoted that has failed")
{
    CASE("a paused Pipeline");
    GIVEN_A_PIPELINE(PROGRESSIVE);
    fail_and_halt("p", IMAGE("cat:v1"), IMAGE("cat:crash"), PAUSED, RUNNING);

    CASE("a stopped Pipeline");
    GIVEN_A_PIPELINE(PROGRESSIVE);
    fail_and_halt("p", IMAGE("cat:v1"), IMAGE("cat:crash"), STOPPED, STARTED);

    CASE("a paused MonoVertex");
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    fail_and_halt("mv", SINK("sink:v1"), SINK("sink:crash"), PAUSED, RUNNING);

    CASE("a stopped MonoVertex");
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    fail_and_halt("mv", SINK("sink:v1"), SINK("sink:crash"), "scale={min: 0, max: 0}",
                  "scale=null");
}

STORY("a pause after a failure holds the promoted Pipeline, and leaves the failed one as it is")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    APPLY("p", PAUSED);
    EXPECT("patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained");
    APPLY("p", RUNNING);
    EXPECT("patch p-0 desiredPhase=Running",
           "... p-0 is Running");
}

STORY("a stop after a failure holds the promoted MonoVertex, and leaves the failed one as it is")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:crash"));
    SKIP_TO("verdict=Failure");
    APPLY("mv", "scale={min: 0, max: 0}");
    EXPECT("patch mv-0 pods=0");
    APPLY("mv", "scale=null");
    EXPECT("patch mv-0",
           "update mv-0 pods=any [Updated]");
}

STORY("no direct change makes a failed spec pass for one that runs already")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:crash"));
    SKIP_TO("verdict=Failure");
    APPLY("mv", PAUSED, DIRECT);
    SETTLE();
    DELETE("mv-1");
    EXPECT("status mv trial=mv-2 [TrialReplaced] [TrialStarted]",
           "create mv-2 spec=sink:crash batch=7 pods=1 desiredPhase=Paused state=trial",
           "patch mv-0 pods=1",
           "status mv waiting=TrialHeld");
    EXPECT_REST_FOR("1h");
}

STORY("a paused pipeline moves to another ISB with no assessment")
{
    GIVEN_AN_ISB(PROGRESSIVE);
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", PAUSED);
    SETTLE();
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("create isb-1");
    EXPECT("... StatefulSet/isbsvc-isb-1-js has rolled",
           "status p trial=p-1 [TrialStarted]",
           "create p-1 spec=in>cat:v1>out isb=isb-1 desiredPhase=Paused state=trial",
           "status p verdict=Success retired=p-0 [TrialForced!]",
           "patch p-1 state=promoted result=force-promoted",
           "delete p-0 [StandardDrain]",
           "status p retired=none",
           "status isb verdict=Success retired=isb-0 [TrialPromoted]",
           "patch isb-0 state=recyclable",
           "patch isb-1 state=promoted result=succeeded",
           "status isb waiting=Moving",
           "... p-0 is gone",
           "status isb waiting=Cleanup");
}

STORY("a stop does not wait with a change that cannot begin")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", "interStepBufferServiceName=missing");
    EXPECT("status p waiting=ISBNotReady");
    APPLY("p", STOPPED);
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=0", "interStepBufferServiceName=isb-0");
    APPLY("p", STARTED, "interStepBufferServiceName=isb");
    EXPECT_FLOW("p-0");
    CHECK("p-0", STARTED);
}

STORY("a source's new scale reaches an ordered pipeline, whose other vertices can take none")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, ORDERED);
    APPLY("p", IMAGE("crash:v1"), "ordered=null");
    SKIP_TO("verdict=Failure");
    SETTLE();
    APPLY("p", SCALE(in, 2, 4), SCALE(out, 2, 4));
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=4", "vertices[out].scale=null");
}

STORY("a new scale reaches a held pipeline while the heal of a hand edit is blocked")
{
    GIVEN_A_STALLED_PIPELINE(PROGRESSIVE, ON_UNDRAINED("Hold"));
    APPLY("p", IMAGE("crash:v1"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    HAND_EDIT("p-0", IMAGE("cat:v9"));
    SKIP_TO("upgrade=Blocked");
    APPLY("p", SCALE(out, 2, 4));
    SETTLE();
    CHECK("p-0", "vertices[out].scale.max=4", IMAGE("cat:v9"));
}

STORY("no heal brings back a hand edit that the promoted Pipeline had when its trial began")
{
    for (const char *const *edit = LIST("edges=[{from: in, to: nowhere}]", "in > cat > dog > out");
         *edit; edit++) {
        CASE(*edit);
        GIVEN_A_PIPELINE(PROGRESSIVE);
        HAND_EDIT("p-0", *edit);
        APPLY("p", RISKY);
        SKIP_TO("waiting=Assessing");
        HAND_EDIT("p-0", "in > cat > out");
        SETTLE();
        CHECK("p", CONDITION("Drifted", "message~could bring back an earlier hand edit"));
        CHECK("p-0", "vertices[dog]=null", ".status.phase=Running");
        SKIP_TO("[TrialPromoted]");
        EXPECT_FLOW("p-1");
    }
}

STORY("a trial that a hand edit has given a reduce is stopped, and not paused")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, ".spec.heal.mode=Warn");
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    HAND_EDIT("p-1", REDUCE(emptyDir));
    APPLY("p", PAUSED);
    SETTLE();
    CHECK("p-1", RUNNING, "vertices[in].scale.max=0");
}

STORY("a pause holds the trial, though a hand edit has given the promoted Pipeline a reduce")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    HAND_EDIT("p-0", REDUCE(emptyDir));
    APPLY("p", PAUSED);
    SETTLE();
    CHECK("p-0", RUNNING, "vertices[in].scale.max=0");
    CHECK("p-1", PAUSED);
}

STORY("the pins of a stop do not hide a change of scale that waits")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, REDUCE(emptyDir), SCALE(cat, 1, 2));
    APPLY("p", SCALE(in, 0, 0), SCALE(cat, 3, 6));
    SKIP_TO("UpgradeBlocked");
    SETTLE();
    EXPECT_REST_FOR("1m");
    CHECK("p", ".status.upgrade.step=Blocked");
    CHECK("p-0", "vertices[in].scale.max=0", "vertices[cat].scale.max=2");
}

STORY("a refused hand edit that a trial has held is not taken for what runs")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", "in > out", "edges=[{from: in, to: nowhere}]");
    APPLY("p", IMAGE("cat:crash"));
    SETTLE();
    TRIMTAB_STARTS();
    SKIP_TO("verdict=Failure");
    SETTLE();
    APPLY("p", IMAGE("cat:v1"), REDUCE(emptyDir));
    SKIP_TO("[UpgradeStarted]");
    CHECK_EVENT("UpgradeStarted", "which buffers exist is not known");
}

STORY("nor does a heal bring back a hand edit that the trial before this one has held")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    HAND_EDIT("p-0", "in > cat > dog > out");
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    APPLY("p", IMAGE("cat:v3"), "interStepBufferServiceName=other");
    SKIP_TO("[TrialReplaced]");
    CREATE("ISBServiceRollout", "other", ISB_VERSION("1.0"));
    SKIP_TO("create p-2");
    HAND_EDIT("p-0", "in > cat > out");
    SETTLE();
    CHECK("p", CONDITION("Drifted", "message~could bring back an earlier hand edit"));
}

STORY("nor one that may have been made while there was no record of the child")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    TRIMTAB_STOPS();
    LOSE_STATUS("p");
    HAND_EDIT("p-0", "in > cat > dog > out");
    APPLY("p", RISKY);
    TRIMTAB_STARTS();
    SKIP_TO("waiting=Assessing");
    HAND_EDIT("p-0", "in > cat > out");
    SETTLE();
    CHECK("p", CONDITION("Drifted", "message~could bring back an earlier hand edit"));
}

STORY("a scale reaches the promoted Pipeline once the invalid hand edit that it held is mended")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, SCALE(in, 1, 2));
    HAND_EDIT("p-0", "edges=[{from: in, to: nowhere}]");
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    HAND_EDIT("p-0", "in > cat > out", SCALE(in, 1, 2));
    SETTLE();
    APPLY("p", SCALE(in, 2, 4));
    SETTLE();
    CHECK("p-0", SCALE(in, 2, 4));
}

STORY("a stop that a commit has taken back does not reach the promoted Pipeline")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    SKIP_TO("waiting=Assessing");
    APPLY("p", SCALE(in, 0, 0));
    JUST_AFTER("patch p-1", freeze_trimtab);
    APPLY("p", SCALE(in, 1, 2), IMAGE("cat:v3"));
    TRIMTAB_RESTARTS();
    SKIP_TO("update p-0");
    CHECK("p-0", SCALE(in, 1, 2));
}
