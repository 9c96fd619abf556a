/* A subject is a rollout that a command acts on, with the session that has read it. */
#pragma once

#include "rollout/cli/scope.h"
#include "rollout/cli/session.h"
#include "rollout/record/rollout.h"

struct subject {
    struct session *session; /* borrowed */
    json_t *object;
    struct rollout rollout; /* borrows from that; its hashes are as its status has them */
    char *title;            /* as in "PipelineRollout/orders" */
    json_t *reports;        /* borrowed: where its report joins those of others; or NULL */
};

#define AUTO_SUBJECT CLEANUP(subject_close)

/* Does a command's work on one rollout. Returns as a command's `run` does. */
typedef int subject_fn(struct subject *subject, struct error *err);

/* These fill a zeroed subject: from a rollout's text, or by asking for the one that a target with
 * a name means. Close it also after a failure. */
int subject_read(struct subject *subject, struct session *session, const struct rollout_kind *kind,
                 struct span text, struct error *err);
int subject_fetch(struct subject *subject, struct session *session, const struct target *target,
                  struct error *err);
void subject_close(struct subject *subject);

/* Runs `act` on the one rollout that the operands must name. */
int subject_run(const struct string_list *operands, subject_fn *act, struct error *err);

/* For a command's `takes`. */
bool kind_is_rollout(const struct rollout_kind *kind);
bool kind_pauses(const struct rollout_kind *kind);
bool kind_has_revisions(const struct rollout_kind *kind);

/* Fails for a rollout that is being deleted, or whose kind has no revisions. `what` is a noun. */
int subject_check_changes(const struct subject *subject, const char *what, struct error *err);

/* Sends a merge patch, taking the reference to it. It reaches no other rollout of that name, and no
 * other spec than the one that was read. */
int subject_patch(struct subject *subject, json_t *patch, struct error *err);

/* Likewise for one annotation. A NULL value removes it. */
int subject_annotate(struct subject *subject, const char *key, const char *value,
                     struct error *err);

/* Prints "TITLE outcome" or "TITLE: outcome", or as -o says the rollout's name, or its identity and
 * the members of `facts`, whose reference it takes. Returns EXIT_SUCCESS. */
int subject_report(const struct subject *subject, json_t *facts, const char *outcome);

/* Warns if a deployer will put back `what`, which has just been changed in the spec. */
void subject_warn_of_git(const struct subject *subject, const char *what);

/* clang-format off */
#define ONE_ROLLOUT .usage = "[KIND/]NAME [FLAGS]", .least_operands = 1, .most_operands = 2
/* clang-format on */
