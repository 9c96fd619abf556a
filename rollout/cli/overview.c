#include "rollout/cli/overview.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/consent.h"
#include "rollout/plan/trial_record.h"

struct survey {
    const struct cluster *cluster;
    const struct target *target;
    const struct rollout_kind *kind;
    json_t *entries; /* by a key that sorts them */
};

/* Like ArgoCD's health, but a block is no progress, and a pause is told from running. */
static const char *state_of(const struct rollout_kind *kind, const json_t *rollout, bool forced)
{
    const json_t *status = json_at(rollout, "status");
    const char *phase = json_str_at(status, "phase");
    const char *health = json_str_at(k8s_condition(rollout, CONDITION_HEALTHY), "reason");
    if (k8s_deleted_at(rollout))
        return "Deleting";
    if (!k8s_is_observed(rollout))
        return "Progressing";
    /* An annotation moves no generation, so status may not have caught up with the consent. */
    if (k8s_condition_is_true(rollout, CONDITION_BLOCKED) && !consent_is_unseen(rollout))
        return "Blocked";
    /* Nor does a label on a child. */
    if (streq(phase, "Failed") || (trial_has_failed_in(kind, status) && !forced))
        return "Failed";
    if (json_at(status, "upgradeInProgress") || !streq(phase, "Deployed"))
        return "Progressing";
    if (str_ends(health, "Failed") || streq(health, "Degraded"))
        return "Failed";
    if (!kind->pauses || !pipeline_wants_pause(rollout_spec(kind, rollout)))
        return streq(health, "Successful") ? "Healthy" : "Progressing";
    const char *pause = json_str_at(k8s_condition(rollout, kind->paused_condition), "reason");
    return str_ends(pause, "Paused") && !streq(health, "Progressing") ? "Paused" : "Progressing";
}

enum outlook overview_outlook(const json_t *entry)
{
    const char *state = json_str_at(entry, "state");
    if (str_in(state, "Healthy", "Paused"))
        return OUTLOOK_DONE;
    return str_in(state, "Failed", "Blocked") ? OUTLOOK_LOST : OUTLOOK_PENDING;
}

static json_t *sorted_values(const json_t *by_key)
{
    AUTO_JSON json_t *keys = json_array();
    JSON_EACH_MEMBER (key, value, by_key)
        json_array_append_new(keys, json_string(key));
    json_sort_strings(keys);
    json_t *values = json_array();
    JSON_EACH (key, keys)
        json_array_append(values, json_at(by_key, json_string_value(key)));
    return values;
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

static const char *trial_step(const json_t *status, const json_t *report)
{
    if (streq(json_str_at(report, "assessmentResult"), "Failure"))
        return "Failed";
    if (streq(json_str_at(status, "waiting", "reason"), "TrialHeld"))
        return "Held";
    if (json_at(report, "analysis"))
        return "Analysing";
    return json_at(report, "basicAssessmentStartTime") ? "Assessing" : "Starting";
}

/* NULL unless one stands. The record in status also holds a whole spec, which must not be shown. */
static json_t *trial_of(const struct rollout_kind *kind, const json_t *status)
{
    const char *child = trial_name_in(kind, status);
    if (!child)
        return NULL;
    const json_t *record = json_at(status, "trial");
    const json_t *report = trial_report_in(kind, status);
    return json_pack(
        "{s:s, s:s, s:O*, s:O*, s:O*, s:O*, s:O*, s:o*}", "child", child, "step",
        trial_step(status, report), "since", json_at(record, "since"), "cause",
        json_at(record, "cause"), "healthySince", json_at(report, "trialWindowStartTime"), "faults",
        json_at(report, "failureReasons"), "failure", json_at(record, "failure"), "analysis",
        pick(json_at(report, "analysis"), JSON_PATH("analysisRunName", "phase")));
}

static json_t *riders_of(const json_t *status)
{
    const json_t *entries = json_at(status, "riders");
    json_t *riders = json_array_size(entries) > 0 ? json_array() : NULL;
    JSON_EACH (entry, entries)
        json_array_append_new(riders, json_pack("{s:O*, s:O*}", "kind",
                                                json_at(entry, "groupVersionKind", "kind"), "name",
                                                json_at(entry, "name")));
    return riders;
}

static json_t *entry_new(const struct rollout_kind *kind, const json_t *rollout)
{
    const json_t *status = json_at(rollout, "status");
    const char *isb = kind->uses_isb ? pipeline_isb_name(rollout_spec(kind, rollout)) : NULL;
    const char *message = k8s_is_observed(rollout) ? str_or(json_str_at(status, "message"), "")
                                                   : "Trimtab has not yet seen this spec";
    json_t *entry =
        json_pack("{s:s, s:s, s:s, s:s*, s:n, s:s, s:s*, s:{}}", "kind", kind->resource.kind,
                  "namespace", k8s_namespace(rollout), "name", k8s_name(rollout), "uid",
                  k8s_uid(rollout), "state", "message", message, "isb", isb, "children");
    if (kind == CONTROLLER_ROLLOUT)
        json_put_at(entry, json_incref(json_at(rollout_spec(kind, rollout), "version")), "version");
    json_put_at(entry, json_incref(json_at(status, "phase")), "phase");
    json_put_at(entry, json_incref(json_at(status, "specHash")), "specHash");
    json_put_at(entry, json_incref(json_at(status, "child", "name")), "child");
    json_put_at(entry, pick(json_at(status, "waiting"), JSON_PATH("reason", "since", "deadline")),
                "waiting");
    json_put_at(entry, pick(json_at(status, "upgrade"), JSON_PATH("step", "since", "attempt")),
                "upgrade");
    json_put_at(entry, pick(json_at(status, "undrained"), JSON_PATH("time", "message")),
                "undrained");
    json_put_at(entry, trial_of(kind, status), "trial");
    json_put_at(entry, riders_of(status), "riders");
    json_put_at(entry, json_incref(message_if_true(rollout, CONDITION_KEPT)), "kept");
    json_put_at(entry, json_incref(message_if_true(rollout, CONDITION_DRIFTED)), "drift");
    json_put_at(entry, json_incref(message_if_true(rollout, CONDITION_SUSPENDED)), "suspension");
    return entry;
}

static void add_rollout(void *context, const char *namespace, const char *name, struct span text)
{
    const struct survey *survey = context;
    if (!target_matches(survey->target, survey->kind, name))
        return;
    AUTO_JSON json_t *rollout = json_parse(text, NULL);
    json_t *entry = entry_new(survey->kind, rollout);
    k8s_cache_each(cluster_cache(survey->cluster, store_of_children(survey->kind)), namespace, name,
                   add_child, entry);
    json_put_at(entry, sorted_values(json_at(entry, "children")), "children");
    bool forced = json_true_at(entry, "trial", "forced") && !json_at(entry, "suspension");
    json_put_at(entry, json_string(state_of(survey->kind, rollout, forced)), "state");
    AUTO_FREE char *key = xasprintf("%s %s %s", namespace, survey->kind->resource.kind, name);
    json_put_at(survey->entries, entry, key);
}

json_t *overview_new(const struct cluster *cluster, const struct target *target)
{
    AUTO_JSON json_t *by_key = json_object();
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        k8s_cache_each(cluster_cache(cluster, store_of_rollouts(kind)), NULL, NULL, add_rollout,
                       &(struct survey){cluster, target, kind, by_key});
    return sorted_values(by_key);
}
