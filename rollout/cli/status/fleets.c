#include "rollout/cli/status/fleets.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/kind_names.h"
#include "rollout/cli/terminal.h"
#include "rollout/record/fleet.h"

enum {
    BAR_WIDTH = 24,
    SHOWN_MEMBERS = 3,
};

struct search {
    const struct scope *scope;
    json_t *entries; /* by a key that sorts them */
};

static void add_fleet(void *context, const char *namespace, const char *name, struct span text)
{
    const struct search *search = context;
    if (!scope_is_everything(search->scope) && !scope_has(search->scope, POLICY, name))
        return;
    AUTO_JSON json_t *policy = json_parse(text, NULL);
    struct fleet_record record = fleet_record_read(policy);
    bool is_seen = k8s_is_observed(policy) && record.phase;
    json_t *entry =
        json_pack("{s:s, s:s, s:s, s:s}", "namespace", namespace, "name", name, "state",
                  fleet_phase_name(is_seen ? record.phase : FLEET_PROGRESSING), "message",
                  is_seen ? str_or(record.message, "") : "Trimtab has not yet seen this spec");
    for (const char *const *key = JSON_PATH("selected", "waiting", "changing", "done", "failed",
                                            "failures", "wave", "waves");
         *key; key++)
        json_put_at(entry, json_incref(json_at(record.source, *key)), *key);
    AUTO_FREE char *key = xasprintf("%s %s", namespace, name);
    json_put_at(search->entries, entry, key);
}

json_t *fleets_new(const struct cluster *cluster, const struct scope *scope)
{
    AUTO_JSON json_t *by_key = json_object();
    k8s_cache_each(cluster_cache(cluster, STORE_POLICIES), NULL, NULL, add_fleet,
                   &(struct search){scope, by_key});
    return json_sorted_values(by_key);
}

/* The policies that select a rollout. */
static const struct seating *seating_of(const struct cluster *cluster,
                                        const struct rollout_kind *kind, const char *namespace,
                                        const char *name)
{
    static const struct seating none;
    AUTO_FREE char *key = rollout_key_format(kind, namespace, name);
    const struct fleet_member *member = roster_member(&cluster->roster, key);
    return member ? &member->cohort->seating : &none;
}

bool fleets_select(const struct cluster *cluster, const struct scope *scope,
                   const struct rollout_kind *kind, const char *namespace, const char *name)
{
    const struct seating *seating = seating_of(cluster, kind, namespace, name);
    for (size_t i = 0; i < seating->count; i++)
        if (scope_has(scope, POLICY, seating->seats[i].fleet->name))
            return true;
    return false;
}

static const struct part {
    const char *key, *mark;
    enum style style;
} parts[] = {
    {"done", "█", STYLE_GOOD},
    {"failed", "✗", STYLE_BAD},
    {"changing", "▒", STYLE_BUSY},
    {"waiting", "·", STYLE_FAINT},
};

static int64_t count_of(const json_t *counts, const struct part *part)
{
    return MIN(MAX(json_int_at(counts, part->key), 0), INT32_MAX);
}

static int64_t total_of(const json_t *counts)
{
    int64_t total = 0;
    for (const struct part *part = parts; part < parts + COUNT(parts); part++)
        total += count_of(counts, part);
    return total;
}

/* One failure among thousands still gets a mark. */
static void put_bar(struct buf *out, const char *heading, const json_t *counts)
{
    AUTO_BUF struct buf words = {0};
    int64_t total = total_of(counts);
    int64_t so_far = 0;
    int64_t drawn = 0;
    buf_printf(out, "  %-9s", heading);
    for (const struct part *part = parts; part < parts + COUNT(parts); part++) {
        int64_t count = count_of(counts, part);
        if (count == 0)
            continue;
        so_far += count;
        for (int64_t end = MAX(so_far * BAR_WIDTH / total, drawn + 1); drawn < end; drawn++)
            put(out, part->style, "%s", part->mark);
        buf_separate(&words, ", ");
        buf_printf(&words, "%lld %s", (long long)count, part->key);
    }
    buf_printf(out, "  %s\n", buf_text(&words));
}

