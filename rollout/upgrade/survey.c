#include "rollout/upgrade/survey.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/count.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/proof.h"
#include "rollout/observe/standby.h"
#include "rollout/observe/windows.h"
#include "rollout/record/peek.h"
#include "rollout/upgrade/stakes.h"

#define NUDGE_TIME SECOND

static void await(struct survey *survey, const char *name, msec_t deadline, msec_t drained_at)
{
    survey->drained_at = MAX(survey->drained_at, drained_at);
    json_array_append_new(survey->awaited, json_string(name));
    survey->deadline = MAX(survey->deadline, deadline);
}

/* How long a pipeline's rollout gets to act on the request. It may first have to wait for Numaflow
 * to finish a resume. */
static msec_t answer_deadline(const struct round *r, const struct child *child)
{
    msec_t asked_at = MAX(upgrade_step_began(r, child), child->upgrade->called_at);
    return round_deadline(r, MAX(asked_at, r->input->cluster->active_since),
                          2 * r->deadlines->pause_margin);
}

/* A pipeline answers by annotating its child in the write that pauses it. That write moves the
 * resource version, so no earlier one that is still in flight can land after it. A suspended
 * rollout neither answers nor writes. */
static bool has_answered(const struct child *child, const json_t *pipeline,
                         const struct rollout *rollout)
{
    bool paused = pipeline_wants_pause(json_at(pipeline, "spec"));
    if (rollout->suspended)
        return paused || !pipeline_has_ingested(pipeline);
    return paused &&
           str_list_has(k8s_annotation(pipeline, ANNOTATION_PAUSED_FOR), child->upgrade->request);
}

static void block(struct round *r, struct survey *survey, const json_t *pipeline,
                  const struct rollout *rollout, const struct drain *drain)
{
    if (survey->blocker)
        return;
    const char *cause = drain_describe(r, pipeline, drain);
    bool paused_by_user = pipeline_wants_pause(rollout->spec);
    survey->blocker = round_text(r, "%s", rollout->name);
    survey->cause =
        paused_by_user
            ? round_text(r, "%s, and cannot drain until its user resumes its rollout", cause)
            : cause;
    survey->may_retry = drain->is_inconclusive && !rollout->suspended && !paused_by_user;
}

static msec_t foresee_drain(const json_t *pipeline, const struct rollout *rollout)
{
    struct count_record count = rollout_record_of(rollout, pipeline).count;
    if (!count_is_known(&count) || count.is_final ||
        (count.left > DAEMON_IDLE_COUNT && !count_empty_at(&count)))
        return NOT_FORESEEN;
    return MAX(count_empty_at(&count),
               count.began + pipeline_source_linger(json_at(pipeline, "spec")));
}

static void judge_drain(struct round *r, struct survey *survey, const json_t *pipeline,
                        const struct rollout *rollout, const struct drain *drain,
                        enum change_class class)
{
    enum consent consent = consent_to_upgrade(r, rollout, r->rollout);
    enum ruling ruling = drain_ruling(drain, class, MIN(consent, survey->most_consent));
    if (ruling == RULING_WAIT)
        await(survey, k8s_name(pipeline), drain->deadline, foresee_drain(pipeline, rollout));
    else if (ruling == RULING_GO_UNDRAINED)
        json_array_append_new(survey->undrained,
                              json_message("%s", drain_describe(r, pipeline, drain)));
    else if (ruling == RULING_HOLD)
        block(r, survey, pipeline, rollout, drain);
}

static void add_count(struct survey *survey, const json_t *pipeline,
                      const struct count_record *count)
{
    if (!count_is_known(count)) {
        json_array_append_new(survey->uncounted, json_string(k8s_name(pipeline)));
        return;
    }
    survey->left += count_within(count->by_vertex, NULL);
    survey->empty_at = MAX(survey->empty_at, count_empty_at(count));
}

int64_t survey_cost(const struct survey *survey)
{
    return json_array_size(survey->uncounted) > 0 ? UNCOUNTED : survey->left;
}

int64_t survey_cost_now(struct round *r, const struct survey *survey)
{
    enum {
        MOST_ASKED = 12 /* each takes a round of the pass */
    };
    int64_t cost = survey->left;
    JSON_EACH (name, survey->uncounted) {
        struct child pipeline = {.name = json_string_value(name)};
        pipeline.object = round_get(r, STORE_PIPELINES, pipeline.name);
        struct buffer_counts counts;
        if (json_array_size(survey->uncounted) > MOST_ASKED ||
            !count_now(r, &pipeline, "cost", &counts))
            return UNCOUNTED;
        cost += counts.total;
    }
    return cost;
}

/* What an ISB's restart meets in the buffers stays there, but may come too late for a reduce. */
static enum change_class class_for(const struct round *r, const struct child *child,
                                   const json_t *pipeline)
{
    bool drops = r->kind->hosts_buffers && pipeline_reduce_vertex(json_at(pipeline, "spec"));
    return drops ? MAX(child->change.class, CHANGE_DESTRUCTIVE) : child->change.class;
}

