/* These stories drain by the daemon's counts: for how long, of which buffers, and with how many
 * pods. */
#include "tests/story/given.h"

#define OUT_IS_STUCK "vertices[out].sink={udsink: {container: {image: pending}}}"

/* Some 300 messages stand before `cat`, and go at two a second. */
static void given_a_slow_backlog(const char *field)
{
    GIVEN_A_STALLED_PIPELINE(field);
    EXPECT_NOTHING_FOR("1m");
    PACE("p-0", 2);
}

STORY("a drain goes on past its grace period for as long as the backlog falls")
{
    given_a_slow_backlog(NULL);
    APPLY("p", DESTRUCTIVE);
    PLAN_COUNTS("p",
                "{\"atStake\":310,\"byVertex\":{\"cat\":310},\"messages\":310,\"seconds\":156}");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused");
    EXPECT_NOTHING_FOR("1m");
    CHECK("p", ".status.backlog.messages=192", ".status.backlog.byVertex={cat: 192}",
          ".status.backlog.fallsPerMinute=119", ".status.backlog.emptyAt~T00:03:49Z");
    CHECK("p", MESSAGE_HAS("192 messages are left, before vertex cat, for about 1m37s more"));
    EXPECT("... 1m35s later",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    SETTLE();
    CHECK("p", ".status.backlog=null", ".status.undrained=null");
    EXPECT_REST_FOR("1h");
}

STORY("a longer limit has a blocked change tried afresh")
{
    given_a_slow_backlog(DRAIN_LIMIT(60));
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("[UpgradeBlocked!]");
    SETTLE();
    APPLY("p", DRAIN_LIMIT(3600));
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]", "patch p-0 desiredPhase=Paused grace=3600");
}

