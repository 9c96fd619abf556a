#include "rollout/observe/count.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/vertex.h"
#include "rollout/round/follow.h"

#define QUICKEST_POLL ((msec_t)200)
#define SHORTEST_INTERVAL (2 * SECOND)
#define LONGEST_INTERVAL (30 * SECOND)

enum {
    /* No wait is longer than this fraction of the time that has passed. */
    BACK_OFF = 10
};

static const json_t *call(struct round *r, const char *service, const char *route,
                          const char *epoch)
{
    struct k8s_request request = {K8S_CALL, &k8s_services, .name = service, .port = DAEMON_PORT,
                                  .route = route};
    const struct answer *answer = round_probe(r, request, round_text(r, "%s %s", route, epoch));
    return answer ? answer->object : NULL;
}

/* A count says nothing of a Pipeline that Numaflow has reported on since. */
bool count_now(struct round *r, const struct child *child, const char *occasion,
               struct buffer_counts *ret)
{
    const json_t *reply = call(r, round_text(r, DAEMON_SERVICE, child->name),
                               round_text(r, DAEMON_BUFFERS_ROUTE, child->name),
                               round_text(r, "%s %s", numaflow_phase(child->object), occasion));
    return daemon_read_counts(reply, child->object, ret) && round_keep(r, ret->by_vertex);
}

double count_rate(struct round *r, const struct child *child, const char *workload,
                  const char *window)
{
    const char *name = child->name;
    if (!r->kind->uses_isb)
        return daemon_read_rate(
            call(r, round_text(r, DAEMON_MONO_VERTEX_SERVICE, name), DAEMON_MONO_VERTEX_ROUTE, ""),
            window);
    if (!k8s_is_dns_label(workload))
        return -1;
    return daemon_read_rate(call(r, round_text(r, DAEMON_SERVICE, name),
                                 round_text(r, DAEMON_VERTEX_ROUTE, name, workload), ""),
                            window);
}

static bool is_among(const char *name, const json_t *vertices)
{
    return !vertices || json_at(vertices, name);
}

/* Status is anybody's to write, so no number in it is trusted to be small. */
static int64_t held_by(const json_t *by_vertex, const char *name)
{
    return MIN(MAX(json_int_at(by_vertex, name), 0), INT32_MAX);
}

int64_t count_within(const json_t *by_vertex, const json_t *vertices)
{
    int64_t sum = 0;
    JSON_EACH_MEMBER (name, held, by_vertex)
        sum += is_among(name, vertices) ? held_by(by_vertex, name) : 0;
    return sum;
}

bool count_is_known(const struct count_record *count)
{
    return count->counted_at && count->counted_at == count->asked_at;
}

bool count_is_broken(const struct count_record *count)
{
    return count_is_known(count) && str_starts(count->trouble, VERTEX_PODS_FAIL);
}

msec_t count_due_at(const struct count_record *count)
{
    msec_t interval = (count->asked_at - count->began) / BACK_OFF;
    return count->asked_at +
           MIN(MAX(interval - interval % SECOND, SHORTEST_INTERVAL), LONGEST_INTERVAL);
}

msec_t count_quiet_since(const struct count_record *count, const json_t *spec)
{
    return MAX(count->began + pipeline_source_linger(spec), count->fell_at);
}

int64_t count_falls_per_minute(const struct count_record *count)
{
    double fall = (double)count->peak - (double)count->left;
    msec_t span = count->counted_at - count->peak_at;
    if (!count_is_known(count) || count->is_final || fall <= 0 || span <= 0)
        return 0;
    return (int64_t)MIN(MAX(fall * (double)MINUTE / (double)span, 1), INT32_MAX);
}

static msec_t time_to_empty(const struct count_record *count, int64_t left)
{
    int64_t rate = count_falls_per_minute(count);
    return rate ? MIN(MAX(left, 0), INT32_MAX) * MINUTE / rate : 0;
}

msec_t count_empty_at(const struct count_record *count)
{
    msec_t rest = time_to_empty(count, count->left);
    return rest && !count->trouble ? count->counted_at + rest - rest % SECOND + SECOND : 0;
}

const char *count_text(struct round *r, int64_t messages)
{
    return round_text(r, "%lld message%s", (long long)messages, messages == 1 ? "" : "s");
}

