#include "rollout/cli/status/overview.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/status/fleets.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/consent.h"
#include "rollout/record/conditions.h"
#include "rollout/record/state.h"

struct survey {
    const struct cluster *cluster;
    const struct scope *scope;
    const struct rollout_kind *kind;
    json_t *entries; /* by a key that sorts them */
    json_t *memo;    /* by the same key: {"versions", "entry"} */
};

/* Neither an annotation nor a label on a child moves a generation, so status may not have caught up
 * with a consent or a forced promotion. */
static const char *state_of(const struct rollout *rollout, bool forced)
{
    const char *summary = condition_read(rollout->status.conditions, CONDITION_READY).reason;
    const char *progressing = rollout_state_name(STATE_PROGRESSING);
    if (!rollout->deleting && (!k8s_is_observed(rollout->object) || streq(summary, progressing)))
        return progressing;
    return rollout_state_name(
        rollout_state(rollout, (struct bygones){consent_is_unseen(rollout), forced}));
}

const struct rollout_kind *overview_kind(const json_t *entry)
{
    const struct rollout_kind *kind = rollout_kinds;
    while (kind->id + 1 < KIND_COUNT && !streq(json_str_at(entry, "kind"), kind->resource.kind))
        kind++;
    return kind;
}

enum outlook overview_outlook(const json_t *entry)
{
    const char *state = json_str_at(entry, "state");
    if (str_in(state, "Healthy", "Paused"))
        return OUTLOOK_DONE;
    return str_in(state, "Failed", "Blocked") ? OUTLOOK_LOST : OUTLOOK_PENDING;
}

/* Adds to the entry's "children", by a key that puts the promoted one first and its trial next. */
static void add_child(void *entry, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    struct span metadata = scan_at(text, "metadata");
    struct name role = name_of(scan_at(metadata, "labels", LABEL_STATE));
    struct name phase = name_of(scan_at(text, "status", "phase"));
    struct span owners = scan_at(metadata, "ownerReferences");
    bool promoted = streq(name, json_str_at(entry, "child"));
    bool tried = streq(name, json_str_at(entry, "trial", "child"));
    bool owned = promoted;
    for (struct span owner; scan_item(&owners, &owner);)
        owned |= span_is_string(scan_at(owner, "uid"), str_or(json_str_at(entry, "uid"), ""));
    if (!owned)
        return;
    AUTO_FREE char *key = xasprintf("%d%d %s", !promoted, !tried, name);
    json_put_at(entry,
                json_pack("{s:s, s:s*, s:s*}", "name", name, "phase", str_or(phase.text, NULL),
                          "role", str_or(role.text, NULL)),
                "children", key);
    if (tried && scan_at(metadata, "labels", LABEL_FORCE_PROMOTE).start)
        json_put_at(entry, json_true(), "trial", "forced");
}

static json_t *message_if_true(const json_t *rollout, const char *type)
{
    return k8s_condition_is_true(rollout, type) ? json_at(k8s_condition(rollout, type), "message")
                                                : NULL;
}

/* A new object of these members only: the others are the operator's own notes, and may change. */
static json_t *pick(const json_t *object, const char *const *keys)
{
    json_t *picked = object ? json_object() : NULL;
    for (; picked && *keys; keys++)
        json_put_at(picked, json_incref(json_at(object, *keys)), *keys);
    return picked;
}

static const char *trial_step(const struct status *status)
{
    const struct assessment_record *assessment = &status->progressive.trial.assessment;
    if (status_trial_has_failed(status))
        return "Failed";
    if (streq(status->waiting.reason, waits[WAIT_TRIAL_HELD].reason))
        return "Held";
    if (assessment->analysis.source)
        return "Analysing";
    return assessment->start ? "Assessing" : "Starting";
}

/* NULL unless one stands. The record in status also holds a whole spec, which must not be shown. */
static json_t *trial_of(const struct status *status)
{
    const struct assessment_record *assessment = &status->progressive.trial.assessment;
    if (!status_trial(status))
        return NULL;
    return json_pack("{s:s, s:s, s:o*, s:s*, s:o*, s:O*, s:s*, s:o*}", "child",
                     status_trial(status), "step", trial_step(status), "since",
                     json_time(status->trial.since), "cause", status->trial.cause, "healthySince",
                     json_time(assessment->healthy_since), "faults", assessment->faults, "failure",
                     status->trial.failure, "analysis",
                     pick(assessment->analysis.source, JSON_PATH("analysisRunName", "phase")));
}

/* NULL unless a count has been asked for. */
static json_t *backlog_of(const struct status *status)
{
    const struct backlog_record *backlog = &status->backlog;
    return pick(
        backlog->messages || backlog->no_count ? backlog->source : NULL,
        JSON_PATH("messages", "byVertex", "fallsPerMinute", "emptyAt", "countedAt", "noCount"));
}

