/* Any spec gives a policy that says what is wrong and asks for nothing, or one within the limits.
 */
#include "k8s/selector.h"
#include "rollout/api/policy/calendar.h"
#include "rollout/api/policy/policy.h"
#include "tests/fuzz/fuzz.h"

enum {
    SELECTED = 5000
};

static void check_limits(const struct policy *policy)
{
    REQUIRE(amount_of(policy->max_concurrent, SELECTED) <= POLICY_PLACE_LIMIT);
    REQUIRE(amount_of(policy->max_failures, SELECTED) <= POLICY_PLACE_LIMIT);
    REQUIRE(policy->gather >= 0 && policy->wave_count <= COUNT(policy->waves));
    for (size_t i = 0; i < policy->wave_count; i++)
        REQUIRE(policy->waves[i].soak >= 0);
}

static void check_windows(const json_t *windows)
{
    msec_t now = timestamp_parse("2030-03-31T00:30:00Z"); /* Europe is about to change its clocks */
    struct opening_hours hours = calendar_look(windows, now);
    REQUIRE(hours.changes_at == 0 ? hours.is_open : hours.changes_at > now);
}

void fuzz(struct span input)
{
    AUTO_JSON json_t *spec = reference_parse(input);
    AUTO_JSON json_t *object = json_pack("{s:{s:s, s:s}, s:O*}", "metadata", "name", "fleet",
                                         "namespace", "system", "spec", spec);
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    CLEANUP(policy_free) struct policy policy = policy_read(span_of_buf(&text), "system");

    struct span labels = span_of("{\"tier\":\"canary\"}");
    REQUIRE(policy_wave_of(&policy, labels) < policy.wave_count);
    REQUIRE(!k8s_selects(policy.selector, labels) ||
            k8s_may_select(policy.selector, "tier", "canary"));
    REQUIRE(!policy.problem || (policy.wave_count == 1 && !policy.windows && !policy.paused));
    check_limits(&policy);
    check_windows(policy.windows);
}
