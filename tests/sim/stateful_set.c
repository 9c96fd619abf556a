/* An ISB's StatefulSet. Its status follows from the time since its spec was written. */
#include "core/parse.h"
#include "core/text.h"
#include "tests/sim/isb.h"

#include <string.h>

#define KEY_REVISION "sim.trimtab.test/revision"

/* Changes with all that restarts the pods. */
static struct short_text revision_of(const json_t *isb)
{
    static const char *const elsewhere[] = {"replicas", "settings", "bufferConfig", "encryption"};
    AUTO_JSON json_t *jetstream = json_copy(json_at(isb, "spec", "jetstream"));
    for (size_t i = 0; i < COUNT(elsewhere); i++)
        json_remove_at(jetstream, elsewhere[i]);
    return sim_hash(jetstream);
}

static json_t *template_new(const json_t *isb, json_t *labels)
{
    return json_pack("{s:{s:O, s:{s:s}}, s:{s:[{s:s, s:o}]}}", "metadata", "labels", labels,
                     "annotations", KEY_REVISION, revision_of(isb).text, "spec", "containers",
                     "name", "main", "image",
                     json_sprintf("nats:%s", json_str_at(isb, "spec", "jetstream", "version")));
}

static json_t *claims_new(const json_t *persistence)
{
    return json_pack("[{s:{s:s}, s:{s:[s], s:{s:{s:s}}}}]", "metadata", "name", "data", "spec",
                     "accessModes", "ReadWriteOnce", "resources", "requests", "storage",
                     str_or(json_str_at(persistence, "volumeSize"), "20Gi"));
}

json_t *sim_stateful_set_new(const json_t *isb, msec_t now)
{
    AUTO_FREE char *name = xasprintf("isbsvc-%s-js", k8s_name(isb));
    json_t *set = sim_child_new(&k8s_stateful_sets, isb, name, "isbsvc-controller", "isbsvc");
    k8s_set_label(set, KEY_ISB_NAME, k8s_name(isb));
    k8s_set_label(set, KEY_ISB_TYPE, "jetstream");
    k8s_set_controller(set, &sim_isbs, isb);

    json_t *labels = json_at(set, "metadata", "labels");
    json_t *spec =
        json_pack("{s:I, s:s, s:o, s:{s:O}, s:o}", "replicas", (json_int_t)sim_isb_replicas(isb),
                  "podManagementPolicy", "Parallel", "serviceName", json_sprintf("%s-svc", name),
                  "selector", "matchLabels", labels, "template", template_new(isb, labels));
    const json_t *persistence = json_at(isb, "spec", "jetstream", "persistence");
    if (persistence)
        json_put_at(spec, claims_new(persistence), "volumeClaimTemplates");
    json_put_at(set, spec, "spec");
    k8s_set_annotation(set, KEY_HASH, sim_hash(spec).text);
    sim_set_written_at(set, now);
    return set;
}

static bool is_broken(const json_t *set)
{
    const json_t *containers = json_at(set, "spec", "template", "spec", "containers");
    return strstr(str_or(json_str_at(json_array_get(containers, 0), "image"), ""), "broken");
}

/* How many pods have come up since the roll started. */
static int64_t pods_done(struct sim_pass *pass, msec_t started_at, int64_t replicas, bool rolling)
{
    if (is_broken(pass->object))
        return 0;
    msec_t delay = pass->options->roll_delay;
    int64_t steps = delay > 0 ? (pass->now - started_at) / delay : replicas;
    if (steps >= (rolling ? replicas : 1)) /* new pods start together, old ones go one by one */
        return replicas;
    sim_look_again(pass, started_at + (steps + 1) * delay);
    return steps;
}

/* The API server leaves these out when they are 0. */
static void put_count(json_t *status, const char *key, int64_t count)
{
    json_put_at(status, count > 0 ? json_integer(count) : NULL, key);
}

static void roll(struct sim_pass *pass, msec_t started_at, const char *revision)
{
    const json_t *stored = json_at(pass->object, "status");
    const char *current = str_or(json_str_at(stored, "currentRevision"), revision);
    int64_t replicas = json_int_at(pass->object, "spec", "replicas");
    bool rolling = !streq(current, revision);
    int64_t done = pods_done(pass, started_at, replicas, rolling);
    rolling &= done < replicas;

    int64_t updated = rolling ? done + 1 : replicas;
    int64_t were_ready = json_int_at(stored, "readyReplicas");
    int64_t ready = MAX(done, MIN(were_ready, replicas - rolling));
    json_object_update_new(pass->status,
                           json_pack("{s:I, s:I, s:I, s:s, s:s}", "observedGeneration",
                                     (json_int_t)k8s_generation(pass->object), "replicas",
                                     (json_int_t)replicas, "availableReplicas", (json_int_t)ready,
                                     "updateRevision", revision, "currentRevision",
                                     rolling ? current : revision));
    put_count(pass->status, "readyReplicas", ready);
    put_count(pass->status, "updatedReplicas", updated);
    put_count(pass->status, "currentReplicas", rolling ? replicas - updated : replicas);
}

void sim_step_stateful_set(struct sim_pass *pass)
{
    const json_t *set = pass->object;
    const char *hash = k8s_annotation(json_at(set, "spec", "template"), KEY_REVISION);
    msec_t starts_at = sim_written_at(set) + pass->options->roll_delay;
    if (!hash || !sim_has_come(pass, starts_at))
        return;
    AUTO_FREE char *revision = xasprintf("%s-%s", k8s_name(set), hash);
    roll(pass, starts_at, revision);
    sim_write_status(pass);
}

/* Without volumes, buffers last only while some replica stays up. */
void sim_observe_stateful_set(struct sim *sim, const struct k8s_change *change, msec_t now)
{
    bool removed = sim_change_removes(change);
    if (!removed && !k8s_change_touches(change, "status", "updateRevision"))
        return;
    AUTO_JSON json_t *set = change->before.start ? json_parse(change->before, NULL) : NULL;
    const char *isb = k8s_label(set, KEY_ISB_NAME);
    bool alone = json_int_at(set, "status", "replicas") == 1;
    if (isb && !json_at(set, "spec", "volumeClaimTemplates") && (removed || alone))
        ledger_delete_isb(sim->ledger, change->namespace, isb, now);
}
