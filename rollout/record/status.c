#include "rollout/record/status.h"

#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/record/conditions.h"

static const char *const phase_names[] = {"", "Pending", "Deployed", "Failed", NULL};
static const char *const in_progress_names[] = {"", UPGRADE_PAUSE_AND_DRAIN, UPGRADE_PROGRESSIVE,
                                                NULL};

#define RECORD struct pause_times
static const struct field pause_fields[] = {
    {FIELD(TIME, "lastPauseBeginTime", began)},
    {FIELD(TIME, "lastPausePhaseChangeTime", paused)},
    {FIELD(TIME, "lastPauseEndTime", ended)},
    {0},
};
#undef RECORD

#define RECORD struct waiting_record
static const struct field waiting_fields[] = {
    {FIELD(TEXT, "reason", reason)},
    {FIELD(TIME, "since", since)},
    {FIELD(TIME, "deadline", deadline)},
    {0},
};
#undef RECORD

#define RECORD struct recovery_record
static const struct field recovery_fields[] = {
    {FIELD(FLAG, "pending", pending)},
    {FIELD(TIME, "until", until)},
    {0},
};
#undef RECORD

#define RECORD struct standby_record
static const struct field standby_fields[] = {
    {FIELD(TEXT, "request", request)},
    {FIELD(NUMBER, "drainSeconds", seconds)},
    {0},
};
#undef RECORD

#define RECORD struct consent_record
static const struct field consent_fields[] = {
    {FIELD(TEXT, "value", value)},
    {FIELD(JSON, "covers", covers), INTENT},
    {0},
};
#undef RECORD

#define RECORD struct loss_record
static const struct field loss_fields[] = {
    {FIELD(TIME, "time", time)},
    {FIELD(TEXT, "change", changes)},
    {FIELD(MESSAGE, "message", message)},
    {FIELD(JSON, "messages", messages)},
    {0},
};
#undef RECORD

#define RECORD struct steering_record
static const struct field steering_fields[] = {
    {FIELD(TEXT, "change", change)},
    {FIELD(JSON, "withheld", withheld)},
    {FIELD(TEXT, "steered", steered)},
    {FIELD(TEXT, "content", content)},
    {0},
};
#undef RECORD

#define RECORD struct backlog_record
static const struct field backlog_fields[] = {
    {FIELD(JSON, "pipelines", pipelines)},
    {FIELD(TIME, "expiresAt", expires_at)},
    {FIELD(JSON, "messages", messages)},
    {FIELD(JSON, "byVertex", by_vertex)},
    {FIELD(NUMBER, "fallsPerMinute", falls_per_minute)},
    {FIELD(TIME, "emptyAt", empty_at)},
    {FIELD(TIME, "countedAt", counted_at)},
    {FIELD(FLAG, "noCount", no_count)},
    {0},
};
#undef RECORD

#define RECORD struct healing_record
static const struct field healing_fields[] = {
    {FIELD(NUMBER, "generation", generation)},
    {FIELD(JSON, "times", fight.times)},
    {FIELD(TIME, "last", fight.last)},
    {FIELD(NUMBER, "backoffSeconds", fight.backoff_seconds)},
    {0},
};
#undef RECORD

#define RECORD struct status
static const struct field status_fields[] = {
    {FIELD(CHOICE, "phase", phase), .names = phase_names},
    {FIELD(CHOICE, "upgradeInProgress", in_progress), .names = in_progress_names},
    {FIELD(MESSAGE, "message", message)},
    {FIELD(TEXT, "specHash", spec_hash)},
    {FIELD(TEXT, "lastGoodHash", last_good)},
    {FIELD(TEXT, "promotedPodSelector", pod_selector)},
    {FIELD(NUMBER, "observedGeneration", observed_generation)},
    {FIELD(TIME, "lastFailureTime", last_failure)},
    {FIELD(TIME, "unreadySince", unready_since)},
    {FIELD(JSON, "conditions", conditions)},
    {FIELD(RECORD, "pauseStatus", pause), .fields = pause_fields},
    {FIELD(RECORD, "pauseRequestStatus", pause_request), .fields = pause_fields},
    {FIELD(RECORD, "waiting", waiting), .fields = waiting_fields},
    {FIELD(NUMBER, "nameCount", name_count)},
    {FIELD(INLINE, NULL, promoted), HAS_INTENTS, child_status_fields},
    {FIELD(RECORD, "upgrade", upgrade), INTENT, upgrade_fields},
    {FIELD(RECORD, "trial", trial), HAS_INTENTS, trial_fields},
    {FIELD(JSON, "retired", retired), INTENT},
    {FIELD(JSON, "objects", objects)},
    {FIELD(TEXT, "retried", retried), INTENT},
    {FIELD(TEXT, "approved", approved), INTENT},
    {FIELD(TEXT, "aborted", aborted), INTENT},
    {FIELD(RECORD, "history", history), HAS_INTENTS, history_fields},
    {FIELD(RECORD, "substitute", substitute), INTENT, substitute_fields},
    {FIELD(RECORD, "turn", turn), HAS_INTENTS, turn_fields},
    {FIELD(RECORD, "standby", standby), .fields = standby_fields},
    {FIELD(RECORD, "recovery", recovery), .fields = recovery_fields},
    {FIELD(RECORD, "consent", consent), HAS_INTENTS, consent_fields},
    {FIELD(RECORD, "undrained", undrained), INTENT, loss_fields},
    {FIELD(RECORD, "steering", steering), .fields = steering_fields},
    {FIELD(RECORD, "backlog", backlog), .fields = backlog_fields},
    {FIELD(RECORD, "healing", healing), .fields = healing_fields},
    {0},
};
#undef RECORD

