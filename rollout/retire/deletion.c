#include "rollout/retire/deletion.h"

#include "rollout/child/guard.h"
#include "rollout/child/pins.h"
#include "rollout/child/scale.h"
#include "rollout/child/settings.h"
#include "rollout/child/vertices.h"
#include "rollout/child/write.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/windows.h"
#include "rollout/retire/cleanup.h"
#include "rollout/retire/pipeline.h"
#include "rollout/trial/moves.h"
#include "rollout/upgrade/pipeline.h"
#include "rollout/upgrade/steering.h"
#include "rollout/upgrade/steps.h"

enum deletion_step {
    DELETION_ORPHANING,
    DELETION_ENDING_TRIAL,
    DELETION_DRAINING,
    DELETION_IN_USE,
    DELETION_DELETING,
    DELETION_FINISHING,
};

/* In a namespace that is being deleted, Numaflow can never finish: a Pipeline waits to create its
 * clean-up Job, which is forbidden there, and its ISB waits for the Pipeline. The pods and buffers
 * go with the namespace, so this is the one place where its finalizer protects nothing. */
static void free_from_numaflow(struct round *r, const json_t *object)
{
    if (!k8s_deleted_at(object) || !r->kind->finalizer ||
        !k8s_has_finalizer(object, r->kind->finalizer))
        return;
    const struct answer *namespace =
        round_ask(r, (struct k8s_request){K8S_GET, &k8s_namespaces, .name = r->namespace},
                  round_keep(r, json_object()));
    if (namespace && k8s_deleted_at(namespace->object))
        round_write(r, K8S_PATCH, r->kind->child, k8s_name(object),
                    k8s_finalizer_patch(object, r->kind->finalizer, false));
}

/* A creation that had no reply may yet land, and would run for ever with no rollout over it. */
static bool may_be_created_late(struct round *r)
{
    msec_t until = round_deadline(r, k8s_deleted_at(r->rollout->object), WRITE_LIFETIME);
    if ((!r->stored->promoted.pending_name && !r->stored->history.has_created_twice) ||
        round_overdue(r, until))
        return false;
    round_wait_until(r, WAIT_LATE_CHILD, until,
                     "Waiting to see whether a request that had no reply yet creates a %s",
                     r->kind->noun);
    return true;
}

/* Only a live read can tell: a child may have been created by a request whose reply was lost. */
static bool no_child_is_left(struct round *r)
{
    const char *name = r->rollout->name;
    const char *reserved = r->stored->promoted.pending_name;
    if (may_be_created_late(r) || (reserved && !round_confirm(r, r->kind->child, reserved, NULL)))
        return false;
    return !k8s_is_label_value(name) ||
           round_confirm_all(r, r->kind->child, round_text(r, LABEL_PARENT "=%s", name), NULL);
}

/* One that waits for a spec to drain on will get none, as no other is going to be promoted. */
static void report_undrained_retired(struct round *r, struct family *family)
{
    if (r->remarks.blocked || !family->parked)
        return;
    const char *message = round_text(r,
                                     "The deletion of the rollout is held back: the retired %s. "
                                     "Drain and delete it, keep it by deleting the rollout again "
                                     "with --cascade=orphan, or accept losing messages with %s",
                                     family->parked, consent_instruction(r));
    if (!k8s_condition_is_true(r->rollout->object, CONDITION_BLOCKED))
        round_announce(r, WARNING, "UpgradeBlocked", "%s", message);
    if (r->status->upgrade.step == UPGRADE_NONE) /* for ArgoCD to offer its button */
        upgrade_enter(r, UPGRADE_BLOCKED);
    r->remarks.blocked = message;
    round_wait(r, WAIT_UPGRADE_BLOCKED, "%s", message);
}

struct change deletion_as_change(const struct round *r, const struct child *child)
{
    return (struct change){
        VERDICT_UPDATE,       CHANGE_DESTRUCTIVE, .cause = "the rollout is being deleted",
        .compared = r->valid, .due = true,        .loses_windows = windows_open_in(child->object)};
}

bool deletion_awaits_users(struct round *r, struct family *family)
{
    return r->kind->platform && consent_to_change(r, &family->promoted) != CONSENT_AT_ONCE &&
           r->kind->platform->is_in_use(r, family);
}

static void drain(struct round *r, struct family *family)
{
    static const struct stage promoted_stages[] = {{NULL, steering_follow}, {pipeline_upgrade},
                                                   {NULL, scale_keep},      {NULL, settings_keep},
                                                   {NULL, vertices_keep},   {0}};
    static const struct stage retired_stages[] = {
        {retire_pipelines}, {report_undrained_retired}, {0}};
    struct child *child = &family->promoted;
    if (child->object) {
        child->change = deletion_as_change(r, child);
        pins_set(r, child, pins_of_waiting_stop(r, child));
        family_run(r, family, promoted_stages);
    }
    family_run(r, family, retired_stages);
    if (r->status->retired && !r->wait.row)
        round_wait(r, WAIT_CHILD_DELETING, "Deleting its retired Pipelines");
}

static void delete_children(struct round *r, const json_t *objects)
{
    JSON_EACH (object, objects) {
        if (k8s_deleted_at(object))
            family_await_removal(r, object);
        else
            child_delete_object(r, object);
    }
}

static void let_go(struct round *r)
{
    round_write(r, K8S_PATCH, &r->kind->resource, r->rollout->name,
                k8s_finalizer_patch(r->rollout->object, ROLLOUT_FINALIZER, false));
}

static enum deletion_step step_of(struct round *r, struct family *family, const json_t *objects)
{
    if (k8s_has_finalizer(r->rollout->object, "orphan"))
        return DELETION_ORPHANING;
    if (r->kind->uses_isb &&
        (family->promoted.object || family->trial.object || r->status->retired)) {
        trial_take_over(r, &family->promoted);
        return status_trial(r->status) ? DELETION_ENDING_TRIAL : DELETION_DRAINING;
    }
    if (json_array_size(objects) == 0)
        return DELETION_FINISHING;
    return deletion_awaits_users(r, family) ? DELETION_IN_USE : DELETION_DELETING;
}

void deletion_follow(struct round *r, struct family *family)
{
    const json_t *objects = family_all(r, family);
    bool released = guard_release(r, k8s_has_finalizer(r->rollout->object, "orphan"));
    r->pending = true;
    JSON_EACH (object, objects)
        free_from_numaflow(r, object);
    switch (step_of(r, family, objects)) {
    case DELETION_ORPHANING:
        upgrade_end(r);
        if (released)
            let_go(r);
        break;
    case DELETION_ENDING_TRIAL:
        trial_end(r, false, "the rollout is being deleted");
        break;
    case DELETION_DRAINING:
        drain(r, family);
        break;
    case DELETION_IN_USE:
        if (r->kind->platform->while_in_use && family->promoted.object)
            family_run(r, family, r->kind->platform->while_in_use);
        else
            upgrade_end(r);
        break;
    case DELETION_DELETING:
        upgrade_end(r);
        delete_children(r, objects);
        break;
    case DELETION_FINISHING:
        upgrade_end(r);
        if (released && no_child_is_left(r) && (!r->kind->uses_isb || cleanup_is_over(r)))
            let_go(r);
        break;
    }
}
