#include "rollout/child/scale.h"

#include "rollout/child/drift.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/scale.h"

/* Numaflow leaves a Vertex at the replicas that a pin gave it, if its own bounds allow those, and
 * with autoscaling off nothing raises them again. So a pin goes back up before it is lifted,
 * which has that effect only on a running Pipeline. Returns those pins, or NULL if none has to. */
static const json_t *landing_pins(struct round *r, const struct child *child)
{
    json_t *draft = child_draft(r, child);
    pins_apply(r, child, draft);
    const json_t *history = r->status->progressive.pod_counts;
    AUTO_JSON json_t *live = scale_workloads(child_spec(child));
    AUTO_JSON json_t *lifted = scale_workloads(json_at(draft, "spec"));
    json_t *pins = round_keep(r, json_object());
    bool raises = false;
    JSON_EACH_MEMBER (name, workload, lifted) {
        const json_t *scale = json_at(live, name, "scale");
        int64_t pinned = json_int_at(scale, "max");
        int64_t pods = MIN(MAX(json_int_at(history, name), 1), scale_most_pods(workload));
        if (!scale_is_zero(workload) && (!scale || json_equal(scale, json_at(workload, "scale"))))
            continue;
        json_put_at(pins, json_integer(MAX(pods, scale_is_zero(workload) ? 0 : pinned)), name);
        raises |= pods > pinned;
    }
    return raises ? pins : NULL;
}

/* Whether Numaflow has passed the last pins on to the Vertices, or has had its time for that. */
static bool have_landed(struct round *r, const struct child *child)
{
    return numaflow_has_deployed(child->object) || numaflow_has_refused(child->object) ||
           !round_await(r, WAIT_SCALING_BACK, child->record->changed_at,
                        "Waiting for Numaflow to scale Pipeline %s back", child->name);
}

static struct step *write_pins(struct round *r, struct child *child)
{
    const json_t *pins = child->pins;
    if (!pins && r->kind->uses_isb && !child_is_paused(child)) {
        pins = landing_pins(r, child);
        if (pins ? !lifecycle_has_resumed(r, child) : !have_landed(r, child))
            return NULL;
    }
    json_t *draft = child_draft(r, child);
    if (pins)
        pins_put(r, child, draft, pins);
    else
        pins_apply(r, child, draft);
    /* An autoscaler takes minutes to wake a MonoVertex that a pin has brought down to none. */
    if (!pins && r->kind->autoscaled &&
        json_int_or(json_at(draft, "spec", r->kind->autoscaled), 1) == 0 &&
        !scale_is_manual(json_at(draft, "spec")))
        json_remove_at(draft, "spec", r->kind->autoscaled);
    round_wait(r, WAIT_SCALING, "Scaling %s %s", r->kind->noun, child->name);
    return child_write_patch(r, child, draft, child_applied(r, child->object));
}

void scale_keep(struct round *r, struct child *child)
{
    if (!child->object || child->edited || pins_are_met(r, child))
        return;
    const char *drift = NULL;
    if (pins_are_written(r, child)) {
        drift = drift_describe_differences(r, child, pins_edits(r, child), "spec");
        if (!drift_may_heal(r, drift, child->role == ROLE_RETIRED))
            return;
    }
    r->pending = true;
    if (r->rollout->suspended || lifecycle_forbids_edits(r, child))
        return;
    struct step *step = write_pins(r, child);
    if (drift)
        drift_heals(step, drift);
}
