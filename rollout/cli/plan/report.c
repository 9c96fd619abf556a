#include "rollout/cli/plan/report.h"

#include "core/parse.h"
#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cli/output.h"
#include "rollout/cli/plan/secrets.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"

static json_t *shown(const json_t *difference, const char *side, bool show_env)
{
    json_t *value = json_at(difference, side);
    return show_env ? json_incref(value) : secrets_masked(json_at(difference, "path"), value);
}

/* Rules name a field, such as edges.from, which is puzzling where a whole item comes or goes. */
static json_t *rule_of(const json_t *difference, const char *rule)
{
    const json_t *path = json_at(difference, "path");
    if (json_true_at(difference, "reordered"))
        return json_string("its items change places");
    bool is_item = json_array_size(path) == 2 && path_step_name(json_array_get(path, 1));
    if (!is_item || !str_ends(rule, " changes"))
        return json_string(rule);
    return json_sprintf("it is %s, so %s", json_at(difference, "after") ? "added" : "removed",
                        rule);
}

static void add_change(json_t *entry, const json_t *difference, const char *class, const char *rule,
                       bool show_env)
{
    AUTO_BUF struct buf path = {0};
    path_format(json_at(difference, "path"), &path);
    json_array_append_new(json_at(entry, "changes"),
                          json_pack("{s:s, s:o*, s:o*, s:s, s:o}", "path", buf_text(&path),
                                    "before", shown(difference, "before", show_env), "after",
                                    shown(difference, "after", show_env), "class", class, "rule",
                                    rule_of(difference, rule)));
    if (change_class_parse(class) > change_class_parse(json_str_at(entry, "class")))
        json_put_at(entry, json_string(class), "class");
}

static json_t *object_or_empty(const json_t *value)
{
    return json_is_object(value) ? json_copy((json_t *)value) : json_object();
}

/* What reaches the child at once, whatever the class of the rest. */
static json_t *settings_of(const struct rollout_kind *kind, const json_t *rollout)
{
    const json_t *metadata = rollout_metadata(kind, rollout);
    json_t *lifecycle = object_or_empty(json_at(rollout_spec(kind, rollout), "lifecycle"));
    if (kind->pauses && str_empty(json_str_at(lifecycle, "desiredPhase")))
        json_put_at(lifecycle, json_string("Running"), "desiredPhase");
    return json_pack("{s:o, s:{s:o, s:o}}", "lifecycle", lifecycle, "metadata", "labels",
                     object_or_empty(json_at(metadata, "labels")), "annotations",
                     object_or_empty(json_at(metadata, "annotations")));
}

/* What steers Trimtab, and reaches no child. Only known members, as a misspelt `riders` could hold
 * a Secret. */
static json_t *policy_of(const struct rollout_kind *kind, const json_t *rollout)
{
    (void)kind;
    json_t *spec = json_pack("{s:O*, s:O*, s:O*}", "strategy", json_at(rollout, "spec", "strategy"),
                             "heal", json_at(rollout, "spec", "heal"), "revisionHistoryLimit",
                             json_at(rollout, "spec", "revisionHistoryLimit"));
    return json_pack("{s:{s:o, s:{s:{s:s*, s:s*}}}}", "rollout", "spec", spec, "metadata",
                     "annotations", ANNOTATION_SUSPEND, k8s_annotation(rollout, ANNOTATION_SUSPEND),
                     ANNOTATION_ALLOW_LOSS, k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS));
}

static json_t *differences_in(json_t *(*part_of)(const struct rollout_kind *, const json_t *),
                              const struct rollout_kind *kind, const json_t *found)
{
    AUTO_JSON json_t *before = part_of(kind, json_at(found, "stored"));
    AUTO_JSON json_t *after = part_of(kind, json_at(found, "applied"));
    return diff_json(before, after);
}

