/* The report of `trimtab plan`, as a comment for a pull request. */
#include "core/text.h"
#include "rollout/cli/plan/digest.h"
#include "rollout/cli/plan/policies.h"
#include "rollout/cli/plan/report.h"

#include <string.h>

enum {
    TEXT_LIMIT = 1024,
    /* GitHub takes comments of up to 65,536 characters. */
    COMMENT_LIMIT = 60000,
    ROW_LIMIT = 50,
    SUMMARY_NAME_LIMIT = 10,
    GRAPH_LIMIT = 100,
};

/* Users' text must stay text: no markup, no mention, no end of a table's cell. Mermaid writes a
 * character as "#64;" where HTML has "&#64;". */
static void put_escaped(struct buf *out, const char *text, const char *lead)
{
    AUTO_BUF struct buf printable = {0};
    buf_put_printable(&printable, text, TEXT_LIMIT);
    for (const char *at = buf_text(&printable); *at; at++) {
        if (strchr("\\`*_[]<>|&#@~$!\"", *at))
            buf_printf(out, "%s#%d;", lead, *at);
        else
            buf_putc(out, *at);
    }
}

static void put_code(struct buf *out, const char *text)
{
    AUTO_BUF struct buf printable = {0};
    buf_put_printable(&printable, text, TEXT_LIMIT);
    if (printable.length > 0 && !strpbrk(printable.data, "`|")) {
        buf_printf(out, "`%s`", printable.data);
        return;
    }
    buf_puts(out, "<code>");
    put_escaped(out, text, "&");
    buf_puts(out, "</code>");
}

static void put_value(struct buf *out, const json_t *value)
{
    buf_puts(out, " | ");
    if (!value)
        return;
    AUTO_BUF struct buf text = {0};
    digest_put_value(&text, value);
    put_code(out, text.data);
}

static void put_changes(struct buf *out, const json_t *changes)
{
    if (json_array_size(changes) > 0)
        buf_puts(out, "\n| Path | Before | After | Class | Rule |\n|---|---|---|---|---|\n");
    JSON_EACH (change, changes) {
        if (change_index == ROW_LIMIT) {
            buf_printf(out, "| and %zu more | | | | |\n", json_array_size(changes) - ROW_LIMIT);
            break;
        }
        buf_puts(out, "| ");
        put_code(out, json_str_at(change, "path"));
        put_value(out, json_at(change, "before"));
        put_value(out, json_at(change, "after"));
        buf_printf(out, " | %s | ", json_str_at(change, "class"));
        put_escaped(out, json_str_at(change, "rule"), "&");
        buf_puts(out, " |\n");
    }
}

/* Names are not used as identifiers, since Mermaid has keywords such as `end`. */
static size_t node_of(const json_t *vertices, const char *name)
{
    JSON_EACH (vertex, vertices)
        if (streq(json_str_at(vertex, "name"), name))
            return vertex_index;
    return json_array_size(vertices);
}

static void put_graph(struct buf *out, const json_t *graph)
{
    const json_t *vertices = json_at(graph, "vertices");
    if (!graph ||
        json_array_size(vertices) + json_array_size(json_at(graph, "edges")) > GRAPH_LIMIT)
        return;
    buf_puts(out, "\n```mermaid\nflowchart LR\n");
    JSON_EACH (vertex, vertices) {
        const char *change = json_str_at(vertex, "change");
        buf_printf(out, "    v%zu[\"", vertex_index);
        put_escaped(out, str_or(json_str_at(vertex, "name"), "?"), "");
        if (streq(change, "kept"))
            buf_puts(out, "\"]\n");
        else
            buf_printf(out, " (%s)\"]:::%s\n", change, change);
    }
    JSON_EACH (edge, json_at(graph, "edges")) {
        const char *change = json_str_at(edge, "change");
        const char *changed = streq(change, "added") ? "== added ==>" : "-. removed .->";
        buf_printf(out, "    v%zu %s v%zu\n", node_of(vertices, json_str_at(edge, "from")),
                   streq(change, "kept") ? "-->" : changed,
                   node_of(vertices, json_str_at(edge, "to")));
    }
    buf_puts(out, "    classDef added stroke:#1a7f37,stroke-width:3px\n"
                  "    classDef removed stroke:#cf222e,stroke-width:3px,stroke-dasharray:5 5\n"
                  "```\n");
}

