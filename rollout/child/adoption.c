/* Adopting is one write: the label that makes the object this rollout's. Of two rollouts that want
 * the same object only one can make it, and the ordinary stages do the rest. */
#include "rollout/child/adoption.h"

#include "heal/path.h"
#include "rollout/api/check.h"
#include "rollout/api/deployers.h"
#include "rollout/api/render.h"
#include "rollout/observe/family.h"
#include "rollout/observe/platform.h"
#include "rollout/plan/stages.h"
#include "rollout/trial/trial.h"

#include <string.h>

static const char *last_child_name(const struct planner *p)
{
    return json_str_at(p->known, "child", "name");
}

static const char *annotated_name(const struct planner *p)
{
    return str_or(k8s_annotation(p->rollout, ANNOTATION_ADOPT), NULL);
}

/* The annotation is about the first child only, so it is spent once status has one. */
static const char *name_to_adopt(const struct planner *p)
{
    return last_child_name(p) ? NULL : annotated_name(p);
}

static void refuse(struct planner *p, const char *reason, const char *message)
{
    planner_fail(p, reason, "%s", message);
    p->valid = false;
}

/* plan_check() leaves room for the names that Trimtab gives, and an adopted one may be longer. */
static void check_name_length(struct planner *p, const char *name)
{
    if (!p->valid ||
        strlen(name) <= strlen(planner_text(p, "%s-%d", k8s_name(p->rollout), LAST_CHILD_NUMBER)))
        return;
    CLEANUP(problems_free) struct problems problems = problems_new();
    for (const char *const *key = JSON_PATH("spec", p->kind->definition, "spec"); *key; key++)
        path_push_key(problems.path, *key);
    AUTO_JSON json_t *spec =
        render_for_child(rollout_spec(p->kind, p->rollout), p->kind, p->namespace, name);
    p->kind->validate(spec, strlen(name), &problems);
    if (json_array_size(problems.found) == 0)
        return;
    AUTO_BUF struct buf text = {0};
    problem_format(json_array_get(problems.found, 0), &text);
    refuse(p, "InvalidSpec", planner_text(p, "For %s %s, %s", p->kind->noun, name, text.data));
}

/* Whether its controller is a rollout that is gone, as after a finalizer was removed by force. */
static bool is_left_behind(struct planner *p, const json_t *object)
{
    const char *rollout = family_controller_name(p->kind, object);
    return k8s_is_dns_name(rollout) &&
           !planner_peek(p, store_of_rollouts(p->kind), rollout).start &&
           planner_confirm(p, &p->kind->resource, rollout, NULL);
}

/* "Kind name" of whoever has the object, or NULL. */
static const char *owner_of(struct planner *p, const json_t *object)
{
    const json_t *rollout = family_parent(p, p->kind, object);
    const json_t *controller = k8s_controller(object);
    if (rollout)
        return planner_text(p, "%s %s", p->kind->resource.kind, k8s_name(rollout));
    if (!controller || is_left_behind(p, object))
        return NULL;
    return planner_text(p, "%s %s", str_or(json_str_at(controller, "kind"), ""),
                        str_or(json_str_at(controller, "name"), ""));
}

/* Or its deployer would go on taking it for an object that has left Git, and prune it. */
static void drop_tracking(json_t *patch, const json_t *object, const char *field)
{
    JSON_EACH_MEMBER (key, value, json_at(object, "metadata", field))
        if (deployer_key_of(key) == DEPLOYER_TRACKING)
            json_put_at(patch, json_null(), "metadata", field, key);
}

static void drop_controller(json_t *patch, const json_t *object)
{
    json_t *others = json_array();
    const json_t *owners = k8s_owners(object);
    JSON_EACH (owner, owners)
        if (owner != k8s_controller(object))
            json_array_append(others, owner);
    json_put_at(patch, others, "metadata", "ownerReferences");
}

static void take(struct planner *p, const json_t *object)
{
    if (p->input->preview) {
        p->child = object;
        plan_record_child(p);
        return;
    }
    json_t *patch = k8s_patch_for(object, json_object());
    drop_tracking(patch, object, "labels");
    drop_tracking(patch, object, "annotations");
    if (k8s_controller(object))
        drop_controller(patch, object);
    k8s_set_label(patch, LABEL_PARENT, k8s_name(p->rollout));
    k8s_set_label(patch, LABEL_STATE, STATE_PROMOTED);
    step_announce(planner_write(p, K8S_PATCH, p->kind->child, k8s_name(object), patch), NORMAL,
                  "Adopted", "Adopted %s %s", p->kind->noun, k8s_name(object));
    p->halted = true;
}

static void await_its_end(struct planner *p, const json_t *object)
{
    await_removal(p, object);
    p->halted = true;
}

static void adopt(struct planner *p, const json_t *object)
{
    const char *owner = owner_of(p, object);
    const char *reserved = str_or(json_str_at(p->known, "pendingChild"), NULL);
    check_name_length(p, k8s_name(object));
    if (owner)
        planner_wake_at(p, p->now + UNWATCHED_POLL); /* its going need not change the object */
    if (k8s_deleted_at(object))
        await_its_end(p, object);
    else if (owner)
        refuse(p, "NotOurs",
               planner_text(p,
                            "%s %s belongs to %s, and cannot be adopted. Delete that with "
                            "--cascade=orphan, or correct the annotation " ANNOTATION_ADOPT,
                            p->kind->noun, k8s_name(object), owner));
    /* A child may have been created by a request whose reply was lost. */
    else if (p->valid && (!p->suspended || p->input->preview) &&
             (!reserved || planner_confirm(p, p->kind->child, reserved, NULL)))
        take(p, object);
}

