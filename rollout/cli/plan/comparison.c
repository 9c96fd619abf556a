#include "rollout/cli/plan/comparison.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/plan/consents.h"
#include "rollout/cli/plan/report.h"

/* Platforms first, as pipelines meet their changes. They are deleted in the opposite order. */
static const enum kind_id order[KIND_COUNT] = {KIND_CONTROLLER, KIND_ISB, KIND_PIPELINE,
                                               KIND_MONO_VERTEX};

struct progress {
    const struct comparison *of;
    bool same_platforms;
    json_t *entries, *consents;
    json_t *followers; /* the entry of each replaced ISB, by its pipelines' namespace and name */
};

json_t *comparison_declare(json_t *objects, const char *plural, const json_t *object)
{
    AUTO_FREE char *key = xasprintf("%s/%s", k8s_namespace(object), str_or(k8s_name(object), ""));
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    json_put_at(objects, json_string_nocheck(text.data), plural, key);
    return json_at(objects, plural, key);
}

static json_t *parse(const json_t *text)
{
    return text ? json_parse(span_of(json_string_value(text)), NULL) : NULL;
}

static bool is_declared(const struct comparison *comparison, const struct rollout_kind *kind,
                        const char *namespace, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    return json_at(comparison->new, kind->resource.plural, key) != NULL;
}

static bool platforms_are_same(const struct comparison *comparison)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        if (kind->platform && !json_same(json_at(comparison->old, kind->resource.plural),
                                         json_at(comparison->new, kind->resource.plural)))
            return false;
    return true;
}

/* Most of a repository is the same after a pull request, and need not go through the planner. */
static bool is_untouched(const struct progress *progress, const struct rollout_kind *kind,
                         const char *key)
{
    return !kind->platform && progress->same_platforms &&
           json_equal(json_at(progress->of->old, kind->resource.plural, key),
                      json_at(progress->of->new, kind->resource.plural, key));
}

static void configure(const struct progress *progress)
{
    const char *plural = k8s_config_maps.plural;
    JSON_EACH_MEMBER (key, text, json_at(progress->of->new, plural)) {
        AUTO_JSON json_t *after = parse(text);
        AUTO_JSON json_t *live = forecaster_configure(progress->of->forecaster, after);
        AUTO_JSON json_t *old = parse(json_at(progress->of->old, plural, key));
        consents_add_new(progress->consents, k8s_config_maps.kind, live ? live : old, after);
    }
}

static int deploy_old(const struct progress *progress, const struct rollout_kind *kind,
                      struct error *err)
{
    JSON_EACH_MEMBER (key, text, json_at(progress->of->old, kind->resource.plural)) {
        AUTO_JSON json_t *rollout = is_untouched(progress, kind, key) ? NULL : parse(text);
        if (rollout && forecaster_deploy(progress->of->forecaster, kind, rollout, err) < 0)
            return -1;
    }
    return 0;
}

/* An ISB's trial is promoted only once all of its pipelines have moved to it. */
static void note_straggler(const struct progress *progress, const json_t *found)
{
    const json_t *rollout = json_at(found, "applied");
    json_t *isb = json_at(progress->followers, k8s_namespace(rollout), k8s_name(rollout));
    if (!streq(json_str_at(isb, "route"), "trial") || json_true_at(found, "replaced") ||
        !json_true_at(isb, "replaced"))
        return;
    json_put_at(isb, json_false(), "replaced");
    json_t *steps = json_at(isb, "steps");
    json_array_insert_new(
        steps, json_array_size(steps) - 1,
        json_pack("{s:s, s:o}", "step", "Wait", "message",
                  json_message("Wait for PipelineRollout %s, which cannot move as it is, and fail "
                               "the trial if that takes too long",
                               k8s_name(rollout))));
}

static void add_entry(const struct progress *progress, const struct rollout_kind *kind,
                      const json_t *found)
{
    const json_t *rollout = json_at(found, "applied");
    json_t *entry = report_entry(kind, found, progress->of->forecaster->show_env);
    json_array_append_new(progress->entries, entry);
    consents_add_new(progress->consents, kind->resource.kind, json_at(found, "stored"), rollout);
    if (kind->uses_isb && streq(json_str_at(found, "class"), change_class_name(CHANGE_REPLACE)))
        note_straggler(progress, found);
    if (json_true_at(found, "replaced") || json_at(found, "created"))
        JSON_EACH (name, json_at(found, "dependants"))
            json_put_at(progress->followers, json_incref(entry), k8s_namespace(rollout),
                        json_string_value(name));
}

static int plan_new(const struct progress *progress, const struct rollout_kind *kind,
                    struct error *err)
{
    JSON_EACH_MEMBER (key, text, json_at(progress->of->new, kind->resource.plural)) {
        if (is_untouched(progress, kind, key)) {
            json_array_append_new(progress->entries,
                                  report_unchanged(kind, span_of(json_string_value(text))));
            continue;
        }
        AUTO_JSON json_t *rollout = parse(text);
        AUTO_JSON json_t *found = forecast(progress->of->forecaster, kind, rollout, err);
        if (!found)
            return -1;
        add_entry(progress, kind, found);
    }
    return 0;
}

/* Those that are not in the files. One that cannot be planned has failed, and so stays. */
static void plan_followers(const struct progress *progress)
{
    struct forecaster *forecaster = progress->of->forecaster;
    JSON_EACH_MEMBER (namespace, names, progress->followers) {
        JSON_EACH_MEMBER (name, isb, names) {
            if (json_at(progress->of->pruned, namespace) ||
                is_declared(progress->of, PIPELINE_ROLLOUT, namespace, name))
                continue;
            AUTO_JSON json_t *rollout =
                forecaster_get(forecaster, PIPELINE_ROLLOUT, namespace, name);
            AUTO_JSON json_t *found =
                forecast(forecaster, PIPELINE_ROLLOUT, rollout, &(struct error){0});
            if (streq(json_str_at(found, "class"), change_class_name(CHANGE_REPLACE)))
                add_entry(progress, PIPELINE_ROLLOUT, found);
        }
    }
}

static int plan_deletions(const struct progress *progress, const struct rollout_kind *kind,
                          const char *namespace, struct error *err)
{
    struct forecaster *forecaster = progress->of->forecaster;
    AUTO_JSON json_t *names = forecaster_names(forecaster, kind, namespace, err);
    JSON_EACH (name, names) {
        if (is_declared(progress->of, kind, namespace, json_string_value(name)))
            continue;
        AUTO_JSON json_t *found =
            forecast_deletion(forecaster, kind, namespace, json_string_value(name), err);
        if (!found)
            return -1;
        json_array_append_new(progress->entries, report_deletion(kind, found));
    }
    return names ? 0 : -1;
}

json_t *comparison_report(const struct comparison *comparison, struct error *err)
{
    AUTO_JSON json_t *entries = json_array();
    AUTO_JSON json_t *consents = json_array();
    AUTO_JSON json_t *followers = json_object();
    const struct progress progress = {comparison, platforms_are_same(comparison), entries, consents,
                                      followers};
    configure(&progress);
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (deploy_old(&progress, &rollout_kinds[order[i]], err) < 0)
            return NULL;
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (plan_new(&progress, &rollout_kinds[order[i]], err) < 0)
            return NULL;
    plan_followers(&progress);
    for (size_t i = KIND_COUNT; i-- > 0;)
        JSON_EACH_MEMBER (namespace, nothing, comparison->pruned)
            if (plan_deletions(&progress, &rollout_kinds[order[i]], namespace, err) < 0)
                return NULL;
    return report_new(entries, consents);
}
