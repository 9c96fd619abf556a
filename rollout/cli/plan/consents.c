#include "rollout/cli/plan/consents.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/config_read.h"
#include "rollout/api/names.h"

static void add_if(json_t *consents, bool holds, const char *text)
{
    if (holds)
        json_array_append_new(consents, json_string(text));
}

static json_t *consents_of_rollout(const json_t *rollout)
{
    const json_t *strategy = json_at(rollout, "spec", "strategy");
    const char *allows = k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS);
    json_t *consents = json_array();
    if (!str_empty(allows) && !streq(allows, "false"))
        json_array_append_new(consents, json_message(ANNOTATION_ALLOW_LOSS ": %s", allows));
    add_if(consents, streq(json_str_at(strategy, "ppnd", "onUndrained"), "Proceed"),
           "onUndrained: Proceed");
    add_if(consents, streq(json_str_at(strategy, "upgradeStrategy"), "no-strategy"),
           "upgradeStrategy: no-strategy");
    return consents;
}

static json_t *consents_of_config_map(const json_t *config_map)
{
    AUTO_CONFIG_CONTENT struct config_content content = config_read(config_map);
    json_t *consents = json_array();
    add_if(consents, content.settings.strategy == STRATEGY_NONE,
           "defaultUpgradeStrategy: no-strategy");
    add_if(consents, !content.settings.recycling.keeps_undrained, "keepUndrainedPipelines: false");
    add_if(consents, streq(json_string_value(content.strategy), "no-strategy"),
           "upgradeStrategy: no-strategy");
    return consents;
}

void consents_add_new(json_t *all, const char *kind, const json_t *before, const json_t *after)
{
    json_t *(*consents_of)(const json_t *) =
        streq(kind, k8s_config_maps.kind) ? consents_of_config_map : consents_of_rollout;
    AUTO_JSON json_t *had = consents_of(before);
    AUTO_JSON json_t *has = consents_of(after);
    JSON_EACH (consent, has)
        if (!json_has_string(had, json_string_value(consent)))
            json_array_append_new(all, json_pack("{s:s, s:s, s:s, s:O}", "kind", kind, "namespace",
                                                 k8s_namespace(after), "name", k8s_name(after),
                                                 "consent", consent));
}