static void put_names(struct buf *out, const char *title, const json_t *names, size_t limit)
{
    if (json_array_size(names) == 0)
        return;
    buf_printf(out, "\n**%s:** ", title);
    for (size_t i = 0; i < MIN(json_array_size(names), limit); i++) {
        buf_puts(out, i > 0 ? ", " : "");
        put_code(out, json_string_value(json_array_get(names, i)));
    }
    if (json_array_size(names) > limit)
        buf_printf(out, " and %zu more", json_array_size(names) - limit);
    buf_putc(out, '\n');
}

static void put_group(struct buf *out, const json_t *entry)
{
    const json_t *members = json_at(entry, "members");
    const char *first = json_string_value(json_array_get(members, 0));
    bool is_alone = json_array_size(members) == 1;
    if (is_alone) {
        buf_printf(out, "\n### %s ", json_str_at(entry, "kind"));
        put_code(out, first);
    } else {
        buf_printf(out, "\n### %zu %ss", json_array_size(members), json_str_at(entry, "kind"));
    }
    buf_printf(out, ": %s%s\n", digest_word(entry),
               streq(json_str_at(entry, "action"), "heal") ? ", healing drift" : "");
    put_names(out, "Names", is_alone ? NULL : members, ROW_LIMIT);
    if (json_at(entry, "cause") && !streq(json_str_at(entry, "class"), "direct")) {
        buf_puts(out, "\nBecause ");
        put_escaped(out, json_str_at(entry, "cause"), "&");
        buf_puts(out, ".\n");
    }
    put_changes(out, json_at(entry, "changes"));
    put_graph(out, json_at(entry, "graph"));
    AUTO_JSON json_t *lists = digest_lists(entry);
    JSON_EACH_MEMBER (heading, names, lists)
        put_names(out, heading, names, ROW_LIMIT);
    AUTO_FREE char *backlog = digest_backlog(entry);
    if (backlog) {
        buf_putc(out, '\n');
        put_escaped(out, backlog, "&");
        buf_puts(out, ".\n");
    }
    if (!is_alone && json_array_size(json_at(entry, "steps")) > 0) {
        buf_puts(out, "\nFor each, as for ");
        put_code(out, first);
        buf_puts(out, ":\n");
    }
    JSON_EACH (step, json_at(entry, "steps")) {
        buf_printf(out, "%s%zu. ", step_index == 0 ? "\n" : "", step_index + 1);
        put_escaped(out, json_str_at(step, "message"), "&");
        buf_puts(out, ".\n");
    }
}

static void put_policy(struct buf *out, const json_t *digest)
{
    buf_puts(out, "\n### ");
    put_escaped(out, json_str_at(digest, "title"), "&");
    buf_puts(out, "\n");
    if (json_at(digest, "remark")) {
        buf_putc(out, '\n');
        put_escaped(out, json_str_at(digest, "remark"), "&");
        buf_putc(out, '\n');
    }
    JSON_EACH_MEMBER (heading, names, json_at(digest, "waves"))
        put_names(out, heading, names, SUMMARY_NAME_LIMIT);
}

void report_put_markdown(struct buf *out, const json_t *report)
{
    buf_puts(out, "## Trimtab plan\n\n");
    digest_put_counts(out, report);
    buf_puts(out, ".\n");
    AUTO_JSON json_t *effects = digest_effects(report);
    JSON_EACH_MEMBER (heading, names, effects)
        put_names(out, heading, names, SUMMARY_NAME_LIMIT);
    AUTO_JSON json_t *policies = policies_digest(report);
    JSON_EACH (policy, policies)
        if (out->length < COMMENT_LIMIT / 2)
            put_policy(out, policy);

    size_t left_out = 0;
    AUTO_JSON json_t *groups = digest_groups(report);
    JSON_EACH (group, groups) {
        size_t length = out->length;
        put_group(out, group);
        if (out->length > COMMENT_LIMIT) {
            buf_truncate(out, length);
            left_out += json_array_size(json_at(group, "members"));
        }
    }
    if (left_out > 0)
        buf_printf(out, "\n%zu more do not fit in a comment; `trimtab plan` shows them all.\n",
                   left_out);
}
