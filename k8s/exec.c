#include "k8s/exec.h"

#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT MINUTE /* unless a person is there, who may take any time to log in */

/* For the end of the output, once the plugin has exited. A browser that it has opened may keep the
 * pipe for hours. */
#define OUTPUT_GRACE SECOND

enum {
    OUTPUT_LIMIT = 1 << 20
};

struct exec_run {
    const struct k8s_config *config;
    exec_done_fn *done;
    void *context;
    uv_process_t *process;
    uv_pipe_t *pipe;
    uv_timer_t *timer;
    struct buf output;
    bool running, reading;
    struct error problem;
    char chunk[4096];
};

/* As in client-go, where v1beta1 may leave the mode out and so means IfAvailable. */
static bool is_interactive(const struct k8s_config *config)
{
    return config->attended && isatty(STDIN_FILENO) &&
           !streq(json_str_at(config->exec, "interactiveMode"), "Never");
}

int exec_check(const struct k8s_config *config, struct error *err)
{
    if (!streq(json_str_at(config->exec, "interactiveMode"), "Always") || is_interactive(config))
        return 0;
    return error_set(err,
                     "exec plugin %s has interactiveMode Always, so only a command with a terminal "
                     "on standard input can use it",
                     json_str_at(config->exec, "command"));
}

void exec_cancel(struct exec_run *run)
{
    if (!run)
        return;
    /* libuv reaps no child whose handle is closed, and a killed one is gone in a moment. */
    if (run->running && uv_process_kill(run->process, SIGKILL) == 0)
        waitpid(uv_process_get_pid(run->process), NULL, 0);
    handle_free(run->process);
    handle_free(run->pipe);
    handle_free(run->timer);
    buf_free(&run->output);
    free(run);
}

static int check_credential(const json_t *credential, const char *api_version, struct error *err)
{
    const json_t *status = json_at(credential, "status");
    bool has_cert = !str_empty(json_str_at(status, "clientCertificateData"));
    bool has_key = !str_empty(json_str_at(status, "clientKeyData"));
    if (!streq(json_str_at(credential, "kind"), "ExecCredential"))
        return error_set(err, "it printed no ExecCredential");
    if (!streq(json_str_at(credential, "apiVersion"), api_version))
        return error_set(err, "it did not answer in %s", api_version);
    if (has_cert != has_key || (!has_cert && str_empty(json_str_at(status, "token"))))
        return error_set(err, "it gave neither a token nor a certificate with its key");
    const json_t *expiry = json_at(status, "expirationTimestamp");
    if (expiry && timestamp_parse(json_string_value(expiry)) == 0)
        return error_set(err, "its expirationTimestamp is not an RFC 3339 time");
    return 0;
}

static void conclude(struct exec_run *run)
{
    const json_t *exec = run->config->exec;
    AUTO_JSON json_t *credential = json_parse(span_of(buf_text(&run->output)), NULL);
    struct error problem = run->problem;
    bool failed = problem.message[0] ||
                  check_credential(credential, json_str_at(exec, "apiVersion"), &problem) < 0;
    if (failed)
        error_wrap(&problem, "exec plugin %s", json_str_at(exec, "command"));

    exec_done_fn *done = run->done;
    void *context = run->context;
    exec_cancel(run);
    done(context, failed ? NULL : json_at(credential, "status"), failed ? problem.message : NULL);
}

static void on_timer(uv_timer_t *timer)
{
    struct exec_run *run = timer->data;
    if (!run->problem.message[0] && run->running)
        error_set(&run->problem, "no answer within %s", duration_format(TIME_LIMIT).text);
    conclude(run);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal)
{
    struct exec_run *run = process->data;
    run->running = false;
    if (signal != 0)
        error_set(&run->problem, "killed by signal %d", signal);
    else if (status != 0)
        error_set(&run->problem, "exit status %d", (int)status);
    if (run->reading)
        timer_after(run->timer, OUTPUT_GRACE, on_timer);
    else
        conclude(run);
}

static void on_alloc(uv_handle_t *pipe, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    struct exec_run *run = pipe->data;
    *space = uv_buf_init(run->chunk, sizeof run->chunk);
}

static void on_read(uv_stream_t *pipe, ssize_t length, const uv_buf_t *space)
{
    struct exec_run *run = pipe->data;
    if (length >= 0)
        buf_add(&run->output, space->base, (size_t)length);
    run->reading = length >= 0;
    if (run->output.length > OUTPUT_LIMIT) {
        error_set(&run->problem, "it printed more than %d bytes", OUTPUT_LIMIT);
        conclude(run);
    } else if (!run->reading && !run->running) {
        conclude(run);
    }
}

