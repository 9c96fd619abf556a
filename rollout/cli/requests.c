/* `approve`, `abort`, `retry` and `restart`, which each set an annotation that acts once. */
#include "core/clock.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cli/batch.h"
#include "rollout/cli/terminal.h"
#include "rollout/record/conditions.h"

static const char *expected_hash;

/* Status is what these commands go by, so it must speak of the present spec. */
static int check_observed(const struct subject *subject, struct error *err)
{
    if (!k8s_is_observed(subject->object))
        return error_set(err, "Trimtab has not yet seen the latest spec of %s; try again",
                         subject->title);
    const char *declared = subject->rollout.declared_hash;
    if (expected_hash && !streq(expected_hash, declared))
        return error_set(err, "%s has another spec by now, %s; see 'trimtab status'",
                         subject->title, str_or(declared, "one with no hash"));
    return 0;
}

static int request(struct subject *subject, const char *key, const char *value, const char *outcome,
                   struct error *err)
{
    if (subject_annotate(subject, key, value, err) < 0)
        return -1;
    if (subject->rollout.suspended)
        complain("%s is suspended, so this waits for 'trimtab resume'", subject->title);
    return subject_report(subject, json_pack("{s:s, s:s}", "annotation", key, "value", value),
                          outcome);
}

static int request_for_spec(struct subject *subject, const char *key, const char *outcome,
                            struct error *err)
{
    const char *hash = subject->rollout.declared_hash;
    AUTO_FREE char *value = request_names(k8s_annotation(subject->object, key), hash)
                                ? xasprintf("%s.%lld", hash, (long long)clock_wall())
                                : xstrdup(hash);
    AUTO_FREE char *text = xasprintf("has its spec %s %s", hash, outcome);
    return request(subject, key, value, text, err);
}

static int approve(struct subject *subject, struct error *err)
{
    if (check_observed(subject, err) < 0)
        return -1;
    if (!streq(subject->rollout.status.waiting.reason, "Approval") &&
        !condition_is_true(subject->rollout.status.conditions, CONDITION_UNAPPROVED))
        return error_set(err, "%s has nothing that awaits approval", subject->title);
    return request_for_spec(subject, ANNOTATION_APPROVE, "approved", err);
}

static bool is_taken_back(const struct status *status)
{
    return status->substitute.reason > SUBSTITUTE_UNAPPROVED;
}

static int take_back(struct subject *subject, struct error *err)
{
    if (check_observed(subject, err) < 0 ||
        subject_check_changes(subject, "earlier spec to go back to", err) < 0)
        return -1;
    const struct status *status = &subject->rollout.status;
    if (is_taken_back(status))
        return error_set(err, "the change of %s has been taken back already", subject->title);
    if (!status->history.run.hash && !status->substitute.reason && !subject->rollout.suspended)
        return error_set(err, "%s has had no change to abort", subject->title);
    /* Its last change may be months old, and no part of what has gone wrong. */
    if (shared_flags.selector && condition_is_true(status->conditions, CONDITION_READY))
        return error_set(err, "%s is ready, so -l leaves it alone; name it to abort it",
                         subject->title);
    return request_for_spec(subject, ANNOTATION_ABORT, "aborted", err);
}

static int retry(struct subject *subject, struct error *err)
{
    if (check_observed(subject, err) < 0)
        return -1;
    const struct status *status = &subject->rollout.status;
    if (!is_taken_back(status) && status->upgrade.step != UPGRADE_BLOCKED &&
        !status_trial_has_failed(status) && !status->recovery.until)
        return error_set(err, "%s has no change that is blocked, failed or taken back",
                         subject->title);
    AUTO_FREE char *now = xasprintf("%lld", (long long)clock_wall());
    return request(subject, ANNOTATION_RETRY, now, "is tried afresh", err);
}

static int restart(struct subject *subject, struct error *err)
{
    if (subject_check_changes(subject, "restart", err) < 0)
        return -1;
    if (status_trial(&subject->rollout.status))
        complain("%s has a trial, so this waits until that is over", subject->title);
    /* Rounded up, or a child of this very second would count as restarted. */
    struct short_text when = timestamp_format(clock_wall() + SECOND);
    return request(subject, ANNOTATION_RESTART, when.text, "is to restart", err);
}

static int run_approve(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_approve, operands, approve, err);
}

static int run_abort(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_abort, operands, take_back, err);
}

static int run_retry(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_retry, operands, retry, err);
}

static int run_restart(const struct string_list *operands, struct error *err)
{
    return batch_run(&command_restart, operands, restart, err);
}

/* clang-format off */
#define FLAG_OF_HASH                                                                               \
    {"hash", FLAG_STRING, &expected_hash, "HASH", "Refuse if the rollout has another spec by now."}
/* clang-format on */

const struct command command_approve = {
    .name = "approve",
    .summary = "Let a change start, or a trial be promoted",
    SEVERAL_ROLLOUTS,
    .description = "Approves the spec that the rollout has now, and no later one.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab approve orders && trimtab status orders --wait",
    .flags = (const struct flag[]){FLAG_OF_HASH, FLAGS_OF_BATCH, {NULL}},
    .run = run_approve,
    .takes = kind_is_rollout,
};

const struct command command_abort = {
    .name = "abort",
    .summary = "Stop a change, and go back to the last good spec",
    SEVERAL_ROLLOUTS,
    .description = "The rollout keeps its spec, and is Failed until it gets another or a retry.\n"
                   "The way back drains as any change does, by the rollout's strategy.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab abort orders",
    .flags = (const struct flag[]){FLAG_OF_HASH, FLAGS_OF_BATCH, {NULL}},
    .run = run_abort,
    .takes = kind_has_revisions,
};

const struct command command_retry = {
    .name = "retry",
    .summary = "Try a blocked, failed or aborted change afresh",
    SEVERAL_ROLLOUTS,
    .description = "While the way back from a change is blocked, that is what is tried again.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab retry orders",
    .flags = (const struct flag[]){FLAGS_OF_BATCH, {NULL}},
    .run = run_retry,
    .takes = kind_is_rollout,
};

const struct command command_restart = {
    .name = "restart",
    .summary = "Restart the pods, by the safe route",
    SEVERAL_ROLLOUTS,
    .description = "Makes a risky change that alters nothing: the pipelines drain first, or a\n"
                   "trial takes over, as the strategy says.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab restart orders\n"
                   "  trimtab restart pipelines -l team=shop",
    .flags = (const struct flag[]){FLAGS_OF_BATCH, {NULL}},
    .run = run_restart,
    .takes = kind_pauses, /* an ISB's restart reaches pipelines that -l does not select */
};
