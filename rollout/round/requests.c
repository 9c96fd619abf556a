/* The planner's questions and writes, and what became of those that the pass has sent. */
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
    const struct answer *answer = ask(p, request, planner_keep(p, json_object()), epoch, true);
    /* The server finds a name taken only after it has found the object valid. */
    for (struct step *question = p->questions; question; question = question->next)
        question->takes_stale |=
            question->request.verb == K8S_CREATE && question->request.body == request.body;
    return answer;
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