/* The planner's differences are those of the child's content only. */
static void add_other_changes(json_t *entry, const struct rollout_kind *kind, const json_t *found,
                              bool show_env)
{
    AUTO_JSON json_t *settings = differences_in(settings_of, kind, found);
    JSON_EACH (difference, settings) {
        if (json_has_string(json_at(difference, "path"), NUMAFLOW_INSTANCE))
            add_change(entry, difference, "replace", "the controller's instance changes", show_env);
        else
            add_change(entry, difference, "direct", "safe while running", show_env);
    }
    AUTO_JSON json_t *policy = differences_in(policy_of, kind, found);
    JSON_EACH (difference, policy)
        add_change(entry, difference, "none", "changes only what Trimtab does", show_env);
}

/* Metadata is only added to, and the server fills in most of `lifecycle`. That leaves the pause. */
static void add_changes_to_adoptee(json_t *entry, const struct rollout_kind *kind,
                                   const json_t *found, bool show_env)
{
    bool was_paused = pipeline_wants_pause(json_at(found, "adopted", "spec"));
    if (was_paused == pipeline_wants_pause(rollout_spec(kind, json_at(found, "applied"))))
        return;
    AUTO_JSON json_t *difference =
        json_pack("{s:[s, s], s:s, s:s}", "path", "lifecycle", "desiredPhase", "before",
                  was_paused ? "Paused" : "Running", "after", was_paused ? "Running" : "Paused");
    add_change(entry, difference, "direct", "safe while running", show_env);
}

static void add_graph_items(json_t *graph, const char *list, const json_t *spec, const char *mark)
{
    AUTO_BUF struct buf name = {0};
    JSON_EACH (item, json_at(spec, list)) {
        if (!diff_item_name(item, &name))
            continue;
        json_t *known = json_at(graph, list, name.data);
        if (known)
            json_put_at(known, json_string("kept"), "change");
        else
            json_put_at(graph,
                        json_pack("{s:O*, s:O*, s:O*, s:s}", "name", json_at(item, "name"), "from",
                                  json_at(item, "from"), "to", json_at(item, "to"), "change", mark),
                        list, name.data);
    }
}

static json_t *graph_of(const json_t *before, const json_t *after)
{
    json_t *graph = json_object();
    for (const char *const *list = JSON_PATH("vertices", "edges"); *list; list++) {
        add_graph_items(graph, *list, before, "removed");
        add_graph_items(graph, *list, after, "added");
        json_t *items = json_array();
        JSON_EACH_MEMBER (name, item, json_at(graph, *list))
            json_array_append(items, item);
        json_put_at(graph, items, *list);
    }
    return graph;
}

static json_t *entry_new(const struct rollout_kind *kind, const json_t *rollout, const char *action,
                         enum change_class class)
{
    return json_pack(
        "{s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:b, s:[], s:[], s:[], s:[], s:[], s:[], s:[]}",
        "kind", kind->resource.kind, "namespace", k8s_namespace(rollout), "name", k8s_name(rollout),
        "action", action, "class", change_class_name(class), "route", "none", "pauses", false,
        "replaced", false, "changes", "riders", "deletedChildren", "deletedBuffers",
        "pausedPipelines", "unmanagedPipelines", "steps");
}

static void add_step(json_t *entry, const char *step, const char *message)
{
    json_array_append_new(json_at(entry, "steps"),
                          json_pack("{s:s, s:s}", "step", step, "message", message));
}

static const char *action_of(const json_t *entry, const json_t *found)
{
    size_t changes =
        json_array_size(json_at(entry, "changes")) + json_array_size(json_at(entry, "riders"));
    if (json_at(found, "created"))
        return "create";
    if (json_at(found, "adopted"))
        return "adopt";
    if (json_true_at(found, "heals") && changes == json_array_size(json_at(found, "differences")))
        return "heal";
    return changes > 0 || json_at(found, "class") ? "update" : "none";
}

static void copy_preview(json_t *entry, const json_t *found)
{
    for (const char *const *key = JSON_PATH("class", "cause", "route", "pauses", "replaced",
                                            "deletedChildren", "deletedBuffers", "pausedPipelines",
                                            "unmanagedPipelines", "backlog", "policies", "steps");
         *key; key++)
        if (json_at(found, *key))
            json_put_at(entry, json_incref(json_at(found, *key)), *key);
}

