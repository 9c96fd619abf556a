#include "rollout/cli/status/triage.h"

#include "core/text.h"
#include "rollout/cli/status/overview.h"
#include "rollout/cli/terminal.h"
#include "rollout/round/waits.h"

/* A wait that ends in a Warning loses its deadline when that has been given. */
static bool is_overdue(const json_t *waiting)
{
    const char *reason = json_str_at(waiting, "reason");
    if (!reason || json_at(waiting, "deadline"))
        return false;
    bool is_known = false;
    for (const struct wait_row *row = waits; row < waits + WAIT_COUNT; row++) {
        if (!streq(row->reason, reason))
            continue;
        if (row->then != THEN_WARN && row->then != IS_OVERDUE)
            return false;
        is_known = true;
    }
    return is_known;
}

enum urgency triage_rollout(const json_t *entry)
{
    enum outlook outlook = overview_outlook(entry);
    if (outlook == OUTLOOK_LOST || json_at(entry, "kept") || json_at(entry, "drift") ||
        is_overdue(json_at(entry, "waiting")))
        return URGENCY_PROBLEM;
    return outlook == OUTLOOK_PENDING ? URGENCY_BUSY : URGENCY_NONE;
}

enum urgency triage_policy(const json_t *entry)
{
    const char *state = json_str_at(entry, "state");
    if (str_in(state, "Stopped", "Invalid"))
        return URGENCY_PROBLEM;
    return streq(state, "Idle") ? URGENCY_NONE : URGENCY_BUSY;
}

json_t *triage_problems(const json_t *entries, enum urgency (*triage)(const json_t *entry))
{
    json_t *problems = json_array();
    JSON_EACH (entry, entries)
        if (triage(entry) == URGENCY_PROBLEM)
            json_array_append(problems, entry);
    return problems;
}

char *triage_headline(const json_t *entry)
{
    const char *message = str_or(json_str_at(entry, "message"), "");
    if (overview_outlook(entry) != OUTLOOK_DONE)
        return xstrdup(message);
    if (json_str_at(entry, "kept"))
        return xstrdup(json_str_at(entry, "kept"));
    if (json_str_at(entry, "drift"))
        return xasprintf("Drift in %s", json_str_at(entry, "drift"));
    return xstrdup(json_at(entry, "waiting") ? message
                                             : str_or(json_str_at(entry, "suspension"), ""));
}

/* A new object, with the worst states first. */
static json_t *count_states(const json_t *rollouts)
{
    json_t *counts = json_object();
    for (const char *const *state =
             JSON_PATH("Failed", "Blocked", "Deleting", "Progressing", "Paused", "Healthy");
         *state; state++)
        json_put_at(counts, json_integer(0), *state);
    JSON_EACH (entry, rollouts) {
        const char *state = json_str_at(entry, "state");
        json_put_at(counts, json_integer(json_int_at(counts, state) + 1), state);
    }
    return counts;
}

void triage_put_summary(struct buf *out, const json_t *rollouts)
{
    size_t total = json_array_size(rollouts);
    size_t namespaces = 0;
    size_t problems = 0;
    const char *namespace = NULL;
    JSON_EACH (entry, rollouts) {
        namespaces += !streq(namespace, json_str_at(entry, "namespace"));
        namespace = json_str_at(entry, "namespace");
        problems += triage_rollout(entry) == URGENCY_PROBLEM;
    }
    put(out, STYLE_BOLD, "%zu rollout%s in %zu namespace%s", total, total == 1 ? "" : "s",
        namespaces, namespaces == 1 ? "" : "s");
    buf_puts(out, ", ");
    if (problems > 0)
        put(out, STYLE_BAD, "%zu with a problem", problems);
    else
        put(out, STYLE_GOOD, "none with a problem");
    buf_putc(out, '\n');

    AUTO_JSON json_t *counts = count_states(rollouts);
    AUTO_BUF struct buf states = {0};
    JSON_EACH_MEMBER (state, count, counts) {
        if (json_integer_value(count) == 0)
            continue;
        buf_separate(&states, ", ");
        buf_printf(&states, "%lld %s", (long long)json_integer_value(count), state);
    }
    put_wrapped(out, "", "", STYLE_PLAIN, "%s", buf_text(&states));
}
