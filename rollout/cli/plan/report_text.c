/* The report of `trimtab plan`, for a terminal. */
#include "core/text.h"
#include "core/yaml_write.h"
#include "rollout/cli/plan/digest.h"
#include "rollout/cli/plan/policies.h"
#include "rollout/cli/plan/report.h"
#include "rollout/cli/terminal.h"

#include <string.h>

enum {
    BLOCK_LINES = 20,
    NAME_LIMIT = 30, /* of one list */
    SUMMARY_NAME_LIMIT = 6,
};

static enum style style_of(const json_t *classified)
{
    enum change_class class = change_class_parse(json_str_at(classified, "class"));
    if (class >= CHANGE_DESTRUCTIVE)
        return STYLE_BAD;
    return class == CHANGE_RISKY ? STYLE_BUSY : STYLE_GOOD;
}

static void put_block(struct buf *out, const char *mark, enum style style, const json_t *value)
{
    AUTO_BUF struct buf yaml = {0};
    yaml_write(&yaml, value);
    const char *line = yaml.data;
    for (size_t count = 0; *line && count < BLOCK_LINES; count++) {
        size_t length = strcspn(line, "\n");
        put(out, style, "%s%.*s", mark, (int)length, line);
        buf_putc(out, '\n');
        line += length + (line[length] == '\n');
    }
    if (*line)
        put_wrapped(out, mark, mark, STYLE_FAINT, "... (-o json has the rest)");
}

static void put_side(struct buf *out, const char *mark, enum style style, const json_t *value)
{
    if (!value)
        return;
    AUTO_BUF struct buf text = {0};
    digest_put_value(&text, value);
    if ((json_is_object(value) || json_is_array(value)) &&
        strlen(mark) + text_width(text.data) > terminal_width()) {
        put_block(out, mark, style, value);
        return;
    }
    put(out, style, "%s%s", mark, text.data);
    buf_putc(out, '\n');
}

static void put_change(struct buf *out, const json_t *change)
{
    buf_puts(out, "  ");
    put(out, STYLE_BOLD, "%s", json_str_at(change, "path"));
    buf_putc(out, '\n');
    put_side(out, "      - ", STYLE_BAD, json_at(change, "before"));
    put_side(out, "      + ", STYLE_GOOD, json_at(change, "after"));
    put_wrapped(out, "      ", "      ", STYLE_FAINT, "%s: %s", json_str_at(change, "class"),
                json_str_at(change, "rule"));
}

static void put_names(struct buf *out, const char *title, const json_t *names, size_t limit)
{
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < MIN(json_array_size(names), limit); i++) {
        buf_separate(&list, ", ");
        buf_puts(&list, json_string_value(json_array_get(names, i)));
    }
    if (json_array_size(names) > limit)
        buf_printf(&list, " and %zu more", json_array_size(names) - limit);
    if (list.length > 0)
        put_wrapped(out, "  ", "    ", STYLE_PLAIN, "%s: %s", title, list.data);
}

static void put_group(struct buf *out, const json_t *entry)
{
    const json_t *members = json_at(entry, "members");
    const char *first = json_string_value(json_array_get(members, 0));
    bool is_alone = json_array_size(members) == 1;
    buf_putc(out, '\n');
    if (is_alone)
        put(out, STYLE_BOLD, "%s %s", json_str_at(entry, "kind"), first);
    else
        put(out, STYLE_BOLD, "%zu %ss", json_array_size(members), json_str_at(entry, "kind"));
    buf_puts(out, ": ");
    put(out, style_of(entry), "%s", digest_word(entry));
    buf_puts(out, streq(json_str_at(entry, "action"), "heal") ? ", healing drift\n" : "\n");
    put_names(out, "Names", is_alone ? NULL : members, NAME_LIMIT);
    if (json_at(entry, "cause") && !streq(json_str_at(entry, "class"), "direct"))
        put_wrapped(out, "  ", "  ", STYLE_PLAIN, "Because %s.", json_str_at(entry, "cause"));
    buf_puts(out, json_array_size(json_at(entry, "changes")) > 0 ? "\n" : "");
    JSON_EACH (change, json_at(entry, "changes"))
        put_change(out, change);
    buf_puts(out, json_array_size(json_at(entry, "steps")) > 0 ? "\n" : "");
    AUTO_JSON json_t *lists = digest_lists(entry);
    JSON_EACH_MEMBER (heading, names, lists)
        put_names(out, heading, names, NAME_LIMIT);
    AUTO_FREE char *backlog = digest_backlog(entry);
    if (backlog)
        put_wrapped(out, "  ", "  ", STYLE_PLAIN, "%s.", backlog);
    if (!is_alone && json_array_size(json_at(entry, "steps")) > 0)
        put_wrapped(out, "  ", "  ", STYLE_PLAIN, "For each, as for %s:", first);
    JSON_EACH (step, json_at(entry, "steps")) {
        AUTO_FREE char *number = xasprintf("  %zu. ", step_index + 1);
        put_wrapped(out, number, "     ", STYLE_PLAIN, "%s.", json_str_at(step, "message"));
    }
}

static void put_policy(struct buf *out, const json_t *digest)
{
    buf_putc(out, '\n');
    put_wrapped(out, "", "  ", STYLE_BOLD, "%s", json_str_at(digest, "title"));
    if (json_at(digest, "remark"))
        put_wrapped(out, "  ", "  ", STYLE_PLAIN, "%s", json_str_at(digest, "remark"));
    JSON_EACH_MEMBER (heading, names, json_at(digest, "waves"))
        put_names(out, heading, names, SUMMARY_NAME_LIMIT);
}

void report_put_text(struct buf *out, const json_t *report)
{
    AUTO_BUF struct buf counts = {0};
    digest_put_counts(&counts, report);
    put_wrapped(out, "", "  ", STYLE_BOLD, "%s", counts.data);
    AUTO_JSON json_t *effects = digest_effects(report);
    JSON_EACH_MEMBER (heading, names, effects)
        put_names(out, heading, names, SUMMARY_NAME_LIMIT);
    AUTO_JSON json_t *policies = policies_digest(report);
    JSON_EACH (policy, policies)
        put_policy(out, policy);
    AUTO_JSON json_t *groups = digest_groups(report);
    JSON_EACH (group, groups)
        put_group(out, group);
}
