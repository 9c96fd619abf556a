#include "rollout/cli/report.h"

#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"
#include "k8s/object.h"

#define MASK "(hidden)"

enum {
    VALUE_LIMIT = 200
};

/* A copy of `value` with each `value` below an `env` hidden, or everything if it is `hidden`. */
static json_t *masked(const json_t *value, bool in_env, bool hidden)
{
    if (!value || hidden)
        return value ? json_string(MASK) : NULL;
    json_t *copy = json_copy((json_t *)value);
    JSON_EACH (item, value)
        json_array_set_new(copy, item_index, masked(item, in_env, false));
    JSON_EACH_MEMBER (key, member, value)
        json_object_set_new(
            copy, key, masked(member, in_env || streq(key, "env"), in_env && streq(key, "value")));
    return copy;
}

static json_t *shown(const json_t *difference, const char *side, bool show_env)
{
    bool in_env = false;
    bool hidden = false;
    JSON_EACH (step, json_at(difference, "path")) {
        hidden |= in_env && streq(json_string_value(step), "value");
        in_env |= streq(json_string_value(step), "env");
    }
    const json_t *value = json_at(difference, side);
    return show_env ? json_deep_copy(value) : masked(value, in_env, hidden);
}

static void add_change(json_t *entry, const json_t *difference, const char *class, const char *rule,
                       bool show_env)
{
    AUTO_BUF struct buf path = {0};
    path_format(json_at(difference, "path"), &path);
    json_array_append_new(
        json_at(entry, "changes"),
        json_pack("{s:s, s:o*, s:o*, s:s, s:s}", "path", buf_text(&path), "before",
                  shown(difference, "before", show_env), "after",
                  shown(difference, "after", show_env), "class", class, "rule",
                  json_true_at(difference, "reordered") ? "its items change places" : rule));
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

static json_t *policy_of(const struct rollout_kind *kind, const json_t *rollout)
{
    json_t *spec = object_or_empty(json_at(rollout, "spec"));
    json_remove_at(spec, kind->definition);
    return json_pack("{s:o}", "spec", spec);
}

static void add_other_changes(json_t *entry, const struct rollout_kind *kind, const json_t *stored,
                              const json_t *rollout, bool show_env)
{
    static const struct {
        json_t *(*part_of)(const struct rollout_kind *kind, const json_t *rollout);
        const char *class, *rule;
    } parts[] = {
        {settings_of, "direct", "safe while running"},
        {policy_of, "none", "changes only what Trimtab does"},
    };
    for (size_t i = 0; i < COUNT(parts); i++) {
        AUTO_JSON json_t *before = parts[i].part_of(kind, stored);
        AUTO_JSON json_t *after = parts[i].part_of(kind, rollout);
        AUTO_JSON json_t *differences = diff_json(before, after);
        JSON_EACH (difference, differences)
            add_change(entry, difference, parts[i].class, parts[i].rule, show_env);
    }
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
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:[], s:[], s:[], s:[], s:[]}", "kind",
                     kind->resource.kind, "namespace", k8s_namespace(rollout), "name",
                     k8s_name(rollout), "action", action, "class", change_class_name(class),
                     "changes", "buffers", "pauses", "unmanaged", "steps");
}

static void add_step(json_t *entry, const char *step, const char *text)
{
    json_array_append_new(json_at(entry, "steps"),
                          json_pack("{s:s, s:s}", "step", step, "text", text));
}

json_t *report_entry(const struct rollout_kind *kind, const json_t *rollout, const json_t *found,
                     bool show_env)
{
    const json_t *stored = json_at(found, "stored");
    bool creates = json_at(found, "created");
    json_t *entry = entry_new(kind, rollout, creates ? "create" : "update",
                              creates ? CHANGE_DIRECT : CHANGE_NONE);
    JSON_EACH (difference, json_at(found, "differences"))
        add_change(entry, difference, json_str_at(difference, "class"),
                   json_str_at(difference, "rule"), show_env);
    if (!creates)
        add_other_changes(entry, kind, stored, rollout, show_env);
    for (const char *const *key =
             JSON_PATH("class", "cause", "buffers", "pauses", "unmanaged", "steps");
         *key; key++)
        if (json_at(found, *key))
            json_put_at(entry, json_incref(json_at(found, *key)), *key);

    bool planned = creates || json_at(found, "class");
    if (json_true_at(found, "heals"))
        json_put_at(entry, json_string("heal"), "action");
    else if (!planned && json_array_size(json_at(entry, "changes")) == 0)
        json_put_at(entry, json_string("none"), "action");
    if (streq(json_str_at(entry, "action"), "none"))
        json_array_clear(json_at(entry, "steps"));
    else if (!planned && streq(json_str_at(entry, "class"), "direct"))
        add_step(entry, "Update", "Update the child's lifecycle or metadata in place");
    if (kind->uses_isb && planned)
        json_put_at(entry, graph_of(json_at(found, "before"), rollout_spec(kind, rollout)),
                    "graph");
    return entry;
}

json_t *report_deletion(const struct rollout_kind *kind, const json_t *rollout)
{
    json_t *entry = entry_new(kind, rollout, "delete", CHANGE_DESTRUCTIVE);
    json_put_at(entry, json_string("it is no longer declared"), "cause");
    add_step(entry, "Delete", "If the rollout is pruned, delete its children and their buffers");
    return entry;
}

json_t *report_new(json_t *entries)
{
    enum change_class highest = CHANGE_NONE;
    bool changed = false;
    JSON_EACH (entry, entries) {
        enum change_class class = change_class_parse(json_str_at(entry, "class"));
        highest = MAX(highest, class);
        changed |= !streq(json_str_at(entry, "action"), "none");
    }
    return json_pack("{s:b, s:s, s:o}", "changed", changed, "class", change_class_name(highest),
                     "rollouts", entries);
}

void report_put_value(struct buf *out, const json_t *value)
{
    AUTO_BUF struct buf text = {0};
    if (!value || streq(json_string_value(value), MASK))
        buf_puts(&text, value ? MASK : "(none)");
    else
        json_write(&text, value);
    buf_put_printable(out, text.data, VALUE_LIMIT);
}

const char *report_word(const json_t *entry)
{
    const char *action = json_str_at(entry, "action");
    if (str_in(action, "none", "create", "delete"))
        return streq(action, "none") ? "unchanged" : streq(action, "create") ? "new" : "deleted";
    return streq(json_str_at(entry, "class"), "none") ? "policy only" : json_str_at(entry, "class");
}

void report_put_summary(struct buf *out, const json_t *report)
{
    const json_t *entries = json_at(report, "rollouts");
    buf_printf(out, "%zu rollout%s", json_array_size(entries),
               json_array_size(entries) == 1 ? "" : "s");
    const char *separator = ": ";
    for (const char *const *word = JSON_PATH("replace", "destructive", "deleted", "risky", "direct",
                                             "new", "policy only", "unchanged");
         *word; word++) {
        size_t count = 0;
        JSON_EACH (entry, entries)
            count += streq(report_word(entry), *word);
        if (count > 0) {
            buf_printf(out, "%s%zu %s", separator, count, *word);
            separator = ", ";
        }
    }
}
