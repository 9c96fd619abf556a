/* `pause` and `unpause`, which set `lifecycle.desiredPhase` in a rollout's spec. */
#include "rollout/cli/batch.h"
#include "rollout/cli/terminal.h"

static int set_phase(struct subject *subject, bool paused, struct error *err)
{
    const struct rollout_kind *kind = subject->rollout.kind;
    if (!kind->pauses)
        return error_set(err, "only a pipeline or a MonoVertex can be paused, and not %s",
                         subject->title);
    json_t *patch = json_object();
    json_put_at(patch, json_string(paused ? "Paused" : "Running"), "spec", kind->definition, "spec",
                "lifecycle", "desiredPhase");
    if (subject_patch(subject, patch, err) < 0)
        return -1;
    subject_warn_of_git(subject, "this if it sets lifecycle.desiredPhase");
    if (subject->rollout.suspended)
        complain("%s is suspended, so this waits for 'trimtab resume'", subject->title);
    return subject_report(subject, json_pack("{s:b}", "paused", paused),
                          paused ? "is to pause" : "is to run");
}

static int ask_to_pause(struct subject *subject, struct error *err)
{
    return set_phase(subject, true, err);
}

static int ask_to_run(struct subject *subject, struct error *err)
{
    return set_phase(subject, false, err);
}

static int run_pause(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_pause, operands, ask_to_pause, err);
}

static int run_unpause(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_unpause, operands, ask_to_run, err);
}

const struct command command_pause = {
    .name = "pause",
    .summary = "Pause a pipeline or a MonoVertex",
    SEVERAL_ROLLOUTS,
    .description =
        "Sets lifecycle.desiredPhase to Paused in the rollout. A pipeline drains first.\n"
        "\n"
        "Examples:\n"
        "  trimtab pause orders clicks\n"
        "  trimtab pause -l team=shop",
    .flags = (const struct flag[]){FLAGS_OF_BATCH, {NULL}},
    .run = run_pause,
    .takes = kind_pauses,
};

const struct command command_unpause = {
    .name = "unpause",
    .summary = "Let a paused pipeline or MonoVertex run again",
    SEVERAL_ROLLOUTS,
    .description = "Sets lifecycle.desiredPhase to Running in the rollout.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab unpause orders",
    .flags = (const struct flag[]){FLAGS_OF_BATCH, {NULL}},
    .run = run_unpause,
    .takes = kind_pauses,
};
