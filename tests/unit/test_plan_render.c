/* Templates. */
#include "rollout/api/render.h"
#include "tests/unit/support.h"

TEST(only_known_templates_are_filled_in)
{
    static const struct {
        const char *given, *expected;
    } rows[] = {
        {"'{{.pipeline-namespace}}/{{.pipeline-name}}'", "ns/p-0"},
        {"{'{{.pipeline-name}}': [1, 'x{{.pipeline-name}}y']}", "{p-0: [1, xp-0y]}"},
        {"'{{.isbsvc-name}} {{ .pipeline-name }} {{x}}'", "'{{.isbsvc-name}} p-0 {{x}}'"},
        {"'{{.{{.pipeline-name}}}}'", "'{{.p-0}}'"},
        {"'{{{.pipeline-name}}'", "'{p-0'"},
        {"'{{.pipeline-name}'", "'{{.pipeline-name}'"},
        {"'{{.'", "'{{.'"},
        {"\"a\\0{{.pipeline-name}}\"", "\"a\\0p-0\""},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *given = yaml(row->given);
        AUTO_JSON json_t *rendered = render_for_child(given, PIPELINE_ROLLOUT, "ns", "p-0");
        expect_yaml(row->given, rendered, row->expected);
        expect_yaml("the original", given, row->given);
    }
}

RUN_TESTS(cmocka_unit_test(only_known_templates_are_filled_in))
