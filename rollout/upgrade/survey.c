#include "rollout/upgrade/survey.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/family.h"
#include "rollout/observe/windows.h"
#include "rollout/upgrade/steps.h"

static void await(struct survey *survey, const char *name, msec_t deadline)
{
    json_array_append_new(survey->awaited, json_string(name));
    survey->deadline = MAX(survey->deadline, deadline);
}

/* How long a pipeline's rollout gets to act on the request. It may first have to wait for Numaflow
 * to finish a resume. */
static msec_t answer_deadline(const struct planner *p)
{
    return MAX(upgrade_step_began(p), p->input->cluster->active_since) +
           2 * p->deadlines->pause_margin;
}

/* A pipeline answers by annotating its child in the write that pauses it. That write moves the
 * resource version, so no earlier one that is still in flight can land after it. A suspended
 * rollout neither answers nor writes. */
static bool has_answered(const struct planner *p, const json_t *pipeline, const json_t *rollout)
{
    bool paused = pipeline_wants_pause(json_at(pipeline, "spec"));
    if (rollout_is_suspended(rollout, p->now))
        return paused || !pipeline_has_ingested(pipeline);
    return paused && upgrade_request_is_in(p, k8s_annotation(pipeline, ANNOTATION_PAUSED_FOR));
}

static void block(struct planner *p, struct survey *survey, const json_t *rollout,
                  const char *cause, bool may_retry)
{
    survey->blocker = planner_text(p, "%s", k8s_name(rollout));
    survey->cause = cause;
    survey->may_retry = may_retry;
}

static void judge_drain(struct planner *p, struct survey *survey, const json_t *pipeline,
                        const json_t *rollout, const struct drain *drain, enum change_class class)
{
    enum ruling ruling = drain_ruling(drain, class, consent_to_upgrade(p, rollout, p->rollout));
    if (ruling == RULING_WAIT)
        await(survey, k8s_name(pipeline), drain->deadline);
    else if (ruling == RULING_GO_UNDRAINED)
        json_array_append_new(survey->undrained,
                              json_message("%s", drain_describe(p, pipeline, drain)));
    else if (ruling == RULING_HOLD)
        block(p, survey, rollout, drain_describe(p, pipeline, drain),
              !rollout_is_suspended(rollout, p->now) && !windows_lost_by_pause(pipeline) &&
                  !pipeline_wants_pause(rollout_spec(PIPELINE_ROLLOUT, rollout)));
}

/* Returns whether its windows settle the matter. */
static bool judge_windows(struct planner *p, struct survey *survey, const json_t *pipeline,
                          const json_t *rollout)
{
    bool is_replaced = p->change.class == CHANGE_REPLACE && !p->kind->bare;
    const char *reduce = is_replaced ? windows_open_in(pipeline) : windows_lost_by_pause(pipeline);
    if (!reduce)
        return false;
    if (json_true_at(p->status, "upgrade", "sparesPods") && windows_outlast_restart(pipeline)) {
        const char *cause = planner_text(
            p, "is not paused, as that would drop the open windows of reduce vertex %s", reduce);
        judge_drain(p, survey, pipeline, rollout, &(struct drain){DRAIN_FAILED, cause},
                    CHANGE_RISKY);
        return true;
    }
    if (consent_to_upgrade(p, rollout, p->rollout) >= CONSENT_PROCEED)
        return false;
    block(p, survey, rollout, windows_describe_loss(p, pipeline, reduce), false);
    survey->for_windows = true;
    return true;
}

static void survey_pipeline(struct planner *p, struct survey *survey, const json_t *pipeline,
                            const json_t *rollout)
{
    const json_t *record = family_record_of(rollout, pipeline);
    if (judge_windows(p, survey, pipeline, rollout))
        return;
    if (has_answered(p, pipeline, rollout)) {
        struct drain drain = drain_of(p, pipeline, record, upgrade_attempt(p->status) > 1);
        judge_drain(p, survey, pipeline, rollout, &drain, p->change.class);
        return;
    }
    msec_t edited_at = child_changed_at(pipeline, record, p->now);
    struct drain drain = {DRAIN_WAITING, NULL,
                          MAX(answer_deadline(p), edited_at + 2 * p->deadlines->pause_margin)};
    if (rollout_is_suspended(rollout, p->now))
        drain = (struct drain){DRAIN_FAILED, "cannot be paused while its rollout is suspended"};
    else if (planner_overdue(p, drain.deadline))
        drain = (struct drain){DRAIN_FAILED, "could not be paused; see its rollout"};
    /* It is still running, so not even a risky change goes on without consent. */
    judge_drain(p, survey, pipeline, rollout, &drain, CHANGE_DESTRUCTIVE);
}

