/* This file keeps the roster in step with the caches of policies, rollouts and namespaces. */
#include "core/parse.h"
#include "core/text.h"
#include "k8s/selector.h"
#include "rollout/cluster/fleet/news.h"
#include "rollout/cluster/fleet/standing.h"
#include "rollout/cluster/interests.h"

#define NAMESPACE_NAME_LABEL "kubernetes.io/metadata.name"

static struct span labels_of(struct span object)
{
    return scan_at(object, "metadata", "labels");
}

static bool is_alive(struct span object)
{
    return object.start && !scan_at(object, "metadata", "deletionTimestamp").start;
}

/* A namespace whose labels are not known is reached if it may be. */
static bool reaches(const struct cluster *cluster, const struct fleet *fleet, const char *namespace)
{
    if (streq(fleet->namespace, namespace) || !fleet->policy.spans_namespaces)
        return streq(fleet->namespace, namespace);
    const json_t *selector = fleet->policy.namespace_selector;
    struct span known = cluster->namespaces
                            ? k8s_cache_get(cluster->namespaces->cache, "", namespace)
                            : (struct span){0};
    return known.start ? k8s_selects(selector, labels_of(known))
                       : k8s_may_select(selector, NAMESPACE_NAME_LABEL, namespace);
}

struct applicant {
    const struct cluster *cluster;
    const char *namespace;
    struct span labels;
    struct seating seating;
};

static void offer_seat(void *context, const char *namespace, const char *name, struct span text)
{
    (void)text;
    struct applicant *applicant = context;
    AUTO_FREE char *key = rollout_key_format(POLICY, namespace, name);
    struct fleet *fleet = roster_fleet(&applicant->cluster->roster, key);
    if (fleet && reaches(applicant->cluster, fleet, applicant->namespace) &&
        k8s_selects(fleet->policy.selector, applicant->labels))
        seating_add(&applicant->seating, fleet, policy_wave_of(&fleet->policy, applicant->labels));
}

/* NULL if no policy selects it. */
static struct cohort *cohort_for(struct cluster *cluster, const struct rollout_kind *kind,
                                 const char *namespace, struct span rollout)
{
    const struct k8s_cache *policies = cluster_cache(cluster, STORE_POLICIES);
    const char *system = cluster->config.system_namespace;
    struct applicant applicant = {cluster, namespace, labels_of(rollout),
                                  .seating.is_platform = kind->platform != NULL};
    k8s_cache_each(policies, namespace, NULL, offer_seat, &applicant);
    if (!streq(namespace, system))
        k8s_cache_each(policies, system, NULL, offer_seat, &applicant);
    return applicant.seating.count > 0 ? roster_cohort(&cluster->roster, &applicant.seating) : NULL;
}

static bool is_same_state(const struct member_state *a, const struct member_state *b)
{
    return a->standing == b->standing && a->since == b->since && a->arrived == b->arrived &&
           streq(a->ticket, b->ticket);
}

/* `cohort` is NULL if it is to be no member. */
static void move(struct cluster *cluster, struct fleet_member *member, struct cohort *cohort,
                 const struct member_state *state)
{
    struct cohort *left = member->cohort;
    news_for_next(cluster, member);
    member_leave(member);
    if (cohort) {
        member_join(member, cohort, state);
        news_for_next(cluster, member);
        news_of_cohort(cluster, cohort);
    }
    if (left && left != cohort)
        news_of_cohort(cluster, left);
    if (!cohort)
        roster_remove_member(&cluster->roster, member);
    roster_tidy(&cluster->roster, left);
}

static void follow_rollout(struct cluster *cluster, const struct rollout_kind *kind,
                           const struct k8s_change *change)
{
    AUTO_FREE char *key = rollout_key_format(kind, change->namespace, change->name);
    struct fleet_member *member = roster_member(&cluster->roster, key);
    struct cohort *cohort = member ? member->cohort : NULL;
    if (!is_alive(change->after))
        cohort = NULL;
    else if (!is_alive(change->before) || k8s_change_touches(change, "metadata", "labels"))
        cohort = cohort_for(cluster, kind, change->namespace, change->after);
    if (!member && !cohort)
        return;
    struct member_state state = standing_read(change->after);
    if (!member || member->cohort != cohort || !is_same_state(&member->state, &state))
        move(cluster, member ? member : roster_add_member(&cluster->roster, key), cohort, &state);
}

struct sweep {
    struct cluster *cluster;
    const struct rollout_kind *kind;
};

