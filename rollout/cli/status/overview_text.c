/* The views of `trimtab status`, for a terminal. */
#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/cli/graph.h"
#include "rollout/cli/status/overview.h"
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
        buf_printf(out, ", deadline in %s", roughly(end - now).text);
}

/* NULL for a promoted child that has no other beside it. */
static const char *role_of(const json_t *entry, const json_t *child)
{
    const char *role = json_str_at(child, "role");
    if (streq(json_str_at(child, "name"), json_str_at(entry, "trial", "child")))
        return streq(json_str_at(entry, "trial", "step"), "Failed") ? "failed trial" : "on trial";
    if (str_in(role, STATE_RETIRED, STATE_KEPT))
        return streq(role, STATE_KEPT) ? "kept undrained" : "retired";
    bool alone = json_array_size(json_at(entry, "children")) == 1;
    return alone && streq(role, STATE_PROMOTED) ? NULL : role;
}

static void put_children(struct buf *out, const json_t *entry, const char *separator)
{
    if (json_str_at(entry, "version"))
        put(out, STYLE_PLAIN, "version %s, ", json_str_at(entry, "version"));
    JSON_EACH (child, json_at(entry, "children")) {
        const char *role = role_of(entry, child);
        buf_puts(out, child_index > 0 ? separator : "");
        put(out, STYLE_PLAIN, "%s ", json_str_at(child, "name"));
        put(out, STYLE_FAINT, "%s", str_or(json_str_at(child, "phase"), "new"));
        if (role)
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
    bool has_news = waiting || overview_outlook(entry) != OUTLOOK_DONE;
    if (has_news)
        put_wrapped(out, indent, indent, STYLE_PLAIN, "%s%s", json_str_at(entry, "message"),
                    buf_text(&timing));
    const char *kept = json_str_at(entry, "kept");
    if (kept && !(has_news && streq(kept, json_str_at(entry, "message"))))
        put_wrapped(out, indent, indent, STYLE_BAD, "%s", kept);
    if (json_str_at(entry, "drift"))
        put_wrapped(out, indent, indent, STYLE_BUSY, "Drift in %s", json_str_at(entry, "drift"));
    if (json_str_at(entry, "suspension") && !streq(json_str_at(waiting, "reason"), "Suspended"))
        put_wrapped(out, indent, indent, STYLE_BUSY, "%s", json_str_at(entry, "suspension"));
}

struct tree {
    struct buf *out;
    size_t width; /* of the first column */
    msec_t now;
    const json_t *fleets; /* that are shown above it */
    bool is_whole;
};

/* A pipeline needs none, as it hangs from its ISB. */
static const char *const row_labels[KIND_COUNT] = {
    [KIND_PIPELINE] = "",
    [KIND_ISB] = "ISB ",
    [KIND_MONO_VERTEX] = "MonoVertex ",
    [KIND_CONTROLLER] = "Controller ",
};

static void put_row(const struct tree *tree, const char *branch, const char *indent,
                    const json_t *entry)
{
    AUTO_FREE char *name =
        xasprintf("%s%s", row_labels[overview_kind(entry)->id], json_str_at(entry, "name"));
    buf_puts(tree->out, branch);
    put_cell(tree->out, STYLE_BOLD, tree->width - text_width(branch), name);
    buf_puts(tree->out, "  ");
    put_cell(tree->out, style_of(entry), STATE_COLUMN, json_str_at(entry, "state"));
    size_t gap = tree->width + strlen("  ") + STATE_COLUMN - text_width(indent);
    AUTO_FREE char *below = xasprintf("\n%s%*s", indent, (int)gap, "");
    put_children(tree->out, entry, below);
    /* A whole fleet waits for the same thing, which is said once, with its policy. */
    const char *policy = json_str_at(entry, "turn", "policy");
    if (policy)
        put(tree->out, STYLE_FAINT, ", waits for policy %s", policy);
    buf_putc(tree->out, '\n');
    if (!policy || json_at(entry, "kept") || json_at(entry, "drift") ||
        !json_find(tree->fleets, "name", policy))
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
        if (tree->is_whole)
            put(tree->out, STYLE_FAINT, " (no rollout)");
        buf_putc(tree->out, '\n');
    }
    JSON_EACH (entry, pipelines) {
        bool last = entry_index + 1 == json_array_size(pipelines);
        put_row(tree, last ? "└─ " : "├─ ", last ? "      " : "│     ", entry);
    }
}

static void put_namespace(const struct tree *tree, const char *name, const json_t *parts)
{
    buf_separate(tree->out, "\n");
    put(tree->out, STYLE_FAINT, "namespace %s", name);
    buf_putc(tree->out, '\n');
    JSON_EACH_MEMBER (key, entry, json_at(parts, CONTROLLER_ROLLOUT->resource.kind))
        put_row(tree, "", "      ", entry);
    JSON_EACH_MEMBER (isb, group, json_at(parts, "groups"))
        put_group(tree, isb, group);
    JSON_EACH_MEMBER (key, entry, json_at(parts, MONO_VERTEX_ROLLOUT->resource.kind))
        put_row(tree, "", "      ", entry);
}

