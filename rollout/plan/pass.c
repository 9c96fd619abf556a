#include "rollout/plan/pass.h"

#include "core/table.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"

#include <assert.h>

/* A pass that needs more is being outrun by another writer, and gives way to other rollouts. */
enum {
    ROUND_LIMIT = 32,
    CONFLICT_LIMIT = 4
};

enum {
    HTTP_TOO_LARGE = 413
};

/* A write that has waited longer, behind slow replies or a freeze, is planned afresh. */
#define PLAN_LIFETIME (3 * SECOND)

struct pass {
    struct cluster *cluster;
    struct rollout_key key;
    char *key_text;
    pass_event_fn *event;
    void *context;

    struct plan plan;
    msec_t planned_at;
    struct step *step;   /* the next to send, or the one being sent */
    struct step reread;  /* stands in for the rest of a plan whose view has proved stale */
    struct name sent_to; /* the cached UID of the step's object when it was sent */
    struct answer *answers;
    int heals, rounds, conflicts;
    bool preview, over, outrun, created;
    bool was_served; /* the last request was */
    msec_t drain_time;
    char *problem;
};

struct pass *pass_new(struct cluster *cluster, const char *key, pass_event_fn *event, void *context)
{
    struct pass *pass = xcalloc(1, sizeof *pass);
    pass->cluster = cluster;
    pass->key_text = xstrdup(key);
    pass->event = event;
    pass->context = context;
    pass->over = !rollout_key_parse(key, &pass->key);
    return pass;
}

struct pass *pass_new_preview(struct cluster *cluster, const char *key)
{
    struct pass *pass = pass_new(cluster, key, NULL, NULL);
    pass->preview = true;
    return pass;
}

void pass_free(struct pass *pass)
{
    if (!pass)
        return;
    struct answer *answer;
    struct answer *next;
    LL_FOREACH_SAFE (pass->answers, answer, next) {
        free(answer->key);
        free(answer->problem);
        json_decref(answer->object);
        json_decref(answer->note);
        free(answer);
    }
    plan_free(&pass->plan);
    memo_trim(pass->cluster->memo);
    free(pass->key_text);
    free(pass->problem);
    free(pass);
}

const struct rollout_key *pass_key(const struct pass *pass)
{
    return &pass->key;
}

struct pass_result pass_result(const struct pass *pass)
{
    const json_t *rollout = pass->plan.rollout;
    bool deleting = !rollout || k8s_deleted_at(rollout);
    const char *activity = pass->created ? "create" : "update";
    return (struct pass_result){
        .wake_at = pass->plan.wake_at,
        .problem = pass->problem,
        .outrun = pass->outrun,
        .preview = pass->plan.preview,
        .activity = deleting ? "delete" : activity,
        .healing =
            streq(json_str_at(k8s_condition(rollout, CONDITION_DRIFTED), "reason"), "Healing"),
        .drain_time = pass->drain_time,
    };
}

/* Takes `problem`, and keeps the first. */
static void note_problem(struct pass *pass, char *problem)
{
    if (pass->problem)
        free(problem);
    else
        pass->problem = problem;
}

static void give_way(struct pass *pass)
{
    pass->outrun = !pass->problem;
    pass->over = true;
    note_problem(pass, xstrdup("its objects keep changing"));
}

static void plan_again(struct pass *pass, msec_t now)
{
    if (++pass->rounds > ROUND_LIMIT) {
        give_way(pass);
        return;
    }
    if (!pass->cluster->active_since)
        pass->cluster->active_since = now;
    plan_free(&pass->plan);
    pass->plan = plan_build(&(struct plan_input){pass->cluster, &pass->key, pass->answers,
                                                 pass->heals, now, pass->conflicts, pass->preview});
    pass->planned_at = now;
    pass->step = pass->plan.steps;
    pass->over = !pass->step;
    note_problem(pass, xstrdup(pass->plan.problem));
    if (pass->over && (pass->plan.selections || pass->cluster->interests))
        interests_hold(pass->cluster, pass->key_text, pass->plan.selections, !pass->plan.halted);
}

