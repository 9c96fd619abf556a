/* These stories put hand edits back, or only report them, as docs/healing.md says. */
#include "tests/story/given.h"

#define WARN ".spec.heal.mode=Warn"
#define BROKEN_EDGES "edges=[{from: in, to: nowhere}]"

STORY("harmless drift is healed in place")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("p-0", DIRECT);
    EXPECT("update p-0 batch=default [DriftHealed]");
    CHECK_EVENT("DriftHealed", "limits");
    CHECK("p", CONDITION("Drifted", "status=False"));
}

STORY("risky drift is healed through a drain")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("p-0", IMAGE("cat:hotfix"));
    EXPECT("status p upgrade=Pausing drifted=Healing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v1>out [DriftHealed]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
    CHECK_EVENT("DriftHealed", "vertices[cat].udf.container.image");
}

STORY("a hand edit that Numaflow refused is undone at once")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("p-0", BROKEN_EDGES);
    EXPECT("... p-0 is Failed",
           "update p-0 [DriftHealed]",
           "... p-0 is Running");
}

STORY("a refused hand edit does not hide one that runs")
{
    const char *const edits[] = {"in > cat > dog > out", RISKY,
                                 "interStepBuffer.compression.type=gzip",
                                 "vertices[cat].partitions=2"};
    for (size_t i = 0; i < COUNT(edits); i++) {
        CASE(edits[i]);
        GIVEN_A_PIPELINE();
        TRIMTAB_STOPS();
        HAND_EDIT("p-0", edits[i]);
        SETTLE();
        HAND_EDIT("p-0", BROKEN_EDGES);
        SKIP_TO("p-0 is Failed");
        TRIMTAB_STARTS();
        EXPECT("status p upgrade=Pausing drifted=Healing waiting=Draining [UpgradeStarted]",
               "patch p-0 desiredPhase=Paused");
        CHECK_EVENT("UpgradeStarted", "class destructive");
    }
}

/* argo-cd#28538 */
STORY("a pause by hand is undone, with advice")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("p-0", PAUSED);
    EXPECT("... p-0 is Paused, drained",
           "patch p-0 desiredPhase=Running [DriftHealed]",
           "... p-0 is Running");
    CHECK_EVENT("DriftHealed", "lifecycle.desiredPhase");
    CHECK_EVENT("DriftHealed", "rollout");
    EXPECT_FLOW("p-0");
}

STORY("a deleted Pipeline comes back under the next name, once it is gone")
{
    GIVEN_A_PIPELINE();
    DELETE("p-0");
    EXPECT("... p-0 is gone",
           "status p drifted=Healing",
           "create p-1 spec=in>cat:v1>out isb=isb-0 [DriftHealed]");
}

STORY("a deleted ISB comes back, and its pipeline follows")
{
    GIVEN_A_PIPELINE();
    DELETE("isb-0");
    SETTLE();
    CHECK_EVENT("DriftHealed", "isb-0");
    CHECK("p-1", "interStepBufferServiceName=isb-1");
    CHECK_GONE("isb-0");
    EXPECT_FLOW("p-1");
}

STORY("harmless drift of an ISB is healed in place")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("isb-0", "jetstream.priorityClassName=high");
    EXPECT("update isb-0 [DriftHealed]",
           "... StatefulSet/isbsvc-isb-0-js has rolled");
    CHECK_EVENT("DriftHealed", "jetstream.priorityClassName");
    CHECK("isb-0", "jetstream={version: '1.0'}");
}

STORY("risky drift of an ISB is healed while its pipeline is drained")
{
    GIVEN_A_PIPELINE();
    HAND_EDIT("isb-0", ISB_VERSION("2.0"));
    EXPECT("status isb upgrade=Pausing drifted=Healing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "... p-0 is Failed",
           "update isb-0 version=1.0 [DriftHealed]",
           "status isb upgrade=Deploying waiting=Deploying");
    CHECK_EVENT("DriftHealed", "jetstream.version");
    SKIP_TO("p-0 is Running");
    EXPECT_FLOW("p-0");
}

