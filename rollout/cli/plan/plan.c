#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"
#include "rollout/cli/manifests.h"
#include "rollout/cli/plan/forecast.h"
#include "rollout/cli/plan/report.h"
#include "rollout/cli/terminal.h"

static struct string_list old_files;
static const char *fail_on;
static bool show_env;

/* The rollouts of some files. */
struct declarations {
    const char *namespace; /* of those that name none */
    json_t *rollouts;      /* by plural, then by "namespace/name"; as text, to save memory */
    json_t *problems;      /* of the invalid ones, which are left out */
    struct forecaster *configured; /* takes the ConfigMaps among them, unless it is NULL */
    struct forecaster *running;    /* takes the plain Numaflow objects among them, likewise */
    const json_t *checked;         /* like `rollouts`: what is known to be valid; or NULL */
};

static int add_rollout(const struct declarations *declarations, const struct manifest *manifest,
                       struct error *err)
{
    const json_t *object = manifest->object;
    const char *plural = manifest->kind->resource.plural;
    AUTO_FREE char *key = xasprintf("%s/%s", k8s_namespace(object), str_or(k8s_name(object), ""));
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    json_t *twin = json_at(declarations->checked, plural, key);
    bool same = streq(json_string_value(twin), text.data);
    if (!same && !manifest_check(manifest, declarations->problems))
        return 0;
    if (json_at(declarations->rollouts, plural, key))
        return error_set(err, "%s %s is declared twice", manifest->kind->resource.kind, key);
    json_put_at(declarations->rollouts, same ? json_incref(twin) : json_string_nocheck(text.data),
                plural, key);
    return 0;
}

static int declare(void *context, const struct manifest *manifest, struct error *err)
{
    const struct declarations *declarations = context;
    json_t *object = manifest->object;
    if (str_empty(k8s_namespace(object)))
        json_put_at(object, json_string(declarations->namespace), "metadata", "namespace");
    if (declarations->configured && streq(json_str_at(object, "kind"), k8s_config_maps.kind))
        return forecaster_configure(declarations->configured, object, err);
    if (declarations->running && manifest_wrapper(manifest))
        forecaster_run_plain(declarations->running, manifest_wrapper(manifest), object);
    if (!manifest->kind)
        return 0;
    if (!k8s_is_dns_name(k8s_namespace(object)))
        return error_set(err, "metadata.namespace is not the name of a namespace");
    if (shared_flags.namespace && !streq(k8s_namespace(object), shared_flags.namespace))
        return error_set(err, "it is in namespace %s, but -n says %s", k8s_namespace(object),
                         shared_flags.namespace);
    return add_rollout(declarations, manifest, err);
}

static int read_new(struct declarations *new, struct error *err)
{
    /* Against old files, nothing means that the last rollout has been deleted. */
    enum emptiness emptiness = old_files.count > 0 ? EMPTY_IS_FINE : EMPTY_IS_ERROR;
    if (manifests_read(&shared_flags.files, emptiness, declare, new, err) < 0)
        return -1;
    AUTO_BUF struct buf lines = {0};
    JSON_EACH (problem, new->problems)
        manifest_put_problem(&lines, problem);
    fputs(buf_text(&lines), stderr);
    return lines.length > 0 ? error_set(err, "an invalid rollout cannot be planned") : 0;
}

/* Platforms first, as pipelines meet their changes. */
static const enum kind_id order[KIND_COUNT] = {KIND_CONTROLLER, KIND_ISB, KIND_PIPELINE,
                                               KIND_MONO_VERTEX};

/* An invalid old spec never reached its child, so what ran then is not known. */
static int read_old(struct declarations *old, struct error *err)
{
    if (manifests_read(&old_files, EMPTY_IS_FINE, declare, old, err) < 0)
        return -1;
    JSON_EACH (problem, old->problems)
        complain("%s:%d: the old %s %s is invalid, so the new one is planned as new",
                 json_str_at(problem, "file"), (int)json_int_at(problem, "line"),
                 json_str_at(problem, "kind"), json_str_at(problem, "name"));
    return 0;
}

struct comparison {
    struct forecaster *forecaster;
    const json_t *old, *new; /* as in struct declarations */
    bool same_platforms;
};

/* Most of a repository is the same after a pull request, and need not go through the planner. */
static bool is_untouched(const struct comparison *comparison, const struct rollout_kind *kind,
                         const char *key)
{
    return !kind->platform && (comparison->same_platforms || !kind->uses_isb) &&
           json_equal(json_at(comparison->old, kind->resource.plural, key),
                      json_at(comparison->new, kind->resource.plural, key));
}

static int deploy_kind(const struct comparison *comparison, const struct rollout_kind *kind,
                       struct error *err)
{
    JSON_EACH_MEMBER (key, text, json_at(comparison->old, kind->resource.plural)) {
        if (is_untouched(comparison, kind, key))
            continue;
        AUTO_JSON json_t *rollout = json_parse(span_of(json_string_value(text)), NULL);
        if (forecaster_deploy(comparison->forecaster, kind, rollout, err) < 0)
            return -1;
    }
    return 0;
}

