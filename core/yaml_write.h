/* This file writes JSON as YAML. */
#pragma once

#include "core/json.h"

/* Appends one document, which core/yaml.h and kubectl read back as the same value. */
void yaml_write(struct buf *out, const json_t *value);
