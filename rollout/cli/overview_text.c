/* The views of `trimtab status`, for a terminal. */
#include "core/text.h"
#include "rollout/cli/graph.h"
#include "rollout/cli/overview.h"
#include "rollout/cli/terminal.h"

#include <string.h>

enum {
    NAME_COLUMN_LIMIT = 36,
    STATE_COLUMN = 13,
    REASON_COLUMN = 18
};

static enum style style_of(const json_t *entry)
{
    static const enum style styles[] = {
        [OUTLOOK_DONE] = STYLE_GOOD, [OUTLOOK_PENDING] = STYLE_BUSY, [OUTLOOK_LOST] = STYLE_BAD};
    return styles[overview_outlook(entry)];
}

static bool is_isb(const json_t *entry)
{
    return streq(json_str_at(entry, "kind"), ISB_ROLLOUT->resource.kind);
}

/* Two units at most, as kubectl shows ages. */
static struct short_text roughly(msec_t duration)
{
    duration = MAX(duration, 0);
    return duration_format(duration - duration % (duration >= HOUR ? MINUTE : SECOND));
}

static struct short_text ago(const json_t *time, msec_t now)
{
    msec_t then = timestamp_parse(json_string_value(time));
    return then ? roughly(now - then) : (struct short_text){"?"};
}

static void put_timing(struct buf *out, const json_t *since, const json_t *deadline, msec_t now)
{
    msec_t end = timestamp_parse(json_string_value(deadline));
    buf_printf(out, "for %s", ago(since, now).text);
    if (end)
        buf_printf(out, ", %s left", roughly(end - now).text);
}

static void put_children(struct buf *out, const json_t *entry)
{
    JSON_EACH (child, json_at(entry, "children")) {
        const char *role = json_str_at(child, "role");
        put(out, STYLE_PLAIN, "%s%s ", child_index > 0 ? ", " : "", json_str_at(child, "name"));
        put(out, STYLE_FAINT, "%s", str_or(json_str_at(child, "phase"), "new"));
        if (role && !streq(role, "promoted"))
            put(out, STYLE_FAINT, " (%s)", role);
    }
    if (json_array_size(json_at(entry, "children")) == 0)
        put(out, STYLE_FAINT, "no child");
}

/* Whatever is out of the ordinary. */
static void put_notes(struct buf *out, const char *indent, const json_t *entry, msec_t now)
{
    const json_t *waiting = json_at(entry, "waiting");
    AUTO_BUF struct buf timing = {0};
    if (waiting) {
        buf_puts(&timing, " (");
        put_timing(&timing, json_at(waiting, "since"), json_at(waiting, "deadline"), now);
        buf_putc(&timing, ')');
    }
    if (waiting || overview_outlook(entry) != OUTLOOK_DONE)
        put_wrapped(out, indent, indent, STYLE_PLAIN, "%s%s", json_str_at(entry, "message"),
                    buf_text(&timing));
    if (json_str_at(entry, "drift"))
        put_wrapped(out, indent, indent, STYLE_BUSY, "Drift in %s", json_str_at(entry, "drift"));
    if (json_str_at(entry, "suspension") && !streq(json_str_at(waiting, "reason"), "Suspended"))
        put_wrapped(out, indent, indent, STYLE_BUSY, "%s", json_str_at(entry, "suspension"));
}

struct tree {
    struct buf *out;
    size_t width; /* of the first column */
    msec_t now;
};

static void put_row(const struct tree *tree, const char *branch, const char *indent,
                    const json_t *entry)
{
    AUTO_FREE char *name =
        xasprintf("%s%s", is_isb(entry) ? "ISB " : "", json_str_at(entry, "name"));
    buf_puts(tree->out, branch);
    put_cell(tree->out, STYLE_BOLD, tree->width - text_width(branch), name);
    buf_puts(tree->out, "  ");
    put_cell(tree->out, style_of(entry), STATE_COLUMN, json_str_at(entry, "state"));
    put_children(tree->out, entry);
    buf_putc(tree->out, '\n');
    put_notes(tree->out, indent, entry, tree->now);
}

/* `group` holds the entry of the "isb", if it has a rollout, and the "pipelines" that name it. */
static void put_group(const struct tree *tree, const char *name, const json_t *group)
{
    const json_t *pipelines = json_at(group, "pipelines");
    if (json_at(group, "isb")) {
        put_row(tree, "", pipelines ? "│     " : "      ", json_at(group, "isb"));
    } else {
        put(tree->out, STYLE_BOLD, "ISB %s", name);
        put(tree->out, STYLE_FAINT, " (no rollout)");
        buf_putc(tree->out, '\n');
    }
    JSON_EACH (entry, pipelines) {
        bool last = entry_index + 1 == json_array_size(pipelines);
        put_row(tree, last ? "└─ " : "├─ ", last ? "      " : "│     ", entry);
    }
}

