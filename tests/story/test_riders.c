/* These stories keep the objects that go along with a child, and those of a controller. */
#include "tests/story/given.h"

#define RIDER(settings, content)                                                                   \
    ".spec.riders=[{" settings ", definition: {metadata: {name: r}, " content "}}]"
#define ACCOUNT(colour) "apiVersion: v1, kind: ServiceAccount, spec: {colour: " colour "}"
#define AUTOSCALER                                                                                 \
    "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 9}"
#define PLAIN "progressive: false"

STORY("a rider is created, changed and pruned with its declaration")
{
    GIVEN_A_MONO_VERTEX();
    APPLY("mv", RIDER(PLAIN, ACCOUNT("red")));
    PLAN("mv", "Rider");
    EXPECT("create ServiceAccount/r-mv-0");
    APPLY("mv", RIDER(PLAIN, ACCOUNT("blue")));
    PLAN("mv", "Rider");
    EXPECT("patch ServiceAccount/r-mv-0 [Updated]");
    CHECK("r-mv-0", "colour=blue");
    APPLY("mv", ".spec.riders=null");
    EXPECT("delete ServiceAccount/r-mv-0 [Pruned]");
}

STORY("a rider that is no longer declared is pruned, though the status that listed it is lost")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red")));
    TRIMTAB_STOPS();
    APPLY("mv", ".spec.riders=null");
    LOSE_STATUS("mv");
    TRIMTAB_STARTS();
    SKIP_TO("delete ServiceAccount/r-mv-0 [Pruned]");
    SETTLE();
    TRIMTAB_RESTARTS();
    EXPECT_NOTHING_FOR("40s");
    EXPECT_REST_FOR("1h");
}

STORY("so is one that a child was given during a trial")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:crash"));
    SKIP_TO("verdict=Failure");
    APPLY("mv", RIDER(PLAIN, ACCOUNT("red")));
    SKIP_TO("create ServiceAccount/r-mv-0");
    SETTLE();
    TRIMTAB_STOPS();
    APPLY("mv", ".spec.riders=null", SINK("sink:v1"));
    LOSE_STATUS("mv");
    TRIMTAB_STARTS();
    SKIP_TO("delete ServiceAccount/r-mv-0 [Pruned]");
    CHECK_GONE("ServiceAccount/r-mv-0");
}

STORY("a rider for each vertex follows the vertices")
{
    GIVEN_A_PIPELINE(RIDER("perVertex: true", ACCOUNT("red")));
    APPLY("p", "in > dog > out");
    EXPECT("status p upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update p-0 spec=in>dog:v1>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "create ServiceAccount/r-p-0-dog",
           "delete ServiceAccount/r-p-0-cat [Pruned]");
}

STORY("what a rider declares is healed, and what others add stays")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red")));
    HAND_EDIT("r-mv-0", ".extra=theirs");
    EXPECT_REST_FOR("1h");
    HAND_EDIT("r-mv-0", "colour=green");
    EXPECT("patch ServiceAccount/r-mv-0 [DriftHealed]");
    CHECK("r-mv-0", "colour=red", ".extra=theirs");
    DELETE("r-mv-0");
    EXPECT("create ServiceAccount/r-mv-0 [DriftHealed]");
}

STORY("a key that is added to a rider's data is drift, as it reaches the pods")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red") ", data: {level: info}"));
    HAND_EDIT("r-mv-0", ".data.debug=yes");
    SKIP_TO("DriftHealed");
    CHECK("r-mv-0", ".data={level: info}");
    HAND_EDIT("r-mv-0", ".binaryData.debug=ZA==");
    SKIP_TO("DriftHealed");
    CHECK("r-mv-0", ".binaryData=null");
}

static void given_a_failed_trial_with(const char *old_riders, const char *new_riders)
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, old_riders);
    APPLY("mv", SINK("sink:crash"), new_riders);
    SKIP_TO("TrialFailed");
    SETTLE();
}

STORY("a rider that changed with failed code is withheld, and a later change of it is not")
{
    given_a_failed_trial_with(RIDER(PLAIN, ACCOUNT("red")), RIDER(PLAIN, ACCOUNT("green")));
    CHECK("r-mv-0", "colour=red");
    APPLY("mv", RIDER(PLAIN, ACCOUNT("blue")));
    SETTLE();
    CHECK("r-mv-0", "colour=blue");
    APPLY("mv", SINK("sink:crash2"), RIDER(PLAIN, ACCOUNT("pink")));
    SKIP_TO("TrialFailed");
    SETTLE();
    CHECK("r-mv-0", "colour=blue");
}

