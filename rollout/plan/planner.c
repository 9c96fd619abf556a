#include "rollout/plan/planner.h"

#include "core/table.h"

enum {
    LISTED_NAMES = 5,
    HTTP_REQUEST_TIMEOUT = 408
};

void steps_free(struct step **steps)
{
    struct step *step;
    struct step *next;
    DL_FOREACH_SAFE (*steps, step, next)
        free(step);
    *steps = NULL;
}

void planner_run(struct planner *p, stage_fn *const *stages)
{
    for (; *stages && !p->halted; stages++)
        (*stages)(p);
}

struct planner planner_fork(const struct planner *p, enum role role, const json_t *child,
                            const char *const *path)
{
    if (!json_is_object(json_at_path(p->status, path)))
        json_put_path(p->status, json_object(), path);
    struct planner fork = *p;
    fork.role = role;
    fork.child = child;
    fork.known = json_at_path(p->known, path);
    fork.status = json_at_path(p->status, path);
    fork.spec_hash = p->rollout_hash;
    fork.others = fork.held = fork.pins = NULL;
    fork.home = (struct placement){0};
    fork.isb = (struct isb_link){0};
    fork.request = (struct pause_request){0};
    fork.change = (struct change){0};
    fork.pause = (struct pause){.user = p->pause.user};
    fork.child_edited = false;
    return fork;
}

void planner_join(struct planner *p, const struct planner *fork)
{
    p->questions = fork->questions;
    p->writes = fork->writes;
    p->selections = fork->selections;
    p->failure = fork->failure;
    p->failure_reason = fork->failure_reason;
    p->failure_event = fork->failure_event;
    p->wait = fork->wait;
    p->drift = fork->drift;
    p->pending = fork->pending;
    p->halted = fork->halted;
    p->wake_at = fork->wake_at;
}

void planner_start_over(struct planner *p)
{
    steps_free(&p->writes);
    p->status =
        planner_keep(p, json_is_object(p->known) ? json_deep_copy(p->known) : json_object());
    p->events = planner_keep(p, json_array());
    p->wait = (struct wait){0};
}

json_t *planner_keep(struct planner *p, json_t *value)
{
    if (value)
        json_array_append_new(p->arena, value);
    return value;
}

const char *planner_vtext(struct planner *p, const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    return json_string_value(planner_keep(p, json_string_nocheck(text)));
}

const char *planner_text(struct planner *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = planner_vtext(p, format, args);
    va_end(args);
    return text;
}

const char *planner_list(struct planner *p, const json_t *names)
{
    AUTO_BUF struct buf list = {0};
    JSON_EACH (name, names) {
        if (name_index == LISTED_NAMES) {
            buf_printf(&list, " and %zu more", json_array_size(names) - LISTED_NAMES);
            break;
        }
        buf_separate(&list, ", ");
        buf_put_printable(&list, str_or(json_string_value(name), ""), K8S_NAME_SIZE / 2);
    }
    return planner_text(p, "%s", buf_text(&list));
}

struct span planner_peek(const struct planner *p, enum store store, const char *name)
{
    return k8s_cache_get(cluster_cache(p->input->cluster, store), p->namespace, name);
}

const json_t *planner_get(struct planner *p, enum store store, const char *name)
{
    struct span text = planner_peek(p, store, name);
    if (!text.start)
        return NULL;
    const char *plural = store_infos[store].resource->plural;
    if (!json_at(p->parsed, plural, name))
        json_put_at(p->parsed, memo_parse(p->input->cluster->memo, text, NULL), plural, name);
    return json_at(p->parsed, plural, name);
}

static void collect_name(void *names, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    (void)text;
    json_array_append_new(names, json_string_nocheck(name));
}

json_t *planner_notes(struct planner *p, const json_t *object)
{
    return planner_keep(p, memo_notes(p->input->cluster->memo, json_at(object, "spec")));
}

struct hash planner_hash(struct planner *p, const json_t *object, const char *question,
                         const json_t *value)
{
    json_t *notes = planner_notes(p, object);
    if (!json_at(notes, question))
        json_put_at(notes, json_string(hash_json(value).text), question);
    struct hash hash;
    snprintf(hash.text, sizeof hash.text, "%s", json_str_at(notes, question));
    return hash;
}

