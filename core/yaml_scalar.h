/* This file finds the meaning of a YAML scalar under kubectl's rules. Internal to core/yaml. */
#pragma once

#include "core/json.h"

/* A new value. `tag` is NULL if there is none, and `plain` says that there were no quotes. */
json_t *yaml_scalar(const char *text, size_t length, const char *tag, bool plain,
                    struct error *err);

/* The string that a scalar turns into as a key, which the caller frees. */
char *yaml_key(const json_t *scalar, struct error *err);
