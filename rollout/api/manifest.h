/* Objects of any kind that users declare: riders, and those in a controller's definition. */
#pragma once

#include "rollout/round/round.h"

/* Records what keeps `definition`, where the validator stands, from naming an object. */
void manifest_validate(const json_t *definition, struct problems *problems);

/* A new manifest with what a user may say of the object, under this name: no namespace, owners,
 * finalizers or status. */
json_t *manifest_new(const json_t *definition, const char *name);

/* What of it is compared, as a new value. The items of a list have no apiVersion or kind. */
json_t *manifest_body(const json_t *manifest);

/* Marks `object` as having been written from this manifest, for the owner of this name. */
void manifest_stamp(json_t *object, const json_t *manifest, const char *owner);

/* "Kind name". */
const char *manifest_title(struct planner *p, const json_t *manifest);

/* The resource of a checked manifest. NULL if the round is halted, or the cluster has no such. */
const struct k8s_resource *manifest_resource(struct planner *p, const json_t *manifest);

/* Whether the cluster has the kinds of all of them, inside namespaces, and the list under this key
 * of the global config permits them. If not, the rollout fails or the round is halted. `field`
 * says where they were declared. */
bool manifests_are_allowed(struct planner *p, const json_t *manifests, const char *config_key,
                           const char *field);

/* An entry of `status.riders`, as a new value, and the way back. */
json_t *manifest_entry(const json_t *manifest);
json_t *manifest_of_entry(const json_t *entry);
