#include "rollout/cli/plan/digest.h"

#include "core/text.h"
#include "heal/hash.h"
#include "rollout/cli/plan/report.h"
#include "rollout/cli/plan/secrets.h"

#include <string.h>

enum {
    VALUE_LIMIT = 200
};

#define WORDS                                                                                      \
    JSON_PATH("replace", "destructive", "deleted", "risky", "direct", "new", "adopted",            \
              "policy only", "unchanged")

json_t *digest_lists(const json_t *entry)
{
    return json_pack(
        "{s:o, s:o, s:o, s:O, s:O, s:O}", "Riders added", report_rider_titles(entry, "added"),
        "Riders changed", report_rider_titles(entry, "changed"), "Riders removed",
        report_rider_titles(entry, "removed"), "Buffers that go", json_at(entry, "deletedBuffers"),
        "Pipelines that pause", json_at(entry, "pausedPipelines"),
        "Pipelines without a rollout, left running", json_at(entry, "unmanagedPipelines"));
}

char *digest_backlog(const json_t *entry)
{
    const json_t *backlog = json_at(entry, "backlog");
    if (!backlog)
        return NULL;
    struct buf text = {0};
    const char *separator = " (";
    buf_printf(&text, "Messages to drain now: %lld", (long long)json_int_at(backlog, "messages"));
    JSON_EACH_MEMBER (vertex, held, json_at(backlog, "byVertex")) {
        buf_printf(&text, "%s%lld before %s", separator, (long long)json_int_or(held, 0), vertex);
        separator = ", ";
    }
    buf_puts(&text, streq(separator, ", ") ? ")" : "");
    if (json_at(backlog, "seconds"))
        buf_printf(&text, ", which takes about %s",
                   duration_format(json_int_at(backlog, "seconds") * SECOND).text);
    if (json_int_at(backlog, "atStake") > 0)
        buf_printf(&text, ". Without a drain, %lld would be lost",
                   (long long)json_int_at(backlog, "atStake"));
    return buf_take(&text);
}

void digest_put_value(struct buf *out, const json_t *value)
{
    /* With all 17 digits, 0.1 would not look as it was typed. */
    AUTO_BUF struct buf text = {0};
    json_write_as(&text, value, JSON_REAL_PRECISION(15));
    bool masked = streq(json_string_value(value), SECRET_MASK);
    buf_put_printable(out, masked ? SECRET_MASK : buf_text(&text), VALUE_LIMIT);
}

const char *digest_word(const json_t *entry)
{
    const char *action = json_str_at(entry, "action");
    if (streq(action, "adopt") && json_array_size(json_at(entry, "changes")) == 0)
        return "adopted";
    if (str_in(action, "none", "create", "delete"))
        return streq(action, "none") ? "unchanged" : streq(action, "create") ? "new" : "deleted";
    return streq(json_str_at(entry, "class"), "none") ? "policy only" : json_str_at(entry, "class");
}

void digest_put_counts(struct buf *out, const json_t *report)
{
    const json_t *entries = json_at(report, "rollouts");
    buf_printf(out, "%zu rollout%s", json_array_size(entries),
               json_array_size(entries) == 1 ? "" : "s");
    const char *separator = ": ";
    for (const char *const *word = WORDS; *word; word++) {
        size_t count = 0;
        JSON_EACH (entry, entries)
            count += streq(digest_word(entry), *word);
        if (count > 0) {
            buf_printf(out, "%s%zu %s", separator, count, *word);
            separator = ", ";
        }
    }
}

static json_t *full_name(const json_t *entry, const char *name)
{
    return json_sprintf("%s/%s", json_str_at(entry, "namespace"), name);
}

/* Each list is a set until the end, since a pipeline may pause for two reasons. */
static void add_effect(json_t *effects, const char *heading, const json_t *entry, const char *name)
{
    AUTO_JSON json_t *text = full_name(entry, name);
    json_put_at(effects, json_true(), heading, json_string_value(text));
}

static void add_effects(json_t *effects, const json_t *entry)
{
    const char *name = json_str_at(entry, "name");
    const char *route = json_str_at(entry, "route");
    JSON_EACH (pipeline, json_at(entry, "pausedPipelines"))
        add_effect(effects, "Paused", entry, json_string_value(pipeline));
    if (streq(route, "blocked")) {
        add_effect(effects, "Blocked", entry, name);
        return;
    }
    if (streq(route, "undrained"))
        add_effect(effects, "Not drained", entry, name);
    if (streq(json_str_at(entry, "action"), "delete"))
        add_effect(effects, "Deleted", entry, name);
    if (streq(route, "trial") || json_true_at(entry, "replaced"))
        add_effect(effects, streq(route, "trial") ? "Tried" : "Replaced", entry, name);
    if (json_true_at(entry, "pauses"))
        add_effect(effects, "Paused", entry, name);
}