STORY("a drain ends at its limit")
{
    CASE("the rollout's");
    given_a_slow_backlog(DRAIN_LIMIT(60));
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("desiredPhase=Paused grace=60");
    EXPECT("... 1m later",
           "... p-0 is Paused, not drained",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running grace=usual");
    CHECK("p", MESSAGE_HAS("did not drain within its limit of 1m"));

    CASE("the cluster's");
    CONFIGURE("deadlines: {drain: 45s}");
    given_a_slow_backlog(NULL);
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused grace=45");
    SKIP_TO("[Undrained!]");
    CHECK_EVENT("Undrained", "limit of 45s");
}

STORY("a drain that stops falling is given up one grace period later")
{
    given_a_slow_backlog(NULL);
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("desiredPhase=Paused");
    EXPECT_NOTHING_FOR("40s");
    STALL("p-0");
    EXPECT("... 30s later",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running");
}

STORY("an ISB waits for as long as a backlog falls, and shows it")
{
    given_a_slow_backlog(NULL);
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    EXPECT_NOTHING_FOR("1m");
    CHECK("isb", ".status.backlog.messages=192", ".status.backlog.emptyAt~T00:03:49Z");
    EXPECT("... 1m35s later",
           "... p-0 is Paused, drained",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    CHECK("isb", ".status.backlog=null");
}

STORY("with no count, status says so and Numaflow's word stands")
{
    CASE("it drains, slowly");
    given_a_slow_backlog(NULL);
    PACE("p-0", 8);
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("desiredPhase=Paused");
    EXPECT_NOTHING_FOR("10s");
    CHECK("p", ".status.backlog={noCount: true}", MESSAGE_HAS("its daemon gives no count"));
    SKIP_TO("update p-0 spec=in>out");

    CASE("it does not, and the change would lose messages");
    GIVEN_A_STALLED_PIPELINE();
    NUMAFLOW_NOW(HIDES_ITS_DAEMONS);
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 2m15s later",
           "status p upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "patch p-0 desiredPhase=Running");
    CHECK("p", MESSAGE_HAS("accept losing messages that could not be counted"));
}

STORY("empty buffers prove nothing while a source has a pod")
{
    GIVEN_A_PIPELINE(JETSTREAM);
    NUMAFLOW_NOW(NEVER_ENDS_A_PAUSE);
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 30s later",
           "update p-0 spec=in>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("the user's pause does not wait for Numaflow's next look")
{
    given_a_slow_backlog(GRACE(600));
    APPLY("p", PAUSED);
    EXPECT("patch p-0 desiredPhase=Paused",
           "... 2m35s later",
           "... p-0 is Paused, drained");
    CHECK("p-0", ".metadata.labels~numaplane.numaproj.io/nudge");
}

STORY("a pause that ends undrained is counted once")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    SKIP_TO("not drained");
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.backlog.messages=12", MESSAGE_HAS("12 messages are left"));
    APPLY("p", RUNNING);
    SETTLE();
    CHECK("p", ".status.backlog=null");
}

STORY("a vertex is removed without waiting for a stuck one after it")
{
    GIVEN_A_PIPELINE("in > cat > pending > out");
    APPLY("p", "in > pending > out");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "update p-0 spec=in>pending:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK("p", ".status.undrained=null");
}

STORY("with the user's pause, a vertex is removed only once the stuck one after it is given up")
{
    GIVEN_A_PIPELINE("in > cat > pending > out");
    APPLY("p", "in > pending > out", PAUSED);
    SKIP_TO("[Undrained!]");
    CHECK_EVENT("Undrained", "before vertex pending");
    CHECK("p", ".status.undrained.messages=0");
}

STORY("an edge starts to discard only once the buffer that it enters is empty")
{
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", "edges=[{from: in, to: cat, onFull: discardLatest}, {from: cat, to: out}]");
    SKIP_TO("[UpgradeBlocked!]");
    CHECK("p", MESSAGE_HAS("before vertex cat"));
}

STORY("a pause that Numaflow never ends is not counted for ever")
{
    GIVEN_A_STALLED_PIPELINE();
    NUMAFLOW_NOW(NEVER_ENDS_A_PAUSE);
    APPLY("p", PAUSED);
    SKIP_TO("PauseOverdue");
    SETTLE();
    EXPECT_REST_FOR("1h");
}

STORY("consent to an ISB's change records how many messages it has cost")
{
    GIVEN_A_STALLED_PIPELINE();
    CONSENT("isb");
    APPLY("isb", PERSISTENT);
    SKIP_TO("[Undrained!]");
    CHECK("p", ".status.undrained.messages=18");
    SKIP_TO("create p-1");
    EXPECT_LOSS();
}

STORY("a vertex is not removed while a stuck one feeds it")
{
    GIVEN_A_PIPELINE("in > pending > cat > out");
    APPLY("p", "in > pending > out");
    SKIP_TO("upgrade=Blocked");
    CHECK("p", MESSAGE_HAS("before vertex pending, which has no ready pod"),
          MESSAGE_HAS("accept losing 0 messages"));
}

STORY("a stuck vertex that only gets new code holds no removal back")
{
    GIVEN_A_PIPELINE("in > cat > crash > out");
    APPLY("p", "in > crash > out", "vertices[crash].udf.container.image=mended");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "event p [Undrained!]",
           "update p-0 spec=in>mended>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK("p", ".status.undrained.messages=0", ".status.undrained.message~before vertex crash");
    EXPECT_FLOW("p-0");
}

STORY("a change of the whole pipeline waits for every buffer")
{
    GIVEN_A_PIPELINE(OUT_IS_STUCK);
    APPLY("p", DESTRUCTIVE, OUT_IS_STUCK, "interStepBuffer.compression.type=gzip");
    SKIP_TO("upgrade=Blocked");
    CHECK("p", MESSAGE_HAS("before vertex out"));
}

STORY("consent records how many messages it has cost")
{
    GIVEN_A_STALLED_PIPELINE();
    CONSENT("p");
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("[Undrained!]");
    CHECK("p", ".status.undrained.messages=12");
    EXPECT_LOSS();
}

STORY("a slow vertex drains with the pods that its bounds allow, one for each batch at most")
{
    CASE("its maximum");
    given_a_slow_backlog(SCALE(cat, 1, 3));
    APPLY("p", BATCH(10));
    SETTLE();
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    EXPECT("patch p-0-cat replicas=3 [DrainHastened]");
    SKIP_TO("UpgradeFinished");
    CHECK("Vertex/p-0-cat", ".status.replicas=1");

    CASE("one batch");
    given_a_slow_backlog(SCALE(cat, 1, 3));
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    EXPECT_NOTHING_FOR("1m");

    CASE("a vertex that the autoscaler had put to sleep");
    given_a_slow_backlog(NULL);
    HAND_EDIT("Vertex/p-0-cat", "replicas=0");
    APPLY("p", RISKY);
    SKIP_TO("desiredPhase=Paused");
    EXPECT("patch p-0-cat replicas=1 [DrainHastened]");
}

STORY("an ordered pipeline has its sources stopped, drains, and only then pauses")
{
    given_a_slow_backlog(ORDERED);
    APPLY("p", DESTRUCTIVE);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 pods=0,any,any",
           "patch p-0",
           "... 2m35s later",
           "patch p-0 desiredPhase=Paused");
    SKIP_TO("[UpgradeFinished]");
    CHECK("p", ".status.undrained=null");
    CHECK("p-0", "vertices[in].scale=null");
    EXPECT_FLOW("p-0");
}

STORY("the drain of an ordered pipeline is timed from when its sources are stopped")
{
    given_a_slow_backlog(ORDERED);
    APPLY("p", DESTRUCTIVE);
    JUST_AFTER("status p upgrade=Pausing", freeze_trimtab);
    EXPECT_NOTHING_FOR("1m");
    TRIMTAB_STARTS();
    EXPECT("patch p-0 pods=0,any,any", "patch p-0");
    EXPECT_NOTHING_FOR("1m");
    CHECK("p", ".status.upgrade.step=Pausing", MESSAGE_HAS("messages are left"));
}

STORY("an ordered pipeline keeps its sources stopped while Numaflow is slow to see that")
{
    GIVEN_A_PIPELINE(ORDERED, SCALE(in, 1, 2));
    APPLY("p", DESTRUCTIVE, SCALE(in, 1, 2));
    NUMAFLOW_NOW(IS_DOWN);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]", "patch p-0 pods=0,any,any",
           "patch p-0");
    EXPECT_NOTHING_FOR("10s");
    CHECK("p", ".status.waiting.reason=NumaflowBehind");

    HAND_EDIT("p-0", DIRECT);
    EXPECT_NOTHING_FOR("10s");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("[UpgradeFinished]");
    EXPECT_FLOW("p-0");
}

