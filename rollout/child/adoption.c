/* Adopting is one write: the label that makes the object this rollout's. Of two rollouts that want
 * the same object only one can make it, and the ordinary stages do the rest. */
#include "rollout/child/adoption.h"

#include "heal/path.h"
#include "rollout/api/deployers.h"
#include "rollout/api/render.h"
#include "rollout/observe/platform.h"

#include <string.h>

static const char *last_child_name(const struct round *r)
{
    return r->stored->promoted.record.name;
}

static const char *annotated_name(const struct round *r)
{
    return str_or(k8s_annotation(r->rollout->object, ANNOTATION_ADOPT), NULL);
}

/* The annotation is about the first child only, so it is spent once status has one. */
static const char *name_to_adopt(const struct round *r)
{
    return last_child_name(r) ? NULL : annotated_name(r);
}

static void refuse(struct round *r, const char *reason, const char *message)
{
    round_fail(r, reason, "%s", message);
    r->valid = false;
}

/* rollout_check() leaves room for the names that Trimtab gives, and an adopted one may be longer.
 */
static void check_name_length(struct round *r, const char *name)
{
    if (!r->valid ||
        strlen(name) <= strlen(round_text(r, "%s-%d", r->rollout->name, LAST_CHILD_NUMBER)))
        return;
    CLEANUP(problems_free) struct problems problems = problems_new();
    for (const char *const *key = JSON_PATH("spec", r->kind->definition, "spec"); *key; key++)
        path_push_key(problems.path, *key);
    AUTO_JSON json_t *spec = render_for_child(r->rollout->spec, r->kind, r->namespace, name);
    r->kind->validate(spec, strlen(name), &problems);
    if (json_array_size(problems.found) == 0)
        return;
    AUTO_BUF struct buf text = {0};
    problem_format(json_array_get(problems.found, 0), &text);
    refuse(r, "InvalidSpec", round_text(r, "For %s %s, %s", r->kind->noun, name, text.data));
}

/* Whether its controller is a rollout that is gone, as after a finalizer was removed by force. */
static bool is_left_behind(struct round *r, const json_t *object)
{
    const char *rollout = family_controller_name(r->kind, object);
    return k8s_is_dns_name(rollout) && !round_peek(r, store_of_rollouts(r->kind), rollout).start &&
           round_confirm(r, &r->kind->resource, rollout, NULL);
}

