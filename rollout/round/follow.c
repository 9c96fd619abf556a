#include "rollout/round/follow.h"

#include "core/parse.h"
#include "core/table.h"

/* For a host that may list a kind and not watch it. */
#define OWNED_POLL MINUTE

static void collect(void *objects, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    json_put_at(objects, json_parse(text, NULL), name);
}

/* A list is out of date once this pass has tried to write to its kind. */
static const char *epoch_of(struct round *r, const struct k8s_resource *resource)
{
    int writes = 0;
    for (const struct answer *answer = r->input->answers; answer; answer = answer->next)
        writes += answer->written == resource;
    return round_text(r, "%d %d", writes, r->input->conflicts);
}

const struct answer *follow_get(struct round *r, const struct k8s_resource *resource,
                                const char *name)
{
    return round_probe(r, (struct k8s_request){K8S_GET, resource, .name = name},
                       epoch_of(r, resource));
}

struct sighting follow_once(struct round *r, const struct k8s_resource *resource,
                            const char *labels)
{
    const struct answer *list = round_probe(
        r, (struct k8s_request){K8S_LIST, resource, .selector = labels}, epoch_of(r, resource));
    if (!list || !list->object)
        return (struct sighting){NULL, list};
    json_t *objects = round_keep(r, json_object());
    const json_t *items = json_at(list->object, "items");
    JSON_EACH (item, items)
        json_object_set(objects, k8s_name(item), item);
    return (struct sighting){objects};
}

static struct sighting follow(struct round *r, struct selection selection, const char *listed,
                              const char *tag, msec_t poll)
{
    const struct interest *interest = interest_find(r->input->cluster, &selection);
    struct sighting sighting = {0};
    if (interest && interest->synced && poll != READ_AFRESH) {
        json_t *objects = round_keep(r, json_object());
        k8s_cache_each(interest->cache, r->namespace, tag, collect, objects);
        sighting.objects = objects;
    } else {
        sighting = follow_once(r, selection.resource, listed);
        if (poll > 0)
            round_wake_at(r, r->now + poll);
    }
    /* A watch of what cannot be listed would only fill the log. */
    if (sighting.objects) {
        struct selection *held = xmalloc(sizeof *held);
        *held = selection;
        LL_PREPEND(r->selections, held);
    }
    return sighting;
}

const char *follow_vertex_labels(struct round *r, const char *pipeline)
{
    return round_text(r, NUMAFLOW_PIPELINE_NAME "=%s", pipeline);
}

struct sighting follow_vertices(struct round *r, const char *pipeline, msec_t poll)
{
    const char *labels = follow_vertex_labels(r, pipeline);
    return follow(r, (struct selection){&numaflow_vertices, r->namespace, labels}, labels, NULL,
                  poll);
}

struct sighting follow_owned(struct round *r, const struct k8s_resource *resource,
                             const char *labels, const char *narrower, const char *owner)
{
    return follow(r, (struct selection){resource, NULL, labels}, narrower, owner, OWNED_POLL);
}
