/* A `struct policy` is what a RolloutPolicy asks for. docs/fleets.md says what that means. */
#pragma once

#include "core/scan.h"
#include "core/units.h"
#include "rollout/api/policy/check.h"

/* A number of rollouts, or a share of those that are selected. Both are 0 for no limit. */
struct amount {
    int64_t number, percent;
};

/* One that cannot be read has its `problem`, selects all that it may have meant to, and asks for
 * nothing else. */
struct policy {
    json_t *spec; /* owned; the other JSON is borrowed from it */
    char *problem;
    const json_t *selector, *windows;
    bool spans_namespaces;
    const json_t *namespace_selector;
    struct amount max_concurrent, max_failures;
    msec_t gather;
    bool paused;

    /* The last wave is for the rollouts in no other, and has no selector. */
    size_t wave_count;
    struct wave {
        const json_t *selector;
        msec_t soak;
    } waves[POLICY_WAVE_LIMIT + 1];
};

/* Release the result with policy_free(). */
struct policy policy_read(struct span text, const char *system_namespace);
void policy_free(struct policy *policy);

/* Whether it takes the labels of a namespace to tell if the policy reaches it. */
bool policy_needs_namespaces(const struct policy *policy);

/* The index of the first wave that selects these labels. */
size_t policy_wave_of(const struct policy *policy, struct span labels);

/* At least 1, and at most POLICY_PLACE_LIMIT; or 0 for no limit. */
size_t amount_of(struct amount amount, size_t selected);
