/* The rules that each write has to meet, with a file for each concern. A rule that is broken fails
 * the run. Unless it says otherwise, a rule is asked only about Trimtab's writes. */
#pragma once

#include "tests/model/facts/facts.h"

/* holds.c: a user's pause, stop or suspension stands, and Trimtab stops nothing that is to run. */
void judge_holds(struct world *world, const struct deed *deed);

/* roles.c: one child serves, and only a trial is started beside it. */
void judge_role(struct world *world, const struct deed *deed);

/* content.c: what goes into a child's spec, and whose objects are written to. */
void judge_content(struct world *world, const struct deed *deed);

/* sources.c: no child reads its stream from the start again. It takes anybody's write. */
void judge_source(struct world *world, const struct deed *deed);
void note_lost_consumer(struct world *world, const struct deed *deed); /* takes a rollout's */

/* drains.c: no change above direct meets a Pipeline that is not safe, or does so in silence. */
void judge_pipeline_change(struct world *world, const struct deed *deed);
void judge_platform_change(struct world *world, const struct deed *deed);

/* windows.c: a reduce keeps its open windows, and gets no batch too late. */
void judge_windows(struct world *world, const struct deed *deed);

/* trials.c: new code has to pass a trial, and each verdict is the one that it has earned. */
void judge_trial_child(struct world *world, const struct deed *deed);
void judge_verdict(struct world *world, const struct deed *deed);

/* What status tells users of the family's latest trial. */
const json_t *trial_report_of(const struct family *family);

/* losses.c: the ledger loses only what has been given up. These take anybody's write, before and
 * after the simulator has seen it. */
void losses_expect(struct world *world, const struct api_change *change);
void judge_losses(struct world *world, const struct api_change *change);

/* status.c: status and Events tell the truth. */
void judge_status(struct world *world, const struct deed *deed);
void judge_event(struct world *world, const json_t *rollout, const char *reason,
                 const char *message);

/* recovery.c */
void judge_substitute(struct world *world, const struct deed *deed);
void judge_approval(struct world *world, const struct deed *deed);

/* fleets.c: no change starts against a policy. The first takes anybody's write to a rollout. */
void judge_turn(struct world *world, const struct deed *deed);
void judge_change_has_turn(struct world *world, const struct deed *deed);
