/* This file says which rollouts a change concerns. Whatever a pass reads must wake it from here, as
 * nothing polls; and no more than that, as an ISB may have thousands of pipelines. */
#include "rollout/cluster/cluster.h"

#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/record/peek.h"

struct waker {
    const struct cluster *cluster;
    const struct rollout_kind *kind;
    enum queue_priority priority;
    bool only_if_waiting;
};

/* The class of an ISB's change depends on its pipelines, even while it is suspended. */
static bool is_waiting(struct span rollout)
{
    struct span status = peek_status(rollout);
    return peek(status, PEEK_WAITING).start || peek(status, PEEK_IN_PROGRESS).start ||
           peek(status, PEEK_PENDING_CHANGE).start ||
           scan_at(rollout, "metadata", "deletionTimestamp").start;
}

void cluster_wake_key(const struct cluster *cluster, const char *key, enum queue_priority priority)
{
    if (cluster->hooks.wake && !streq(key, cluster->acting))
        cluster->hooks.wake(cluster->hooks.context, key, priority);
}

static void wake_rollout(void *context, const char *namespace, const char *name, struct span text)
{
    const struct waker *waker = context;
    if (!waker->cluster->hooks.wake || (waker->only_if_waiting && !is_waiting(text)))
        return;
    AUTO_FREE char *key = rollout_key_format(waker->kind, namespace, name);
    cluster_wake_key(waker->cluster, key, waker->priority);
}

static struct k8s_cache *rollouts_of(const struct waker *waker)
{
    return cluster_cache(waker->cluster, store_of_rollouts(waker->kind));
}

static void wake_named(struct waker waker, const char *namespace, const char *name)
{
    struct span text = k8s_cache_get(rollouts_of(&waker), namespace, name);
    if (text.start)
        wake_rollout(&waker, namespace, name, text);
}

static void wake_tagged(struct waker waker, const char *namespace, const char *tag)
{
    k8s_cache_each(rollouts_of(&waker), namespace, tag, wake_rollout, &waker);
}

/* The rollouts that have adopted an object of this name, or ask to. */
static void wake_adopters(struct waker waker, const char *namespace, const char *child)
{
    wake_tagged(waker, namespace, adoptee_tag(child).text);
}

/* For when the child's name is all that is known of it. */
static void wake_parents(struct waker waker, const char *namespace, const char *child)
{
    wake_named(waker, namespace, parent_name(child).text);
    wake_adopters(waker, namespace, child);
}

void cluster_wake_all(const struct cluster *cluster, const char *namespace)
{
    for (size_t i = 0; i < KEYED_KIND_COUNT; i++)
        wake_tagged((struct waker){cluster, &rollout_kinds[i], QUEUE_BULK}, namespace, NULL);
}

/* Whether somebody has edited or deleted the object, as opposed to reporting on it. */
static bool is_edit(const struct k8s_change *change)
{
    return change->before.start && (k8s_change_touches(change, "metadata", "generation") ||
                                    k8s_change_touches(change, "metadata", "labels") ||
                                    k8s_change_touches(change, "metadata", "annotations"));
}

/* A pipeline that has been paused is resumed before the rest of a large commit are paused. */
static enum queue_priority priority_of(const struct k8s_change *change)
{
    if (change->listed)
        return QUEUE_BULK;
    return is_edit(change) ? QUEUE_URGENT : QUEUE_UNDER_WAY;
}

/* An edit is urgent only for the rollout that may have to undo it. */
static enum queue_priority for_others(enum queue_priority priority)
{
    return MIN(priority, QUEUE_UNDER_WAY);
}

/* Whether the pipelines on a platform would notice the change of its rollout. */
static bool concerns_pipelines(const struct k8s_change *change)
{
    static const enum peek fields[] = {
        PEEK_CHILD_UID,   PEEK_CONSENT,    PEEK_PENDING_CHILD, PEEK_REQUEST,   PEEK_PROGRESSIVE,
        PEEK_IN_PROGRESS, PEEK_RECOVERING, PEEK_SPEC_HASH,     PEEK_THRESHOLD, PEEK_STEP};
    for (size_t i = 0; i < COUNT(fields); i++)
        if (k8s_change_touches_path(change, peek_path(fields[i])))
            return true;
    return k8s_change_touches(change, "metadata", "uid") ||
           k8s_change_touches(change, "metadata", "generation") ||
           k8s_change_touches(change, "metadata", "annotations", ANNOTATION_ALLOW_LOSS);
}

