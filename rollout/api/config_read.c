#include "rollout/api/config_read.h"

#include "core/text.h"
#include "core/yaml.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/api/repeats.h"
#include "rollout/numaflow/change/rules.h"
#include "rollout/numaflow/validate/fields.h"

#include <string.h>

/* Reads a YAML mapping into `ret`, and records what is wrong with it. */
typedef void reader_fn(const json_t *document, void *ret, struct problems *problems);

struct document {
    const char *key;
    const char *type; /* in schema.h */
    reader_fn *read;
    void *ret;
};

static void take_over(json_t *list, const json_t *entries, const char *key, const json_t *lines)
{
    JSON_EACH (entry, entries) {
        json_put_at(entry, json_string(key), "key");
        json_put_at(entry, json_integer(yaml_line(lines, json_at(entry, "path"))), "line");
        json_array_append(list, entry);
    }
}

static void read_document(const json_t *config_map, struct document it, struct problems *all)
{
    struct error err;
    AUTO_JSON json_t *lines = NULL;
    AUTO_JSON json_t *document =
        yaml_parse_one(span_of(str_or(json_str_at(config_map, "data", it.key), "")), &lines, &err);
    CLEANUP(problems_free) struct problems problems = problems_new();
    if (!document) {
        const char *cause;
        lines = json_integer(yaml_error_line(err.message, &cause));
        problem_at(&problems, NULL, "%s", cause);
    } else if (json_is_object(document) || json_is_null(document)) {
        it.read(document, it.ret, &problems);
    } else {
        problem_at(&problems, NULL, "must be a mapping, not %s", json_type_name(document));
    }
    json_array_clear(problems.path);
    fields_check(document, it.type, &problems);
    repeats_check(lines, &problems);
    take_over(all->found, problems.found, it.key, lines);
    take_over(all->slips, problems.slips, it.key, lines);
    take_over(all->doubts, problems.doubts, it.key, lines);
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

static void read_rules(const json_t *config_map, struct config_content *content)
{
    content->rules = json_object();
    fields_check(config_map, "RulesMap", &content->problems);
    for (size_t i = 0; i < KIND_COUNT; i++) {
        const char *key = rollout_kinds[i].rules_key;
        if (!json_at(config_map, "data", key))
            continue;
        json_put_at(content->rules, json_object(), key);
        read_document(
            config_map,
            (struct document){key, "RuleLists", read_rule_lists, json_at(content->rules, key)},
            &content->problems);
    }
    mend_mono_vertex_rules(json_at(content->rules, MONO_VERTEX_ROLLOUT->rules_key));
}

static void read_strategy(const json_t *config_map, struct config_content *content)
{
    const char *name = str_or(json_str_at(config_map, "data", "upgradeStrategy"), NULL);
    content->strategy = json_string(name);
    if (name && !strategy_parse(name, &(enum strategy){0}))
        json_array_append_new(content->problems.found,
                              json_pack("{s:s, s:i, s:[], s:s}", "key", "upgradeStrategy", "line",
                                        1, "path", "message", "must be " STRATEGY_NAMES));
    else
        fields_check(config_map, "StrategyMap", &content->problems);
}

static void read_definitions(const json_t *config_map, struct config_content *content)
{
    content->definitions = json_object();
    fields_check(config_map, "ConfigMap", &content->problems);
    JSON_EACH_MEMBER (key, text, json_at(config_map, "data"))
        read_document(
            config_map,
            (struct document){key, "ControllerDefinitions", read_versions, content->definitions},
            &content->problems);
}

struct config_content config_read(const json_t *config_map)
{
    struct config_content content = {settings_new(), .problems = problems_new()};
    if (streq(k8s_name(config_map), GLOBAL_CONFIG_NAME)) {
        fields_check(config_map, "GlobalMap", &content.problems);
        read_document(
            config_map,
            (struct document){"config.yaml", "Settings", settings_read, &content.settings},
            &content.problems);
    }
    const char *role = k8s_label(config_map, LABEL_CONFIG);
    if (streq(role, CONFIG_RULES))
        read_rules(config_map, &content);
    else if (streq(role, CONFIG_STRATEGY))
        read_strategy(config_map, &content);
    else if (streq(role, CONFIG_DEFINITIONS))
        read_definitions(config_map, &content);
    return content;
}

void config_content_free(struct config_content *content)
{
    json_decref(content->settings.kind_lists);
    json_decref(content->rules);
    json_decref(content->strategy);
    json_decref(content->definitions);
    problems_free(&content->problems);
}

bool config_map_is_ours(const json_t *config_map)
{
    return streq(k8s_name(config_map), GLOBAL_CONFIG_NAME) ||
           str_in(k8s_label(config_map, LABEL_CONFIG), CONFIG_RULES, CONFIG_STRATEGY,
                  CONFIG_DEFINITIONS);
}

void config_problem_format(const json_t *problem, struct buf *out)
{
    if (json_at(problem, "key"))
        buf_printf(out, "%s: line %d: ", json_str_at(problem, "key"),
                   (int)json_int_at(problem, "line"));
    problem_format(problem, out);
}
