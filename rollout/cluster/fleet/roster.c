#include "rollout/cluster/fleet/roster.h"

#include <string.h>

struct fleet *roster_fleet(const struct roster *roster, const char *key)
{
    struct fleet *fleet;
    HASH_FIND_STR(roster->fleets, key, fleet);
    return fleet;
}

struct fleet_member *roster_member(const struct roster *roster, const char *key)
{
    struct fleet_member *member;
    HASH_FIND_STR(roster->members, key, member);
    return member;
}

struct fleet *roster_add_fleet(struct roster *roster, const char *key, const char *namespace,
                               const char *name, struct policy policy)
{
    struct fleet *fleet = xmalloc(sizeof *fleet);
    *fleet = (struct fleet){policy, xstrdup(key), xstrdup(namespace), xstrdup(name),
                            .prospect = {NO_WAVE, NO_WAVE, NO_WAVE}};
    HASH_ADD_STR(roster->fleets, key, fleet);
    return fleet;
}

void roster_remove_fleet(struct roster *roster, struct fleet *fleet)
{
    assert(!fleet->seats);
    HASH_REMOVE(roster->fleets, fleet);
    policy_free(&fleet->policy);
    json_decref(fleet->grants);
    free(fleet->key);
    free(fleet->namespace);
    free(fleet->name);
    free(fleet);
}

bool fleet_outranks(const struct fleet *fleet, const struct fleet *other)
{
    return fleet->is_system != other->is_system ? fleet->is_system
                                                : strcmp(fleet->name, other->name) < 0;
}

void seating_add(struct seating *seating, struct fleet *fleet, size_t wave)
{
    size_t at = seating->count;
    seating->overflows |= at == SEAT_LIMIT;
    for (; at > 0 && fleet_outranks(fleet, seating->seats[at - 1].fleet); at--)
        if (at < SEAT_LIMIT)
            seating->seats[at] = seating->seats[at - 1];
    if (at < SEAT_LIMIT)
        seating->seats[at] = (struct seat){fleet, wave};
    seating->count = MIN(seating->count + 1, SEAT_LIMIT);
}

struct cohort *roster_cohort(struct roster *roster, const struct seating *seating)
{
    AUTO_BUF struct buf key = {0};
    buf_printf(&key, "%d%d", seating->overflows, seating->is_platform);
    for (const struct seat *seat = seating->seats; seat < seating->seats + seating->count; seat++)
        buf_printf(&key, " %s %zu", seat->fleet->key, seat->wave);
    struct cohort *cohort;
    HASH_FIND_STR(roster->cohorts, key.data, cohort);
    if (cohort)
        return cohort;

    cohort = xmalloc(sizeof *cohort);
    *cohort = (struct cohort){*seating, .key = buf_take(&key)};
    HASH_ADD_STR(roster->cohorts, key, cohort);
    for (size_t i = 0; i < seating->count; i++) {
        struct seat *seat = &cohort->seating.seats[i];
        seat->cohort = cohort;
        DL_APPEND(seat->fleet->seats, seat);
    }
    return cohort;
}

void roster_tidy(struct roster *roster, struct cohort *cohort)
{
    if (!cohort || cohort->size > 0)
        return;
    for (size_t i = 0; i < cohort->seating.count; i++) {
        struct seat *seat = &cohort->seating.seats[i];
        DL_DELETE(seat->fleet->seats, seat);
    }
    for (size_t i = 0; i < STANDING_COUNT; i++)
        free((void *)cohort->lines[i].members);
    HASH_REMOVE(roster->cohorts, cohort);
    free(cohort->key);
    free(cohort);
}

struct fleet_member *roster_add_member(struct roster *roster, const char *key)
{
    size_t length = strlen(key);
    struct fleet_member *member = xcalloc(1, sizeof *member + length + 1);
    memcpy(member->key, key, length + 1);
    HASH_ADD_STR(roster->members, key, member);
    return member;
}

void roster_remove_member(struct roster *roster, struct fleet_member *member)
{
    HASH_REMOVE(roster->members, member);
    free(member);
}

static bool comes_before(const struct fleet_member *member, msec_t since, const char *key)
{
    return member->state.since != since ? member->state.since < since
                                        : strcmp(member->key, key) < 0;
}

bool member_precedes(const struct fleet_member *member, const struct fleet_member *other)
{
    return comes_before(member, other->state.since, other->key);
}

