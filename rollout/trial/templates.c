#include "rollout/trial/templates.h"

#include "rollout/api/limits.h"

#include <string.h>

enum {
    /* Each takes a round of the pass to read. */
    TEMPLATE_LIMIT = 16
};

const struct k8s_resource argo_analysis_templates = {ARGO_API, "AnalysisTemplate",
                                                     "analysistemplates"};
const struct k8s_resource argo_cluster_analysis_templates = {ARGO_API, "ClusterAnalysisTemplate",
                                                             "clusteranalysistemplates", true};

struct merge {
    struct round *r;
    json_t *spec;
    json_t *seen;       /* a set of "kind name" */
    json_t *named;      /* the entries of `spec`, by their list and their name */
    struct extent read; /* of the templates so far */
};

PRINTF(2, 3) static bool refuse(struct round *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    round_fail(r, "InvalidAnalysis", "spec.strategy.analysis: %s", round_vtext(r, format, args));
    va_end(args);
    round_wake_at(r, r->now + UNWATCHED_POLL);
    return false;
}

static bool is_within_limit(struct round *r, struct extent extent, const char *what)
{
    AUTO_FREE char *excess = extent_excess(extent, analysis_limit);
    return !excess || refuse(r, "its %s come to %s; use fewer or smaller ones", what, excess);
}

static bool has_value(const json_t *argument)
{
    return json_at(argument, "value") || json_at(argument, "valueFrom");
}

static bool add_arguments(struct merge *merge, const json_t *arguments, const char *title)
{
    JSON_EACH (argument, arguments) {
        const char *name = str_or(json_str_at(argument, "name"), "");
        json_t *known = json_at(merge->named, "args", name);
        if (!known) {
            known = json_copy(argument);
            json_array_append(json_at(merge->spec, "args"), known);
            json_put_at(merge->named, known, "args", name);
        } else if (!has_value(known)) {
            json_object_update(known, argument);
        } else if (has_value(argument) && !json_equal(known, argument)) {
            return refuse(merge->r,
                          "%s gives argument %s another value than an earlier template; "
                          "make them agree",
                          title, name);
        }
    }
    return true;
}

/* Within a template the first entry of a name counts. Two templates must not share one. */
static bool add_entries(struct merge *merge, const json_t *spec, const char *field, const char *key,
                        const char *title)
{
    AUTO_JSON json_t *entries = json_index(json_at(spec, field), key);
    JSON_EACH_MEMBER (name, entry, entries) {
        if (json_at(merge->named, field, name))
            return refuse(merge->r, "%s has %s %s, and so has another template; rename one", title,
                          field, name);
        if (!json_at(merge->spec, field))
            json_put_at(merge->spec, json_array(), field);
        json_array_append(json_at(merge->spec, field), entry);
        json_put_at(merge->named, json_incref(entry), field, name);
    }
    return true;
}

static bool add_templates(struct merge *merge, const json_t *references);

static bool add_template(struct merge *merge, const json_t *reference)
{
    struct round *r = merge->r;
    const struct k8s_resource *resource = json_true_at(reference, "clusterScope")
                                              ? &argo_cluster_analysis_templates
                                              : &argo_analysis_templates;
    const char *name = json_str_at(reference, "templateName");
    if (!k8s_is_dns_name(name))
        return refuse(r, "a templateName is missing or is no valid name; correct it");
    const char *title = round_text(r, "%s %s", resource->kind, name);
    if (json_at(merge->seen, title))
        return true;
    json_put_at(merge->seen, json_true(), title);
    if (json_object_size(merge->seen) > TEMPLATE_LIMIT)
        return refuse(r, "it has more than %d templates; combine some", TEMPLATE_LIMIT);

    const struct answer *answer = round_ask(
        r, (struct k8s_request){K8S_GET, resource, .name = name}, round_keep(r, json_object()));
    if (!answer)
        return false;
    if (!answer->object)
        return refuse(r, "there is no %s; create it, or correct the name", title);
    const json_t *spec = json_at(answer->object, "spec");
    extent_add(&merge->read, extent_of(spec), 1);
    return is_within_limit(r, merge->read, "templates") &&
           add_arguments(merge, json_at(spec, "args"), title) &&
           add_entries(merge, spec, "metrics", "name", title) &&
           add_entries(merge, spec, "dryRun", "metricName", title) &&
           add_entries(merge, spec, "measurementRetention", "metricName", title) &&
           add_templates(merge, json_at(spec, "templates"));
}

/* One at a time, since a reply is kept for the rest of the pass, and may be the one too many. */
static bool add_templates(struct merge *merge, const json_t *references)
{
    JSON_EACH (reference, references)
        if (!add_template(merge, reference))
            return false;
    return true;
}

/* A run cannot resolve a `fieldRef`, which speaks of the rollout. */
static const char *field_of(struct round *r, const char *path)
{
    static const char *const maps[] = {"labels", "annotations"};
    for (size_t i = 0; i < COUNT(maps); i++) {
        const char *head = round_text(r, "metadata.%s['", maps[i]);
        if (str_starts(path, head) && str_ends(path + strlen(head), "']"))
            return json_str_at(
                r->rollout->object, "metadata", maps[i],
                round_text(r, "%.*s", (int)(strlen(path) - strlen(head) - 2), path + strlen(head)));
    }
    return str_starts(path, "metadata.")
               ? json_str_at(r->rollout->object, "metadata", path + strlen("metadata."))
               : NULL;
}

static bool fill_argument(struct round *r, json_t *argument, const json_t *own,
                          const json_t *built_in)
{
    const char *name = str_or(json_str_at(argument, "name"), "");
    const json_t *given = json_at(own, name);
    if (has_value(given)) {
        json_put_at(argument, json_incref(json_at(given, "value")), "value");
        json_put_at(argument, json_incref(json_at(given, "valueFrom")), "valueFrom");
    }
    const char *path = json_str_at(argument, "valueFrom", "fieldRef", "fieldPath");
    if (json_at(built_in, name) || path) {
        json_put_at(argument,
                    json_string(json_at(built_in, name) ? json_str_at(built_in, name)
                                                        : field_of(r, str_or(path, ""))),
                    "value");
        json_remove_at(argument, "valueFrom");
    }
    return has_value(argument) ||
           refuse(r, "argument %s has no value; give it one under args", name);
}

json_t *templates_merge(struct round *r, const char *promoted, const char *trial)
{
    struct merge merge = {r, round_keep(r, json_pack("{s:[], s:[]}", "metrics", "args")),
                          round_keep(r, json_object()), round_keep(r, json_object())};
    if (!add_templates(&merge, json_at(r->rollout->strategy, "analysis", "templates")))
        return NULL;
    const char *kind = r->kind->variable;
    AUTO_JSON json_t *built_in =
        json_pack("{s++:s, s++:s, s+:s}", "upgrading-", kind, "-name", trial, "promoted-", kind,
                  "-name", promoted, kind, "-namespace", r->namespace);
    const json_t *arguments = json_at(merge.spec, "args");
    AUTO_JSON json_t *own = json_index(json_at(r->rollout->strategy, "analysis", "args"), "name");
    struct extent filled = {0}; /* many may take the same long annotation */
    JSON_EACH (argument, arguments) {
        if (!fill_argument(r, argument, own, built_in))
            return NULL;
        extent_add(&filled, extent_of(argument), 1);
        if (!is_within_limit(r, filled, "arguments"))
            return NULL;
    }
    return merge.spec;
}
