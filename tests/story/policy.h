/* This header has the fields that the stories of RolloutPolicies share. */
#pragma once

#include "tests/story/given.h"

#define POLICY(...) CREATE("RolloutPolicy", "fleet", __VA_ARGS__)
#define TIER(name) ".metadata.labels.tier=" name
#define WAVE(tier) "{selector: {matchLabels: {tier: " tier "}}}"
#define CANARY_FIRST "waves=[{selector: {matchLabels: {tier: canary}}, soak: 10m}]"
#define UNREADY                                                                                    \
    "conditions[VerticesHealthy].status='False'", "conditions[VerticesHealthy].reason=Progressing"
#define BAD IMAGE("crash:v1")
#define GOOD IMAGE("cat:v1")
