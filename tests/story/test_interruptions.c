/* In these stories the user changes their mind just after each write of an upgrade, before Trimtab
 * knows that the write has landed. */
#include "tests/story/given.h"

#include "core/text.h"

typedef void act_fn(void);

/* From "cat" to "dog". `finish` must let the upgrade end. */
static void interrupt_a_pipeline(act_fn *interrupt, act_fn *finish)
{
    static const char *const writes[] = {"upgrade=Pausing", "desiredPhase=Paused", "update p-0",
                                         "desiredPhase=Running"};
    for (size_t i = 0; i < COUNT(writes); i++) {
        CASE(writes[i]);
        GIVEN_A_PIPELINE();
        APPLY("p", "in > dog > out");
        JUST_AFTER(writes[i], interrupt);
        SETTLE();
        finish();
        CHECK_UPDATES_WERE_DRAINED();
    }
}

static void interrupt_an_isb(const char *change, act_fn *interrupt, act_fn *finish)
{
    bool replaces = streq(change, ISB_REPLICAS(5));
    const char *const writes[] = {replaces ? "status isb upgrade=Deploying"
                                           : "status isb upgrade=Pausing",
                                  "desiredPhase=Paused", replaces ? "create isb-1" : "update isb-0",
                                  replaces ? "delete p-0" : "desiredPhase=Running"};
    for (size_t i = 0; i < COUNT(writes); i++) {
        CASE(writes[i]);
        GIVEN_A_PIPELINE();
        APPLY("isb", change);
        JUST_AFTER(writes[i], interrupt);
        SETTLE();
        finish();
        CHECK_UPDATES_WERE_DRAINED();
    }
}

static void expect_flow_through(const char *graph)
{
    EXPECT_FLOW("p-0");
    CHECK("p-0", graph);
    CHECK("p", ".status.phase=Deployed", ".status.upgrade=null");
}

static void ask_for_fox(void)
{
    APPLY("p", "in > fox > out");
}

static void expect_fox(void)
{
    expect_flow_through("in > fox > out");
}

STORY("at each step of an upgrade, the latest spec wins")
{
    interrupt_a_pipeline(ask_for_fox, expect_fox);
}

static void revert(void)
{
    APPLY("p", "in > cat > out");
}

static void expect_cat(void)
{
    expect_flow_through("in > cat > out");
}

STORY("at each step of an upgrade, it can be reverted")
{
    interrupt_a_pipeline(revert, expect_cat);
}

static void pause_it(void)
{
    APPLY("p", PAUSED);
}

static void resume_with_dog(void)
{
    CHECK("p-0", PAUSED, ".status.drainedOnPause=true", "in > dog > out");
    APPLY("p", RUNNING);
    EXPECT_FLOW("p-0");
}

STORY("at each step of an upgrade, the user's pause outlasts it")
{
    interrupt_a_pipeline(pause_it, resume_with_dog);
}

/* The restart gives it another pass. */
static void end_a_quiet_suspension(const char *name)
{
    TRIMTAB_RESTARTS();
    EXPECT_NOTHING_FOR("1m");
    CHECK(name, CONDITION("Suspended", "status=True"));
    UNSUSPEND(name);
}

static void go_on_to_dog(void)
{
    end_a_quiet_suspension("p");
    expect_flow_through("in > dog > out");
}

STORY("at each step of an upgrade, a suspension freezes it")
{
    interrupt_a_pipeline(suspend_the_pipeline, go_on_to_dog);
}

static void delete_the_pipeline(void)
{
    DELETE("p");
}

static void check_the_pipeline_is_gone(void)
{
    CHECK_GONE("p");
    CHECK_GONE("p-0");
}

STORY("at each step of an upgrade, a deletion ends it")
{
    interrupt_a_pipeline(delete_the_pipeline, check_the_pipeline_is_gone);
}

static void revert_the_isb(void)
{
    APPLY("isb", "jetstream={version: '1.0'}");
}

static void check_both_are_settled(void)
{
    CHECK("isb", ".status.phase=Deployed", ".status.upgrade=null", ".status.retired=null");
    CHECK("isb", CONDITION("ChildResourceDeployed", "status=True"));
    CHECK("p", ".status.phase=Deployed", CONDITION("ChildResourcesHealthy", "status=True"));
}

STORY("at each step of an ISB's upgrade, it can be reverted")
{
    interrupt_an_isb(ISB_VERSION("2.0"), revert_the_isb, check_both_are_settled);
}

STORY("at each step of an ISB's replacement, it can be reverted")
{
    interrupt_an_isb(ISB_REPLICAS(5), revert_the_isb, check_both_are_settled);
}

static void expect_flow_on_the_new_version(void)
{
    EXPECT_FLOW("p-0");
    CHECK("isb-0", ISB_VERSION("2.0"));
    check_both_are_settled();
}

static void resume_on_the_new_version(void)
{
    CHECK("p-0", PAUSED, ".status.drainedOnPause=true");
    APPLY("p", RUNNING);
    expect_flow_on_the_new_version();
}

STORY("at each step of an ISB's upgrade, the user's pause outlasts it")
{
    interrupt_an_isb(ISB_VERSION("2.0"), pause_it, resume_on_the_new_version);
}

static void let_the_pipeline_go_on(void)
{
    CHECK("isb", CONDITION("PausingPipelines", "status=False"));
    end_a_quiet_suspension("p");
    expect_flow_on_the_new_version();
}

STORY("at each step of an ISB's upgrade, a suspension of the pipeline freezes that")
{
    interrupt_an_isb(ISB_VERSION("2.0"), suspend_the_pipeline, let_the_pipeline_go_on);
}

static void suspend_the_isb(void)
{
    SUSPEND("isb");
}

static void let_the_isb_go_on(void)
{
    CHECK("isb", CONDITION("PausingPipelines", "status=False"));
    end_a_quiet_suspension("isb");
    expect_flow_on_the_new_version();
}

STORY("at each step of an ISB's upgrade, its suspension freezes it")
{
    interrupt_an_isb(ISB_VERSION("2.0"), suspend_the_isb, let_the_isb_go_on);
}

static void check_the_isb_went_on_alone(void)
{
    check_the_pipeline_is_gone();
    CHECK("isb-0", ISB_VERSION("2.0"));
    CHECK("isb", CONDITION("PausingPipelines", "status=False"));
}

STORY("at each step of an ISB's upgrade, its pipeline can be deleted")
{
    interrupt_an_isb(ISB_VERSION("2.0"), delete_the_pipeline, check_the_isb_went_on_alone);
}

static void delete_the_isb(void)
{
    DELETE("isb");
}

static void expect_the_pipeline_to_run_on(void)
{
    CHECK("isb", CONDITION("PausingPipelines", "status=False"));
    EXPECT_FLOW("p-0");
}

STORY("at each step of an ISB's upgrade, its deletion leaves nobody waiting")
{
    interrupt_an_isb(ISB_VERSION("2.0"), delete_the_isb, expect_the_pipeline_to_run_on);
}

STORY("a trial that has lost its labels before it was recorded is not taken for promoted")
{
    GIVEN_A_PIPELINE(PROGRESSIVE);
    APPLY("p", RISKY);
    JUST_AFTER("create p-1", freeze_trimtab);
    HAND_EDIT("p-1", ".metadata.labels=null");
    DELETE("p-0");
    SKIP_TO("p-0 is gone");
    TRIMTAB_THAWS();
    SKIP_TO("create p-2");
    CHECK("p-1", LABELLED("upgrade-state", "recyclable"));
}