const char *count_describe(struct round *r, const struct count_record *count)
{
    if (!count_is_known(count))
        return "its daemon gives no count";
    if (count->left == 0)
        return count->is_final ? "its daemon counts no message"
                               : "no message is left, and its sources are yet to stop";
    int64_t there = held_by(count->by_vertex, str_or(count->vertex, ""));
    const char *text =
        round_text(r, "%s %s left, %sbefore vertex %s", count_text(r, count->left),
                   count->left == 1 ? "is" : "are",
                   there < count->left ? round_text(r, "%lld of them ", (long long)there) : "",
                   str_or(count->vertex, ""));
    if (count->trouble)
        return round_text(r, "%s, %s", text, count->trouble);
    msec_t empty_at = count_empty_at(count);
    return empty_at && count->fell_at == count->counted_at
               ? round_text(r, "%s, for about %s more", text,
                            duration_format(empty_at - count->counted_at).text)
               : text;
}

static const json_t *vertex_named(struct round *r, const struct child *child, const json_t *live,
                                  const char *name)
{
    return json_at(live, round_text(r, "%s-%s", child->name, name));
}

/* The total can rise while the work goes on, since one message may become many. */
static bool has_fallen(const json_t *before, const json_t *after, const json_t *vertices)
{
    JSON_EACH_MEMBER (name, held, before)
        if (is_among(name, vertices) && held_by(before, name) > DAEMON_IDLE_COUNT &&
            held_by(after, name) < held_by(before, name))
            return true;
    return false;
}

/* A vertex in trouble, or else the fullest. `live` has the Vertices. */
static void find_bottleneck(struct round *r, const struct child *child, const json_t *live)
{
    struct count_record *count = &child->record->count;
    int best_rank = -1;
    count->vertex = count->trouble = NULL;
    count->trouble_lasts = false;
    JSON_EACH_MEMBER (name, held, count->by_vertex) {
        struct vertex_trouble trouble = vertex_trouble(vertex_named(r, child, live, name));
        int rank = (trouble.text[0] != '\0') + trouble.lasts;
        if (!is_among(name, child->pause.awaited) || rank < best_rank ||
            (rank == best_rank &&
             held_by(count->by_vertex, name) < held_by(count->by_vertex, count->vertex)))
            continue;
        best_rank = rank;
        count->vertex = name;
        count->trouble = rank ? round_text(r, "%s", trouble.text) : NULL;
        count->trouble_lasts = trouble.lasts;
    }
}

static void take_down(struct round *r, const struct child *child,
                      const struct buffer_counts *counts, const json_t *live)
{
    struct count_record *count = &child->record->count;
    if (!count->counted_at || has_fallen(count->by_vertex, counts->by_vertex, child->pause.awaited))
        count->fell_at = r->second;
    count->counted_at = r->second;
    count->by_vertex = json_object_size(counts->by_vertex) > 0 ? counts->by_vertex : NULL;
    count->total = counts->total;
    count->left = count_within(counts->by_vertex, child->pause.awaited);
    count->in_hand = counts->in_hand;
    if (count->left > count->peak) {
        count->peak = count->left;
        count->peak_at = r->second;
    }
    find_bottleneck(r, child, live);
}

/* Its daemon is made anew with the spec that has taken its pods, and so is given some time. */
void count_standing(struct round *r, const struct child *child)
{
    struct count_record *count = &child->record->count;
    msec_t waited = MAX(count->asked_at - child->record->changed_at, SHORTEST_INTERVAL);
    if (count->is_final || (!count_is_known(count) && !round_overdue(r, count->asked_at + waited)))
        return;
    struct buffer_counts counts;
    bool counted = count_now(r, child, "standing", &counts);
    if (r->halted)
        return;
    const struct count_record last = *count;
    count->asked_at = r->second;
    count->is_final = counted || r->now > child->record->changed_at + r->deadlines->pause_margin;
    if (counted)
        take_down(r, child, &counts, NULL);
    else if (count->counted_at == count->asked_at)
        count->asked_at += SECOND;
    if (counted && streq(last.vertex, count->vertex))
        count->trouble = last.trouble; /* its pods are no longer there to tell */
    if (!count->is_final)
        round_wake_at(r, r->now + waited);
}

static bool sources_have_stopped(struct round *r, const struct child *child, const json_t *live)
{
    const json_t *vertices = json_at(child_spec(child), "vertices");
    JSON_EACH (vertex, vertices)
        if (vertex_type_of(vertex) == VERTEX_SOURCE &&
            !vertex_has_stopped(
                vertex_named(r, child, live, str_or(json_str_at(vertex, "name"), ""))))
            return false;
    return true;
}

