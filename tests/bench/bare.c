/* The benchmark's floor: a client that sends prepared requests and thinks about nothing.
 *
 * Each line of its input is a script: a JSON list of steps, [verb, apiVersion, plural, namespace,
 * name, body], which are taken in order. Sixteen scripts run at a time, as in the operator. The
 * verb "await" sends nothing, and ends with the next event about that name.
 *
 * It reads the watches whose URLs are its further arguments, and keeps nothing of them. At the end
 * it prints the seconds of CPU time that all this took, less those for reading the scripts. */
#include "core/log.h"
#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/client.h"
#include "k8s/config_load.h"
#include "k8s/object.h"
#include "k8s/split.h"

#include <time.h>

enum {
    IN_FLIGHT = 16,
    WATCH_LIMIT = 32,
    ID_SIZE = 64
};

struct runner {
    json_t *script;
    size_t at;
    const char *awaited;
    bool writes;
    char uid[ID_SIZE]; /* from the first reply; that object owns what the other steps make */
};

struct watch {
    const char *path;
    char version[ID_SIZE];
    struct k8s_splitter splitter;
};

static struct k8s_client *client;
static struct runner runners[IN_FLIGHT];
static double reading_seconds;
static int failures;

static void advance(struct runner *runner);

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct runner *runner = context;
    if (reply->problem && (runner->writes || reply->status != HTTP_NOT_FOUND)) {
        log_error("%s", reply->problem);
        failures++;
    }
    if (runner->at++ == 0)
        scan_string(scan_at(reply->body, "metadata", "uid"), runner->uid, sizeof runner->uid);
    advance(runner);
}

static void read_script(struct runner *runner)
{
    double began = cpu_seconds();
    AUTO_FREE char *line = NULL;
    json_decref(runner->script);
    *runner = (struct runner){0};
    if (getline(&line, &(size_t){0}, stdin) > 0)
        runner->script = json_parse(span_of(line), NULL);
    reading_seconds += cpu_seconds() - began;
}

static enum k8s_verb verb_of(const char *name)
{
    static const char *const names[] = {
        [K8S_GET] = "get",     [K8S_LIST] = "list",           [K8S_CREATE] = "create",
        [K8S_PATCH] = "patch", [K8S_PATCH_STATUS] = "status", [K8S_DELETE] = "delete"};
    for (size_t verb = 0; verb < COUNT(names); verb++)
        if (streq(names[verb], name))
            return (enum k8s_verb)verb;
    return K8S_PATCH; /* "try", which is a dry run */
}

static void advance(struct runner *runner)
{
    if (runner->at == json_array_size(runner->script))
        read_script(runner);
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
    if (streq(verb, "await")) {
        runner->awaited = request.name;
        return;
    }
    if (k8s_controller(body))
        json_put_at((json_t *)k8s_controller(body), json_string(runner->uid), "uid");
    request.verb = verb_of(verb);
    request.dry_run = streq(verb, "try");
    request.selector = request.verb == K8S_LIST ? request.name : NULL;
    request.body = json_is_null(body) ? NULL : body;
    runner->writes = request.body != NULL;
    k8s_send(client, &request, on_reply, runner);
}

static void on_event(void *context, struct span event)
{
    struct watch *watch = context;
    struct span metadata = scan_at(event, "object", "metadata");
    struct span name = scan_at(metadata, "name");
    scan_string(scan_at(metadata, "resourceVersion"), watch->version, sizeof watch->version);
    for (struct runner *runner = runners; runner < runners + IN_FLIGHT; runner++) {
        if (runner->awaited && span_is_string(name, runner->awaited)) {
            runner->awaited = NULL;
            runner->at++;
            advance(runner);
        }
    }
}

static bool on_data(void *context, struct span data)
{
    struct watch *watch = context;
    return k8s_split(&watch->splitter, data, on_event, watch, &(struct error){0}) == 0;
}

static void on_watch_end(void *context, const struct k8s_reply *reply);

/* With no version, it begins with an event for each object that exists. */
static void start_watch(struct watch *watch)
{
    AUTO_FREE char *target = xasprintf("%s&resourceVersion=%s", watch->path, watch->version);
    k8s_split_reset(&watch->splitter, K8S_SPLIT_WATCH);
    k8s_stream(client, target, HOUR, on_data, on_watch_end, watch);
}

static void on_watch_end(void *context, const struct k8s_reply *reply)
{
    if (reply->accepted) {
        start_watch(context);
        return;
    }
    log_error("%s", reply->problem);
    failures++;
}

static void run(const char *version, char **paths)
{
    double began = cpu_seconds();
    static struct watch watches[WATCH_LIMIT];
    for (size_t i = 0; i < WATCH_LIMIT && paths[i]; i++) {
        watches[i].path = paths[i];
        snprintf(watches[i].version, sizeof watches[i].version, "%s", version);
        start_watch(&watches[i]);
    }
    for (size_t i = 0; i < IN_FLIGHT; i++)
        advance(&runners[i]);
    for (size_t i = 0; i < IN_FLIGHT; i++)
        while (runners[i].script && failures == 0)
            uv_run(k8s_client_loop(client), UV_RUN_ONCE);
    printf("%f\n", cpu_seconds() - began - reading_seconds);
}

int main(int argc, char **argv)
{
    json_init();
    struct error err = {"usage: bare-client KUBECONFIG VERSION [WATCH...] < SCRIPTS"};
    struct k8s_config config = {0};
    if (argc >= 3 && k8s_config_load(argv[1], NULL, &config, &err) == 0)
        client = k8s_client_new(uv_default_loop(), &config, "bare-client", &err);
    if (client)
        run(argv[2], argv + 3);
    else
        log_error("%s", err.message);
    int code = client && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    k8s_client_free(client);
    loop_close(uv_default_loop());
    k8s_config_free(&config);
    return code;
}
