/* This file evaluates a LabelSelector, which must be valid. An absent one selects everything. */
#pragma once

#include "core/json.h"
#include "core/scan.h"

/* `labels` is the text of an object's. */
bool k8s_selects(const json_t *selector, struct span labels);

/* Whether it can select an object of which only this one label is known. */
bool k8s_may_select(const json_t *selector, const char *key, const char *value);