STORY("an ordered pipeline drains for the user's pause and for its ISB")
{
    CASE("the user");
    given_a_slow_backlog(ORDERED);
    APPLY("p", PAUSED);
    SKIP_TO("p-0 is Paused, drained");
    APPLY("p", RUNNING);
    EXPECT_FLOW("p-0");

    CASE("the ISB");
    given_a_slow_backlog(ORDERED);
    APPLY("isb", PERSISTENT);
    SKIP_TO("isb-0 is gone");
    EXPECT_FLOW("p-1");
}

STORY("the sources of an ordered pipeline are not stopped once somebody else has paused it")
{
    GIVEN_A_STALLED_PIPELINE(ORDERED);
    APPLY("p", RISKY);
    JUST_AFTER("status p upgrade=Pausing", freeze_trimtab);
    HAND_EDIT("p-0", PAUSED);
    SKIP_TO("p-0 is Paused");
    TRIMTAB_RESTARTS();
    JUST_AFTER("status p upgrade=Deploying", freeze_trimtab);
    SETTLE();
    NUMAFLOW_NOW(IS_DOWN);
    REPORT("p-0-cat", ".status.observedGeneration=0");
    TRIMTAB_RESTARTS();
    EXPECT_NOTHING_FOR("10s");
    CHECK("p", ".status.upgrade.step=Deploying");
    CHECK("p-0", "vertices[in].scale=null");
}

STORY("an ordered pipeline that stalls gets its sources back, with no pause")
{
    GIVEN_A_STALLED_PIPELINE(ORDERED);
    APPLY("p", DESTRUCTIVE);
    SKIP_TO("pods=0,any,any");
    SKIP_TO("upgrade=Blocked");
    SETTLE();
    CHECK("p", ".status.pauseStatus=null");
    CHECK("p-0", "vertices[in].scale=null");
    EXPECT_REST_FOR("1h");
}

STORY("a Vertex that a resume has overlooked is started")
{
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY);
    SKIP_TO("patch p-0 desiredPhase=Running");
    TRIMTAB_STOPS();
    SETTLE();
    HAND_EDIT("Vertex/p-0-out", PAUSED);
    TRIMTAB_STARTS();
    EXPECT("patch p-0-out desiredPhase=Running");
    EXPECT_FLOW("p-0");
}

static void check_it_says_scaling(void)
{
    CHECK("p", ".status.waiting.reason=Scaling");
}

