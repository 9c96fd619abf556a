/* `undo`, which puts an earlier spec back into a rollout. */
#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/history/past.h"
#include "rollout/cli/output.h"
#include "rollout/cli/plan/report.h"
#include "rollout/cli/terminal.h"

static const char *to;
static bool dry_run, show_env;

/* The newest that has been good, and is not what the rollout declares. */
static const struct revision *last_good(const struct subject *subject, const struct past *past,
                                        struct error *err)
{
    const struct rollout *rollout = &subject->rollout;
    const struct status *status = &rollout->status;
    for (size_t i = past->count; i-- > 0;) {
        const struct run_record *run = &past->revisions[i].run;
        bool is_good = run->outcome == OUTCOME_HEALTHY || run->revision == status->history.good ||
                       streq(run->hash, status->substitute.hash);
        if (is_good && !streq(run->hash, rollout->declared_hash))
            return &past->revisions[i];
    }
    error_set(
        err,
        "%s has no earlier spec that was healthy; see 'trimtab history', and name one with --to",
        subject->title);
    return NULL;
}

static int go_back(struct subject *subject, const json_t *manifest, int64_t number,
                   struct error *err)
{
    AUTO_JSON json_t *plan = past_plan(subject, NULL, manifest, show_env, err);
    if (!plan)
        return -1;
    AUTO_BUF struct buf out = {0};
    if (!shared_flags.output) {
        report_put_text(&out, plan);
        puts(out.data);
    }
    json_t *changes = json_merge_diff(json_at(subject->object, "spec"), json_at(manifest, "spec"));
    AUTO_JSON json_t *patch = json_pack("{s:o}", "spec", changes);
    if (!dry_run && subject_patch(subject, TAKE(patch), err) < 0)
        return -1;
    AUTO_FREE char *advice =
        xasprintf("this; commit what 'trimtab undo %s --to %lld -o yaml' prints",
                  subject->rollout.name, (long long)number);
    subject_warn_of_git(subject, advice);
    AUTO_FREE char *outcome =
        xasprintf("%s the spec of revision %lld", dry_run ? "would get" : "has", (long long)number);
    return subject_report(subject,
                          json_pack("{s:I, s:b, s:O}", "revision", (json_int_t)number, "applied",
                                    !dry_run, "plan", plan),
                          outcome);
}

static int undo(struct subject *subject, struct error *err)
{
    AUTO_PAST struct past past = {0};
    if (subject_check_changes(subject, "history", err) < 0 || past_read(&past, subject, err) < 0)
        return -1;
    const struct revision *revision =
        to ? past_find(&past, to, err) : last_good(subject, &past, err);
    if (!revision)
        return -1;
    AUTO_JSON json_t *manifest = past_manifest(subject, revision);
    if (!output_is("yaml"))
        return go_back(subject, manifest, revision->run.revision, err);
    output_print(manifest);
    return EXIT_SUCCESS;
}

static int run(const struct string_list *operands, struct error *err)
{
    return subject_run(operands, undo, err);
}

const struct command command_undo = {
    .name = "undo",
    .summary = "Put an earlier spec back into a rollout",
    ONE_ROLLOUT,
    .description =
        "Shows the plan for the last good spec, and applies that spec. The rollout keeps\n"
        "its lifecycle, its strategy and its riders.\n"
        "\n"
        "Examples:\n"
        "  trimtab undo orders\n"
        "  trimtab undo orders --to 3 -o yaml > orders.yaml",
    .flags =
        (const struct flag[]){
            {"to", FLAG_STRING, &to, "REVISION", "Default: the last good one."},
            {"dry-run", FLAG_BOOL, &dry_run, NULL, "Only show the plan."},
            {"show-env", FLAG_BOOL, &show_env, NULL,
             "Show values that may be secret, as of environment variables."},
            FLAG_OF_OUTPUT(
                "For programs; but yaml prints the rollout for Git, and applies nothing.", "json",
                "yaml", "name"),
            FLAG_OF_NAMESPACE,
            FLAGS_OF_CLUSTER,
            FLAG_OF_SYSTEM_NAMESPACE,
            {NULL}},
    .run = run,
    .takes = kind_has_revisions,
};
