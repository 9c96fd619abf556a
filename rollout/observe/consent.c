#include "rollout/observe/consent.h"

#include "rollout/observe/windows.h"

#include <stdio.h>
#include <string.h>

/* Something that can lose messages, and the hash of the spec that it belongs to. */
struct occasion {
    char name[2 * K8S_NAME_SIZE];
    const char *hash;
};

static struct occasion change_of(const struct rollout *rollout)
{
    struct occasion occasion = {.hash = rollout->hash};
    snprintf(occasion.name, sizeof occasion.name, "change to %s", str_or(occasion.hash, ""));
    return occasion;
}

static struct occasion upgrade_of(const struct rollout *platform)
{
    struct occasion occasion = {.hash = platform->hash};
    snprintf(occasion.name, sizeof occasion.name, "upgrade of %s to %s", platform->name,
             str_or(occasion.hash, ""));
    return occasion;
}

static struct occasion change_or_deletion_of(const struct rollout *rollout)
{
    return rollout->deleting ? (struct occasion){"deletion", rollout->hash} : change_of(rollout);
}

static struct occasion pause_of(const struct rollout *rollout)
{
    return (struct occasion){"pause", rollout->hash};
}

bool consent_value_is_valid(const char *value)
{
    return streq(value, "true") || str_starts(value, "v1-");
}

/* NULL unless it is one that consents. */
static const char *value_on(const struct rollout *rollout)
{
    const char *value = k8s_annotation(rollout->object, ANNOTATION_ALLOW_LOSS);
    return consent_value_is_valid(value) ? value : NULL;
}

/* Format v1 has no `consent`. That an annotation has been used shows only in these words. */
static bool was_used_unrecorded(const struct status *status)
{
    return !status->consent.source && !status->in_progress &&
           strstr(str_or(status->undrained.message, ""), "loss is allowed");
}

/* NULL if the annotation, as it is now, has not been tied to anything. */
static const json_t *covered_by(const struct rollout *rollout)
{
    const struct consent_record *record = &rollout->status.consent;
    return value_on(rollout) && streq(value_on(rollout), record->value) ? record->covers : NULL;
}

static bool is_fresh(const struct rollout *rollout)
{
    return value_on(rollout) && !covered_by(rollout) && !was_used_unrecorded(&rollout->status);
}

bool consent_is_unseen(const struct rollout *rollout)
{
    return value_on(rollout) && !streq(value_on(rollout), rollout->status.consent.value);
}

bool consent_covers_deletion(const struct rollout *rollout)
{
    return json_has_string(covered_by(rollout), "deletion");
}

/* A fresh annotation counts only in its own rollout's round, which records that before writing.
 * A preview has to foresee that round. */
static bool covers(const struct round *r, const struct rollout *rollout, struct occasion occasion)
{
    if ((rollout == r->rollout || r->input->preview) && is_fresh(rollout))
        return streq(value_on(rollout), "true") || streq(value_on(rollout), occasion.hash);
    return json_has_string(covered_by(rollout), occasion.name);
}

static const char *policy_of(const struct rollout *rollout)
{
    return json_str_at(rollout->strategy, "ppnd", "onUndrained");
}

static enum consent by_policy(const char *policy)
{
    if (streq(policy, "Hold"))
        return CONSENT_HOLD;
    return streq(policy, "Proceed") ? CONSENT_PROCEED : CONSENT_AUTO;
}

enum consent consent_to_upgrade(const struct round *r, const struct rollout *pipeline,
                                const struct rollout *platform)
{
    if (covers(r, pipeline, upgrade_of(platform)) || covers(r, platform, change_of(platform)))
        return CONSENT_AT_ONCE;
    return by_policy(str_or(policy_of(pipeline), policy_of(platform)));
}

enum consent consent_to_change(const struct round *r, const struct child *child)
{
    if (covers(r, r->rollout, change_or_deletion_of(r->rollout)))
        return CONSENT_AT_ONCE;
    if (!child->isb.mover || r->rollout->deleting)
        return by_policy(policy_of(r->rollout));
    struct rollout mover = round_peer(r, ISB_ROLLOUT, child->isb.mover);
    enum consent consent = consent_to_upgrade(r, r->rollout, &mover);
    /* Who consents on an ISB for the one pipeline that cannot drain does not mean the others. */
    return covers(r, r->rollout, upgrade_of(&mover)) ? consent : MIN(consent, CONSENT_PROCEED);
}

