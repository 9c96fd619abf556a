/* The three ConfigMaps. */
#include "rollout/api/config.h"
#include "tests/unit/support.h"

static int load_global(struct config *config, const char *text, struct error *err)
{
    AUTO_JSON json_t *config_map =
        json_pack("{s:{s:s}, s:{s:s}}", "metadata", "name", "numaplane-controller-config", "data",
                  "config.yaml", text);
    return config_load_global(config, config_map, err);
}

static int load_labelled(struct config *config, const char *namespace, const char *name,
                         const char *role, const char *key, const char *text, struct error *err)
{
    AUTO_JSON json_t *config_map =
        json_pack("{s:{s:{s:s}}, s:{s:s}}", "metadata", "labels", "numaplane.numaproj.io/config",
                  role, "data", key, text);
    return config_load_labelled(config, namespace, name, config_map, err);
}

TEST(a_broken_global_config_names_its_line_and_changes_nothing)
{
    static const struct {
        const char *text, *problem;
    } rows[] = {
        {"logLevel: info\nlogLevel2: [", "config.yaml: line"},
        {"- a", "line 1: must be a mapping, not a list"},
        {"\nlogLevel: loud", "line 2: logLevel: must be debug"},
        {"defaultUpgradeStrategy: 3", "must be pause-and-drain, progressive or no-strategy"},
        {"deadlines: 5", "deadlines: must be a mapping"},
        {"deadlines:\n  deploy: 1s\n  unready: 5", "line 3: deadlines.unready: must be a duration"},
        {"deadlines: {deploy: 10ms}", "from 1s to a year"},
        {"deadlines: {unredy: 5s}", "is not a setting; there are unready, failure"},
        {"heal: {fightCount: 0}", "from 1 to 100"},
    };
    CLEANUP(config_free) struct config config;
    config_init(&config, "system");
    struct error err;
    assert_int_equal(load_global(&config,
                                 "deadlines: {deploy: 90s}\nunknown: 1\n"
                                 "progressive: {failOnInconclusiveAnalysis: false}",
                                 &err),
                     CONFIG_HAS_STRAY_KEY);
    assert_contains(err.message, "config.yaml: line 2: unknown: is not a field");
    EACH_ROW (row, rows) {
        expect(load_global(&config, row->text, &err) < 0, "%s was accepted", row->text);
        assert_contains(err.message, row->problem);
        assert_int_equal(config.settings.deadlines.deploy, 90 * SECOND);
    }
    assert_int_equal(config_load_global(&config, NULL, &err), 0);
    assert_int_equal(config.settings.deadlines.deploy, 5 * MINUTE);
}

TEST(the_nearest_choice_of_strategy_wins)
{
    CLEANUP(config_free) struct config config;
    config_init(&config, "system");
    struct error err;
    AUTO_JSON json_t *plain = yaml("metadata: {namespace: ns}");
    AUTO_JSON json_t *own =
        yaml("{metadata: {namespace: ns}, spec: {strategy: {upgradeStrategy: no-strategy}}}");
    assert_int_equal(config_strategy(&config, plain), STRATEGY_PAUSE_AND_DRAIN);
    load_global(&config, "defaultUpgradeStrategy: no-strategy", &err);
    assert_int_equal(config_strategy(&config, plain), STRATEGY_NONE);

    const char *role = "namespace-level-config";
    load_labelled(&config, "ns", "b", role, "upgradeStrategy", "pause-and-drain", &err);
    load_labelled(&config, "ns", "a", role, "upgradeStrategy", "progressive", &err);
    assert_int_equal(load_labelled(&config, "ns", "a", role, "upgradeStrategy", "x", &err), -1);
    assert_int_equal(config_strategy(&config, plain), STRATEGY_PROGRESSIVE);
    assert_int_equal(config_strategy(&config, own), STRATEGY_NONE);

    config_load_labelled(&config, "ns", "a", NULL, &err);
    assert_int_equal(config_strategy(&config, plain), STRATEGY_PAUSE_AND_DRAIN);
}

TEST(rules_come_from_the_system_namespace_alone)
{
    CLEANUP(config_free) struct config config;
    config_init(&config, "system");
    struct error err;
    const char *rules = "dataLoss: [{path: spec.limits, includeSubfields: true}]";
    load_labelled(&config, "tenant", "r", "usde-config", "pipeline", rules, &err);
    assert_true(config_rules(&config, PIPELINE_ROLLOUT).built_in);

    load_labelled(&config, "system", "r", "usde-config", "pipeline", rules, &err);
    assert_int_equal(load_labelled(&config, "system", "r", "usde-config", "pipeline",
                                   "dataLoss:\n- path: spec.a\n- path: limits", &err),
                     -1);
    assert_contains(err.message, "pipeline: line 3: dataLoss[1].path: must be a dotted path");
    assert_yaml(config_rules(&config, PIPELINE_ROLLOUT).risky,
                "[{keys: [limits], subfields: true, text: limits}]");
    assert_true(config_rules(&config, ISB_ROLLOUT).built_in);
}

