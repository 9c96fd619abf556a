#include "tests/sim/pass.h"

#include "core/queue.h"
#include "core/table.h"
#include "core/text.h"
#include "tests/sim/status.h"

struct sim_pass *sim_pass_new(struct sim *sim, const char *key, enum sim_kind kind, json_t *object,
                              msec_t now)
{
    struct sim_pass *pass = xmalloc(sizeof *pass);
    *pass = (struct sim_pass){sim, sim->options, key, kind, now, object};
    sim_status_restore(pass);
    return pass;
}

void sim_look_again(struct sim_pass *pass, msec_t when)
{
    when = MAX(when, pass->now + 1); /* a delay of 0 must not stop a virtual clock */
    if (pass->wake_at == 0 || when < pass->wake_at)
        pass->wake_at = when;
}

bool sim_has_come(struct sim_pass *pass, msec_t when)
{
    if (pass->now < when)
        sim_look_again(pass, when);
    return pass->now >= when;
}

struct sim_write *sim_write(struct sim_pass *pass, enum k8s_verb verb, enum sim_kind kind,
                            json_t *target, json_t *body)
{
    struct sim_write *write = xmalloc(sizeof *write);
    *write = (struct sim_write){.kind = kind, .target = json_incref(target), .body = body};
    write->request = (struct k8s_request){.verb = verb,
                                          .resource = sim_resource(kind),
                                          .namespace = k8s_namespace(target),
                                          .name = k8s_name(target),
                                          .body = body};
    DL_APPEND(pass->writes, write);
    return write;
}

void sim_write_finalizer(struct sim_pass *pass, const char *finalizer, bool present)
{
    if (k8s_has_finalizer(pass->object, finalizer) != present)
        sim_write(pass, K8S_PATCH, pass->kind, pass->object,
                  k8s_finalizer_patch(pass->object, finalizer, present));
}

const struct k8s_request *sim_pass_request(const struct sim_pass *pass)
{
    return pass->writes ? &pass->writes->request : NULL;
}

static void drop_first_write(struct sim_pass *pass)
{
    struct sim_write *write = pass->writes;
    DL_DELETE(pass->writes, write);
    json_decref(write->target);
    json_decref(write->body);
    free(write);
}

static void give_up(struct sim_pass *pass)
{
    pass->failed = true;
    while (pass->writes)
        drop_first_write(pass);
}

static bool is_excused(const struct sim_write *write, int status)
{
    return status == (write->request.verb == K8S_CREATE ? HTTP_CONFLICT : HTTP_NOT_FOUND);
}

static void cache_reply(const struct sim_pass *pass, struct span body)
{
    const struct sim_write *write = pass->writes;
    struct k8s_cache *cache = sim_cache(pass->sim, write->kind);
    if (write->request.verb != K8S_DELETE || scan_at(body, "metadata", "finalizers").start)
        k8s_cache_reply(cache, body);
    else
        k8s_cache_reply_gone(cache, write->request.namespace, write->request.name,
                             k8s_uid(write->target));
}

void sim_pass_reply(struct sim_pass *pass, int status, struct span body, const char *problem)
{
    if (http_succeeded(status) && body.length > 0)
        cache_reply(pass, body);
    if (http_succeeded(status) || is_excused(pass->writes, status)) {
        drop_first_write(pass);
        return;
    }
    const char *reason = pass->writes->deploy_reason;
    give_up(pass);
    if (reason)
        sim_write_undeployed(pass, reason, json_message("%s", str_or(problem, "a write failed")));
}

void sim_pass_end(struct sim_pass *pass, msec_t now)
{
    if (pass->writes)
        give_up(pass);
    if (pass->failed)
        queue_retry(pass->sim->queue, pass->key, now, now + MAX(pass->options->max_backoff, 1));
    else
        queue_done(pass->sim->queue, pass->key, pass->wake_at);
    json_decref(pass->object);
    json_decref(pass->status);
    json_decref(pass->undeployed_status);
    free(pass);
}
