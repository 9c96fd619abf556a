#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/output.h"
#include "rollout/cli/status/display.h"
#include "rollout/cli/status/follow.h"
#include "rollout/cli/terminal.h"

#define DEFAULT_TIMEOUT (10 * MINUTE)

static bool all_namespaces, problems_only;
static struct following how = {.timeout = NOT_GIVEN};

static int check_flags(struct error *err)
{
    if (how.timeout != NOT_GIVEN && !how.waits)
        return error_set(err, "--timeout needs --wait");
    if (problems_only && how.waits)
        return error_set(err, "--problems does not go with --wait, which names them as it ends");
    if (how.watches && output_is("name"))
        return error_set(err, "-o name does not go with --watch");
    return 0;
}

static void show_once(struct view *view)
{
    view_refresh(view, display_has_events() ? EVENTS_FRESH : EVENTS_NONE);
    display_print(view);
}

/* The others are shown all the same, but not followed. */
static int refuse_absent(struct view *view, const json_t *absent)
{
    if (json_array_size(absent) < view->scope->count)
        show_once(view);
    JSON_EACH (title, absent)
        complain("no %s in %s%s", json_string_value(title),
                 view->namespace ? "namespace " : "any namespace", str_or(view->namespace, ""));
    return EXIT_TROUBLE;
}

static int run(const struct string_list *operands, struct error *err)
{
    AUTO_SCOPE struct scope scope = {0};
    AUTO_SESSION struct session session = {0};
    if (check_flags(err) < 0 || scope_parse(&scope, operands, shared_flags.selector, err) < 0 ||
        session_open(&session, err) < 0)
        return -1;
    AUTO_VIEW struct view view = {&session, &scope, all_namespaces ? NULL : session.namespace,
                                  problems_only};
    if (view_open(&view, err) < 0)
        return -1;
    AUTO_JSON json_t *absent = view_absent(&view);
    if (json_array_size(absent) > 0)
        return refuse_absent(&view, absent);
    if (!how.watches && !how.waits) {
        show_once(&view);
        return EXIT_SUCCESS;
    }
    view_refresh(&view, EVENTS_NONE);
    if (how.waits && view.selected == 0)
        return error_set(err, "there are no rollouts to wait for");
    if (how.timeout == NOT_GIVEN)
        how.timeout = DEFAULT_TIMEOUT;
    return follow(&view, how);
}

static bool is_shown(const struct rollout_kind *kind)
{
    (void)kind;
    return true;
}

static const struct flag flags[] = {
    FLAG_OF_SELECTOR,
    FLAG_OF_NAMESPACE,
    {"all-namespaces", FLAG_BOOL, &all_namespaces, NULL, "Look in every namespace.", 'A'},
    {"problems", FLAG_BOOL, &problems_only, NULL,
     "Show only what has failed, is blocked or overdue, has drifted or is kept."},
    {"watch", FLAG_BOOL, &how.watches, NULL, "Redraw on every change, until interrupted.", 'w'},
    {"wait", FLAG_BOOL, &how.waits, NULL, "Show progress until all are rolled out and healthy."},
    {"timeout", FLAG_DURATION, &how.timeout, "TIME", "How long --wait waits (10m)."},
    FLAG_OF_OUTPUT("For programs; or wide, for a table.", "json", "yaml", "name", "wide"),
    FLAGS_OF_CLUSTER,
    FLAG_OF_SYSTEM_NAMESPACE,
    {NULL},
};

const struct command command_status = {
    .name = "status",
    .summary = "Show rollouts, their health and what they wait for",
    .usage = "[[KIND/]NAME... | [KIND] [-l LABELS]] [FLAGS]",
    .description = "Shows a tree of rollouts and their children, all about one rollout, or how\n"
                   "far a RolloutPolicy has come. With --wait it exits 0 once they are rolled\n"
                   "out and healthy (or paused as declared), and 1 if one or its trial has\n"
                   "failed, one is blocked, or time runs out.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab status -A --problems\n"
                   "  trimtab status policy/payments --watch\n"
                   "  trimtab status orders --wait --timeout 5m",
    .flags = flags,
    .most_operands = SIZE_MAX,
    .run = run,
    .takes = is_shown,
};