json_t *digest_effects(const json_t *report)
{
    AUTO_JSON json_t *sets = json_object();
    JSON_EACH (entry, json_at(report, "rollouts"))
        add_effects(sets, entry);
    JSON_EACH (it, json_at(report, "consents")) {
        AUTO_FREE char *text =
            xasprintf("%s (%s)", json_str_at(it, "name"), json_str_at(it, "consent"));
        add_effect(sets, "Consent to losing messages", it, text);
    }
    JSON_EACH (it, json_at(report, "configMaps")) {
        AUTO_FREE char *text =
            xasprintf("%s (%s)", json_str_at(it, "name"), json_str_at(it, "change"));
        add_effect(sets, "ConfigMaps", it, text);
    }
    json_t *effects = json_object();
    for (const char *const *heading =
             JSON_PATH("Consent to losing messages", "Not drained", "Blocked", "Deleted",
                       "Replaced", "Tried", "Paused", "ConfigMaps");
         *heading; heading++) {
        json_t *names = json_at(sets, *heading) ? json_array() : NULL;
        JSON_EACH_MEMBER (name, nothing, json_at(sets, *heading))
            json_array_append_new(names, json_string(name));
        json_put_at(effects, names, *heading);
    }
    return effects;
}

/* A new string of a step's message, less the names of the rollout's children. */
static json_t *without_children(const char *message, const char *rollout)
{
    AUTO_FREE char *stem = xasprintf("%s-", rollout);
    AUTO_BUF struct buf text = {0};
    for (const char *at = message; *at;) {
        size_t digits = str_starts(at, stem) ? strspn(at + strlen(stem), "0123456789") : 0;
        if (digits > 0)
            at += strlen(stem) + digits;
        else
            buf_putc(&text, *at++);
    }
    return json_string(buf_text(&text));
}

static struct hash likeness_of(const json_t *entry)
{
    AUTO_JSON json_t *likeness = json_array();
    for (const char *const *key =
             JSON_PATH("kind", "action", "class", "cause", "route", "changes", "riders");
         *key; key++)
        json_array_append(likeness, json_at(entry, *key) ? json_at(entry, *key) : json_null());
    JSON_EACH (step, json_at(entry, "steps"))
        json_array_append_new(
            likeness, without_children(json_str_at(step, "message"), json_str_at(entry, "name")));
    return hash_json(likeness);
}

static void add_backlog(json_t *group, const json_t *backlog)
{
    const json_t *sum = json_at(group, "backlog");
    json_put_at(
        group,
        json_pack("{s:I, s:I}", "messages",
                  (json_int_t)(json_int_at(sum, "messages") + json_int_at(backlog, "messages")),
                  "atStake",
                  (json_int_t)(json_int_at(sum, "atStake") + json_int_at(backlog, "atStake"))),
        "backlog");
}

static void join(json_t *group, const json_t *entry)
{
    for (const char *const *key =
             JSON_PATH("deletedBuffers", "pausedPipelines", "unmanagedPipelines");
         *key; key++)
        json_array_extend(json_at(group, *key), json_at(entry, *key));
    if (json_at(group, "backlog") || json_at(entry, "backlog"))
        add_backlog(group, json_at(entry, "backlog"));
    if (!json_same(json_at(group, "graph"), json_at(entry, "graph")))
        json_remove_at(group, "graph");
}

json_t *digest_groups(const json_t *report)
{
    AUTO_JSON json_t *by_likeness = json_object();
    JSON_EACH (entry, json_at(report, "rollouts")) {
        if (streq(json_str_at(entry, "action"), "none"))
            continue;
        struct hash likeness = likeness_of(entry);
        json_t *group = json_at(by_likeness, likeness.text);
        if (group) {
            join(group, entry);
        } else {
            group = json_deep_copy(entry);
            json_put_at(group, json_array(), "members");
            json_put_at(by_likeness, group, likeness.text);
        }
        json_array_append_new(json_at(group, "members"),
                              full_name(entry, json_str_at(entry, "name")));
    }
    json_t *groups = json_array();
    for (const char *const *word = WORDS; *word; word++)
        JSON_EACH_MEMBER (likeness, group, by_likeness)
            if (streq(digest_word(group), *word))
                json_array_append(groups, group);
    return groups;
}