static void wake_by_tag(const struct cluster *cluster, enum store store,
                        const struct k8s_change *change, const char *tag,
                        enum queue_priority priority)
{
    struct waker pipeline = {cluster, PIPELINE_ROLLOUT, priority};
    struct waker isb = {cluster, ISB_ROLLOUT, priority};
    struct waker waiting_isb = {cluster, ISB_ROLLOUT, for_others(priority),
                                .only_if_waiting = true};
    switch (store) {
    case STORE_PIPELINE_ROLLOUTS:
        wake_named(waiting_isb, change->namespace, tag);
        wake_adopters(waiting_isb, change->namespace, tag);
        break;
    case STORE_ISB_ROLLOUTS:
        if (concerns_pipelines(change))
            wake_tagged((struct waker){cluster, PIPELINE_ROLLOUT, for_others(priority)},
                        change->namespace, adoptee_of_tag(tag));
        break;
    case STORE_PIPELINES:
        if (isb_of_tag(tag))
            wake_parents(waiting_isb, change->namespace, isb_of_tag(tag));
        else
            wake_named(pipeline, change->namespace, tag);
        break;
    case STORE_ISBS:
        wake_named(isb, change->namespace, tag);
        wake_tagged((struct waker){cluster, PIPELINE_ROLLOUT, for_others(priority)},
                    change->namespace, tag);
        break;
    case STORE_MONO_VERTICES:
        wake_named((struct waker){cluster, MONO_VERTEX_ROLLOUT, priority}, change->namespace, tag);
        break;
    case STORE_CONTROLLERS:
        wake_named((struct waker){cluster, CONTROLLER_ROLLOUT, priority}, change->namespace, tag);
        break;
    case STORE_JOBS:
        pipeline.only_if_waiting = true;
        wake_parents(pipeline, change->namespace, tag);
        wake_tagged(waiting_isb, change->namespace, NULL);
        break;
    case STORE_STATEFUL_SETS:
    case STORE_BUDGETS:
        wake_parents(isb, change->namespace, tag);
        break;
    default:
        break;
    }
}

/* A controller serves a whole namespace, so it concerns, and waits for, all that is in it. */
static void wake_for_controllers(const struct cluster *cluster, enum store store,
                                 const struct k8s_change *change, enum queue_priority priority)
{
    struct waker installation = {cluster, INSTALLATION, for_others(priority)};
    if (store == STORE_CONTROLLER_ROLLOUTS) {
        wake_named(installation, change->namespace, change->name);
        if (concerns_pipelines(change))
            wake_tagged((struct waker){cluster, PIPELINE_ROLLOUT, for_others(priority)},
                        change->namespace, NULL);
    } else if (store <= STORE_PIPELINES) {
        installation.only_if_waiting = true;
        wake_tagged((struct waker){cluster, CONTROLLER_ROLLOUT, for_others(priority), true},
                    change->namespace, NULL);
        if (store != STORE_PIPELINES)
            wake_tagged(installation, change->namespace, NULL);
    }
}

void cluster_wake(const struct cluster *cluster, enum store store, const struct k8s_change *change)
{
    enum queue_priority priority = priority_of(change);
    for (size_t i = 0; i < PLANNED_KIND_COUNT; i++) {
        /* Edits of rollouts come by the thousand from one commit, and must not delay a heal. A
         * platform goes before the pipelines that are woken with it. */
        struct waker itself = {cluster, &rollout_kinds[i],
                               rollout_kinds[i].platform ? for_others(priority) : QUEUE_BULK};
        if (store == store_of_rollouts(itself.kind))
            wake_named(itself, change->namespace, change->name);
        if (!itself.kind->bare && store == store_of_children(itself.kind)) {
            /* A rollout minds a plain object of its own name too. */
            wake_named(itself, change->namespace, change->name);
            wake_adopters((struct waker){cluster, itself.kind, priority}, change->namespace,
                          change->name);
        }
    }
    if (store == STORE_ISBS || (store == STORE_ISB_ROLLOUTS && concerns_pipelines(change)))
        wake_tagged((struct waker){cluster, PIPELINE_ROLLOUT, for_others(priority)},
                    change->namespace, change->name);
    wake_for_controllers(cluster, store, change, priority);

    for (size_t i = 0; i < change->tags_after->count; i++)
        wake_by_tag(cluster, store, change, change->tags_after->tag[i], priority);
    for (size_t i = 0; i < change->tags_before->count; i++)
        if (i >= change->tags_after->count ||
            !streq(change->tags_before->tag[i], change->tags_after->tag[i]))
            wake_by_tag(cluster, store, change, change->tags_before->tag[i], priority);
}
