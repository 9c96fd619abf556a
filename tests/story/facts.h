/* Facts are the few things about an object that a trace tells. They come from documented fields, so
 * that a story does not depend on the notes that Trimtab keeps for itself. */
#pragma once

#include "k8s/resource.h"

/* Appends " name=value" for each fact that a write has moved. `before` is NULL at a creation. */
void facts_tell_moves(const struct k8s_resource *resource, const json_t *before,
                      const json_t *after, struct buf *out);

/* What is worth telling of another writer's change, such as "is Paused, drained"; or NULL. */
const char *facts_news(const struct k8s_resource *resource, const json_t *before,
                       const json_t *after);
