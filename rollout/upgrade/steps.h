/* The record of an upgrade in `status.upgrade`, and the moves that all kinds share.
 * docs/upgrades.md has the diagram. */
#pragma once

#include "rollout/round/round.h"

enum upgrade_step {
    STEP_NONE,
    STEP_PAUSING,
    STEP_RETRYING, /* running on the old spec, between two attempts */
    STEP_BLOCKED,
    STEP_DEPLOYING,
    STEP_PAUSED_FOR_ISB,
    STEP_PAUSED_FOR_CONTROLLER,
    STEP_RESUMING,
    STEP_MOVING, /* an ISB's pipelines are moving to its replacement */
};

enum {
    UPGRADE_ATTEMPTS = 3
};

/* Of any rollout. One that Numaplane left in mid-upgrade is at STEP_PAUSING. */
enum upgrade_step upgrade_step_of(const json_t *status);

/* The identity of a platform's standing request for pauses, or NULL. */
const char *upgrade_request_of(const json_t *status);

/* Whether a pipeline's list of the requests that it has answered has this rollout's. */
bool upgrade_request_is_in(const struct planner *p, const char *answered);

enum upgrade_step upgrade_step(const struct planner *p);
int64_t upgrade_attempt(const json_t *status);
msec_t upgrade_step_began(const struct planner *p);

/* Whether the change is yet to be written: Pausing, Retrying or Blocked. */
bool upgrade_is_approaching(const struct planner *p);

/* Whether the child is still the one that the upgrade set out to change. */
bool upgrade_wrote_nothing(struct planner *p, const json_t *status);

/* Whether the Pipeline holds no message, in a buffer or a window. */
bool upgrade_has_nothing_to_lose(const struct planner *p);

/* The reduce vertex for whose windows' sake the change is made with no pause, or NULL. */
const char *upgrade_spared_reduce(const struct planner *p);

/* One whose windows would be lost, by the change or by its pause; or NULL. */
const char *upgrade_reduce_at_stake(const struct planner *p);

/* "a change of class ... (its cause)", or the deletion. */
const char *upgrade_title(struct planner *p);

/* Whether the change has to wait for pipelines to pause and drain. */
bool upgrade_needs_drain(const struct planner *p);

/* Does nothing if the upgrade is at that step already. */
void upgrade_enter(struct planner *p, enum upgrade_step step);
void upgrade_end(struct planner *p);

/* Starts afresh at STEP_PAUSING, unless the same change is under way on the same terms. Returns
 * whether it did. */
bool upgrade_begin(struct planner *p);

/* After a failed drain: goes to STEP_RETRYING, or to STEP_BLOCKED if no attempt is left. */
void upgrade_hold(struct planner *p, const char *cause, bool may_retry);
/* No drain saves those, so this goes to STEP_BLOCKED at once. */
void upgrade_hold_for_windows(struct planner *p, const char *cause);
void upgrade_retry(struct planner *p);
void upgrade_report_block(struct planner *p);

/* Owns up, before the write, to going on without a drain. */
void upgrade_record_undrained(struct planner *p, const char *what);

/* Whether Numaflow has had too long to deploy the child. If so, its health is failed from now on
 * until it recovers; if not, `ret_deadline` says until when it has. */
bool upgrade_deploy_is_overdue(struct planner *p, msec_t *ret_deadline);

/* Owns up to a loss, once for each `change`, which tells it from any other. */
void upgrade_record_loss(struct planner *p, const char *change, const char *message);

/* Plans the update of the child in place, with its Event. */
void upgrade_write(struct planner *p);

/* Likewise, or for a replacement the deletion that comes first. */
void upgrade_apply(struct planner *p);

/* Plans the creation of a child where there is none, unless something stands in the way. */
void upgrade_supply_child(struct planner *p);
