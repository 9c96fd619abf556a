#include "rollout/child/scale.h"

#include "rollout/child/drift.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/pins.h"
#include "rollout/child/vertices.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/scale.h"

static void await_scaling(struct round *r, const struct child *child)
{
    round_wait(r, WAIT_SCALING, "Scaling %s %s", r->kind->noun, child->name);
}

static struct step *write_pins(struct round *r, struct child *child)
{
    const json_t *pins = child->pins;
    json_t *draft = child_draft(r, child);
    pins_apply(r, child, draft);
    /* A resume sees to the Vertices of one that is paused. */
    bool lands = !pins && r->kind->uses_isb && !child_is_paused(child);
    if (lands && !lifecycle_has_resumed(r, child))
        return NULL;
    await_scaling(r, child);
    if (lands && !vertices_land(r, child, json_at(draft, "spec")))
        return NULL;
    /* An autoscaler takes minutes to wake a MonoVertex that a pin has brought down to none. */
    if (!pins && r->kind->autoscaled &&
        json_int_or(json_at(draft, "spec", r->kind->autoscaled), 1) == 0 &&
        !scale_is_manual(json_at(draft, "spec")))
        json_remove_at(draft, "spec", r->kind->autoscaled);
    return child_write_patch(r, child, draft, child_applied(r, child->object));
}

void scale_keep(struct round *r, struct child *child)
{
    if (!child->object || pins_are_met(r, child))
        return;
    if (child->edited) { /* a change may be waiting for this, and has nothing else to say */
        await_scaling(r, child);
        return;
    }
    /* Sources are not stopped for a pause that is off. lifecycle_follow() strikes that out. */
    if (child->record->stopping_since && !child->pause.user && !child->pause.upgrade) {
        r->pending = true;
        return;
    }
    const char *drift = NULL;
    if (pins_are_written(r, child)) {
        drift = drift_describe_differences(r, child, pins_edits(r, child), "spec");
        bool drain_depends_on_it = child->role == ROLE_RETIRED || child->record->stopping_since;
        if (!drift_may_heal(r, drift, drain_depends_on_it))
            return;
    }
    r->pending = true;
    if (r->rollout->suspended || lifecycle_forbids_edits(r, child))
        return;
    struct step *step = write_pins(r, child);
    if (drift)
        drift_heals(step, drift);
}
