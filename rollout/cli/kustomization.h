/* This file knows just enough of kustomize to leave its own files and its patches unread. */
#pragma once

#include "core/json.h"

/* The caller frees the result. */
char *path_within(const char *directory, const char *name);

bool kustomization_is(const char *path);
bool kustomization_is_in(const char *directory);

/* A new set of the paths in `inherited`, and of the patches that the directory's kustomization
 * names. NULL if it has none that can be read. */
json_t *kustomization_patches(const char *directory, const json_t *inherited);
