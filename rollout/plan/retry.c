/* Lets the user ask for a blocked upgrade or a failed trial to be tried afresh. The request acts
 * once, as `status.retried` has its text. */
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/upgrade/steps.h"

void plan_retry(struct planner *p)
{
    const char *asked = k8s_annotation(p->rollout, ANNOTATION_RETRY);
    json_t *text = asked ? planner_keep(p, json_message("%s", asked)) : NULL;
    if (!text || p->suspended || json_equal(text, json_at(p->status, "retried")))
        return;
    json_put_at(p->status, json_incref(text), "retried");
    if (upgrade_step(p) == STEP_BLOCKED)
        upgrade_end(p);
    if (trial_has_failed(p) && json_at(p->status, "trial"))
        json_put_at(p->status, json_true(), "trial", "retry");
}