size_t line_position(const struct line *line, msec_t since, const char *key)
{
    size_t low = 0;
    for (size_t high = line->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (comes_before(line->members[middle], since, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void line_add(struct line *line, struct fleet_member *member)
{
    if (line->count == line->capacity) {
        line->capacity = MAX(2 * line->capacity, 4);
        line->members = (struct fleet_member **)xreallocarray((void *)line->members, line->capacity,
                                                              sizeof(struct fleet_member *));
    }
    size_t at = line_position(line, member->state.since, member->key);
    memmove((void *)&line->members[at + 1], (void *)&line->members[at],
            (line->count++ - at) * sizeof(struct fleet_member *));
    line->members[at] = member;
}

static void line_remove(struct line *line, const struct fleet_member *member)
{
    size_t at = line_position(line, member->state.since, member->key);
    memmove((void *)&line->members[at], (void *)&line->members[at + 1],
            (--line->count - at) * sizeof(struct fleet_member *));
}

static void add_to_tally(const struct seat *seat, const struct member_state *state)
{
    struct fleet *fleet = seat->fleet;
    struct wave_tally *wave = &fleet->waves[seat->wave];
    fleet->size++;
    wave->counts[state->standing]++;
    if (state->standing >= STANDING_DONE)
        wave->ended_at = MAX(wave->ended_at, state->since);
    if (state->standing == STANDING_MENDED)
        fleet->mended_at = MAX(fleet->mended_at, state->since);
    if (state->standing == STANDING_UNPROVEN)
        wave->unproven_at = MAX(wave->unproven_at, state->arrived);
}

void member_join(struct fleet_member *member, struct cohort *cohort,
                 const struct member_state *state)
{
    member->cohort = cohort;
    member->state = *state;
    cohort->size++;
    if (state->standing != STANDING_IDLE)
        line_add(&cohort->lines[state->standing], member);
    for (size_t i = 0; i < cohort->seating.count; i++)
        add_to_tally(&cohort->seating.seats[i], state);
}

static msec_t latest_end(const struct cohort *cohort)
{
    msec_t latest = 0;
    for (enum standing it = STANDING_DONE; it < STANDING_COUNT; it++) {
        const struct line *line = &cohort->lines[it];
        latest =
            line->count > 0 ? MAX(latest, line->members[line->count - 1]->state.since) : latest;
    }
    return latest;
}

/* None is later than `bound`. */
static msec_t latest_arrival(const struct line *line, msec_t bound)
{
    msec_t latest = 0;
    for (size_t i = line->count; i-- > 0 && latest < bound;)
        latest = MAX(latest, line->members[i]->state.arrived);
    return latest;
}

/* Its times follow from the members that remain, as they would after a restart. */
static void take_from_tally(const struct seat *seat, const struct member_state *state)
{
    struct wave_tally *wave = &seat->fleet->waves[seat->wave];
    seat->fleet->size--;
    wave->counts[state->standing]--;
    bool had_ended_last = state->standing >= STANDING_DONE && state->since == wave->ended_at;
    bool had_arrived_last =
        state->standing == STANDING_UNPROVEN && state->arrived == wave->unproven_at;
    if (!had_ended_last && !had_arrived_last)
        return;
    msec_t bound = wave->unproven_at;
    wave->ended_at = wave->unproven_at = 0;
    for (const struct seat *it = seat->fleet->seats; it; it = it->next) {
        if (it->wave != seat->wave)
            continue;
        wave->ended_at = MAX(wave->ended_at, latest_end(it->cohort));
        wave->unproven_at =
            MAX(wave->unproven_at, latest_arrival(&it->cohort->lines[STANDING_UNPROVEN], bound));
    }
}

void member_leave(struct fleet_member *member)
{
    struct cohort *cohort = TAKE(member->cohort);
    if (!cohort)
        return;
    cohort->size--;
    if (member->state.standing != STANDING_IDLE)
        line_remove(&cohort->lines[member->state.standing], member);
    for (size_t i = 0; i < cohort->seating.count; i++)
        take_from_tally(&cohort->seating.seats[i], &member->state);
}

size_t fleet_count(const struct fleet *fleet, enum standing standing)
{
    size_t count = 0;
    for (size_t wave = 0; wave < fleet->policy.wave_count; wave++)
        count += fleet->waves[wave].counts[standing];
    return count;
}

const struct fleet_member *fleet_first(const struct fleet *fleet, size_t wave,
                                       enum standing standing)
{
    const struct fleet_member *first = NULL;
    for (const struct seat *seat = fleet->seats; seat; seat = seat->next) {
        const struct line *line = &seat->cohort->lines[standing];
        if ((wave == NO_WAVE || seat->wave == wave) && line->count > 0 &&
            (!first || member_precedes(line->members[0], first)))
            first = line->members[0];
    }
    return first;
}

void roster_free(struct roster *roster)
{
    while (roster->members)
        roster_remove_member(roster, roster->members);
    while (roster->cohorts) {
        roster->cohorts->size = 0;
        roster_tidy(roster, roster->cohorts);
    }
    while (roster->fleets)
        roster_remove_fleet(roster, roster->fleets);
}