static void discharge(void *context, const char *namespace, const char *name, struct span text)
{
    (void)text;
    const struct sweep *sweep = context;
    struct roster *roster = &sweep->cluster->roster;
    AUTO_FREE char *key = rollout_key_format(sweep->kind, namespace, name);
    struct fleet_member *member = roster_member(roster, key);
    if (!member)
        return;
    struct cohort *left = member->cohort;
    for (size_t i = 0; i < left->seating.count; i++) {
        struct prospect *prospect = &left->seating.seats[i].fleet->prospect;
        prospect->is_void =
            prospect->is_void || prospect->failure == member || prospect->straggler == member;
    }
    member_leave(member);
    roster_remove_member(roster, member);
    roster_tidy(roster, left);
    cluster_wake_key(sweep->cluster, key, QUEUE_BULK);
}

static void enrol(void *context, const char *namespace, const char *name, struct span text)
{
    const struct sweep *sweep = context;
    struct cohort *cohort =
        is_alive(text) ? cohort_for(sweep->cluster, sweep->kind, namespace, text) : NULL;
    if (!cohort)
        return;
    AUTO_FREE char *key = rollout_key_format(sweep->kind, namespace, name);
    struct member_state state = standing_read(text);
    member_join(roster_add_member(&sweep->cluster->roster, key), cohort, &state);
    cluster_wake_key(sweep->cluster, key, QUEUE_BULK);
    /* What held it may be gone, and its other policies then have a place to grant. */
    if (state.standing == STANDING_WAITING)
        news_for_policies(sweep->cluster, cohort);
}

/* Over the rollouts of a namespace, or of all (NULL). */
static void sweep(struct cluster *cluster, const char *namespace, k8s_visit_fn *visit)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        k8s_cache_each(cluster_cache(cluster, store_of_rollouts(kind)), namespace, NULL, visit,
                       &(struct sweep){cluster, kind});
}

static void follow_namespace(void *context, const struct k8s_change *change)
{
    struct cluster *cluster = context;
    if (!k8s_change_touches(change, "metadata", "labels"))
        return;
    sweep(cluster, change->name, discharge);
    sweep(cluster, change->name, enrol);
    news_of_all(cluster);
}

static void watch_namespaces_if_needed(struct cluster *cluster)
{
    bool is_needed = false;
    for (const struct fleet *fleet = cluster->roster.fleets; fleet; fleet = fleet->hh.next)
        is_needed |= policy_needs_namespaces(&fleet->policy);
    if (is_needed && !cluster->namespaces)
        cluster->namespaces = interest_open(
            cluster, &k8s_namespaces,
            (struct k8s_cache_hooks){store_trim_bookkeeping, NULL, follow_namespace, cluster});
    else if (!is_needed && cluster->namespaces)
        interest_close(TAKE(cluster->namespaces));
}

/* Returns the new one, or NULL if the policy is gone. */
static struct fleet *renew_fleet(struct cluster *cluster, const char *key, struct fleet *fleet,
                                 const struct k8s_change *change)
{
    const char *system = cluster->config.system_namespace;
    bool is_system = streq(change->namespace, system);
    const char *reach = is_system ? NULL : change->namespace;
    sweep(cluster, reach, discharge);
    if (fleet)
        roster_remove_fleet(&cluster->roster, TAKE(fleet));
    if (is_alive(change->after)) {
        fleet = roster_add_fleet(&cluster->roster, key, change->namespace, change->name,
                                 policy_read(change->after, system));
        fleet->is_system = is_system;
    }
    if (is_system)
        watch_namespaces_if_needed(cluster);
    sweep(cluster, reach, enrol);
    news_of_all(cluster);
    return fleet;
}

static void follow_policy(struct cluster *cluster, const struct k8s_change *change)
{
    AUTO_FREE char *key = rollout_key_format(POLICY, change->namespace, change->name);
    struct fleet *fleet = roster_fleet(&cluster->roster, key);
    cluster_wake_key(cluster, key, QUEUE_URGENT);
    if (!fleet || !is_alive(change->after) || k8s_change_touches(change, "spec"))
        fleet = renew_fleet(cluster, key, fleet, change);
    if (!fleet)
        return;
    AUTO_JSON json_t *before = fleet->grants;
    struct span grants = scan_at(change->after, "status", "grants");
    fleet->grants = grants.start ? json_parse(grants, NULL) : NULL;
    news_of_grants(cluster, fleet, before);
}

void cluster_enrol(struct cluster *cluster, enum store store, const struct k8s_change *change)
{
    if (store == STORE_POLICIES)
        follow_policy(cluster, change);
    for (size_t i = 0; cluster->roster.fleets && i < KIND_COUNT; i++)
        if (store == store_of_rollouts(&rollout_kinds[i]))
            follow_rollout(cluster, &rollout_kinds[i], change);
}