static void file_entry(json_t *namespaces, json_t *entry)
{
    const char *namespace = json_str_at(entry, "namespace");
    const char *name = json_str_at(entry, "name");
    const char *isb = json_str_at(entry, "isb");
    if (overview_kind(entry)->hosts_buffers) {
        json_put_at(namespaces, json_incref(entry), namespace, "groups", name, "isb");
    } else if (isb) {
        if (!json_at(namespaces, namespace, "groups", isb, "pipelines"))
            json_put_at(namespaces, json_array(), namespace, "groups", isb, "pipelines");
        json_array_append(json_at(namespaces, namespace, "groups", isb, "pipelines"), entry);
    } else {
        json_put_at(namespaces, json_incref(entry), namespace, json_str_at(entry, "kind"), name);
    }
}

void overview_put_tree(struct buf *out, const json_t *entries, const json_t *fleets, bool is_whole,
                       msec_t now)
{
    struct tree tree = {out, 0, now, fleets, is_whole};
    AUTO_JSON json_t *namespaces = json_object();
    JSON_EACH (entry, entries) {
        size_t lead = strlen(str_or(row_labels[overview_kind(entry)->id], row_labels[KIND_ISB]));
        size_t width = lead + strlen(json_str_at(entry, "name"));
        tree.width = MAX(tree.width, MIN(width, NAME_COLUMN_LIMIT));
        file_entry(namespaces, entry);
    }
    JSON_EACH_MEMBER (namespace, parts, namespaces)
        put_namespace(&tree, namespace, parts);
}

static const char *const *steps_around(const json_t *entry, const char *step)
{
    static const char *const own[] = {"Pausing", "Deploying", "Resuming", NULL};
    static const char *const for_isb[] = {"PausedForISB", "Resuming", NULL};
    static const char *const for_controller[] = {"PausedForController", "Resuming", NULL};
    static const char *const of_platform[] = {"Pausing", "Deploying", NULL};
    static const char *const replacing[] = {"Pausing", "Deploying", "Moving", NULL};
    if (streq(step, for_isb[0]))
        return for_isb;
    if (streq(step, for_controller[0]))
        return for_controller;
    if (!overview_kind(entry)->platform)
        return own;
    bool replaces = streq(step, "Moving") || json_array_size(json_at(entry, "children")) > 1;
    return replaces ? replacing : of_platform;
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

static void put_backlog(struct buf *out, const json_t *backlog, msec_t now)
{
    msec_t empty_at = timestamp_parse(json_str_at(backlog, "emptyAt"));
    if (json_at(backlog, "messages")) {
        buf_printf(out, "  %lld in all, counted %s ago",
                   (long long)json_int_at(backlog, "messages"),
                   ago(json_at(backlog, "countedAt"), now).text);
        if (json_at(backlog, "fallsPerMinute"))
            buf_printf(out, ", falling by %lld a minute",
                       (long long)json_int_at(backlog, "fallsPerMinute"));
        if (empty_at)
            buf_printf(out, ", about %s to go", roughly(empty_at - now).text);
        buf_putc(out, '\n');
    }
    JSON_EACH_MEMBER (vertex, held, json_at(backlog, "byVertex"))
        put_wrapped(out, "    ", "      ", STYLE_PLAIN, "%lld before %s",
                    (long long)json_int_or(held, 0), vertex);
    if (json_true_at(backlog, "noCount"))
        put_wrapped(out, "  ", "  ", STYLE_BUSY, "A daemon gave no count when it was last asked");
}

static void put_trial(struct buf *out, const json_t *entry, msec_t now)
{
    const json_t *trial = json_at(entry, "trial");
    const json_t *analysis = json_at(trial, "analysis");
    put_wrapped(out, "  ", "  ", STYLE_PLAIN, "%s began %s ago: %s", json_str_at(trial, "child"),
                ago(json_at(trial, "since"), now).text, str_or(json_str_at(trial, "cause"), "?"));
    put_wrapped(out, "  ", "  ", style_of(entry), "▶ %s%s", json_str_at(trial, "step"),
                json_true_at(trial, "forced") ? ", but marked for promotion" : "");
    if (analysis)
        put_wrapped(out, "    ", "      ", STYLE_PLAIN, "AnalysisRun %s: %s",
                    str_or(json_str_at(analysis, "analysisRunName"), "?"),
                    str_or(json_str_at(analysis, "phase"), "not yet started"));
    else if (json_at(trial, "healthySince") && streq(json_str_at(trial, "step"), "Assessing"))
        put_wrapped(out, "    ", "      ", STYLE_GOOD, "healthy for %s",
                    ago(json_at(trial, "healthySince"), now).text);
    JSON_EACH (fault, json_at(trial, "faults"))
        put_wrapped(out, "    ", "      ", STYLE_BAD, "%s", str_or(json_string_value(fault), "?"));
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
    put_children(out, entry, ", ");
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
    if (json_at(entry, "backlog")) {
        put_heading(out, "Messages left");
        put_backlog(out, json_at(entry, "backlog"), now);
    }
    if (json_at(entry, "trial")) {
        put_heading(out, "Trial");
        put_trial(out, entry, now);
    }
    if (json_at(entry, "riders"))
        put_heading(out, "Riders");
    JSON_EACH (rider, json_at(entry, "riders"))
        put_wrapped(out, "  ", "    ", STYLE_PLAIN, "%s %s",
                    str_or(json_str_at(rider, "kind"), "?"),
                    str_or(json_str_at(rider, "name"), "?"));
    if (json_array_size(json_at(spec, "vertices")) > 0) {
        put_heading(out, "Graph");
        graph_put(out, spec);
    }
    if (json_array_size(json_at(entry, "events")) > 0)
        put_heading(out, "Events");
    JSON_EACH (event, json_at(entry, "events"))
        put_event(out, event, now);
}
