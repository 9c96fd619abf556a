#include "rollout/numaflow/change.h"

#include "core/text.h"
#include "heal/diff.h"
#include "rollout/numaflow/rules.h"

static const char *const class_names[] = {"none", "direct", "risky", "destructive", "replace"};

const char *change_class_name(enum change_class class)
{
    return class_names[class];
}

enum change_class change_class_parse(const char *name)
{
    for (size_t i = 0; i < COUNT(class_names); i++)
        if (streq(name, class_names[i]))
            return (enum change_class)i;
    return CHANGE_NONE;
}

static enum change_class class_of(const json_t *entry)
{
    return change_class_parse(json_str_at(entry, "class"));
}

/* Takes the reference to `rule`. */
static void raise_class(struct assessment *assessment, json_t *entry, enum change_class class,
                        json_t *rule)
{
    if (class <= class_of(entry)) {
        json_decref(rule);
        return;
    }
    json_put_at(entry, json_string(class_names[class]), "class");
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

/* Whether one path lies within the other. */
static bool overlap(const json_t *a, const json_t *b)
{
    for (size_t i = MIN(json_array_size(a), json_array_size(b)); i-- > 0;)
        if (!json_equal(json_array_get(a, i), json_array_get(b, i)))
            return false;
    return true;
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
    if (!json_true_at(difference, "reordered"))
        JSON_EACH (hazard, assessment->hazards)
            if (overlap(json_at(hazard, "path"), json_at(difference, "path")))
                raise_class(assessment, difference, class_of(hazard),
                            json_incref(json_at(hazard, "rule")));
    apply_rules(assessment, difference, rules->replace, CHANGE_REPLACE);
    apply_rules(assessment, difference, rules->risky, CHANGE_RISKY);
    if (!assessment->trial_rule)
        assessment->trial_rule = rules_match(rules->progressive, difference);
}

struct assessment assess_change(const json_t *before, const json_t *after, hazards_fn *hazards,
                                const struct change_rules *rules)
{
    struct assessment assessment = {CHANGE_NONE, diff_json(before, after), json_array()};
    if (hazards)
        hazards(before, after, rules, &assessment);
    JSON_EACH (difference, assessment.differences)
        classify(&assessment, difference, rules);
    return assessment;
}

void assessment_free(struct assessment *assessment)
{
    json_decref(assessment->differences);
    json_decref(assessment->hazards);
    *assessment = (struct assessment){0};
}

const char *assessment_cause(const struct assessment *assessment)
{
    const char *class = class_names[assessment->class];
    const json_t *hazard = json_find(assessment->hazards, "class", class);
    return json_str_at(hazard ? hazard : json_find(assessment->differences, "class", class),
                       "rule");
}