/* The object with the rollout's own name, unless it is the child of any rollout. */
static const json_t *plain_namesake(struct planner *p)
{
    const json_t *object = planner_get(p, store_of_children(p->kind), k8s_name(p->rollout));
    return family_parent(p, p->kind, object) ? NULL : object;
}

static const char *way_out(struct planner *p, const json_t *namesake)
{
    const char *owner = owner_of(p, namesake);
    if (last_child_name(p))
        return "It is not the one that this rollout had: stop whatever applies it, and delete it";
    if (owner)
        return planner_text(p, "It belongs to %s: remove it there, or rename the rollout", owner);
    return planner_text(p,
                        "Take it over as it runs with the annotation " ANNOTATION_ADOPT
                        "=%s on the rollout, or delete it, or rename the rollout",
                        k8s_name(namesake));
}

static void keep_clear_of_namesake(struct planner *p)
{
    const json_t *namesake = plain_namesake(p);
    if (namesake && k8s_deleted_at(namesake))
        await_its_end(p, namesake);
    else if (namesake)
        refuse(p, "NotOurs",
               planner_text(p, "%s %s exists already, so no second one is started beside it. %s",
                            p->kind->noun, k8s_name(namesake), way_out(p, namesake)));
}

static void find_first_child(struct planner *p)
{
    const char *name = name_to_adopt(p);
    if (name && !k8s_is_dns_name(name)) {
        refuse(p, "InvalidSpec",
               planner_text(p,
                            "metadata.annotations[\"" ANNOTATION_ADOPT "\"]: must be the name of "
                            "the %s to take over; correct it, or remove it",
                            p->kind->child->kind));
        return;
    }
    const json_t *object = planner_get(p, store_of_children(p->kind), name);
    if (object)
        adopt(p, object);
    /* With nothing to adopt it starts a child of its own, but not on the word of a cache. */
    else if (!name || json_at(p->known, "pendingChild") ||
             planner_confirm(p, p->kind->child, name, NULL))
        keep_clear_of_namesake(p);
}

/* The rollout runs already, and stopping it would help nobody. */
static void mention_namesake(struct planner *p)
{
    const json_t *namesake = plain_namesake(p);
    if (namesake && !k8s_deleted_at(namesake))
        p->remark = planner_text(p,
                                 "%s %s runs beside %s, and is not this rollout's. Only a rollout "
                                 "that has had no child adopts one: drain and delete it",
                                 p->kind->noun, k8s_name(namesake), k8s_name(p->child));
}

void plan_adoption(struct planner *p)
{
    if (p->child) {
        check_name_length(p, k8s_name(p->child));
        mention_namesake(p);
    } else if (!last_child_name(p) || streq(last_child_name(p), k8s_name(p->rollout))) {
        find_first_child(p);
    }
}

/* An ISB's rollout is applied before those of its pipelines, and until they have been adopted too,
 * nothing can drain them. Returns their names, or NULL. A replacement leaves them their ISB. */
static const char *pipelines_in_the_way(struct planner *p)
{
    bool in_place = p->change.class > CHANGE_DIRECT && p->change.class < CHANGE_REPLACE;
    if (p->kind != ISB_ROLLOUT || !in_place || !p->change.due ||
        !streq(k8s_name(p->child), annotated_name(p)) || json_at(p->status, "child", "hash"))
        return NULL;
    const json_t *plain = platform_users_of(p, p->child).unmanaged;
    return json_array_size(plain) > 0 ? planner_list(p, plain) : NULL;
}

void plan_adopted_isb(struct planner *p)
{
    const char *pipelines = pipelines_in_the_way(p);
    if (!pipelines)
        return;
    p->change.due = false;
    planner_wait(p, "PlainPipelines", 0,
                 "The adopted ISB %s differs from the rollout (%s), and that change waits while "
                 "no PipelineRollout can drain %s. Adopt them too, or declare the ISB as it runs",
                 k8s_name(p->child), p->change.cause, pipelines);
}

static void put_step_first(struct planner *p, const char *step, const char *message)
{
    json_array_insert_new(
        json_at(p->preview, "steps"), 0,
        json_pack("{s:s, s:o}", "step", step, "message", json_message("%s", message)));
}

void plan_adoption_preview(struct planner *p)
{
    const char *pipelines = trial_is_asked_for(p) ? NULL : pipelines_in_the_way(p);
    if (pipelines) {
        put_step_first(p, "Wait", planner_text(p, "Wait for rollouts to adopt %s", pipelines));
        json_remove_at(p->preview, "unmanagedPipelines"); /* by then there are none */
    }
    if (!p->child || family_parent(p, p->kind, p->child))
        return;
    put_step_first(
        p, "Adopt",
        planner_text(p, "Take over %s %s as it runs", p->kind->noun, k8s_name(p->child)));
    json_put_at(p->preview, json_deep_copy(p->child), "adopted");
}
