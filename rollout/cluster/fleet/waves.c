#include "rollout/cluster/fleet/waves.h"

/* A wave of which nothing has run has shown nothing. */
static bool lacks_proof(const struct wave_tally *wave)
{
    return wave->counts[STANDING_UNPROVEN] && wave->unproven_at > wave->ended_at;
}

static bool has_work(const struct wave_tally *wave)
{
    const size_t *counts = wave->counts;
    return counts[STANDING_UNSEEN] || counts[STANDING_UNSTEADY] || counts[STANDING_UNSETTLED] ||
           counts[STANDING_WAITING] || counts[STANDING_CHANGING] || lacks_proof(wave);
}

static void find_straggler(const struct fleet *fleet, struct prospect *prospect)
{
    static const enum standing stuck[] = {STANDING_UNSETTLED, STANDING_NEEDS_PLATFORM,
                                          STANDING_UNPROVEN, STANDING_UNSTEADY, STANDING_UNSEEN};
    const struct wave_tally *wave = &fleet->waves[prospect->front];
    const size_t *counts = wave->counts;
    size_t moving = counts[STANDING_WAITING] + counts[STANDING_CHANGING];
    if (moving == 1) {
        prospect->straggler =
            fleet_first(fleet, prospect->front,
                        counts[STANDING_WAITING] ? STANDING_WAITING : STANDING_CHANGING);
        prospect->straggling = STANDING_CHANGING; /* either way, so that its start wakes nobody */
    }
    if (moving > 0)
        return;
    for (size_t i = 0; i < COUNT(stuck) && !prospect->straggler; i++) {
        if (stuck[i] == STANDING_UNPROVEN && !lacks_proof(wave))
            continue;
        prospect->straggler = fleet_first(fleet, prospect->front, stuck[i]);
        prospect->straggling = prospect->straggler ? stuck[i] : STANDING_IDLE;
    }
}

struct prospect waves_prospect(const struct fleet *fleet)
{
    struct prospect prospect = {NO_WAVE, NO_WAVE, NO_WAVE};
    for (size_t i = fleet->policy.wave_count; i-- > 0;) {
        const struct wave_tally *wave = &fleet->waves[i];
        if (has_work(wave))
            prospect.platform_front = i;
        if (has_work(wave) || wave->counts[STANDING_NEEDS_PLATFORM])
            prospect.front = i;
        if (wave->counts[STANDING_FAILED])
            prospect.failed_wave = i;
    }
    if (prospect.front + 1 < fleet->policy.wave_count)
        find_straggler(fleet, &prospect);
    if (prospect.failed_wave == NO_WAVE)
        return prospect;
    size_t limit = amount_of(fleet->policy.max_failures, fleet->size);
    prospect.is_stopped = limit && fleet_count(fleet, STANDING_FAILED) >= limit;
    prospect.failure = fleet_first(fleet, prospect.failed_wave, STANDING_FAILED);
    return prospect;
}

size_t waves_ahead_of(const struct seat *seat)
{
    const struct prospect *prospect = &seat->fleet->prospect;
    size_t front = seat->cohort->seating.is_platform ? prospect->platform_front : prospect->front;
    return front < seat->wave ? front : NO_WAVE;
}

/* Whether its fleet's later waves wait for members of its cohort that are in line. */
static bool holds_up_fleet(const struct seat *seat)
{
    const struct prospect *prospect = &seat->fleet->prospect;
    return seat->cohort->lines[STANDING_WAITING].count > 0 &&
           (seat->wave == prospect->front || seat->wave == prospect->platform_front);
}

/* Whether the first wave of `fleet` cannot end before that of `other` does, however indirectly. */
static bool depends_on(struct fleet *fleet, const struct fleet *other, uint64_t search)
{
    if (fleet == other || fleet->search == search)
        return fleet == other;
    fleet->search = search;
    for (const struct seat *seat = fleet->seats; seat; seat = seat->next) {
        const struct seating *seating = &seat->cohort->seating;
        for (size_t i = 0; holds_up_fleet(seat) && i < seating->count; i++)
            if (waves_ahead_of(&seating->seats[i]) != NO_WAVE &&
                depends_on(seating->seats[i].fleet, other, search))
                return true;
    }
    return false;
}

/* Every circle has a step from a policy to one that it outranks, and is cut there. */
bool waves_must_give_way(struct roster *roster, const struct seat *seat)
{
    if (waves_ahead_of(seat) == NO_WAVE)
        return false;
    for (const struct seat *higher = seat->cohort->seating.seats; higher < seat; higher++)
        if (holds_up_fleet(higher) && depends_on(seat->fleet, higher->fleet, ++roster->searches))
            return true;
    return false;
}
