/* `promote`, which sets one label on a trial child. The operator does the rest. */
#include "core/clock.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/session.h"
#include "rollout/cli/terminal.h"
#include "rollout/record/status.h"

/* NULL if there is no trial that the label would promote now. */
static const char *find_trial(const struct rollout_kind *kind, const json_t *rollout,
                              struct error *err)
{
    struct status status = status_read(kind, rollout);
    const char *trial = status_trial(&status);
    AUTO_FREE char *title = xasprintf("%s %s", kind->resource.kind, k8s_name(rollout));
    if (!kind->trial.upgrading)
        error_set(err, "a %s never has a trial", kind->resource.kind);
    else if (k8s_deleted_at(rollout))
        error_set(err, "%s is being deleted", title);
    else if (!k8s_is_observed(rollout))
        error_set(err, "Trimtab has not yet seen the latest spec of %s; try again", title);
    else if (!trial)
        error_set(err, "%s has no trial to promote", title);
    else if (rollout_is_suspended(rollout, clock_wall()))
        error_set(err, "%s is suspended; end that with 'trimtab resume', and try again", title);
    else
        return trial;
    return NULL;
}

static int label_trial(struct session *session, const struct rollout_kind *kind,
                       const json_t *rollout, const char *trial, struct error *err)
{
    /* With the UID, the patch cannot reach another object of that name. */
    AUTO_JSON json_t *patch = json_pack("{s:{s:s*, s:{s:s}}}", "metadata", "uid",
                                        status_read(kind, rollout).trial.child.record.uid, "labels",
                                        LABEL_FORCE_PROMOTE, "true");
    struct k8s_request request = {K8S_PATCH, kind->child, session->namespace, trial, .body = patch};
    int status = session_send(session, &request, NULL, err);
    if (status == HTTP_NOT_FOUND)
        return error_set(err, "%s %s is to be tried, but does not exist yet; see 'trimtab status'",
                         kind->noun, trial);
    return http_succeeded(status) ? 0 : -1;
}

static int run(const char *name, struct error *err)
{
    AUTO_SESSION struct session session = {0};
    struct target target;
    if (output_check(err, "json") < 0 || target_parse(name, &target, err) < 0 ||
        session_open(&session, err) < 0)
        return -1;
    AUTO_JSON json_t *rollout = target_fetch(&session, &target, err);
    const char *trial = rollout ? find_trial(target.kind, rollout, err) : NULL;
    if (!trial || label_trial(&session, target.kind, rollout, trial, err) < 0)
        return -1;

    const char *kind = target.kind->resource.kind;
    AUTO_JSON json_t *report = json_pack("{s:s, s:s, s:s, s:s}", "kind", kind, "namespace",
                                         session.namespace, "name", target.name, "child", trial);
    AUTO_BUF struct buf line = {0};
    put(&line, STYLE_PLAIN, "%s/%s: %s is marked for promotion", kind, target.name, trial);
    if (output_is("json"))
        print_json(report);
    else
        puts(line.data);
    return EXIT_SUCCESS;
}

const struct command command_promote = {
    .name = "promote",
    .summary = "Promote a rollout's trial without an assessment",
    .usage = "[KIND/]NAME [FLAGS]",
    .description = "Has Trimtab promote the child that is on trial, even if it has failed.\n"
                   "The old child is retired as after any promotion.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab promote orders && trimtab status orders --wait",
    .flags =
        (const struct flag[]){FLAG_OF_NAMESPACE, FLAG_OF_JSON_OUTPUT, FLAGS_OF_CLUSTER, {NULL}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
