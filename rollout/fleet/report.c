#include "rollout/fleet/report.h"

#include "rollout/fleet/gates.h"
#include "rollout/fleet/grants.h"
#include "rollout/record/conditions.h"
#include "rollout/record/fleet.h"

#include <ctype.h>

/* Thousands of rollouts may bring news in a second, and the counts follow less often. */
#define COUNT_INTERVAL SECOND

enum {
    NAMED_FAILURES = 20
};

static bool is_busy(const struct fleet_record *record)
{
    return record->waiting + record->changing + record->failed > 0;
}

/* The earliest arrival of a change that is not over. */
static msec_t first_arrival(const struct round *r, const struct fleet *fleet)
{
    msec_t first = r->second;
    for (enum standing it = STANDING_WAITING; it <= STANDING_FAILED; it++) {
        const struct fleet_member *member = fleet_first(fleet, NO_WAVE, it);
        first = member ? MIN(first, member->state.since) : first;
    }
    return first;
}

/* Of one wave, or of all (NO_WAVE). None has ended since 0. */
static json_int_t count_ended_since(const struct fleet *fleet, size_t wave, msec_t since)
{
    size_t count = 0;
    for (const struct seat *seat = fleet->seats; seat && since; seat = seat->next) {
        for (enum standing it = STANDING_UNPROVEN; it < STANDING_COUNT; it++) {
            const struct line *line = &seat->cohort->lines[it];
            if (wave == NO_WAVE || wave == seat->wave)
                count += line->count - line_position(line, since, "");
        }
    }
    return (json_int_t)count;
}

static const json_t *count_waves(struct round *r, const struct fleet *fleet, msec_t since)
{
    json_t *waves = round_keep(r, json_array());
    for (size_t i = 0; i < fleet->policy.wave_count; i++) {
        const size_t *counts = fleet->waves[i].counts;
        json_array_append_new(waves, json_pack("{s:I, s:I, s:I, s:I}", "waiting",
                                               (json_int_t)counts[STANDING_WAITING], "changing",
                                               (json_int_t)counts[STANDING_CHANGING], "done",
                                               count_ended_since(fleet, i, since), "failed",
                                               (json_int_t)counts[STANDING_FAILED]));
    }
    return json_array_size(waves) > 1 ? waves : NULL;
}

static const json_t *name_failures(struct round *r, const struct fleet *fleet)
{
    AUTO_JSON json_t *keys = json_array();
    for (const struct seat *seat = fleet->seats; seat; seat = seat->next) {
        const struct line *line = &seat->cohort->lines[STANDING_FAILED];
        for (size_t i = 0; i < MIN(line->count, NAMED_FAILURES); i++)
            json_array_append_new(keys, json_string(line->members[i]->key));
    }
    json_sort_strings(keys);
    json_t *failures = round_keep(r, json_array());
    for (size_t i = 0; i < MIN(json_array_size(keys), NAMED_FAILURES); i++) {
        struct rollout_key key;
        rollout_key_parse(json_string_value(json_array_get(keys, i)), &key);
        json_array_append_new(failures,
                              json_pack("{s:s, s:s, s:s}", "kind", key.kind->resource.kind,
                                        "namespace", key.namespace.text, "name", key.name.text));
    }
    return json_array_size(failures) > 0 ? failures : NULL;
}

static void count(struct round *r, const struct fleet *fleet, struct fleet_record *record)
{
    bool was_busy = is_busy(record);
    record->selected = (int64_t)fleet->size;
    record->waiting = (int64_t)fleet_count(fleet, STANDING_WAITING);
    record->changing = (int64_t)fleet_count(fleet, STANDING_CHANGING);
    record->failed = (int64_t)fleet_count(fleet, STANDING_FAILED);
    /* A failure by itself is news of the changes that are counted already. */
    if (!was_busy && is_busy(record) && (record->waiting + record->changing > 0 || !record->began))
        record->began = first_arrival(r, fleet);
    record->done = count_ended_since(fleet, NO_WAVE, record->began);
    record->waves = count_waves(r, fleet, record->began);
    record->failures = name_failures(r, fleet);
    size_t wave = MIN(fleet->prospect.front, fleet->prospect.failed_wave);
    bool shows_wave = fleet->policy.wave_count > 1 && is_busy(record) && wave != NO_WAVE;
    record->wave = shows_wave ? (int64_t)wave + 1 : 0;
}

/* What holds the first wave that has anybody in line. */
static struct gate first_gate(struct round *r, const struct fleet *fleet)
{
    const struct fleet_member *first = NULL;
    for (size_t wave = 0; wave < fleet->policy.wave_count && !first; wave++)
        first = fleet_first(fleet, wave, STANDING_WAITING);
    if (!first)
        return (struct gate){0};
    struct gate gate = gates_of_cohort(r, first->cohort);
    return gate.fleet ? gate : gates_gather(r, first->cohort, first->state.arrived);
}

static const char *describe_progress(struct round *r, const struct fleet *fleet,
                                     const struct fleet_record *record)
{
    const char *counts =
        round_text(r, "%lld changing, %lld waiting, %lld done", (long long)record->changing,
                   (long long)record->waiting, (long long)record->done);
    if (record->failed)
        counts = round_text(r, "%s, %lld failed", counts, (long long)record->failed);
    struct gate gate = first_gate(r, fleet);
    if (!gate.fleet)
        return counts;
    return gate.fleet == fleet ? round_text(r, "%s; %s", counts, gate_describe(r, &gate))
                               : round_text(r, "%s; waiting for %s, as %s", counts,
                                            fleet_title(r, gate.fleet), gate_describe(r, &gate));
}

