/* This module writes and checks the fields that stories spell as "path=value": see story.h. */
#pragma once

#include "k8s/resource.h"

/* In both, a path with no leading dot starts at `base`, which is a path itself. */
int field_write(json_t *object, const char *base, const char *field, struct error *err);

/* If it does not hold, `err` says what is there instead. */
int field_check(const json_t *object, const char *base, const char *field, struct error *err);