json_t *planner_names(struct planner *p, enum store store, const char *tag)
{
    json_t *names = planner_keep(p, json_array());
    k8s_cache_each(cluster_cache(p->input->cluster, store), p->namespace, tag, collect_name, names);
    json_sort_strings(names);
    return names;
}

const json_t *planner_tagged(struct planner *p, enum store store, const char *tag)
{
    const json_t *names = planner_names(p, store, tag);
    json_t *objects = planner_keep(p, json_array());
    JSON_EACH (name, names)
        json_array_append(objects, (json_t *)planner_get(p, store, json_string_value(name)));
    return objects;
}

bool answer_is_refusal(const struct answer *answer)
{
    int status = answer->status;
    return answer->problem && status >= HTTP_BAD_REQUEST && status < HTTP_SERVER_ERROR &&
           status != HTTP_UNAUTHORIZED && status != HTTP_REQUEST_TIMEOUT &&
           status != HTTP_TOO_MANY_REQUESTS;
}

static const char *key_of(struct planner *p, const struct k8s_request *request, const char *epoch)
{
    return planner_text(p, "%d %d %s/%s/%s?%s %s %s", (int)request->verb, request->dry_run,
                        request->resource->api_version, request->resource->plural,
                        str_or(request->name, ""), str_or(request->selector, ""),
                        hash_json(request->body).text, str_or(epoch, ""));
}

static const struct answer *find_answer(const struct planner *p, const char *key)
{
    const struct answer *answer;
    LL_FOREACH (p->input->answers, answer)
        if (streq(answer->key, key))
            break;
    return answer;
}

static struct step *add_step(struct planner *p, struct step **list, struct k8s_request request,
                             const char *key)
{
    struct step *step = xmalloc(sizeof *step);
    *step = (struct step){request, key, .events = planner_keep(p, json_array())};
    step->request.namespace = p->namespace;
    step->request.name = request.name ? planner_text(p, "%s", request.name) : NULL;
    DL_APPEND(*list, step);
    return step;
}

void planner_fail(struct planner *p, const char *reason, const char *format, ...)
{
    if (p->failure)
        return;
    va_list args;
    va_start(args, format);
    p->failure = p->failure_event = planner_vtext(p, format, args);
    va_end(args);
    p->failure_reason = reason;
}

void planner_report_refusal(struct planner *p, const char *what, const struct answer *answer)
{
    if (p->failure)
        return;
    p->failure = planner_text(p, "The API server refused to %s: %s", what, answer->problem);
    p->failure_reason = "WriteRefused";
    p->failure_event = planner_text(
        p, "The API server refused to %s (%d); status.message has its words", what, answer->status);
}

static void report_failure(struct planner *p, const struct k8s_request *request,
                           const struct answer *answer)
{
    const char *what = planner_text(p, "%s %s %s", k8s_verb_name(request->verb),
                                    request->resource->kind, str_or(request->name, "objects"));
    p->pending = true;
    if (answer_is_refusal(answer)) {
        planner_report_refusal(p, what, answer);
    } else {
        planner_wait(p, "APIServer", 0, "Trying again to %s: %s", what, answer->problem);
    }
}

static bool is_asked(const struct planner *p, const char *key)
{
    const struct step *question = p->questions;
    while (question && !streq(question->key, key))
        question = question->next;
    return question != NULL;
}

static const struct answer *ask(struct planner *p, struct k8s_request request, const json_t *note,
                                const char *epoch, bool takes_refusal)
{
    const char *key = key_of(p, &request, epoch);
    const struct answer *answer = find_answer(p, key);
    if (answer && (!answer->problem || (takes_refusal && answer_is_refusal(answer))))
        return answer;
    if (answer)
        report_failure(p, &request, answer);
    else if (!is_asked(p, key))
        add_step(p, &p->questions, request, key)->note = note;
    p->halted = true;
    return NULL;
}

