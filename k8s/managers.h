/* This file says who wrote a field, according to `metadata.managedFields`. */
#pragma once

#include "core/json.h"

/* The manager that last wrote the field at `path`, an array of keys from the object's root. Its
 * first step that is not a string ends it, as a custom resource's lists have a single owner. NULL
 * if nobody is on record, as for a field that was removed. Borrowed from `object`. */
const char *k8s_manager_of(const json_t *object, const json_t *path);

/* Cuts from an object's text the managedFields entries of `own`, and those about only its status
 * or its finalizers. */
void k8s_trim_managers(struct buf *text, const char *own);
