#include "rollout/cli/command.h"
#include "rollout/cli/manifests.h"
#include "rollout/cli/terminal.h"

struct tally {
    json_t *problems;
    int rollouts, invalid;
};

static int check(void *context, const struct manifest *manifest, struct error *err)
{
    (void)err;
    struct tally *tally = context;
    if (manifest->kind) {
        tally->rollouts++;
        tally->invalid += !manifest_check(manifest, tally->problems);
    }
    return 0;
}

static void print_text(const struct tally *tally)
{
    AUTO_BUF struct buf out = {0};
    JSON_EACH (problem, tally->problems)
        manifest_put_problem(&out, problem);
    const char *plural = tally->rollouts == 1 ? "" : "s";
    if (tally->invalid > 0)
        put(&out, STYLE_BAD, "%d of %d rollout%s invalid", tally->invalid, tally->rollouts, plural);
    else if (tally->rollouts > 0)
        put(&out, STYLE_GOOD, "%d rollout%s valid", tally->rollouts, plural);
    else
        put(&out, STYLE_BUSY, "No rollouts found");
    puts(out.data);
}

static int run(const char *operand, struct error *err)
{
    (void)operand;
    AUTO_JSON json_t *problems = json_array();
    struct tally tally = {problems};
    if (output_check(err, "json") < 0 ||
        manifests_read(&shared_flags.files, EMPTY_IS_ERROR, check, &tally, err) < 0)
        return -1;
    AUTO_JSON json_t *report = json_pack("{s:b, s:i, s:O}", "valid", tally.invalid == 0, "checked",
                                         tally.rollouts, "problems", problems);
    if (output_is("json"))
        print_json(report);
    else
        print_text(&tally);
    return tally.invalid > 0 ? EXIT_NEGATIVE : EXIT_SUCCESS;
}

const struct command command_validate = {
    .name = "validate",
    .summary = "Check rollouts as the operator would, without a cluster",
    .usage = "-f FILE [FLAGS]",
    .description = "Lists every problem with its file, line and path. Other kinds are skipped.\n"
                   "Exits 0 if all are valid, 1 if not, and 2 if a file cannot be read.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab validate -f rollouts/\n"
                   "  kubectl kustomize . | trimtab validate -f -",
    .flags = (const struct flag[]){FLAGS_OF_FILES, FLAG_OF_JSON_OUTPUT, {NULL}},
    .run = run,
};
