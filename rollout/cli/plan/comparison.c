#include "rollout/cli/plan/comparison.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/plan/consents.h"
#include "rollout/cli/plan/forecast.h"
#include "rollout/cli/plan/policies.h"
#include "rollout/cli/plan/report.h"
#include "rollout/numaflow/pipeline.h"

/* Platforms first, as pipelines meet their changes. They are deleted in the opposite order. */
static const enum kind_id order[KIND_COUNT] = {KIND_CONTROLLER, KIND_ISB, KIND_PIPELINE,
                                               KIND_MONO_VERTEX};

struct progress {
    const struct comparison *of;
    bool same_platforms;
    json_t *entries, *config_maps, *consents, *policies;
    json_t *followers; /* the entry of each replaced ISB, by its pipelines' namespace and name */
    json_t *tried;     /* the entry of each ISB that gets a trial, by its own */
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

static void add_config_map(const struct progress *progress, const json_t *before,
                           const json_t *after)
{
    const json_t *object = after ? after : before;
    if (before && after && json_same(json_at(before, "data"), json_at(after, "data")))
        return;
    json_array_append_new(progress->config_maps,
                          json_pack("{s:s, s:s, s:s}", "namespace", k8s_namespace(object), "name",
                                    str_or(k8s_name(object), ""), "change",
                                    !after   ? "removed"
                                    : before ? "changed"
                                             : "added"));
    consents_of_config_map(progress->consents, &progress->of->forecaster->cluster->config, before,
                           after);
}

/* All are taken in before any is judged, as one may leave the choice to another. */
static void configure(const struct progress *progress)
{
    const json_t *old = json_at(progress->of->old, k8s_config_maps.plural);
    const json_t *new = json_at(progress->of->new, k8s_config_maps.plural);
    AUTO_JSON json_t *pairs = json_array();
    JSON_EACH_MEMBER (key, text, new) {
        json_t *after = parse(text);
        json_t *live = forecaster_configure(progress->of->forecaster, after);
        json_array_append_new(pairs,
                              json_pack("{s:o*, s:o}", "before",
                                        live ? live : parse(json_at(old, key)), "after", after));
    }
    JSON_EACH_MEMBER (key, text, old)
        if (!json_at(new, key))
            json_array_append_new(pairs, json_pack("{s:o}", "before", parse(text)));
    JSON_EACH (pair, pairs)
        add_config_map(progress, json_at(pair, "before"), json_at(pair, "after"));
}

static void govern(const struct progress *progress)
{
    const json_t *old = json_at(progress->of->old, POLICY->resource.plural);
    const json_t *new = json_at(progress->of->new, POLICY->resource.plural);
    JSON_EACH_MEMBER (key, text, new) {
        AUTO_JSON json_t *after = parse(text);
        json_t *live = forecaster_govern(progress->of->forecaster, after);
        AUTO_JSON json_t *before = live ? live : parse(json_at(old, key));
        policies_note_change(progress->policies, before, after);
    }
    JSON_EACH_MEMBER (key, text, old) {
        AUTO_JSON json_t *before = json_at(new, key) ? NULL : parse(text);
        if (before)
            policies_note_change(progress->policies, before, NULL);
    }
}

static int deploy_old(const struct progress *progress, const struct rollout_kind *kind,
                      struct error *err)
{
    JSON_EACH_MEMBER (key, text, json_at(progress->of->old, kind->resource.plural)) {
        AUTO_JSON json_t *rollout = is_untouched(progress, kind, key) ? NULL : parse(text);
        if (!rollout)
            forecaster_count_in(progress->of->forecaster, kind, span_of(json_string_value(text)));
        else if (forecaster_deploy(progress->of->forecaster, kind, rollout, err) < 0)
            return -1;
    }
    return 0;
}

/* Unless it is forced, an ISB's trial is promoted only once all that name it have moved to it. */
static void note_straggler(const struct progress *progress, const json_t *found)
{
    const json_t *rollout = json_at(found, "applied");
    json_t *isb = json_at(progress->tried, k8s_namespace(rollout),
                          pipeline_isb_name(rollout_spec(PIPELINE_ROLLOUT, rollout)));
    if (json_true_at(found, "replaced") || !json_true_at(isb, "replaced") ||
        json_find(json_at(isb, "steps"), "step", "Unassessed"))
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
    consents_of_rollout(progress->consents, &progress->of->forecaster->cluster->config,
                        json_at(found, "stored"), rollout);
    AUTO_FREE char *key = xasprintf("%s/%s", k8s_namespace(rollout), k8s_name(rollout));
    if (json_at(progress->of->invalid, kind->resource.plural, key))
        json_array_insert_new(
            json_at(entry, "steps"), 0,
            json_pack("{s:s, s:s}", "step", "Wait", "message",
                      "Plan this against the cluster: the old spec is invalid, so "
                      "an earlier one may run, and these steps assume that none does"));
    if (kind->uses_isb && streq(json_str_at(found, "class"), change_class_name(CHANGE_REPLACE)))
        note_straggler(progress, found);
    if (kind->hosts_buffers && json_at(found, "tried"))
        json_put_at(progress->tried, json_incref(entry), k8s_namespace(rollout), k8s_name(rollout));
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

static void plan_blind_deletions(const struct progress *progress, const struct rollout_kind *kind)
{
    JSON_EACH_MEMBER (key, text, json_at(progress->of->invalid, kind->resource.plural)) {
        if (json_at(progress->of->new, kind->resource.plural, key))
            continue;
        AUTO_JSON json_t *found =
            json_pack("{s:o, s:s, s:[{s:s, s:s}]}", "stored", parse(text), "route", "direct",
                      "steps", "step", "Delete", "message",
                      "Delete whatever it still runs, which is not known, as its spec is invalid");
        json_array_append_new(progress->entries, report_deletion(kind, found));
    }
}

json_t *comparison_report(const struct comparison *comparison, struct error *err)
{
    AUTO_JSON json_t *entries = json_array();
    AUTO_JSON json_t *config_maps = json_array();
    AUTO_JSON json_t *consents = json_array();
    AUTO_JSON json_t *policies = json_array();
    AUTO_JSON json_t *followers = json_object();
    AUTO_JSON json_t *tried = json_object();
    const struct progress progress = {comparison, platforms_are_same(comparison),
                                      entries,    config_maps,
                                      consents,   policies,
                                      followers,  tried};
    configure(&progress);
    govern(&progress);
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
    for (size_t i = 0; i < KIND_COUNT; i++)
        plan_blind_deletions(&progress, &rollout_kinds[i]);
    policies_note_waves(policies, entries);
    return report_new(entries, config_maps, consents, policies);
}
