#include "rollout/record/rollout.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/record/conditions.h"
#include "rollout/record/retirement.h"

struct rollout rollout_read(const struct rollout_kind *kind, const json_t *object, msec_t now)
{
    struct rollout rollout = {
        .kind = kind,
        .object = object,
        .name = k8s_name(object),
        .spec = rollout_spec(kind, object),
        .strategy = json_at(object, "spec", "strategy"),
        .deleting = k8s_deleted_at(object) != 0,
        .suspended = rollout_is_suspended(object, now),
        .suspension = k8s_annotation(object, ANNOTATION_SUSPEND),
        .status = status_read(kind, object),
    };
    rollout.hash = rollout.status.spec_hash;
    rollout.declared_hash = str_or(rollout.status.substitute.declared_hash, rollout.hash);
    return rollout;
}

struct child_record rollout_record_of(const struct rollout *rollout, const json_t *child)
{
    const struct status *status = &rollout->status;
    const struct child_record records[] = {status->promoted.record, status->trial.child.record,
                                           retirement_read(status, k8s_name(child)).child.record};
    for (size_t i = 0; i < COUNT(records); i++)
        if (records[i].source && streq(records[i].uid, k8s_uid(child)))
            return records[i];
    return (struct child_record){0};
}

bool rollout_has_substitute(const struct rollout *rollout)
{
    const struct substitute_record *substitute = &rollout->status.substitute;
    return substitute->reason && streq(substitute->declared_hash, rollout->declared_hash);
}

bool rollout_spec_is_new(const struct rollout *rollout)
{
    return run_is_superseded(&rollout->status.history.run, rollout->hash);
}

/* A bad spec is often healthy until its first message, so a spec is judged when the next comes. */
const char *rollout_last_good(const struct rollout *rollout)
{
    const struct status *status = &rollout->status;
    bool was_good =
        status->phase == PHASE_DEPLOYED && condition_is_true(status->conditions, CONDITION_HEALTHY);
    bool is_new =
        !streq(status->spec_hash, rollout->hash) && !streq(status->last_good, rollout->hash);
    return was_good && is_new ? status->spec_hash : status->last_good;
}

bool rollout_declares_last_good(const struct rollout *rollout)
{
    return rollout->status.last_good && streq(rollout->status.last_good, rollout->hash);
}

bool rollout_is_returning(const struct rollout *rollout)
{
    return !rollout->deleting && rollout_declares_last_good(rollout) &&
           !streq(rollout->status.promoted.record.hash, rollout->hash);
}

bool rollout_lacks_records(const struct rollout *rollout)
{
    return status_is_blank(&rollout->status) || rollout->status.recovery.pending;
}
