#include "rollout/trial/recover.h"

#include "rollout/child/pins.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/trial/moves.h"
#include "rollout/trial/salvage.h"
#include "rollout/trial/shares.h"

/* To count the promoted child's pods now would be to halve them a second time. */
static void recover_shares(struct round *r, const struct child *promoted)
{
    const json_t *pods = pins_counted(r, promoted->object);
    if (!pods)
        pods = r->kind->trial.count_pods(r, promoted);
    shares_divide(r, promoted, r->status->trial.held.spec, pods);
}

void trial_recover(struct round *r, const struct child *promoted, const json_t *object)
{
    const char *name = k8s_name(object);
    const char *hash = k8s_annotation(object, ANNOTATION_HASH);
    const char *isb = r->kind->uses_isb ? pipeline_isb_name(json_at(object, "spec")) : NULL;
    struct held_record held = shares_content_to_hold(r, promoted);
    bool only_moves = streq(hash, held.hash) && !streq(isb, promoted->home.isb);

    json_t *retired = round_keep(r, json_copy((json_t *)r->status->retired));
    json_object_del(retired, name);
    r->status->retired = json_object_size(retired) > 0 ? retired : NULL;
    r->status->trial = (struct trial_record){.name = name,
                                             .hash = hash,
                                             .code_hash = only_moves ? NULL : str_or(hash, name),
                                             .cause = "it stood when the status was lost",
                                             .since = r->second,
                                             .held = held,
                                             .holds_edit = true};
    /* With no such record it would pass for inherited, and a new scale would be withheld. */
    r->status->steering.withheld = round_keep(r, json_object());
    r->status->progressive.trial = (struct trial_report){.name = name, .result = RESULT_UNKNOWN};
    r->status->progressive.promoted = (struct promoted_report){.name = promoted->name};
    if (r->kind->pauses)
        recover_shares(r, promoted);
    r->status->progressive.trial.isb = isb;
    if (!streq(k8s_label(object, LABEL_RESULT), "failed"))
        return;
    trial_fail(r, "it had failed before the status was lost");
    if (r->kind->uses_isb)
        salvage_recover(r, promoted, object);
}
