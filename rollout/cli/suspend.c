/* `suspend` and `resume`, which set and remove one annotation. */
#include "core/clock.h"
#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/session.h"
#include "rollout/cli/terminal.h"

static msec_t duration = NOT_GIVEN;

/* A NULL value removes the annotation. */
static int annotate(const char *name, const char *value, const char *outcome, struct error *err)
{
    AUTO_SESSION struct session session = {0};
    struct target target;
    if (output_check(err, "json") < 0 || target_parse(name, &target, err) < 0 ||
        session_open(&session, err) < 0)
        return -1;
    AUTO_JSON json_t *rollout = target_fetch(&session, &target, err);
    if (!rollout)
        return -1;

    const struct k8s_resource *resource = &target.kind->resource;
    AUTO_JSON json_t *patch =
        json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", ANNOTATION_SUSPEND, value);
    struct k8s_request request = {K8S_PATCH, resource, session.namespace, target.name,
                                  .body = patch};
    if (!http_succeeded(session_send(&session, &request, NULL, err)))
        return -1;

    AUTO_JSON json_t *report =
        json_pack("{s:s, s:s, s:s, s:b, s:s*}", "kind", resource->kind, "namespace",
                  session.namespace, "name", target.name, "suspended", value != NULL, "until",
                  streq(value, "true") ? NULL : value);
    if (output_is("json"))
        print_json(report);
    else
        printf("%s/%s %s\n", resource->kind, target.name, outcome);
    return EXIT_SUCCESS;
}

static int suspend(const char *name, struct error *err)
{
    if (duration == NOT_GIVEN)
        return annotate(name, "true", "suspended", err);
    if (duration < SECOND)
        return error_set(err, "--for must be at least 1s");
    struct short_text until = timestamp_format(clock_wall() + duration + SECOND - 1);
    AUTO_FREE char *outcome = xasprintf("suspended until %s", until.text);
    return annotate(name, until.text, outcome, err);
}

static int resume(const char *name, struct error *err)
{
    return annotate(name, NULL, "resumed", err);
}

const struct command command_suspend = {
    .name = "suspend",
    .summary = "Stop Trimtab from writing to a rollout's children",
    .usage = "[KIND/]NAME [FLAGS]",
    .description = "Leaves the children as they are, running or not, and goes on reporting.\n"
                   "To pause a pipeline instead, set lifecycle.desiredPhase in its rollout.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab suspend orders --for 30m\n"
                   "  trimtab suspend isb/default -n shop",
    .flags = (const struct flag[]){{"for", FLAG_DURATION, &duration, "TIME",
                                    "End the suspension by itself after this long."},
                                   FLAG_OF_NAMESPACE,
                                   FLAG_OF_JSON_OUTPUT,
                                   FLAGS_OF_CLUSTER,
                                   {NULL}},
    .least_operands = 1,
    .most_operands = 1,
    .run = suspend,
};

const struct command command_resume = {
    .name = "resume",
    .summary = "End a rollout's suspension",
    .usage = "[KIND/]NAME [FLAGS]",
    .description = "Lets Trimtab heal and update the rollout's children again.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab resume orders",
    .flags =
        (const struct flag[]){FLAG_OF_NAMESPACE, FLAG_OF_JSON_OUTPUT, FLAGS_OF_CLUSTER, {NULL}},
    .least_operands = 1,
    .most_operands = 1,
    .run = resume,
};