TEST(only_a_data_loss_list_replaces_the_built_in_one)
{
    static const struct {
        const char *lists;
        bool built_in;
    } rows[] = {{"recreate: [{path: spec.limits}]", true},
                {"dataLoss:", true},
                {"", true},
                {"dataLoss: []", false}};
    CLEANUP(config_free) struct config config;
    config_init(&config, "system");
    EACH_ROW (row, rows) {
        load_labelled(&config, "system", "r", "usde-config", "pipeline", row->lists,
                      &(struct error){0});
        struct change_rules rules = config_rules(&config, PIPELINE_ROLLOUT);
        expect(rules.built_in == row->built_in &&
                   (json_array_size(rules.risky) > 0) == row->built_in,
               "%s", row->lists);
    }
}

TEST(a_config_map_without_good_values_concerns_those_that_it_would_govern)
{
    CLEANUP(config_free) struct config config;
    config_init(&config, "system");
    struct error err;
    AUTO_JSON json_t *tenant = yaml("metadata: {namespace: ns}");
    AUTO_JSON json_t *neighbour = yaml("metadata: {namespace: other}");
    AUTO_JSON json_t *decided =
        yaml("{metadata: {namespace: ns}, spec: {strategy: {upgradeStrategy: no-strategy}}}");
    const char *role = "namespace-level-config";

    load_global(&config, "defaultUpgradeStrategy: no-strategy", &err);
    load_labelled(&config, "ns", "b", role, "upgradeStrategy", "progresive", &err);
    assert_contains(config_problem(&config, ISB_ROLLOUT, tenant),
                    "ConfigMap ns/b cannot be read: upgradeStrategy");
    assert_int_equal(config_strategy(&config, tenant), STRATEGY_PAUSE_AND_DRAIN);
    assert_null(config_problem(&config, ISB_ROLLOUT, neighbour));
    assert_null(config_problem(&config, ISB_ROLLOUT, decided));
    load_labelled(&config, "ns", "a", role, "upgradeStrategy", "progressive", &err);
    assert_null(config_problem(&config, ISB_ROLLOUT, tenant));

    load_labelled(&config, "ns", "r", "usde-config", "pipeline", "[", &err);
    assert_null(config_problem(&config, PIPELINE_ROLLOUT, tenant));
    load_labelled(&config, "system", "r", "usde-config", "pipeline", "[", &err);
    assert_contains(config_problem(&config, PIPELINE_ROLLOUT, decided), "system/r");
    assert_null(config_problem(&config, ISB_ROLLOUT, decided));
    config_load_labelled(&config, "system", "r", NULL, &err);

    load_global(&config, "[", &err);
    assert_null(config_problem(&config, PIPELINE_ROLLOUT, decided));
    config_load_global(&config, NULL, &err);
    load_global(&config, "[", &err);
    assert_contains(config_problem(&config, PIPELINE_ROLLOUT, decided), "config.yaml: line");
}

TEST(numaplanes_own_config_loads)
{
    need_shared_data();
    CLEANUP(config_free) struct config config;
    config_init(&config, "system");
    struct error err;
    AUTO_JSON json_t *global = yaml_file(SHARED_DATA "numaplane/config/controller-config.yaml");
    AUTO_JSON json_t *rules = yaml_file(SHARED_DATA "numaplane/config/usde-config.yaml");
    assert_int_equal(config_load_global(&config, global, &err), 0);
    assert_int_equal(config_load_labelled(&config, "system", "usde", rules, &err), 0);
    assert_int_equal(config.settings.strategy, STRATEGY_PROGRESSIVE);
    assert_int_equal(json_array_size(config_rules(&config, ISB_ROLLOUT).replace), 6);
}

RUN_TESTS(cmocka_unit_test(a_broken_global_config_names_its_line_and_changes_nothing),
          cmocka_unit_test(the_nearest_choice_of_strategy_wins),
          cmocka_unit_test(rules_come_from_the_system_namespace_alone),
          cmocka_unit_test(only_a_data_loss_list_replaces_the_built_in_one),
          cmocka_unit_test(a_config_map_without_good_values_concerns_those_that_it_would_govern),
          cmocka_unit_test(numaplanes_own_config_loads))