/* Adds NAME=value to `env`, in place of any other value. */
static void set_variable(json_t *env, const char *name, const char *value)
{
    AUTO_FREE char *prefix = xasprintf("%s=", name);
    AUTO_FREE char *entry = xasprintf("%s%s", prefix, value);
    for (size_t i = json_array_size(env); i-- > 0;)
        if (str_starts(json_string_value(json_array_get(env, i)), prefix))
            json_array_remove(env, i);
    json_array_append_new(env, json_string_nocheck(entry));
}

static json_t *environment(const struct k8s_config *config)
{
    json_t *env = json_array();
    for (char **entry = environ; *entry; entry++)
        json_array_append_new(env, json_string_nocheck(*entry));
    const json_t *extra = json_at(config->exec, "env");
    JSON_EACH (entry, extra)
        set_variable(env, str_or(json_str_at(entry, "name"), ""),
                     str_or(json_str_at(entry, "value"), ""));

    AUTO_JSON json_t *info =
        json_pack("{s:O, s:s, s:{s:b, s:O*}}", "apiVersion", json_at(config->exec, "apiVersion"),
                  "kind", "ExecCredential", "spec", "interactive", is_interactive(config),
                  "cluster", config->exec_cluster);
    AUTO_BUF struct buf text = {0};
    json_write(&text, info);
    set_variable(env, "KUBERNETES_EXEC_INFO", buf_text(&text));
    return env;
}

/* An argv of strings borrowed from `list`. */
static char **vector_of(const json_t *list)
{
    char **vector = xcalloc(json_array_size(list) + 1, sizeof(char *));
    JSON_EACH (item, list)
        vector[item_index] = (char *)str_or(json_string_value(item), "");
    return vector;
}

static int spawn(uv_loop_t *loop, struct exec_run *run, uv_file output)
{
    const json_t *exec = run->config->exec;
    AUTO_JSON json_t *words = json_pack("[O]", json_at(exec, "command"));
    json_array_extend(words, json_at(exec, "args"));
    AUTO_JSON json_t *variables = environment(run->config);
    AUTO_FREE char **args = vector_of(words);
    AUTO_FREE char **env = vector_of(variables);

    uv_stdio_container_t stdio[] = {
        {.flags = is_interactive(run->config) ? UV_INHERIT_FD : UV_IGNORE, .data.fd = STDIN_FILENO},
        {.flags = UV_INHERIT_FD, .data.fd = output},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    return uv_spawn(loop, run->process,
                    &(uv_process_options_t){.exit_cb = on_process_exit,
                                            .file = args[0],
                                            .args = args,
                                            .env = env,
                                            .stdio_count = COUNT(stdio),
                                            .stdio = stdio});
}

/* Left to itself, libuv makes a socket, which a script cannot open as /dev/stdout. */
static int spawn_piped(uv_loop_t *loop, struct exec_run *run)
{
    uv_file ends[2];
    int result = uv_pipe(ends, UV_NONBLOCK_PIPE, 0);
    if (result < 0)
        return result;
    uv_pipe_open(run->pipe, ends[0]);
    run->process = xcalloc(1, sizeof *run->process);
    result = spawn(loop, run, ends[1]);
    run->process->data = run;
    close(ends[1]);
    return result;
}

struct exec_run *exec_start(uv_loop_t *loop, const struct k8s_config *config, exec_done_fn *done,
                            void *context)
{
    struct exec_run *run = xmalloc(sizeof *run);
    *run = (struct exec_run){config, done, context, .pipe = xcalloc(1, sizeof(uv_pipe_t)),
                             .timer = timer_new(loop, run)};
    uv_pipe_init(loop, run->pipe, false);
    run->pipe->data = run;
    int result = spawn_piped(loop, run);
    if (result < 0) {
        const char *hint = json_str_at(config->exec, "installHint");
        error_set(&run->problem, "%s%s%s", uv_strerror(result), hint ? "; " : "", hint ? hint : "");
        timer_after(run->timer, 0, on_timer);
        return run;
    }
    run->running = true;
    run->reading = uv_read_start((uv_stream_t *)run->pipe, on_alloc, on_read) == 0;
    if (!config->attended)
        timer_after(run->timer, TIME_LIMIT, on_timer);
    return run;
}