static void survey_paused(struct round *r, const struct child *child, struct survey *survey,
                          const json_t *pipeline, const struct rollout *rollout)
{
    struct child_record record = rollout_record_of(rollout, pipeline);
    enum consent consent = MIN(consent_to_upgrade(r, rollout, r->rollout), survey->most_consent);
    enum change_class class = class_for(r, child, pipeline);
    struct drain drain =
        drain_of(r, &(struct drainee){pipeline, rollout, &record, child->upgrade,
                                      upgrade_attempt(child->upgrade) > 1, r->deadlines->failure,
                                      drain_stake(class, consent)});
    if (drain.state == DRAIN_WAITING || drain.state == DRAIN_FAILED)
        add_count(survey, pipeline, &record.count);
    /* Numaflow has been nudged to stop its pods, which would otherwise meet the change. */
    msec_t nudge_ends = record.drain.proved_at + NUDGE_TIME;
    if (drain.state == DRAIN_DONE && streq(numaflow_phase(pipeline), "Pausing") &&
        !round_overdue(r, nudge_ends))
        drain = (struct drain){DRAIN_WAITING, NULL, nudge_ends};
    judge_drain(r, survey, pipeline, rollout, &drain, class);
}

static void survey_pipeline(struct round *r, const struct child *child, struct survey *survey,
                            const json_t *pipeline, const struct rollout *rollout)
{
    struct child_record record = rollout_record_of(rollout, pipeline);
    if (stakes_spare(r, child, pipeline)) { /* stakes_of() sees to the consent */
        json_array_append_new(survey->undrained,
                              json_message("%s", stakes_describe_spared(r, pipeline)));
        return;
    }
    if (has_answered(child, pipeline, rollout)) {
        survey_paused(r, child, survey, pipeline, rollout);
        return;
    }
    if (!rollout->suspended && standby_holds(&rollout->status, child->upgrade)) {
        survey->standing_by++;
        survey->longest_standby = MAX(survey->longest_standby, rollout->status.standby.seconds);
        return;
    }
    /* An ordered pipeline drains first, and counts while it does. */
    msec_t edited_at = MAX(child_changed_at(pipeline, &record, r->now),
                           record.stopping_since ? record.count.asked_at : 0);
    add_count(survey, pipeline, &record.count);
    struct drain drain = {
        DRAIN_WAITING, NULL,
        MAX(answer_deadline(r, child), edited_at + 2 * r->deadlines->pause_margin)};
    if (rollout->suspended)
        drain = (struct drain){DRAIN_FAILED, "cannot be paused while its rollout is suspended"};
    else if (round_overdue(r, drain.deadline))
        drain = (struct drain){DRAIN_FAILED, "could not be paused; see its rollout",
                               .is_inconclusive = !windows_lost_by_pause(pipeline)};
    /* It is still running, so not even a risky change goes on without consent. */
    judge_drain(r, survey, pipeline, rollout, &drain, CHANGE_DESTRUCTIVE);
}

/* A rollout that has reserved a name may be creating a running Pipeline at this moment. */
static void survey_newcomers(struct round *r, const struct child *child, struct survey *survey)
{
    const json_t *names = platform_dependants(r, child);
    JSON_EACH (name, names) {
        struct span rollout = round_peek(r, STORE_PIPELINE_ROLLOUTS, json_string_value(name));
        struct span status = peek_status(rollout);
        struct name reserved = name_of(peek(status, PEEK_PENDING_CHILD));
        if (str_list_has(name_of(peek(status, PEEK_PAUSED_FOR)).text, child->upgrade->request))
            reserved.text[0] = '\0';
        if (!reserved.text[0])
            reserved = name_of(peek(peek(status, PEEK_TRIAL), PEEK_PENDING_CHILD));
        if (reserved.text[0] && !round_peek(r, STORE_PIPELINES, reserved.text).start &&
            !round_overdue(r, answer_deadline(r, child)))
            await(survey, reserved.text, answer_deadline(r, child), NOT_FORESEEN);
    }
}

/* Numaflow drains a Pipeline that is being deleted. */
static void survey_leavers(struct round *r, struct survey *survey, const json_t *names)
{
    JSON_EACH (name, names) {
        AUTO_JSON json_t *pipeline = round_load(r, STORE_PIPELINES, json_string_value(name));
        msec_t deadline = round_deadline(r, k8s_deleted_at(pipeline), r->deadlines->deletion);
        if (!round_overdue(r, deadline))
            await(survey, json_string_value(name), deadline, NOT_FORESEEN);
    }
}

static struct survey survey_new(struct round *r, enum consent most_consent)
{
    return (struct survey){.awaited = round_keep(r, json_array()),
                           .undrained = round_keep(r, json_array()),
                           .uncounted = round_keep(r, json_array()),
                           .most_consent = most_consent};
}

