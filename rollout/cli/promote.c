/* `promote`, which sets one label on a trial child. The operator does the rest. */
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cli/batch.h"
#include "rollout/record/status.h"

/* NULL if there is no trial that the label would promote now. */
static const char *find_trial(const struct subject *subject, struct error *err)
{
    const struct rollout_kind *kind = subject->rollout.kind;
    const char *trial = status_trial(&subject->rollout.status);
    const char *title = subject->title;
    if (!kind->trial.upgrading)
        error_set(err, "a %s never has a trial", kind->resource.kind);
    else if (subject->rollout.deleting)
        error_set(err, "%s is being deleted", title);
    else if (!k8s_is_observed(subject->object))
        error_set(err, "Trimtab has not yet seen the latest spec of %s; try again", title);
    else if (!trial)
        error_set(err, "%s has no trial to promote", title);
    else if (subject->rollout.suspended)
        error_set(err, "%s is suspended; end that with 'trimtab resume', and try again", title);
    else
        return trial;
    return NULL;
}

static int label_trial(const struct subject *subject, const char *trial, struct error *err)
{
    struct session *session = subject->session;
    const struct rollout_kind *kind = subject->rollout.kind;
    /* With the UID, the patch cannot reach another object of that name. */
    AUTO_JSON json_t *patch = json_pack("{s:{s:s*, s:{s:s}}}", "metadata", "uid",
                                        subject->rollout.status.trial.child.record.uid, "labels",
                                        LABEL_FORCE_PROMOTE, "true");
    struct k8s_request request = {K8S_PATCH, kind->child, session->namespace, trial, .body = patch};
    int status = session_send(session, &request, NULL, err);
    if (status == HTTP_NOT_FOUND)
        return error_set(err, "%s %s is to be tried, but does not exist yet; see 'trimtab status'",
                         kind->noun, trial);
    return http_succeeded(status) ? 0 : -1;
}

static int promote(struct subject *subject, struct error *err)
{
    const char *trial = find_trial(subject, err);
    if (!trial || label_trial(subject, trial, err) < 0)
        return -1;
    AUTO_FREE char *outcome = xasprintf(": %s is marked for promotion", trial);
    return subject_report(subject, json_pack("{s:s}", "child", trial), outcome);
}

static int run(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_promote, operands, promote, err);
}

static bool has_trials(const struct rollout_kind *kind)
{
    return kind->trial.upgrading != NULL;
}

const struct command command_promote = {
    .name = "promote",
    .summary = "Promote a rollout's trial without an assessment",
    SEVERAL_ROLLOUTS,
    .description = "Has Trimtab promote the child that is on trial, even if it has failed.\n"
                   "The old child is retired as after any promotion.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab promote orders && trimtab status orders --wait",
    .flags = (const struct flag[]){FLAGS_OF_BATCH, {NULL}},
    .run = run,
    .takes = has_trials,
};