void overview_put_tree(struct buf *out, const json_t *entries, msec_t now)
{
    struct tree tree = {out, 0, now};
    AUTO_JSON json_t *namespaces = json_object();
    JSON_EACH (entry, entries) {
        const char *namespace = json_str_at(entry, "namespace");
        const char *name = json_str_at(entry, "name");
        const char *isb = json_str_at(entry, "isb");
        tree.width = MAX(tree.width, MIN(strlen(name) + strlen("ISB "), NAME_COLUMN_LIMIT));
        if (is_isb(entry)) {
            json_put_at(namespaces, json_incref(entry), namespace, name, "isb");
            continue;
        }
        if (!json_at(namespaces, namespace, isb, "pipelines"))
            json_put_at(namespaces, json_array(), namespace, isb, "pipelines");
        json_array_append(json_at(namespaces, namespace, isb, "pipelines"), entry);
    }
    JSON_EACH_MEMBER (namespace, groups, namespaces) {
        buf_separate(out, "\n");
        put(out, STYLE_FAINT, "namespace %s", namespace);
        buf_putc(out, '\n');
        JSON_EACH_MEMBER (name, group, groups)
            put_group(&tree, name, group);
    }
}

static const char *const *steps_around(const json_t *entry, const char *step)
{
    static const char *const own[] = {"Pausing", "Deploying", "Resuming", NULL};
    static const char *const for_isb[] = {"PausedForISB", "Resuming", NULL};
    static const char *const of_isb[] = {"Pausing", "Deploying", NULL};
    static const char *const replacing[] = {"Pausing", "Deploying", "Moving", NULL};
    if (!is_isb(entry))
        return streq(step, "PausedForISB") ? for_isb : own;
    return streq(step, "Moving") || json_array_size(json_at(entry, "children")) > 1 ? replacing
                                                                                    : of_isb;
}

static void put_upgrade(struct buf *out, const json_t *entry, msec_t now)
{
    const json_t *upgrade = json_at(entry, "upgrade");
    const char *step = str_or(json_str_at(upgrade, "step"), "?");
    const char *const *steps = steps_around(entry, step);
    const char *place = str_in_list(step, steps) ? step : steps[0]; /* Retrying, Blocked */
    for (bool done = true; *steps; steps++) {
        bool current = streq(*steps, place);
        done &= !current;
        buf_puts(out, "  ");
        if (current) {
            put(out, style_of(entry), "▶ %s", step);
            buf_puts(out, "  ");
            put_timing(out, json_at(upgrade, "since"), json_at(entry, "waiting", "deadline"), now);
            if (json_int_at(upgrade, "attempt") > 1)
                buf_printf(out, ", attempt %d", (int)json_int_at(upgrade, "attempt"));
        } else {
            put(out, done ? STYLE_GOOD : STYLE_FAINT, "%s %s", done ? "✓" : "·", *steps);
        }
        buf_putc(out, '\n');
    }
}

static void put_event(struct buf *out, const json_t *event, msec_t now)
{
    AUTO_BUF struct buf first = {0};
    buf_printf(&first, "  %6s  ", ago(json_at(event, "time"), now).text);
    put_cell(&first, streq(json_str_at(event, "type"), "Warning") ? STYLE_BAD : STYLE_PLAIN,
             REASON_COLUMN, str_or(json_str_at(event, "reason"), ""));
    AUTO_FREE char *rest = xasprintf("%*s", REASON_COLUMN + 11, "");
    buf_putc(&first, ' ');
    put_wrapped(out, first.data, rest, STYLE_PLAIN, "%s",
                str_or(json_str_at(event, "message"), "-"));
}

static void put_heading(struct buf *out, const char *heading)
{
    buf_putc(out, '\n');
    put(out, STYLE_BOLD, "%s", heading);
    buf_putc(out, '\n');
}

void overview_put_detail(struct buf *out, const json_t *entry, const json_t *spec, msec_t now)
{
    buf_separate(out, "\n");
    put(out, STYLE_BOLD, "%s %s/%s", json_str_at(entry, "kind"), json_str_at(entry, "namespace"),
        json_str_at(entry, "name"));
    buf_puts(out, ": ");
    put(out, style_of(entry), "%s", json_str_at(entry, "state"));
    buf_puts(out, "\n  ");
    put_children(out, entry);
    if (json_at(entry, "isb"))
        put(out, STYLE_PLAIN, ", on ISB %s", json_str_at(entry, "isb"));
    buf_putc(out, '\n');
    put_notes(out, "  ", entry, now);
    if (json_str_at(entry, "undrained", "message"))
        put_wrapped(out, "  ", "  ", STYLE_FAINT, "%s ago: %s",
                    ago(json_at(entry, "undrained", "time"), now).text,
                    json_str_at(entry, "undrained", "message"));

    if (json_at(entry, "upgrade")) {
        put_heading(out, "Upgrade");
        put_upgrade(out, entry, now);
    }
    if (json_array_size(json_at(spec, "vertices")) > 0) {
        put_heading(out, "Graph");
        graph_put(out, spec);
    }
    if (json_array_size(json_at(entry, "events")) > 0)
        put_heading(out, "Events");
    JSON_EACH (event, json_at(entry, "events"))
        put_event(out, event, now);
}