/* Nothing else may wake a rollout whose count has ceased, so a daemon that fails between a count
 * and its proof is given some time. */
static void prove_again_later(struct round *r, const struct child *child)
{
    msec_t waited = r->now - child->record->count.counted_at;
    if (!r->halted && waited < r->deadlines->pause_margin)
        round_wake_at(r, r->now + MAX(waited, SHORTEST_INTERVAL));
}

/* The daemon reads one buffer after another, so a message slips past it where it follows an edge
 * that leads backwards in the list. In a cycle it can do so again, but hardly at every count. */
static bool confirm_empty(struct round *r, const struct child *child)
{
    enum {
        CAREFUL_COUNTS = 12
    };
    const json_t *live = follow_vertices(r, child->name, READ_AFRESH).objects;
    if (!live || !sources_have_stopped(r, child, live))
        return false;
    int needed = pipeline_backward_edges(child_spec(child)) > 0 ? CAREFUL_COUNTS : 1;
    for (int i = 0; i < needed; i++) {
        struct buffer_counts counts;
        if (!count_now(r, child, round_text(r, "proof %d", i), &counts)) {
            prove_again_later(r, child);
            return false;
        }
        if (count_within(counts.by_vertex, child->pause.awaited) > 0)
            return false;
    }
    return true;
}

/* Half of the time that is left, and ever longer once that has proved wrong. */
static msec_t poll_for(const struct round *r, const struct count_record *count, int64_t left)
{
    return MAX(MAX(time_to_empty(count, left) / 2, (r->now - count->fell_at) / BACK_OFF),
               QUICKEST_POLL);
}

/* One is taken just when a grace period has passed with no fall, which is what ends a drain. */
static msec_t next_count_at(const struct round *r, const struct child *child)
{
    const struct count_record *count = &child->record->count;
    msec_t stalls_at = count_quiet_since(count, child_spec(child)) +
                       pipeline_pause_grace(r->rollout->spec) + SECOND;
    return count->asked_at < stalls_at ? MIN(count_due_at(count), stalls_at) : count_due_at(count);
}

static bool may_be_empty(const struct child *child)
{
    const struct count_record *count = &child->record->count;
    return count_is_known(count) && count_within(count->by_vertex, child->pause.awaited) == 0;
}

/* A pause that Numaflow cannot end, say for want of an ISB, is not counted for ever. Nor is one
 * that a suspension keeps from following the stop of the sources. */
static bool stands_still(const struct round *r, const struct child *child, msec_t began)
{
    msec_t ends = began + pipeline_pause_grace(child_spec(child)) + r->deadlines->pause_margin;
    if (!child_is_paused(child))
        return r->rollout->suspended;
    return streq(numaflow_phase(child->object), "Paused") || r->now > ends;
}

bool count_follow(struct round *r, const struct child *child, msec_t began)
{
    struct count_record *count = &child->record->count;
    if (count->began != began)
        *count = (struct count_record){.began = began};
    if (stands_still(r, child, began)) {
        count_standing(r, child);
        return !r->halted && may_be_empty(child) && confirm_empty(r, child);
    }
    count->is_final = false;
    bool is_due = r->now >= next_count_at(r, child);
    const json_t *live = follow_vertices(r, child->name, 0).objects;
    bool have_stopped = live && sources_have_stopped(r, child, live);

    /* A daemon that does not answer takes its time over that, and is not asked in between. */
    struct buffer_counts counts;
    bool counted = !r->halted && (is_due || (have_stopped && count_is_known(count))) &&
                   count_now(r, child, "drain", &counts);
    if (r->halted)
        return false;
    if (is_due)
        count->asked_at = r->second;
    if (is_due && counted)
        take_down(r, child, &counts, live);
    if (is_due && counted && !have_stopped && r->now <= began + SOURCE_KILL_TIME)
        count->fell_at = r->second; /* it cannot be expected to fall yet */
    round_wake_at(r, next_count_at(r, child));
    if (!counted || !have_stopped)
        return false;
    int64_t left = count_within(counts.by_vertex, child->pause.awaited);
    round_wake_at(r, r->now + poll_for(r, count, left));
    return left == 0 && confirm_empty(r, child);
}
