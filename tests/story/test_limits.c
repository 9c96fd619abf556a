/* These stories are of rollouts and children that ask for too much. */
#include "core/buf.h"
#include "tests/story/given.h"

#define RIDER ".spec.riders=[{perVertex: true, definition: {apiVersion: v1, kind: ServiceAccount, "

/* A field with `part` that many times in its middle. The caller frees it. */
static char *repeating(const char *head, const char *part, size_t times, const char *tail)
{
    struct buf field = {0};
    buf_puts(&field, head);
    for (size_t i = 0; i < times; i++)
        buf_puts(&field, part);
    buf_puts(&field, tail);
    return buf_take(&field);
}

static char *riders_of(const char *letter, size_t bytes)
{
    return repeating(RIDER "metadata: {name: r}, note: ", letter, bytes, "}}]");
}

STORY("a rollout past a limit fails, and its child runs on")
{
    AUTO_FREE char *riders = riders_of("x", 200000);
    GIVEN_A_PIPELINE();
    APPLY("p", RISKY, riders);
    EXPECT("status p phase=Failed [InvalidSpec!]");
    CHECK("p", MESSAGE_HAS("spec.riders: make 600"));
    EXPECT_REST_FOR("1h");
    EXPECT_FLOW("p-0");
    APPLY("p", ".spec.riders=null");
    SETTLE();
    CHECK("p-0", IMAGE("cat:v2"));
}

STORY("a child that is edited past the limits is not compared until it is edited back")
{
    AUTO_FREE char *extra = repeating("extra=[", "0,", 30000, "]");
    GIVEN_A_PIPELINE();
    HAND_EDIT("p-0", extra, DIRECT);
    EXPECT("status p phase=Failed [ChildTooLarge!]");
    CHECK("p", MESSAGE_HAS("Pipeline p-0 is too large"), MESSAGE_HAS("the limit is 30000"));
    HAND_EDIT("p-0", "extra=null");
    SKIP_TO("[DriftHealed]");
}

STORY("a trial that is edited past the limits is not promoted")
{
    AUTO_FREE char *extra = repeating("extra=[", "0,", 30000, "]");
    GIVEN_A_MONO_VERTEX(PROGRESSIVE);
    APPLY("mv", SINK("sink:v2"));
    SKIP_TO("waiting=Assessing");
    HAND_EDIT("mv-1", extra);
    SKIP_TO("[ChildTooLarge!");
    EXPECT_NOTHING_FOR("2m");
    CHECK("mv-0", LABELLED("upgrade-state", "promoted"));
}

STORY("riders that are too many for the old vertices wait for the new ones")
{
    AUTO_FREE char *riders = riders_of("x", 200000);
    GIVEN_A_PIPELINE();
    APPLY("p", DESTRUCTIVE, riders);
    SKIP_TO("[InvalidSpec!");
    CHECK("p", MESSAGE_HAS("for the vertices that Pipeline p-0 has now"));
    CHECK_GONE("r-p-0-in");
    SKIP_TO("create ServiceAccount/r-p-0-out");
    SETTLE();
    CHECK("p", ".status.phase=Deployed");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("a trial goes on though its old riders do not all fit in status")
{
    AUTO_FREE char *old = riders_of("x", 60000);
    AUTO_FREE char *new = riders_of("y", 60000);
    GIVEN_A_PIPELINE(PROGRESSIVE, old);
    APPLY("p", RISKY, new);
    SKIP_TO("[TrialPromoted]");
    SETTLE();
    CHECK("r-p-1-out", ".note~y");
}

STORY("an analysis is limited, in its templates and in what its arguments take")
{
    CASE("templates");
    AUTO_FREE char *metrics = repeating("metrics=[", "{name: m},", 4000, "]");
    CREATE("AnalysisTemplate", "check", metrics);
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, ".spec.strategy.analysis.templates=[{templateName: check}]");
    APPLY("mv", SINK("sink:v2"));
    SKIP_TO("[InvalidAnalysis!");
    CHECK("mv", MESSAGE_HAS("its templates come to 12004 values"));

    CASE("arguments");
    AUTO_FREE char *note = repeating(".metadata.annotations.note=", "x", 600000, "");
    CREATE(
        "AnalysisTemplate", "check", "metrics=[{name: m}]",
        "args=[{name: a, valueFrom: &v {fieldRef: {fieldPath: \"metadata.annotations['note']\"}}},"
        " {name: b, valueFrom: *v}]");
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, ".spec.strategy.analysis.templates=[{templateName: check}]",
                        note);
    APPLY("mv", SINK("sink:v2"));
    SKIP_TO("[InvalidAnalysis!");
    CHECK("mv", MESSAGE_HAS("its arguments come to"));
}
