/* This file keeps a round's questions and writes, and knows what became of those that were sent. */
#include "rollout/round/round.h"

#include "core/table.h"

enum {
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

bool answer_is_refusal(const struct answer *answer)
{
    int status = answer->status;
    return answer->problem && status >= HTTP_BAD_REQUEST && status < HTTP_SERVER_ERROR &&
           status != HTTP_UNAUTHORIZED && status != HTTP_REQUEST_TIMEOUT &&
           status != HTTP_TOO_MANY_REQUESTS;
}

static const char *key_of(struct round *r, const struct k8s_request *request, const char *epoch)
{
    return round_text(r, "%d %d %s/%s/%s/%s?%s %s %s", (int)request->verb, request->dry_run,
                      request->resource->api_version, request->resource->plural,
                      str_or(request->namespace, ""), str_or(request->name, ""),
                      str_or(request->selector, ""), hash_json(request->body).text,
                      str_or(epoch, ""));
}

static const struct answer *find_answer(const struct round *r, const char *key)
{
    const struct answer *answer;
    LL_FOREACH (r->input->answers, answer)
        if (streq(answer->key, key))
            break;
    return answer;
}

static struct step *add_step(struct round *r, struct step **list, struct k8s_request request,
                             const char *key)
{
    struct step *step = xmalloc(sizeof *step);
    *step = (struct step){request, key, .events = round_keep(r, json_array())};
    step->request.namespace = str_or(request.namespace, r->namespace);
    step->request.name = request.name ? round_text(r, "%s", request.name) : NULL;
    DL_APPEND(*list, step);
    return step;
}

static void report_failure(struct round *r, const struct k8s_request *request,
                           const struct answer *answer)
{
    const char *what = round_text(r, "%s %s %s", k8s_verb_name(request->verb),
                                  request->resource->kind, str_or(request->name, "objects"));
    r->pending = true;
    if (answer_is_refusal(answer)) {
        round_report_refusal(r, what, answer);
    } else {
        round_wait(r, WAIT_API_SERVER, "Trying again to %s: %s", what, answer->problem);
    }
}

static bool is_asked(const struct round *r, const char *key)
{
    const struct step *question = r->questions;
    while (question && !streq(question->key, key))
        question = question->next;
    return question != NULL;
}

static const struct answer *ask(struct round *r, struct k8s_request request, const json_t *note,
                                const char *epoch, bool takes_refusal)
{
    const char *key = key_of(r, &request, epoch);
    const struct answer *answer = find_answer(r, key);
    if (answer && (!answer->problem || (takes_refusal && answer_is_refusal(answer))))
        return answer;
    if (answer)
        report_failure(r, &request, answer);
    else if (!is_asked(r, key))
        add_step(r, &r->questions, request, key)->note = note;
    r->halted = true;
    return NULL;
}

const struct answer *round_ask(struct round *r, struct k8s_request request, const json_t *note)
{
    /* A reply is found again by its note, so the same request under another is a new question. */
    return ask(r, request, note, note ? round_hash_text(r, note) : NULL, request.dry_run);
}

const struct answer *round_probe(struct round *r, struct k8s_request request, const char *epoch)
{
    const struct answer *answer = ask(r, request, round_keep(r, json_object()), epoch, true);
    /* The server finds a name taken only after it has found the object valid. */
    for (struct step *question = r->questions; question; question = question->next)
        question->takes_stale |=
            question->request.verb == K8S_CREATE && question->request.body == request.body;
    return answer;
}

const struct answer *round_perform(struct round *r, enum k8s_verb verb,
                                   const struct k8s_resource *resource, const char *name,
                                   json_t *body)
{
    struct k8s_request request = {verb, resource, .name = name, .body = round_keep(r, body)};
    const struct answer *answer = ask(r, request, NULL, NULL, true);
    for (struct step *question = r->questions; question; question = question->next)
        question->takes_stale |= question->request.body == body;
    return answer;
}

bool round_confirm(struct round *r, const struct k8s_resource *resource, const char *name,
                   const char *epoch)
{
    return ask(r, (struct k8s_request){K8S_GET, resource, .name = name}, NULL, epoch, false) !=
           NULL;
}

bool round_confirm_all(struct round *r, const struct k8s_resource *resource, const char *selector,
                       const char *epoch)
{
    return ask(r, (struct k8s_request){K8S_LIST, resource, .selector = selector}, NULL, epoch,
               false) != NULL;
}

struct step *round_write(struct round *r, enum k8s_verb verb, const struct k8s_resource *resource,
                         const char *name, json_t *body)
{
    struct k8s_request request = {verb, resource, .name = name, .body = round_keep(r, body)};
    const char *key = key_of(r, &request, NULL);
    const struct answer *answer = find_answer(r, key);
    if (!answer)
        return add_step(r, &r->writes, request, key);
    if (answer->problem)
        report_failure(r, &request, answer);
    return NULL;
}
