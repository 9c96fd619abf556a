/* The stages of a round. plan.c puts them in order, and most have a file of their own. */
#pragma once

#include "rollout/round/round.h"

stage_fn plan_check;
stage_fn plan_check_riders;
stage_fn plan_check_definition;
stage_fn plan_find_child;
stage_fn plan_record_child; /* the part of that which a fork needs */
stage_fn plan_retry;
stage_fn plan_user_pause;
stage_fn plan_health;
stage_fn plan_isb_link;
stage_fn plan_requests;
stage_fn plan_proof;
stage_fn plan_trial;
stage_fn plan_compare;
stage_fn plan_riders_change;
stage_fn plan_trial_change;
stage_fn plan_consent;
stage_fn plan_steering;
stage_fn plan_pipeline_upgrade;
stage_fn plan_plain_upgrade;
stage_fn plan_isb_retirement;
stage_fn plan_platform_upgrade;
stage_fn plan_platform_fence;
stage_fn plan_pins;
stage_fn plan_settings;
stage_fn plan_budget;
stage_fn plan_riders;
stage_fn plan_installation;
stage_fn plan_installation_failure;
stage_fn plan_uninstallation;
stage_fn plan_recycling;
stage_fn plan_trial_verdict;
stage_fn plan_backlog;
stage_fn plan_deletion_start;
stage_fn plan_deletion;
stage_fn plan_status;
stage_fn plan_preview_start;
stage_fn plan_preview;

/* Part of plan_settings(): brings the `desiredPhase` of `draft` in line, and notes in `applied` on
 * whose behalf it is paused. Returns the hand edit that this undoes, or NULL. */
const char *lifecycle_follow(struct planner *p, json_t *draft, json_t *applied);

/* Whether Numaflow has finished with the child's last resume, so that it will see a new pause as
 * one and drain afresh. Past a deadline, it is taken to have. */
bool lifecycle_has_resumed(struct planner *p);

/* Whether Numaflow would see a resume as one. Likewise. */
bool lifecycle_pause_is_acknowledged(struct planner *p);

/* The grace period that the child's pause needs, or 0 if the declared one will do. */
int64_t lifecycle_grace_seconds(const struct planner *p);
/* Has the child pause for as long as another rollout's upgrade asks for that. */
void lifecycle_answer_request(struct planner *p);

/* Whether the child's spec must not be written now, because of a pause. */
bool lifecycle_forbids_edits(struct planner *p);

/* Says that the pipeline's ISB is awaited, and fails the rollout once that is overdue. */
void await_isb(struct planner *p);

/* Says that a child that is being deleted is awaited. Returns whether that is overdue. */
bool await_removal(struct planner *p, const json_t *child);

/* Whether the clean-up Jobs of the rollout's Pipelines, or of all in an ISB's namespace, have
 * finished or are overdue. If not, says that they are awaited. */
bool await_cleanup(struct planner *p);
