/* Whom a policy reaches across namespaces, whom a change wakes, and when a place is given. */
#include "k8s/object.h"
#include "rollout/cluster/interests.h"
#include "rollout/plan/plan.h"
#include "tests/unit/support.h"

#define SYSTEM "system"
#define KEY(namespace, name) namespace "/" name "/pipelinerollouts"

struct bench {
    struct cluster *cluster;
    json_t *woken;
    int version;
};

#define AUTO_BENCH CLEANUP(bench_free)

static void on_wake(void *woken, const char *key, enum queue_priority priority)
{
    (void)priority;
    json_put_at(woken, json_true(), key);
}

static struct bench bench_new(void)
{
    json_t *woken = json_object();
    return (struct bench){cluster_new(SYSTEM, (struct cluster_hooks){on_wake, .context = woken}),
                          woken};
}

static void bench_free(struct bench *bench)
{
    cluster_free(bench->cluster);
    json_decref(bench->woken);
}

static void feed(struct bench *bench, struct k8s_cache *cache, const char *namespace,
                 const char *name, const char *rest)
{
    AUTO_JSON json_t *object = yaml(rest);
    json_put_at(object, json_string(namespace), "metadata", "namespace");
    json_put_at(object, json_string(name), "metadata", "name");
    json_put_at(object, json_sprintf("%d", ++bench->version), "metadata", "resourceVersion");
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    json_object_clear(bench->woken);
    k8s_cache_event(cache, span_of_buf(&text), false);
}

static void put_policy(struct bench *bench, const char *namespace, const char *rest)
{
    feed(bench, cluster_cache(bench->cluster, STORE_POLICIES), namespace, "fleet", rest);
}

static void put_rollout(struct bench *bench, const char *namespace, const char *name,
                        const char *state)
{
    AUTO_FREE char *rest =
        xasprintf("status: {turn: {state: %s, ticket: t, since: '2030-01-01T00:00:00Z'}}", state);
    feed(bench, cluster_cache(bench->cluster, STORE_PIPELINE_ROLLOUTS), namespace, name, rest);
}

static size_t seats_of(const struct bench *bench, const char *key)
{
    const struct fleet_member *member = roster_member(&bench->cluster->roster, key);
    return member ? member->cohort->seating.count : 0;
}

/* The first request of a round over a policy, as a new value. */
static json_t *first_request(const struct bench *bench, const char *namespace)
{
    AUTO_FREE char *text = rollout_key_format(POLICY, namespace, "fleet");
    struct rollout_key key;
    rollout_key_parse(text, &key);
    struct plan plan = plan_build(
        &(struct plan_input){bench->cluster, &key, .now = timestamp_parse("2030-01-02T00:00:00Z")});
    assert_non_null(plan.steps);
    const struct k8s_request *request = &plan.steps->request;
    json_t *seen = json_pack("{s:s, s:s, s:s, s:O*}", "verb", k8s_verb_name(request->verb),
                             "namespace", request->namespace, "name", request->name, "grants",
                             json_at(request->body, "status", "grants"));
    plan_free(&plan);
    return seen;
}

TEST(with_no_policy_nothing_is_kept)
{
    AUTO_BENCH struct bench bench = bench_new();
    put_rollout(&bench, "a", "one", "Waiting");
    assert_null(bench.cluster->roster.members);
    assert_null(bench.cluster->interests);
}

TEST(a_tenants_policy_reaches_no_other_namespace)
{
    AUTO_BENCH struct bench bench = bench_new();
    put_rollout(&bench, "a", "one", "Waiting");
    put_rollout(&bench, "b", "two", "Waiting");
    put_policy(&bench, "a", "spec: {namespaceSelector: {}}");
    assert_yaml(bench.woken, "{a/fleet/rolloutpolicies: true, a/one/pipelinerollouts: true}");
    assert_int_equal(seats_of(&bench, KEY("b", "two")), 0);
    assert_null(bench.cluster->namespaces);
}

static bool watches_namespaces(const struct bench *bench)
{
    return bench->cluster->namespaces != NULL;
}