/* The one that the step is about. */
static struct span cached_object(const struct pass *pass)
{
    const struct k8s_request *request = &pass->step->request;
    const struct k8s_cache *cache = cluster_cache_of(pass->cluster, request->resource);
    return cache ? k8s_cache_get(cache, request->namespace, request->name) : (struct span){0};
}

static struct name cached_field(const struct pass *pass, const char *field)
{
    return name_of(scan_at(cached_object(pass), "metadata", field));
}

static bool step_is_stale(const struct pass *pass, msec_t now)
{
    return k8s_request_writes(&pass->step->request) && now > pass->planned_at + PLAN_LIFETIME;
}

const struct k8s_request *pass_next(struct pass *pass, msec_t now)
{
    if (!pass->over && (!pass->step || step_is_stale(pass, now)))
        plan_again(pass, now);
    if (pass->over)
        return NULL;

    const struct k8s_request *request = &pass->step->request;
    pass->sent_to = cached_field(pass, "uid");
    return request;
}

static void feed_cache(struct pass *pass, int status, struct span body)
{
    const struct k8s_request *request = &pass->step->request;
    struct k8s_cache *cache = cluster_cache_of(pass->cluster, request->resource);
    if (request->verb == K8S_DISCOVER && http_succeeded(status))
        k8s_discovery_learn(&pass->cluster->discovery, request->name, body);
    if (!cache || request->dry_run || request->verb == K8S_CALL) /* which a tenant answers */
        return;

    pass->cluster->acting = pass->key_text;
    if (request->verb == K8S_LIST) {
        for (struct span item, rest = scan_at(body, "items"); scan_item(&rest, &item);)
            k8s_cache_reply(cache, item);
    } else if (status == HTTP_NOT_FOUND || span_is_string(scan_at(body, "kind"), "Status")) {
        k8s_cache_reply_gone(cache, request->namespace, request->name, pass->sent_to.text);
    } else {
        /* Without the line's end, so that the watch's copy is seen to be the same. */
        k8s_cache_reply(cache, (struct span){body.start, scan_value(body)});
    }
    pass->cluster->acting = NULL;
}

/* NULL if any part of it cannot be read. */
static json_t *parse_whole(struct memo *memo, struct span text)
{
    AUTO_JSON json_t *object = memo_parse(memo, text, NULL);
    return memo_left_out(object, text) ? NULL : TAKE(object);
}

/* Likewise. The limit on values is for one object, so a list is parsed item by item. */
static json_t *parse_list(struct memo *memo, struct span text)
{
    AUTO_JSON json_t *items = json_array();
    struct span rest = scan_at(text, "items");
    if (!rest.start)
        return NULL;
    for (struct span item; scan_item(&rest, &item);)
        if (json_array_append_new(items, parse_whole(memo, item)) < 0)
            return NULL;
    return json_pack("{s:O}", "items", items);
}

/* The next round parses the cache's copy, which is trimmed. So that is taken, if it is the same. */
static struct span as_cached(const struct pass *pass, struct span body)
{
    const struct k8s_request *request = &pass->step->request;
    struct span cached = k8s_request_writes(request) ? cached_object(pass) : (struct span){0};
    return cached.start && span_equals(scan_at(cached, "metadata", "resourceVersion"),
                                       scan_at(body, "metadata", "resourceVersion"))
               ? cached
               : body;
}

static void remember(struct pass *pass, int status, struct span body, const char *problem)
{
    const struct step *step = pass->step;
    struct answer *answer = xmalloc(sizeof *answer);
    *answer = (struct answer){xstrdup(step->key), status, xstrdup(problem)};
    answer->written = k8s_request_writes(&step->request) ? step->request.resource : NULL;
    if (step->note && http_succeeded(status)) {
        struct memo *memo = pass->cluster->memo;
        answer->object = step->request.verb == K8S_LIST ? parse_list(memo, body)
                                                        : parse_whole(memo, as_cached(pass, body));
        answer->note = json_incref((json_t *)step->note);
        if (!answer->object) {
            answer->status = HTTP_TOO_LARGE;
            answer->problem =
                xasprintf("its reply is incomplete, or has an object of more than %d values",
                          MEMO_VALUE_LIMIT);
        }
    }
    str_join_lines(answer->problem);
    LL_PREPEND(pass->answers, answer);
}

