/* What a plan hides: rollout/cli/plan/secrets. */
#include "heal/diff.h"
#include "rollout/cli/plan/secrets.h"
#include "tests/unit/support.h"

#include <string.h>

/* Everything that a plan could print of a value in which "hush" is new, or has replaced a word. */
static char *shown_of(const char *text)
{
    AUTO_JSON json_t *after = yaml(text);
    AUTO_FREE char *earlier = xstrdup(text);
    for (char *word = earlier; (word = strstr(word, "hush"));)
        *word = 'm';
    AUTO_JSON json_t *before = yaml(earlier);
    AUTO_JSON json_t *differences = diff_json(before, after);
    AUTO_JSON json_t *shown = json_pack("[o]", secrets_masked(NULL, after));
    JSON_EACH (difference, differences)
        json_array_append_new(
            shown, secrets_masked(json_at(difference, "path"), json_at(difference, "after")));
    struct buf out = {0};
    json_write(&out, shown);
    return buf_take(&out);
}

TEST(secrets_are_hidden_in_any_spelling_and_place)
{
    static const char *const rows[] = {
        "env: [{name: A, value: hush}]",
        "Env: [{name: A, Value: hush}]",
        "ENV: {A: hush}",
        "env: [{name: A, valueFrom: hush}]",
        "env: [{name: A, Value: {name: hush}}]",
        "enviroment: [{name: A, value: hush}]",
        "httpHeaders: [{name: Authorization, value: hush}]",
        "analysis: {args: [{name: token, value: hush}]}",
        "Analysis: {Args: {token: hush}}",
        "analysis: {args: [token=hush]}",
        "annotations: {kubectl.kubernetes.io/last-applied-configuration: hush}",
        "annotations: {kapp.k14s.io/original: hush}",
        "annotations: {copy: '{\"Env\":{\"A\":\"hush\"}}'}",
        "annotations: {copy: '\"{\\\"env\\\": [\\\"hush\\\"]}\"'}",
        "annotations: {copy: \"spec:\\n  env:\\n  - A=hush\"}",
        "url: 'nats://a:4222,nats://user:hush@b:4222'",
    };
    EACH_ROW (row, rows) {
        AUTO_FREE char *shown = shown_of(*row);
        expect(!strstr(shown, "hush"), "%s shows %s", *row, shown);
    }
}

TEST(what_is_no_secret_is_shown)
{
    static const char *const rows[] = {
        "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]",
        "envFrom: [{secretRef: {name: s}}]",
        "analysis: {templates: [{templateName: t}], args: [{name: a}]}",
        "tolerations: [{key: k, value: v}]",
        "container: {image: 'env:v1', args: [a]}",
        "image: 'https://registry/a@sha256:0'",
        "tags: {values: [a]}",
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *value = yaml(*row);
        expect(!secrets_within(value), "%s", *row);
    }
}

RUN_TESTS(cmocka_unit_test(secrets_are_hidden_in_any_spelling_and_place),
          cmocka_unit_test(what_is_no_secret_is_shown))
