#include "rollout/cluster/fleet/news.h"

#include "rollout/cluster/fleet/waves.h"

/* A freed place must not stand empty behind thousands of passes that only report. */
void news_for_policies(const struct cluster *cluster, const struct cohort *cohort)
{
    for (size_t i = 0; i < cohort->seating.count; i++)
        cluster_wake_key(cluster, cohort->seating.seats[i].fleet->key, QUEUE_URGENT);
}

static void wake_line(const struct cluster *cluster, const struct cohort *cohort)
{
    const struct line *line = &cohort->lines[STANDING_WAITING];
    if (line->count > 0)
        news_for_policies(cluster, cohort);
    for (size_t i = 0; i < line->count; i++)
        cluster_wake_key(cluster, line->members[i]->key, QUEUE_BULK);
}

static size_t wave_after(size_t before, size_t after, bool has_changed)
{
    return before != after || has_changed ? MIN(before, after) + 1 : NO_WAVE;
}

static bool is_in_doubt(const struct prospect *prospect)
{
    return prospect->straggling == STANDING_UNSEEN || prospect->straggling == STANDING_UNSTEADY;
}

/* A direct commit to a canary, or a step of its autoscaler, shuts the later waves for a moment.
 * They look before they start, and to tell them would cost each two writes. */
static bool is_passing_doubt(const struct prospect *before, const struct prospect *after)
{
    return is_in_doubt(after) &&
           (after->front < before->front || (after->front == before->front && is_in_doubt(before)));
}

/* The first wave whose wait is another now. */
static size_t first_concerned(const struct prospect *before, const struct prospect *after)
{
    if (before->is_void || before->is_stopped != after->is_stopped)
        return 0;
    bool new_failure = before->failure != after->failure;
    bool new_straggler =
        before->straggler != after->straggler || before->straggling != after->straggling;
    if (after->is_stopped)
        return new_failure ? 0 : NO_WAVE;
    size_t first = wave_after(before->failed_wave, after->failed_wave, new_failure);
    if (is_passing_doubt(before, after))
        return first;
    first = MIN(first, wave_after(before->front, after->front, new_straggler));
    return MIN(first, wave_after(before->platform_front, after->platform_front, false));
}

/* Returns whether the order of waves may have changed. */
static bool follow_prospect(const struct cluster *cluster, struct fleet *fleet)
{
    struct prospect before = fleet->prospect;
    fleet->prospect = waves_prospect(fleet);
    size_t first = first_concerned(&before, &fleet->prospect);
    if (first >= fleet->policy.wave_count)
        return before.front != fleet->prospect.front ||
               before.platform_front != fleet->prospect.platform_front;
    for (const struct seat *seat = fleet->seats; seat; seat = seat->next)
        if (seat->wave >= first)
            wake_line(cluster, seat->cohort);
    return true;
}

static void follow_deadlocks(struct cluster *cluster)
{
    for (struct cohort *cohort = cluster->roster.cohorts; cohort; cohort = cohort->hh.next) {
        for (size_t i = 1; i < cohort->seating.count; i++) {
            struct seat *seat = &cohort->seating.seats[i];
            bool skipped = seat->skips_waves;
            seat->skips_waves = waves_must_give_way(&cluster->roster, seat);
            if (seat->skips_waves != skipped)
                wake_line(cluster, cohort);
        }
    }
}

void news_of_cohort(struct cluster *cluster, const struct cohort *cohort)
{
    /* A circle can also close, or open, by the first or the last of those in one line. */
    bool may_deadlock = cohort->seating.count > 1 && cohort->lines[STANDING_WAITING].count <= 1;
    news_for_policies(cluster, cohort);
    for (size_t i = 0; i < cohort->seating.count; i++)
        may_deadlock |= follow_prospect(cluster, cohort->seating.seats[i].fleet);
    if (may_deadlock)
        follow_deadlocks(cluster);
}

void news_of_all(struct cluster *cluster)
{
    for (struct fleet *fleet = cluster->roster.fleets; fleet; fleet = fleet->hh.next) {
        follow_prospect(cluster, fleet);
        if (fleet->is_system)
            cluster_wake_key(cluster, fleet->key, QUEUE_URGENT);
    }
    follow_deadlocks(cluster);
}

/* Its status says whom it is behind. The first that waits is behind the last that has started. */
void news_for_next(const struct cluster *cluster, const struct fleet_member *member)
{
    enum standing standing = member->state.standing;
    if (!member->cohort || (standing != STANDING_WAITING && standing != STANDING_CHANGING))
        return;
    const struct line *own = &member->cohort->lines[standing];
    const struct line *waiting = &member->cohort->lines[STANDING_WAITING];
    size_t next = line_position(own, member->state.since, member->key) + 1;
    if (own != waiting && next < own->count)
        return;
    next = own == waiting ? next : 0;
    if (next < waiting->count)
        cluster_wake_key(cluster, waiting->members[next]->key, QUEUE_BULK);
}

void news_of_grants(const struct cluster *cluster, const struct fleet *fleet, const json_t *before)
{
    JSON_EACH_MEMBER (key, ticket, fleet->grants) {
        const struct fleet_member *member =
            json_equal(ticket, json_at(before, key)) ? NULL : roster_member(&cluster->roster, key);
        if (!member)
            continue;
        cluster_wake_key(cluster, key, QUEUE_URGENT);
        news_for_policies(cluster, member->cohort);
    }
}