static json_t *riders_of(const struct status *status)
{
    const json_t *entries = status->promoted.riders;
    json_t *riders = json_array_size(entries) > 0 ? json_array() : NULL;
    JSON_EACH (entry, entries)
        json_array_append_new(riders, json_pack("{s:O*, s:O*}", "kind",
                                                json_at(entry, "groupVersionKind", "kind"), "name",
                                                json_at(entry, "name")));
    return riders;
}

static json_t *entry_new(const struct rollout_kind *kind, const json_t *rollout)
{
    const struct status status = status_read(kind, rollout);
    const char *isb = kind->uses_isb ? pipeline_isb_name(rollout_spec(kind, rollout)) : NULL;
    const char *message = k8s_is_observed(rollout) ? str_or(status.message, "")
                                                   : "Trimtab has not yet seen this spec";
    json_t *entry =
        json_pack("{s:s, s:s, s:s, s:s*, s:n, s:s, s:s*, s:{}}", "kind", kind->resource.kind,
                  "namespace", k8s_namespace(rollout), "name", k8s_name(rollout), "uid",
                  k8s_uid(rollout), "state", "message", message, "isb", isb, "children");
    if (kind->bare)
        json_put_at(entry, json_incref(json_at(rollout_spec(kind, rollout), "version")), "version");
    json_put_at(entry, json_string(status_phase_name(&status)), "phase");
    json_put_at(entry, json_string(status.spec_hash), "specHash");
    json_put_at(entry, json_string(status.promoted.record.name), "child");
    json_put_at(entry, pick(status.waiting.source, JSON_PATH("reason", "since", "deadline")),
                "waiting");
    json_put_at(entry, pick(status.upgrade.source, JSON_PATH("step", "since", "attempt")),
                "upgrade");
    json_put_at(entry, pick(status.undrained.source, JSON_PATH("time", "message", "messages")),
                "undrained");
    json_put_at(entry, pick(status.turn.source, JSON_PATH("state", "since", "policy")), "turn");
    json_put_at(entry, backlog_of(&status), "backlog");
    json_put_at(entry, trial_of(&status), "trial");
    json_put_at(entry, riders_of(&status), "riders");
    json_put_at(entry, json_incref(message_if_true(rollout, CONDITION_KEPT)), "kept");
    json_put_at(entry, json_incref(message_if_true(rollout, CONDITION_DRIFTED)), "drift");
    json_put_at(entry, json_incref(message_if_true(rollout, CONDITION_SUSPENDED)), "suspension");
    return entry;
}

static json_t *describe(const struct survey *survey, const char *namespace, const char *name,
                        struct span text)
{
    AUTO_JSON json_t *rollout = json_parse(text, NULL);
    json_t *entry = entry_new(survey->kind, rollout);
    k8s_cache_each(cluster_cache(survey->cluster, store_of_children(survey->kind)), namespace, name,
                   add_child, entry);
    json_put_at(entry, json_sorted_values(json_at(entry, "children")), "children");
    bool forced = json_true_at(entry, "trial", "forced") && !json_at(entry, "suspension");
    struct rollout stored = rollout_read(survey->kind, rollout, 0);
    json_put_at(entry, json_string(state_of(&stored, forced)), "state");
    return entry;
}

static void add_version(void *versions, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    (void)name;
    buf_printf(versions, "%s ", name_of(scan_at(text, "metadata", "resourceVersion")).text);
}

static void add_rollout(void *context, const char *namespace, const char *name, struct span text)
{
    const struct survey *survey = context;
    if (!scope_has(survey->scope, survey->kind, name) &&
        !fleets_select(survey->cluster, survey->scope, survey->kind, namespace, name))
        return;
    AUTO_BUF struct buf versions = {0};
    add_version(&versions, namespace, name, text);
    k8s_cache_each(cluster_cache(survey->cluster, store_of_children(survey->kind)), namespace, name,
                   add_version, &versions);
    AUTO_FREE char *key = xasprintf("%s %s %s", namespace, survey->kind->resource.kind, name);
    if (!streq(json_str_at(survey->memo, key, "versions"), versions.data))
        json_put_at(survey->memo,
                    json_pack("{s:s, s:o}", "versions", versions.data, "entry",
                              describe(survey, namespace, name, text)),
                    key);
    json_put_at(survey->entries, json_incref(json_at(survey->memo, key, "entry")), key);
}

static void forget_others(json_t *memo, const json_t *kept)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (memo, next, key, value)
        if (!json_at(kept, key))
            json_object_del(memo, key);
}

json_t *overview_new(const struct cluster *cluster, const struct scope *scope, json_t *memo)
{
    AUTO_JSON json_t *by_key = json_object();
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        k8s_cache_each(cluster_cache(cluster, store_of_rollouts(kind)), NULL, NULL, add_rollout,
                       &(struct survey){cluster, scope, kind, by_key, memo});
    forget_others(memo, by_key);
    return json_sorted_values(by_key);
}
