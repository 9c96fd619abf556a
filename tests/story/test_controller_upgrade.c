/* These stories change the version of Numaflow's controller under its pipelines. */
#include "tests/story/given.h"

#define VERSION(version) "version='" version "'"

STORY("a controller is updated while its pipeline is drained")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, VERSION("2.2"));
    PLAN(CONTROLLER, "Pausing, Update, Deploying");
    EXPECT("status numaflow-controller upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForController waiting=ControllerUpgrade [PausedForController]",
           "patch p-0 desiredPhase=Paused",
           "... p-0 is Paused, drained",
           "update NumaflowController/numaflow-controller version=2.2 [Updated]",
           "status numaflow-controller upgrade=Deploying waiting=Deploying",
           "create ServiceAccount/account-1",
           "patch Deployment/numaflow-controller image=2.2 [Updated]",
           "delete ServiceAccount/account-0 [Pruned]",
           "... Deployment/numaflow-controller has rolled",
           "status numaflow-controller upgrade=none [UpgradeFinished]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
    EXPECT_REST_FOR("1h");
}

STORY("a controller pauses nothing under no-strategy")
{
    GIVEN_A_CONTROLLER(STRATEGY("no-strategy"));
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, VERSION("2.2"));
    PLAN(CONTROLLER, "Undrained, Update");
    EXPECT("event numaflow-controller [Undrained!]",
           "update NumaflowController/numaflow-controller version=2.2 [Updated]",
           "create ServiceAccount/account-1",
           "patch Deployment/numaflow-controller image=2.2 [Updated]",
           "delete ServiceAccount/account-0 [Pruned]",
           "... Deployment/numaflow-controller has rolled");
}

STORY("a controller gets no trial, and pauses nothing, under progressive")
{
    GIVEN_A_CONTROLLER(PROGRESSIVE);
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, VERSION("2.2"));
    SETTLE();
    CHECK("Deployment/" CONTROLLER, "image='2.2'");
    CHECK("p-0", ".metadata.generation=1");
}

STORY("a version with no definition pauses nothing")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, VERSION("9.9"));
    EXPECT("status numaflow-controller phase=Failed [UnknownVersion!]");
    EXPECT_REST_FOR("1h");
}

STORY("a controller's change waits for a drain, and can be withdrawn")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_STALLED_PIPELINE();
    APPLY(CONTROLLER, VERSION("2.2"));
    SETTLE();
    CHECK(CONTROLLER, ".status.upgrade.step=Pausing", MESSAGE_HAS("p-0"));
    APPLY(CONTROLLER, VERSION("2.1"));
    EXPECT("status numaflow-controller upgrade=none [UpgradeCancelled]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
}

STORY("under Hold a controller keeps its version until there is consent")
{
    GIVEN_A_CONTROLLER(ON_UNDRAINED("Hold"));
    GIVEN_A_STALLED_PIPELINE();
    APPLY(CONTROLLER, VERSION("2.2"));
    SKIP_TO("desiredPhase=Paused");
    EXPECT("... 30s later",
           "status numaflow-controller upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    SETTLE();
    CHECK(CONTROLLER, CONDITION("UpgradeBlocked", "message~p-0"));
    CHECK("NumaflowController/" CONTROLLER, VERSION("2.1"));
    CONSENT(CONTROLLER);
    EXPECT("status numaflow-controller upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "event numaflow-controller [Undrained!]",
           "update NumaflowController/numaflow-controller version=2.2 [Updated]",
           "status numaflow-controller upgrade=Deploying waiting=Deploying",
           "create ServiceAccount/account-1",
           "patch Deployment/numaflow-controller image=2.2 [Updated]",
           "delete ServiceAccount/account-0 [Pruned]",
           "status p upgrade=PausedForController waiting=ControllerUpgrade [PausedForController]",
           "patch p-0 desiredPhase=Paused");
}

STORY("a controller's hold never resumes what the user has paused")
{
    GIVEN_A_CONTROLLER(ON_UNDRAINED("Hold"));
    GIVEN_A_STALLED_PIPELINE();
    APPLY("p", PAUSED);
    SKIP_TO("not drained");
    APPLY(CONTROLLER, VERSION("2.2"));
    EXPECT("status numaflow-controller upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForController waiting=ControllerUpgrade [PausedForController]",
           "status numaflow-controller upgrade=Blocked waiting=UpgradeBlocked [UpgradeBlocked!]",
           "status p upgrade=none [UpgradeFinished]");
    CONSENT(CONTROLLER);
    SETTLE();
    CHECK("Deployment/" CONTROLLER, "image='2.2'");
    CHECK("p-0", PAUSED);
}

STORY("a controller that does not come up releases the pause, and going back does not wait for it")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, VERSION("broken"));
    SKIP_TO("upgrade=Deploying");
    EXPECT("... 5m later",
           "status numaflow-controller upgrade=none waiting=ChildOverdue [DeadlineExceeded!]",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running");
    APPLY(CONTROLLER, VERSION("2.1"));
    EXPECT("event numaflow-controller [Undrained!]",
           "update NumaflowController/numaflow-controller version=2.1 [Updated]",
           "create ServiceAccount/account-0",
           "patch Deployment/numaflow-controller image=2.1 [Updated]",
           "delete ServiceAccount/account-3 [Pruned]");
    CHECK_EVENT("Undrained", "a controller that is down");
    EXPECT_FLOW("p-0");
}

