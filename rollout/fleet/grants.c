#include "rollout/fleet/grants.h"

#include "rollout/fleet/gates.h"

size_t grants_limit(const struct fleet *fleet)
{
    return amount_of(fleet->policy.max_concurrent, fleet->size);
}

static bool has_granted(const struct fleet *fleet, const char *key, const char *ticket)
{
    return ticket && streq(json_str_at(fleet->grants, key), ticket);
}

const struct fleet *grants_next_needed(const struct cohort *cohort, const char *key,
                                       const char *ticket)
{
    for (size_t i = cohort->seating.count; i-- > 0;) {
        const struct fleet *fleet = cohort->seating.seats[i].fleet;
        if (grants_limit(fleet) && !has_granted(fleet, key, ticket))
            return fleet;
    }
    return NULL;
}

bool grants_any(const struct cohort *cohort, const char *key, const char *ticket)
{
    for (size_t i = 0; i < cohort->seating.count; i++)
        if (has_granted(cohort->seating.seats[i].fleet, key, ticket))
            return true;
    return false;
}

bool grants_exceed_limit(const struct cohort *cohort, const char *key, const char *ticket)
{
    for (size_t i = 0; i < cohort->seating.count; i++) {
        const struct fleet *fleet = cohort->seating.seats[i].fleet;
        size_t limit = grants_limit(fleet);
        if (limit && json_object_size(fleet->grants) > limit && has_granted(fleet, key, ticket))
            return true;
    }
    return false;
}

static bool belongs_to(const struct fleet_member *member, const struct fleet *fleet)
{
    for (size_t i = 0; member && i < member->cohort->seating.count; i++)
        if (member->cohort->seating.seats[i].fleet == fleet)
            return true;
    return false;
}

/* A new leader's cache may be older than the ticket, so whatever else it shows is read afresh. */
static void confirm_end(struct round *r, const char *text)
{
    struct rollout_key key;
    if (rollout_key_parse(text, &key) && key.kind->id < KIND_COUNT)
        round_probe(r,
                    (struct k8s_request){K8S_GET, &key.kind->resource,
                                         round_text(r, "%s", key.namespace.text), key.name.text},
                    NULL);
}

/* Copies those that stand into `kept`. Returns how many of them are yet to be used. */
static size_t keep_open_grants(struct round *r, const struct fleet *fleet, json_t *kept)
{
    size_t unused = 0;
    JSON_EACH_MEMBER (key, ticket, fleet->grants) {
        const struct fleet_member *member = roster_member(&r->input->cluster->roster, key);
        if (!belongs_to(member, fleet) || !streq(member->state.ticket, json_string_value(ticket))) {
            confirm_end(r, key);
            continue;
        }
        unused += member->state.standing == STANDING_WAITING;
        if (member->state.standing == STANDING_WAITING ||
            member->state.standing == STANDING_CHANGING)
            json_object_set(kept, key, ticket);
    }
    return unused;
}

/* The first few of those who are ready for a place, in their order. */
struct shortlist {
    const struct fleet_member **members;
    size_t count, room;
};

/* Returns false if neither it nor any after it makes the list. */
static bool shortlist_add(struct shortlist *list, const struct fleet_member *member)
{
    size_t at = list->count;
    for (; at > 0 && member_precedes(member, list->members[at - 1]); at--)
        if (at < list->room)
            list->members[at] = list->members[at - 1];
    if (at == list->room)
        return false;
    list->members[at] = member;
    list->count = MIN(list->count + 1, list->room);
    return true;
}

static bool is_ready(struct round *r, const struct fleet_member *member, const struct fleet *fleet)
{
    return member->state.standing == STANDING_WAITING &&
           grants_next_needed(member->cohort, member->key, member->state.ticket) == fleet &&
           !gates_gather(r, member->cohort, member->state.arrived).fleet;
}

/* The policy whose grant its cohort needs before this seat's, or NULL. */
static const struct fleet *earlier_grantor(const struct seat *seat)
{
    const struct seating *seating = &seat->cohort->seating;
    while (++seat < seating->seats + seating->count)
        if (grants_limit(seat->fleet))
            return seat->fleet;
    return NULL;
}

/* Neither search goes through thousands who cannot be ready. */
static void consider(struct round *r, const struct seat *seat, struct shortlist *list)
{
    const struct line *line = &seat->cohort->lines[STANDING_WAITING];
    if (line->count == 0 || gates_of_cohort(r, seat->cohort).fleet)
        return;
    const struct fleet *earlier = earlier_grantor(seat);
    JSON_EACH_MEMBER (key, ticket, earlier ? earlier->grants : NULL) {
        const struct fleet_member *member = roster_member(&r->input->cluster->roster, key);
        if (member && member->cohort == seat->cohort && is_ready(r, member, seat->fleet))
            shortlist_add(list, member);
    }
    for (size_t i = 0; !earlier && i < line->count; i++) {
        const struct fleet_member *member = line->members[i];
        if (is_ready(r, member, seat->fleet)
                ? !shortlist_add(list, member)
                : gates_gather(r, seat->cohort, member->state.since).fleet != NULL)
            break;
    }
}

const json_t *grants_follow(struct round *r, const struct fleet *fleet)
{
    json_t *grants = round_keep(r, json_object());
    size_t taken = keep_open_grants(r, fleet, grants) + fleet_count(fleet, STANDING_CHANGING);
    size_t limit = grants_limit(fleet);
    if (taken < limit && !r->halted) {
        struct shortlist list = {
            (const struct fleet_member **)xcalloc(limit - taken, sizeof(struct fleet_member *)),
            .room = limit - taken};
        for (const struct seat *seat = fleet->seats; seat; seat = seat->next)
            consider(r, seat, &list);
        for (size_t i = 0; i < list.count; i++)
            json_put_at(grants, json_string(list.members[i]->state.ticket), list.members[i]->key);
        free((void *)list.members);
    }
    return json_object_size(grants) > 0 ? grants : NULL;
}
