/* Finds the ISB that a pipeline runs on, and the one that it should. */
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/family.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/upgrade/steps.h"

void await_isb(struct planner *p)
{
    msec_t deadline = planner_waiting_since(p, "ISBNotReady") + p->deadlines->unready;
    planner_wait(p, "ISBNotReady", deadline, "Waiting for %s", p->isb.obstacle);
    if (!planner_overdue(p, deadline) || p->failure)
        return;
    struct short_text waited = duration_format(p->deadlines->unready);
    p->failure = planner_text(p, "Has waited over %s for %s", waited.text, p->isb.obstacle);
    p->failure_reason = "DeadlineExceeded";
    p->failure_event = planner_text(p, "Has waited over %s for ISB %s", waited.text, p->isb.named);
}

static const char *obstacle_on(struct planner *p, const json_t *isb)
{
    struct health why;
    if (!streq(str_or(k8s_annotation(isb, NUMAFLOW_INSTANCE), NULL), p->target.instance))
        return planner_text(
            p, "ISB %s to have the same annotation " NUMAFLOW_INSTANCE " as this pipeline",
            k8s_name(isb));
    return isb_accepts_pipelines(isb, &why)
               ? NULL
               : planner_text(p, "ISB %s: %s", k8s_name(isb), why.detail);
}

/* An ISB's trial takes the pipelines along, unless it cannot hold them or has failed. One that has
 * gone to it stays for as long as that trial stands. */
static const json_t *offered_isb(struct planner *p, const json_t *rollout)
{
    const json_t *status = json_at(p->rollout, "status");
    const json_t *trial = family_trial(p, ISB_ROLLOUT, rollout);
    const char *tried =
        trial_name_in(p->kind, status)
            ? json_str_at(trial_report_in(p->kind, status), "interStepBufferServiceName")
            : NULL;
    const char *home = p->role == ROLE_PROMOTED ? p->home.isb : json_str_at(status, "child", "isb");
    if (trial && (streq(home, k8s_name(trial)) || streq(tried, k8s_name(trial))))
        return trial;
    if (trial && !trial_has_failed_in(ISB_ROLLOUT, json_at(rollout, "status")) &&
        !obstacle_on(p, trial))
        return trial;
    return family_of(p, ISB_ROLLOUT, rollout, NULL);
}

/* An ISB whose rollout is being deleted takes no newcomer, which would keep it from going, or go
 * with it. A pipeline that is on it already can still be upgraded, replaced and healed. */
static bool turns_away(struct planner *p, const json_t *rollout)
{
    if (!k8s_deleted_at(rollout))
        return false;
    const char *home = str_or(p->home.isb, json_str_at(p->rollout, "status", "child", "isb"));
    return family_parent(p, ISB_ROLLOUT, planner_get(p, STORE_ISBS, home)) != rollout;
}

/* `rollout` is the ISBServiceRollout that the spec names, or NULL. */
static void find_target(struct planner *p, const json_t *rollout)
{
    const char *named = p->isb.named;
    const json_t *isb = rollout ? offered_isb(p, rollout) : planner_get(p, STORE_ISBS, named);
    p->target.isb = isb ? k8s_name(isb) : named;
    p->target.isb_parent = named;

    const json_t *parent = rollout ? rollout : family_parent(p, ISB_ROLLOUT, isb);
    if (turns_away(p, parent))
        p->isb.obstacle =
            planner_text(p,
                         "ISB %s: ISBServiceRollout %s is being deleted, and takes no "
                         "new pipeline; apply it again once it is gone, or name "
                         "another ISB",
                         named, k8s_name(parent));
    else if (!isb && rollout)
        p->isb.obstacle = planner_text(p, "ISBServiceRollout %s to create its ISB", named);
    else if (!isb)
        p->isb.obstacle = planner_text(p,
                                       "ISB %s: there is no ISBServiceRollout or "
                                       "InterStepBufferService of that name; create one",
                                       named);
    else
        p->isb.obstacle = obstacle_on(p, isb);
}

static void find_home(struct planner *p, const json_t *named_rollout)
{
    const json_t *home = planner_get(p, STORE_ISBS, p->home.isb);
    if (!home && planner_confirm(p, &numaflow_isbs, p->home.isb, NULL))
        p->isb.home_is_gone = true;
    p->isb.requester = family_parent(p, ISB_ROLLOUT, home);
    p->isb.request = upgrade_request_of(json_at(p->isb.requester, "status"));

    bool same_family = home ? named_rollout && p->isb.requester == named_rollout
                            : streq(parent_name(p->home.isb).text, p->isb.named);
    const char *parent = p->isb.requester ? k8s_name(p->isb.requester) : p->home.isb;
    p->home.isb_parent = same_family ? p->isb.named : parent;
    if (!same_family || streq(p->home.isb, p->target.isb))
        return;

    /* Its ISB is being replaced. It stays where it is until the new one can take it. */
    if (home && (p->isb.obstacle || p->isb.request)) {
        p->target.isb = p->home.isb;
        p->isb.obstacle = obstacle_on(p, home);
    } else {
        p->isb.mover = named_rollout;
    }
}

void plan_isb_link(struct planner *p)
{
    if (!p->kind->uses_isb)
        return;
    p->isb.named = pipeline_isb_name(rollout_spec(p->kind, p->rollout));
    const json_t *named_rollout = planner_get(p, STORE_ISB_ROLLOUTS, p->isb.named);
    find_target(p, named_rollout);
    if (!p->child) {
        p->isb.requester = named_rollout;
        p->isb.request = upgrade_request_of(json_at(named_rollout, "status"));
        return;
    }
    find_home(p, named_rollout);
}
