#include "rollout/plan/preview/turn.h"

#include "rollout/fleet/gates.h"
#include "rollout/fleet/turn.h"
#include "rollout/plan/preview/parts.h"
#include "rollout/record/fleet.h"

/* A plan reads only the namespaces of its files, and a policy's status speaks of all. */
static struct fleet_record reported(struct round *r, const struct fleet *fleet)
{
    struct span text = k8s_cache_get(cluster_cache(r->input->cluster, STORE_POLICIES),
                                     fleet->namespace, fleet->name);
    return fleet_record_read(round_keep(r, memo_parse(r->input->cluster->memo, text, NULL)));
}

/* Who else is in line now says little of when the commit is applied. */
static const char *lasting_hold(struct round *r, const struct seat *seat,
                                const struct fleet_record *status)
{
    struct gate gate = gates_of_seat(r, seat);
    if (gate.fleet && gate.wait != WAIT_POLICY_WAVE && gate.wait != WAIT_POLICY_GATHER)
        return gate_describe(r, &gate);
    return status->phase == FLEET_STOPPED && seat->fleet->policy.spans_namespaces
               ? "it has stopped for a change that has failed"
               : NULL;
}

static json_t *limit_or_null(size_t limit)
{
    return limit ? json_integer((json_int_t)limit) : NULL;
}

static void add_policy(struct round *r, const struct seat *seat, json_t *policies)
{
    const struct fleet *fleet = seat->fleet;
    const struct policy *policy = &fleet->policy;
    const struct fleet_record status = reported(r, fleet);
    size_t size = MAX(fleet->size, policy->spans_namespaces ? (size_t)MAX(status.selected, 0) : 0);
    const char *hold = lasting_hold(r, seat, &status);
    msec_t soak = policy->waves[seat->wave].soak;
    json_array_append_new(
        policies, json_pack("{s:s, s:s, s:i, s:s*, s:o*, s:o*, s:s*}", "namespace",
                            fleet->namespace, "name", fleet->name, "wave", (int)seat->wave + 1,
                            "soak", soak ? duration_format(soak).text : NULL, "maxConcurrent",
                            limit_or_null(amount_of(policy->max_concurrent, size)), "maxFailures",
                            limit_or_null(amount_of(policy->max_failures, size)), "hold", hold));
    preview_step(r, "Policy", "Wait for its turn under %s%s%s", fleet_title(r, fleet),
                 policy->wave_count > 1 ? round_text(r, ", in wave %zu", seat->wave + 1) : "",
                 hold ? round_text(r, "; %s", hold) : "");
}

void preview_turn(struct round *r, const struct child *child)
{
    const struct interest *namespaces = r->input->cluster->namespaces;
    if (!turn_is_needed(r, child))
        return;
    if (namespaces && !k8s_cache_get(namespaces->cache, "", r->namespace).start)
        round_probe(r, (struct k8s_request){K8S_GET, &k8s_namespaces, .name = r->namespace}, NULL);
    const struct fleet_member *member = turn_member(r);
    if (!member)
        return;
    const struct seating *seating = &member->cohort->seating;
    json_t *policies = json_array();
    json_put_at(r->preview, policies, "policies");
    for (size_t i = 0; i < seating->count; i++)
        add_policy(r, &seating->seats[i], policies);
}
