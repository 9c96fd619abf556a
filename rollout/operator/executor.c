#include "rollout/operator/executor.h"

#include "core/clock.h"
#include "core/loop.h"
#include "core/pool.h"
#include "core/table.h"
#include "k8s/object.h"
#include "rollout/plan/pass.h"

enum {
    /* Each has one request in flight. More were no faster, and made the server drop watches. */
    PASS_LIMIT = 16,
    /* So that a heal does not wait for one of those to end. */
    URGENT_PASS_LIMIT = 24,
    /* Settled rollouts need no request, and thousands of them must not hold up the loop. */
    STARTS_PER_TURN = 32,
    /* While the passes that run have parsed this much, no further one starts. */
    PARSED_LIMIT = 32 << 20,
};

/* Nor must a few large ones. */
#define TURN_TIME ((msec_t)20)

struct run {
    struct executor *executor;
    const char *key; /* the queue's */
    struct pass *pass;
    struct k8s_call *call;
    msec_t began;
    struct run *prev, *next;
};

struct executor {
    struct k8s_client *client;
    struct k8s_recorder *recorder;
    struct cluster *cluster;
    struct telemetry *telemetry;
    struct queue *queue;
    uv_idle_t *turn;   /* active while keys may be ready */
    uv_timer_t *timer; /* for the next key that is delayed */
    struct run *runs;
    size_t run_count;
    bool started;
    const struct k8s_lease *lease;
};

static void take_turn(uv_idle_t *turn);

static bool may_send(const struct executor *executor)
{
    return executor->started && (!executor->lease || k8s_lease_is_held(executor->lease));
}

static void look_at_queue(struct executor *executor)
{
    if (executor->started)
        uv_idle_start(executor->turn, take_turn);
}

static void on_timer(uv_timer_t *timer)
{
    look_at_queue(timer->data);
}

static void on_event(void *context, const json_t *rollout, bool warning, const char *reason,
                     const char *message)
{
    const struct run *run = context;
    const struct rollout_key *key = pass_key(run->pass);
    const struct k8s_resource *resource = &key->kind->resource;
    AUTO_JSON json_t *about = k8s_reference(resource, rollout);
    k8s_record(run->executor->recorder, about, warning, reason, message);
    telemetry_count_event(run->executor->telemetry, run->key, run->pass, reason, clock_steady());
    log_about(warning ? LOG_WARN : LOG_INFO, rollout_key_title(key).text, "%s: %s", reason,
              message);
}

static void run_free(struct run *run)
{
    DL_DELETE(run->executor->runs, run);
    run->executor->run_count--;
    k8s_cancel(run->call);
    pass_free(run->pass);
    free(run);
}

static void finish(struct run *run)
{
    struct executor *executor = run->executor;
    const struct rollout_key *key = pass_key(run->pass);
    struct pass_result result = pass_result(run->pass);
    msec_t now = clock_steady();
    msec_t wake_at = result.wake_at ? now + MAX(result.wake_at - clock_wall(), 1) : 0;
    telemetry_count_pass(executor->telemetry, run->key, run->pass, run->began, now);
    if (result.problem) {
        log_about(result.outrun ? LOG_DEBUG : LOG_WARN, rollout_key_title(key).text,
                  "%s; will try again", result.problem);
        queue_retry(executor->queue, run->key, now, wake_at);
    } else {
        queue_done(executor->queue, run->key, wake_at);
    }
    run_free(run);
    look_at_queue(executor);
}

static void abandon(struct run *run)
{
    struct executor *executor = run->executor;
    queue_add(executor->queue, run->key, QUEUE_BULK);
    queue_done(executor->queue, run->key, 0);
    run_free(run);
}

static void on_reply(void *context, const struct k8s_reply *reply);

static void advance(struct run *run)
{
    const struct k8s_request *request = pass_next(run->pass, clock_wall());
    if (request)
        run->call = k8s_send(run->executor->client, request, on_reply, run);
    else
        finish(run);
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct run *run = context;
    run->call = NULL;
    pass_reply(run->pass, reply->status, reply->body, reply->problem);
    if (may_send(run->executor))
        advance(run);
    else
        abandon(run);
}

static void begin(struct executor *executor, const char *key)
{
    struct run *run = xcalloc(1, sizeof *run);
    run->executor = executor;
    run->key = key;
    run->pass = pass_new(executor->cluster, key, on_event, run);
    run->began = clock_steady();
    DL_APPEND(executor->runs, run);
    executor->run_count++;
    advance(run);
}

static bool is_full(const struct executor *executor)
{
    size_t limit = queue_has_urgent(executor->queue) ? URGENT_PASS_LIMIT : PASS_LIMIT;
    return executor->run_count >= limit ||
           (executor->run_count > 0 && pool_bytes_in_use() > PARSED_LIMIT);
}

static void take_turn(uv_idle_t *turn)
{
    struct executor *executor = turn->data;
    msec_t ends = clock_steady() + TURN_TIME;
    for (int i = 0; i < STARTS_PER_TURN && clock_steady() < ends; i++) {
        if (is_full(executor) || !may_send(executor)) {
            uv_idle_stop(turn); /* until a pass finishes, or the next start */
            return;
        }
        const char *key = queue_take(executor->queue, clock_steady());
        if (!key) {
            uv_idle_stop(turn);
            msec_t due = queue_next_due(executor->queue);
            if (due)
                timer_after(executor->timer, due - clock_steady(), on_timer);
            return;
        }
        begin(executor, key);
    }
}

struct executor *executor_new(struct k8s_client *client, struct k8s_recorder *recorder,
                              struct cluster *cluster, struct telemetry *telemetry)
{
    struct executor *executor = xmalloc(sizeof *executor);
    *executor = (struct executor){client, recorder, cluster, telemetry, queue_new()};
    executor->timer = timer_new(k8s_client_loop(client), executor);
    executor->turn = xmalloc(sizeof *executor->turn);
    uv_idle_init(k8s_client_loop(client), executor->turn);
    executor->turn->data = executor;
    return executor;
}

void executor_free(struct executor *executor)
{
    if (!executor)
        return;
    executor_abort(executor);
    handle_free(executor->turn);
    handle_free(executor->timer);
    queue_free(executor->queue);
    free(executor);
}

void executor_wake(struct executor *executor, const char *key, enum queue_priority priority)
{
    if (priority == QUEUE_URGENT && executor->started)
        telemetry_note_edit(executor->telemetry, key, clock_steady());
    queue_add(executor->queue, key, priority);
    look_at_queue(executor);
}

void executor_start(struct executor *executor, const struct k8s_lease *lease)
{
    executor->lease = lease;
    executor->cluster->active_since = 0;
    executor->started = true;
    look_at_queue(executor);
}

void executor_stop(struct executor *executor)
{
    executor->started = false;
    uv_idle_stop(executor->turn);
}

void executor_abort(struct executor *executor)
{
    executor_stop(executor);
    struct run *run;
    struct run *next;
    DL_FOREACH_SAFE (executor->runs, run, next)
        abandon(run);
}

bool executor_is_idle(const struct executor *executor)
{
    return executor->run_count == 0;
}

size_t executor_backlog(const struct executor *executor, const struct rollout_kind *kind)
{
    AUTO_FREE char *suffix = xasprintf("/%s", kind->resource.plural);
    return queue_ready_count(executor->queue, suffix);
}
