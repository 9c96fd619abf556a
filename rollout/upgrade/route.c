#include "rollout/upgrade/route.h"

#include "rollout/api/limits.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/address.h"
#include "rollout/observe/windows.h"
#include "rollout/record/conditions.h"
#include "rollout/upgrade/stakes.h"

const char *route_trial_obstacle(struct round *r, const struct child *child)
{
    const char *reduce =
        str_or(pipeline_reduce_vertex(r->rollout->spec), pipeline_reduce_vertex(child_spec(child)));
    if (reduce)
        return round_text(r, "two copies of reduce vertex %s would split its windows", reduce);
    if (round_peek(r, store_of_children(r->kind), child->name).length > HELD_LIMIT)
        return "its spec is too large for status to keep a copy";
    return address_trial_obstacle(r, child);
}

/* What a child that has a trial already needs is made in place. So is what is risky only for a
 * reduce, whose windows a move to a trial ISB would drop. */
static bool asks_for_trial(const struct round *r, const struct child *child)
{
    const struct change *change = &child->change;
    bool is_worth_one = (change->class > CHANGE_DIRECT && !change->only_for_reduce) ||
                        (change->wants_trial && change->verdict != VERDICT_DRIFT);
    return is_worth_one && r->strategy == STRATEGY_PROGRESSIVE && r->kind->trial.assess &&
           !child->held && !r->rollout->deleting;
}

struct route route_of(struct round *r, const struct child *child)
{
    struct route route = {child->change.class == CHANGE_NONE ? ROUTE_NONE : ROUTE_DIRECT};
    if (asks_for_trial(r, child)) {
        route.no_trial = route_trial_obstacle(r, child);
        if (!route.no_trial)
            return (struct route){ROUTE_TRIAL};
    }
    if (child->change.class > CHANGE_DIRECT && r->kind->route)
        r->kind->route(r, child, &route);
    return route;
}

/* Numaflow may have written nothing yet, or may not be there at all. */
static bool was_never_built(const struct round *r, const struct child *child)
{
    return !json_at(child->object, "status", "phase") &&
           !k8s_has_finalizer(child->object, r->kind->finalizer);
}

bool route_has_nothing_to_lose(const struct round *r, const struct child *child)
{
    return !pipeline_has_ingested(child->object) ||
           (child->isb.home_is_gone && !windows_open_in(child->object)) ||
           (r->rollout->deleting && was_never_built(r, child));
}

/* `Hold` keeps old messages from new code, which the last good spec does not bring. */
static enum consent consent_for(const struct round *r, const struct child *child)
{
    enum consent consent = consent_to_change(r, child);
    bool returns = child->change.class == CHANGE_RISKY && rollout_is_returning(r->rollout);
    return consent == CONSENT_HOLD && returns ? CONSENT_AUTO : consent;
}

void route_pipeline(struct round *r, const struct child *child, struct route *route)
{
    if (route_has_nothing_to_lose(r, child))
        return;
    enum consent consent = consent_for(r, child);
    const char *lost_by_pause = windows_lost_by_pause(child->object);
    bool may_skip = child->change.class == CHANGE_RISKY && consent != CONSENT_HOLD;
    route->reduce = windows_lost_by_change(child);
    route->awaits_rest = r->strategy != STRATEGY_NONE;
    if (lost_by_pause && may_skip && !child->pause.user) {
        route->way = ROUTE_UNDRAINED;
        route->spared = lost_by_pause;
        route->rests_sources = child->change.restarts_source && route->awaits_rest;
        route->undrained = round_text(
            r, "Pipeline %s is not paused, as that would drop the open windows of reduce vertex %s",
            child->name, lost_by_pause);
    } else if (r->strategy == STRATEGY_NONE && !r->rollout->deleting) {
        route->way = ROUTE_UNDRAINED;
        route->undrained = "no-strategy skips the drain";
    } else if (child_returns_from_failure(r, child) && !route->reduce && !lost_by_pause &&
               !pipeline_source_rest(child_spec(child))) {
        route->way = ROUTE_UNDRAINED;
        route->undrained = "a return to the last good spec does not wait for a failed one to drain";
    } else {
        route->reduce = str_or(route->reduce, lost_by_pause);
        route->way = route->reduce && consent < CONSENT_PROCEED ? ROUTE_BLOCKED : ROUTE_DRAIN;
    }
    bool has_windows = route->reduce || windows_are_in_pods(child->object);
    route->consent = has_windows ? MIN(consent, CONSENT_PROCEED) : consent;
}

/* A replacement leaves the platform as it is, and each pipeline moves by its own strategy. */
static void expose_pipelines(struct round *r, const struct child *child, struct route *route,
                             const char *why)
{
    struct platform_users users = platform_users_of(r, child->object);
    const json_t *exposed = platform_users_all(r, &users);
    if (json_array_size(exposed) == 0 || child->change.class == CHANGE_REPLACE)
        return;
    route->way = ROUTE_UNDRAINED;
    route->undrained = round_text(r, "%s the drain of %s", why, round_list(r, exposed));
}

/* `obstacle` says what keeps the pipelines from being drained, or is NULL. */
static void guard_pipelines(struct round *r, const struct child *child, struct route *route,
                            const char *obstacle)
{
    struct platform_users users = platform_users_of(r, child->object);
    struct stakes stakes = stakes_of(r, child, &users);
    enum consent consent = consent_to_change(r, child);
    route->consent = stakes.has_windows ? MIN(consent, CONSENT_PROCEED) : consent;
    route->reduce = stakes.reduce;
    route->spared = stakes.is_spared ? stakes.reduce : NULL;
    route->unpaused = stakes.unpaused;
    if (obstacle)
        expose_pipelines(r, child, route, obstacle);
    else
        route->way = ROUTE_DRAIN;
    if (stakes.blocker)
        route->way = ROUTE_BLOCKED;
    if (route->undrained && stakes.reduce)
        route->undrained = round_text(r, "%s, and %s", route->undrained, stakes.loss);
}

void route_isb(struct round *r, const struct child *child, struct route *route)
{
    if (child->change.class == CHANGE_REPLACE)
        return;
    if (r->strategy == STRATEGY_NONE)
        expose_pipelines(r, child, route, "no-strategy skips");
    else if (child_returns_from_failure(r, child))
        guard_pipelines(r, child, route, "a return from a failed spec skips");
    else
        guard_pipelines(r, child, route, NULL);
}

/* Such a controller pauses nothing, so waiting for it would keep a bad version in place. One that
 * is overdue only since its objects could not be written, or may not be, runs all the while. */
static bool controller_is_down(const struct round *r, const struct child *child)
{
    struct status status = rollout_read(INSTALLATION, child->object, r->now).status;
    struct condition health = condition_read(status.conditions, CONDITION_HEALTHY);
    msec_t installed = condition_read(status.conditions, CONDITION_DEPLOYED).since;
    bool stays_unready = status.phase != PHASE_PENDING && !streq(health.status, "True") &&
                         r->now > MAX(health.since, installed) + r->deadlines->failure;
    return streq(health.reason, "Degraded") || (child->record->overdue && stays_unready);
}

void route_controller(struct round *r, const struct child *child, struct route *route)
{
    if (r->strategy == STRATEGY_NONE)
        expose_pipelines(r, child, route, "no-strategy skips");
    else if (r->strategy == STRATEGY_PROGRESSIVE)
        guard_pipelines(r, child, route, "the strategy progressive skips");
    else if (controller_is_down(r, child))
        guard_pipelines(r, child, route, "a controller that is down rules out");
    else
        guard_pipelines(r, child, route, NULL);
}
