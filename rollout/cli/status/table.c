#include "rollout/cli/status/table.h"

#include "core/text.h"
#include "rollout/cli/kind_names.h"
#include "rollout/cli/status/overview.h"
#include "rollout/cli/status/triage.h"
#include "rollout/cli/terminal.h"

#define GAP "  "
#define INDENT "    "

enum column {
    COLUMN_NAMESPACE,
    COLUMN_NAME,
    COLUMN_STATE,
    COLUMN_CHILD, /* this and those after it are for -o wide */
    COLUMN_ISB,
    COLUMN_STEP,
    COLUMN_WAITING,
    COLUMN_HASH,
    COLUMN_COUNT,
};

enum {
    NOTE_LINES = 2 /* that a problem's message may take below its row */
};

/* Borrows all but its name and its message. */
struct row {
    const char *cells[COLUMN_COUNT]; /* NULL where there is nothing to say */
    char *message;
    enum urgency urgency;
    char *name;
};

struct rows {
    struct row *items;
    size_t count;
    enum column first, end;
    size_t widths[COLUMN_COUNT];
};

static const struct row heading = {
    {"NAMESPACE", "NAME", "STATE", "CHILD", "ISB", "STEP", "WAITING", "SPEC HASH"}, "MESSAGE"};

static void add_row(struct rows *rows, const struct rollout_kind *kind, const json_t *entry,
                    enum urgency urgency)
{
    const char *step = json_str_at(entry, json_at(entry, "trial") ? "trial" : "upgrade", "step");
    char *name = xasprintf("%s/%s", kind_word(kind), json_str_at(entry, "name"));
    rows->items[rows->count++] = (struct row){
        {json_str_at(entry, "namespace"), name, json_str_at(entry, "state"),
         json_str_at(entry, "child"), json_str_at(entry, "isb"), step,
         json_str_at(entry, "waiting", "reason"), json_str_at(entry, "specHash")},
        kind == POLICY ? xstrdup(json_str_at(entry, "message")) : triage_headline(entry),
        urgency,
        name,
    };
}

/* Adds the rows that are at least as urgent as `least`, and at most as `most`. */
static void add_rows(struct rows *rows, const struct table *table, enum urgency most,
                     enum urgency least)
{
    JSON_EACH (entry, table->policies) {
        enum urgency urgency = triage_policy(entry);
        if (urgency >= most && urgency <= least)
            add_row(rows, POLICY, entry, urgency);
    }
    JSON_EACH (entry, table->rollouts) {
        enum urgency urgency = triage_rollout(entry);
        if (urgency >= most && urgency <= least)
            add_row(rows, overview_kind(entry), entry, urgency);
    }
}

static struct rows rows_new(const struct table *table, enum column end)
{
    size_t most = json_array_size(table->rollouts) + json_array_size(table->policies);
    return (struct rows){xcalloc(most + 1, sizeof(struct row)),
                         .first = table->has_namespaces ? COLUMN_NAMESPACE : COLUMN_NAME,
                         .end = end};
}

static void rows_free(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        free(rows->items[i].name);
        free(rows->items[i].message);
    }
    free(rows->items);
}

static const char *cell_of(const struct row *row, enum column column)
{
    return str_or(row->cells[column], "-");
}

static void widen(struct rows *rows, const struct row *row)
{
    for (enum column column = rows->first; column < rows->end; column++)
        rows->widths[column] = MAX(rows->widths[column], text_width(cell_of(row, column)));
}

static enum style style_of(const struct row *row, enum column column)
{
    static const enum style styles[] = {
        [URGENCY_PROBLEM] = STYLE_BAD, [URGENCY_BUSY] = STYLE_BUSY, [URGENCY_NONE] = STYLE_GOOD};
    if (row == &heading)
        return STYLE_BOLD;
    return column == COLUMN_STATE ? styles[row->urgency] : STYLE_PLAIN;
}

/* The message is cut to what is left of `room`. */
static void put_row(struct buf *out, const struct rows *rows, const struct row *row,
                    const char *message, size_t room)
{
    for (enum column column = rows->first; column < rows->end; column++) {
        bool ends_line = column + 1 == rows->end && str_empty(message);
        put_cell(out, style_of(row, column), ends_line ? 0 : rows->widths[column],
                 cell_of(row, column));
        buf_puts(out, ends_line ? "" : GAP);
        room -= MIN(room, rows->widths[column] + text_width(GAP));
    }
    put_cut(out, style_of(row, COLUMN_COUNT), room, str_or(message, ""));
    buf_putc(out, '\n');
}

void table_put_wide(struct buf *out, const struct table *table)
{
    CLEANUP(rows_free) struct rows rows = rows_new(table, COLUMN_COUNT);
    add_rows(&rows, table, URGENCY_PROBLEM, URGENCY_NONE);
    widen(&rows, &heading);
    for (size_t i = 0; i < rows.count; i++)
        widen(&rows, &rows.items[i]);
    put_row(out, &rows, &heading, heading.message, SIZE_MAX);
    for (size_t i = 0; i < rows.count; i++)
        put_row(out, &rows, &rows.items[i], rows.items[i].message, SIZE_MAX);
}

/* With the message on lines of its own, unless it needs too many. */
static void put_problem(struct buf *out, const struct rows *rows, const struct row *row)
{
    AUTO_BUF struct buf note = {0};
    put_wrapped(&note, INDENT, INDENT, STYLE_PLAIN, "%s", row->message);
    put_row(out, rows, row, NULL, 0);
    if (text_lines(buf_text(&note)) <= NOTE_LINES) {
        buf_puts(out, buf_text(&note));
        return;
    }
    buf_puts(out, INDENT);
    put_cut(out, STYLE_PLAIN, terminal_width() - MIN(terminal_width(), text_width(INDENT)),
            row->message);
    buf_putc(out, '\n');
}

static size_t count_problems(const struct rows *rows)
{
    size_t count = 0;
    while (count < rows->count && rows->items[count].urgency == URGENCY_PROBLEM)
        count++;
    return count;
}

void table_put_fitted(struct buf *out, const struct table *table, size_t lines)
{
    CLEANUP(rows_free) struct rows rows = rows_new(table, COLUMN_CHILD);
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++)
        add_rows(&rows, table, urgency, urgency);
    for (size_t i = 0; i < MIN(rows.count, lines); i++)
        widen(&rows, &rows.items[i]);

    /* No problem loses its row to the message of another. */
    size_t problems = count_problems(&rows);
    size_t shown = problems * (1 + NOTE_LINES) < lines ? problems : 0;
    AUTO_BUF struct buf top = {0};
    for (size_t i = 0; i < shown; i++)
        put_problem(&top, &rows, &rows.items[i]);
    buf_puts(out, buf_text(&top));

    size_t left = lines - text_lines(buf_text(&top));
    for (; shown < rows.count && (left > 1 || rows.count - shown == left); shown++, left--)
        put_row(out, &rows, &rows.items[shown], rows.items[shown].message, terminal_width());
    if (shown == rows.count || left == 0)
        return;
    put(out, STYLE_FAINT, "and %zu more", rows.count - shown);
    if (problems > shown)
        put(out, STYLE_BAD, ", %zu with a problem", problems - shown);
    buf_putc(out, '\n');
}
