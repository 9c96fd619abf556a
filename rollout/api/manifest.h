/* A manifest is an object of any kind that users declare: a rider, or one in a controller's
 * definition. */
#pragma once

#include "rollout/numaflow/validate/problems.h"

/* Records what keeps `definition`, where the validator stands, from naming an object. */
void manifest_validate(const json_t *definition, struct problems *problems);

/* A new manifest with what a user may say of the object, under this name: no namespace, owners,
 * finalizers or status. Apart from its metadata, it shares parts with `definition`. */
json_t *manifest_new(const json_t *definition, const char *name);

/* What of it is compared, as a new value. The items of a list have no apiVersion or kind. */
json_t *manifest_body(const json_t *manifest);

/* Marks `object` as having been written from this manifest, for the owner of this name. */
void manifest_stamp(json_t *object, const json_t *manifest, const char *owner);

/* Its API group, which the caller frees. */
char *manifest_group(const json_t *manifest);

/* An entry of `status.riders`, as a new value, and the way back. */
json_t *manifest_entry(const json_t *manifest);
json_t *manifest_of_entry(const json_t *entry);
