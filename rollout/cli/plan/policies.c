#include "rollout/cli/plan/policies.h"

#include "core/text.h"
#include "k8s/object.h"

static json_t *item_for(json_t *policies, const char *namespace, const char *name)
{
    JSON_EACH (item, policies)
        if (streq(json_str_at(item, "name"), name) &&
            streq(json_str_at(item, "namespace"), namespace))
            return item;
    json_t *item = json_pack("{s:s, s:s, s:s, s:[]}", "namespace", namespace, "name", name,
                             "change", "none", "waves");
    json_array_append_new(policies, item);
    return item;
}

void policies_note_change(json_t *policies, const json_t *before, const json_t *after)
{
    const json_t *object = after ? after : before;
    if (before && after && json_same(json_at(before, "spec"), json_at(after, "spec")))
        return;
    const char *change = before ? "changed" : "added";
    json_put_at(item_for(policies, k8s_namespace(object), str_or(k8s_name(object), "")),
                json_string(after ? change : "removed"), "change");
}

/* The waves stay in order. */
static json_t *wave_for(json_t *waves, const json_t *seat)
{
    size_t at = 0;
    while (at < json_array_size(waves) &&
           json_int_at(json_array_get(waves, at), "wave") < json_int_at(seat, "wave"))
        at++;
    if (json_int_at(json_array_get(waves, at), "wave") != json_int_at(seat, "wave"))
        json_array_insert_new(waves, at,
                              json_pack("{s:O, s:O*, s:O*, s:[]}", "wave", json_at(seat, "wave"),
                                        "soak", json_at(seat, "soak"), "hold",
                                        json_at(seat, "hold"), "rollouts"));
    return json_array_get(waves, at);
}

void policies_note_waves(json_t *policies, const json_t *entries)
{
    JSON_EACH (entry, entries) {
        JSON_EACH (seat, json_at(entry, "policies")) {
            json_t *item =
                item_for(policies, json_str_at(seat, "namespace"), json_str_at(seat, "name"));
            for (const char *const *key = JSON_PATH("maxConcurrent", "maxFailures"); *key; key++)
                json_put_at(item, json_incref(json_at(seat, *key)), *key);
            json_array_append_new(
                json_at(wave_for(json_at(item, "waves"), seat), "rollouts"),
                json_sprintf("%s/%s", json_str_at(entry, "namespace"), json_str_at(entry, "name")));
        }
    }
}

static json_t *remark_on(const json_t *item)
{
    AUTO_BUF struct buf text = {0};
    const char *hold = json_str_at(json_array_get(json_at(item, "waves"), 0), "hold");
    int64_t failures = json_int_at(item, "maxFailures");
    if (json_at(item, "maxConcurrent"))
        buf_printf(&text, "It lets %lld change at a time. ",
                   (long long)json_int_at(item, "maxConcurrent"));
    if (failures)
        buf_printf(&text, "It stops after %lld failure%s. ", (long long)failures,
                   failures == 1 ? "" : "s");
    if (hold)
        buf_printf(&text, "Nothing would start now, as %s. ", hold);
    return text.length > 0 ? json_stringn(text.data, text.length - 1) : NULL;
}

static json_t *waves_of(const json_t *item)
{
    const json_t *waves = json_at(item, "waves");
    json_t *lists = json_object();
    JSON_EACH (wave, waves) {
        const char *soak =
            wave_index + 1 < json_array_size(waves) ? json_str_at(wave, "soak") : NULL;
        AUTO_FREE char *heading =
            xasprintf("Wave %lld%s%s", (long long)json_int_at(wave, "wave"),
                      soak ? ", which then soaks for " : "", str_or(soak, ""));
        json_put_at(lists, json_incref(json_at(wave, "rollouts")), heading);
    }
    return lists;
}

json_t *policies_digest(const json_t *report)
{
    json_t *digests = json_array();
    JSON_EACH (item, json_at(report, "policies")) {
        const char *change = json_str_at(item, "change");
        bool changes = !streq(change, "none");
        json_t *title =
            json_sprintf("RolloutPolicy %s/%s%s%s", json_str_at(item, "namespace"),
                         json_str_at(item, "name"), changes ? ": " : "", changes ? change : "");
        json_array_append_new(digests, json_pack("{s:o, s:o*, s:o}", "title", title, "remark",
                                                 remark_on(item), "waves", waves_of(item)));
    }
    return digests;
}