enum consent consent_to_pause(const struct round *r)
{
    return covers(r, r->rollout, pause_of(r->rollout)) ? CONSENT_AT_ONCE
                                                       : by_policy(policy_of(r->rollout));
}

const char *consent_instruction(struct round *r)
{
    const char *value = value_on(r->rollout);
    if (!value)
        return "the annotation " ANNOTATION_ALLOW_LOSS "=true";
    if (streq(value, r->rollout->hash))
        return "the annotation " ANNOTATION_ALLOW_LOSS "=true, as the hash in it has been used";
    return round_text(r,
                      "the annotation " ANNOTATION_ALLOW_LOSS
                      "=%s, as its present value is for another change",
                      r->rollout->hash);
}

static bool change_is_pending(const struct round *r, const struct family *family)
{
    bool tries = status_trial(r->status) && !status_trial_has_failed(r->status);
    return r->rollout->deleting || family->promoted.change.class > CHANGE_DIRECT || tries ||
           family->retiring;
}

/* What has been covered stays so while it cannot be told to be over. */
static bool change_may_go_on(const struct round *r, const struct child *child)
{
    return covered_by(r->rollout) &&
           (!child->change.compared || (r->kind->platform && child->upgrade->step != UPGRADE_NONE));
}

static void add_if_covered(const struct round *r, json_t *names, struct occasion occasion)
{
    if (covers(r, r->rollout, occasion) && !json_has_string(names, occasion.name))
        json_array_append_new(names, json_string(occasion.name));
}

/* Only the name and the hash of that rollout count, which any kind has alike. */
static void add_upgrade(const struct round *r, json_t *names, const json_t *platform_rollout)
{
    struct rollout platform = round_peer(r, ISB_ROLLOUT, platform_rollout);
    add_if_covered(r, names, upgrade_of(&platform));
}

static json_t *covered_now(struct round *r, const struct family *family)
{
    const struct child *child = &family->promoted;
    json_t *names = round_keep(r, json_array());
    if (change_is_pending(r, family) || change_may_go_on(r, child))
        add_if_covered(r, names, change_or_deletion_of(r->rollout));
    if (windows_stand_against_pause(child))
        add_if_covered(r, names, pause_of(r->rollout));
    if (child->isb.mover)
        add_upgrade(r, names, child->isb.mover);
    JSON_EACH (platform_rollout, child->request.upgrading)
        add_upgrade(r, names, platform_rollout);
    return names;
}

/* A hash is for one spec. If that runs and has needed no consent, nothing later gets it. */
static bool was_needless(const struct round *r, const struct child *child)
{
    return streq(value_on(r->rollout), r->rollout->hash) && child->change.compared &&
           child->change.class == CHANGE_NONE;
}

/* Once there is a record it stays, if only empty, to tell this status from one of format v1. */
void consent_record(struct round *r, struct family *family)
{
    const char *value = value_on(r->rollout);
    if (!value && !r->stored->consent.source && !was_used_unrecorded(r->stored))
        return;
    const json_t *names = covered_now(r, family);
    bool is_tied = value && (json_array_size(names) > 0 || !is_fresh(r->rollout) ||
                             was_needless(r, &family->promoted));
    r->status->consent =
        (struct consent_record){round_keep(r, json_object()), value, is_tied ? names : NULL};
}

void consent_lapse(struct round *r)
{
    struct consent_record *record = &r->status->consent;
    if (!record->covers || streq(r->stored->spec_hash, r->rollout->hash))
        return;
    struct occasion last = change_of(&(struct rollout){.hash = r->stored->spec_hash});
    json_t *others = round_keep(r, json_array());
    JSON_EACH (name, record->covers)
        if (!streq(json_string_value(name), last.name))
            json_array_append(others, name);
    record->covers = others;
}

void consent_spend(struct round *r)
{
    const char *value = value_on(r->rollout);
    if (value)
        r->status->consent = (struct consent_record){NULL, value, round_keep(r, json_array())};
}