STORY("Warn reports drift and leaves it")
{
    GIVEN_A_PIPELINE(WARN);
    HAND_EDIT("p-0", DIRECT);
    EXPECT("status p drifted=WarnMode [DriftDetected!]");
    EXPECT_REST_FOR("1h");
    PLAN("p", "");
    APPLY("p", ".spec.heal.mode=Auto");
    EXPECT("update p-0 batch=default [DriftHealed]");
}

STORY("Warn still rolls a change out, over the drift")
{
    GIVEN_A_PIPELINE(WARN);
    HAND_EDIT("p-0", DIRECT);
    SETTLE();
    APPLY("p", RISKY);
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>out batch=default [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
}

STORY("Warn leaves a deleted child gone until the spec changes")
{
    GIVEN_A_PIPELINE(WARN);
    DELETE("p-0");
    EXPECT("... p-0 is gone",
           "status p drifted=WarnMode [DriftDetected!]");
    EXPECT_REST_FOR("1h");
    CHECK("p", CONDITION("Drifted", "message~p-0"));
    APPLY("p", DIRECT);
    EXPECT("create p-1 spec=in>cat:v1>out isb=isb-0 batch=7 [Replaced]");
}

static void scale_by_hand(const char *ignored)
{
    GIVEN_A_PIPELINE(SCALE(cat, 1, 2), ignored);
    HAND_EDIT("p-0", SCALE(cat, 1, 9));
    EXPECT_REST_FOR("1h");
    HAND_EDIT("p-0", DIRECT);
    EXPECT("update p-0 batch=default [DriftHealed]");
    APPLY("p", RISKY);
    SETTLE();
    CHECK("p-0", RISKY, SCALE(cat, 1, 9));
    APPLY("p", ".spec.heal=null");
    EXPECT("update p-0 pods=any,1-2,any [DriftHealed]");
}

/* numaplane#353 */
STORY("an ignored field keeps its live value through heals and changes")
{
    CASE("of one vertex");
    scale_by_hand(".spec.heal.ignore=['vertices[cat].scale']");

    CASE("of every vertex");
    scale_by_hand(".spec.heal.ignore=['vertices[*].scale.max']");
}

STORY("an ISB's rollout can warn, ignore and be suspended")
{
    GIVEN_AN_ISB(WARN, ".spec.heal.ignore=[jetstream.priority]");
    HAND_EDIT("isb-0", "jetstream.priority=7", "jetstream.priorityClassName=high");
    EXPECT("status isb drifted=WarnMode [DriftDetected!]",
           "... StatefulSet/isbsvc-isb-0-js has rolled");
    CHECK("isb", CONDITION("Drifted", "message~jetstream.priorityClassName"));
    SUSPEND("isb");
    APPLY("isb", ".spec.heal.mode=Auto");
    EXPECT("status isb drifted=Suspended [DriftDetected!]");
    UNSUSPEND("isb");
    EXPECT("update isb-0 [DriftHealed]",
           "... StatefulSet/isbsvc-isb-0-js has rolled");
    CHECK("isb-0", "jetstream={version: '1.0', priority: 7}");
}

STORY("a suspended rollout reports, and writes nothing")
{
    GIVEN_A_PIPELINE();
    SUSPEND("p");
    HAND_EDIT("p-0", DIRECT);
    EXPECT("status p drifted=Suspended [DriftDetected!]");
    CHECK("p", CONDITION("Drifted", "message~suspend"));
    APPLY("p", RISKY, PAUSED);
    PLAN("p", "Wait, Pausing, Update, Deploying");
    EXPECT("status p waiting=Suspended");
    EXPECT_REST_FOR("1h");
    CHECK("p", ".status.phase=Pending", CONDITION("Suspended", "status=True"));
    UNSUSPEND("p");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>cat:v2>out batch=default [Updated]",
           "status p upgrade=Deploying waiting=Deploying");
    CHECK("p", CONDITION("Suspended", "status=False"));
}

STORY("a suspension ends by itself at its time")
{
    GIVEN_A_PIPELINE();
    ANNOTATE("p", "suspend", "2030-01-01T02:10:10+02:00");
    HAND_EDIT("p-0", DIRECT);
    EXPECT("status p drifted=Suspended [DriftDetected!]");
    CHECK("p", CONDITION("Suspended", "message~2030-01-01"));
    EXPECT("... 10m later",
           "update p-0 batch=default [DriftHealed]");
    CHECK("p", CONDITION("Suspended", "status=False"));
}

