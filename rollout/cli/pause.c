/* `pause` and `unpause`, which set `lifecycle.desiredPhase` in a rollout's spec. */
#include "rollout/cli/command.h"
#include "rollout/cli/subject.h"
#include "rollout/cli/terminal.h"

static int set_phase(const char *name, bool paused, struct error *err)
{
    AUTO_SUBJECT struct subject subject = {0};
    if (output_check(err, "json") < 0 || subject_open(&subject, name, err) < 0)
        return -1;
    const struct rollout_kind *kind = subject.rollout.kind;
    if (!kind->pauses)
        return error_set(err, "only a pipeline or a MonoVertex can be paused, and not %s",
                         subject.title);
    json_t *patch = json_object();
    json_put_at(patch, json_string(paused ? "Paused" : "Running"), "spec", kind->definition, "spec",
                "lifecycle", "desiredPhase");
    if (subject_patch(&subject, patch, err) < 0)
        return -1;
    subject_warn_of_git(&subject, "this if it sets lifecycle.desiredPhase");
    if (subject.rollout.suspended)
        complain("%s is suspended, so this waits for 'trimtab resume'", subject.title);
    return subject_report(&subject, json_pack("{s:b}", "paused", paused),
                          paused ? "is to pause" : "is to run");
}

static int run_pause(const char *name, struct error *err)
{
    return set_phase(name, true, err);
}

static int run_unpause(const char *name, struct error *err)
{
    return set_phase(name, false, err);
}

const struct command command_pause = {
    .name = "pause",
    .summary = "Pause a pipeline or a MonoVertex",
    ONE_ROLLOUT,
    .description =
        "Sets lifecycle.desiredPhase to Paused in the rollout. A pipeline drains first.\n"
        "\n"
        "Example:\n"
        "  trimtab pause orders",
    .flags = (const struct flag[]){FLAGS_OF_SUBJECT, {NULL}},
    .run = run_pause,
};

const struct command command_unpause = {
    .name = "unpause",
    .summary = "Let a paused pipeline or MonoVertex run again",
    ONE_ROLLOUT,
    .description = "Sets lifecycle.desiredPhase to Running in the rollout.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab unpause orders",
    .flags = (const struct flag[]){FLAGS_OF_SUBJECT, {NULL}},
    .run = run_unpause,
};