/* The planner's steps are those for the child's content and its riders only. */
static void add_plan(json_t *entry, const json_t *found)
{
    bool updates_settings = !streq(json_str_at(entry, "class"), "none");
    copy_preview(entry, found);
    if (json_at(found, "created") || json_at(found, "adopted") || json_at(found, "class"))
        return;
    if (updates_settings)
        add_step(entry, "Update", "Update the child's lifecycle or metadata in place");
    else if (json_array_size(json_at(entry, "riders")) > 0)
        json_put_at(entry, json_string(change_class_name(CHANGE_DIRECT)), "class");
    else
        json_array_clear(json_at(entry, "steps"));
}

json_t *report_entry(const struct rollout_kind *kind, const json_t *found, bool show_env)
{
    const json_t *rollout = json_at(found, "applied");
    bool creates = json_at(found, "created");
    bool adopts = json_at(found, "adopted");
    json_t *entry =
        entry_new(kind, rollout, "none", creates || adopts ? CHANGE_DIRECT : CHANGE_NONE);
    JSON_EACH (difference, json_at(found, "differences"))
        add_change(entry, difference, json_str_at(difference, "class"),
                   json_str_at(difference, "rule"), show_env);
    if (adopts)
        add_changes_to_adoptee(entry, kind, found, show_env);
    else if (!creates)
        add_other_changes(entry, kind, found, show_env);
    json_put_at(entry, report_riders(json_at(found, "stored"), rollout), "riders");
    add_plan(entry, found);
    json_put_at(entry, json_string(action_of(entry, found)), "action");
    if (!json_at(found, "route") && !streq(json_str_at(entry, "class"), "none"))
        json_put_at(entry, json_string("direct"), "route");
    if (kind->uses_isb && (creates || json_at(found, "before")))
        json_put_at(entry, graph_of(json_at(found, "before"), rollout_spec(kind, rollout)),
                    "graph");
    return entry;
}

json_t *report_unchanged(const struct rollout_kind *kind, struct span rollout)
{
    AUTO_JSON json_t *head =
        json_pack("{s:o}", "metadata", json_parse(scan_at(rollout, "metadata"), NULL));
    return entry_new(kind, head, "none", CHANGE_NONE);
}

json_t *report_deletion(const struct rollout_kind *kind, const json_t *found)
{
    const json_t *rollout = json_at(found, "stored");
    json_t *entry = entry_new(kind, rollout, "delete", CHANGE_DESTRUCTIVE);
    copy_preview(entry, found);
    json_put_at(entry, json_string("it is no longer declared"), "cause");
    json_put_at(entry, report_riders(rollout, NULL), "riders");
    return entry;
}

json_t *report_new(json_t *entries, json_t *config_maps, json_t *consents, json_t *policies)
{
    enum change_class highest = CHANGE_NONE;
    bool changed = json_array_size(config_maps) + json_array_size(consents) > 0;
    JSON_EACH (entry, entries) {
        enum change_class class = change_class_parse(json_str_at(entry, "class"));
        highest = MAX(highest, class);
        changed |= !streq(json_str_at(entry, "action"), "none");
    }
    JSON_EACH (policy, policies)
        changed |= !streq(json_str_at(policy, "change"), "none");
    return json_pack("{s:b, s:s, s:O, s:O, s:O, s:O}", "changed", changed, "class",
                     change_class_name(highest), "consents", consents, "configMaps", config_maps,
                     "policies", policies, "rollouts", entries);
}

enum change_class report_gravity(const json_t *report)
{
    enum change_class class = change_class_parse(json_str_at(report, "class"));
    return json_array_size(json_at(report, "consents")) > 0 ? MAX(class, CHANGE_DESTRUCTIVE)
                                                            : class;
}

static void print_names(const json_t *report)
{
    JSON_EACH (entry, json_at(report, "rollouts"))
        if (!streq(json_str_at(entry, "action"), "none"))
            output_print_name(json_str_at(entry, "kind"), json_str_at(entry, "name"));
}

void report_print(const json_t *report)
{
    AUTO_BUF struct buf out = {0};
    if (output_is_data())
        output_print(report);
    else if (output_is("name"))
        print_names(report);
    else
        (output_is("markdown") ? report_put_markdown : report_put_text)(&out, report);
    fputs(buf_text(&out), stdout);
}
