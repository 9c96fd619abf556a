/* This file reports the messages that the rollout's Pipelines are draining or stand still with, and
 * when JetStream will discard the latter: a stream keeps nothing for longer than its `maxAge`. */
#pragma once

#include "rollout/observe/family.h"

family_fn backlog_report;
