#include "rollout/api/config.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/config_read.h"
#include "rollout/api/names.h"

#include <string.h>

void config_init(struct config *config, const char *system_namespace)
{
    *config = (struct config){.system_namespace = xstrdup(system_namespace),
                              .settings = settings_new(),
                              .built_in_rules = json_object(),
                              .rules = json_object(),
                              .strategies = json_object(),
                              .definitions = json_object(),
                              .unread = json_pack("{s:{}, s:{}}", CONFIG_RULES, CONFIG_STRATEGY)};
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        json_put_at(config->built_in_rules, kind->risky_rules(), kind->rules_key);
}

void config_free(struct config *config)
{
    free(config->system_namespace);
    json_decref(config->built_in_rules);
    json_decref(config->rules);
    json_decref(config->strategies);
    json_decref(config->definitions);
    json_decref(config->global_problem);
    json_decref(config->unread);
    json_decref(config->settings.kind_lists);
    *config = (struct config){0};
}

static json_t *describe_unread(const char *namespace, const char *name, const struct error *err)
{
    return json_message("ConfigMap %s/%s cannot be read: %s", namespace, name, err->message);
}

static int judge(const struct problems *problems, struct error *err)
{
    const json_t *fault = json_array_get(problems->found, 0);
    const json_t *slip = json_array_get(problems->slips, 0);
    const json_t *worst = fault ? fault : slip ? slip : json_array_get(problems->doubts, 0);
    if (!worst)
        return 0;
    AUTO_BUF struct buf text = {0};
    config_problem_format(worst, &text);
    error_set(err, "%s", text.data);
    return fault ? -1 : CONFIG_HAS_STRAY_KEY;
}

int config_load_global(struct config *config, const json_t *config_map, struct error *err)
{
    AUTO_CONFIG_CONTENT struct config_content content = config_read(config_map);
    int result = judge(&content.problems, err);
    json_decref(TAKE(config->global_problem));
    if (result < 0) {
        if (!config->has_global)
            config->global_problem =
                describe_unread(config->system_namespace, GLOBAL_CONFIG_NAME, err);
        return -1;
    }
    json_decref(config->settings.kind_lists);
    config->settings = content.settings;
    json_incref(config->settings.kind_lists);
    config->has_global = config_map != NULL;
    return result;
}

/* Takes the reference to `value`, which may be NULL. */
static void file_under(json_t *by_namespace, const char *namespace, const char *name, json_t *value)
{
    json_put_at(by_namespace, value, namespace, name);
    if (json_object_size(json_at(by_namespace, namespace)) == 0)
        json_remove_at(by_namespace, namespace);
}

static int load_labelled(struct config *config, const char *namespace, const char *name,
                         const json_t *config_map, struct error *err)
{
    /* Rules hold for the whole cluster, so a tenant's namespace cannot set them. */
    bool is_system = streq(namespace, config->system_namespace);
    bool is_void = !is_system && streq(k8s_label(config_map, LABEL_CONFIG), CONFIG_RULES);
    AUTO_CONFIG_CONTENT struct config_content content = config_read(is_void ? NULL : config_map);
    int result = judge(&content.problems, err);
    if (result < 0)
        return -1;
    if (is_system)
        json_put_at(config->rules, TAKE(content.rules), name);
    file_under(config->strategies, namespace, name, TAKE(content.strategy));
    file_under(config->definitions, namespace, name, TAKE(content.definitions));
    return result;
}

static json_t *unread_record(const char *namespace, const char *name, const json_t *config_map,
                             const struct error *err)
{
    json_t *keys = json_array();
    JSON_EACH_MEMBER (key, text, json_at(config_map, "data"))
        json_array_append_new(keys, json_string(key));
    return json_pack("{s:o, s:o}", "problem", describe_unread(namespace, name, err), "keys", keys);
}

int config_load_labelled(struct config *config, const char *namespace, const char *name,
                         const json_t *config_map, struct error *err)
{
    int result = load_labelled(config, namespace, name, config_map, err);
    JSON_EACH_MEMBER (role, unread, config->unread) {
        const json_t *last_good = streq(role, CONFIG_RULES)
                                      ? json_at(config->rules, name)
                                      : json_at(config->strategies, namespace, name);
        bool is_unread =
            result < 0 && !last_good && streq(role, k8s_label(config_map, LABEL_CONFIG));
        file_under(unread, namespace, name,
                   is_unread ? unread_record(namespace, name, config_map, err) : NULL);
    }
    return result;
}