static enum style style_of(const char *state)
{
    if (str_in(state, "Stopped", "Invalid"))
        return STYLE_BAD;
    return streq(state, "Idle") ? STYLE_GOOD : STYLE_BUSY;
}

static void put_fleet(struct buf *out, const json_t *fleet)
{
    const char *state = json_str_at(fleet, "state");
    buf_separate(out, "\n");
    put(out, STYLE_BOLD, "RolloutPolicy %s/%s", json_str_at(fleet, "namespace"),
        json_str_at(fleet, "name"));
    buf_puts(out, ": ");
    put(out, style_of(state), "%s", state);
    buf_putc(out, '\n');
    put_wrapped(out, "  ", "  ", STYLE_PLAIN, "%s", json_str_at(fleet, "message"));
    JSON_EACH (wave, json_at(fleet, "waves")) {
        AUTO_FREE char *heading = xasprintf("Wave %zu", wave_index + 1);
        if (total_of(wave) > 0)
            put_bar(out, heading, wave);
    }
    if (!json_at(fleet, "waves") && total_of(fleet) > 0)
        put_bar(out, "All", fleet);
}

void fleets_put(struct buf *out, const json_t *fleets)
{
    JSON_EACH (fleet, fleets)
        put_fleet(out, fleet);
}

/* A new array, in the order in which they came to this state. */
static json_t *in_state(const json_t *rollouts, const char *state)
{
    AUTO_JSON json_t *by_key = json_object();
    JSON_EACH (entry, rollouts) {
        AUTO_FREE char *key =
            xasprintf("%s %09zu", str_or(json_str_at(entry, "turn", "since"), ""), entry_index);
        if (streq(json_str_at(entry, "turn", "state"), state))
            json_put_at(by_key, json_incref(entry), key);
    }
    return json_sorted_values(by_key);
}

static void put_group(struct buf *out, const json_t *rollouts, const char *state, size_t limit)
{
    AUTO_JSON json_t *members = in_state(rollouts, state);
    if (json_array_size(members) == 0)
        return;
    buf_putc(out, '\n');
    put(out, streq(state, "Failed") ? STYLE_BAD : STYLE_BOLD, "%s", state);
    buf_putc(out, '\n');
    for (size_t i = 0; i < MIN(json_array_size(members), limit); i++) {
        const json_t *entry = json_array_get(members, i);
        put_wrapped(out, "  ", "      ", STYLE_PLAIN, "%s/%s: %s", json_str_at(entry, "namespace"),
                    json_str_at(entry, "name"), json_str_at(entry, "message"));
    }
    if (json_array_size(members) > limit)
        put_wrapped(out, "  ", "  ", STYLE_FAINT, "and %zu more", json_array_size(members) - limit);
}

static bool is_member(const struct cluster *cluster, const json_t *fleet, const json_t *entry)
{
    const struct seating *seating =
        seating_of(cluster, kind_named(json_str_at(entry, "kind")), json_str_at(entry, "namespace"),
                   json_str_at(entry, "name"));
    for (const struct seat *seat = seating->seats; seat < seating->seats + seating->count; seat++)
        if (streq(seat->fleet->name, json_str_at(fleet, "name")) &&
            streq(seat->fleet->namespace, json_str_at(fleet, "namespace")))
            return true;
    return false;
}

void fleets_put_with_members(struct buf *out, const struct cluster *cluster, const json_t *fleets,
                             const json_t *rollouts)
{
    JSON_EACH (fleet, fleets) {
        AUTO_JSON json_t *members = json_array();
        JSON_EACH (entry, rollouts)
            if (json_at(entry, "turn") && is_member(cluster, fleet, entry))
                json_array_append(members, entry);
        put_fleet(out, fleet);
        put_group(out, members, "Failed", SHOWN_MEMBERS);
        put_group(out, members, "Changing", SHOWN_MEMBERS);
        put_group(out, members, "Waiting", 1);
    }
}
