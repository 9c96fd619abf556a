#include "rollout/numaflow/change/change.h"

#include "heal/diff.h"
#include "rollout/numaflow/change/findings.h"
#include "rollout/numaflow/change/meaning.h"
#include "rollout/numaflow/change/rules.h"

/* Takes the reference to `rule`. */
static void raise_class(struct assessment *assessment, json_t *entry, enum change_class class,
                        json_t *rule)
{
    if (class <= change_class_of(entry)) {
        json_decref(rule);
        return;
    }
    json_put_at(entry, json_string(change_class_names[class]), "class");
    json_put_at(entry, rule, "rule");
    assessment->class = MAX(assessment->class, class);
}

void assessment_add_hazard(struct assessment *assessment, json_t *path, enum change_class class,
                           const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *rule = xvasprintf(format, args);
    va_end(args);
    json_t *hazard = json_pack("{s:o}", "path", path);
    raise_class(assessment, hazard, class, json_message("%s", rule));
    json_array_append_new(assessment->hazards, hazard);
}

static void apply_rules(struct assessment *assessment, json_t *difference, const json_t *rules,
                        enum change_class class)
{
    const char *rule = rules_match(rules, difference);
    if (rule)
        raise_class(assessment, difference, class, json_message("%s changes", rule));
}

static void classify(struct assessment *assessment, json_t *difference,
                     const struct change_rules *rules)
{
    raise_class(assessment, difference, CHANGE_DIRECT, json_string("safe while running"));
    apply_rules(assessment, difference, rules->replace, CHANGE_REPLACE);
    apply_rules(assessment, difference, rules->risky, CHANGE_RISKY);
    if (!assessment->trial_rule)
        assessment->trial_rule = rules_match(rules->progressive, difference);
}

/* People are shown the differences as they wrote them, each with the class of what it means. */
static void class_as_written(struct assessment *assessment, const json_t *meant)
{
    CLEANUP(findings_free) struct findings index = {0};
    findings_add(&index, assessment->hazards);
    findings_add(&index, meant);
    JSON_EACH (difference, assessment->differences) {
        const json_t *finding = findings_gravest(&index, difference);
        json_put_at(difference, finding ? NULL : json_true(), "respelled");
        if (finding)
            raise_class(assessment, difference, change_class_of(finding),
                        json_incref(json_at(finding, "rule")));
        else
            raise_class(assessment, difference, CHANGE_DIRECT, json_string("means the same"));
    }
}

struct assessment assess_change(const json_t *before, const json_t *after, hazards_fn *hazards,
                                const struct change_rules *rules)
{
    struct assessment assessment = {CHANGE_NONE, diff_json(before, after), json_array()};
    AUTO_JSON json_t *old = spec_meaning(before);
    AUTO_JSON json_t *new = spec_meaning(after);
    if (hazards)
        hazards(&(struct transition){old, new, before, after, rules, &assessment});
    AUTO_JSON json_t *meant = diff_json(old, new);
    JSON_EACH (difference, meant)
        classify(&assessment, difference, rules);
    class_as_written(&assessment, meant);
    return assessment;
}

void assessment_free(struct assessment *assessment)
{
    json_decref(assessment->differences);
    json_decref(assessment->hazards);
    free(assessment->loses_windows);
    *assessment = (struct assessment){0};
}

const char *assessment_cause(const struct assessment *assessment)
{
    const char *class = change_class_names[assessment->class];
    const json_t *hazard = json_find(assessment->hazards, "class", class);
    return json_str_at(hazard ? hazard : json_find(assessment->differences, "class", class),
                       "rule");
}
