#include "core/clock.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/check.h"
#include "rollout/api/config_read.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/plan/comparison.h"
#include "rollout/cli/plan/live.h"
#include "rollout/cli/plan/report.h"
#include "rollout/cli/review.h"
#include "rollout/cli/session.h"
#include "rollout/cli/terminal.h"

static struct string_list old_files;
static const char *fail_on;
static bool show_env, prune;

/* What the files hold. */
struct reading {
    struct forecaster *forecaster;
    const char *namespace;                /* of those that name none */
    json_t *old, *new, *pruned, *invalid; /* as in struct comparison */
    struct review *review;                /* of the new */
};

static const char *plural_of(const struct manifest *manifest)
{
    if (manifest_is_policy(manifest))
        return POLICY->resource.plural;
    return manifest->kind ? manifest->kind->resource.plural : k8s_config_maps.plural;
}

static int place_in_namespace(const struct reading *reading, const struct manifest *manifest,
                              struct error *err)
{
    json_t *object = manifest->object;
    if (str_empty(k8s_namespace(object)))
        json_put_at(object, json_string(reading->namespace), "metadata", "namespace");
    if (!manifest->kind)
        return 0;
    if (!k8s_is_dns_name(k8s_namespace(object)))
        return error_set(err, "metadata.namespace is not the name of a namespace");
    if (shared_flags.namespace && !streq(k8s_namespace(object), shared_flags.namespace))
        return error_set(err, "it is in namespace %s, but -n says %s", k8s_namespace(object),
                         shared_flags.namespace);
    return 0;
}

/* Which namespace is Trimtab's can only be guessed here. */
static void warn_if_misplaced(const struct manifest *manifest)
{
    const json_t *object = manifest->object;
    const char *system = shared_flags.system_namespace;
    if (config_map_is_cluster_wide(object) && !manifest->kind &&
        !streq(str_or(k8s_namespace(object), system), system))
        complain("planning as if Trimtab ran in %s, as it ignores ConfigMap %s otherwise; if it "
                 "does, pass --system-namespace",
                 k8s_namespace(object), str_or(k8s_name(object), ""));
}

static int read_new(void *context, const struct manifest *manifest, struct error *err)
{
    const struct reading *reading = context;
    if (!review_concerns(manifest))
        return 0;
    warn_if_misplaced(manifest);
    if (place_in_namespace(reading, manifest, err) < 0)
        return -1;
    review_add(reading->review, manifest);
    comparison_declare(reading->new, plural_of(manifest), manifest->object);
    if (prune && manifest->kind)
        json_put_at(reading->pruned, json_true(), k8s_namespace(manifest->object));
    return 0;
}

/* An invalid old spec never reached its child, so what ran then is not known. */
static bool has_run(const struct manifest *manifest)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    rollout_check(manifest->kind, manifest->object, &problems);
    const json_t *problem = json_array_get(problems.found, 0);
    if (problem)
        complain("%s:%d: the old %s %s is invalid, so what it runs is not known", manifest->file,
                 manifest_line(manifest, json_at(problem, "path")), manifest->kind->resource.kind,
                 str_or(k8s_name(manifest->object), ""));
    return !problem;
}

static int read_old(void *context, const struct manifest *manifest, struct error *err)
{
    const struct reading *reading = context;
    json_t *object = manifest->object;
    if (place_in_namespace(reading, manifest, err) < 0)
        return -1;
    if (manifest_wrapper(manifest))
        forecaster_run_plain(reading->forecaster, manifest_wrapper(manifest), object);
    if (!review_concerns(manifest))
        return 0;
    AUTO_FREE char *key = xasprintf("%s/%s", k8s_namespace(object), str_or(k8s_name(object), ""));
    const char *plural = plural_of(manifest);
    json_t *twin = json_at(reading->new, plural, key);
    json_t *text = comparison_declare(reading->old, plural, object);
    if (json_equal(twin, text)) {
        json_put_at(reading->old, json_incref(twin), plural, key); /* to keep one copy */
    } else if (manifest->kind && !has_run(manifest)) {
        if (k8s_name(object))
            json_put_at(reading->invalid, json_incref(text), plural, key);
        json_remove_at(reading->old, plural, key);
    }
    if (manifest->kind)
        json_put_at(reading->pruned, json_true(), k8s_namespace(object));
    return 0;
}

static void print_findings(const json_t *entries, const char *level)
{
    AUTO_BUF struct buf lines = {0};
    review_put(&lines, entries, level);
    fputs(buf_text(&lines), stderr);
}

