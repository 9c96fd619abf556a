#include "k8s/selector.h"

#include "core/text.h"
#include "k8s/cache.h"

/* `value` is NULL if the label is absent. */
static bool meets(const json_t *requirement, const char *value)
{
    const char *relation = json_str_at(requirement, "operator");
    if (str_in(relation, "Exists", "DoesNotExist"))
        return (value != NULL) == streq(relation, "Exists");
    bool is_listed = value && json_has_string(json_at(requirement, "values"), value);
    return is_listed == streq(relation, "In");
}

static const char *label_in(struct span labels, const char *key, char value[K8S_NAME_SIZE])
{
    struct span found = scan_at(labels, key);
    return found.start ? scan_string(found, value, K8S_NAME_SIZE) : NULL;
}

bool k8s_selects(const json_t *selector, struct span labels)
{
    char value[K8S_NAME_SIZE];
    JSON_EACH_MEMBER (key, wanted, json_at(selector, "matchLabels"))
        if (!streq(label_in(labels, key, value), json_string_value(wanted)))
            return false;
    JSON_EACH (requirement, json_at(selector, "matchExpressions"))
        if (!meets(requirement, label_in(labels, json_str_at(requirement, "key"), value)))
            return false;
    return true;
}

bool k8s_may_select(const json_t *selector, const char *key, const char *value)
{
    JSON_EACH (requirement, json_at(selector, "matchExpressions"))
        if (streq(json_str_at(requirement, "key"), key) && !meets(requirement, value))
            return false;
    return streq(str_or(json_str_at(selector, "matchLabels", key), value), value);
}