STORY("an autoscaler that is added after a failed trial reaches the child that runs")
{
    given_a_failed_trial_with(".spec.riders=null", ".spec.riders=null");
    APPLY("mv", RIDER(PLAIN, AUTOSCALER));
    SETTLE();
    CHECK("r-mv-0", "maxReplicas=9");
}

STORY("an old rider that is kept in status is checked like a declared one")
{
    given_a_failed_trial_with(RIDER(PLAIN, ACCOUNT("red")), ".spec.riders=null");
    CONFIGURE("permittedRiders: 'group=autoscaling,kind=HorizontalPodAutoscaler'");
    SKIP_TO("KindNotPermitted");
    DELETE("r-mv-0");
    EXPECT_NOTHING_FOR("1m");
    REPORT("mv", ".status.trial.heldRiders=[{}]", ".status.trial.autoscalers=[{}]");
    APPLY("mv", "scale.min=1");
    SETTLE();
    CHECK("mv", ".status.trial.heldRiders=null");
    CHECK_GONE("r-mv-0");
}

STORY("the promoted child's old rider is healed while a new one is tried")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, RIDER("progressive: true", ACCOUNT("red")));
    APPLY("mv", RIDER("progressive: true", ACCOUNT("blue")));
    SKIP_TO("create ServiceAccount/r-mv-1");
    HAND_EDIT("r-mv-0", "colour=green");
    SKIP_TO("patch ServiceAccount/r-mv-0 [DriftHealed]");
    CHECK("r-mv-0", "colour=red");
    DELETE("r-mv-0");
    SKIP_TO("create ServiceAccount/r-mv-0 [DriftHealed]");
    CHECK("r-mv-0", "colour=red");
    CHECK("r-mv-1", "colour=blue");
}

#define BUDGET "PodDisruptionBudget/isb-0"

STORY("an ISB's budget is healed, but for its eviction policy")
{
    GIVEN_AN_ISB();
    HAND_EDIT(BUDGET, "unhealthyPodEvictionPolicy=AlwaysAllow");
    EXPECT_REST_FOR("1h");
    HAND_EDIT(BUDGET, "maxUnavailable=null", "minAvailable=3");
    SKIP_TO("DriftHealed");
    CHECK(BUDGET, "maxUnavailable=1", "minAvailable=null",
          "unhealthyPodEvictionPolicy=AlwaysAllow");
}

STORY("Warn reports a budget's drift and leaves it")
{
    GIVEN_AN_ISB(".spec.heal.mode=Warn");
    HAND_EDIT(BUDGET, "maxUnavailable=2");
    EXPECT("status isb drifted=WarnMode [DriftDetected!]");
    EXPECT_REST_FOR("1h");
    CHECK(BUDGET, "maxUnavailable=2");
}

STORY("a fight over a budget is backed off from")
{
    CONFIGURE("heal: {fightCount: 1, backoff: 5m}");
    GIVEN_AN_ISB();
    HAND_EDIT(BUDGET, "maxUnavailable=2");
    SKIP_TO("DriftHealed");
    HAND_EDIT(BUDGET, "maxUnavailable=2");
    EXPECT("status isb drifted=BackingOff waiting=DriftFight [DriftFight!]");
    EXPECT_NOTHING_FOR("4m");
    SKIP_TO("DriftHealed");
}

STORY("Warn reports a rider's drift and leaves it")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red")), ".spec.heal.mode=Warn");
    HAND_EDIT("r-mv-0", "colour=green");
    EXPECT("status mv drifted=WarnMode [DriftDetected!]");
    EXPECT_REST_FOR("1h");
}

STORY("a suspension leaves a rider's drift for later")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red")));
    SUSPEND("mv");
    HAND_EDIT("r-mv-0", "colour=green");
    EXPECT("status mv drifted=Suspended [DriftDetected!]");
    UNSUSPEND("mv");
    EXPECT("patch ServiceAccount/r-mv-0 [DriftHealed]");
}

STORY("a rider of a kind that is not permitted fails the rollout, and nothing is removed")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red")));
    APPLY("mv", RIDER(PLAIN, "apiVersion: apps/v1, kind: Deployment"));
    EXPECT("status mv phase=Failed [KindNotPermitted!]");
    EXPECT_REST_FOR("1h");
}

STORY("an object of a rider's name that is not ours is never written")
{
    GIVEN_A_MONO_VERTEX();
    CREATE("ServiceAccount", "r-mv-0", "colour=theirs");
    APPLY("mv", RIDER(PLAIN, ACCOUNT("red")));
    EXPECT("status mv phase=Failed [NotOurs!]");
    CHECK("r-mv-0", "colour=theirs");
}