STORY("a suspended rollout makes no child")
{
    CREATE("ISBServiceRollout", "isb", ISB_VERSION("1.0"));
    SUSPEND("isb");
    EXPECT("status isb waiting=Suspended");
    EXPECT_REST_FOR("1h");
}

STORY("a MonoVertex's new replicas are applied once, and are then its autoscaler's again")
{
    GIVEN_A_MONO_VERTEX("replicas=1", "scale={disabled: true}");
    APPLY("mv", "replicas=3");
    PLAN("mv", "Update");
    SETTLE();
    CHECK("mv-0", "replicas=3");
    HAND_EDIT("mv-0", "replicas=2");
    SETTLE();
    CHECK("mv-0", "replicas=2");
    CHECK("mv", CONDITION("Drifted", "status=False"));
}

STORY("they are also applied when they are first named, or the autoscaler is turned off")
{
    GIVEN_A_MONO_VERTEX();
    APPLY("mv", "replicas=4");
    SETTLE();
    CHECK("mv-0", "replicas=4");
    HAND_EDIT("mv-0", "replicas=7");
    SETTLE();
    APPLY("mv", "scale.disabled=true");
    SETTLE();
    CHECK("mv-0", "replicas=4");
}

STORY("a direct hand edit is healed when a heal has become a move, and that is blocked")
{
    GIVEN_A_STALLED_PIPELINE();
    HAND_EDIT("p-0", "interStepBuffer.compression.type=gzip");
    SKIP_TO("desiredPhase=Paused");
    HAND_EDIT("p-0", SCALE(out, 0, 0));
    APPLY("isb", ISB_REPLICAS(5));
    SKIP_TO("status p upgrade=Blocked");
    SETTLE();
    CHECK("p-0", "vertices[out].scale=null");
}

static void pause_by_hand(void)
{
    HAND_EDIT("p-0", PAUSED);
}

STORY("a pause by hand that is left standing is what an upgrade says it waits for")
{
    GIVEN_A_PIPELINE(".spec.heal.mode=Warn");
    APPLY("p", RISKY);
    JUST_AFTER("desiredPhase=Running", pause_by_hand);
    SETTLE();
    CHECK("p", ".status.upgrade.step=Resuming", MESSAGE_HAS("it is paused by hand"));
}

STORY("a hand edit that only made a vertex a reduce is found under one that was refused")
{
    GIVEN_A_PIPELINE();
    TRIMTAB_STOPS();
    HAND_EDIT("p-0", REDUCE(persistentVolumeClaim));
    SETTLE();
    HAND_EDIT("p-0", "vertices[cat].udf.groupBy=null", "edges=[{from: in, to: nowhere}]");
    SETTLE();
    TRIMTAB_STARTS();
    SKIP_TO("[UpgradeStarted]");
    CHECK_EVENT("UpgradeStarted", "which buffers exist is not known");
}

STORY("a held change ends with its child, if that is deleted and not healed")
{
    GIVEN_A_PIPELINE(WARN, REDUCE(emptyDir));
    RESTART("p");
    SKIP_TO("UpgradeBlocked");
    DELETE("p-0");
    SKIP_TO("DriftDetected");
    CHECK("p", ".status.upgrade=null");
}

STORY("an invalid hand edit says nothing of what runs, however long Numaflow is silent")
{
    for (int has_seen_it = 0; has_seen_it <= 1; has_seen_it++) {
        CASE(has_seen_it ? "it has refused the edit, and not seen the pause"
                         : "it has seen neither");
        GIVEN_A_PIPELINE();
        TRIMTAB_STOPS();
        HAND_EDIT("p-0", "in > out", BROKEN_EDGES);
        if (has_seen_it)
            SKIP_TO("p-0 is Failed");
        NUMAFLOW_NOW(IS_DOWN);
        APPLY("p", "in > out");
        TRIMTAB_STARTS();
        SKIP_TO("upgrade=Retrying");
        CHECK("p-0", BROKEN_EDGES);
    }
}