/* "Kind name" of whoever has the object, or NULL. */
static const char *owner_of(struct round *r, const json_t *object)
{
    const json_t *rollout = family_parent(r, r->kind, object);
    const json_t *controller = k8s_controller(object);
    if (rollout)
        return round_text(r, "%s %s", r->kind->resource.kind, k8s_name(rollout));
    if (!controller || is_left_behind(r, object))
        return NULL;
    return round_text(r, "%s %s", str_or(json_str_at(controller, "kind"), ""),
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

static void take(struct round *r, struct child *child, const json_t *object)
{
    if (r->input->preview) {
        child->object = object;
        child->name = k8s_name(object);
        family_record_child(r, child);
        return;
    }
    json_t *patch = k8s_patch_for(object, json_object());
    drop_tracking(patch, object, "labels");
    drop_tracking(patch, object, "annotations");
    if (k8s_controller(object))
        drop_controller(patch, object);
    k8s_set_label(patch, LABEL_PARENT, r->rollout->name);
    k8s_set_label(patch, LABEL_STATE, STATE_PROMOTED);
    step_announce(round_write(r, K8S_PATCH, r->kind->child, k8s_name(object), patch), NORMAL,
                  "Adopted", "Adopted %s %s", r->kind->noun, k8s_name(object));
    r->halted = true;
}

static void await_its_end(struct round *r, const json_t *object)
{
    family_await_removal(r, object);
    r->halted = true;
}

static void adopt(struct round *r, struct child *child, const json_t *object)
{
    const char *owner = owner_of(r, object);
    const char *reserved = str_or(child->stored->pending_name, NULL);
    check_name_length(r, k8s_name(object));
    if (owner)
        round_wake_at(r, r->now + UNWATCHED_POLL); /* its going need not change the object */
    if (k8s_deleted_at(object))
        await_its_end(r, object);
    else if (owner)
        refuse(r, "NotOurs",
               round_text(r,
                          "%s %s belongs to %s, and cannot be adopted. Delete that with "
                          "--cascade=orphan, or correct the annotation " ANNOTATION_ADOPT,
                          r->kind->noun, k8s_name(object), owner));
    /* A child may have been created by a request whose reply was lost. */
    else if (r->valid && (!r->rollout->suspended || r->input->preview) &&
             (!reserved || round_confirm(r, r->kind->child, reserved, NULL)))
        take(r, child, object);
}

/* The object with the rollout's own name, unless it is the child of any rollout. */
static const json_t *plain_namesake(struct round *r)
{
    const json_t *object = round_get(r, store_of_children(r->kind), r->rollout->name);
    return family_parent(r, r->kind, object) ? NULL : object;
}

static const char *way_out(struct round *r, const json_t *namesake)
{
    const char *owner = owner_of(r, namesake);
    if (last_child_name(r))
        return "It is not the one that this rollout had: stop whatever applies it, and delete it";
    if (owner)
        return round_text(r, "It belongs to %s: remove it there, or rename the rollout", owner);
    return round_text(r,
                      "Take it over as it runs with the annotation " ANNOTATION_ADOPT
                      "=%s on the rollout, or delete it, or rename the rollout",
                      k8s_name(namesake));
}

static void keep_clear_of_namesake(struct round *r)
{
    const json_t *namesake = plain_namesake(r);
    if (namesake && k8s_deleted_at(namesake))
        await_its_end(r, namesake);
    else if (namesake)
        refuse(r, "NotOurs",
               round_text(r, "%s %s exists already, so no second one is started beside it. %s",
                          r->kind->noun, k8s_name(namesake), way_out(r, namesake)));
}

static void find_first_child(struct round *r, struct child *child)
{
    const char *name = name_to_adopt(r);
    if (name && !k8s_is_dns_name(name)) {
        refuse(r, "InvalidSpec",
               round_text(r,
                          "metadata.annotations[\"" ANNOTATION_ADOPT "\"]: must be the name of "
                          "the %s to take over; correct it, or remove it",
                          r->kind->child->kind));
        return;
    }
    const json_t *object = round_get(r, store_of_children(r->kind), name);
    if (object)
        adopt(r, child, object);
    /* With nothing to adopt it starts a child of its own, but not on the word of a cache. */
    else if (!name || child->stored->pending_name || round_confirm(r, r->kind->child, name, NULL))
        keep_clear_of_namesake(r);
}

/* The rollout runs already, and stopping it would help nobody. */
static void mention_namesake(struct round *r, const struct child *child)
{
    const json_t *namesake = plain_namesake(r);
    if (namesake && !k8s_deleted_at(namesake))
        r->remarks.calm =
            round_text(r,
                       "%s %s runs beside %s, and is not this rollout's. Only a rollout "
                       "that has had no child adopts one: drain and delete it",
                       r->kind->noun, k8s_name(namesake), child->name);
}

void adoption_find(struct round *r, struct child *child)
{
    if (child->object) {
        check_name_length(r, child->name);
        mention_namesake(r, child);
    } else if (!last_child_name(r) || streq(last_child_name(r), r->rollout->name)) {
        find_first_child(r, child);
    }
}

/* An ISB's rollout is applied before those of its pipelines, and until they have been adopted too,
 * nothing can drain them. A replacement leaves them their ISB. */
const char *adoption_pipelines_in_the_way(struct round *r, const struct child *child)
{
    bool in_place = child->change.class > CHANGE_DIRECT && child->change.class < CHANGE_REPLACE;
    if (!in_place || !child->change.due || !streq(child->name, annotated_name(r)) ||
        child->record->hash)
        return NULL;
    const json_t *plain = platform_users_of(r, child->object).unmanaged;
    return json_array_size(plain) > 0 ? round_list(r, plain) : NULL;
}

void adoption_hold_isb_change(struct round *r, struct child *child)
{
    const char *pipelines = adoption_pipelines_in_the_way(r, child);
    if (!pipelines)
        return;
    child->change.due = false;
    round_wait(r, WAIT_PLAIN_PIPELINES,
               "The adopted ISB %s differs from the rollout (%s), and that change waits while "
               "no PipelineRollout can drain %s. Adopt them too, or declare the ISB as it runs",
               child->name, child->change.cause, pipelines);
}