const struct answer *planner_ask(struct planner *p, struct k8s_request request, const json_t *note)
{
    return ask(p, request, note, NULL, request.dry_run);
}

const struct answer *planner_probe(struct planner *p, struct k8s_request request, const char *epoch)
{
    return ask(p, request, planner_keep(p, json_object()), epoch, true);
}

bool planner_confirm(struct planner *p, const struct k8s_resource *resource, const char *name,
                     const char *epoch)
{
    return ask(p, (struct k8s_request){K8S_GET, resource, .name = name}, NULL, epoch, false) !=
           NULL;
}

bool planner_confirm_all(struct planner *p, const struct k8s_resource *resource,
                         const char *selector, const char *epoch)
{
    return ask(p, (struct k8s_request){K8S_LIST, resource, .selector = selector}, NULL, epoch,
               false) != NULL;
}

struct step *planner_write(struct planner *p, enum k8s_verb verb,
                           const struct k8s_resource *resource, const char *name, json_t *body)
{
    struct k8s_request request = {verb, resource, .name = name, .body = planner_keep(p, body)};
    const char *key = key_of(p, &request, NULL);
    const struct answer *answer = find_answer(p, key);
    if (!answer)
        return add_step(p, &p->writes, request, key);
    if (answer->problem)
        report_failure(p, &request, answer);
    return NULL;
}

PRINTF(4, 0)
static void add_event(json_t *events, enum severity severity, const char *reason,
                      const char *format, va_list args)
{
    AUTO_FREE char *message = xvasprintf(format, args);
    json_array_append_new(events,
                          json_pack("{s:b, s:s, s:o}", "warning", severity == WARNING, "reason",
                                    reason, "message", json_message("%s", message)));
}

void step_announce(struct step *step, enum severity severity, const char *reason,
                   const char *format, ...)
{
    if (!step)
        return;
    va_list args;
    va_start(args, format);
    add_event(step->events, severity, reason, format, args);
    va_end(args);
}

void planner_announce(struct planner *p, enum severity severity, const char *reason,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_event(p->events, severity, reason, format, args);
    va_end(args);
}

void planner_wake_at(struct planner *p, msec_t when)
{
    p->wake_at = p->wake_at ? MIN(p->wake_at, when) : when;
}

bool planner_overdue(struct planner *p, msec_t deadline)
{
    /* A deadline counts from a stored time that has lost its fraction, and must not come early. */
    if (p->now >= deadline + SECOND)
        return true;
    planner_wake_at(p, deadline + SECOND);
    return false;
}

json_t *json_time(msec_t when)
{
    return when ? json_string(timestamp_format(when).text) : NULL;
}

msec_t planner_waiting_since(const struct planner *p, const char *reason)
{
    const json_t *waiting = json_at(p->rollout, "status", "waiting");
    msec_t since = streq(json_str_at(waiting, "reason"), reason) ? time_at(waiting, "since") : 0;
    return since ? since : p->now;
}

/* Status has room for one wait: the first of the highest rank. */
static int rank_of(const char *reason)
{
    if (!reason)
        return 0;
    if (str_in(reason, "Moving", "OldISBInUse", "Recycling")) /* these can stand for long */
        return 1;
    if (str_in(reason, "ChildUnready", "ChildOverdue", "ChildFailed"))
        return 2;
    if (str_in(reason, "Assessing", "Analysing", "TrialHeld", "TrialFailed"))
        return 3;
    if (streq(reason, "Suspended"))
        return 5;
    return streq(reason, "APIServer") ? 6 : 4;
}

PRINTF(3, 0)
static void add_wait(struct planner *p, struct wait wait, const char *format, va_list args)
{
    if (rank_of(wait.reason) <= rank_of(p->wait.reason))
        return;
    p->wait = wait;
    p->wait.message = planner_vtext(p, format, args);
}

void planner_wait(struct planner *p, const char *reason, msec_t deadline, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_wait(p, (struct wait){reason, deadline}, format, args);
    va_end(args);
}

void planner_escalate(struct planner *p, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_wait(p, (struct wait){reason, .overdue = true}, format, args);
    va_end(args);
}
