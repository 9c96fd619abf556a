#include "rollout/api/config.h"

#include "core/text.h"
#include "core/yaml.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/change/rules.h"

#include <string.h>

#define ROLE_RULES "usde-config"
#define ROLE_STRATEGY "namespace-level-config"

void config_init(struct config *config, const char *system_namespace)
{
    *config = (struct config){.system_namespace = xstrdup(system_namespace),
                              .settings = settings_new(),
                              .built_in_rules = json_object(),
                              .rules = json_object(),
                              .strategies = json_object(),
                              .definitions = json_object(),
                              .unread = json_pack("{s:{}, s:{}}", ROLE_RULES, ROLE_STRATEGY)};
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

/* Reads a YAML mapping into `ret`, and records what is wrong with it. */
typedef void reader_fn(const json_t *document, void *ret, struct problems *problems);

static int read_document(const json_t *config_map, const char *key, reader_fn *read, void *ret,
                         struct error *err)
{
    AUTO_JSON json_t *lines = NULL;
    AUTO_JSON json_t *document =
        yaml_parse_one(span_of(str_or(json_str_at(config_map, "data", key), "")), &lines, err);
    if (!document)
        return error_wrap(err, "%s", key);

    CLEANUP(problems_free) struct problems problems = problems_new();
    if (json_is_object(document) || json_is_null(document))
        read(document, ret, &problems);
    else
        problem_at(&problems, NULL, "must be a mapping, not %s", json_type_name(document));

    const json_t *problem = json_array_get(problems.found, 0);
    if (!problem)
        return 0;
    AUTO_BUF struct buf text = {0};
    problem_format(problem, &text);
    return error_set(err, "%s: line %d: %s", key, yaml_line(lines, json_at(problem, "path")),
                     text.data);
}

static json_t *describe_unread(const char *namespace, const char *name, const struct error *err)
{
    return json_message("ConfigMap %s/%s cannot be read: %s", namespace, name, err->message);
}

int config_load_global(struct config *config, const json_t *config_map, struct error *err)
{
    struct settings settings = settings_new();
    json_decref(TAKE(config->global_problem));
    if (read_document(config_map, "config.yaml", settings_read, &settings, err) < 0) {
        json_decref(settings.kind_lists);
        if (!config->has_global)
            config->global_problem =
                describe_unread(config->system_namespace, GLOBAL_CONFIG_NAME, err);
        return -1;
    }
    json_decref(config->settings.kind_lists);
    config->settings = settings;
    config->has_global = config_map != NULL;
    return 0;
}

static void read_rule(const json_t *entry, json_t *rules, struct problems *problems)
{
    const char *path = json_str_at(entry, "path");
    const json_t *subfields = json_at(entry, "includeSubfields");
    if (!str_starts(path, "spec.") || str_ends(path, ".") || strstr(path, ".."))
        problem_at(problems, "path", "must be a dotted path that starts with \"spec.\"");
    else if (subfields && !json_is_boolean(subfields))
        problem_at(problems, "includeSubfields", "must be true or false");
    else
        rules_add(rules, path + strlen("spec."), json_is_true(subfields));
}

static void read_rule_lists(const json_t *document, void *ret, struct problems *problems)
{
    JSON_EACH_MEMBER (name, entries, document) {
        path_push_key(problems->path, name);
        if (!str_in(name, "recreate", "dataLoss", "progressive"))
            problem_at(problems, NULL,
                       "is no list of rules: use recreate, dataLoss or progressive");
        else if (!json_is_array(entries) && !json_is_null(entries))
            problem_at(problems, NULL, "must be a list, not %s", json_type_name(entries));

        AUTO_JSON json_t *rules = json_array();
        JSON_EACH (entry, entries) {
            path_push_index(problems->path, entry_index);
            read_rule(entry, rules, problems);
            path_pop(problems->path);
        }
        /* Only `[]` empties a list. A key with nothing after it is more likely a slip. */
        json_put_at(ret, json_is_null(entries) ? NULL : TAKE(rules), name);
        path_pop(problems->path);
    }
}

/* The rules that Numaplane ships give a MonoVertex paths through `vertices`, which it lacks. */
static void mend_mono_vertex_rules(const json_t *lists)
{
    JSON_EACH_MEMBER (name, rules, lists)
        JSON_EACH (rule, rules) {
            json_t *keys = json_at(rule, "keys");
            if (json_array_size(keys) > 1 &&
                streq(json_string_value(json_array_get(keys, 0)), "vertices"))
                json_array_remove(keys, 0);
        }
}

static json_t *read_rules(const json_t *config_map, struct error *err)
{
    AUTO_JSON json_t *by_kind = json_object();
    for (size_t i = 0; i < KIND_COUNT; i++) {
        const char *key = rollout_kinds[i].rules_key;
        if (!json_at(config_map, "data", key))
            continue;
        json_put_at(by_kind, json_object(), key);
        if (read_document(config_map, key, read_rule_lists, json_at(by_kind, key), err) < 0)
            return NULL;
    }
    mend_mono_vertex_rules(json_at(by_kind, MONO_VERTEX_ROLLOUT->rules_key));
    return TAKE(by_kind);
}

static void read_versions(const json_t *document, void *ret, struct problems *problems)
{
    const json_t *entries = json_at(document, "controllerDefinitions");
    path_push_key(problems->path, "controllerDefinitions");
    if (!json_is_array(entries))
        problem_at(problems, NULL, "must be a list of entries with a version and a fullSpec");
    JSON_EACH (entry, entries) {
        const char *version = json_str_at(entry, "version");
        path_push_index(problems->path, entry_index);
        if (str_empty(version))
            problem_at(problems, "version", "must be a version in quotes");
        else if (!json_str_at(entry, "fullSpec"))
            problem_at(problems, "fullSpec", "must be the objects' YAML, as a string");
        else
            json_put_at(ret, json_incref(json_at(entry, "fullSpec")), version);
        path_pop(problems->path);
    }
}

static json_t *read_definitions(const json_t *config_map, struct error *err)
{
    AUTO_JSON json_t *by_version = json_object();
    JSON_EACH_MEMBER (key, text, json_at(config_map, "data"))
        if (read_document(config_map, key, read_versions, by_version, err) < 0)
            return NULL;
    return TAKE(by_version);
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
    const char *role = k8s_label(config_map, LABEL_CONFIG);
    const char *strategy = NULL;
    if (streq(role, ROLE_STRATEGY))
        strategy = str_or(json_str_at(config_map, "data", "upgradeStrategy"), NULL);
    if (strategy && !strategy_parse(strategy, &(enum strategy){0}))
        return error_set(err, "upgradeStrategy: line 1: must be " STRATEGY_NAMES);

    AUTO_JSON json_t *definitions = NULL;
    if (streq(role, CONFIG_DEFINITIONS) && !(definitions = read_definitions(config_map, err)))
        return -1;

    /* Rules hold for the whole cluster, so a tenant's namespace cannot set them. */
    if (streq(namespace, config->system_namespace)) {
        json_t *rules = NULL;
        if (streq(role, ROLE_RULES) && !(rules = read_rules(config_map, err)))
            return -1;
        json_put_at(config->rules, rules, name);
    }
    file_under(config->strategies, namespace, name, json_string(strategy));
    file_under(config->definitions, namespace, name, TAKE(definitions));
    return 0;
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
        const json_t *last_good = streq(role, ROLE_RULES)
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
        first_if_unread(json_at(config->unread, ROLE_STRATEGY, namespace), local);
    if (unread)
        return json_str_at(unread, "problem");
    return local ? NULL : config_global_problem(config);
}

static const char *rules_problem(const struct config *config, const struct rollout_kind *kind)
{
    const json_t *unread = first_if_unread(
        json_at(config->unread, ROLE_RULES, config->system_namespace), config->rules);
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
