#include "rollout/api/policy/policy.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "k8s/selector.h"
#include "rollout/api/naming.h"

/* With none, whichever object of a sync came first would start, canary or not. */
#define DEFAULT_GATHER (10 * SECOND)

static msec_t duration_or(const json_t *value, msec_t fallback)
{
    enum {
        NANOSECONDS = 1000000
    };
    int64_t duration;
    return duration_parse(json_string_value(value), &duration) ? duration / NANOSECONDS : fallback;
}

static struct amount amount_in(const json_t *value)
{
    return (struct amount){json_int_or(value, 0), policy_percent(value)};
}

static void read_limits(struct policy *policy)
{
    const json_t *spec = policy->spec;
    policy->max_concurrent = amount_in(json_at(spec, "maxConcurrent"));
    policy->max_failures = amount_in(json_at(spec, "maxFailures"));
    policy->gather = duration_or(json_at(spec, "gather"), DEFAULT_GATHER);
    policy->paused = json_true_at(spec, "paused");
    policy->windows = json_at(spec, "windows");
    JSON_EACH (wave, json_at(spec, "waves"))
        policy->waves[wave_index] =
            (struct wave){json_at(wave, "selector"), duration_or(json_at(wave, "soak"), 0)};
    policy->wave_count += json_array_size(json_at(spec, "waves"));
}

static const json_t *sound_selector(const struct policy *policy, const char *key)
{
    const json_t *selector = json_at(policy->spec, key);
    return policy_selector_is_sound(selector) ? selector : NULL;
}

/* A misspelt name is often why something else is missing, so it comes first. */
static char *find_problem(const json_t *object, const char *system_namespace)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    AUTO_BUF struct buf text = {0};
    policy_check(object, system_namespace, &problems);
    json_array_extend(problems.slips, problems.found);
    problems_summarize(problems.slips, &text);
    return text.length > 0 ? buf_take(&text) : NULL;
}

struct policy policy_read(struct span text, const char *system_namespace)
{
    struct span spec = scan_at(text, "spec");
    bool is_small = spec.length <= POLICY_SPEC_BYTES;
    struct policy policy = {spec.start && is_small ? json_parse(spec, NULL) : NULL,
                            .wave_count = 1};
    struct span metadata = scan_at(text, "metadata");
    AUTO_JSON json_t *object = json_pack(
        "{s:{s:s, s:s}, s:O*}", "metadata", "name", name_of(scan_at(metadata, "name")).text,
        "namespace", name_of(scan_at(metadata, "namespace")).text, "spec", policy.spec);
    policy.problem = is_small ? find_problem(object, system_namespace)
                              : xasprintf("spec: has more than %d KiB; select by fewer labels",
                                          POLICY_SPEC_BYTES >> 10);
    policy.selector = sound_selector(&policy, "selector");
    policy.spans_namespaces = streq(k8s_namespace(object), system_namespace) &&
                              (is_small ? json_at(policy.spec, "namespaceSelector") != NULL
                                        : scan_at(spec, "namespaceSelector").start != NULL);
    policy.namespace_selector = sound_selector(&policy, "namespaceSelector");
    if (!policy.problem)
        read_limits(&policy);
    return policy;
}

void policy_free(struct policy *policy)
{
    json_decref(policy->spec);
    free(policy->problem);
}

bool policy_needs_namespaces(const struct policy *policy)
{
    return policy->spans_namespaces && json_object_size(policy->namespace_selector) > 0;
}

size_t policy_wave_of(const struct policy *policy, struct span labels)
{
    size_t wave = 0;
    while (!k8s_selects(policy->waves[wave].selector, labels))
        wave++;
    return wave;
}

size_t amount_of(struct amount amount, size_t selected)
{
    if (!amount.percent)
        return (size_t)amount.number;
    return MIN(MAX(selected * (size_t)amount.percent / 100, 1), POLICY_PLACE_LIMIT);
}
