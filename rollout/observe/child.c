#include "rollout/observe/child.h"

#include "core/parse.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

struct child child_in_role(struct round *r, enum role role, const json_t *object,
                           const struct child_status *stored, struct child_status *status)
{
    static const struct upgrade_record no_upgrade;
    const json_t *metadata = rollout_metadata(r->kind, r->rollout->object);
    return (struct child){
        .role = role,
        .object = object,
        .name = k8s_name(object),
        .stored = stored,
        .status = status,
        .record = &status->record,
        .upgrade = role == ROLE_PROMOTED ? &r->status->upgrade : &no_upgrade,
        .target.instance = str_or(json_str_at(metadata, "annotations", NUMAFLOW_INSTANCE), NULL),
        .hash = r->rollout->hash,
        .ignore = r->ignored,
        .pause.stake = role == ROLE_PROMOTED ? STAKE_NOTHING : STAKE_PARKING,
    };
}

void child_run(struct round *r, struct child *child, child_fn *const *stages)
{
    for (; *stages && !r->halted; stages++)
        (*stages)(r, child);
}

const json_t *child_spec(const struct child *child)
{
    return json_at(child->object, "spec");
}

bool child_can_have(const struct round *r, const struct child *child, const json_t *spec)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    r->kind->validate(spec, strlen(child->name), &problems);
    return json_array_size(problems.found) == 0;
}

bool child_is_paused(const struct child *child)
{
    return pipeline_wants_pause(child_spec(child));
}

/* A spec that is broken says nothing about a stop, so the last word stands. */
bool user_has_stopped(const struct round *r)
{
    return r->valid ? r->kind->pauses && scale_stops_sources(r->rollout->spec)
                    : r->status->trial.stopped;
}

bool user_has_paused(const struct child *child)
{
    return child->pause.user || child->pause.only_stops_for;
}

bool user_keeps_idle(const struct round *r, const struct child *child)
{
    return user_has_paused(child) || user_has_stopped(r);
}

msec_t drain_limit(const struct round *r, const struct rollout *rollout)
{
    int64_t own = json_int_or(json_at(rollout->strategy, "ppnd", "maxDrainSeconds"), -1);
    return MAX(own >= 0 ? MIN(own, LONGEST_GRACE_SECONDS) * SECOND : r->deadlines->drain,
               pipeline_pause_grace(rollout->spec));
}

/* Such a pause cannot be lifted yet, and so its drain may as well go on. See child/lifecycle.c. */
static bool sources_rest(struct round *r, const struct child *child)
{
    msec_t rest = pipeline_source_rest(child_spec(child));
    return rest && child_is_paused(child) && pipeline_has_ingested(child->object) &&
           !round_overdue(r, pipeline_paused_at(child->object) + rest);
}

/* Numaflow counts it from the moment that it tells the sources to stop, not from when they have. */
int64_t child_grace_seconds(struct round *r, const struct child *child)
{
    const json_t *declared = r->rollout->spec;
    const struct pause *pause = &child->pause;
    if (!pause->user && !pause->upgrade)
        return sources_rest(r, child) ? pipeline_pause_grace(child_spec(child)) / SECOND : 0;
    msec_t linger = pipeline_source_linger(child->object ? child_spec(child) : declared);
    msec_t longest = linger + drain_limit(r, r->rollout);
    /* More time is of no use to a pause that Numaflow has ended, or that has nothing to drain. */
    bool is_over = !pipeline_has_ingested(child->object) ||
                   (child_is_paused(child) && streq(numaflow_phase(child->object), "Paused"));
    if (pause->lasts && (!is_over || pipeline_pause_grace(child_spec(child)) == longest))
        return longest / SECOND;
    return linger || child->role == ROLE_RETIRED
               ? MAX((linger + pipeline_pause_grace(declared)) / SECOND, 1)
               : 0;
}

msec_t upgrade_step_began(const struct round *r, const struct child *child)
{
    return child->upgrade->since ? child->upgrade->since : r->now;
}

json_t *child_applied(struct round *r, const json_t *object)
{
    const char *text = k8s_annotation(object, ANNOTATION_APPLIED);
    json_t *applied = text ? round_keep(r, json_parse(span_of(text), NULL)) : NULL;
    return json_is_object(applied) ? applied : NULL;
}

msec_t child_changed_at(const json_t *object, const struct child_record *record, msec_t now)
{
    bool current =
        streq(record->uid, k8s_uid(object)) && record->generation == k8s_generation(object);
    return current && record->changed_at ? record->changed_at : now - now % SECOND;
}

bool pipeline_has_ingested(const json_t *pipeline)
{
    int64_t idle_until = 0;
    str_to_natural(k8s_annotation(pipeline, ANNOTATION_IDLE_GENERATION), &idle_until);
    return k8s_generation(pipeline) > idle_until ||
           streq(k8s_annotation(pipeline, ANNOTATION_REQUIRES_DRAIN), "true") ||
           scale_lets_ingest(json_at(pipeline, "spec"));
}

json_t *child_draft(struct round *r, const struct child *child)
{
    json_t *draft = round_keep(r, json_copy((json_t *)child->object));
    json_put_at(draft, json_deep_copy(json_at(child->object, "metadata")), "metadata");
    json_put_at(draft, json_copy((json_t *)child_spec(child)), "spec");
    json_put_at(draft, json_deep_copy(json_at(child->object, "spec", "lifecycle")), "spec",
                "lifecycle");
    return draft;
}

bool child_returns_from_failure(const struct round *r, const struct child *child)
{
    return child->change.class == CHANGE_RISKY && rollout_is_returning(r->rollout) &&
           (child->record->overdue || streq(numaflow_phase(child->object), "Failed") ||
            (r->kind->health && r->kind->health(child->object).state == HEALTH_FAILED));
}
