/* The benchmark's floor: a client that sends prepared writes and thinks about nothing.
 *
 * Each line of its input is a JSON list of requests, [verb, apiVersion, plural, namespace, name,
 * body], which are sent in order. Sixteen lines are in flight at a time, as in the operator. */
#include "core/log.h"
#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/client.h"
#include "k8s/config_load.h"
#include "k8s/object.h"

enum {
    IN_FLIGHT = 16,
    UID_SIZE = 64
};

struct runner {
    struct k8s_client *client;
    json_t *script;
    size_t at;
    char uid[UID_SIZE]; /* of what the first request made, which owns what the others make */
};

static int failures;

static void advance(struct runner *runner);

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct runner *runner = context;
    if (reply->problem) {
        log_error("%s", reply->problem);
        failures++;
    }
    if (runner->at++ == 0)
        scan_string(scan_at(reply->body, "metadata", "uid"), runner->uid, sizeof runner->uid);
    advance(runner);
}

static json_t *next_script(void)
{
    AUTO_FREE char *line = NULL;
    return getline(&line, &(size_t){0}, stdin) > 0 ? json_parse(span_of(line), NULL) : NULL;
}

static enum k8s_verb verb_of(const char *name)
{
    if (streq(name, "create"))
        return K8S_CREATE;
    if (streq(name, "delete"))
        return K8S_DELETE;
    return streq(name, "status") ? K8S_PATCH_STATUS : K8S_PATCH;
}

static void advance(struct runner *runner)
{
    if (runner->at == json_array_size(runner->script)) {
        json_decref(runner->script);
        runner->script = next_script();
        runner->at = 0;
    }
    const char *verb;
    struct k8s_resource resource = {0};
    struct k8s_request request = {.resource = &resource};
    json_t *body;
    if (json_unpack(json_array_get(runner->script, runner->at), "[s, s, s, s, s, o]", &verb,
                    &resource.api_version, &resource.plural, &request.namespace, &request.name,
                    &body) < 0) {
        json_decref(TAKE(runner->script));
        return;
    }
    if (k8s_controller(body))
        json_put_at((json_t *)k8s_controller(body), json_string(runner->uid), "uid");
    request.verb = verb_of(verb);
    request.body = body;
    k8s_send(runner->client, &request, on_reply, runner);
}

static void run(struct k8s_client *client)
{
    struct runner runners[IN_FLIGHT];
    for (size_t i = 0; i < IN_FLIGHT; i++) {
        runners[i] = (struct runner){client};
        advance(&runners[i]);
    }
    for (size_t i = 0; i < IN_FLIGHT; i++)
        while (runners[i].script)
            uv_run(k8s_client_loop(client), UV_RUN_ONCE);
}

int main(int argc, char **argv)
{
    json_init();
    struct error err = {"usage: bare-client KUBECONFIG < SCRIPTS"};
    struct k8s_config config = {0};
    struct k8s_client *client = NULL;
    if (argc == 2 && k8s_config_load(argv[1], NULL, &config, &err) == 0)
        client = k8s_client_new(uv_default_loop(), &config, "bare-client", &err);
    if (client)
        run(client);
    else
        log_error("%s", err.message);
    int code = client && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    k8s_client_free(client);
    loop_close(uv_default_loop());
    k8s_config_free(&config);
    return code;
}
