/* No change starts against a policy, and none waits for one without a cause. */
#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/policies.h"
#include "tests/model/rules/outcomes.h"
#include "tests/model/rules/rules.h"
#include "tests/model/trimtab.h"

static const char *state_of(const json_t *rollout)
{
    return k8s_deleted_at(rollout) ? NULL : json_str_at(rollout, "status", "turn", "state");
}

static const char *reason_of(const json_t *rollout)
{
    return json_str_at(rollout, "status", "waiting", "reason");
}

static bool is_canary(const json_t *policy, const json_t *rollout)
{
    return json_at(policy, "spec", "waves") &&
           streq(k8s_label(rollout, TIER_LABEL), k8s_name(policy));
}

static int count_in_state(const struct world *world, const char *state)
{
    int count = 0;
    for (const struct family *it = world->oracle->families; it; it = it->next)
        count += it->rollout && !k8s_deleted_at(it->rollout) &&
                 (!state || streq(state_of(it->rollout), state));
    return count;
}

/* The only share in the stories is 30%. */
static int limit_of(const json_t *policy, const char *key, int selected)
{
    const json_t *limit = json_at(policy, "spec", key);
    return json_is_string(limit) ? MAX(selected * 3 / 10, 1) : (int)json_int_or(limit, INT32_MAX);
}

static msec_t seconds_in(const json_t *duration)
{
    return strtol(str_or(json_string_value(duration), "0"), NULL, 10) * SECOND;
}

static bool shows_failure(const json_t *rollout)
{
    const char *reason = json_str_at(k8s_condition(rollout, CONDITION_HEALTHY), "reason");
    return str_ends(reason, "Failed") || streq(reason, "Degraded") ||
           json_true_at(rollout, "status", "child", "overdue") ||
           streq(k8s_condition_status(rollout, CONDITION_TRIAL), "False");
}

static const json_t *child_of(const struct world *world, const struct deed *deed)
{
    return api_get(world->api, deed->family->kind->child,
                   json_str_at(deed->after, "status", "child", "name"));
}

static bool crashes(const json_t *child)
{
    return spec_crashes(json_at(child, "spec")) ||
           streq(json_str_at(child, "spec", "sink", "udsink", "container", "image"), "crash");
}

static bool has_new_spec(const struct deed *deed)
{
    return !streq(json_str_at(deed->before, "status", "specHash"),
                  json_str_at(deed->after, "status", "specHash"));
}

static bool was_in_line(const struct deed *deed)
{
    return streq(state_of(deed->before), "Waiting") && !has_new_spec(deed);
}

/* What no policy delays, and what had begun before any selected it. */
static bool is_exempt(const struct world *world, const struct deed *deed)
{
    const json_t *status = json_at(deed->after, "status");
    const char *isb = json_str_at(status, "child", "isb");
    const json_t *child = child_of(world, deed);
    const struct child *known = child_named(world, k8s_name(child));
    return !json_at(deed->before, "status", "specHash") ||
           json_at(deed->before, "status", "recovery", "pending") || shows_failure(deed->before) ||
           shows_failure(deed->after) || streq(numaflow_phase(child), "Failed") ||
           (known && spell_held_lately(world, known->failing)) ||
           streq(json_str_at(status, "lastGoodHash"), json_str_at(status, "specHash")) ||
           str_in(json_str_at(status, "substitute", "reason"), "RolledBack", "Aborted") ||
           (isb && !api_get(world->api, &numaflow_isbs, isb)) ||
           (!streq(state_of(deed->before), "Waiting") &&
            json_at(deed->before, "status", "upgradeInProgress")) ||
           (crashes(child) && (!was_in_line(deed) || deed->family->turn.may_mend ||
                               deed->family->turn.joined_unready));
}

static void judge_places(struct world *world, const json_t *policy, const char *name)
{
    msec_t edited_at = json_int_at(world->oracle->policy_edits, k8s_name(policy));
    int taken = 1;
    for (const struct family *it = world->oracle->families; it; it = it->next)
        taken += streq(state_of(it->rollout), "Changing") && !streq(it->name.text, name) &&
                 it->turn.took_place_at > edited_at + REACTION_TIME;
    world_require(world, taken <= limit_of(policy, "maxConcurrent", DECLARATION_COUNT),
                  "%s has started, and policy %s had no place left", name, k8s_name(policy));
    world_count(world, taken > 1 ? "second place" : "first place");
}

static void judge_failures(struct world *world, const json_t *policy, const char *name)
{
    int failed = 0;
    for (const struct family *it = world->oracle->families; it; it = it->next)
        failed += streq(state_of(it->rollout), "Failed") && !is_news(world, it->turn.moved_at);
    world_require(world, failed < limit_of(policy, "maxFailures", DECLARATION_COUNT),
                  "%s has started, though policy %s had stopped", name, k8s_name(policy));
}

