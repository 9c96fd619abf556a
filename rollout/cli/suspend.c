/* `suspend` and `resume`, which set and remove one annotation. */
#include "core/clock.h"
#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/cli/batch.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/pipeline.h"

static msec_t duration = NOT_GIVEN;

/* A NULL value removes the annotation. */
static int annotate(struct subject *subject, const char *value, const char *outcome,
                    struct error *err)
{
    if (subject_annotate(subject, ANNOTATION_SUSPEND, value, err) < 0)
        return -1;
    if (!value && pipeline_wants_pause(subject->rollout.spec))
        complain("%s is still paused; end that with 'trimtab unpause'", subject->title);
    return subject_report(subject,
                          json_pack("{s:b, s:s*}", "suspended", value != NULL, "until",
                                    streq(value, "true") ? NULL : value),
                          outcome);
}

static int suspend(struct subject *subject, struct error *err)
{
    if (duration == NOT_GIVEN)
        return annotate(subject, "true", "suspended", err);
    struct short_text until = timestamp_format(clock_wall() + duration + SECOND - 1);
    AUTO_FREE char *outcome = xasprintf("suspended until %s", until.text);
    return annotate(subject, until.text, outcome, err);
}

static int resume(struct subject *subject, struct error *err)
{
    return annotate(subject, NULL, "resumed", err);
}

static int run_suspend(const struct string_list *operands, struct error *err)
{
    if (duration != NOT_GIVEN && duration < SECOND)
        return error_set(err, "--for must be at least 1s");
    return batch_run(&command_suspend, operands, suspend, err);
}

static int run_resume(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_resume, operands, resume, err);
}

const struct command command_suspend = {
    .name = "suspend",
    .summary = "Stop Trimtab from writing to a rollout's children",
    SEVERAL_ROLLOUTS,
    .description = "Leaves the children as they are, running or not, and goes on reporting.\n"
                   "To stop a pipeline instead, use 'trimtab pause'.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab suspend orders --for 30m\n"
                   "  trimtab suspend isb/default -n shop",
    .flags = (const struct flag[]){{"for", FLAG_DURATION, &duration, "TIME",
                                    "End the suspension by itself after this long."},
                                   FLAGS_OF_BATCH,
                                   {NULL}},
    .run = run_suspend,
    .takes = kind_is_rollout,
};

const struct command command_resume = {
    .name = "resume",
    .summary = "End a rollout's suspension",
    SEVERAL_ROLLOUTS,
    .description = "Lets Trimtab heal and update the rollout's children again.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab resume orders",
    .flags = (const struct flag[]){FLAGS_OF_BATCH, {NULL}},
    .run = run_resume,
    .takes = kind_is_rollout,
};
