#include "rollout/cli/command.h"
#include "rollout/cli/output.h"
#include "rollout/cli/review.h"
#include "rollout/cli/terminal.h"

static bool strict;

struct count {
    int checked, invalid;
};

struct tally {
    struct review review;
    json_t *problems;
    struct count rollouts, policies, config_maps;
};

/* Moves the entries. Returns whether there were any. */
static bool take_problems(struct tally *tally, json_t *entries)
{
    bool any = json_array_size(entries) > 0;
    json_array_extend(tally->problems, entries);
    json_array_clear(entries);
    return any;
}

static int check(void *context, const struct manifest *manifest, struct error *err)
{
    (void)err;
    struct tally *tally = context;
    if (!review_concerns(manifest))
        return 0;
    review_add(&tally->review, manifest);
    /* A misspelt name is often why something else is missing, so it comes first. */
    bool is_invalid = take_problems(tally, tally->review.slips);
    is_invalid |= take_problems(tally, tally->review.faults);
    is_invalid |= strict && take_problems(tally, tally->review.doubts);
    struct count *count = manifest->kind ? &tally->rollouts : &tally->config_maps;
    count = manifest_is_policy(manifest) ? &tally->policies : count;
    count->checked++;
    count->invalid += is_invalid;
    return 0;
}

static void add_count(json_t *counts, struct count count, const char *one, const char *several,
                      bool is_valid)
{
    const char *noun = count.checked == 1 ? one : several;
    if (is_valid && count.checked > 0)
        json_array_append_new(counts, json_sprintf("%d %s", count.checked, noun));
    else if (!is_valid && count.invalid > 0)
        json_array_append_new(counts,
                              json_sprintf("%d of %d %s", count.invalid, count.checked, noun));
}

static void put_verdict(struct buf *out, const struct tally *tally, bool is_valid)
{
    AUTO_JSON json_t *counts = json_array();
    add_count(counts, tally->rollouts, "rollout", "rollouts", is_valid);
    add_count(counts, tally->policies, "policy", "policies", is_valid);
    add_count(counts, tally->config_maps, "ConfigMap", "ConfigMaps", is_valid);
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < json_array_size(counts); i++) {
        buf_separate(&text, i + 1 < json_array_size(counts) ? ", " : " and ");
        buf_printf(&text, "%s", json_string_value(json_array_get(counts, i)));
    }
    if (text.length == 0)
        put(out, STYLE_BUSY, "No rollouts found");
    else
        put(out, is_valid ? STYLE_GOOD : STYLE_BAD, "%s %s", text.data,
            is_valid ? "valid" : "invalid");
}

static int run(const struct string_list *operands, struct error *err)
{
    (void)operands;
    AUTO_JSON json_t *problems = json_array();
    AUTO_REVIEW struct review review = review_new();
    review.by_kustomization = true;
    struct tally tally = {review, problems};
    if (manifests_read(manifests_of_flags(), EMPTY_IS_ERROR, check, &tally, err) < 0)
        return -1;
    bool is_valid = json_array_size(problems) == 0;
    AUTO_BUF struct buf text = {0};
    review_put(&text, review.doubts, "warning");
    review_put(&text, problems, "error");
    put_verdict(&text, &tally, is_valid);
    AUTO_JSON json_t *report =
        json_pack("{s:b, s:i, s:i, s:i, s:O, s:O}", "valid", is_valid, "checked",
                  tally.rollouts.checked, "policies", tally.policies.checked, "configMaps",
                  tally.config_maps.checked, "problems", problems, "warnings", review.doubts);
    if (output_is_data())
        output_print(report);
    else
        puts(text.data);
    return is_valid ? EXIT_SUCCESS : EXIT_NEGATIVE;
}

static const struct flag flags[] = {
    FLAGS_OF_FILES,
    {"strict", FLAG_BOOL, &strict, NULL, "Refuse every unknown field, not only a near miss."},
    FLAG_OF_DATA_OUTPUT,
    FLAG_OF_SYSTEM_NAMESPACE,
    {NULL},
};

const struct command command_validate = {
    .name = "validate",
    .summary = "Check rollouts, policies and settings, without a cluster",
    .usage = "(-f FILE | -k DIRECTORY) [FLAGS]",
    .description = "Lists every problem with its file, line and path. Other kinds are skipped.\n"
                   "Exits 0 if all are valid, 1 if not, and 2 if a file cannot be read.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab validate -R -f rollouts/\n"
                   "  trimtab validate --strict -k overlays/production",
    .flags = flags,
    .run = run,
};
