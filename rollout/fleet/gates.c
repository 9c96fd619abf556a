#include "rollout/fleet/gates.h"

#include "rollout/api/policy/calendar.h"
#include "rollout/cluster/fleet/waves.h"

static const struct gate open_gate = {0};

bool fleet_knows_namespaces(struct round *r, const struct fleet *fleet)
{
    if (!policy_needs_namespaces(&fleet->policy) || r->input->cluster->namespaces->synced ||
        r->input->preview)
        return true;
    const struct answer *list =
        round_probe(r, (struct k8s_request){K8S_LIST, &k8s_namespaces}, NULL);
    if (list && list->problem)
        round_wake_at(r, r->now + UNWATCHED_POLL);
    return list && !list->problem;
}

static struct gate if_unreadable(struct round *r, const struct seat *seat)
{
    bool is_shut = seat->fleet->policy.problem || seat->cohort->seating.overflows ||
                   !fleet_knows_namespaces(r, seat->fleet);
    return is_shut ? (struct gate){seat->fleet, WAIT_POLICY_INVALID} : open_gate;
}

static struct gate if_paused(struct round *r, const struct seat *seat)
{
    (void)r;
    return seat->fleet->policy.paused ? (struct gate){seat->fleet, WAIT_POLICY_PAUSED} : open_gate;
}

/* However many failures are put up with, a wave that has one has not passed. */
static struct gate if_stopped(struct round *r, const struct seat *seat)
{
    (void)r;
    const struct prospect *prospect = &seat->fleet->prospect;
    return prospect->is_stopped || prospect->failed_wave < seat->wave
               ? (struct gate){seat->fleet, WAIT_POLICY_STOPPED}
               : open_gate;
}

static struct gate if_behind_wave(struct round *r, const struct seat *seat)
{
    (void)r;
    size_t ahead = seat->skips_waves ? NO_WAVE : waves_ahead_of(seat);
    return ahead == NO_WAVE ? open_gate : (struct gate){seat->fleet, WAIT_POLICY_WAVE, ahead};
}

/* Of the two, the one that is shut for longer. */
static struct gate later_of(struct round *r, struct gate gate, struct gate other, msec_t length)
{
    other.until += length;
    return length > 0 && other.until > gate.until && !round_overdue(r, other.until) ? other : gate;
}

static struct gate if_soaking(struct round *r, const struct seat *seat)
{
    const struct fleet *fleet = seat->fleet;
    struct gate gate = open_gate;
    for (size_t i = 0; i < seat->wave; i++)
        gate =
            later_of(r, gate, (struct gate){fleet, WAIT_POLICY_SOAK, i, fleet->waves[i].ended_at},
                     fleet->policy.waves[i].soak);
    return gate;
}

static struct gate if_outside_windows(struct round *r, const struct seat *seat)
{
    struct opening_hours hours = calendar_look(seat->fleet->policy.windows, r->now);
    if (hours.changes_at)
        round_wake_at(r, hours.changes_at);
    return hours.is_open
               ? open_gate
               : (struct gate){seat->fleet, WAIT_POLICY_WINDOW, .until = hours.changes_at};
}

static struct gate gathering(struct round *r, struct gate gate, const struct fleet *fleet,
                             msec_t since)
{
    return later_of(r, gate, (struct gate){fleet, WAIT_POLICY_GATHER, .until = since},
                    fleet->policy.gather);
}

/* A revert arrives object by object too. Once it has reached the rollout that failed, the others
 * must not start on the spec that it is about to take from them. */
static struct gate if_just_mended(struct round *r, const struct seat *seat)
{
    return gathering(r, open_gate, seat->fleet, seat->fleet->mended_at);
}

static struct gate first_shut(struct round *r, const struct seat *seats, size_t count)
{
    static struct gate (*const rules[])(struct round *, const struct seat *) = {
        if_unreadable, if_paused,          if_stopped,     if_behind_wave,
        if_soaking,    if_outside_windows, if_just_mended,
    };
    struct gate gate = open_gate;
    for (size_t rule = 0; rule < COUNT(rules) && !gate.fleet; rule++)
        for (size_t i = 0; i < count && !gate.fleet; i++)
            gate = rules[rule](r, &seats[i]);
    return gate;
}

