/* How the riders that a rollout declares change. A rider may be a Secret, or hold one under any
 * name, so the report has its paths and never its values. */
#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/cli/plan/report.h"

/* Each rider's definition, with its two switches beside the object's own members. */
static json_t *by_identity(const json_t *rollout)
{
    json_t *found = json_object();
    const json_t *riders = json_at(rollout, "spec", "riders");
    JSON_EACH (rider, riders) {
        const json_t *definition = json_at(rider, "definition");
        const char *kind = json_str_at(definition, "kind");
        if (!kind || !k8s_name(definition))
            continue;
        AUTO_FREE char *identity =
            xasprintf("%s %s %d", kind, k8s_name(definition), json_true_at(rider, "perVertex"));
        json_t *flat = json_copy((json_t *)definition);
        for (const char *const *key = JSON_PATH("progressive", "perVertex"); *key; key++)
            json_put_at(flat, json_boolean(json_true_at(rider, *key)), *key);
        json_put_at(found, flat, identity);
    }
    return found;
}

static json_t *paths_between(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *differences = diff_json(before, after);
    json_t *paths = json_array();
    JSON_EACH (difference, differences) {
        AUTO_BUF struct buf path = {0};
        path_format(json_at(difference, "path"), &path);
        json_array_append_new(paths, json_string(buf_text(&path)));
    }
    return paths;
}

static void add_change(json_t *changes, const json_t *rider, const char *change, json_t *paths)
{
    json_array_append_new(changes,
                          json_pack("{s:O, s:s, s:O, s:s, s:O*}", "kind", json_at(rider, "kind"),
                                    "name", k8s_name(rider), "perVertex",
                                    json_at(rider, "perVertex"), "change", change, "paths", paths));
}

json_t *report_riders(const json_t *stored, const json_t *applied)
{
    AUTO_JSON json_t *before = by_identity(stored);
    AUTO_JSON json_t *after = by_identity(applied);
    json_t *changes = json_array();
    JSON_EACH_MEMBER (identity, rider, after) {
        const json_t *old = json_at(before, identity);
        AUTO_JSON json_t *paths = old ? paths_between(old, rider) : NULL;
        if (!old || json_array_size(paths) > 0)
            add_change(changes, rider, old ? "changed" : "added", paths);
    }
    JSON_EACH_MEMBER (identity, rider, before)
        if (!json_at(after, identity))
            add_change(changes, rider, "removed", NULL);
    return changes;
}

static json_t *title_of(const json_t *rider)
{
    AUTO_BUF struct buf title = {0};
    buf_printf(&title, "%s %s%s", json_str_at(rider, "kind"), json_str_at(rider, "name"),
               json_true_at(rider, "perVertex") ? " for each vertex" : "");
    JSON_EACH (path, json_at(rider, "paths"))
        buf_printf(&title, "%s%s", path_index == 0 ? " (" : ", ", json_string_value(path));
    buf_puts(&title, json_at(rider, "paths") ? ")" : "");
    return json_string(title.data);
}

json_t *report_rider_titles(const json_t *entry, const char *change)
{
    json_t *titles = json_array();
    JSON_EACH (rider, json_at(entry, "riders"))
        if (streq(json_str_at(rider, "change"), change))
            json_array_append_new(titles, title_of(rider));
    return titles;
}
