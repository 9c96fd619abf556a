/* These steps of a story change the cluster: what users do, and what befalls it. */
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "tests/model/backup.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/sim/numaflow.h"
#include "tests/story/catalog.h"
#include "tests/story/fields.h"
#include "tests/story/host.h"
#include "tests/story/stage.h"

#define USER "user"

/* Long enough for a generator to make more than the few messages that pass for watermarks. */
#define BACKLOG_TIME (2 * SECOND)

static void write_fields(struct place at, json_t *object, const char *base,
                         const char *const *fields)
{
    struct error err;
    for (; *fields; fields++)
        if (field_write(object, base, *fields, &err) < 0)
            stage_fail(at, "cannot write %s: %s", *fields, err.message);
}

void user_creates(struct place at, const char *kind, const char *name, const char *const *fields)
{
    const struct k8s_resource *resource = catalog_find(kind);
    if (!resource) {
        stage_fail(at, "there is no kind %s", kind);
        return;
    }
    json_t *object = k8s_object_new(resource, NAMESPACE, name);
    write_fields(at, object, catalog_spec_path(resource), fields);
    api_put(stage.world.api, USER, resource, object);
}

void user_edits(struct place at, const char *name, const char *const *fields)
{
    struct found found = stage_require(at, name);
    if (!found.object)
        return;
    json_t *object = json_deep_copy(found.object);
    write_fields(at, object, catalog_spec_path(found.resource), fields);
    api_put(stage.world.api, USER, found.resource, object);
}

static void mark(struct place at, const char *name, const char *marks, const char *key,
                 const char *value)
{
    struct found found = stage_require(at, name);
    if (found.object)
        api_patch(stage.world.api, USER, found.resource, k8s_name(found.object),
                  json_pack("{s:{s:{s:s?}}}", "metadata", marks, key, value));
}

void user_marks(struct place at, const char *name, const char *marks, const char *key,
                const char *value)
{
    AUTO_FREE char *whole_key = xasprintf(NUMAPLANE("%s"), key);
    mark(at, name, marks, whole_key, value);
}

void user_names_hash(struct place at, const char *name, const char *key, const char *suffix)
{
    const json_t *status = json_at(stage_find(name).object, "status");
    const char *declared =
        streq(key, "allow-data-loss") ? NULL : json_str_at(status, "substitute", "declaredHash");
    AUTO_FREE char *annotation = xasprintf(NUMAPLANE("%s"), key);
    AUTO_FREE char *value =
        xasprintf("%s%s", str_or(declared, json_str_at(status, "specHash")), suffix);
    mark(at, name, "annotations", annotation, value);
}

void user_restarts(struct place at, const char *name)
{
    mark(at, name, "annotations", ANNOTATION_RESTART, timestamp_format(stage.world.now).text);
}

/* The garbage collector's part, which the model's API server lacks. */
static void orphan_dependants(const json_t *owner)
{
    for (const struct k8s_resource *const *it = catalog; *it; it++) {
        AUTO_JSON json_t *objects = json_deep_copy(api_all(stage.world.api, *it));
        JSON_EACH_MEMBER (name, object, objects) {
            json_t *owners = json_at(object, "metadata", "ownerReferences");
            JSON_EACH (reference, owners)
                if (k8s_is_controlled_by(object, owner) && json_true_at(reference, "controller"))
                    json_array_remove(owners, reference_index);
            api_put(stage.world.api, "collector", *it, json_incref(object));
        }
    }
}

static void set_finalizer(const char *name, const char *finalizer, bool present)
{
    struct found found = stage_find(name);
    api_patch(stage.world.api, USER, found.resource, k8s_name(found.object),
              k8s_finalizer_patch(found.object, finalizer, present));
}

void user_deletes(struct place at, const char *name, const char *finalizer)
{
    struct found found = stage_require(at, name);
    AUTO_JSON json_t *object = json_deep_copy(found.object);
    if (!object)
        return;
    if (finalizer)
        set_finalizer(name, finalizer, true);
    api_delete(stage.world.api, USER, found.resource, k8s_name(object));
    if (streq(finalizer, "orphan")) {
        orphan_dependants(object);
        set_finalizer(name, finalizer, false);
    }
}

void user_configures(const char *global_settings)
{
    api_patch(stage.world.api, USER, &k8s_config_maps, GLOBAL_CONFIG_NAME,
              json_pack("{s:{s:s}}", "data", "config.yaml", global_settings));
}

void controller_reports(struct place at, const char *name, const char *const *fields)
{
    struct found found = stage_require(at, name);
    AUTO_JSON json_t *object = json_deep_copy(found.object);
    if (!object)
        return;
    write_fields(at, object, "status", fields);
    api_serve(stage.world.api, "controller",
              &(struct k8s_request){K8S_UPDATE_STATUS, found.resource, NAMESPACE, k8s_name(object),
                                    .body = object},
              NULL);
}

void pipeline_slows(struct place at, const char *name, const char *rate)
{
    bool stalls = streq(rate, "0");
    mark(at, name, "annotations", KEY_RATE, rate);
    for (msec_t end = stage.world.now + BACKLOG_TIME; stalls && stage.world.now < end;)
        stage_tick();
    stage.trace.quiet_since = stage.world.now;
}

void numaflow_turns(enum numaflow_state state)
{
    stage.world.numaflow->options.faults = (struct sim_faults){
        .stuck_pause = state == NUMAFLOW_NEVER_ENDS_A_PAUSE,
        .born_paused = state == NUMAFLOW_BUILDS_NOTHING_PAUSED,
        .stale_flag = state == NUMAFLOW_REVIVES_THE_FLAG,
    };
    stage.daemons_hidden = state == NUMAFLOW_HIDES_ITS_DAEMONS;
    numaflow_set_stopped(&stage.world, state == NUMAFLOW_IS_DOWN);
}

void trimtab_runs(bool runs)
{
    host_free(stage.trimtab);
    stage.trimtab = runs ? host_new() : NULL;
}

void trimtab_freezes(bool freezes)
{
    host_freeze(stage.trimtab, freezes);
}

void next_write_fails(const char *name)
{
    stage.unwritable = name;
}

void daemons_hide_after(int answers)
{
    stage.answers_left = answers;
}

void discovery_works(bool works)
{
    stage.discovery_is_down = !works;
}

void watches_die(void)
{
    host_deafen(stage.trimtab, true);
}

void status_is_lost(struct place at, const char *name)
{
    struct found found = stage_require(at, name);
    if (found.object)
        backup_lose_status(&stage.world, found.resource, k8s_name(found.object));
}

void restore_begins(bool keeps_owners)
{
    trimtab_runs(false);
    json_decref(stage.backup);
    stage.backup = backup_take_away(&stage.world, keeps_owners);
    trimtab_runs(true);
}

void restore_brings(struct place at, const char *name)
{
    struct found found = stage_require(at, name);
    if (found.object)
        backup_bring_back(&stage.world, found.resource->plural, k8s_name(found.object));
}

void restore_ends(void)
{
    JSON_EACH (entry, stage.backup) {
        const char *plural = json_string_value(json_array_get(entry, 0));
        const char *name = json_string_value(json_array_get(entry, 1));
        if (!api_is_hidden(stage.world.api, plural, name))
            continue;
        for (msec_t end = stage.world.now + 2 * SECOND; stage.world.now < end;)
            stage_tick();
        backup_bring_back(&stage.world, plural, name);
    }
    stage.trace.quiet_since = stage.world.now;
}

void vertex_watch_lags(void)
{
    stage.vertex_watch_lags = true;
}

void forbid_watching_vertices(void)
{
    stage.vertices_unwatched = true;
}