TEST(namespaces_are_watched_only_for_their_labels_and_count_as_selected_until_known)
{
    AUTO_BENCH struct bench bench = bench_new();
    put_rollout(&bench, "a", "one", "Done");
    put_policy(&bench, SYSTEM, "spec: {namespaceSelector: {}}");
    assert_false(watches_namespaces(&bench));
    put_policy(&bench, SYSTEM, "spec: {namespaceSelector: {matchLabels: {stage: live}}}");
    assert(watches_namespaces(&bench));
    assert_int_equal(seats_of(&bench, KEY("a", "one")), 1);
    feed(&bench, bench.cluster->namespaces->cache, NULL, "a", "metadata: {labels: {stage: test}}");
    assert_int_equal(seats_of(&bench, KEY("a", "one")), 0);
    assert_non_null(json_at(bench.woken, KEY("a", "one")));
    feed(&bench, bench.cluster->namespaces->cache, NULL, "a", "metadata: {labels: {stage: live}}");
    assert_int_equal(seats_of(&bench, KEY("a", "one")), 1);
    put_policy(&bench, SYSTEM, "spec: {}");
    assert_null(bench.cluster->interests);
    assert_int_equal(seats_of(&bench, KEY("a", "one")), 0);
}

TEST(a_place_that_comes_free_wakes_only_the_first_in_line)
{
    AUTO_BENCH struct bench bench = bench_new();
    put_policy(&bench, "a", "spec: {maxConcurrent: 1}");
    put_rollout(&bench, "a", "first", "Changing");
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *name = xasprintf("p%04d", 4999 - i);
        put_rollout(&bench, "a", name, "Waiting");
    }
    put_rollout(&bench, "a", "first", "Done");
    assert_yaml(bench.woken, "{a/fleet/rolloutpolicies: true, a/first/pipelinerollouts: true, "
                             "a/p0000/pipelinerollouts: true}");
    AUTO_JSON json_t *request = first_request(&bench, "a");
    assert_yaml(json_at(request, "grants"), "{a/p0000/pipelinerollouts: t}");
    put_policy(&bench, "a",
               "{spec: {maxConcurrent: 1}, status: {grants: {a/p0000/pipelinerollouts: t}}}");
    assert_yaml(bench.woken, "{a/fleet/rolloutpolicies: true, a/p0000/pipelinerollouts: true}");
    put_rollout(&bench, "a", "p0000", "Changing");
    assert_yaml(bench.woken, "{a/fleet/rolloutpolicies: true, a/p0000/pipelinerollouts: true, "
                             "a/p0001/pipelinerollouts: true}");
}

TEST(a_grant_that_the_cache_cannot_account_for_is_not_given_again_before_a_fresh_read)
{
    AUTO_BENCH struct bench bench = bench_new();
    put_rollout(&bench, "a", "next", "Waiting");
    put_rollout(&bench, "b", "holder", "Done");
    put_policy(&bench, SYSTEM,
               "{spec: {namespaceSelector: {}, maxConcurrent: 1},"
               " status: {grants: {b/holder/pipelinerollouts: later}}}");
    AUTO_JSON json_t *request = first_request(&bench, SYSTEM);
    assert_yaml(request, "{verb: get, namespace: b, name: holder}");
}

TEST(a_shared_place_is_not_given_to_one_that_lacks_its_tenants)
{
    AUTO_BENCH struct bench bench = bench_new();
    put_rollout(&bench, "a", "busy", "Changing");
    put_rollout(&bench, "a", "first", "Waiting");
    put_rollout(&bench, "b", "second", "Waiting");
    put_policy(&bench, "a", "spec: {maxConcurrent: 1}");
    put_policy(&bench, SYSTEM, "spec: {namespaceSelector: {}, maxConcurrent: 3}");
    AUTO_JSON json_t *request = first_request(&bench, SYSTEM);
    assert_yaml(json_at(request, "grants"), "{b/second/pipelinerollouts: t}");
}

RUN_TESTS(cmocka_unit_test(with_no_policy_nothing_is_kept),
          cmocka_unit_test(a_tenants_policy_reaches_no_other_namespace),
          cmocka_unit_test(
              namespaces_are_watched_only_for_their_labels_and_count_as_selected_until_known),
          cmocka_unit_test(a_place_that_comes_free_wakes_only_the_first_in_line),
          cmocka_unit_test(
              a_grant_that_the_cache_cannot_account_for_is_not_given_again_before_a_fresh_read),
          cmocka_unit_test(a_shared_place_is_not_given_to_one_that_lacks_its_tenants))