static void succeed(struct pass *pass, int status, struct span body)
{
    const struct step *step = pass->step;
    feed_cache(pass, status, body);
    if (step != &pass->reread)
        remember(pass, status, body, NULL);
    bool reports = step->request.verb == K8S_PATCH_STATUS &&
                   step->request.resource == &pass->key.kind->resource;
    pass->heals = reports ? 0 : pass->heals + step->heals;
    pass->created |= step->request.verb == K8S_CREATE && !step->request.dry_run &&
                     step->request.resource != &k8s_controller_revisions;
    pass->drain_time += step->drain_time;
    JSON_EACH (event, step->events)
        pass->event(pass->context, pass->plan.rollout, json_true_at(event, "warning"),
                    json_str_at(event, "reason"), json_str_at(event, "message"));
    pass->step = step->next;
}

static void reread(struct pass *pass)
{
    const struct k8s_request *request = &pass->step->request;
    pass->reread = (struct step){{K8S_GET, request->resource, request->namespace, request->name}};
    pass->step = &pass->reread;
}

/* The server's own words can quote what was sent. So they go to status only, and about a Secret
 * nowhere. */
static void fail(struct pass *pass, int status, const char *problem)
{
    const struct k8s_request *request = &pass->step->request;
    AUTO_FREE char *code =
        xasprintf("the API server answered %d%s", status,
                  k8s_refusal_is_immutable(status, problem) ? ", as a field is immutable" : "");
    note_problem(pass, xasprintf("cannot %s %s %s: %s", k8s_verb_name(request->verb),
                                 request->resource->kind, str_or(request->name, "objects"),
                                 status == HTTP_NO_REPLY ? problem : code));
    if (pass->step == &pass->reread) {
        pass->over = true;
        return;
    }
    bool confidential = status != HTTP_NO_REPLY && streq(request->resource->kind, "Secret");
    remember(pass, status, (struct span){0}, confidential ? code : str_or(problem, code));
    if (k8s_request_writes(request) && !answer_is_refusal(pass->answers))
        reread(pass); /* it may have landed */
    else
        pass->step = NULL;
}

/* Often the watch has already brought the write that ours conflicted with. */
static bool cache_has_moved_on(const struct pass *pass)
{
    const char *sent = k8s_version(pass->step->request.body);
    return sent && !pass->preview && !streq(sent, cached_field(pass, "resourceVersion").text);
}

static bool is_outage(int status)
{
    return status == HTTP_NO_REPLY || status >= HTTP_SERVER_ERROR;
}

/* A round may need several answers at once, and would seldom get them all from a server that drops
 * some. One that serves nothing is not asked twice. */
static bool is_worth_asking_again(const struct pass *pass, int status)
{
    const struct k8s_request *request = &pass->step->request;
    return pass->was_served && !k8s_request_writes(request) && request->verb != K8S_CALL &&
           is_outage(status);
}

void pass_reply(struct pass *pass, int status, struct span body, const char *problem)
{
    assert(pass->step);
    bool asks_again = is_worth_asking_again(pass, status);
    pass->was_served = !is_outage(status);
    if (asks_again)
        return;

    enum k8s_verb verb = pass->step->request.verb;
    bool absent = status == HTTP_NOT_FOUND && verb != K8S_CREATE;
    bool stale = absent || status == HTTP_CONFLICT;
    /* A Service that does not answer is a fact to plan with, and no reason to try again. */
    if (http_succeeded(status) || verb == K8S_CALL || (stale && pass->step->takes_stale) ||
        (absent &&
         (verb == K8S_GET || verb == K8S_LIST || verb == K8S_DISCOVER || verb == K8S_DELETE)))
        succeed(pass, status, body);
    else if (!stale)
        fail(pass, status, problem);
    else if (++pass->conflicts > CONFLICT_LIMIT)
        give_way(pass);
    else if (cache_has_moved_on(pass))
        pass->step = NULL;
    else
        reread(pass);
}