static bool failure_holds_later_waves(const struct fleet *fleet)
{
    for (size_t i = fleet->prospect.failed_wave + 1; i < fleet->policy.wave_count; i++)
        if (fleet->waves[i].counts[STANDING_WAITING] > 0)
            return true;
    return false;
}

static void judge_by_gate(struct round *r, struct fleet_record *record, enum fleet_phase phase,
                          struct gate gate)
{
    const char *why = gate_describe(r, &gate);
    record->phase = phase;
    record->message = round_text(r, "%c%s", toupper((unsigned char)*why), why + 1);
}

static void judge(struct round *r, const struct fleet *fleet, struct fleet_record *record)
{
    if (fleet->policy.problem || !fleet_knows_namespaces(r, fleet)) {
        judge_by_gate(r, record, FLEET_INVALID, (struct gate){fleet, WAIT_POLICY_INVALID});
    } else if (fleet->prospect.is_stopped || failure_holds_later_waves(fleet)) {
        judge_by_gate(r, record, FLEET_STOPPED, (struct gate){fleet, WAIT_POLICY_STOPPED});
    } else if (fleet->policy.paused) {
        judge_by_gate(r, record, FLEET_PAUSED, (struct gate){fleet, WAIT_POLICY_PAUSED});
    } else if (record->waiting + record->changing > 0) {
        record->phase = FLEET_PROGRESSING;
        record->message = describe_progress(r, fleet, record);
    } else {
        record->phase = FLEET_IDLE;
        record->message = record->failed
                              ? round_text(r, "No change is waiting; that of %s has failed",
                                           member_title(r, fleet->prospect.failure))
                          : fleet->size ? "No change is waiting"
                                        : "It selects no rollout";
    }
}

/* A policy is rolled out once it is in force. If it waited for its fleet, a stop would fail the
 * very deploy that mends it. */
static void report_readiness(struct round *r, struct fleet_record *record)
{
    bool is_invalid = record->phase == FLEET_INVALID;
    const struct condition news = {
        .reason = is_invalid ? "Invalid" : "InForce",
        .message = is_invalid ? record->message : "",
        .observed_generation = record->observed_generation,
        .since = r->second,
    };
    enum readiness readiness = is_invalid ? READINESS_STALLED : READINESS_READY;
    record->conditions =
        round_keep(r, conditions_with_readiness(record->conditions, readiness, &news));
}

static void announce(struct round *r, const struct fleet_record *before,
                     const struct fleet_record *after)
{
    if (after->phase == FLEET_INVALID && !streq(before->message, after->message) &&
        before->observed_generation != after->observed_generation)
        round_announce(r, WARNING, "InvalidSpec", "%s", after->message);
    else if (after->phase == before->phase)
        return;
    else if (after->phase == FLEET_STOPPED)
        round_announce(r, WARNING, "FleetStopped", "%s", after->message);
    else if (after->phase == FLEET_PROGRESSING && before->phase == FLEET_STOPPED)
        round_announce(r, NORMAL, "FleetResumed", "The failures are gone, and the rest goes on");
    else if (after->phase == FLEET_IDLE && before->phase == FLEET_PROGRESSING)
        round_announce(r, NORMAL, "FleetFinished", "%lld done, %lld failed", (long long)after->done,
                       (long long)after->failed);
}

static bool may_put_off(struct round *r, const struct fleet_record *before,
                        const struct fleet_record *after)
{
    if (after->phase != before->phase ||
        after->observed_generation != before->observed_generation ||
        !json_same(after->grants, before->grants) ||
        r->now >= before->counted_at + COUNT_INTERVAL || r->now < before->counted_at)
        return false;
    round_wake_at(r, before->counted_at + COUNT_INTERVAL);
    return true;
}

static void write_status(struct round *r, const struct fleet_record *before,
                         struct fleet_record *after)
{
    if (json_same(before->source, round_keep(r, record_write(after, fleet_fields))) ||
        may_put_off(r, before, after))
        return;
    after->counted_at = r->second;
    announce(r, before, after);
    AUTO_JSON json_t *written = record_write(after, fleet_fields);
    json_t *patch = json_pack("{s:o}", "status", json_merge_diff(before->source, written));
    struct step *step = round_write(r, K8S_PATCH_STATUS, &r->kind->resource, r->rollout->name,
                                    k8s_patch_for(r->rollout->object, patch));
    if (step)
        step->events = r->events;
}

void fleet_plan(struct round *r)
{
    AUTO_FREE char *key = rollout_key_format(r->kind, r->namespace, r->rollout->name);
    const struct fleet *fleet = roster_fleet(&r->input->cluster->roster, key);
    if (!fleet)
        return;
    const struct fleet_record stored = fleet_record_read(r->rollout->object);
    struct fleet_record record = stored;
    record.observed_generation = k8s_generation(r->rollout->object);
    record.grants = grants_follow(r, fleet);
    count(r, fleet, &record);
    judge(r, fleet, &record);
    report_readiness(r, &record);
    if (!r->halted)
        write_status(r, &stored, &record);
}