/* Numaplane names the members of this record, which is an intent, after the kind. */
#define PROGRESSIVE "progressiveStatus"
#define RECORD struct progressive_record
#define PROGRESSIVE_FIELDS(kind)                                                                   \
    ((const struct field[]){                                                                       \
        {FIELD(RECORD, (kind)->trial.upgrading, trial), .fields = trial_report_fields},            \
        {FIELD(RECORD, (kind)->trial.promoted, promoted), .fields = promoted_report_fields},       \
        {FIELD(JSON, "historicalPodCount", pod_counts)},                                           \
        {0}})

/* Numaplane keeps no record of an upgrade but that one is in progress. It is read as being at its
 * first step, from which any other can be reached. */
static void read_numaplanes_upgrade(struct status *status)
{
    if (status->upgrade.step || status->in_progress != IN_PROGRESS_DRAIN)
        return;
    status->upgrade.step = UPGRADE_PAUSING;
    if (condition_is_true(status->conditions, CONDITION_PAUSING_PIPELINES))
        status->upgrade.request = "adopted";
}

struct status status_read(const struct rollout_kind *kind, const json_t *rollout)
{
    struct status status = {.kind = kind};
    record_read(json_at(rollout, "status"), status_fields, &status);
    record_read(json_at(status.source, PROGRESSIVE), PROGRESSIVE_FIELDS(kind), &status.progressive);
    read_numaplanes_upgrade(&status);
    return status;
}

bool status_is_blank(const struct status *status)
{
    return json_object_size(status->source) == (status->observed_generation < 0 ? 1 : 0);
}

json_t *status_write(const struct status *status)
{
    json_t *object = record_write(status, status_fields);
    object = object ? object : json_object();
    json_put_at(object, record_write(&status->progressive, PROGRESSIVE_FIELDS(status->kind)),
                PROGRESSIVE);
    return object;
}

/* An object is listed before it is made, or nothing would know to prune it. */
static bool lists_more(const json_t *inventory, const json_t *stored)
{
    JSON_EACH (entry, inventory) {
        const json_t *known = json_array_get(stored, entry_index);
        if (!json_same(json_at(entry, "name"), json_at(known, "name")) ||
            !json_same(json_at(entry, "groupVersionKind"), json_at(known, "groupVersionKind")))
            return true;
    }
    return false;
}

bool status_intent_is_stored(const struct status *status, const json_t *written,
                             const struct status *stored)
{
    /* Only that tells a child that is being replaced from one that somebody has deleted. */
    bool replaces = status->promoted.change.class == CHANGE_REPLACE;
    return record_intents_match(written, stored->source, status_fields) &&
           json_same(json_at(written, PROGRESSIVE), json_at(stored->source, PROGRESSIVE)) &&
           replaces == (stored->promoted.change.class == CHANGE_REPLACE) &&
           !lists_more(status->promoted.riders, stored->promoted.riders) &&
           !lists_more(status->objects, stored->objects);
}

const char *status_phase_name(const struct status *status)
{
    return str_or(phase_names[status->phase], NULL);
}

const char *status_trial(const struct status *status)
{
    const struct trial_report *report = &status->progressive.trial;
    bool open = status->trial.name || status->in_progress == IN_PROGRESS_TRIAL;
    bool over = report->discontinued || report->result == RESULT_SUCCESS;
    return open && !over ? str_or(report->name, NULL) : NULL;
}

bool status_trial_has_failed(const struct status *status)
{
    return status_trial(status) && status->progressive.trial.result == RESULT_FAILURE;
}

msec_t backlog_since(const struct backlog_record *backlog, const char *pipeline)
{
    return timestamp_parse(json_str_at(backlog->pipelines, str_or(pipeline, ""), "since"));
}

void backlog_add(json_t *pipelines, const char *pipeline, msec_t since)
{
    json_put_at(pipelines, json_time(since), pipeline, "since");
}