struct survey survey_take(struct round *r, const struct child *child,
                          const struct platform_users *users)
{
    struct stakes stakes = stakes_of(r, child, users);
    if (stakes.blocker)
        return (struct survey){
            .blocker = stakes.blocker, .cause = stakes.loss, .for_windows = true};
    struct survey survey = survey_new(r, stakes.has_windows ? CONSENT_PROCEED : CONSENT_AT_ONCE);
    const json_t *names = stakes_concern(r, child, users);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        AUTO_JSON json_t *pipeline = round_load(r, STORE_PIPELINES, name);
        AUTO_JSON json_t *parent =
            round_load(r, STORE_PIPELINE_ROLLOUTS, platform_user_parent(r, name).text);
        struct rollout rollout = round_peer(r, PIPELINE_ROLLOUT, parent);
        survey_pipeline(r, child, &survey, pipeline, &rollout);
    }
    JSON_EACH (name, users->unmanaged) {
        const char *loss = stakes_of_unmanaged(r, child, json_string_value(name)).loss;
        if (loss)
            json_array_append_new(survey.undrained, json_message("%s", loss));
    }
    if (stakes.has_windows || consent_to_change(r, child) != CONSENT_AT_ONCE) {
        survey_newcomers(r, child, &survey);
        survey_leavers(r, &survey, users->leaving);
    }
    return survey;
}

struct survey survey_foresee(struct round *r, const struct child *child,
                             const struct platform_users *users, enum consent most_consent)
{
    struct survey survey = survey_new(r, most_consent);
    json_t *pausing = round_keep(r, json_array());
    JSON_EACH (name, users->managed) {
        json_t *its_rollout = json_array_get(users->rollouts, name_index);
        AUTO_JSON json_t *pipeline = round_load(r, STORE_PIPELINES, json_string_value(name));
        AUTO_JSON json_t *parent =
            round_load(r, STORE_PIPELINE_ROLLOUTS, json_string_value(its_rollout));
        struct rollout rollout = round_peer(r, PIPELINE_ROLLOUT, parent);
        struct child_record record = rollout_record_of(&rollout, pipeline);
        if (stakes_spare(r, child, pipeline) || rollout.suspended)
            survey_pipeline(r, child, &survey, pipeline, &rollout);
        else if (!pipeline_wants_pause(json_at(pipeline, "spec")))
            json_array_append(pausing, its_rollout);
        else if (!proof_is_wanting(pipeline, &record)) /* its daemon would be asked again */
            survey_paused(r, child, &survey, pipeline, &rollout);
    }
    survey.awaited = pausing;
    return survey;
}

/* A resume can be put off, as for sources that have to rest. Until then the next try would meet the
 * very pause that has failed. */
static bool is_yet_to_resume(const struct round *r, struct span pipeline, const char *rollout)
{
    if (!span_is_string(scan_at(pipeline, "spec", "lifecycle", "desiredPhase"), "Paused"))
        return false;
    struct span status = peek_status(round_peek(r, STORE_PIPELINE_ROLLOUTS, rollout));
    return peek(status, PEEK_PAUSED_FOR).start ||
           span_is_string(peek(status, PEEK_STEP), STEP_RESUMING);
}

bool survey_pause_lingers(struct round *r, const struct child *child,
                          const struct platform_users *users)
{
    JSON_EACH (name, users->managed) {
        struct span pipeline = round_peek(r, STORE_PIPELINES, json_string_value(name));
        const char *rollout = json_string_value(json_array_get(users->rollouts, name_index));
        if (scan_at(pipeline, "metadata", "annotations", ANNOTATION_PAUSED_FOR).start ||
            is_yet_to_resume(r, pipeline, rollout))
            return !round_overdue(r, answer_deadline(r, child));
    }
    return false;
}

const char *survey_blocker_digest(struct round *r, const struct child *child,
                                  const struct platform_users *users, const char *name)
{
    JSON_EACH (unmanaged, users->unmanaged)
        if (streq(json_string_value(unmanaged), name) &&
            stakes_of_unmanaged(r, child, name).blocker)
            return "unmanaged";
    struct rollout rollout =
        round_peer(r, PIPELINE_ROLLOUT, round_get(r, STORE_PIPELINE_ROLLOUTS, name));
    msec_t suspension_ends = timestamp_parse(rollout.suspension);
    if (suspension_ends > r->now)
        round_wake_at(r, suspension_ends);
    const struct child_record *record = &rollout.status.promoted.record;
    AUTO_JSON json_t *state =
        json_pack("[I, b, b, s?, s?]", (json_int_t)k8s_generation(rollout.object),
                  rollout.object && consent_to_upgrade(r, &rollout, r->rollout) == CONSENT_AT_ONCE,
                  rollout.suspended, record->uid, record->hash);
    return round_hash_text(r, state);
}
