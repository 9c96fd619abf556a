#include "tests/story/trace.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "tests/story/catalog.h"
#include "tests/story/facts.h"

/* Trimtab's deadlines may pass a second late, and Numaflow takes a moment for everything. */
#define TIME_STEP (5 * SECOND)

struct trace trace_new(struct world *world)
{
    return (struct trace){world, json_array(), json_array(), json_object(),
                          .quiet_since = world->now};
}

void trace_free(struct trace *trace)
{
    json_decref(trace->lines);
    json_decref(trace->events);
    json_decref(trace->waits);
}

const char *trace_last_line(const struct trace *trace)
{
    return json_string_value(json_array_get(trace->lines, json_array_size(trace->lines) - 1));
}

msec_t trace_quiet_time(const struct trace *trace)
{
    return trace->world->now - trace->quiet_since;
}

json_t *trace_take(struct trace *trace)
{
    json_t *lines = trace->lines;
    JSON_EACH (line, lines)
        buf_printf(&trace->world->trace, "    %s\n", json_string_value(line));
    trace->lines = json_array();
    trace->quiet_since = trace->world->now;
    return lines;
}

/* Takes the reference to `line`. */
static void add_line(struct trace *trace, json_t *line)
{
    msec_t gap = (trace_quiet_time(trace) + TIME_STEP / 2) / TIME_STEP * TIME_STEP;
    if (gap > 0)
        json_array_append_new(trace->lines,
                              json_sprintf("... %s later", duration_format(gap).text));
    json_array_append_new(trace->lines, line);
    trace->quiet_since = trace->world->now;
}

/* A rollout and its Numaflow children go by their names alone. */
static char *title_of(const struct k8s_resource *resource, const json_t *object)
{
    bool is_plain = catalog_is_rollout(resource) || str_starts(resource->api_version, NUMAFLOW(""));
    return is_plain ? xstrdup(k8s_name(object))
                    : xasprintf("%s/%s", resource->kind, k8s_name(object));
}

static const char *verb_of(const struct k8s_request *request, const struct api_change *change)
{
    static const char *const verbs[] = {
        [K8S_CREATE] = "create", [K8S_UPDATE] = "update",       [K8S_UPDATE_STATUS] = "status",
        [K8S_PATCH] = "patch",   [K8S_PATCH_STATUS] = "status", [K8S_DELETE] = "delete",
    };
    bool releases = request->verb == K8S_PATCH && k8s_deleted_at(change->before) &&
                    json_array_size(json_at(change->after, "metadata", "finalizers")) <
                        json_array_size(json_at(change->before, "metadata", "finalizers"));
    return releases ? "release" : verbs[request->verb];
}

/* Waits for a write to be made or to take effect come with nearly every one. They are not told, and
 * neither is the return to the wait that they interrupt. */
static void tell_wait(struct trace *trace, const json_t *rollout, struct buf *out)
{
    const char *reason = json_str_at(rollout, "status", "waiting", "reason");
    if (str_in(reason, "Creating", "Updating", "Replacing", "Promoting", "Pausing", "Resuming",
               "Scaling", "NumaflowBehind", "NumaflowVerdict", "ChildUnready"))
        return;
    if (reason && !streq(reason, json_str_at(trace->waits, k8s_uid(rollout))))
        buf_printf(out, " waiting=%s", reason);
    json_put_at(trace->waits, json_string(reason), k8s_uid(rollout));
}

static void tell_write(struct trace *trace, const struct api_change *change)
{
    const struct k8s_resource *resource = trace->request->resource;
    const char *verb = verb_of(trace->request, change);
    AUTO_BUF struct buf moves = {0};
    if (change->after)
        facts_tell_moves(resource, change->before, change->after, &moves);
    if (change->after && catalog_is_rollout(resource))
        tell_wait(trace, change->after, &moves);
    trace->write_is_told = moves.length > 0 || !str_in(verb, "patch", "status") ||
                           k8s_generation(change->before) != k8s_generation(change->after);
    AUTO_FREE char *title = title_of(resource, change->after ? change->after : change->before);
    if (trace->write_is_told)
        add_line(trace, json_sprintf("%s %s%s", verb, title, buf_text(&moves)));
}

static void tell_news(struct trace *trace, const struct api_change *change)
{
    const struct k8s_resource *resource = catalog_find(change->plural);
    const char *news = resource ? facts_news(resource, change->before, change->after) : NULL;
    if (!news)
        return;
    AUTO_FREE char *title = title_of(resource, change->before);
    add_line(trace, json_sprintf("... %s %s", title, news));
}

void trace_change(struct trace *trace, const struct api_change *change)
{
    if (streq(change->plural, k8s_controller_revisions.plural)) /* they come with every change */
        return;
    if (trace->request)
        tell_write(trace, change);
    else
        tell_news(trace, change);
}

void trace_event(struct trace *trace, const char *rollout, bool warning, const char *reason,
                 const char *message)
{
    json_array_append_new(trace->events,
                          json_pack("{s:s, s:s}", "reason", reason, "message", message));
    if (!trace->write_is_told)
        add_line(trace, json_sprintf("event %s", rollout));
    trace->write_is_told = true;

    json_t *line = json_sprintf("%s [%s%s]", trace_last_line(trace), reason, warning ? "!" : "");
    json_array_set_new(trace->lines, json_array_size(trace->lines) - 1, line);
}