static int read_files(struct reading *reading, struct error *err)
{
    /* Where what is absent is deleted, nothing means that the last rollout has been. */
    enum emptiness emptiness = old_files.count > 0 ? EMPTY_IS_FINE : EMPTY_IS_ERROR;
    if (manifests_read(manifests_of_flags(), emptiness, read_new, reading, err) < 0)
        return -1;
    if (json_array_size(reading->review->faults) > 0) {
        print_findings(reading->review->slips, "error");
        print_findings(reading->review->faults, "error");
        return error_set(err, "what is invalid cannot be planned");
    }
    /* To compare what is rendered with what is not would show changes that nobody has made. */
    struct sources old = {old_files, .renders_directories = shared_flags.kustomizations.count > 0};
    return old_files.count > 0 ? manifests_read(old, EMPTY_IS_FINE, read_old, reading, err) : 0;
}

/* Whether a slip is refused is for the planner to say, which names the rollout but knows no line.
 */
static void place_refusal(const json_t *slips, struct error *err)
{
    AUTO_JSON json_t *refused = json_array();
    JSON_EACH (slip, slips) {
        AUTO_FREE char *title =
            xasprintf("%s %s/%s: spec.", json_str_at(slip, "kind"), json_str_at(slip, "namespace"),
                      json_str_at(slip, "name"));
        if (str_starts(err->message, title))
            json_array_append(refused, slip);
    }
    print_findings(refused, "error");
    if (json_array_size(refused) > 0)
        error_set(err, "what is invalid cannot be planned");
}

static json_t *make_report(struct session *session, struct error *err)
{
    const struct forecast_source source = live_source(session);
    AUTO_FORECASTER struct forecaster forecaster =
        forecaster_new(session ? &source : NULL, shared_flags.system_namespace, clock_wall());
    forecaster.show_env = show_env;
    AUTO_REVIEW struct review review = review_new();
    AUTO_JSON json_t *old = json_object();
    AUTO_JSON json_t *new = json_object();
    AUTO_JSON json_t *pruned = json_object();
    AUTO_JSON json_t *invalid = json_object();
    const char *namespace =
        session ? session->namespace : str_or(shared_flags.namespace, "default");
    if (read_files(&(struct reading){&forecaster, namespace, old, new, pruned, invalid, &review},
                   err) < 0)
        return NULL;
    json_t *report =
        comparison_report(&(struct comparison){&forecaster, old, new, pruned, invalid}, err);
    if (!report) {
        place_refusal(review.slips, err);
        return NULL;
    }
    json_array_extend(review.slips, review.doubts);
    print_findings(review.slips, "warning");
    return report;
}

static bool reads_standard_input(const struct string_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (streq(files->items[i], "-"))
            return true;
    return false;
}

static int run(const struct string_list *operands, struct error *err)
{
    (void)operands;
    if (reads_standard_input(&shared_flags.files) && reads_standard_input(&old_files))
        return error_set(err, "only one of -f and --from can read standard input");
    bool offline = old_files.count > 0;
    AUTO_SESSION struct session session = {0};
    if (!offline && session_open(&session, err) < 0)
        return -1;
    AUTO_JSON json_t *report = make_report(offline ? NULL : &session, err);
    if (!report)
        return -1;

    report_print(report);
    bool fails = fail_on ? report_gravity(report) >= change_class_parse(fail_on)
                         : json_true_at(report, "changed");
    return fails ? EXIT_NEGATIVE : EXIT_SUCCESS;
}

static const struct flag flags[] = {
    FLAGS_OF_FILES,
    {"from", FLAG_LIST, &old_files, "FILE",
     "Compare with these files, not a cluster. May be repeated."},
    {"fail-on", FLAG_STRING, &fail_on, NULL, "Exit 1 only from this class up.",
     .choices = FLAG_CHOICES("direct", "risky", "destructive", "replace")},
    {"prune", FLAG_BOOL, &prune, NULL,
     "Take the rollouts that -f lacks, in its namespaces, to be deleted."},
    {"show-env", FLAG_BOOL, &show_env, NULL,
     "Show values that may be secret, as of environment variables."},
    FLAG_OF_OUTPUT("markdown is for a pull request; name lists the rollouts that change.", "json",
                   "yaml", "markdown", "name"),
    FLAG_OF_NAMESPACE,
    FLAGS_OF_CLUSTER,
    FLAG_OF_SYSTEM_NAMESPACE,
    {NULL},
};

const struct command command_plan = {
    .name = "plan",
    .summary = "Show what applying rollouts would do",
    .usage = "(-f NEW | -k NEW) [--from OLD] [FLAGS]",
    .description = "Runs the operator's planner: the class of each change, the buffers that would\n"
                   "go, the pipelines that would pause, the riders, and the steps. Against a\n"
                   "cluster it only reads and dry-runs. Exits 0 for no change, 1 for changes and\n"
                   "2 for errors.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab plan -f rollouts/\n"
                   "  trimtab plan -k overlays/production --from ../main/overlays/production\n"
                   "  git show main:orders.yaml | trimtab plan -f orders.yaml --from - -o markdown",
    .flags = flags,
    .run = run,
};