struct gate gates_of_seat(struct round *r, const struct seat *seat)
{
    return first_shut(r, seat, 1);
}

struct gate gates_of_cohort(struct round *r, const struct cohort *cohort)
{
    return first_shut(r, cohort->seating.seats, cohort->seating.count);
}

struct gate gates_gather(struct round *r, const struct cohort *cohort, msec_t since)
{
    struct gate gate = open_gate;
    for (size_t i = 0; i < cohort->seating.count; i++)
        gate = gathering(r, gate, cohort->seating.seats[i].fleet, since);
    return gate;
}

static const char *title_of(struct round *r, const char *text)
{
    struct rollout_key key;
    rollout_key_parse(text, &key);
    return streq(key.namespace.text, r->namespace)
               ? round_text(r, "%s %s", key.kind->resource.kind, key.name.text)
               : round_text(r, "%s", rollout_key_title(&key).text);
}

const char *fleet_title(struct round *r, const struct fleet *fleet)
{
    return title_of(r, fleet->key);
}

/* One tenant does not learn the names of another's. */
const char *member_title(struct round *r, const struct fleet_member *member)
{
    bool may_know = streq(r->namespace, r->config->system_namespace) ||
                    str_starts(member->key, round_text(r, "%s/", r->namespace));
    return may_know ? title_of(r, member->key) : "a rollout in another namespace";
}

/* It names nobody but the straggler, as only a change of that wakes those who wait. */
static const char *describe_wave(struct round *r, const struct gate *gate)
{
    static const char *const remarks[STANDING_COUNT] = {
        [STANDING_UNSEEN] = ", whose change has yet to start",
        [STANDING_UNSTEADY] = ", which is not ready",
        [STANDING_UNSETTLED] = ", whose change has yet to start",
        [STANDING_NEEDS_PLATFORM] = ", which waits for its ISB",
        [STANDING_UNPROVEN] = ", which has to run for its change to count",
    };
    const struct prospect *prospect = &gate->fleet->prospect;
    if (!prospect->straggler || gate->wave != prospect->front)
        return round_text(r, "wave %zu goes first, and has changes still to make", gate->wave + 1);
    return round_text(r, "wave %zu goes first, with %s%s", gate->wave + 1,
                      member_title(r, prospect->straggler),
                      str_or(remarks[prospect->straggling], ""));
}

static const char *describe_unreadable(struct round *r, const struct fleet *fleet)
{
    if (fleet->policy.problem)
        return round_text(r, "it cannot be read, so mend or delete it. Its %s",
                          fleet->policy.problem);
    if (!fleet_knows_namespaces(r, fleet))
        return "its namespaceSelector needs Trimtab to list and watch namespaces, which it may not";
    return round_text(r, "more than %d policies select one rollout; narrow or delete some",
                      SEAT_LIMIT);
}

const char *gate_describe(struct round *r, const struct gate *gate)
{
    struct short_text until = timestamp_format(gate->until);
    switch (gate->wait) {
    case WAIT_POLICY_INVALID:
        return describe_unreadable(r, gate->fleet);
    case WAIT_POLICY_PAUSED:
        return "it is paused until its spec.paused is false";
    case WAIT_POLICY_STOPPED:
        return round_text(r, "it has stopped until the failed change of %s is mended or reverted",
                          member_title(r, gate->fleet->prospect.failure));
    case WAIT_POLICY_WAVE:
        return describe_wave(r, gate);
    case WAIT_POLICY_SOAK:
        return round_text(r, "wave %zu soaks until %s", gate->wave + 1, until.text);
    case WAIT_POLICY_WINDOW:
        return round_text(r, "its next window opens at %s", until.text);
    default:
        return round_text(r, "it gathers the rest of the commit until %s", until.text);
    }
}