STORY("a controller that is overdue and was never installed is not waited for")
{
    GIVEN_A_PIPELINE(ON_UNDRAINED("Hold"));
    CREATE("NumaflowControllerRollout", CONTROLLER, VERSION("2.1"));
    JUST_AFTER("create NumaflowController/", freeze_trimtab);
    APPLY(CONTROLLER, VERSION("2.2"));
    TRIMTAB_RESTARTS();
    JUST_AFTER("upgrade=Pausing", freeze_trimtab);
    CONFIGURE("defaultUpgradeStrategy: progresive");
    TRIMTAB_RESTARTS();
    SKIP_TO("[DeadlineExceeded!]");
    SETTLE();
    CHECK_GONE("Deployment/numaflow-controller");
    TRIMTAB_STOPS();
    CONFIGURE("");
    TRIMTAB_STARTS();
    EXPECT("event numaflow-controller [Undrained!]",
           "update NumaflowController/numaflow-controller version=2.2 [Updated]",
           "create ServiceAccount/account-1",
           "create Deployment/numaflow-controller image=2.2");
}

STORY("a new controller needs consent for windows in the pods of a pipeline without a rollout")
{
    CASE("with an emptyDir");
    GIVEN_A_CONTROLLER();
    GIVEN_AN_ISB();
    CREATE("Pipeline", "plain", "in > cat > out", "interStepBufferServiceName=isb-0",
           REDUCE(emptyDir));
    SETTLE();
    APPLY(CONTROLLER, VERSION("2.2"));
    SKIP_TO("[UpgradeBlocked!]");
    CHECK_EVENT("UpgradeBlocked", "Pipeline plain would lose the open windows");
    EXPECT_REST_FOR("1h");
    CONSENT(CONTROLLER);
    SKIP_TO("version=2.2");
    CHECK_EVENT("Undrained", "Pipeline plain would lose the open windows");

    CASE("but not for those on a claim");
    GIVEN_A_CONTROLLER();
    GIVEN_AN_ISB();
    CREATE("Pipeline", "plain", "in > cat > out", "interStepBufferServiceName=isb-0",
           REDUCE(persistentVolumeClaim));
    SETTLE();
    APPLY(CONTROLLER, VERSION("2.2"));
    SKIP_TO("version=2.2");
    CHECK_EVENT("UnmanagedPipelines", "plain");
}

/* numaflow#2331 */
STORY("a pipeline stays paused until both its ISB and its controller have let go")
{
    GIVEN_A_CONTROLLER();
    GIVEN_A_PIPELINE();
    APPLY(CONTROLLER, VERSION("2.2"));
    APPLY("isb", ISB_VERSION("2.0"));
    APPLY("p", RISKY);
    EXPECT("status numaflow-controller upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForController waiting=ControllerUpgrade [PausedForController]",
           "patch p-0 desiredPhase=Paused",
           "status isb upgrade=Pausing waiting=Draining [UpgradeStarted]",
           "status p upgrade=PausedForISB waiting=ISBUpgrade [PausedForISB]",
           "... p-0 is Paused, drained",
           "update NumaflowController/numaflow-controller version=2.2 [Updated]",
           "status numaflow-controller upgrade=Deploying waiting=Deploying",
           "update isb-0 version=2.0 [Updated]",
           "status isb upgrade=Deploying waiting=Deploying",
           "create ServiceAccount/account-1",
           "patch Deployment/numaflow-controller image=2.2 [Updated]",
           "delete ServiceAccount/account-0 [Pruned]",
           "... Deployment/numaflow-controller has rolled",
           "status numaflow-controller upgrade=none [UpgradeFinished]",
           "... StatefulSet/isbsvc-isb-0-js has rolled",
           "status isb upgrade=none [UpgradeFinished]",
           "status p upgrade=Pausing [UpgradeStarted]",
           "update p-0 spec=in>cat:v2>out [Updated]",
           "status p upgrade=Deploying waiting=Deploying",
           "status p upgrade=Resuming [Resuming]",
           "patch p-0 desiredPhase=Running",
           "... p-0 is Running",
           "status p upgrade=none [UpgradeFinished]");
    EXPECT_FLOW("p-0");
}
