#include "rollout/observe/isb_link.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/family.h"

void isb_link_await(struct round *r, const struct child *child)
{
    round_wait(r, WAIT_ISB_NOT_READY, "Waiting for %s", child->isb.obstacle);
}

static const char *obstacle_on(struct round *r, const struct child *child, const json_t *isb)
{
    struct health why;
    if (!streq(str_or(k8s_annotation(isb, NUMAFLOW_INSTANCE), NULL), child->target.instance))
        return round_text(
            r, "ISB %s to have the same annotation " NUMAFLOW_INSTANCE " as this pipeline",
            k8s_name(isb));
    return isb_accepts_pipelines(isb, &why)
               ? NULL
               : round_text(r, "ISB %s: %s", k8s_name(isb), why.detail);
}

/* An ISB's trial takes the pipelines along, unless it cannot hold them or has failed. One that has
 * gone to it stays for as long as that trial stands. */
static const json_t *offered_isb(struct round *r, const struct child *child,
                                 const json_t *isb_rollout)
{
    struct rollout rollout = round_peer(r, ISB_ROLLOUT, isb_rollout);
    const json_t *trial = family_trial(r, &rollout);
    const char *tried = status_trial(r->stored) ? r->stored->progressive.trial.isb : NULL;
    const char *home =
        child->role == ROLE_PROMOTED ? child->home.isb : r->stored->promoted.record.isb;
    if (trial && (streq(home, k8s_name(trial)) || streq(tried, k8s_name(trial))))
        return trial;
    if (trial && !status_trial_has_failed(&rollout.status) && !obstacle_on(r, child, trial))
        return trial;
    return family_promoted(r, &rollout, NULL);
}

/* An ISB whose rollout is being deleted takes no newcomer, which would keep it from going, or go
 * with it. A pipeline that is on it already can still be upgraded, replaced and healed. */
static bool turns_away(struct round *r, const struct child *child, const json_t *rollout)
{
    if (!k8s_deleted_at(rollout))
        return false;
    const char *home = str_or(child->home.isb, r->stored->promoted.record.isb);
    return family_parent(r, ISB_ROLLOUT, round_get(r, STORE_ISBS, home)) != rollout;
}

/* `rollout` is the ISBServiceRollout that the spec names, or NULL. */
static void find_target(struct round *r, struct child *child, const json_t *rollout)
{
    const char *named = child->isb.named;
    const json_t *isb = rollout ? offered_isb(r, child, rollout) : round_get(r, STORE_ISBS, named);
    child->target.isb = isb ? k8s_name(isb) : named;
    child->target.isb_parent = named;

    const json_t *parent = rollout ? rollout : family_parent(r, ISB_ROLLOUT, isb);
    if (turns_away(r, child, parent))
        child->isb.obstacle =
            round_text(r,
                       "ISB %s: ISBServiceRollout %s is being deleted, and takes no "
                       "new pipeline; apply it again once it is gone, or name "
                       "another ISB",
                       named, k8s_name(parent));
    else if (!isb && rollout)
        child->isb.obstacle = round_text(r, "ISBServiceRollout %s to create its ISB", named);
    else if (!isb)
        child->isb.obstacle = round_text(r,
                                         "ISB %s: there is no ISBServiceRollout or "
                                         "InterStepBufferService of that name; create one",
                                         named);
    else
        child->isb.obstacle = obstacle_on(r, child, isb);
}

/* Whether the rollout with this status is starting an ISB for the Pipeline to move to. Under
 * no-strategy only the target says so. */
static bool successor_is_starting(struct round *r, const struct child *child,
                                  const struct status *status)
{
    if (status->upgrade.request || status->upgrade.step == UPGRADE_DEPLOYING)
        return !status->upgrade.request;
    const char *trial = status_trial_has_failed(status) ? NULL : status_trial(status);
    if (streq(str_or(trial, child->target.isb), child->home.isb))
        return false;
    msec_t since =
        trial ? status->trial.since : k8s_created_at(round_get(r, STORE_ISBS, child->target.isb));
    return !round_overdue(r, since + r->deadlines->deploy);
}

static struct status find_request(struct child *child, const json_t *requester)
{
    struct status status = status_read(ISB_ROLLOUT, requester);
    child->isb.requester = requester;
    child->isb.request = status.upgrade.request;
    return status;
}

static void find_home(struct round *r, struct child *child, const json_t *named_rollout)
{
    const json_t *home = round_get(r, STORE_ISBS, child->home.isb);
    if (!home && !child->record->isb_unseen &&
        round_confirm(r, &numaflow_isbs, child->home.isb, NULL))
        child->isb.home_is_gone = true;
    struct status status = find_request(child, family_parent(r, ISB_ROLLOUT, home));

    bool same_family = home ? named_rollout && child->isb.requester == named_rollout
                            : streq(parent_name(child->home.isb).text, child->isb.named);
    const char *parent = child->isb.requester ? k8s_name(child->isb.requester) : child->home.isb;
    child->home.isb_parent = same_family ? child->isb.named : parent;
    child->isb.is_being_replaced = same_family && successor_is_starting(r, child, &status);
    if (!same_family || streq(child->home.isb, child->target.isb))
        return;

    /* Its ISB is being replaced. It stays where it is until the new one can take it. */
    if (home && (child->isb.obstacle || child->isb.request)) {
        child->target.isb = child->home.isb;
        child->isb.obstacle = obstacle_on(r, child, home);
    } else {
        child->isb.mover = named_rollout;
    }
}

void isb_link_find(struct round *r, struct child *child)
{
    child->isb.named = pipeline_isb_name(r->rollout->spec);
    const json_t *named_rollout = round_get(r, STORE_ISB_ROLLOUTS, child->isb.named);
    find_target(r, child, named_rollout);
    if (child->object)
        find_home(r, child, named_rollout);
    else
        find_request(child, named_rollout);
}
