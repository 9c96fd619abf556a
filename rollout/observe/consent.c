#include "rollout/observe/consent.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/upgrade/steps.h"

#include <stdio.h>
#include <string.h>

/* Something that can lose messages, and the hash of the spec that it belongs to. */
struct occasion {
    char name[2 * K8S_NAME_SIZE];
    const char *hash;
};

static struct occasion change_to(const char *hash)
{
    struct occasion occasion = {.hash = hash};
    snprintf(occasion.name, sizeof occasion.name, "change to %s", str_or(hash, ""));
    return occasion;
}

static const char *hash_of(const struct planner *p, const json_t *rollout)
{
    return rollout == p->rollout ? p->rollout_hash.text
                                 : json_str_at(rollout, "status", "specHash");
}

static struct occasion upgrade_of(const struct planner *p, const json_t *platform_rollout)
{
    struct occasion occasion = {.hash = hash_of(p, platform_rollout)};
    snprintf(occasion.name, sizeof occasion.name, "upgrade of %s to %s", k8s_name(platform_rollout),
             str_or(occasion.hash, ""));
    return occasion;
}

static struct occasion own_occasion(const struct planner *p)
{
    return k8s_deleted_at(p->rollout) ? (struct occasion){"deletion", p->rollout_hash.text}
                                      : change_to(p->rollout_hash.text);
}

static struct occasion own_pause(const struct planner *p)
{
    return (struct occasion){"pause", p->rollout_hash.text};
}

/* NULL unless it is one that consents. */
static const char *value_on(const json_t *rollout)
{
    const char *value = k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS);
    return streq(value, "true") || str_starts(value, "v1-") ? value : NULL;
}

/* Format v1 has no `consent`. That an annotation has been used shows only in these words. */
static bool was_used_unrecorded(const json_t *status)
{
    const char *last_loss = str_or(json_str_at(status, "undrained", "message"), "");
    return !json_at(status, "consent") && !json_at(status, "upgradeInProgress") &&
           strstr(last_loss, "loss is allowed");
}

/* NULL if the annotation, as it is now, has not been tied to anything. */
static const json_t *covered_by(const json_t *rollout)
{
    const json_t *record = json_at(rollout, "status", "consent");
    const char *value = value_on(rollout);
    return value && streq(value, json_str_at(record, "value")) ? json_at(record, "covers") : NULL;
}

static bool is_fresh(const json_t *rollout)
{
    return value_on(rollout) && !covered_by(rollout) &&
           !was_used_unrecorded(json_at(rollout, "status"));
}

bool consent_is_unseen(const json_t *rollout)
{
    return value_on(rollout) &&
           !streq(value_on(rollout), json_str_at(rollout, "status", "consent", "value"));
}

bool consent_covers_deletion(const json_t *rollout)
{
    return json_has_string(covered_by(rollout), "deletion");
}

/* A fresh annotation counts only in its own rollout's round, which records that before it writes.
 */
static bool covers(const struct planner *p, const json_t *rollout, struct occasion occasion)
{
    if (rollout == p->rollout && is_fresh(rollout))
        return streq(value_on(rollout), "true") || streq(value_on(rollout), occasion.hash);
    return json_has_string(covered_by(rollout), occasion.name);
}

static const char *policy_of(const json_t *rollout)
{
    return json_str_at(rollout, "spec", "strategy", "ppnd", "onUndrained");
}

static enum consent by_policy(const char *policy)
{
    if (streq(policy, "Hold"))
        return CONSENT_HOLD;
    return streq(policy, "Proceed") ? CONSENT_PROCEED : CONSENT_AUTO;
}

enum consent consent_to_upgrade(const struct planner *p, const json_t *pipeline_rollout,
                                const json_t *platform_rollout)
{
    if (covers(p, pipeline_rollout, upgrade_of(p, platform_rollout)) ||
        covers(p, platform_rollout, change_to(hash_of(p, platform_rollout))))
        return CONSENT_AT_ONCE;
    return by_policy(str_or(policy_of(pipeline_rollout), policy_of(platform_rollout)));
}

enum consent consent_to_change(const struct planner *p)
{
    if (covers(p, p->rollout, own_occasion(p)))
        return CONSENT_AT_ONCE;
    return p->isb.mover && !k8s_deleted_at(p->rollout)
               ? consent_to_upgrade(p, p->rollout, p->isb.mover)
               : by_policy(policy_of(p->rollout));
}

enum consent consent_to_pause(const struct planner *p)
{
    return covers(p, p->rollout, own_pause(p)) ? CONSENT_AT_ONCE : by_policy(policy_of(p->rollout));
}

const char *consent_instruction(struct planner *p)
{
    const char *value = value_on(p->rollout);
    if (!value)
        return "the annotation " ANNOTATION_ALLOW_LOSS "=true";
    if (streq(value, p->rollout_hash.text))
        return "the annotation " ANNOTATION_ALLOW_LOSS "=true, as the hash in it has been used";
    return planner_text(p,
                        "the annotation " ANNOTATION_ALLOW_LOSS
                        "=%s, as its present value is for another change",
                        p->rollout_hash.text);
}

static bool change_is_pending(const struct planner *p)
{
    bool tries = trial_stands(p) && !trial_has_failed(p);
    return k8s_deleted_at(p->rollout) || p->change.class > CHANGE_DIRECT || tries || p->retiring;
}

/* What has been covered stays so while it cannot be told to be over. */
static bool change_may_go_on(const struct planner *p)
{
    return covered_by(p->rollout) &&
           (!p->change.compared || (p->kind->is_platform && upgrade_step(p) != STEP_NONE));
}

static void add_if_covered(const struct planner *p, json_t *names, struct occasion occasion)
{
    if (covers(p, p->rollout, occasion) && !json_has_string(names, occasion.name))
        json_array_append_new(names, json_string(occasion.name));
}

static json_t *covered_now(const struct planner *p)
{
    json_t *names = json_array();
    if (change_is_pending(p) || change_may_go_on(p))
        add_if_covered(p, names, own_occasion(p));
    if (windows_stand_against_pause(p))
        add_if_covered(p, names, own_pause(p));
    if (p->isb.mover)
        add_if_covered(p, names, upgrade_of(p, p->isb.mover));
    JSON_EACH (platform_rollout, p->request.upgrading)
        add_if_covered(p, names, upgrade_of(p, platform_rollout));
    return names;
}

void plan_consent(struct planner *p)
{
    const char *value = value_on(p->rollout);
    if (!value && !json_at(p->known, "consent") && !was_used_unrecorded(p->known))
        return;
    AUTO_JSON json_t *names = covered_now(p);
    bool is_tied = value && (json_array_size(names) > 0 || !is_fresh(p->rollout));
    json_put_at(p->status,
                json_pack("{s:s*, s:O*}", "value", value, "covers", is_tied ? names : NULL),
                "consent");
}
