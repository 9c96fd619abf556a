#include "rollout/cli/status/display.h"

#include "core/clock.h"
#include "core/parse.h"
#include "core/text.h"
#include "rollout/cli/output.h"
#include "rollout/cli/status/fleets.h"
#include "rollout/cli/status/overview.h"
#include "rollout/cli/status/table.h"
#include "rollout/cli/terminal.h"

#include <string.h>

static json_t *spec_of(const struct view *view, const json_t *entry)
{
    const char *namespace = json_str_at(entry, "namespace");
    if (!json_at(entry, "isb"))
        return NULL;
    struct span spec = scan_at(k8s_cache_get(cluster_cache(view->cluster, STORE_PIPELINES),
                                             namespace, json_str_at(entry, "child")),
                               "spec");
    if (!spec.start)
        spec = scan_at(k8s_cache_get(cluster_cache(view->cluster, STORE_PIPELINE_ROLLOUTS),
                                     namespace, json_str_at(entry, "name")),
                       "spec", "pipeline", "spec");
    return spec.start ? json_parse(spec, NULL) : NULL;
}

static bool is_selected_itself(const struct view *view, const json_t *entry)
{
    return scope_has(view->scope, overview_kind(entry), json_str_at(entry, "name"));
}

/* A new array, without the rollouts that are there only as members of a policy. */
static json_t *own_rollouts(const struct view *view)
{
    json_t *own = json_array();
    JSON_EACH (entry, view->rollouts)
        if (is_selected_itself(view, entry))
            json_array_append(own, entry);
    return own;
}

static struct table table_of(const struct view *view)
{
    return (struct table){view->rollouts, view->policies, .has_namespaces = !view->namespace};
}

static bool is_empty(const struct view *view)
{
    return json_array_size(view->rollouts) + json_array_size(view->policies) == 0;
}

static void put_nothing(struct buf *out, const struct view *view)
{
    const struct scope *scope = view->scope;
    bool of_policies = scope->count == 1 && scope->targets[0].kind == POLICY;
    buf_separate(out, "\n");
    put(out, STYLE_PLAIN, "No %s%s%s%s", scope_is_everything(scope) ? "" : "such ",
        of_policies ? "policies" : "rollouts", view->namespace ? " in namespace " : "",
        str_or(view->namespace, ""));
    buf_putc(out, '\n');
}

static void put_text(struct buf *out, const struct view *view)
{
    const struct scope *scope = view->scope;
    bool has_names = scope_has_names(scope);
    bool asks_for_policies = scope_has(scope, POLICY, NULL);
    if (view->selected > 0 && (view->problems_only || (!view->namespace && !has_names)))
        buf_puts(out, buf_text(&view->summary));
    if (asks_for_policies)
        fleets_put_with_members(out, view->cluster, view->policies, view->rollouts);
    else
        fleets_put(out, view->policies);
    if (view->selected == 0 && (is_empty(view) || !asks_for_policies))
        put_nothing(out, view);

    AUTO_JSON json_t *own = own_rollouts(view);
    if (!has_names)
        overview_put_tree(out, own, view->policies,
                          scope_is_everything(scope) && !view->problems_only, clock_wall());
    JSON_EACH (entry, has_names ? own : NULL) {
        AUTO_JSON json_t *spec = spec_of(view, entry);
        overview_put_detail(out, entry, spec, clock_wall());
    }
}

static void put_all(struct buf *out, const struct view *view)
{
    struct table table = table_of(view);
    if (output_is("wide") && !is_empty(view))
        table_put_wide(out, &table);
    else
        put_text(out, view);
}

/* Only what was asked for, so that the lines can be given to another command. */
static void print_names(const struct view *view)
{
    JSON_EACH (entry, view->policies)
        if (scope_has(view->scope, POLICY, NULL))
            output_print_name(POLICY->resource.kind, json_str_at(entry, "name"));
    JSON_EACH (entry, view->rollouts)
        if (is_selected_itself(view, entry))
            output_print_name(json_str_at(entry, "kind"), json_str_at(entry, "name"));
}

bool display_has_events(void)
{
    return !output_is("name") && !output_is("wide");
}

void display_print(const struct view *view)
{
    if (output_is("name")) {
        print_names(view);
    } else if (output_is_data()) {
        AUTO_JSON json_t *report =
            json_pack("{s:O, s:O}", "rollouts", view->rollouts, "policies", view->policies);
        output_print(report);
    } else {
        AUTO_BUF struct buf out = {0};
        put_all(&out, view);
        fputs(buf_text(&out), stdout);
    }
}

/* One rollout or one policy is shown in detail, however long that is. */
static bool is_detail(const struct view *view)
{
    return view->scope->count == 1 && scope_has_names(view->scope);
}

static void put_frame(struct buf *out, const struct view *view, size_t lines)
{
    bool is_whole_cluster = !view->namespace && !output_is("wide");
    if (is_empty(view) || is_detail(view)) {
        put_all(out, view);
        return;
    }
    if (!is_whole_cluster && json_array_size(view->rollouts) < lines) {
        put_all(out, view);
        if (text_lines(buf_text(out)) <= lines)
            return;
        buf_truncate(out, 0);
    }
    buf_printf(out, "%s\n", buf_text(&view->summary));
    struct table table = table_of(view);
    table_put_fitted(out, &table, lines - MIN(lines, text_lines(out->data)));
}

/* Overwrites the screen line by line, which does not flicker as clearing it would. Long lines are
 * cut meanwhile, or the top would scroll away. */
void display_repaint(const struct view *view)
{
    size_t lines = MAX(terminal_height(), 2) - 1; /* the last has the cursor */
    AUTO_BUF struct buf out = {0};
    put_frame(&out, view, lines);
    const char *frame = buf_text(&out);
    lines -= text_lines(frame) > lines;
    fputs("\033[H\033[?7l", stdout);
    for (; *frame && lines > 0; lines--) {
        size_t length = strcspn(frame, "\n");
        printf("\033[K%.*s\n", (int)length, frame);
        frame += length + (frame[length] == '\n');
    }
    printf("\033[J%s\033[?7h", *frame ? "...\n" : "");
}