/* Outside the arena, so that only one pipeline is held as a tree at a time. */
static json_t *load(const struct planner *p, enum store store, const char *name)
{
    return memo_parse(p->input->cluster->memo, planner_peek(p, store, name), NULL);
}

/* A rollout that has reserved a name may be creating a running Pipeline at this moment. */
static void survey_newcomers(struct planner *p, struct survey *survey)
{
    const json_t *names = platform_dependants(p);
    JSON_EACH (name, names) {
        struct span rollout = planner_peek(p, STORE_PIPELINE_ROLLOUTS, json_string_value(name));
        struct span status = scan_at(rollout, "status");
        struct name reserved = name_of(scan_at(status, "pendingChild"));
        if (upgrade_request_is_in(p, name_of(scan_at(status, "upgrade", "pausedFor")).text))
            reserved.text[0] = '\0';
        if (!reserved.text[0])
            reserved = name_of(scan_at(status, "trial", "pendingChild"));
        if (reserved.text[0] && !planner_peek(p, STORE_PIPELINES, reserved.text).start &&
            !planner_overdue(p, answer_deadline(p)))
            await(survey, reserved.text, answer_deadline(p));
    }
}

/* Numaflow drains a Pipeline that is being deleted. */
static void survey_leavers(struct planner *p, struct survey *survey, const json_t *names)
{
    JSON_EACH (name, names) {
        AUTO_JSON json_t *pipeline = load(p, STORE_PIPELINES, json_string_value(name));
        msec_t deadline = k8s_deleted_at(pipeline) + p->deadlines->deletion;
        if (!planner_overdue(p, deadline))
            await(survey, json_string_value(name), deadline);
    }
}

struct survey survey_take(struct planner *p, const struct platform_users *users)
{
    struct survey survey = {.awaited = planner_keep(p, json_array()),
                            .undrained = planner_keep(p, json_array())};
    json_t *names = planner_keep(p, json_copy(users->managed));
    /* A replacement leaves those their ISB for as long as they need it. */
    if (p->change.class != CHANGE_REPLACE)
        json_array_extend(names, users->beside);
    for (size_t i = 0; i < json_array_size(names) && !survey.blocker; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        AUTO_JSON json_t *pipeline = load(p, STORE_PIPELINES, name);
        AUTO_JSON json_t *rollout =
            load(p, STORE_PIPELINE_ROLLOUTS, platform_user_parent(p, name).text);
        survey_pipeline(p, &survey, pipeline, rollout);
    }
    if (consent_to_change(p) != CONSENT_AT_ONCE) {
        survey_newcomers(p, &survey);
        survey_leavers(p, &survey, users->leaving);
    }
    return survey;
}

bool survey_pause_lingers(struct planner *p, const struct platform_users *users)
{
    JSON_EACH (name, users->managed) {
        struct span pipeline = planner_peek(p, STORE_PIPELINES, json_string_value(name));
        if (scan_at(pipeline, "metadata", "annotations", ANNOTATION_PAUSED_FOR).start)
            return !planner_overdue(p, answer_deadline(p));
    }
    return false;
}

struct hash survey_blocker_digest(struct planner *p, const char *name)
{
    const json_t *rollout = planner_get(p, STORE_PIPELINE_ROLLOUTS, name);
    msec_t suspension_ends = timestamp_parse(k8s_annotation(rollout, ANNOTATION_SUSPEND));
    if (suspension_ends > p->now)
        planner_wake_at(p, suspension_ends);
    const json_t *child = json_at(rollout, "status", "child");
    AUTO_JSON json_t *state = json_pack(
        "[I, b, b, O?, O?]", (json_int_t)k8s_generation(rollout),
        rollout && consent_to_upgrade(p, rollout, p->rollout) == CONSENT_AT_ONCE,
        rollout_is_suspended(rollout, p->now), json_at(child, "uid"), json_at(child, "hash"));
    return hash_json(state);
}
