/* An API server in memory, for one namespace: resource versions, generations, the status
 * subresource, preconditions, dry runs, finalizers and garbage collection. */
#pragma once

#include "k8s/resource.h"
#include "tests/model/world.h"

/* All of it is borrowed. Stored objects are never changed, only replaced. */
struct api_change {
    const char *writer;
    const char *plural;
    const json_t *before, *after; /* NULL before a creation, and after a deletion */
    json_t *text;                 /* as a watch would send it, in a string */
};

typedef void api_change_fn(struct world *world, const struct api_change *change);

/* With `defaults`, it fills fields in as Numaflow's full CRDs do. */
struct api *api_new(struct world *world, bool defaults, api_change_fn *changed);
void api_free(struct api *api);

/* Returns the status. Unless `reply` is NULL, the body is appended to it. */
int api_serve(struct api *api, const char *writer, const struct k8s_request *request,
              struct buf *reply);

/* Borrowed until the next write. The second is an object, by name. */
const json_t *api_get(const struct api *api, const struct k8s_resource *resource, const char *name);
const json_t *api_all(const struct api *api, const struct k8s_resource *resource);

/* To Trimtab, a hidden object does not exist. Its host has to leave it out of lists and watches. */
void api_hide(struct api *api, const char *plural, const char *name, bool hidden);
bool api_is_hidden(const struct api *api, const char *plural, const char *name);

/* Stores `object`, which it takes over, just as it is. */
void api_store(struct api *api, const char *writer, const char *plural, json_t *object);

int64_t api_version(const struct api *api);

/* Understands "key=value" terms and, as always true, any other. */
bool api_selects(const char *selector, const json_t *object);

/* Shorthands for writers that are never refused. They take over `object` and `patch`. */
void api_put(struct api *api, const char *writer, const struct k8s_resource *resource,
             json_t *object);
void api_patch(struct api *api, const char *writer, const struct k8s_resource *resource,
               const char *name, json_t *patch);
void api_delete(struct api *api, const char *writer, const struct k8s_resource *resource,
                const char *name);
void api_delete_in_foreground(struct api *api, const char *writer,
                              const struct k8s_resource *resource, const char *name);

/* Also of an object that is being deleted already, as kubectl's --cascade=orphan does. */
void api_delete_orphaning(struct api *api, const char *writer, const struct k8s_resource *resource,
                          const char *name);

/* Leaves it the status of a new object, which is the default of its CRD. */
void api_reset_status(json_t *object);
