#include "rollout/plan/preview/turn.h"

#include "rollout/fleet/gates.h"
#include "rollout/fleet/grants.h"
#include "rollout/fleet/turn.h"
#include "rollout/plan/preview/parts.h"

/* Who else is in line now says little of when the commit is applied. */
static const char *lasting_hold(struct round *r, const struct seat *seat)
{
    struct gate gate = gates_of_seat(r, seat);
    bool lasts = gate.fleet && gate.wait != WAIT_POLICY_WAVE && gate.wait != WAIT_POLICY_GATHER;
    return lasts ? gate_describe(r, &gate) : NULL;
}

static json_t *limit_or_null(size_t limit)
{
    return limit ? json_integer((json_int_t)limit) : NULL;
}

static void add_policy(struct round *r, const struct seat *seat, json_t *policies)
{
    const struct fleet *fleet = seat->fleet;
    const struct policy *policy = &fleet->policy;
    const char *hold = lasting_hold(r, seat);
    msec_t soak = policy->waves[seat->wave].soak;
    json_array_append_new(
        policies,
        json_pack("{s:s, s:s, s:i, s:i, s:s*, s:o*, s:o*, s:s*}", "namespace", fleet->namespace,
                  "name", fleet->name, "wave", (int)seat->wave + 1, "waves",
                  (int)policy->wave_count, "soak", soak ? duration_format(soak).text : NULL,
                  "maxConcurrent", limit_or_null(grants_limit(fleet)), "maxFailures",
                  limit_or_null(amount_of(policy->max_failures, fleet->size)), "hold", hold));
    preview_step(r, "Policy", "Wait for its turn under %s%s%s", fleet_title(r, fleet),
                 policy->wave_count > 1 ? round_text(r, ", in wave %zu", seat->wave + 1) : "",
                 hold ? round_text(r, "; %s", hold) : "");
}

void preview_turn(struct round *r, const struct child *child)
{
    const struct fleet_member *member = turn_member(r);
    if (!member || !turn_is_needed(r, child))
        return;
    const struct seating *seating = &member->cohort->seating;
    json_t *policies = json_array();
    json_put_at(r->preview, policies, "policies");
    for (size_t i = 0; i < seating->count; i++)
        add_policy(r, &seating->seats[i], policies);
}