STORY("an ordered pipeline that gets its sources back says that it is scaling")
{
    given_a_slow_backlog(ORDERED);
    APPLY("isb", ISB_VERSION("1.1"));
    SKIP_TO("pods=0,any,any");
    SETTLE();
    SUSPEND("p");
    APPLY("isb", ISB_VERSION("1.0"));
    SETTLE();
    HAND_EDIT("p-0-in", "replicas=0");
    ANNOTATE("p", "retry", "1");
    UNSUSPEND("p");
    JUST_AFTER("patch p-0-in", check_it_says_scaling);
}

STORY("the sources of an ordered pipeline get their time from when Numaflow stops them")
{
    GIVEN_A_PIPELINE(ORDERED, JETSTREAM, GRACE(5));
    NUMAFLOW_NOW(IS_DOWN);
    APPLY("p", RISKY);
    SKIP_TO("pods=0");
    SETTLE();
    EXPECT_NOTHING_FOR("25s");
    NUMAFLOW_NOW(IS_WELL);
    SKIP_TO("spec=in>cat:v2>out");
    CHECK("p", ".status.undrained=null");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("so they do if Trimtab is away when that happens")
{
    GIVEN_A_PIPELINE(ORDERED, JETSTREAM, GRACE(5));
    NUMAFLOW_NOW(IS_DOWN);
    APPLY("p", RISKY);
    SKIP_TO("pods=0");
    SETTLE();
    TRIMTAB_STOPS();
    EXPECT_NOTHING_FOR("25s");
    NUMAFLOW_NOW(IS_WELL);
    SETTLE();
    TRIMTAB_STARTS();
    SKIP_TO("spec=in>cat:v2>out");
    CHECK("p", ".status.undrained=null");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("nor does that time run while an unhealthy ISB keeps Numaflow from stopping them")
{
    GIVEN_AN_ISB(".spec.heal.mode=Warn");
    GIVEN_A_PIPELINE(ORDERED, JETSTREAM, GRACE(5));
    HAND_EDIT("isb-0", ISB_VERSION("broken"));
    SETTLE();
    APPLY("p", RISKY);
    SKIP_TO("pods=0");
    SETTLE();
    EXPECT_NOTHING_FOR("20s");
    HAND_EDIT("isb-0", ISB_VERSION("1.0"));
    SKIP_TO("spec=in>cat:v2>out");
    CHECK("p", ".status.undrained=null");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("an ordered pipeline that its user has stopped stays so when its spec turns invalid")
{
    GIVEN_A_STALLED_PIPELINE(ORDERED);
    APPLY("p", RISKY);
    SKIP_TO("pods=0");
    APPLY("p", SCALE(in, 0, 0), "edges=[{from: in, to: nowhere}]");
    SKIP_TO("[InvalidSpec!]");
    SETTLE();
    CHECK("p-0", "vertices[in].scale.max=0");
}

STORY("sources are not stopped for a pause that has been called off")
{
    GIVEN_A_STALLED_PIPELINE(ORDERED);
    APPLY("p", PAUSED);
    SKIP_TO("waiting=Draining");
    SETTLE();
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", "vertices[in].scale=null");
    APPLY("p", RUNNING);
    TRIMTAB_STARTS();
    EXPECT_NOTHING_FOR("1m");
    CHECK("p-0", "vertices[in].scale=null", ANNOTATED("temporary-scale", "null"));
}

STORY("an ordered pipeline gets its pause, though a hand edit starts its source and Warn is set")
{
    GIVEN_A_STALLED_PIPELINE(ORDERED, ".spec.heal.mode=Warn");
    APPLY("p", PAUSED);
    SKIP_TO("waiting=Draining");
    SETTLE();
    HAND_EDIT("p-0", "vertices[in].scale=null");
    SKIP_TO("desiredPhase=Paused");
    CHECK("p-0", "vertices[in].scale.max=0");
}

STORY("an ISB does not doubt the end of a long drain before the pipeline's rollout has seen it")
{
    given_a_slow_backlog(NULL);
    PACE("p-0", 1);
    APPLY("isb", ISB_VERSION("2.0"));
    SKIP_TO("desiredPhase=Paused");
    EXPECT_NOTHING_FOR("3m");
    PACE("p-0", 100);
    EXPECT_NOTHING_FOR("3s");
    REPORT("p-0", "phase=Paused", "drainedOnPause=true"); /* between two counts */
    NEXT_WRITE_FAILS("p");
    SKIP_TO("update isb-0");
    CHECK("isb", ".status.undrained=null", ".status.upgrade.attempt=1");
}