static int plan_kind(const struct comparison *comparison, const struct rollout_kind *kind,
                     json_t *entries, struct error *err)
{
    JSON_EACH_MEMBER (key, text, json_at(comparison->new, kind->resource.plural)) {
        if (is_untouched(comparison, kind, key)) {
            json_array_append_new(entries,
                                  report_unchanged(kind, span_of(json_string_value(text))));
            continue;
        }
        AUTO_JSON json_t *rollout = json_parse(span_of(json_string_value(text)), NULL);
        AUTO_JSON json_t *found = forecast(comparison->forecaster, kind, rollout, err);
        if (!found)
            return -1;
        json_array_append_new(entries, report_entry(kind, found, show_env));
    }
    JSON_EACH_MEMBER (key, text, json_at(comparison->old, kind->resource.plural)) {
        if (json_at(comparison->new, kind->resource.plural, key))
            continue;
        AUTO_JSON json_t *rollout = json_parse(span_of(json_string_value(text)), NULL);
        json_t *buffers = forecast_deletion(comparison->forecaster, kind, rollout);
        json_array_append_new(entries, report_deletion(kind, rollout, buffers));
    }
    return 0;
}

static bool platforms_are_same(const json_t *old, const json_t *new)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT;
         kind++) {
        const json_t *before = json_at(old, kind->resource.plural);
        const json_t *after = json_at(new, kind->resource.plural);
        if (kind->platform && before != after && !json_equal(before, after))
            return false;
    }
    return true;
}

static json_t *compare(struct forecaster *forecaster, const json_t *old, const json_t *new,
                       struct error *err)
{
    struct comparison comparison = {forecaster, old, new, platforms_are_same(old, new)};
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (deploy_kind(&comparison, &rollout_kinds[order[i]], err) < 0)
            return NULL;
    AUTO_JSON json_t *entries = json_array();
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (plan_kind(&comparison, &rollout_kinds[order[i]], entries, err) < 0)
            return NULL;
    return report_new(TAKE(entries));
}

static json_t *make_report(struct session *session, struct error *err)
{
    AUTO_FORECASTER struct forecaster forecaster = forecaster_new(session, show_env);
    const char *namespace =
        session ? session->namespace : str_or(shared_flags.namespace, "default");
    AUTO_JSON json_t *parts = json_pack("[{}, [], {}, []]");
    struct declarations new = {namespace, json_array_get(parts, 0), json_array_get(parts, 1),
                               session ? NULL : &forecaster};
    struct declarations old = {namespace, json_array_get(parts, 2), json_array_get(parts, 3),
                               .running = &forecaster, .checked = new.rollouts};
    if (read_new(&new, err) < 0 || (!session && read_old(&old, err) < 0))
        return NULL;
    return compare(&forecaster, old.rollouts, new.rollouts, err);
}

static bool reads_standard_input(const struct string_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (streq(files->items[i], "-"))
            return true;
    return false;
}

static int run(const char *operand, struct error *err)
{
    (void)operand;
    if (fail_on && change_class_parse(fail_on) == CHANGE_NONE)
        return error_set(err, "--fail-on takes direct, risky, destructive or replace");
    if (reads_standard_input(&shared_flags.files) && reads_standard_input(&old_files))
        return error_set(err, "only one of -f and --from can read standard input");
    bool offline = old_files.count > 0;
    AUTO_SESSION struct session session = {0};
    if (output_check(err, "json", "markdown") < 0 || (!offline && session_open(&session, err) < 0))
        return -1;
    AUTO_JSON json_t *report = make_report(offline ? NULL : &session, err);
    if (!report)
        return -1;

    AUTO_BUF struct buf out = {0};
    if (output_is("json"))
        print_json(report);
    else
        (output_is("markdown") ? report_put_markdown : report_put_text)(&out, report);
    fputs(buf_text(&out), stdout);
    bool fails =
        fail_on ? change_class_parse(json_str_at(report, "class")) >= change_class_parse(fail_on)
                : json_true_at(report, "changed");
    return fails ? EXIT_NEGATIVE : EXIT_SUCCESS;
}

static const struct flag flags[] = {
    FLAGS_OF_FILES,
    {"from", FLAG_LIST, &old_files, "FILE",
     "Compare with these files, not a cluster. May be repeated."},
    {"fail-on", FLAG_STRING, &fail_on, "CLASS",
     "Exit 1 only from this class up: direct, risky, destructive, replace."},
    {"show-env", FLAG_BOOL, &show_env, NULL,
     "Show values that may be secret, as of environment variables."},
    FLAG_OF_OUTPUT("json, or markdown for a pull request."),
    FLAG_OF_NAMESPACE,
    FLAGS_OF_CLUSTER,
    FLAG_OF_SYSTEM_NAMESPACE,
    {NULL},
};

const struct command command_plan = {
    .name = "plan",
    .summary = "Show what applying rollouts would do",
    .usage = "-f NEW [--from OLD] [FLAGS]",
    .description = "Runs the operator's planner: the class of each change, the buffers that would\n"
                   "go, the pipelines that would pause, the riders, and the steps. Against a\n"
                   "cluster it only reads and dry-runs. Exits 0 for no change, 1 for changes and\n"
                   "2 for errors.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab plan -f rollouts/\n"
                   "  git show main:orders.yaml | trimtab plan -f orders.yaml --from - -o markdown",
    .flags = flags,
    .run = run,
};