static bool has_later_change(const json_t *rollout)
{
    const json_t *status = json_at(rollout, "status");
    return json_at(status, "substitute") ||
           !streq(json_str_at(status, "child", "hash"), json_str_at(status, "specHash"));
}

/* The policy that is outranked may have to give way. */
static void judge_waves(struct world *world, const json_t *policy, const struct family *family)
{
    bool prevails =
        streq(k8s_name(policy), POLICY_NAMES[0]) ||
        !json_at(api_get(world->api, &POLICY->resource, POLICY_NAMES[0]), "spec", "waves");
    msec_t soak = seconds_in(json_at(json_array_get(json_at(policy, "spec", "waves"), 0), "soak"));
    for (const struct family *it = world->oracle->families; it; it = it->next) {
        const char *state = state_of(it->rollout);
        if (!state || !is_canary(policy, it->rollout) || is_canary(policy, family->rollout) ||
            is_news(world, it->turn.moved_at))
            continue;
        /* docs/fleets.md: an ISB does not wait for a pipeline that waits for an ISB. */
        if (family->kind->platform && !streq(state, "Failed") &&
            streq(reason_of(it->rollout), "ISBNotReady"))
            continue;
        bool holds = streq(state, "Failed") ||
                     (prevails && str_in(state, "Waiting", "Changing", "Unsteady"));
        bool soaks = (prevails || !has_later_change(it->rollout)) &&
                     str_in(state, "Done", "Mended") &&
                     world->now + SECOND < it->turn.sent_at + soak;
        world_require(world, !holds && !soaks, "%s has started, though the canary %s is %s",
                      family->name.text, it->name.text, holds ? state : "in its soak");
        world_count(world, "after a canary");
    }
}

static void judge_start(struct world *world, const json_t *policy, const struct deed *deed)
{
    const char *name = deed->family->name.text;
    const json_t *spec = json_at(policy, "spec");
    msec_t gathered = deed->family->turn.joined_at + seconds_in(json_at(spec, "gather"));
    world_require(world, !json_at(spec, "paused") && !json_at(spec, "pausd"),
                  "%s has started, though policy %s holds all", name, k8s_name(policy));
    world_require(world, !json_at(spec, "windows") || world->now >= world->began + 4 * MINUTE,
                  "%s has started outside the window", name);
    world_require(
        world,
        world->now + SECOND >=
            (state_of(deed->before) ? gathered : world->now + seconds_in(json_at(spec, "gather"))),
        "%s has started before the rest was gathered", name);
    judge_places(world, policy, name);
    judge_failures(world, policy, name);
    judge_waves(world, policy, deed->family);
}

/* NULL unless Trimtab must know it as it is. */
static const json_t *known_policy(const struct world *world, const char *name)
{
    return is_news(world, json_int_at(world->oracle->policy_edits, name))
               ? NULL
               : api_get(world->api, &POLICY->resource, name);
}

/* docs/fleets.md: a child that breaks counts against its last change for ten minutes, and for as
 * long as others wait. */
static bool is_on_probation(const struct world *world, const struct deed *deed)
{
    if (!str_in(state_of(deed->before), "Done", "Mended"))
        return state_of(deed->before) != NULL;
    return trimtab_write_sent_at(world) - deed->family->turn.moved_at <=
               10 * MINUTE + REACTION_TIME ||
           count_in_state(world, "Waiting") > 1;
}

void judge_turn(struct world *world, const struct deed *deed)
{
    struct turn *turn = &deed->family->turn;
    const char *state = state_of(deed->after);
    turn->may_mend |= has_new_spec(deed) && crashes(child_of(world, deed));
    turn->joined_unready &= !k8s_condition_is_true(deed->after, CONDITION_HEALTHY);
    if (streq(state, state_of(deed->before)))
        return;
    bool takes_place = streq(state, "Changing") && !is_exempt(world, deed);
    for (const char *const *name = POLICY_NAMES; takes_place && *name; name++)
        if (known_policy(world, *name))
            judge_start(world, known_policy(world, *name), deed);
    bool was_on_probation = is_on_probation(world, deed);
    turn->moved_at = world->now;
    if (!streq(state, "Unsteady") &&
        !(streq(state, "Done") && streq(state_of(deed->before), "Unsteady")))
        turn->sent_at = trimtab_write_sent_at(world);
    turn->took_place_at = takes_place ? world->now : 0;
    if (streq(state, "Waiting") && !streq(state_of(deed->before), "Aside")) {
        turn->joined_at = turn->sent_at;
        turn->may_mend = crashes(child_of(world, deed)) || was_on_probation;
        turn->joined_unready = !k8s_condition_is_true(deed->after, CONDITION_HEALTHY) &&
                               !k8s_is_observed(child_of(world, deed));
    }
}

