#include "rollout/cluster/interests.h"

#include "core/table.h"
#include "core/text.h"
#include "k8s/managers.h"
#include "rollout/api/names.h"

enum {
    /* Each costs a stream and its buffers. Rollouts that come later poll. */
    PRIVATE_LIMIT = 64
};

static bool trim(struct buf *text)
{
    k8s_trim_managers(text, FIELD_MANAGER);
    scan_cut_path(text, JSON_PATH("status", "metricResults"));
    return true;
}

/* A reply can show an object that the watch does not, and would never report as deleted. */
static bool trim_own(struct buf *text)
{
    struct span labels = scan_at(span_of_buf(text), "metadata", "labels");
    return (scan_at(labels, LABEL_TRACKING).start ||
            span_is_string(scan_at(labels, LABEL_PART_OF), PART_OF_VALUE)) &&
           trim(text);
}

static void index_by_owner(struct span text, struct k8s_tags *tags)
{
    struct span metadata = scan_at(text, "metadata");
    struct span owner = scan_at(metadata, "labels", LABEL_TRACKING);
    struct span references = scan_at(metadata, "ownerReferences");
    struct span first;
    if (!owner.start && scan_item(&references, &first))
        owner = scan_at(first, "name");
    k8s_tags_add(tags, name_of(owner).text);
    k8s_tags_add(tags, parent_name(name_of(owner).text).text);
}

static void wake(const struct interest *interest, const char *key, enum queue_priority priority)
{
    const struct cluster_hooks *hooks = &interest->cluster->hooks;
    if (hooks->wake && json_at(interest->holders, key))
        hooks->wake(hooks->context, key, priority);
}

struct adoption {
    const struct interest *interest;
    const struct rollout_kind *kind;
};

static void wake_adopter(void *context, const char *namespace, const char *name, struct span text)
{
    (void)text;
    const struct adoption *adoption = context;
    AUTO_FREE char *key = rollout_key_format(adoption->kind, namespace, name);
    wake(adoption->interest, key, QUEUE_UNDER_WAY);
}

static void wake_owners(const struct interest *interest, const struct k8s_change *change,
                        const struct k8s_tags *tags)
{
    for (size_t i = 0; i < tags->count; i++) {
        for (size_t kind = 0; kind < PLANNED_KIND_COUNT; kind++) {
            AUTO_FREE char *key =
                rollout_key_format(&rollout_kinds[kind], change->namespace, tags->tag[i]);
            wake(interest, key, QUEUE_UNDER_WAY);
            k8s_cache_each(
                cluster_cache(interest->cluster, store_of_rollouts(&rollout_kinds[kind])),
                change->namespace, adoptee_tag(tags->tag[i]).text, wake_adopter,
                &(struct adoption){interest, &rollout_kinds[kind]});
        }
    }
}

static void on_change(void *context, const struct k8s_change *change)
{
    const struct interest *interest = context;
    if (change->own || !interest->synced)
        return;
    wake_owners(interest, change, change->tags_before);
    wake_owners(interest, change, change->tags_after);
}

static void set_synced(struct interest *interest, bool synced)
{
    if (interest->synced == synced)
        return;
    interest->synced = synced;
    JSON_EACH_MEMBER (key, held, interest->holders)
        wake(interest, key, QUEUE_UNDER_WAY);
}

void interest_set_synced(struct interest *interest)
{
    set_synced(interest, true);
}

void interest_set_stale(struct interest *interest)
{
    set_synced(interest, false);
}

static bool is_for(const struct interest *interest, const struct selection *selection)
{
    return interest->resource == selection->resource &&
           streq(interest->namespace, selection->namespace) &&
           streq(interest->labels, selection->labels);
}

struct interest *interest_find(const struct cluster *cluster, const struct selection *selection)
{
    struct interest *interest = cluster->interests;
    while (interest && !is_for(interest, selection))
        interest = interest->next;
    return interest;
}

static void tell_host(struct interest *interest, bool wanted)
{
    const struct cluster_hooks *hooks = &interest->cluster->hooks;
    if (hooks->follow)
        hooks->follow(hooks->context, interest, wanted);
}

/* NULL if there are too many. */
static struct interest *add(struct cluster *cluster, const struct selection *selection)
{
    size_t private_count = 0;
    for (const struct interest *other = cluster->interests; other; other = other->next)
        private_count += other->namespace != NULL;
    if (selection->namespace && private_count >= PRIVATE_LIMIT)
        return NULL;

    struct interest *interest = xmalloc(sizeof *interest);
    *interest = (struct interest){cluster, selection->resource, xstrdup(selection->namespace),
                                  xstrdup(selection->labels), .holders = json_object()};
    interest->cache = k8s_cache_new((struct k8s_cache_hooks){selection->namespace ? trim : trim_own,
                                                             index_by_owner, on_change, interest});
    LL_PREPEND(cluster->interests, interest);
    tell_host(interest, true);
    return interest;
}

struct interest *interest_open(struct cluster *cluster, const struct k8s_resource *resource,
                               struct k8s_cache_hooks hooks)
{
    struct interest *interest = xmalloc(sizeof *interest);
    *interest = (struct interest){cluster, resource, .cache = k8s_cache_new(hooks)};
    LL_PREPEND(cluster->interests, interest);
    tell_host(interest, true);
    return interest;
}

void interest_close(struct interest *interest)
{
    LL_DELETE(interest->cluster->interests, interest);
    tell_host(interest, false);
    interest_free(interest);
}

static void drop_unheld(struct cluster *cluster)
{
    struct interest *interest;
    struct interest *next;
    LL_FOREACH_SAFE (cluster->interests, interest, next)
        if (interest->holders && json_object_size(interest->holders) == 0)
            interest_close(interest);
}

void interests_hold(struct cluster *cluster, const char *key, const struct selection *selections,
                    bool complete)
{
    for (struct interest *held = cluster->interests; complete && held; held = held->next)
        json_object_del(held->holders, key);
    for (const struct selection *selection = selections; selection; selection = selection->next) {
        struct interest *interest = interest_find(cluster, selection);
        if (!interest)
            interest = add(cluster, selection);
        if (interest)
            json_put_at(interest->holders, json_true(), key);
    }
    drop_unheld(cluster);
}
