/* The hazards of changing an ISB. */
#include "core/text.h"
#include "core/units.h"
#include "core/yaml.h"
#include "heal/diff.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/change/meaning.h"

#include <ctype.h>

enum {
    MEMORY_STORAGE = 1
};

/* What `bufferConfig` is laid over, in the configuration that Numaflow ships. */
static const char shipped_buffer_config[] =
    "stream: {retention: 0, maxMsgs: 100000, maxAge: 72h, maxBytes: -1, storage: 0, replicas: 3,\n"
    "  duplicates: 60s}\n"
    "consumer: {ackWait: 60s, maxAckPending: 25000}\n"
    "otBucket: {maxValueSize: 0, history: 1, ttl: 3h, maxBytes: 0, storage: 0, replicas: 3}\n"
    "procBucket: {maxValueSize: 0, history: 1, ttl: 72h, maxBytes: 0, storage: 0, replicas: 3}\n";

/* Numaflow ignores the case of keys. `by_meaning` also reads durations and quoted numbers. */
static json_t *option_form(const json_t *value, bool by_meaning)
{
    int64_t number;
    const char *text = by_meaning ? json_string_value(value) : NULL;
    if (str_to_natural(text, &number) || duration_parse(text, &number))
        return json_integer(number);
    if (!json_is_object(value))
        return json_incref((json_t *)value);
    json_t *form = json_object();
    JSON_EACH_MEMBER (key, member, value) {
        AUTO_FREE char *lower = xstrdup(key);
        for (char *c = lower; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        json_object_set_new(form, lower, option_form(member, by_meaning));
    }
    return form;
}

/* A new object of the options in `text`. What is no YAML mapping is kept as it stands. */
static json_t *options_of(const char *text, bool by_meaning)
{
    AUTO_JSON json_t *options = yaml_parse_small(span_of(str_or(text, "")), &(struct error){0});
    if (json_is_object(options))
        return option_form(options, by_meaning);
    return json_is_null(options) ? json_object() : json_pack("{s:s?}", "unreadable", text);
}

static json_t *options_in_force(const json_t *jetstream)
{
    AUTO_JSON json_t *own = options_of(json_str_at(jetstream, "bufferConfig"), true);
    json_t *options = options_of(shipped_buffer_config, true);
    json_merge_patch(options, own);
    return options;
}

static void add_hazard(const struct transition *change, const char *key, enum change_class class,
                       const char *rule)
{
    assessment_add_hazard(change->assessment, workload_path(NULL, "jetstream", key), class, "%s",
                          rule);
}

/* Streams that exist ignore it. But its text is in every vertex pod's environment, so left to
 * themselves those would roll at some later time, with nothing drained. */
static void buffer_config_hazards(const struct transition *change, const json_t *before,
                                  const json_t *after)
{
    AUTO_JSON json_t *old = options_in_force(before);
    AUTO_JSON json_t *new = options_in_force(after);
    AUTO_JSON json_t *old_text = options_of(json_str_at(before, "bufferConfig"), false);
    AUTO_JSON json_t *new_text = options_of(json_str_at(after, "bufferConfig"), false);
    if (!diff_is_empty(old, new))
        add_hazard(change, "bufferConfig", CHANGE_REPLACE,
                   "its bufferConfig changes, which only new buffers heed");
    else if (!diff_is_empty(old_text, new_text))
        add_hazard(change, "bufferConfig", CHANGE_RISKY,
                   "its bufferConfig is written otherwise, which restarts every vertex");
}

/* Why a server's restart takes buffers with it, or NULL if it does not. Numaflow makes them only
 * for a new Pipeline. */
static const char *fragility_of(const json_t *jetstream)
{
    AUTO_JSON json_t *options = options_in_force(jetstream);
    bool alone = json_int_at(jetstream, "replicas") == 1;
    if (alone && !json_at(jetstream, "persistence"))
        return "its only replica restarts, and has no persistence";
    bool on_disk = json_at(jetstream, "persistence") &&
                   json_int_at(options, "stream", "storage") != MEMORY_STORAGE;
    bool one_copy = alone || json_int_at(options, "stream", "replicas") <= 1;
    return one_copy && !on_disk ? "it restarts, and its buffers have one copy that is not persisted"
                                : NULL;
}

static void restart_hazards(const struct transition *change, enum change_class class,
                            const char *rule)
{
    AUTO_JSON json_t *before = spec_as_encoded(change->written_before);
    AUTO_JSON json_t *after = spec_as_encoded(change->written_after);
    AUTO_JSON json_t *differences =
        diff_json(json_at(before, "jetstream"), json_at(after, "jetstream"));
    JSON_EACH (difference, differences) {
        const char *key = json_string_value(json_array_get(json_at(difference, "path"), 0));
        /* These are no part of its pods. */
        if (!str_in(key, "settings", "bufferConfig", "encryption", "persistence"))
            add_hazard(change, key, class, rule);
    }
}

void isb_hazards(const struct transition *change)
{
    static const struct {
        const char *key, *rule;
    } fixed[] = {
        {"replicas", "its replicas change"},
        {"persistence", "its persistence changes"},
        {"encryption", "its encryption changes, so what is stored cannot be read"},
        {"tls", "its tls changes, which Numaflow sets up only once"},
    };
    const json_t *before = json_at(change->before, "jetstream");
    const json_t *after = json_at(change->after, "jetstream");
    if (!before != !after) {
        assessment_add_hazard(change->assessment, json_array(), CHANGE_REPLACE, "its type changes");
        return;
    }
    for (size_t i = 0; i < COUNT(fixed); i++)
        if (!diff_is_empty(json_at(before, fixed[i].key), json_at(after, fixed[i].key)))
            add_hazard(change, fixed[i].key, CHANGE_REPLACE, fixed[i].rule);
    buffer_config_hazards(change, before, after);
    const char *fragility = fragility_of(before);
    if (fragility)
        restart_hazards(change, CHANGE_REPLACE, fragility);
}

/* What was on its way to a reader when a server stopped comes again only after `ackWait`. By then
 * newer messages have moved the watermark on. */
void isb_hazards_under_reduce(const struct transition *change)
{
    isb_hazards(change);
    restart_hazards(change, CHANGE_RISKY,
                    "its servers restart, and a reduce would drop what they then deliver late");
}