static json_t *images_of(const json_t *spec)
{
    json_t *images = json_pack("[O?, O?]", json_at(spec, "sink", "udsink", "container", "image"),
                               json_at(spec, "jetstream", "version"));
    JSON_EACH (vertex, json_at(spec, "vertices"))
        json_array_append(images, json_at(vertex, "udf", "container", "image"));
    return images;
}

void judge_change_has_turn(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    AUTO_JSON json_t *before = images_of(deed->old_spec);
    AUTO_JSON json_t *after = images_of(deed->new_spec);
    const char *stamp = k8s_annotation(deed->after, ANNOTATION_HASH);
    bool brings_new_code = deed->before && deed->after && deed->child->role == ROLE_SERVES &&
                           !json_equal(before, after) &&
                           streq(stamp, json_str_at(family->rollout, "status", "specHash")) &&
                           k8s_annotation(deed->before, ANNOTATION_HASH) &&
                           !streq(stamp, k8s_annotation(deed->before, ANNOTATION_HASH));
    bool is_governed = known_policy(world, POLICY_NAMES[0]) || known_policy(world, POLICY_NAMES[1]);
    world_require(world,
                  !brings_new_code || !is_governed || k8s_deleted_at(family->rollout) ||
                      str_in(state_of(family->rollout), "Changing", "Failed") ||
                      is_news(world, family->turn.moved_at),
                  "%s was given new code out of turn", deed->child->name.text);
}

/* Whether anything but a policy's own order keeps the fleet from moving. */
static bool something_is_stuck(const struct world *world)
{
    for (const struct family *it = world->oracle->families; it; it = it->next) {
        const json_t *status = json_at(it->rollout, "status");
        const char *state = state_of(it->rollout);
        bool is_applied =
            streq(json_str_at(status, "child", "hash"), json_str_at(status, "specHash"));
        if (streq(state, "Waiting")
                ? str_in(reason_of(it->rollout), "PolicyPaused", "PolicyInvalid", "PolicyStopped",
                         "Approval", "WindowsOpen")
                : str_in(state, "Changing", "Aside", "Unproven", "Unsteady") ||
                      (status && (!is_applied || json_at(status, "substitute"))))
            return true;
    }
    return false;
}

static void check_wait_has_cause(struct world *world, const json_t *rollout)
{
    const json_t *policy =
        api_get(world->api, &POLICY->resource, json_str_at(rollout, "status", "turn", "policy"));
    const char *reason = reason_of(rollout);
    const char *name = k8s_name(rollout);
    world_require(world, policy, "%s waits for a policy that is gone", name);
    world_require(world, something_is_stuck(world), "%s waits in a deadlock", name);
    if (streq(reason, "PolicyPlace"))
        world_require(world,
                      (int)json_object_size(json_at(policy, "status", "grants")) +
                                  count_in_state(world, "Changing") >=
                              limit_of(policy, "maxConcurrent", count_in_state(world, NULL)) &&
                          count_in_state(world, "Changing") > 0,
                      "%s waits for a place, and one is free", name);
    if (streq(reason, "PolicyStopped"))
        world_require(world, count_in_state(world, "Failed") > 0, "%s waits for no failure", name);
    if (str_starts(reason, "Policy"))
        world_count(world, reason);
}

void check_fleets_at_rest(struct world *world)
{
    JSON_EACH_MEMBER (name, policy, api_all(world->api, &POLICY->resource)) {
        const json_t *status = json_at(policy, "status");
        world_require(world,
                      k8s_is_observed(policy) &&
                          json_int_at(status, "waiting") == count_in_state(world, "Waiting") &&
                          json_int_at(status, "changing") == count_in_state(world, "Changing") &&
                          json_int_at(status, "failed") == count_in_state(world, "Failed"),
                      "policy %s has miscounted", name);
        world_require(world, !json_at(status, "grants") || count_in_state(world, "Changing") > 0,
                      "policy %s has leaked a place", name);
    }
    for (const struct family *it = world->oracle->families; it; it = it->next) {
        if (streq(state_of(it->rollout), "Waiting"))
            check_wait_has_cause(world, it->rollout);
        world_require(world,
                      !streq(state_of(it->rollout), "Changing") ||
                          !streq(json_str_at(it->rollout, "status", "phase"), "Deployed") ||
                          reason_of(it->rollout),
                      "%s keeps its place, and has nothing to do", it->name.text);
    }
}