STORY("a change of a progressive rider gets a trial, with a rider of its own")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, RIDER("progressive: true", ACCOUNT("red")));
    APPLY("mv", RIDER("progressive: true", ACCOUNT("blue")));
    PLAN("mv", "Trial, Rider, Assess, Promote");
    EXPECT("status mv trial=mv-1 [TrialStarted]",
           "create mv-1 spec=sink:v1 pods=1 state=trial",
           "create ServiceAccount/r-mv-1",
           "patch mv-0 pods=1",
           "status mv waiting=Assessing");
    CHECK("r-mv-0", "colour=red");
    CHECK("r-mv-1", "colour=blue");
    SKIP_TO("TrialPromoted");
    SETTLE();
    CHECK_GONE("r-mv-0");
}

STORY("an autoscaler sits a trial out, and the winner gets its own")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, RIDER(PLAIN, AUTOSCALER));
    APPLY("mv", SINK("sink:v2"));
    EXPECT("status mv trial=mv-1 [TrialStarted]",
           "create mv-1 spec=sink:v2 pods=1 state=trial",
           "patch mv-0 pods=1",
           "delete HorizontalPodAutoscaler/r-mv-0 [Pruned]",
           "status mv waiting=Assessing");
    EXPECT("... 1m10s later",
           "status mv verdict=Success retired=mv-0 [TrialPromoted]",
           "patch mv-1 pods=any",
           "delete mv-0",
           "status mv retired=none",
           "patch mv-1 state=promoted result=succeeded",
           "create HorizontalPodAutoscaler/r-mv-1");
}

STORY("an autoscaler is put back after a failed trial")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, RIDER(PLAIN, AUTOSCALER));
    APPLY("mv", SINK("sink:crash"));
    SETTLE();
    EXPECT("... 3m25s later",
           "status mv verdict=Failure waiting=TrialFailed [TrialFailed!]",
           "patch mv-1 pods=0",
           "patch mv-0 pods=any",
           "create HorizontalPodAutoscaler/r-mv-0",
           "patch mv-1 result=failed");
}

STORY("a controller's objects are healed")
{
    GIVEN_A_CONTROLLER();
    HAND_EDIT("Deployment/" CONTROLLER, "image=hotfix");
    EXPECT("patch Deployment/numaflow-controller image=2.1 [DriftHealed]",
           "... Deployment/numaflow-controller has rolled");
    DELETE("account-0");
    EXPECT("create ServiceAccount/account-0 [DriftHealed]");
}

STORY("a hand edit that runs ahead of the next trial of a rider is healed")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, RIDER("progressive: true", ACCOUNT("red")));
    APPLY("mv", RIDER("progressive: true", ACCOUNT("blue")));
    SKIP_TO("waiting=Assessing");
    TRIMTAB_STOPS();
    APPLY("mv", SINK("sink:v2"));
    HAND_EDIT("mv-0", SINK("sink:v2"));
    SETTLE();
    TRIMTAB_STARTS();
    SKIP_TO("[DriftHealed]");
    CHECK("mv-0", SINK("sink:v1"));
    CHECK("mv-2", SINK("sink:v2"));
}

STORY("the plan of a rider's trial has the approval that it will wait for")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, RIDER("progressive: true", ACCOUNT("red")),
                        ".spec.strategy.progressive.manualPromotion=true");
    APPLY("mv", RIDER("progressive: true", ACCOUNT("blue")));
    PLAN("mv", "Trial, Rider, Assess, Approval, Promote");
    SKIP_TO("waiting=Approval");
}

STORY("a lost status is rebuilt, though the kinds of the riders cannot be looked up")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, RIDER(PLAIN, ACCOUNT("red")));
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("verdict=Failure");
    SETTLE();
    TRIMTAB_STOPS();
    LOSE_STATUS("p");
    DISCOVERY_WORKS(false);
    TRIMTAB_STARTS();
    SKIP_TO("waiting=APIServer");
    DISCOVERY_WORKS(true);
    SKIP_TO("waiting=TrialFailed");
    CHECK("p", ".status.trial.name=p-1", ".status.retired=null");
}

STORY("the kind of a pruned rider is looked at until no creation can land any more")
{
    GIVEN_A_MONO_VERTEX(RIDER(PLAIN, ACCOUNT("red")));
    APPLY("mv", ".spec.riders=null");
    EXPECT("delete ServiceAccount/r-mv-0 [Pruned]");
    EXPECT_NOTHING_FOR("20s");
    CHECK("mv-0", ".metadata.annotations[\"numaplane.numaproj.io/applied\"]~ServiceAccount");
    EXPECT_NOTHING_FOR("20s");
    EXPECT_REST_FOR("1h");
}