/* Of several ConfigMaps for one purpose, the first by name counts, whichever arrived first. */
static const char *first_name(const json_t *by_name)
{
    const char *first = NULL;
    JSON_EACH_MEMBER (name, value, by_name)
        if (!first || strcmp(name, first) < 0)
            first = name;
    return first;
}

static const json_t *first_by_name(const json_t *by_name)
{
    const char *first = first_name(by_name);
    return first ? json_at(by_name, first) : NULL;
}

/* The record of the ConfigMap that would count, if that one is unread. */
static const json_t *first_if_unread(const json_t *unread, const json_t *read)
{
    const char *first = first_name(unread);
    const char *rival = first_name(read);
    return first && (!rival || strcmp(first, rival) < 0) ? json_at(unread, first) : NULL;
}

bool config_is_unread(const struct config *config, const json_t *config_map)
{
    const char *name = str_or(k8s_name(config_map), "");
    if (streq(name, GLOBAL_CONFIG_NAME))
        return config->global_problem != NULL;
    return json_at(config->unread, str_or(k8s_label(config_map, LABEL_CONFIG), ""),
                   str_or(k8s_namespace(config_map), ""), name) != NULL;
}

const char *config_global_problem(const struct config *config)
{
    return json_string_value(config->global_problem);
}

static const char *own_strategy(const json_t *rollout)
{
    return json_str_at(rollout, "spec", "strategy", "upgradeStrategy");
}

const char *config_strategy_problem(const struct config *config, const json_t *rollout)
{
    if (own_strategy(rollout))
        return NULL;
    const char *namespace = str_or(k8s_namespace(rollout), "");
    const json_t *local = json_at(config->strategies, namespace);
    const json_t *unread =
        first_if_unread(json_at(config->unread, CONFIG_STRATEGY, namespace), local);
    if (unread)
        return json_str_at(unread, "problem");
    return local ? NULL : config_global_problem(config);
}

static const char *rules_problem(const struct config *config, const struct rollout_kind *kind)
{
    const json_t *unread = first_if_unread(
        json_at(config->unread, CONFIG_RULES, config->system_namespace), config->rules);
    return json_has_string(json_at(unread, "keys"), kind->rules_key)
               ? json_str_at(unread, "problem")
               : NULL;
}

const char *config_problem(const struct config *config, const struct rollout_kind *kind,
                           const json_t *rollout)
{
    return str_or(config_global_problem(config),
                  str_or(rules_problem(config, kind), config_strategy_problem(config, rollout)));
}

const json_t *config_definition(const struct config *config, const char *namespace,
                                const char *version)
{
    AUTO_JSON json_t *candidates = json_object();
    JSON_EACH_MEMBER (name, by_version, json_at(config->definitions, namespace))
        json_put_at(candidates, json_incref(json_at(by_version, version)), name);
    return first_by_name(candidates);
}

enum strategy config_strategy(const struct config *config, const json_t *rollout)
{
    if (config_strategy_problem(config, rollout))
        return STRATEGY_PAUSE_AND_DRAIN;
    enum strategy strategy = config->settings.strategy;
    const json_t *local = json_at(config->strategies, str_or(k8s_namespace(rollout), ""));
    strategy_parse(json_string_value(first_by_name(local)), &strategy);
    strategy_parse(own_strategy(rollout), &strategy);
    return strategy;
}

struct change_rules config_rules(const struct config *config, const struct rollout_kind *kind)
{
    const json_t *lists = json_at(first_by_name(config->rules), kind->rules_key);
    const json_t *risky = json_at(lists, "dataLoss");
    return (struct change_rules){
        .risky = risky ? risky : json_at(config->built_in_rules, kind->rules_key),
        .replace = json_at(lists, "recreate"),
        .progressive = json_at(lists, "progressive"),
        .built_in = !risky,
    };
}

bool config_map_is_cluster_wide(const json_t *config_map)
{
    return streq(k8s_name(config_map), GLOBAL_CONFIG_NAME) ||
           streq(k8s_label(config_map, LABEL_CONFIG), CONFIG_RULES);
}
