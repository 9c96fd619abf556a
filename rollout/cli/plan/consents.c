#include "rollout/cli/plan/consents.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/config_read.h"
#include "rollout/api/names.h"
#include "rollout/observe/consent.h"

PRINTF(3, 4) static void add(json_t *all, const json_t *object, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    json_array_append_new(all, json_pack("{s:s, s:s, s:s, s:o}", "kind",
                                         str_or(json_str_at(object, "kind"), k8s_config_maps.kind),
                                         "namespace", k8s_namespace(object), "name",
                                         k8s_name(object), "consent", json_message("%s", text)));
}

static bool proceeds(const json_t *rollout)
{
    return streq(json_str_at(rollout, "spec", "strategy", "ppnd", "onUndrained"), "Proceed");
}

void consents_of_rollout(json_t *all, const struct config *config, const json_t *before,
                         const json_t *after)
{
    const char *allows = k8s_annotation(after, ANNOTATION_ALLOW_LOSS);
    if (consent_value_is_valid(allows) &&
        !streq(allows, k8s_annotation(before, ANNOTATION_ALLOW_LOSS)))
        add(all, after, ANNOTATION_ALLOW_LOSS ": %s", allows);
    if (proceeds(after) && !proceeds(before))
        add(all, after, "onUndrained: Proceed");

    /* A new rollout that names no strategy has only what all others have. */
    bool names_one = json_at(after, "spec", "strategy", "upgradeStrategy") != NULL;
    if (config_strategy(config, after) == STRATEGY_NONE &&
        (before ? config_strategy(config, before) != STRATEGY_NONE : names_one))
        add(all, after, "upgradeStrategy: no-strategy");
}

static bool skips_drains(const struct config *config, const struct config_content *content)
{
    return content->strategy ? streq(json_string_value(content->strategy), "no-strategy")
                             : config->settings.strategy == STRATEGY_NONE;
}

/* Whether a change that was risky by some rule is so by no equal one. */
static bool drops_a_rule(const struct config *config, const struct config_content *had,
                         const struct config_content *has, const char *key)
{
    const json_t *built_in = json_at(config->built_in_rules, key);
    const json_t *before = json_at(had->rules, key, "dataLoss");
    const json_t *after = json_at(has->rules, key, "dataLoss");
    JSON_EACH (rule, before ? before : built_in) {
        bool is_kept = false;
        JSON_EACH (other, after ? after : built_in)
            is_kept |= json_equal(rule, other);
        if (!is_kept)
            return true;
    }
    return false;
}

void consents_of_config_map(json_t *all, const struct config *config, const json_t *before,
                            const json_t *after)
{
    const json_t *object = after ? after : before;
    AUTO_CONFIG_CONTENT struct config_content had = config_read(before);
    AUTO_CONFIG_CONTENT struct config_content has = config_read(after);
    if (has.settings.strategy == STRATEGY_NONE && had.settings.strategy != STRATEGY_NONE)
        add(all, object, "defaultUpgradeStrategy: no-strategy");
    if (had.settings.recycling.keeps_undrained && !has.settings.recycling.keeps_undrained)
        add(all, object, "keepUndrainedPipelines: false");
    if (skips_drains(config, &has) && !skips_drains(config, &had))
        add(all, object, "upgradeStrategy: no-strategy");
    JSON_EACH_MEMBER (key, rules, config->built_in_rules)
        if (drops_a_rule(config, &had, &has, key))
            add(all, object, "%s: a rule of dataLoss is dropped", key);
}
