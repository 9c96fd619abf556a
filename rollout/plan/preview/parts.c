#include "rollout/plan/preview/parts.h"

#include "rollout/api/riders.h"
#include "rollout/child/names.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/address.h"
#include "rollout/observe/drain.h"
#include "rollout/sync/permission.h"
#include "rollout/upgrade/attempt.h"

void preview_step(struct round *r, const char *step, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_array_append_new(json_at(r->preview, "steps"),
                          json_pack("{s:s, s:o}", "step", step, "message",
                                    json_message("%s", round_vtext(r, format, args))));
    va_end(args);
}

void preview_buffers(struct round *r, const json_t *pipeline, const json_t *after)
{
    pipeline_lost_buffers(pipeline, after, json_at(r->preview, "deletedBuffers"));
}

const char *preview_if_undrained(const struct child *child, enum consent consent)
{
    if (drain_ruling(&(struct drain){DRAIN_FAILED}, child->change.class, consent) == RULING_HOLD)
        return child->pause.user ? "block" : "resume and block";
    return child->change.class >= CHANGE_DESTRUCTIVE ? "go on, and lose what is in the buffers"
                                                     : "go on with a Warning";
}

void preview_drain(struct round *r, const struct child *child, enum consent consent)
{
    const char *name = child->name;
    const char *otherwise = preview_if_undrained(child, consent);
    if (child->request.ids)
        preview_step(r, "Pausing", "Keep %s paused. If it has not drained, %s", name, otherwise);
    else if (child_is_paused(child))
        preview_step(r, "Pausing", "Check that %s has drained in its pause. If it has not, %s",
                     name, otherwise);
    else
        preview_step(
            r, "Pausing",
            "%s %s and let it drain for as long as its backlog falls, up to %s. If it does "
            "not drain, %s",
            scale_has_fixed_vertex(child_spec(child)) ? "Stop the sources of" : "Pause", name,
            duration_format(drain_limit(r, r->rollout)).text, otherwise);
}

bool preview_has_drained(struct round *r, struct child *child)
{
    return child_is_paused(child) && drain_of_own_child(r, child).state == DRAIN_DONE;
}

bool preview_skips_drain(struct round *r, struct child *child, enum consent consent)
{
    return consent == CONSENT_AT_ONCE && !preview_has_drained(r, child);
}

const char *preview_pause_holds(struct round *r, struct child *child, enum consent consent)
{
    struct attempt attempt = attempt_follow(r, child, consent);
    return !r->halted && attempt.ruling == RULING_HOLD ? attempt.undrained : NULL;
}

bool preview_failed_pause(struct round *r, struct child *child, enum consent consent)
{
    bool stays_paused = child->pause.user && child_is_paused(child);
    const char *cause = stays_paused ? preview_pause_holds(r, child, consent) : NULL;
    if (cause)
        preview_step(r, "Blocked", "Wait for a resume or for consent, as %s", cause);
    return cause != NULL;
}

void preview_windows(struct round *r, const char *reduce, bool needs_consent)
{
    if (needs_consent)
        preview_step(r, "Blocked",
                     "Wait for consent to losing the open windows of reduce vertex %s, by %s",
                     reduce, consent_instruction(r));
    else
        preview_step(r, "Undrained", "Lose the open windows of reduce vertex %s, with a Warning",
                     reduce);
}

void preview_set_route(struct round *r, const struct route *route)
{
    static const char *const names[] = {
        [ROUTE_NONE] = "none",   [ROUTE_DIRECT] = "direct",       [ROUTE_TRIAL] = "trial",
        [ROUTE_DRAIN] = "drain", [ROUTE_UNDRAINED] = "undrained", [ROUTE_BLOCKED] = "blocked",
    };
    json_put_at(r->preview, json_string(names[route->way]), "route");
}

void preview_foresee(struct round *r, const char *effect, bool happens)
{
    if (happens && !r->rollout->suspended)
        json_put_at(r->preview, json_true(), effect);
}

/* An ISB that is only just being created has nothing to say for itself. */
void preview_obstacle(struct round *r, const struct child *child)
{
    const json_t *isb = round_get(r, STORE_ISBS, child->target.isb);
    if (isb && !json_at(isb, "status"))
        preview_step(r, "Wait", "Wait for ISB %s to be healthy", child->target.isb);
    else
        preview_step(r, "Wait", "Wait for %s", child->isb.obstacle);
}

/* Only kinds and names, as a rider may be a Secret. */
void preview_new_riders(struct round *r, const char *object, bool on_trial)
{
    AUTO_JSON json_t *manifests =
        riders_render(r->kind, r->rollout->object, object, r->rollout->spec, false);
    AUTO_JSON json_t *titles = json_array();
    JSON_EACH (manifest, manifests)
        json_array_append_new(titles, json_string(manifest_title(r, manifest)));
    bool has_autoscaler = on_trial && json_find(manifests, "kind", "HorizontalPodAutoscaler");
    if (json_array_size(titles) > 0)
        preview_step(r, "Rider", "Create its riders: %s%s", round_list(r, titles),
                     has_autoscaler ? ". An autoscaler waits for the promotion" : "");
}

void preview_write(struct round *r, const struct child *child)
{
    if (child->change.class != CHANGE_REPLACE) {
        preview_step(r, "Update", "Update %s %s in place", r->kind->noun, child->name);
        return;
    }
    const char *name = str_or(address_kept_name(r), str_or(name_next(r, child), "another"));
    preview_step(r, "Replace",
                 r->kind->hosts_buffers ? "Beside %s %s, create %s" : "Delete %s %s and create %s",
                 r->kind->noun, child->name, name);
    preview_new_riders(r, name, false);
}

void preview_successor(struct round *r, const struct child *child, const char *role)
{
    const char *name = str_or(name_next(r, child), "another");
    json_put_at(r->preview, json_incref(child_new(r, child, name, &(json_t *){NULL})), role);
}

void preview_count_as_direct(struct round *r, const char *cause)
{
    json_object_update_missing_new(
        r->preview,
        json_pack("{s:s, s:s}", "class", change_class_name(CHANGE_DIRECT), "cause", cause));
}
