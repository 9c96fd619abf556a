#include "core/queue.h"

#include "core/table.h"
#include "core/text.h"

#define FIRST_RETRY ((msec_t)10)
#define LAST_RETRY (5 * MINUTE)

enum {
    /* After this many keys of one priority, one of a lower has its turn. */
    LONGEST_STREAK = 8
};

enum state {
    IDLE,
    DELAYED,
    READY,
    RUNNING,
    RUNNING_AND_ADDED,
};

struct item {
    enum state state;
    enum queue_priority priority;
    msec_t backoff;
    msec_t failing_since;     /* if it has a backoff */
    msec_t due;               /* while DELAYED */
    size_t heap_at;           /* while DELAYED */
    struct group *group;      /* while READY */
    struct item *prev, *next; /* while READY */
    UT_hash_handle hh;
    char key[];
};

/* The ready keys of one group and priority. */
struct group {
    struct item *items;
    struct group *prev, *next;
    UT_hash_handle hh;
    char name[];
};

struct lane {
    struct group *by_name;
    struct group *turns;
    unsigned streak;
};

struct queue {
    struct item *items;
    struct lane lanes[QUEUE_URGENT + 1]; /* by priority */
    struct item **heap;                  /* delayed items, earliest first */
    size_t heap_length, heap_capacity;
};

static void heap_place(struct queue *queue, struct item *item, size_t at)
{
    queue->heap[at] = item;
    item->heap_at = at;
}

/* Puts `item` where it belongs, starting from the hole at `at`. */
static void heap_settle(struct queue *queue, struct item *item, size_t at)
{
    struct item **heap = queue->heap;
    for (; at > 0 && item->due < heap[(at - 1) / 2]->due; at = (at - 1) / 2)
        heap_place(queue, heap[(at - 1) / 2], at);
    for (size_t child; (child = 2 * at + 1) < queue->heap_length; at = child) {
        if (child + 1 < queue->heap_length && heap[child + 1]->due < heap[child]->due)
            child++;
        if (item->due <= heap[child]->due)
            break;
        heap_place(queue, heap[child], at);
    }
    heap_place(queue, item, at);
}

static void make_delayed(struct queue *queue, struct item *item, msec_t due)
{
    if (queue->heap_length == queue->heap_capacity) {
        queue->heap_capacity = 2 * queue->heap_capacity + 16;
        queue->heap = xreallocarray(queue->heap, queue->heap_capacity, sizeof(struct item *));
    }
    item->state = DELAYED;
    item->due = due;
    heap_settle(queue, item, queue->heap_length++);
}

static void make_ready(struct queue *queue, struct item *item, enum queue_priority priority)
{
    struct lane *lane = &queue->lanes[priority];
    size_t length = strcspn(item->key, "/");
    struct group *group;
    HASH_FIND(hh, lane->by_name, item->key, length, group);
    if (!group) {
        group = xcalloc(1, sizeof *group + length);
        memcpy(group->name, item->key, length);
        HASH_ADD(hh, lane->by_name, name, length, group);
        DL_APPEND(lane->turns, group);
    }
    item->state = READY;
    item->priority = priority;
    item->group = group;
    DL_APPEND(group->items, item);
}

/* Takes a ready or delayed item out of its line. */
static void make_idle(struct queue *queue, struct item *item)
{
    if (item->state == DELAYED) {
        struct item *last = queue->heap[--queue->heap_length];
        if (last != item)
            heap_settle(queue, last, item->heap_at);
    } else if (item->state == READY) {
        struct lane *lane = &queue->lanes[item->priority];
        DL_DELETE(item->group->items, item);
        if (!item->group->items) {
            HASH_REMOVE(lane->by_name, item->group);
            DL_DELETE(lane->turns, item->group);
            free(item->group);
        }
    }
    item->state = IDLE;
}

static struct item *find(const struct queue *queue, const char *key)
{
    struct item *item;
    HASH_FIND_STR(queue->items, key, item);
    return item;
}

static void forget(struct queue *queue, struct item *item)
{
    make_idle(queue, item);
    HASH_REMOVE(queue->items, item);
    free(item);
}

struct queue *queue_new(void)
{
    return xcalloc(1, sizeof(struct queue));
}

void queue_free(struct queue *queue)
{
    if (!queue)
        return;
    while (queue->items)
        forget(queue, queue->items);
    free(queue->heap);
    free(queue);
}

void queue_add(struct queue *queue, const char *key, enum queue_priority priority)
{
    struct item *item = find(queue, key);
    if (!item) {
        size_t size = strlen(key) + 1;
        item = xcalloc(1, sizeof *item + size);
        memcpy(item->key, key, size);
        HASH_ADD_STR(queue->items, key, item);
    }

    if (item->state == RUNNING) {
        item->state = RUNNING_AND_ADDED;
        item->priority = priority;
    } else if (item->state == RUNNING_AND_ADDED) {
        item->priority = MAX(item->priority, priority);
    } else if (item->state != READY || priority > item->priority) {
        make_idle(queue, item);
        make_ready(queue, item, priority);
    }
}

/* The highest at or below `priority` whose turn it is, or NULL if those are all empty. */
static struct lane *next_lane(struct queue *queue, int priority)
{
    if (priority < QUEUE_BULK)
        return NULL;
    struct lane *lane = &queue->lanes[priority];
    if (lane->turns && lane->streak++ < LONGEST_STREAK)
        return lane;
    lane->streak = 0;
    struct lane *lower = next_lane(queue, priority - 1);
    return lower || !lane->turns ? lower : lane;
}

bool queue_has_urgent(const struct queue *queue)
{
    return queue->lanes[QUEUE_URGENT].turns != NULL;
}

const char *queue_take(struct queue *queue, msec_t now)
{
    while (queue->heap_length > 0 && queue->heap[0]->due <= now) {
        struct item *due = queue->heap[0];
        make_idle(queue, due);
        make_ready(queue, due, QUEUE_UNDER_WAY);
    }

    struct lane *lane = next_lane(queue, QUEUE_URGENT);
    if (!lane)
        return NULL;
    struct group *group = lane->turns;
    DL_DELETE(lane->turns, group);
    DL_APPEND(lane->turns, group);

    struct item *item = group->items;
    make_idle(queue, item);
    item->state = RUNNING;
    return item->key;
}

static void give_back(struct queue *queue, struct item *item, msec_t due)
{
    if (item->state == RUNNING_AND_ADDED)
        make_ready(queue, item, item->priority);
    else if (due != 0)
        make_delayed(queue, item, due);
    else
        forget(queue, item);
}

void queue_done(struct queue *queue, const char *key, msec_t wake_at)
{
    struct item *item = find(queue, key);
    item->backoff = 0;
    give_back(queue, item, wake_at);
}

void queue_retry(struct queue *queue, const char *key, msec_t now, msec_t wake_at)
{
    struct item *item = find(queue, key);
    if (item->backoff == 0)
        item->failing_since = now;
    msec_t longest = MIN(now - item->failing_since + FIRST_RETRY, LAST_RETRY);
    item->backoff = MAX(MIN(2 * item->backoff, longest), FIRST_RETRY);
    msec_t due = now + item->backoff;
    give_back(queue, item, wake_at != 0 ? MIN(due, wake_at) : due);
}

msec_t queue_next_due(const struct queue *queue)
{
    return queue->heap_length > 0 ? queue->heap[0]->due : 0;
}

size_t queue_ready_count(const struct queue *queue, const char *suffix)
{
    size_t count = 0;
    for (const struct item *item = queue->items; item; item = item->hh.next)
        count += item->state == READY && str_ends(item->key, suffix);
    return count;
}
